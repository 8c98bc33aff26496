package lake_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/s3test"
)

// startS3 starts a fake S3 with the given objects below s3://b/.
func startS3(t testing.TB, objects map[string]string) *s3test.Server {
	s3 := s3test.New(t, "b")
	for key, text := range objects {
		s3.Put("s3://b/"+key, text)
	}
	return s3
}

// onePairEach returns files that each hold one pair, whose id is the file's name.
func onePairEach(names ...string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		files[name] = pairLine(name)
	}
	return files
}

// largeFile returns a file that takes several range requests to read. Its pairs have the ids 0
// to 39.
func largeFile() (text string, ids []string) {
	var b strings.Builder
	for i := range 40 {
		ids = append(ids, fmt.Sprint(i))
		b.WriteString(pairLineFor(ids[i], strings.Repeat("x", 90_000)))
	}
	slices.Sort(ids)
	return b.String(), ids
}

func TestPrefixIsAFolderAnObjectOrThatOfFirehose(t *testing.T) {
	objects := onePairEach("lake/a", "lake/d/ b+%2F", "lake-old/a", "lake.gz", "lake2/a", "lake2026/a", "lake2026/12/25/99/a", "lake12026/12/25/10/a",
		"pairs2026/12/25/10/a", "pairs2026/12/25/10/_b", "pairs2027/01/01/00/a", "both", "both/a", "_hidden/a", "_hidden/.b")
	objects["lake/"], objects["lake/d/"], objects["lake/d_$folder$"] = "", "", ""
	startS3(t, objects)
	expect(t, "s3://b/lake", "lake/a", "lake/d/ b+%2F")
	expect(t, "s3://b/lake/", "lake/a", "lake/d/ b+%2F")
	expect(t, "s3://b/lake.gz", "lake.gz")
	expect(t, "s3://b/pairs", "pairs2026/12/25/10/a", "pairs2027/01/01/00/a")
	expect(t, "s3://b/pairs2026", "pairs2026/12/25/10/a")
	expect(t, "s3://b/pairs/")
	expect(t, "s3://b/both", "both", "both/a")
	expect(t, "s3://b/_hidden", "_hidden/a")
	expect(t, "s3://b/_hidden/.b", "_hidden/.b")
	expect(t, "s3://b/la")
}

func TestListsEveryPageAfreshOnEachRead(t *testing.T) {
	var keys []string
	for i := range 1100 {
		keys = append(keys, fmt.Sprintf("%04d", i))
	}
	s3 := startS3(t, onePairEach(keys...))
	l, err := lake.Open("s3://b")
	must(t, err)
	for range 2 {
		before := len(s3.Calls("LIST"))
		if got, err := read(l); err != nil || !slices.Equal(got, keys) || len(s3.Calls("LIST"))-before != 2 {
			t.Fatalf("got %d of %d pairs in %d listings, %v", len(got), len(keys), len(s3.Calls("LIST"))-before, err)
		}
		keys = append(keys, "late")
		s3.Put("s3://b/late", pairLine("late"))
	}

	secondPage := len(s3.Calls("LIST")) + 2
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if c.Op == "LIST" && c.Nth == secondPage {
			return s3test.Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
	if _, err := read(l); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("with the second page denied, got %v", err)
	}
}

func TestFolderAtTheEndOfAPageIsReadOnce(t *testing.T) {
	objects := onePairEach("b/1", "b/2", "c/1")
	for i := range 999 {
		objects[fmt.Sprint("a", i)] = ""
	}
	startS3(t, objects)
	expectSince(t, "s3://b", since, "b/1", "b/2", "c/1")
}

func TestLargeObjectsArriveWholeThroughFaults(t *testing.T) {
	text, ids := largeFile()
	corrupt := []byte(gzipped(text))
	corrupt[10] = 0xff // the type of its first block
	s3 := startS3(t, map[string]string{"plain": text, "zipped": gzipped(text), "corrupt/a": string(corrupt), "corrupt/b": pairLine("b")})
	s3.Inject(func(c s3test.Call) s3test.Fault {
		switch {
		case c.Nth == 1:
			return s3test.Refuse(http.StatusServiceUnavailable, "SlowDown")
		case c.Op == "LIST" && c.Nth == 2:
			return s3test.Cut(200)
		}
		return s3test.Cut(300_001)
	})
	for name, want := range map[string][]string{
		"plain":    ids,
		"zipped":   ids,
		"corrupt/": {"b", "s3://b/corrupt/a:1: gzip is cut or corrupt; the rest of the file is lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // most of the time goes to the delays between retries
			expect(t, "s3://b/"+name, want...)
		})
	}
}

