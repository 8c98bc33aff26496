package lakeread

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/part"
	"github.com/darkfork/darkfork/internal/s3test"
	"github.com/darkfork/darkfork/internal/seeded"
)

type fataler interface{ Fatal(args ...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func pairLine(id string) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":%q,"time":"2026-12-25T10:00:00Z","prod":{"status":200},"test":{"status":200}}`, id) + "\n"
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

// appendOld dates the file back, so that no reader waits for its last line.
func appendOld(t fataler, name, text string) {
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, errors.Join(err, file.Close(), os.Chtimes(name, time.Time{}, time.Now().Add(-time.Minute))))
}

// A tally lists what has been read.
type tally struct {
	mu   sync.Mutex
	seen []string
}

func (s *tally) visit(b Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range b.Records {
		s.seen = append(s.seen, r.ID)
	}
	for _, r := range b.Repeats {
		s.seen = append(s.seen, r.ID+" again")
	}
	for _, d := range b.Damage {
		s.seen = append(s.seen, fmt.Sprint(d))
	}
}

func (s *tally) with(damage []Damage) []string {
	all := tally{seen: slices.Clone(s.seen)}
	all.visit(Batch{Damage: damage})
	slices.Sort(all.seen)
	return all.seen
}

func follow(t fataler, location string) (*Lake, *Follower) {
	l, err := Open(location)
	must(t, err)
	f, err := l.Follow()
	must(t, err)
	return l, f
}

func TestAFollowerSeesWhatAReadDoesWhereverTheWritesEnd(t *testing.T) {
	var parts []string
	for p := range part.Split([]byte(pairLine("long" + string(bytes.Repeat([]byte("x"), 20)))[:118]+`,"a":"`+string(bytes.Repeat([]byte("y"), 900))+`"}}`), 800) {
		parts = append(parts, string(p))
	}
	pieces := append([]string{pairLine("a"), pairLine("b"), pairLine("c"), "\ufeff" + pairLine("d"), "damaged\r\n", "\n"}, parts...)
	seeded.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		l, f := follow(rt, dir)
		var text string
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(rt, "lines") {
			text += piece
		}
		var got tally
		for text != "" {
			n := rapid.OneOf(rapid.IntRange(1, 1000), rapid.Just(len(pairLine("a"))-1)).Draw(rt, "written")
			n = min(n, len(text))
			appendOld(rt, filepath.Join(dir, "plain"), text[:n])
			text = text[n:]
			if rapid.Bool().Draw(rt, "another gzip member") {
				appendOld(rt, filepath.Join(dir, "zipped"), gzipped(pairLine(fmt.Sprint(len(text)))+"damaged\n"))
			}
			var want tally
			must(rt, errors.Join(f.Read(t.Context(), got.visit), l.Read(t.Context(), want.visit)))
			if diff := cmp.Diff(want.with(nil), got.with(f.OpenDamage())); diff != "" {
				rt.Fatal(diff)
			}
		}
	})
}

func TestAFollowerNoticesThatAFileWasRewritten(t *testing.T) {
	same := strings.Repeat(pairLine("c"), 100)
	for name, c := range map[string]struct {
		before, after string
		renamed       bool
	}{
		"shorter":          {before: pairLine("a") + pairLine("b"), after: pairLine("a")},
		"as long":          {before: pairLine("a"), after: pairLine("b")},
		"longer":           {before: pairLine("a"), after: pairLine("b") + pairLine("c")},
		"replaced":         {before: pairLine("a") + same, after: pairLine("b") + same + same, renamed: true},
		"far from its end": {before: pairLine("a") + same, after: pairLine("b") + same},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "a")
			appendOld(t, file, c.before)
			_, f := follow(t, file)
			must(t, f.Read(t.Context(), func(Batch) {}))
			if c.renamed {
				appendOld(t, file+".new", c.after)
				must(t, os.Rename(file+".new", file))
			} else {
				must(t, os.Truncate(file, 0))
				appendOld(t, file, c.after)
				must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Second)))
			}
			if err := f.Read(t.Context(), func(Batch) {}); !errors.Is(err, ErrRewritten) || !f.Broken() {
				t.Error(err)
			}
		})
	}
}

func TestAnEmptyFileOfASidecarIsDamageUntilItIsUsedOrRemoved(t *testing.T) {
	dir := t.TempDir()
	used, removed := filepath.Join(dir, "2026/12/25/10/a.ndjson"), filepath.Join(dir, "2026/12/25/10/b.ndjson")
	appendOld(t, used, "")
	appendOld(t, removed, "")
	_, f := follow(t, dir)
	must(t, f.Read(t.Context(), func(Batch) {}))
	if diff := cmp.Diff([]Damage{{used, 0, EmptyFile}, {removed, 0, EmptyFile}}, f.OpenDamage()); diff != "" {
		t.Error(diff)
	}
	appendOld(t, used, pairLine("a"))
	must(t, errors.Join(os.Remove(removed), f.Read(t.Context(), func(Batch) {})))
	if f.OpenDamage() != nil || f.Deleted() {
		t.Error(f.OpenDamage(), f.Deleted())
	}
}

func TestAFollowerFetchesEachObjectOnceAndGoesOnAfterAFailure(t *testing.T) {
	s3 := s3test.New(t, "lake")
	s3.Put("s3://lake/pairs/b", gzipped(pairLine("b")))
	_, f := follow(t, "s3://lake/pairs")
	var got tally
	must(t, f.Read(t.Context(), got.visit))

	s3.Put("s3://lake/pairs/a", pairLine("a"))
	s3.Put("s3://lake/pairs/c", pairLine("c")+pairLine("b"))
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if c.Op == "GET" && c.Key == "pairs/c" && c.Nth == 1 {
			return s3test.Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
	if err := f.Read(t.Context(), got.visit); err == nil || f.Broken() {
		t.Fatal(err, f.Broken())
	}
	must(t, errors.Join(f.Read(t.Context(), got.visit), f.Read(t.Context(), got.visit)))
	if diff := cmp.Diff([]string{"a", "b", "b again", "c"}, got.with(nil)); diff != "" || len(s3.Calls("GET")) != 4 {
		t.Error(diff, len(s3.Calls("GET")), "fetches")
	}

	s3.Delete("s3://lake/pairs/a")
	s3.Put("s3://lake/pairs/c", pairLine("d"))
	if err := f.Read(t.Context(), got.visit); !errors.Is(err, ErrRewritten) || !f.Deleted() {
		t.Error(err, f.Deleted())
	}
}

func TestBetweenFullListingsAFollowerLooksAtTheNewestHours(t *testing.T) {
	s3, dir := s3test.New(t, "lake"), t.TempDir()
	for location, put := range map[string]func(name, text string){
		dir:               func(name, text string) { appendOld(t, filepath.Join(dir, name), text) },
		"s3://lake/pairs": func(name, text string) { s3.Put("s3://lake/pairs"+name, text) }, // as Firehose writes it
	} {
		put("2020/01/01/00/a", pairLine("a"))
		_, f := follow(t, location)
		var got tally
		read := func(nextFullListing time.Time, want ...string) {
			f.nextFullListing = nextFullListing
			must(t, f.Read(context.Background(), got.visit))
			if diff := cmp.Diff(want, got.with(nil)); diff != "" || f.Deleted() {
				t.Error(location, diff, f.Deleted())
			}
		}
		read(time.Time{}, "a")
		put("2020/01/01/00/b", pairLine("b"))
		put(time.Now().UTC().Format(hourLayout)+"c", pairLine("c"))
		read(time.Now().Add(time.Hour), "a", "c")
		read(time.Time{}, "a", "b", "c")
	}
}
