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
	t.Parallel()
	withFixture(t, 60, func(t *testing.T, f *fixture) {
		f.Rate = 20
		f.prod = when(func(s sentRequest) bool { return s.client%4 == 1 || during(time.Second, 3*time.Second)(s) }, status(500))
		f.mustFinish()
		within(t, "requests", len(f.sent), 60+2*15, 140)
		for i := 1; i < len(f.sent); i++ {
			within(t, "the gap between two requests", f.sent[i].at-f.sent[i-1].at, 49*time.Millisecond, forever)
		}
	})
}

func TestConcurrencyBoundsWhatIsInFlight(t *testing.T) {
	t.Parallel()
	withFixture(t, 30, func(t *testing.T, f *fixture) {
		f.Concurrency = 3
		f.mustFinish()
		for round := range time.Duration(10) {
			equal(t, "requests at once", f.count(during(round*latency, (round+1)*latency)), 3)
		}
	})
}

func TestRetryAfterPausesEveryWorker(t *testing.T) {
	t.Parallel()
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
			withFixture(t, 100, func(t *testing.T, f *fixture) {
				f.prod = func(s sentRequest) capture.Leg {
					leg := when(func(s sentRequest) bool { return s.client == 0 && s.at == 0 }, c.answer)(s)
					if s.client != 0 {
						leg.Duration = 2 * latency
					}
					return leg
				}
				equal(t, "retries", f.mustFinish().Retries, 1)
				equal(t, "the first request after the first eight", f.sent[8].at, latency+c.pause)
				equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 100})
			})
		})
	}
}

func TestOneAttemptIsRecordedWithTheCount(t *testing.T) {
	t.Parallel()
	withFixture(t, 1, func(t *testing.T, f *fixture) {
		f.prod = func(sentRequest) capture.Leg {
			return []capture.Leg{status(500), {Failure: capture.Broken}, status(200)}[min(len(f.sent), 3)-1]
		}
		f.mustFinish()
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 1})
		equal(t, "attempts", f.pairs[0].Attempts, 3)
	})
}

func TestAnOutageCostsNoClient(t *testing.T) {
	t.Parallel()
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
			withFixture(t, 2000, func(t *testing.T, f *fixture) {
				outage := during(time.Second, 5*time.Minute)
				if c.prod {
					f.prod = when(outage, c.leg)
				} else {
					f.test = when(outage, c.leg)
				}
				f.mustFinish()
				equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 2000})
				within(t, "requests in the outage", f.count(outage), 9, 80)
				within(t, "the end", time.Since(f.start), 5*time.Minute, 6*time.Minute)
				f.expectLog("is failing: all clients wait")
				f.expectLog("is back")
			})
		})
	}
}

func TestAnOutageOfOneStepIsAnOutage(t *testing.T) {
	t.Parallel()
	withFixture(t, 500, func(t *testing.T, f *fixture) {
		f.Steps = append(f.Steps, Step{Request: "GET /holdings/{{client}}"})
		f.prod = when(func(s sentRequest) bool {
			return strings.Contains(s.line, "holdings") && during(time.Second/2, time.Minute)(s)
		}, status(500))
		f.mustFinish()
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 1000})
	})
}

func TestALongOutageStopsTheRunWhichThenResumes(t *testing.T) {
	t.Parallel()
	withFixture(t, 2000, func(t *testing.T, f *fixture) {
		f.prod = when(during(time.Second, time.Hour), status(502))
		f.mustFail("production has been failing for 10m0s (status 502)")
		within(t, "the stop", time.Since(f.start), 10*time.Minute, 10*time.Minute+5*time.Second)
		equal(t, "final manifests", f.finalManifests(), 0)

		time.Sleep(time.Hour)
		equal(t, "clients done before", f.mustFinish().Earlier, 800)
		equal(t, "pairs", f.outcomes(), map[string]int{"200 200": 2000})
	})
}

func TestAServiceThatNeverAnsweredIsNotWaitedForLong(t *testing.T) {
	t.Parallel()
	for _, clients := range []int{1, 1000} {
		withFixture(t, clients, func(t *testing.T, f *fixture) {
			f.test = when(during(0, forever), unreachable)
			f.mustFail("the test path has been failing for 30s (unreachable)")
			f.prod, f.test = f.test, nil
			f.mustFail("production has been failing for 30s (unreachable)")
			equal(t, "pairs", len(f.pairs), 0)
		})
	}
}

