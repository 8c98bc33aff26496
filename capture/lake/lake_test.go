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

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
)

func pair(id string) string { return pairOf(id, "a") }

func pairOf(id, client string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","client":%q,"prod":{"status":204},"test":{"status":204}}`+"\n", id, client)
}

// zipped stores text uncompressed, so that a test can cut it at a known line.
func zipped(text string) string {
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

// folder makes a new folder of the given files the working directory.
func folder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o750))
		must(t, os.WriteFile(name, []byte(text), 0o600))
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
	two := zipped(pair("1") + pair("2"))
	unended := zipped(strings.TrimSpace(pair("1")))
	type files = map[string]string
	for _, c := range []struct {
		why   string
		files files
		want  []string
	}{
		{"an empty folder", nil, nil},
		{"empty files", files{"a": "", "b.gz": zipped("")}, nil},
		{"any tree and any names", files{"2026/12/25/10/x.ndjson": pair("1"), "y": pair("2")}, []string{"1", "2"}},
		{"hidden names", files{".a": "x", "_SUCCESS": "x", "_tmp/b": pair("2"), "d/.e/f": "x", "g_": pair("1")}, []string{"1"}},
		{"gzip by content", files{"firehose-1": zipped(pair("1")), "plain.gz": pair("2")}, []string{"1", "2"}},
		{"gzip in members", files{"a": zipped(pair("1")) + zipped(pair("2"))}, []string{"1", "2"}},
		{"blank lines, CRLF and byte order marks", files{"a": "\ufeff" + strings.ReplaceAll(pair("1")+"\n \n", "\n", "\r\n") + "\ufeff" + pair("2")}, []string{"1", "2"}},
		{"no newline at the end", files{"a": strings.TrimSpace(pair("1"))}, []string{"1"}},
		{"unknown kinds", files{"a": `{"v":1,"kind":"note","id":"1"}` + "\n" + pair("1")}, []string{"1"}},
		{"repeats", files{"a": pair("1") + pair("1"), "b": pair("1")}, []string{"1", "1 again", "1 again"}},
		{"a torn last line", files{"a": pair("1") + "\n" + pair("2")[:40]}, []string{"1", "a:3: not whole JSON"}},
		{"records that share a line", files{"a": strings.TrimSpace(pair("1")) + pair("2")}, []string{"a:1: records with no line feed between them"}},
		{"a body that is only a size", files{"a": strings.ReplaceAll(pair("1"), "204", `200,"size":9`)}, []string{"a:1: a pair whose prod leg has a size but no digest"}},
		{"damage far into a file", files{"a": strings.Repeat("\n", 5000) + "x\n"}, []string{"a:5001: not whole JSON"}},
		{"stray files", files{"a": pair("1"), "notes": "hello\n{}\n", "png": "\x89PNG\x00\x01"},
			[]string{"1", "notes:1: not whole JSON", "notes:2: JSON, but not a record", "png:1: not whole JSON"}},
		{"gzip cut in a line", files{"a.gz": two[:len(two)-60]}, []string{"1", "a.gz:2: " + cut}},
		{"gzip cut in its checksum", files{"a.gz": two[:len(two)-3]}, []string{"1", "2", "a.gz:3: " + cut}},
		{"gzip cut after a whole record", files{"a.gz": unended[:len(unended)-3]}, []string{"1", "a.gz:1: " + cut}},
		{"gzip cut in its header", files{"a.gz": two[:2], "b": pair("1")}, []string{"1", "a.gz:1: " + cut}},
		{"gzip cut in the header of a member", files{"a.gz": two + two[:5]}, []string{"1", "2", "a.gz:3: " + cut}},
		{"a line of several buffers", files{"a": pairOf("1", strings.Repeat("x", 1<<20)) + pair("2")}, []string{"1", "2"}},
	} {
		t.Run(c.why, func(t *testing.T) {
			folder(t, c.files)
			expect(t, ".", c.want...)
		})
	}
}

func TestRootIsReadWhateverItsName(t *testing.T) {
	folder(t, map[string]string{"_lake/.a": pair("1"), "_lake/b": pair("2")})
	expect(t, "_lake", "2")
	expect(t, "_lake/.a", "1")
}

func TestFollowsLinksButNotInCircles(t *testing.T) {
	folder(t, map[string]string{"lake/a": pair("1"), "other/b": pair("2"), "c": pair("3")})
	must(t, errors.Join(os.Symlink("../other", "lake/other"), os.Symlink("../c", "lake/c"), os.Symlink("../lake", "other/back"), os.Symlink("lake", "root")))
	expect(t, "root", "1", "2", "3")
}

func TestFirstOfARepeatedIDCounts(t *testing.T) {
	var text strings.Builder
	for _, client := range []string{"first", "second", "third"} {
		for id := range 1000 {
			text.WriteString(pairOf(fmt.Sprint(id), client))
		}
	}
	must(t, lake.FromReader("input", strings.NewReader(text.String())).Read(t.Context(), func(b lake.Batch) {
		if i := slices.IndexFunc(b.Records, func(r capture.Record) bool { return r.Client != "first" }); i >= 0 {
			t.Errorf("kept the %s record with id %s", b.Records[i].Client, b.Records[i].ID)
		}
	}))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestSkipsALineThatIsTooLong(t *testing.T) {
	got, err := read(lake.FromReader("input", io.MultiReader(io.LimitReader(endless{}, 129<<20), strings.NewReader("\n"+pair("1")+"x"))))
	if diff := cmp.Diff([]string{"1", "input:1: a line over 128 MiB", "input:3: not whole JSON"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNeverASmallerLake(t *testing.T) {
	folder(t, map[string]string{"newer/a": pair("1") + `{"v":2}`, "dangling/a": pair("1")})
	must(t, os.Symlink("nowhere", "dangling/b"))
	open := func(location string) *lake.Lake {
		l, err := lake.Open(location)
		must(t, err)
		return l
	}
	failing := func(text string) *lake.Lake {
		return lake.FromReader("input", io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk on fire"))))
	}
	spent := lake.FromReader("input", strings.NewReader(""))
	_, err := read(spent)
	must(t, err)

	for _, c := range []struct {
		lake *lake.Lake
		want string
	}{
		{open("newer"), "a:2: the record is version 2"},
		{open("dangling"), filepath.Join("dangling", "b")},
		{failing(""), "read input: disk on fire"},
		{failing(pair("1")), "read input: disk on fire"},
		{failing(zipped(pair("1"))[:30]), "read input: disk on fire"},
		{spent, "input can be read only once"},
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
