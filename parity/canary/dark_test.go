package canary

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/trial"
	"github.com/darkfork/darkfork/parity"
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

func tally(dropped int) []byte {
	return fmt.Appendf(nil, `{"v":1,"kind":"tally","id":"1","time":"2026-12-25T10:00:00Z","seen":%d,"not_forked":0,"recorded":0,"dropped":%[1]d}`+"\n", dropped)
}

func TestPairsDroppedWithinTheWindowKeepItFromPassing(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeDark)
	must(0, r.proxies[0].scorer.WriteTally(t.Context(), tally(1000)))
	id := r.start().announce("v2")
	r.proxies[0].forks(t, 100, same)
	must(0, r.proxies[0].scorer.WriteTally(t.Context(), tally(1002)))
	r.ends(id, parity.Inconclusive, "2 records dropped, missing or unreadable, or 2% of the run's pairs; max_missing allows 1%")
}

func newSession(s *Scorer, window time.Duration) *session {
	return must(s.prepare("e", trial.Order{Window: window, Settings: []byte("{}")}, trial.Clock{Start: time.Now()})).(*session)
}

// drain takes all that a session reports, and asks for each part twice.
func drain(t *testing.T, s *session, last bool) parity.PairCounts {
	total := must(parity.NewAccumulator(parity.Options{}))
	var r trial.Report
	eventually(t, "it is done", func() bool {
		renewal := trial.Renewal{From: r.Next, Last: last}
		must(s.Report(renewal)) // its answer is lost
		r = must(s.Report(renewal))
		return must(r.Done, total.Merge(r.Score))
	})
	if _, err := s.Report(trial.Renewal{From: r.Next + 1}); err == nil {
		t.Error("it skipped a part")
	}
	s.End()
	return must(total.Result(t.Context(), r.Dropped)).Pairs
}

type fullSink struct{ noSink }

func (fullSink) Write(context.Context, []byte) error { return errors.New("full") }

func TestASessionScoresOnlyTheStoredLivePairsOfItsWindow(t *testing.T) {
	t.Parallel()
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, TestTimeout: time.Millisecond})
	s := newSession(scorer, time.Hour)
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

func TestScoringThatFallsBehindDropsAndCounts(t *testing.T) {
	t.Parallel()
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, TestTimeout: time.Millisecond})
	s := newSession(scorer, time.Hour)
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
	scorer := NewScorer(ScorerOptions{Sink: noSink{}, TestTimeout: time.Hour})
	s := newSession(scorer, time.Hour)
	s.Begin()
	defer s.End()
	equal(t, "done while a test leg may still time out", must(s.Report(trial.Renewal{Last: true})).Done, false)
}
