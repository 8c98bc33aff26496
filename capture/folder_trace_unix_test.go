//go:build unix

package capture

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// emptyFiles lists the folders of the lake's empty files.
func emptyFiles(dir string) string {
	var folders []string
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".ndjson") && must(e.Info()).Size() == 0 {
			folders = append(folders, filepath.Dir(name))
		}
		return err
	}))
	return strings.Join(folders, " ")
}

func TestAStartOnAFullDiskLeavesATraceUntilATallyIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := Folder(dir)
		defer s.Close(t.Context())
		// The limit holds for the test's own log too, so it cannot be zero.
		line := []byte(strings.Repeat(" ", 2<<20) + "\n")
		withFullDisk(t, 1<<20, func() {
			for range 3 {
				checkEqual(t, "both writes fail", s.Write(t.Context(), line) != nil && s.WriteTally(t.Context(), line) != nil, true)
			}
		})
		checkEqual(t, "while it is full", emptyFiles(dir), "2000/01/01/00")
		must(0, s.WriteTally(t.Context(), []byte("{}\n")))
		checkEqual(t, "once it has room", emptyFiles(dir), "")
	})
}

func TestATraceNeedsNoNewFolderAndOutlastsItsWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		blocker := filepath.Join(dir, "2000", "01")
		must(0, os.Mkdir(filepath.Dir(blocker), 0o700))
		must(0, os.WriteFile(blocker, nil, 0o600))
		s := Folder(dir)
		defer s.Close(t.Context())
		for range 4 {
			checkEqual(t, "the tally fails", s.WriteTally(t.Context(), []byte("{}\n")) != nil, true)
			time.Sleep(30 * time.Minute)
		}
		checkEqual(t, "one for each hour", emptyFiles(dir), "2000 2000")
		must(0, os.Remove(blocker))
		time.Sleep(7 * 24 * time.Hour)
		must(0, s.WriteTally(t.Context(), []byte("{}\n")))
		checkEqual(t, "a week later", emptyFiles(dir), "2000 2000")
	})
}