func TestClientsForWhomProductionAlwaysFailsDoNotStallTheRun(t *testing.T) {
	t.Parallel()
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
			withFixture(t, c.clients, func(t *testing.T, f *fixture) {
				f.Concurrency = c.concurrency
				f.prod = when(clientsIn(c.from, c.until), status(c.code))
				s := f.mustFinish()
				equal(t, "pairs, and those that failed", []int{s.Pairs, s.Failed}, []int{c.clients, c.until - c.from})
				within(t, "the run's time", time.Since(f.start), 0, 15*time.Second)
			})
		})
	}
}

func TestFindingsAreNeverRetriedAway(t *testing.T) {
	t.Parallel()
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
			withFixture(t, 300, func(t *testing.T, f *fixture) {
				f.test = when(clientsIn(c.from, c.until), c.leg)
				f.mustFinish()
				equal(t, "findings", f.outcomes()[c.outcome], c.until-c.from)
				equal(t, "requests for those clients", f.count(clientsIn(c.from, c.until)), c.until-c.from)
			})
		})
	}
}

func TestATestPathThatFailsEveryoneForAWhileCostsFewClients(t *testing.T) {
	t.Parallel()
	withFixture(t, 2000, func(t *testing.T, f *fixture) {
		f.test = when(during(time.Second, time.Minute), status(503))
		f.mustFinish()
		within(t, "findings", f.outcomes()["200 503"], failureThreshold, failureThreshold+2*8)
	})
}

func TestWritesAreSentOnceAndSlowlyInAnOutage(t *testing.T) {
	t.Parallel()
	withFixture(t, 200, func(t *testing.T, f *fixture) {
		f.useWrites(charge)
		f.prod = when(during(5*latency, time.Minute), status(503))
		s := f.mustFinish()
		equal(t, "requests", len(f.sent), 200)
		within(t, "clients lost to the outage", s.Failed, failureThreshold, 60)
		f.expectLog("this step is a write")

		f.Run = "next week"
		f.prod = when(during(0, forever), status(503))
		f.mustFail("production has been failing for 30s (status 503)")
	})
}

func TestAnOutageOfTheLoginAloneCostsFewClients(t *testing.T) {
	t.Parallel()
	withFixture(t, 2000, func(t *testing.T, f *fixture) {
		f.Steps = append([]Step{{Request: "POST /login id={{client}}", ProdOnly: true}}, f.Steps...)
		f.prod = when(func(s sentRequest) bool {
			return s.info.ProdOnly && s.Method == http.MethodPost && during(time.Second, time.Minute)(s)
		}, status(503))
		within(t, "clients lost to the outage", 2000-f.mustFinish().Pairs, failureThreshold, 60)
		f.expectLog("clients are sent slowly")
	})
}

func TestARouteMarkedReadIsRetried(t *testing.T) {
	t.Parallel()
	withFixture(t, 1, func(t *testing.T, f *fixture) {
		f.Steps = []Step{{Request: "POST /search id={{client}}"}}
		f.prod = when(during(0, latency), status(500))
		f.Proxy.Routes = readRoute("POST /search")
		f.mustFinish()
		equal(t, "requests", f.lines(), []string{"POST /search id=c0", "POST /search id=c0"})
	})
}

func TestClientsAreBegunOnlyInsideTheWindow(t *testing.T) {
	t.Parallel()
	withFixture(t, 100, func(t *testing.T, f *fixture) { // the clock starts at 19:00 in New York
		f.Window, f.Timezone = "22:00-06:00", "America/New_York"
		f.Rate = 1.0 / 600
		f.State = "" // a state would be synced to disk after each request
		f.mustFinish()
		for night := range time.Duration(2) {
			opens := 3*time.Hour + night*24*time.Hour
			within(t, "a night's requests", f.count(during(opens, opens+8*time.Hour)), 47, 49)
			equal(t, "a day's requests", f.count(during(opens-16*time.Hour, opens)), 0)
		}
		f.expectLog(`until="Fri 1999-12-31 22:00 EST"`)
		f.expectLog(`until="Sat 2000-01-01 22:00 EST"`)
	})
}

func TestARunThatIsRefusedThroughoutIsWarned(t *testing.T) {
	t.Parallel()
	withFixture(t, 100, func(t *testing.T, f *fixture) {
		f.prod = when(clientsIn(0, 100), status(http.StatusUnauthorized))
		equal(t, "refused", f.mustFinish().Refused, 100)
		equal(t, "requests", len(f.sent), 100)
		f.expectLog("production has refused nearly every request")
	})
}
