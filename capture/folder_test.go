package capture

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// readHours returns the content of each hour's folder.
func readHours(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*/*/*/*/*.ndjson"))
	content := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		hour, _ := filepath.Rel(dir, filepath.Dir(file))
		content[filepath.ToSlash(hour)] += string(text)
	}
	return content
}

func write(t *testing.T, s Sink, lines string) {
	t.Helper()
	if err := s.Write(t.Context(), []byte(lines)); err != nil {
		t.Fatal(err)
	}
}

func TestFolderWritesAFileAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // synctest's clock starts at 2000-01-01
		dir := t.TempDir()
		s := Folder(dir)
		defer s.Close(t.Context())
		write(t, s, "a\n")
		write(t, s, "b\n")
		time.Sleep(25 * time.Hour)
		write(t, s, "c\n")
		if diff := cmp.Diff(map[string]string{"2000/01/01/00": "a\nb\n", "2000/01/02/01": "c\n"}, readHours(t, dir)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestFolderOutlivesTroubleWithItsLake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "lake")
		s := Folder(dir)
		defer s.Close(t.Context())
		write(t, s, "before the lake was deleted\n")
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if s.Write(t.Context(), []byte("lost\n")) == nil {
			t.Error("a write that reached no lake succeeded")
		}
		if err := os.Remove(dir); err != nil {
			t.Fatal(err)
		}
		write(t, s, "after\n")
		if diff := cmp.Diff(map[string]string{"2000/01/01/00": "after\n"}, readHours(t, dir)); diff != "" {
			t.Error(diff)
		}
	})
}
