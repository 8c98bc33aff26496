package canary

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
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
		runInBubble(t, name, func(t *testing.T) {
			f := newFixture(t, modeDark)
			f.tenant.Parity = c.parity
			id := f.start().announce("v2")
			f.proxies[0].recordPairs(t, c.clients, c.first)
			f.proxies[1].recordPairs(t, c.clients, c.second)
			e := f.expectVerdict(id, c.verdict, c.reason)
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
		runInBubble(t, name, func(t *testing.T) {
			f := newFixture(t, modeDark)
			f.proxies[0].tally.Store(&capture.Tally{Seen: 1000, Dropped: 1000})
			id := f.start().announce("v2")
			f.proxies[0].recordPairs(t, 100, same)
			f.proxies[0].tally.Store(&after)
			f.expectVerdict(id, parity.Inconclusive, "2 records dropped, missing or unreadable, or 1.96% of the run's requests; max_missing allows 1%")
		})
	}
}

func TestTheReasonSaysWhyPairsWereNotCompared(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, `1,"error":"shed"`)
		f.expectVerdict(id, parity.Inconclusive, "; 100 pairs not compared: test shed")
	})
}

func TestOneTestLegThatLedToProductionKeepsAWindowFromPassing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, same)
		f.proxies[1].recordPairs(t, 1, `1,"error":"same_as_prod"`)
		f.expectVerdict(id, parity.Inconclusive, "the test URL leads to production: give the new version's own address, or its own Host")
	})
}

func TestWhatTheBaselineExcusesIsShown(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, `{"n":120}},"control":{"status":200,"json":{"n":110}`)
		e := f.expectVerdict(id, parity.Pass, "")
		equal(t, "the noise", fmt.Sprint(e.Dark.Noise), fmt.Sprint([]Field{{"GET /a", "$.n", "value", 0, 100, ""}}))
		contains(t, e.Dark.Warnings, "set the tenant's prod")
	})
}

func TestAnAcceptedCauseFailsNoDarkCanary(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		f.tenant.Parity.Rules = []parity.Rule{{Cause: "651960a9", Accept: "known", Until: "2999-01-01"}}
		id := f.start().announce("v2")
		f.proxies[0].recordPairs(t, 100, `{"n":0}`)
		e := f.expectVerdict(id, parity.Pass, "")
		equal(t, "accepted", fmt.Sprint(e.Dark.Clients.Accepted, e.Dark.Accepted), "100 [{1 651960a9 known 2999-01-01 100 <nil>}]")
	})
}

func TestProductionMustServeTheBaselinesVersion(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		prod := f.network.newInstance("v0")
		f.tenant.Prod, f.tenant.Window = []string{prod.url}, time.Hour
		id := f.start().announce("v2")
		contains(t, f.waitFor(id, "it waits", func(e Experiment) bool { return e.Reason != "" }).Reason, "the prod cluster is out of sync")
		prod.version.Store("v1")
		f.waitFor(id, "it runs", func(e Experiment) bool { return e.State == Running })
		prod.version.Store("v2")
		f.expectVerdict(id, parity.Inconclusive, `serves "v2", not "v1"`)
	})
}

func noTally() capture.Tally { return capture.Tally{} }

func newDarkExperiment(s *Scorer) *darkExperiment {
	return must(s.prepare("e", canaryapi.StartRequest{Window: time.Hour, Settings: []byte("{}")}, canaryapi.Clock{Start: time.Now()})).(*darkExperiment)
}

// drain ends the window, merges every report, and ends the experiment. It asks for each report
// twice.
func drain(t *testing.T, e *darkExperiment) parity.PairCounts {
	time.Sleep(time.Millisecond) // so that the window ends after the pairs that were just written
	total := must(accumulator.New(parity.Options{}))
	var r canaryapi.Report
	eventually(t, "it is done", func() bool {
		renewal := canaryapi.RenewRequest{From: r.Next, Last: true}
		must(e.Report(renewal)) // as if the response were lost
		r = must(e.Report(renewal))
		return must(r.Done, total.Merge(r.Score))
	})
	if _, err := e.Report(canaryapi.RenewRequest{From: r.Next + 1}); err == nil {
		t.Error("it skipped a part")
	}
	e.End()
	return must(total.Result(t.Context(), r.Dropped)).Pairs
}

type fullSink struct{ discardSink }

func (fullSink) Write(context.Context, []byte) error { return errors.New("full") }

