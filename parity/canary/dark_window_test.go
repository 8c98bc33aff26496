package canary

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
	"github.com/darkfork/darkfork/redact"
)

type tallySink struct{ discardSink }

func (tallySink) WriteTally(context.Context, []byte) error { return nil }

// A watchedScorer has a real Recorder, and a test timeout of 2 s.
type watchedScorer struct {
	*Scorer
	recorder *capture.Recorder
}

func newWatchedScorer(t *testing.T) *watchedScorer {
	s := new(watchedScorer)
	s.Scorer = NewScorer(ScorerOptions{
		Sink: tallySink{}, TestTimeout: 2 * time.Second, Logger: discardLogger, Tally: func() capture.Tally { return s.recorder.Tally() },
		Watch: func(since, until time.Time) *capture.Window { return s.recorder.Watch(since, until) },
	})
	s.recorder = must(capture.NewRecorder(capture.Options{Sink: s.Scorer, Redactor: must(redact.New(redact.Options{Key: []byte(adminToken)})), Logger: discardLogger}))
	t.Cleanup(func() { _ = s.recorder.Close(context.Background()) })
	return s
}

// fork begins a request whose pair comes after so long, unless the test ends first.
func (s *watchedScorer) fork(t *testing.T, takes time.Duration, test capture.Leg) {
	p := &capture.Pair{ID: "1", Time: time.Now(), Client: "orchid", Request: capture.Request{Method: "GET"}, Prod: capture.Leg{Status: 200}, Test: test}
	done := s.recorder.Expect(p)
	go func() {
		defer done()
		select {
		case <-time.After(takes):
			s.recorder.Record(p)
		case <-t.Context().Done():
		}
	}()
}

// experiment runs a window of 3 s, and polls it each second. each is called just after each poll.
func (s *watchedScorer) experiment(t *testing.T, each func(second int)) (result *parity.Result, seconds int) {
	request := canaryapi.StartRequest{Window: 3 * time.Second, Settings: []byte("{}")}
	e := must(s.prepare("e", request, canaryapi.Clock{Start: time.Now()}))
	e.Begin()
	defer e.End()
	total := must(accumulator.New(parity.Options{}))
	var r canaryapi.Report
	for ; !r.Done && seconds < 100; seconds++ {
		each(seconds)
		time.Sleep(time.Second)
		synctest.Wait()
		r = must(e.Report(canaryapi.RenewRequest{From: r.Next}))
		must(0, total.Merge(r.Score))
	}
	return must(total.Result(t.Context(), r.Dropped)), seconds
}

func TestAWindowWaitsForItsOwnPairsAndNoOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		at      int // the second at which a request hangs
		takes   time.Duration
		seconds int
		verdict parity.Verdict
		pairs   parity.PairCounts
	}{
		"beside a slow production": {2, 6 * time.Second, 9, parity.Fail, parity.PairCounts{Total: 4, Compared: 4}},
		"one that never ends":      {2, time.Hour, 16, parity.Inconclusive, parity.PairCounts{Total: 3, Compared: 3, Dropped: 1}},
		"one from before it":       {-1, time.Hour, 3, parity.Pass, parity.PairCounts{Total: 3, Compared: 3}},
	} {
		runInBubble(t, name, func(t *testing.T) {
			s := newWatchedScorer(t)
			hang := func(second int) {
				if second == c.at || second >= 3 {
					s.fork(t, c.takes, capture.Leg{Failure: capture.Timeout})
				}
			}
			hang(-1)
			time.Sleep(time.Second)
			r, seconds := s.experiment(t, func(second int) {
				s.fork(t, 0, capture.Leg{Status: 200})
				hang(second)
			})
			equal(t, "the pairs", r.Pairs, c.pairs)
			equal(t, "the verdict", r.Verdict, c.verdict)
			equal(t, "seconds to the verdict", seconds, c.seconds)
		})
	}
}

func TestAWindowNamesOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newWatchedScorer(t)
		write := func() { s.recorder.Skip(); s.recorder.CountRoute("POST /cart", capture.SkipWrite, 1) }
		write()
		time.Sleep(2 * time.Second)
		first, _ := s.experiment(t, func(int) {
			s.fork(t, 2*time.Second, capture.Leg{Status: 200}) // so that writes go on after the window
			write()
		})
		equal(t, "what the first covers", first.Covers, parity.CoversReads)
		equal(t, "what it does not", fmt.Sprint(first.Untested), fmt.Sprint([]parity.Untested{{Route: "POST /cart", Requests: 3, State: parity.StateNotForked, Reason: "write"}}))
		second, _ := s.experiment(t, func(int) { s.fork(t, 0, capture.Leg{Status: 200}) })
		equal(t, "what the second leaves out", fmt.Sprint(second.Covers, second.Untested), "[]")
	})
}
