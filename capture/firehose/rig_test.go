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

// A rig is a spool's folder and a fake, for use in a bubble of testing/synctest.
type rig struct {
	*testing.T
	*firehosetest.Fake
	dir     string
	written int

	mu  sync.Mutex
	log strings.Builder
}

func inBubble(t *testing.T, f faults, test func(r *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, Fake: firehosetest.New(t.TempDir()), dir: filepath.Join(t.TempDir(), "spool")}
		r.Set(f)
		test(r)
		if stats := r.Stats(); stats.OverLimit+stats.Split > 0 {
			t.Errorf("a call was over a limit, or a line was split: %+v", stats)
		}
	})
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged() string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) options(o Options) Options {
	o.Stream, o.Spool, o.Logger = cmp.Or(o.Stream, firehosetest.Stream), r.dir, slog.New(slog.NewTextHandler(r, nil))
	if o.AWS == nil {
		o.AWS = r.Config
	}
	return o
}

func (r *rig) open(o Options) *sink {
	r.Helper()
	s, err := open(r.Context(), r.options(o))
	r.ok(err)
	r.Cleanup(func() { _ = s.Close(r.Context()) }) // which has ended by then
	return s
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fails checks that err has each of the words.
func (r *rig) fails(err error, words ...string) {
	r.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

// lines makes n records of size bytes, numbered after those made before.
func (r *rig) lines(n, size int) (b []byte) {
	for range n {
		head := fmt.Sprintf(`{"n":%d,"pad":"`, r.written)
		b = append(b, head+strings.Repeat("x", size-len(head)-3)+"\"}\n"...)
		r.written++
	}
	return b
}

// arrived checks that every record made was delivered, with few sent twice.
func (r *rig) arrived(mostRepeats int) {
	r.Helper()
	seen, total := map[int64]bool{}, 0
	for line := range strings.Lines(r.Delivered()) {
		if !gjson.Valid(line) {
			r.Fatalf("a line is not JSON: %.80q", line)
		}
		if n := gjson.Get(line, "n"); n.Exists() {
			seen[n.Int()], total = true, total+1
		}
	}
	if len(seen) != r.written || total-len(seen) > mostRepeats {
		r.Fatalf("%d of %d records arrived, with %d repeats", len(seen), r.written, total-len(seen))
	}
}

func (r *rig) segments() []string {
	paths, _ := filepath.Glob(filepath.Join(r.dir, "*.spool"))
	return paths
}

func (r *rig) spooled() (text string) {
	for _, path := range r.segments() {
		b, err := os.ReadFile(path)
		r.ok(err)
		text += string(b)
	}
	return text
}