func TestUnreadableObjectIsAnErrorThatNamesIt(t *testing.T) {
	text, _ := largeFile()
	hangUp := func(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }
	var s3 *s3test.Server
	after := func(change func()) s3test.Fault {
		return func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
			change()
			answer(w, r)
		}
	}
	for want, fault := range map[string]s3test.Fault{
		"access denied":        s3test.Refuse(http.StatusForbidden, "AccessDenied"),
		"it is archived":       s3test.Refuse(http.StatusForbidden, "InvalidObjectState"),
		"it was deleted":       after(func() { s3.Delete("s3://b/m") }),
		"it was replaced":      after(func() { s3.Put("s3://b/m", "\n"+text[1:]) }),
		"the answer broke off": s3test.Cut(0),
		"cannot reach":         hangUp,
	} {
		for form, stored := range map[string]string{"plain": text, "gzip": gzipped(text)} {
			for _, from := range []string{"bytes=0-", "bytes=2097152-"} {
				t.Run(want+" "+form+" "+from, func(t *testing.T) {
					s3 = startS3(t, map[string]string{"a": pairLine("a"), "m": stored, "z": pairLine("z")})
					t.Setenv("AWS_MAX_ATTEMPTS", "1")
					s3.Inject(func(c s3test.Call) s3test.Fault {
						if c.Key == "m" && strings.HasPrefix(c.Header.Get("Range"), from) {
							return fault
						}
						return nil
					})
					l, err := lake.Open("s3://b/")
					must(t, err)
					if _, err := read(l); err == nil || !strings.HasPrefix(err.Error(), "read s3://b/m: "+want) {
						t.Errorf("got %v", err)
					}
				})
			}
		}
	}
}

func TestFailedListingIsAnError(t *testing.T) {
	s3 := startS3(t, onePairEach("lake/a/1", "lake/b/2"))
	s3.Inject(func(c s3test.Call) s3test.Fault {
		if c.Key == "lake/b/" {
			return s3test.Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
	for location, want := range map[string]string{
		"s3://absent/lake": "list s3://absent/lake: there is no bucket named absent",
		"s3://b/lake":      "list s3://b/lake/b/: access denied",
	} {
		l, err := lake.Open(location)
		must(t, err)
		if _, err := read(l.Since(time.Now())); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The server delays the first object until the reader has prefetched as many others as it may.
func TestFetchesAheadWithinABoundAndFeedsInOrder(t *testing.T) {
	const bound = 64
	objects := map[string]string{}
	for i := range 3 * bound {
		objects[fmt.Sprintf("%03d", i)] = pairLineFor("same", fmt.Sprint(i))
	}
	var fetched, meanwhile atomic.Int32
	full := make(chan struct{})
	startS3(t, objects).Inject(func(c s3test.Call) s3test.Fault {
		return func(w http.ResponseWriter, r *http.Request, s3 http.HandlerFunc) {
			if c.Key == "000" {
				<-full
				meanwhile.Store(fetched.Load())
			}
			s3(w, r)
			if c.Op == "GET" && fetched.Add(1) == bound-1 {
				close(full)
			}
		}
	})
	l, err := lake.Open("s3://b/")
	must(t, err)
	var mu sync.Mutex
	var kept []string
	must(t, l.Read(t.Context(), func(b lake.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, r := range b.Records {
			kept = append(kept, r.Client)
		}
	}))
	if !slices.Equal(kept, []string{"0"}) || meanwhile.Load() != bound-1 {
		t.Errorf("kept %v, and fetched %d ahead", kept, meanwhile.Load())
	}
}

func TestStopsThoughS3IsSilent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	startS3(t, onePairEach("a", "b")).Inject(func(c s3test.Call) s3test.Fault {
		if c.Op == "LIST" {
			return nil
		}
		cancel()
		return s3test.Hang
	})
	l, err := lake.Open("s3://b/")
	must(t, err)
	if err := l.Read(ctx, func(lake.Batch) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkS3 reads from a server that takes 30 ms to start each answer.
func BenchmarkS3(b *testing.B) {
	for _, c := range []struct{ objects, pairs int }{{2000, 10}, {3, 50_000}} {
		b.Run(fmt.Sprintf("%d objects of %d KB", c.objects, c.pairs), func(b *testing.B) {
			text := strings.Repeat(pairLineFor("1", strings.Repeat("x", 1000-len(pairLineFor("1", "")))), c.pairs)
			s3 := startS3(b, nil)
			for i := range c.objects {
				s3.Put(fmt.Sprint("s3://b/", i), text)
			}
			s3.Inject(func(s3test.Call) s3test.Fault {
				time.Sleep(30 * time.Millisecond)
				return nil
			})
			b.SetBytes(int64(c.objects * len(text)))
			for b.Loop() {
				l, err := lake.Open("s3://b")
				if err == nil {
					err = l.Read(b.Context(), func(lake.Batch) {})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
