package files_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/s3test"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, location, text string) error {
	return files.Write(t.Context(), location, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func expect(t *testing.T, location, want string) {
	t.Helper()
	r, err := files.Open(t.Context(), location)
	must(t, err)
	got, err := io.ReadAll(r)
	must(t, errors.Join(err, r.Close()))
	if string(got) != want {
		t.Errorf("%s holds %.40q (%d bytes), want %.40q (%d)", location, got, len(got), want, len(want))
	}
}

// inFolderAndS3 runs test on a folder and on a bucket.
func inFolderAndS3(t *testing.T, test func(t *testing.T, root string)) {
	t.Run("folder", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("s3", func(t *testing.T) {
		s3test.New(t, "bucket")
		test(t, "s3://bucket/some/prefix/")
	})
}

func TestReadsWhatWasWritten(t *testing.T) {
	inFolderAndS3(t, func(t *testing.T, root string) {
		contents := map[string]string{
			"empty":       "",
			"new/folders": "x",
			"a b+c%2F&é#": "a name is no URL",
			"one range":   strings.Repeat("x", 4<<20),
			"over memory": strings.Repeat("0123456789abcdefg", 1<<20),
		}
		for name, text := range contents {
			must(t, write(t, files.Join(root, name), "an earlier version"))
			must(t, write(t, files.Join(root, name), text))
		}
		for name, text := range contents {
			expect(t, files.Join(root, name), text)
		}
	})
}

func TestMissingFileIsErrNotExist(t *testing.T) {
	inFolderAndS3(t, func(t *testing.T, root string) {
		location := files.Join(root, "absent")
		if _, err := files.Open(t.Context(), location); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), location) {
			t.Errorf("got %v", err)
		}
	})
}

func TestFailedWriteChangesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files are written in place")
	}
	inFolderAndS3(t, func(t *testing.T, root string) {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		must(t, write(t, files.Join(root, "old"), "whole"))
		for _, name := range []string{"old", "new"} {
			failure := errors.New("out of ink")
			err := files.Write(t.Context(), files.Join(root, name), func(w io.Writer) error {
				_, err := w.Write(make([]byte, 17<<20))
				return errors.Join(err, failure)
			})
			if !errors.Is(err, failure) {
				t.Errorf("got %v", err)
			}
		}
		expect(t, files.Join(root, "old"), "whole")
		if _, err := files.Open(t.Context(), files.Join(root, "new")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a part was stored: %v", err)
		}
		for _, pattern := range []string{filepath.Join(root, ".*"), filepath.Join(temporary, "*")} {
			if left, _ := filepath.Glob(pattern); left != nil {
				t.Errorf("left behind: %v", left)
			}
		}
	})
}

func TestRefusesWhatIsNoLocation(t *testing.T) {
	t.Chdir(t.TempDir())
	s3test.New(t)
	for location, want := range map[string]string{
		"gs://bucket/a":               `cannot start with "gs://"`,
		"https://me:secret@localhost": `cannot start with "https://"`,
		"s3a://bucket/a":              `cannot start with "s3a://"`,
		"S3://bucket/a":               `cannot start with "S3://"`,
		"s3:/bucket/a":                `cannot start with "s3:/"`,
		"s3:bucket/a":                 `cannot start with "s3:"`,
		files.Join("gs://b", "a"):     `cannot start with "gs://"`,
		"s3://":                       "the name of a bucket",
		"s3:///a":                     "the name of a bucket",
		"s3://me:secret@bucket/a":     "the name of a bucket",
		"s3://bucket":                 "names a folder",
		"s3://bucket/a/":              "names a folder",
		"reports/":                    "names a folder",
	} {
		_, opened := files.Open(t.Context(), location)
		for _, err := range []error{opened, write(t, location, "x")} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: got %v, want %q", location, err, want)
			}
		}
	}
	if made, _ := os.ReadDir("."); len(made) > 0 {
		t.Errorf("made %v", made)
	}
	for _, path := range []string{`C:/lake`, `C:\lake`, "./gs://a", "10:30.html", "run:a", "s3", "s3/a"} {
		must(t, files.CheckFile(path))
	}
}

func TestWriteIfReplacesOnlyTheVersionThatWasRead(t *testing.T) {
	inFolderAndS3(t, func(t *testing.T, root string) {
		location := files.Join(root, "state.json")
		first, err := files.WriteIf(t.Context(), location, "", []byte("first"))
		must(t, err)
		if data, version, err := files.ReadVersion(t.Context(), location); string(data) != "first" || version != first {
			t.Errorf("got %q, %q, %v, want the version %q", data, version, err, first)
		}
		_, err = files.WriteIf(t.Context(), location, first, []byte("second"))
		must(t, err)
		for _, stale := range []string{"", first} {
			if _, err := files.WriteIf(t.Context(), location, stale, []byte("third")); !errors.Is(err, files.ErrChanged) {
				t.Errorf("with the version %q: got %v", stale, err)
			}
		}
		expect(t, location, "second")
	})
}
