package retention

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func createFiles(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
}

// leaves returns the files and the empty folders under dir.
func leaves(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if below, _ := os.ReadDir(filepath.Join(dir, name)); len(below) == 0 {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestOnlyOldRecordsAreDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // it is 2000-01-01 00:00
		dir := t.TempDir()
		kept := []string{
			"1998/01/01/00/_kept.ndjson", "1998/01/01/00/notes.txt", "1998/01/01/00/sub/a.ndjson", "1998/13/01/00/a.ndjson",
			"1999/12/31/00/a.ndjson", "a.ndjson", "copy/1998/01/01/00/a.ndjson",
		}
		createFiles(t, dir, kept...)
		createFiles(t, dir, "1997/01/01/00/a.ndjson.gz", "1998/01/01/00/a.jsonl", "1999/12/30/23/a.ndjson")
		s := Folder(dir, 24*time.Hour, slog.New(slog.DiscardHandler))
		synctest.Wait()
		if diff := cmp.Diff(kept, leaves(t, dir)); diff != "" {
			t.Errorf("at the start:\n%s", diff)
		}

		time.Sleep(59 * time.Minute)
		if !slices.Contains(leaves(t, dir), "1999/12/31/00/a.ndjson") {
			t.Error("an hour went while some of it was younger than a day")
		}
		time.Sleep(2 * time.Minute)
		if diff := cmp.Diff(slices.Delete(kept, 4, 5), leaves(t, dir)); diff != "" {
			t.Errorf("an hour on:\n%s", diff)
		}
		must(t, s.Close(t.Context()))
	})
}

func TestNothingOutsideTheLakeIsDeleted(t *testing.T) {
	dir, archive := t.TempDir(), t.TempDir()
	createFiles(t, archive, "01/01/00/a.ndjson")
	if err := os.Symlink(archive, filepath.Join(dir, "1998")); err != nil {
		t.Skip(err)
	}
	deleted, err := sweep(t.Context(), dir, time.Now())
	if left := leaves(t, archive); deleted != 0 || err != nil || !slices.Equal(left, []string{"01/01/00/a.ndjson"}) {
		t.Errorf("deleted %d, with %v; left %q", deleted, err, left)
	}
}

func TestNoLinkWithinTheLakeIsFollowed(t *testing.T) {
	dir := t.TempDir()
	createFiles(t, dir, "keep/01/01/00/a.ndjson")
	if err := os.Symlink("keep", filepath.Join(dir, "1998")); err != nil {
		t.Skip(err)
	}
	if deleted, err := sweep(t.Context(), dir, time.Now()); deleted != 0 || err != nil {
		t.Errorf("deleted %d, with %v", deleted, err)
	}
}
