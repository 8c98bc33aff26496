package lakeread

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSnapshotFinishesOnlyTheLineBeingWritten(t *testing.T) {
	for _, c := range []struct {
		why, before, after string
		delay              time.Duration
		want               string
	}{
		{"the writer finishes in time", "one\ntw", "o\nthr", partialLineWait / 2, "one\ntwo\n"},
		{"the writer has died", "one\ntw", "o\n", 2 * partialLineWait, "one\ntw"},
		{"later lines are for a later read", "one\n", "two\n", 0, "one\n"},
	} {
		t.Run(c.why, func(t *testing.T) {
			name := filepath.Join(t.TempDir(), "a")
			if err := os.WriteFile(name, []byte(c.before), 0o600); err != nil {
				t.Fatal(err)
			}
			file, err := os.Open(name)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			synctest.Test(t, func(t *testing.T) {
				written := make(chan error)
				time.AfterFunc(c.delay, func() {
					_, err := appendTo(name, c.after)
					written <- err
				})
				got, err := io.ReadAll(&snapshot{file: file, left: int64(len(c.before)), written: time.Now()})
				if err := errors.Join(err, <-written); err != nil || string(got) != c.want {
					t.Errorf("got %q, %v; want %q", got, err, c.want)
				}
			})
		})
	}
}

func appendTo(name, text string) (int, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.WriteString(text)
}

func TestFileDeletedMeanwhileIsDamage(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a", nil, 0o600), os.WriteFile("b", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var got []Damage
	err := walkTree(newSplitter(func(c *chunk) error {
		got = append(got, c.damage...)
		return os.RemoveAll("b")
	}), ".", "")
	if diff := cmp.Diff([]Damage{{File: "b", Problem: "deleted while the lake was being read"}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
