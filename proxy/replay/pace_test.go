package replay

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
)

var (
	unreachable = capture.Leg{Failure: capture.Unreachable}
	hung        = capture.Leg{Failure: capture.Timeout, Duration: 10 * time.Second}
)

const forever = 1000 * time.Hour

func TestTheRateCountsRetriesAndProbes(t *testing.T) {
	inRig(t, 60, func(t *testing.T, r *rig) {
		r.Rate = 20
		r.prod = when(func(s sent) bool { return s.client%4 == 1 || during(time.Second, 3*time.Second)(s) }, status(500))
		r.finish()
		within(t, "requests", len(r.sent), 60+2*15, 140)
		for i := 1; i < len(r.sent); i++ {
			within(t, "the gap between two requests", r.sent[i].at-r.sent[i-1].at, 49*time.Millisecond, forever)
		}
	})
}

func TestConcurrencyBoundsWhatIsInFlight(t *testing.T) {
	inRig(t, 30, func(t *testing.T, r *rig) {
		r.Concurrency = 3
		r.finish()
		for round := range time.Duration(10) {
			equal(t, "requests at once", r.count(during(round*latency, (round+1)*latency)), 3)
		}
	})
}

func TestRetryAfterPausesEveryWorker(t *testing.T) {
	for name, c := range map[string]struct {
		answer capture.Leg
		pause  time.Duration
	}{
		"seconds":           {status(429, "Retry-After", "7"), 7 * time.Second},
		"on a 503":          {status(503, "Retry-After", "7"), 7 * time.Second},
		"none":              {status(429), time.Second},
		"nonsense":          {status(429, "Retry-After", "soon"), time.Second},
		"a day is too long": {status(429, "Retry-After", "86400"), 5 * time.Minute},
		"a date, by the server's clock": {
			status(429, "Retry-After", "Fri, 01 Jan 2010 00:00:30 GMT", "Date", "Fri, 01 Jan 2010 00:00:00 GMT"), 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 100, func(t *testing.T, r *rig) {
				r.prod = func(s sent) capture.Leg {
					leg := when(func(s sent) bool { return s.client == 0 && s.at == 0 }, c.answer)(s)
					if s.client != 0 {
						leg.Duration = 2 * latency
					}
					return leg
				}
				equal(t, "retries", r.finish().Retries, 1)
				equal(t, "the first request after the first eight", r.sent[8].at, latency+c.pause)
				equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 100})
			})
		})
	}
}

func TestOneAttemptIsRecordedWithTheCount(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.prod = func(sent) capture.Leg {
			return []capture.Leg{status(500), {Failure: capture.Broken}, status(200)}[min(len(r.sent), 3)-1]
		}
		r.finish()
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 1})
		equal(t, "attempts", r.pairs[0].Attempts, 3)
	})
}

func TestAnOutageCostsNoClient(t *testing.T) {
	for name, c := range map[string]struct {
		prod bool
		leg  capture.Leg
	}{
		"production answers 500":   {true, status(500)},
		"production answers 503":   {true, status(503)},
		"production answers 429":   {true, status(429)},
		"production is not there":  {true, unreachable},
		"production hangs":         {true, capture.Leg{Status: 200, Duration: time.Hour}},
		"the test path is missing": {false, unreachable},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2000, func(t *testing.T, r *rig) {
				outage := during(time.Second, 5*time.Minute)
				if r.test = when(outage, c.leg); c.prod {
					r.prod, r.test = r.test, nil
				}
				r.finish()
				equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 2000})
				within(t, "requests in the outage", r.count(outage), 9, 80)
				within(t, "the end", time.Since(r.start), 5*time.Minute, 6*time.Minute)
				r.logged("is failing: all clients wait")
				r.logged("is back")
			})
		})
	}
}

func TestAnOutageOfOneStepIsAnOutage(t *testing.T) {
	inRig(t, 500, func(t *testing.T, r *rig) {
		r.Steps = append(r.Steps, Step{Request: "GET /holdings/{{client}}"})
		r.prod = when(func(s sent) bool {
			return strings.Contains(s.line, "holdings") && during(time.Second/2, time.Minute)(s)
		}, status(500))
		r.finish()
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 1000})
	})
}

func TestALongOutageStopsTheRunWhichThenGoesOn(t *testing.T) {
	inRig(t, 2000, func(t *testing.T, r *rig) {
		r.prod = when(during(time.Second, time.Hour), status(502))
		r.fails("production has been failing for 10m0s (status 502)")
		within(t, "the stop", time.Since(r.start), 10*time.Minute, 10*time.Minute+5*time.Second)
		equal(t, "final manifests", r.finals(), 0)

		time.Sleep(time.Hour)
		equal(t, "clients done before", r.finish().Earlier, 800)
		equal(t, "pairs", r.outcomes(), map[string]int{"200 200": 2000})
	})
}

func TestAServiceThatNeverAnsweredIsNotWaitedForLong(t *testing.T) {
	for _, clients := range []int{1, 1000} {
		inRig(t, clients, func(t *testing.T, r *rig) {
			r.test = when(during(0, forever), unreachable)
			r.fails("the test path has been failing for 30s (unreachable)")
			r.prod, r.test = r.test, nil
			r.fails("production has been failing for 30s (unreachable)")
			equal(t, "pairs", len(r.pairs), 0)
		})
	}
}

