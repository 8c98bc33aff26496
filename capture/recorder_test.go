package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/redact"
)

// A shelf is a Sink in memory, which a test can break or stall.
type shelf struct {
	mu    sync.Mutex
	lines []byte
	err   error
	stall chan struct{}
}

func (s *shelf) Write(ctx context.Context, lines []byte) error {
	if s.stall != nil {
		select {
		case <-s.stall:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.lines = append(s.lines, lines...)
	}
	return s.err
}

func (s *shelf) WriteTally(ctx context.Context, line []byte) error { return s.Write(ctx, line) }

func (*shelf) Flush(context.Context) error { return nil }
func (*shelf) Close(context.Context) error { return nil }

func (s *shelf) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *shelf) records(t *testing.T, kind string) (records []gjson.Result) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.Lines(s.lines) {
		if !json.Valid(line) {
			t.Fatalf("not JSON: %s", line)
		}
		if r := gjson.ParseBytes(line); r.Get("kind").Str == kind {
			records = append(records, r)
		}
	}
	return records
}

func (s *shelf) lastTally(t *testing.T) string {
	t.Helper()
	tallies := s.records(t, "tally")
	return tallies[len(tallies)-1].Get("[seen,not_forked,recorded,dropped,final]").Raw
}

func newRecorder(t testing.TB, o Options) *Recorder {
	t.Helper()
	var err error
	if o.Redactor, err = redact.New(redact.Options{Key: []byte("0123456789abcdef")}); err != nil {
		t.Fatal(err)
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	r, err := NewRecorder(o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func closeRecorder(t testing.TB, r *Recorder) {
	t.Helper()
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func answer(body string, header ...string) Leg {
	leg := Leg{Status: http.StatusOK, Body: []byte(body), Header: http.Header{}}
	for i := 0; i < len(header); i += 2 {
		leg.Header.Add(header[i], header[i+1])
	}
	return leg
}

func pairOf(prod, test Leg) *Pair {
	return &Pair{ID: "p", Time: time.Now(), Request: Request{Method: http.MethodGet, URL: "/a"}, Prod: prod, Test: test}
}

func TestAPairIsStoredWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shelf
		r := newRecorder(t, Options{Sink: &s})
		r.Record(pairOf(answer("1"), answer("2")))
		r.Skip()
		time.Sleep(time.Second)
		if n := len(s.records(t, "pair")); n != 1 {
			t.Errorf("%d pairs are stored", n)
		}
		time.Sleep(tallyEvery)
		if got := s.lastTally(t); got != "[2,1,1,0]" {
			t.Errorf("the running tally is %s", got)
		}
		before := len(s.records(t, "tally"))
		time.Sleep(idleTallyEvery - time.Minute)
		closeRecorder(t, r)
		if got := s.lastTally(t); got != "[2,1,1,0,true]" || len(s.records(t, "tally")) != before+1 {
			t.Errorf("an idle spell should add only the final tally, which is %s", got)
		}
	})
}

func TestWhatTheSinkRefusesIsLoggedAndReachesATally(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := shelf{err: errors.New("no space left on device")}
		r := newRecorder(t, Options{Sink: &s, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		for range 3 {
			r.Record(pairOf(answer("1"), answer("2")))
		}
		time.Sleep(time.Second)
		s.fail(nil)
		time.Sleep(time.Second)
		if got := s.lastTally(t); got != "[3,0,0,3]" {
			t.Errorf("once the disk has room, the tally is %s", got)
		}
		r.Record(pairOf(answer("1"), answer("2")))
		closeRecorder(t, r)
		synctest.Wait()
		if got := s.lastTally(t); got != "[4,0,1,3,true]" || strings.Count(log.String(), "no space left") != 1 {
			t.Errorf("the tally is %s, and the log:\n%s", got, log.String())
		}
	})
}

func TestAStalledSinkFillsABoundedQueue(t *testing.T) {
	// Beside the queue, each worker holds the one batch that it is stuck with.
	workers := int64(runtime.GOMAXPROCS(0))
	for name, c := range map[string]struct {
		body        []byte
		least, most int64
	}{
		"by pairs": {nil, maxQueuedPairs, maxQueuedPairs + workers*batchBytes/200},
		"by bytes": {append(make([]byte, 0, 4<<20), strings.Repeat("x ", batchBytes/2)...), 15, 15 + workers},
	} {
		t.Run(name, func(t *testing.T) {
			s := shelf{stall: make(chan struct{})}
			r := newRecorder(t, Options{Sink: &s})
			for range 2 * c.most {
				r.Record(pairOf(Leg{Status: 200, Body: c.body}, Leg{Status: 200}))
			}
			if kept := 2*c.most - r.Tally().Dropped; kept < c.least || kept > c.most {
				t.Errorf("%d pairs were kept", kept)
			}
			close(s.stall)
			closeRecorder(t, r)
			if got := r.Tally(); got.Recorded+got.Dropped != got.Seen || got.Recorded != int64(len(s.records(t, "pair"))) {
				t.Errorf("%+v does not add up", got)
			}
		})
	}
}

func TestCloseGivesUpOnAStalledSink(t *testing.T) {
	s := shelf{stall: make(chan struct{})}
	r := newRecorder(t, Options{Sink: &s})
	r.Record(pairOf(answer("1"), answer("2")))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Close(ctx); err == nil || !strings.Contains(err.Error(), "1 pairs were not stored") {
		t.Errorf("Close says %v", err)
	}
}

func TestWhatCloseHasNoTimeForIsInTheFinalTally(t *testing.T) {
	s := shelf{stall: make(chan struct{})}
	r := newRecorder(t, Options{Sink: &s})
	sent := int64(runtime.GOMAXPROCS(0) + 5) // each is a batch, so some stay queued
	for range sent {
		r.Record(pairOf(answer(strings.Repeat("x ", batchBytes/2)), answer("")))
	}
	r.shutdown.expired.Store(true)
	close(s.stall)
	closeRecorder(t, r)
	if got := r.Tally(); got.Dropped < 5 || s.lastTally(t) != fmt.Sprintf("[%d,0,%d,%d,true]", sent, sent-got.Dropped, got.Dropped) {
		t.Errorf("the tally is %s", s.lastTally(t))
	}
}

func TestAPairAfterCloseIsCounted(t *testing.T) {
	r := newRecorder(t, Options{Sink: &shelf{}})
	closeRecorder(t, r)
	r.Record(pairOf(answer("1"), answer("2")))
	if got := r.Tally(); got != (Tally{Seen: 1, Dropped: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestAPanicCostsOnePair(t *testing.T) {
	var s shelf
	r := newRecorder(t, Options{Sink: &s})
	r.encoder.redactor = nil
	r.Record(pairOf(answer("1"), answer("2")))
	closeRecorder(t, r)
	if got := s.lastTally(t); got != "[1,0,0,1,true]" {
		t.Errorf("the tally is %s", got)
	}
}

func TestRunNamesThatScoringCouldNotSelectAreRefused(t *testing.T) {
	for _, run := range []string{"live", "replay", "a\nb", strings.Repeat("x", 129)} {
		if _, err := NewRecorder(Options{Sink: &shelf{}, Redactor: &redact.Redactor{}, Run: run}); err == nil {
			t.Errorf("%q was accepted", run)
		}
	}
	if err := checkRun(strings.Repeat("ü", 128)); err != nil {
		t.Errorf("the limit is in characters: %v", err)
	}
}
