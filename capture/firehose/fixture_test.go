package firehose

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

type faults = firehosetest.Faults

// A fixture is a spool folder and a fake Firehose, for use under testing/synctest.
type fixture struct {
	*testing.T
	*firehosetest.Fake
	dir     string
	written int

	mu  sync.Mutex
	log strings.Builder
}

// withFixture runs test in parallel and under synctest, against a fake with the given faults.
func withFixture(t *testing.T, initial faults, test func(f *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, Fake: firehosetest.New(t.TempDir()), dir: filepath.Join(t.TempDir(), "spool")}
		f.Set(initial)
		test(f)
		if stats := f.Stats(); stats.OverLimit+stats.Split > 0 {
			t.Errorf("a call was over a limit, or a line was split: %+v", stats)
		}
	})
}

// Write collects the sink's log.
func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) logged() string {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.String()
}

func (f *fixture) options(o Options) Options {
	o.Stream, o.Spool, o.Logger = cmp.Or(o.Stream, firehosetest.Stream), f.dir, slog.New(slog.NewTextHandler(f, nil))
	if o.AWS == nil {
		o.AWS = f.Config
	}
	return o
}

func (f *fixture) open(o Options) *sink {
	f.Helper()
	s, err := open(f.Context(), f.options(o))
	f.must(err)
	f.Cleanup(func() { _ = s.Close(f.Context()) }) // the context is canceled by then, so Close does not wait
	return s
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// wantError checks that err contains each of the words.
func (f *fixture) wantError(err error, words ...string) {
	f.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			f.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

// lines returns n records of size bytes each. Records are numbered across calls.
func (f *fixture) lines(n, size int) (b []byte) {
	for range n {
		head := fmt.Sprintf(`{"n":%d,"pad":"`, f.written)
		b = append(b, head+strings.Repeat("x", size-len(head)-3)+"\"}\n"...)
		f.written++
	}
	return b
}

// wantDelivered checks that every record from lines was delivered, with at most maxRepeats
// duplicates.
func (f *fixture) wantDelivered(maxRepeats int) {
	f.Helper()
	seen, total := map[int64]bool{}, 0
	for line := range strings.Lines(f.Delivered()) {
		if !gjson.Valid(line) {
			f.Fatalf("a line is not JSON: %.80q", line)
		}
		if n := gjson.Get(line, "n"); n.Exists() {
			seen[n.Int()] = true
			total++
		}
	}
	if len(seen) != f.written || total-len(seen) > maxRepeats {
		f.Fatalf("%d of %d records arrived, with %d repeats", len(seen), f.written, total-len(seen))
	}
}

func (f *fixture) segments() []string {
	paths, _ := filepath.Glob(filepath.Join(f.dir, "*.spool"))
	return paths
}

func (f *fixture) spooled() (text string) {
	for _, path := range f.segments() {
		b, err := os.ReadFile(path)
		f.must(err)
		text += string(b)
	}
	return text
}
