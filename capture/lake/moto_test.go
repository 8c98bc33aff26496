//go:build moto

package lake_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/s3test"
)

// TestMoto needs moto_server at MOTO_URL. It covers what the in-memory S3 lacks: URL-encoded
// keys, another implementation of paging, and If-Match.
func TestMoto(t *testing.T) {
	root := "s3://" + s3test.MotoBucket(t) + "/"
	if _, err := files.Open(t.Context(), "s3://never-made/a"); errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "there is no bucket") {
		t.Errorf("with no bucket, got %v", err)
	}
	if _, err := files.Open(t.Context(), root+"a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no object, got %v", err)
	}

	recent := onePairEach("l/2026/12/25/09/a b+c%2F&é#?", "l/a b+/2026/12/25/10/a", "l/2025/stray", "l2026/12/25/10/a")
	for i := range 1001 {
		maps.Copy(recent, onePairEach(fmt.Sprint("l/2026/12/26/00/", i)))
	}
	text, want := largeFile()
	want = slices.AppendSeq(want, maps.Keys(recent))
	objects := onePairEach("l/2026/12/25/08/a", "l-old/a", "l/_tmp/a")
	objects["l/large"], objects["l/empty"] = gzipped(text), ""
	maps.Copy(objects, recent)
	for key, text := range objects {
		must(t, files.Write(t.Context(), root+key, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}))
	}

	expectSince(t, root+"l", since, want...)
	expect(t, root+"l/2026/12/25", "l/2026/12/25/08/a", "l/2026/12/25/09/a b+c%2F&é#?")
	for _, key := range []string{"l/large", "l/empty"} {
		r, err := files.Open(t.Context(), root+key)
		must(t, err)
		if got, err := io.ReadAll(r); err != nil || string(got) != objects[key] {
			t.Errorf("%s: got %d of %d bytes, %v", key, len(got), len(objects[key]), err)
		}
	}
}
