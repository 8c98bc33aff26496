package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/redact"
)

func TestAPairIsStoredWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		r.Record(newPair(okLeg("1"), okLeg("2")))
		r.Skip()
		time.Sleep(time.Second)
		if n := len(s.records(t, "pair")); n != 1 {
			t.Errorf("%d pairs are stored", n)
		}
		time.Sleep(BusyTallyInterval)
		if got := s.lastTally(t); got != "[2,1,1,0]" {
			t.Errorf("the running tally is %s", got)
		}
		time.Sleep(2 * BusyTallyInterval) // for the tally that says it is idle
		before := len(s.records(t, "tally"))
		time.Sleep(IdleTallyInterval - time.Minute)
		closeRecorder(t, r)
		if got := s.lastTally(t); got != "[2,1,1,0,true]" || len(s.records(t, "tally")) != before+1 {
			t.Errorf("an idle spell should add only the final tally, which is %s", got)
		}
	})
}

func TestWhatTheSinkRefusesIsLoggedAndReachesATally(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := memorySink{err: errors.New("no space left on device")}
		r := newRecorder(t, Options{Sink: &s, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		for range 3 {
			r.Record(newPair(okLeg("1"), okLeg("2")))
		}
		time.Sleep(time.Second)
		s.fail(nil)
		time.Sleep(time.Second)
		if got := s.lastTally(t); got != "[3,0,0,3]" {
			t.Errorf("once the disk has room, the tally is %s", got)
		}
		r.Record(newPair(okLeg("1"), okLeg("2")))
		closeRecorder(t, r)
		synctest.Wait()
		if got := s.lastTally(t); got != "[4,0,1,3,true]" || strings.Count(log.String(), "no space left") != 1 {
			t.Errorf("the tally is %s, and the log:\n%s", got, log.String())
		}
	})
}

func TestTheLogSaysWhenStoringStopsAndWhenItWorksAgain(t *testing.T) {
	for name, c := range map[string]struct {
		sink *memorySink
		mend func(*memorySink)
		why  string
	}{
		"it fails": {&memorySink{err: errors.New("read-only file system")}, func(s *memorySink) { s.fail(nil) }, "read-only file system"},
		"it hangs": {&memorySink{}, func(s *memorySink) { close(s.stall) }, "hangs"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.sink.err == nil {
					c.sink.stall = make(chan struct{})
				}
				var log strings.Builder
				r := newRecorder(t, Options{Sink: c.sink, Logger: slog.New(slog.NewTextHandler(&log, nil))})
				defer closeRecorder(t, r)
				time.Sleep(5 * time.Second)
				synctest.Wait()
				if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "cannot store records") || !strings.Contains(got, c.why) {
					t.Errorf("with no traffic yet, the log is:\n%s", got)
				}
				c.mend(c.sink)
				time.Sleep(time.Hour)
				synctest.Wait()
				checkEqual(t, "recoveries", strings.Count(log.String(), "storing records again"), 1)
			})
		})
	}
}

// A fullSink takes only tallies.
type fullSink struct{ memorySink }

func (*fullSink) Write(context.Context, []byte) error { return errors.New("the spool is full") }

func TestATallyInAFullSinkIsNoRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var s fullSink
		r := newRecorder(t, Options{Sink: &s, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		r.Record(newPair(okLeg("1"), okLeg("2")))
		closeRecorder(t, r)
		synctest.Wait()
		if got := s.lastTally(t); got != "[1,0,0,1,true]" || strings.Contains(log.String(), "again") {
			t.Errorf("the tally is %s, and the log:\n%s", got, log.String())
		}
	})
}

func TestAStalledSinkFillsABoundedQueue(t *testing.T) {
	// Besides the queue, each worker holds the one batch that it is blocked on.
	const maxKept = maxQueuedPairs + maxSmallWorkers*batchBytes/200
	s := memorySink{stall: make(chan struct{})}
	r := newRecorder(t, Options{Sink: &s})
	for range 2 * maxKept {
		r.Record(newPair(okLeg(""), okLeg("")))
	}
	if kept := 2*maxKept - r.Tally().Dropped; kept < maxQueuedPairs || kept > maxKept {
		t.Errorf("%d pairs were kept", kept)
	}
	close(s.stall)
	closeRecorder(t, r)
	if got := r.Tally(); got.Recorded+got.Dropped != got.Seen || got.Recorded != int64(len(s.records(t, "pair"))) {
		t.Errorf("%+v does not add up", got)
	}
}

func TestCloseGivesUpOnAStalledSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memorySink{stall: make(chan struct{})}
		r := newRecorder(t, Options{Sink: &s})
		r.Record(newPair(okLeg("1"), okLeg("2")))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := r.Close(ctx); err == nil || !strings.Contains(err.Error(), "1 pairs were not stored") {
			t.Errorf("Close says %v", err)
		}
	})
}

func TestWhatCloseHasNoTimeForIsInTheFinalTally(t *testing.T) {
	s := memorySink{stall: make(chan struct{})}
	r := newRecorder(t, Options{Sink: &s})
	sent := int64(runtime.GOMAXPROCS(0) + 5) // each is a batch, so some stay queued
	for range sent {
		r.Record(newPair(okLeg("["+strings.Repeat("1,", batchBytes/2)+"1]"), okLeg("")))
	}
	r.shutdown.expired.Store(true)
	close(s.stall)
	closeRecorder(t, r)
	if got := r.Tally(); got.Dropped < 5 || s.lastTally(t) != fmt.Sprintf("[%d,0,%d,%d,true]", sent, sent-got.Dropped, got.Dropped) {
		t.Errorf("the tally is %s", s.lastTally(t))
	}
}

func TestAPairAfterCloseIsCounted(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}})
	closeRecorder(t, r)
	r.Record(newPair(okLeg("1"), okLeg("2")))
	if got := r.Tally(); got != (Tally{Seen: 1, Dropped: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestSetRedactorAppliesToLaterRecords(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	store := func() {
		if err := errors.Join(r.Submit(t.Context(), newPair(okLeg(`{"total":7}`), okLeg("2"))), r.Flush(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	store()
	r.SetRedactor(must(redact.New(redact.Options{Key: []byte("0123456789abcdef"), Paths: []string{"$.total"}})))
	store()
	closeRecorder(t, r)
	pairs := s.records(t, "pair")
	checkEqual(t, "before", pairs[0].Get("prod.json.total").Raw, "7")
	checkEqual(t, "hidden after", tokenPattern.MatchString(pairs[1].Get("prod.json.total").Str), true)
}

func TestAPanicCostsOnePair(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	r.SetRedactor(nil)
	r.Record(newPair(okLeg("1"), okLeg("2")))
	closeRecorder(t, r)
	if got := s.lastTally(t); got != "[1,0,0,1,true]" {
		t.Errorf("the tally is %s", got)
	}
}

func TestRunNamesThatScoringCouldNotSelectAreRefused(t *testing.T) {
	for _, run := range []string{"live", "replay", "a\nb", strings.Repeat("x", 129)} {
		if _, err := NewRecorder(Options{Sink: &memorySink{}, Redactor: &redact.Redactor{}, Run: run}); err == nil {
			t.Errorf("%q was accepted", run)
		}
	}
	if err := checkRun(strings.Repeat("ü", 128)); err != nil {
		t.Errorf("the limit is in characters: %v", err)
	}
}
