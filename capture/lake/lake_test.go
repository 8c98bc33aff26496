package lake_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
)

func pairLine(id string) string { return pairLineFor(id, "a") }

func pairLineFor(id, client string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","client":%q,"prod":{"status":204},"test":{"status":204}}`+"\n", id, client)
}

// gzipped wraps text in gzip without compressing it, so that a test can truncate it at a known
// line.
func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.NoCompression)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chdirToFiles writes files to a temporary folder, and makes that the working directory.
func chdirToFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o750))
		must(t, os.WriteFile(name, []byte(text), 0o600))
		// A reader would wait for the rest of a partial line in a file that was just written.
		must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))
	}
}

// read returns, sorted, the ids, repeats and damage that l holds.
func read(l *lake.Lake) ([]string, error) {
	var mu sync.Mutex
	var found []string
	err := l.Read(context.Background(), func(b lake.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range b.Records {
			found = append(found, r.ID)
		}
		for _, r := range b.Repeats {
			found = append(found, r.ID+" again")
		}
		for _, d := range b.Damage {
			found = append(found, fmt.Sprintf("%s:%d: %s", filepath.ToSlash(d.File), d.Line, d.Problem))
		}
	})
	slices.Sort(found)
	return found, err
}

func expect(t *testing.T, location string, want ...string) {
	t.Helper()
	l, err := lake.Open(location)
	must(t, err)
	got, err := read(l)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestReadsWhatItCanAndNamesTheRest(t *testing.T) {
	const cut = "gzip is cut or corrupt; the rest of the file is lost"
	two := gzipped(pairLine("1") + pairLine("2"))
	unended := gzipped(strings.TrimSpace(pairLine("1")))
	type files = map[string]string
	for _, c := range []struct {
		why   string
		files files
		want  []string
	}{
		{"an empty folder", nil, nil},
		{"empty files", files{"a": "", "b.gz": gzipped("")}, nil},
		{"any tree and any names", files{"2026/12/25/10/x.ndjson": pairLine("1"), "y": pairLine("2")}, []string{"1", "2"}},
		{"hidden names", files{".a": "x", "_SUCCESS": "x", "_tmp/b": pairLine("2"), "d/.e/f": "x", "g_": pairLine("1")}, []string{"1"}},
		{"gzip by content", files{"firehose-1": gzipped(pairLine("1")), "plain.gz": pairLine("2")}, []string{"1", "2"}},
		{"gzip in members", files{"a": gzipped(pairLine("1")) + gzipped(pairLine("2"))}, []string{"1", "2"}},
		{"blank lines, CRLF and byte order marks", files{"a": "\ufeff" + strings.ReplaceAll(pairLine("1")+"\n \n", "\n", "\r\n") + "\ufeff" + pairLine("2")}, []string{"1", "2"}},
		{"no newline at the end", files{"a": strings.TrimSpace(pairLine("1"))}, []string{"1"}},
		{"unknown kinds", files{"a": `{"v":1,"kind":"note","id":"1"}` + "\n" + pairLine("1")}, []string{"1"}},
		{"repeats", files{"a": pairLine("1") + pairLine("1"), "b": pairLine("1")}, []string{"1", "1 again", "1 again"}},
		{"a torn last line", files{"a": pairLine("1") + "\n" + pairLine("2")[:40]}, []string{"1", "a:3: not whole JSON"}},
		{"records that share a line", files{"a": strings.TrimSpace(pairLine("1")) + pairLine("2")}, []string{"a:1: records with no line feed between them"}},
		{"a body that is only a size", files{"a": strings.ReplaceAll(pairLine("1"), "204", `200,"size":9`)}, []string{"a:1: a pair whose prod leg has a size but no digest"}},
		{"damage far into a file", files{"a": strings.Repeat("\n", 5000) + "x\n"}, []string{"a:5001: not whole JSON"}},
		{"stray files", files{"a": pairLine("1"), "notes": "hello\n{}\n", "png": "\x89PNG\x00\x01"},
			[]string{"1", "notes:1: not whole JSON", "notes:2: JSON, but not a record", "png:1: not whole JSON"}},
		{"gzip cut in a line", files{"a.gz": two[:len(two)-60]}, []string{"1", "a.gz:2: " + cut}},
		{"gzip cut in its checksum", files{"a.gz": two[:len(two)-3]}, []string{"1", "2", "a.gz:3: " + cut}},
		{"gzip cut after a whole record", files{"a.gz": unended[:len(unended)-3]}, []string{"1", "a.gz:1: " + cut}},
		{"gzip cut in its header", files{"a.gz": two[:2], "b": pairLine("1")}, []string{"1", "a.gz:1: " + cut}},
		{"gzip cut in the header of a member", files{"a.gz": two + two[:5]}, []string{"1", "2", "a.gz:3: " + cut}},
		{"a line of several buffers", files{"a": pairLineFor("1", strings.Repeat("x", 1<<20)) + pairLine("2")}, []string{"1", "2"}},
	} {
		t.Run(c.why, func(t *testing.T) {
			chdirToFiles(t, c.files)
			expect(t, ".", c.want...)
		})
	}
}

func TestRootIsReadWhateverItsName(t *testing.T) {
	chdirToFiles(t, map[string]string{"_lake/.a": pairLine("1"), "_lake/b": pairLine("2")})
	expect(t, "_lake", "2")
	expect(t, "_lake/.a", "1")
}

func TestFollowsLinksButNotInCircles(t *testing.T) {
	chdirToFiles(t, map[string]string{"lake/a": pairLine("1"), "other/b": pairLine("2"), "c": pairLine("3")})
	must(t, errors.Join(os.Symlink("../other", "lake/other"), os.Symlink("../c", "lake/c"), os.Symlink("../lake", "other/back"), os.Symlink("lake", "root")))
	expect(t, "root", "1", "2", "3")
}

func TestFirstOfARepeatedIDCounts(t *testing.T) {
	var text strings.Builder
	for _, client := range []string{"first", "second", "third"} {
		for id := range 1000 {
			text.WriteString(pairLineFor(fmt.Sprint(id), client))
		}
	}
	must(t, lake.FromReader("input", strings.NewReader(text.String())).Read(t.Context(), func(b lake.Batch) {
		if i := slices.IndexFunc(b.Records, func(r capture.Record) bool { return r.Client != "first" }); i >= 0 {
			t.Errorf("kept the %s record with id %s", b.Records[i].Client, b.Records[i].ID)
		}
	}))
}

type zeroReader struct{}

func (zeroReader) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestSkipsALineThatIsTooLong(t *testing.T) {
	got, err := read(lake.FromReader("input", io.MultiReader(io.LimitReader(zeroReader{}, 129<<20), strings.NewReader("\n"+pairLine("1")+"x"))))
	if diff := cmp.Diff([]string{"1", "input:1: a line over 128 MiB", "input:3: not whole JSON"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNeverASmallerLake(t *testing.T) {
	chdirToFiles(t, map[string]string{"newer/a": pairLine("1") + `{"v":2}`, "dangling/a": pairLine("1")})
	must(t, os.Symlink("nowhere", "dangling/b"))
	open := func(location string) *lake.Lake {
		l, err := lake.Open(location)
		must(t, err)
		return l
	}
	failing := func(text string) *lake.Lake {
		return lake.FromReader("input", io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk on fire"))))
	}
	consumed := lake.FromReader("input", strings.NewReader(""))
	_, err := read(consumed)
	must(t, err)

	for _, c := range []struct {
		lake *lake.Lake
		want string
	}{
		{open("newer"), "a:2: the record is version 2"},
		{open("dangling"), filepath.Join("dangling", "b")},
		{failing(""), "read input: disk on fire"},
		{failing(pairLine("1")), "read input: disk on fire"},
		{failing(gzipped(pairLine("1"))[:30]), "read input: disk on fire"},
		{consumed, "input can be read only once"},
	} {
		if _, err := read(c.lake); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := lake.Open("absent"); err == nil || !strings.Contains(err.Error(), "no lake at absent") {
		t.Errorf("got %v", err)
	}
}

func TestStopsThoughTheStreamIsSilent(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := lake.FromReader("input", silent).Read(ctx, func(lake.Batch) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