func TestClientsForWhomProductionAlwaysFailsDoNotStallTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		clients, from, until, concurrency, code int
	}{
		"a block in the middle":  {1000, 300, 400, 8, 500},
		"a block at the start":   {1000, 0, 100, 8, 503},
		"a block at the end":     {1000, 900, 1000, 8, 500},
		"with one worker":        {100, 0, 20, 1, 500},
		"the only client":        {1, 0, 1, 8, 500},
		"a client that gets 429": {100, 50, 51, 8, 429},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, c.clients, func(t *testing.T, r *rig) {
				r.Concurrency, r.prod = c.concurrency, when(among(c.from, c.until), status(c.code))
				s := r.finish()
				equal(t, "pairs, and those that failed", []int{s.Pairs, s.Failed}, []int{c.clients, c.until - c.from})
				within(t, "the run's time", time.Since(r.start), 0, 15*time.Second)
			})
		})
	}
}

func TestFindingsAreNeverRetriedAway(t *testing.T) {
	for name, c := range map[string]struct {
		leg         capture.Leg
		from, until int
		outcome     string
	}{
		"a block hangs":           {hung, 100, 200, "200 timeout"},
		"the first clients hang":  {hung, 0, 100, "200 timeout"},
		"all hang":                {hung, 0, 300, "200 timeout"},
		"a block has cut answers": {capture.Leg{Failure: capture.Broken}, 100, 200, "200 broken"},
		"a block gets 503":        {status(503), 100, 200, "200 503"},
		"a block gets 500":        {status(500), 100, 200, "200 500"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 300, func(t *testing.T, r *rig) {
				r.test = when(among(c.from, c.until), c.leg)
				r.finish()
				equal(t, "findings", r.outcomes()[c.outcome], c.until-c.from)
				equal(t, "requests for those clients", r.count(among(c.from, c.until)), c.until-c.from)
			})
		})
	}
}

func TestATestPathThatFailsEveryoneForAWhileCostsFewClients(t *testing.T) {
	inRig(t, 2000, func(t *testing.T, r *rig) {
		r.test = when(during(time.Second, time.Minute), status(503))
		r.finish()
		within(t, "findings", r.outcomes()["200 503"], suspicious, suspicious+2*8)
	})
}

func TestWritesAreSentOnceAndSlowlyInAnOutage(t *testing.T) {
	inRig(t, 2000, func(t *testing.T, r *rig) {
		r.Steps = []Step{{Request: "POST /clients/{{client}}/statements"}}
		r.prod = when(during(time.Second, time.Minute), status(503))
		s := r.finish()
		equal(t, "requests", len(r.sent), 2000)
		within(t, "clients lost to the outage", s.Failed, suspicious, 60)
		r.logged("this step is a write")

		r.Run, r.prod = "next week", when(during(0, forever), status(503))
		r.fails("production has been failing for 30s (status 503)")
	})
}

func TestAnOutageOfTheLoginAloneCostsFewClients(t *testing.T) {
	inRig(t, 2000, func(t *testing.T, r *rig) {
		r.Steps = append([]Step{{Request: "POST /login id={{client}}", ProdOnly: true}}, r.Steps...)
		r.prod = when(func(s sent) bool {
			return s.note.ProdOnly && s.Method == http.MethodPost && during(time.Second, time.Minute)(s)
		}, status(503))
		within(t, "clients lost to the outage", 2000-r.finish().Pairs, suspicious, 60)
		r.logged("clients are sent slowly")
	})
}

func TestARouteMarkedReadIsRetried(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.Steps, r.prod = []Step{{Request: "POST /search id={{client}}"}}, when(during(0, latency), status(500))
		r.Proxy.Routes = readRoute("POST /search")
		r.finish()
		equal(t, "requests", r.lines(), []string{"POST /search id=c0", "POST /search id=c0"})
	})
}

func TestClientsAreBegunOnlyInsideTheWindow(t *testing.T) {
	inRig(t, 100, func(t *testing.T, r *rig) { // the clock starts at 19:00 in New York
		r.Window, r.Timezone, r.Rate = "22:00-06:00", "America/New_York", 1.0/600
		r.finish()
		for night := range time.Duration(2) {
			opens := 3*time.Hour + night*24*time.Hour
			within(t, "a night's requests", r.count(during(opens, opens+8*time.Hour)), 47, 49)
			equal(t, "a day's requests", r.count(during(opens-16*time.Hour, opens)), 0)
		}
		r.logged(`until="Fri 1999-12-31 22:00 EST"`)
		r.logged(`until="Sat 2000-01-01 22:00 EST"`)
	})
}

func TestARunThatIsRefusedThroughoutIsWarned(t *testing.T) {
	inRig(t, 100, func(t *testing.T, r *rig) {
		r.prod = when(among(0, 100), status(http.StatusUnauthorized))
		equal(t, "refused", r.finish().Refused, 100)
		equal(t, "requests", len(r.sent), 100)
		r.logged("production has refused nearly every request")
	})
}