func TestAScorerScoresOnlyTheStoredLivePairsOfItsWindow(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		scorer := NewScorer(ScorerOptions{Sink: discardSink{}, Tally: noTally, TestTimeout: time.Millisecond})
		e := newDarkExperiment(scorer)
		e.Begin()
		for _, lines := range [][]byte{
			pairs(time.Now(), 3, same), pairs(time.Now().Add(-time.Second), 10, same), pairs(time.Now().Add(time.Hour), 10, same),
			pairs(time.Now(), 10, `1},"source":"replay","x":{"y":1`),
		} {
			must(0, scorer.Write(t.Context(), lines))
		}
		scorer.sink = fullSink{}
		contains(t, scorer.Write(t.Context(), pairs(time.Now(), 10, same)), "full")
		equal(t, "the pairs", drain(t, e), parity.PairCounts{Total: 3, Compared: 3})
	})
}

type stuckSink struct {
	discardSink
	released <-chan struct{}
}

func (s stuckSink) Write(context.Context, []byte) error {
	<-s.released
	return nil
}

func (stuckSink) WriteTally(context.Context, []byte) error { return nil }

func TestEveryPairThatARecorderHoldsBackIsCounted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var recorder *capture.Recorder
		scorer := NewScorer(ScorerOptions{Sink: stuckSink{released: t.Context().Done()}, Tally: func() capture.Tally { return recorder.Tally() }, TestTimeout: time.Millisecond})
		recorder = must(capture.NewRecorder(capture.Options{Sink: scorer, Redactor: must(redact.New(redact.Options{Key: []byte(adminToken)})), Logger: discardLogger}))
		t.Cleanup(func() { _ = recorder.Close(context.Background()) })
		e := newDarkExperiment(scorer)
		e.Begin()
		for range 20_000 { // more than its queue holds
			recorder.Record(&capture.Pair{ID: "1", Time: time.Now(), Prod: capture.Leg{Status: 200}, Test: capture.Leg{Status: 500}})
		}
		equal(t, "the pairs", drain(t, e), parity.PairCounts{Dropped: 20_000})
	})
}

func TestScoringThatFallsBehindDropsAndCounts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		scorer := NewScorer(ScorerOptions{Sink: discardSink{}, Tally: noTally, TestTimeout: time.Millisecond})
		e := newDarkExperiment(scorer)
		e.Begin()
		e.mu.Lock()
		for range maxQueuedBatches + 50 {
			must(0, scorer.Write(t.Context(), pairs(time.Now(), 2, same)))
		}
		e.mu.Unlock()
		if n := drain(t, e); n.Dropped < 98 || n.Compared+n.Dropped != 2*(maxQueuedBatches+50) {
			t.Errorf("got %+v", n)
		}
	})
}

func TestAWindowWaitsForItsTestLegsToTimeOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		scorer := NewScorer(ScorerOptions{Sink: discardSink{}, Tally: noTally, TestTimeout: time.Hour})
		e := newDarkExperiment(scorer)
		e.Begin()
		defer e.End()
		equal(t, "done while a test leg may still time out", must(e.Report(canaryapi.RenewRequest{Last: true})).Done, false)
	})
}

func TestAWindowWaitsForTheLongestTimeoutThatItsLegsHad(t *testing.T) {
	t.Parallel()
	for _, timeouts := range [][2]time.Duration{{time.Hour, time.Millisecond}, {time.Millisecond, time.Hour}} {
		synctest.Test(t, func(t *testing.T) {
			scorer := NewScorer(ScorerOptions{Sink: discardSink{}, Tally: noTally, TestTimeout: timeouts[0]})
			e := newDarkExperiment(scorer)
			e.Begin()
			defer e.End()
			scorer.SetTestTimeout(timeouts[1])
			must(e.Report(canaryapi.RenewRequest{Last: true}))
			time.Sleep(time.Minute)
			equal(t, "closed", must(e.Report(canaryapi.RenewRequest{Last: true})).Done || e.closed.Load(), false)
		})
	}
}

func TestAPairWithNoRoomToBeScoredKeepsItsClientFromPassing(t *testing.T) {
	t.Parallel()
	wide := func(digit string) []byte { return []byte("[" + strings.Repeat(digit+",", largeLine/2) + "0]") }
	large := fmt.Appendf(nil, `{"v":1,"kind":"pair","id":"large","time":"2000-01-01T00:00:00Z","client":"c","route":"GET /a",`+
		`"prod":{"status":200,"json":%s},"test":{"status":200,"json":%s}}`+"\n", wide("1"), wide("2"))
	for name, maxHeld := range map[string]int64{"to wait": 512 << 10, "to compare": 8 << 20} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				scorer := NewScorer(ScorerOptions{Sink: discardSink{}, Tally: noTally, TestTimeout: time.Millisecond})
				e := newDarkExperiment(scorer)
				e.Begin()
				budget := bodybuf.NewBudget(maxHeld)
				must(0, scorer.Write(bodybuf.WithBudget(t.Context(), budget), large))
				equal(t, "the pairs", drain(t, e), parity.PairCounts{Total: 1, Uncompared: 1})
				equal(t, "bytes held", budget.Held(), 0)
			})
		})
	}
}
