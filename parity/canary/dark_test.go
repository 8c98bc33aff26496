package canary

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
	"github.com/darkfork/darkfork/redact"
)

const same, worse = `{"n":100}`, `{"n":106}`

func TestDarkVerdicts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		parity        parity.Options
		clients       int
		first, second string // what the test path answers at each proxy
		verdict       parity.Verdict
		reason        string
	}{
		"alike":                            {parity.Options{}, 100, same, same, parity.Pass, "100% of clients pass"},
		"hurt at one of two proxies":       {parity.Options{}, 100, same, worse, parity.Fail, "0% of clients pass; 99% must; the first cause is GET /a $.n (value)"},
		"within the tenant's threshold":    {parity.Options{Threshold: "10%"}, 100, worse, worse, parity.Pass, ""},
		"by the tenant's rule":             {parity.Options{Rules: []parity.Rule{{Path: "$.n", Tolerance: "6"}}}, 100, worse, worse, parity.Pass, ""},
		"a client at both is counted once": {parity.Options{}, 99, same, same, parity.Inconclusive, "the run has 99 clients; min_clients asks for 100"},
		"no traffic":                       {parity.Options{}, 0, same, same, parity.Inconclusive, "forked no request"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeDark)
			r.tenant.Parity = c.parity
			id := r.start().announce("v2")
			r.proxies[0].forks(t, c.clients, c.first)
			r.proxies[1].forks(t, c.clients, c.second)
			e := r.ends(id, c.verdict, c.reason)
			equal(t, "clients, pairs and proxies", fmt.Sprint(e.Dark.Clients.Total, e.Dark.Pairs.Compared, e.Proxies), fmt.Sprint(c.clients, 2*c.clients, 2))
		})
	}
}

func TestPairsThatNeverCameKeepAWindowFromPassing(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]capture.Tally{
		"dropped":                  {Seen: 1102, Recorded: 100, Dropped: 1002},
		"behind a sink that hangs": {Seen: 1109, NotForked: 7, Recorded: 100, Dropped: 1000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeDark)
			r.proxies[0].tally.Store(&capture.Tally{Seen: 1000, Dropped: 1000})
			id := r.start().announce("v2")
			r.proxies[0].forks(t, 100, same)
			r.proxies[0].tally.Store(&after)
			r.ends(id, parity.Inconclusive, "2 records dropped, missing or unreadable, or 2% of the run's pairs; max_missing allows 1%")
		})
	}
}

func TestWhyPairsWereNotComparedIsSaid(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeDark)
	id := r.start().announce("v2")
	r.proxies[0].forks(t, 100, `1,"error":"shed"`)
	r.ends(id, parity.Inconclusive, "; 100 pairs not compared: test shed")
}

func TestWhatTheBaselineExcusesIsShown(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeDark)
	id := r.start().announce("v2")
	r.proxies[0].forks(t, 100, `{"n":0}},"control":{"status":200,"json":{"n":110}`)
	e := r.ends(id, parity.Pass, "")
	equal(t, "the noise", fmt.Sprint(e.Dark.Noise), fmt.Sprint([]Field{{"GET /a", "$.n", "value", 0, 100}}))
	says(t, e.Dark.Warnings, "set the tenant's prod")
}

func TestProductionMustServeTheBaselinesVersion(t *testing.T) {
	t.Parallel()
	r, prod := newRig(t, modeDark), newInstance(t, "v0")
	r.tenant.Prod, r.tenant.Window = []string{prod.url}, time.Hour
	id := r.start().announce("v2")
	says(t, r.until(id, "it waits", func(e Experiment) bool { return e.Reason != "" }).Reason, "the prod cluster is out of sync")
	prod.version.Store("v1")
	r.until(id, "it runs", func(e Experiment) bool { return e.State == Running })
	prod.version.Store("v2")
	r.ends(id, parity.Inconclusive, `serves "v2", not "v1"`)
}

func noTally() capture.Tally { return capture.Tally{} }

