package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const testLease = 4 * time.Second

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lead opens the store at location, and calls asLeader once it is elected.
func lead(t *testing.T, location string, asLeader func(context.Context, Documents) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := must(Open(ctx, location, testLease)).Lead(ctx, asLeader); err != nil {
		t.Error(err)
	}
}

// testContract checks what every Store must do. The location must be empty.
func testContract(t *testing.T, location string) {
	var leaders atomic.Int32
	var all sync.WaitGroup
	for n := range 4 {
		all.Go(func() {
			lead(t, location, func(ctx context.Context, s Documents) error {
				defer leaders.Add(-1)
				if leaders.Add(1) > 1 {
					t.Error("two lead at once")
				}
				before := must(s.Load(ctx, "a", 100))
				if n == 0 { // lead for longer than one lease
					select {
					case <-time.After(testLease * 5 / 4):
					case <-ctx.Done():
					}
				}
				return s.Save(ctx, "a", Document{fmt.Sprint("0", len(before)), []byte("first")})
			})
		})
	}
	all.Wait()
	lead(t, location, func(ctx context.Context, s Documents) error {
		for tenant, d := range map[string]Document{"a": {"02", []byte("é")}, "ab": {"09", []byte("other")}} {
			if err := s.Save(ctx, tenant, d); err != nil {
				return err
			}
		}
		got := fmt.Sprintf("%s %s", must(s.Load(ctx, "a", 3)), must(s.Load(ctx, "none", 3)))
		if want := "[{01 first} {02 é} {03 first}] []"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}

func TestFolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { testContract(t, filepath.Join(t.TempDir(), "new")) })
}

func TestAFolderSkipsFilesThatAreNotExperiments(t *testing.T) {
	dir := t.TempDir()
	lead(t, dir, func(ctx context.Context, s Documents) error {
		err := s.Save(ctx, "a", Document{"01", nil})
		for _, name := range []string{".DS_Store", "._01.json", "01.json~", "01 copy.json"} {
			must(0, os.WriteFile(filepath.Join(dir, "a", name), nil, 0o600))
		}
		if got := must(s.Load(ctx, "a", 10)); len(got) != 1 {
			t.Errorf("got %s", got)
		}
		return err
	})
}

func TestALeaderWhoseLockWasRemovedWritesNoMore(t *testing.T) {
	dir := t.TempDir()
	lead(t, dir, func(firstTerm context.Context, first Documents) error {
		must(0, os.Remove(filepath.Join(dir, ".leader")))
		lead(t, dir, func(ctx context.Context, second Documents) error {
			if first.Save(ctx, "a", Document{"01", nil}) == nil || firstTerm.Err() == nil {
				t.Error("two lead at once")
			}
			return second.Save(ctx, "a", Document{"01", nil})
		})
		return nil
	})
}

func TestOpenRefusesWhatCannotElect(t *testing.T) {
	for location, want := range map[string]string{"s3://bucket": "a folder on this machine", "dynamodb:table": "dynamodb://TABLE", "dynamodb://": "name a table", "store.go/x": "not a directory"} {
		if _, err := Open(t.Context(), location, testLease); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", location, err, want)
		}
	}
}