func newSession(s *Scorer) *session {
	return must(s.prepare("e", canaryapi.StartRequest{Window: time.Hour, Settings: []byte("{}")}, canaryapi.Clock{Start: time.Now()})).(*session)
}

// drain takes all that a session reports, and asks for each part twice.
func drain(t *testing.T, s *session, last bool) parity.PairCounts {
	total := must(accumulator.New(parity.Options{}))
	var r canaryapi.Report
	eventually(t, "it is done", func() bool {
		renewal := canaryapi.RenewRequest{From: r.Next, Last: last}
		must(s.Report(renewal)) // its answer is lost
		r = must(s.Report(renewal))
		return must(r.Done, total.Merge(r.Score))
	})
	if _, err := s.Report(canaryapi.RenewRequest{From: r.Next + 1}); err == nil {
		t.Error("it skipped a part")
	}
	s.End()
	return must(total.Result(t.Context(), r.Dropped)).Pairs
}

type fullSink struct{ noSink }

func (fullSink) Write(context.Context, []byte) error { return errors.New("full") }

func TestASessionScoresOnlyTheStoredLivePairsOfItsWindow(t *testing.T) {
	t.Parallel()
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, Tally: noTally, TestTimeout: time.Millisecond})
	s := newSession(scorer)
	s.Begin()
	for _, lines := range [][]byte{
		pairs(time.Now(), 3, same), pairs(time.Now().Add(-time.Second), 10, same), pairs(time.Now().Add(time.Hour), 10, same),
		pairs(time.Now(), 10, `1},"source":"replay","x":{"y":1`),
	} {
		must(0, scorer.Write(t.Context(), lines))
	}
	scorer.sink = fullSink{}
	says(t, scorer.Write(t.Context(), pairs(time.Now(), 10, same)), "full")
	equal(t, "the pairs", drain(t, s, true), parity.PairCounts{Total: 3, Compared: 3})
}

type stuckSink struct {
	noSink
	released <-chan struct{}
}

func (s stuckSink) Write(context.Context, []byte) error {
	<-s.released
	return nil
}

func (stuckSink) WriteTally(context.Context, []byte) error { return nil }

func TestEveryPairThatARecorderHoldsBackIsCounted(t *testing.T) {
	t.Parallel()
	var recorder *capture.Recorder
	scorer := NewScorer(ScorerOptions{Sink: stuckSink{released: t.Context().Done()}, Tally: func() capture.Tally { return recorder.Tally() }, TestTimeout: time.Millisecond})
	recorder = must(capture.NewRecorder(capture.Options{Sink: scorer, Redactor: must(redact.New(redact.Options{Key: []byte(adminToken)})), Logger: quiet}))
	t.Cleanup(func() { _ = recorder.Close(context.Background()) })
	s := newSession(scorer)
	s.Begin()
	for range 20_000 { // more than its queue holds
		recorder.Record(&capture.Pair{ID: "1", Time: time.Now(), Prod: capture.Leg{Status: 200}, Test: capture.Leg{Status: 500}})
	}
	equal(t, "the pairs", drain(t, s, true), parity.PairCounts{Dropped: 20_000})
}

func TestScoringThatFallsBehindDropsAndCounts(t *testing.T) {
	t.Parallel()
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, Tally: noTally, TestTimeout: time.Millisecond})
	s := newSession(scorer)
	s.Begin()
	s.mu.Lock()
	for range maxQueuedBatches + 50 {
		must(0, scorer.Write(t.Context(), pairs(time.Now(), 2, same)))
	}
	s.mu.Unlock()
	if n := drain(t, s, true); n.Dropped < 98 || n.Compared+n.Dropped != 2*(maxQueuedBatches+50) {
		t.Errorf("got %+v", n)
	}
}

func TestAWindowWaitsForItsTestLegsToTimeOut(t *testing.T) {
	t.Parallel()
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, Tally: noTally, TestTimeout: time.Hour})
	s := newSession(scorer)
	s.Begin()
	defer s.End()
	equal(t, "done while a test leg may still time out", must(s.Report(canaryapi.RenewRequest{Last: true})).Done, false)
}
