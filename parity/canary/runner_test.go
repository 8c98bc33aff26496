package canary

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
)

func TestWhatIsNotReadyAbortsBeforeAnyClientIsMoved(t *testing.T) {
	t.Parallel()
	for reason, prepare := range map[string]func(*fixture){
		"the canary cluster is unhealthy":              func(f *fixture) { f.canary.version.Store("") },
		"the baseline cluster is unhealthy":            func(f *fixture) { f.tenant.Baseline = []string{"http://127.0.0.1:0"} },
		"/health: it answered 503":                     func(f *fixture) { f.tenant.HealthPath = "/health" },
		`serves "v1", not "v2"`:                        func(f *fixture) { f.tenant.Canary = append(f.tenant.Canary, f.network.newInstance("v1").url) },
		"the baseline cluster is out of sync: http":    func(f *fixture) { f.tenant.Baseline = append(f.tenant.Baseline, f.network.newInstance("v0").url) },
		`it already serves "v2"`:                       func(f *fixture) { f.baseline.version.Store("v2") },
		"tells no version in its body: set version_fr": func(f *fixture) { f.canary.version.Store(`{"version":"v2"}`) },
		"aborted: the proxy http":                      func(f *fixture) { f.proxies[1].unreachable.Store(true) },
	} {
		runInBubble(t, reason, func(t *testing.T) {
			f := newFixture(t, modeLive)
			f.tenant.ReadyWithin, f.options.Lease = time.Millisecond, canaryapi.MaxLease
			prepare(f)
			f.expectVerdict(f.start().announce("v2"), parity.Inconclusive, reason)
			equal(t, "experiments begun", f.proxies[0].begun.Load()+f.proxies[1].begun.Load(), 0)
			contains(t, string(f.nextCallback().body), `"verdict":"inconclusive"`)
		})
	}
}

func TestAMisconfigurationAbortsWithoutWaiting(t *testing.T) {
	t.Parallel()
	for reason, prepare := range map[string]func(*fixture){
		"its admin token is not the orchestrator's": func(f *fixture) { f.options.AdminToken, f.tenant.Token = "not the proxies'", adminToken },
		"so any version could pass":                 func(f *fixture) { f.proxies[1].info.TestIsOther = true },
		"its legs are mixed up":                     func(f *fixture) { f.proxies[1].info.Test = f.baseline.url },
		"test must lead to the canary":              func(f *fixture) { f.proxies[1].info.Control = f.canary.url },
		"it is no admin port": func(f *fixture) {
			f.tenant.Proxies = []string{f.network.serve(func(w http.ResponseWriter, req *http.Request) {
				equal(f.t, "the token that the service got", req.Header.Get("Authorization"), "")
				fmt.Fprint(w, "{}")
			})}
		},
	} {
		runInBubble(t, reason, func(t *testing.T) {
			f := newFixture(t, modeLive)
			f.tenant.ReadyWithin = time.Hour
			prepare(f)
			f.expectVerdict(f.start().announce("v2"), parity.Inconclusive, reason)
		})
	}
}

func TestADarkExperimentWaitsForTheBreakerToClose(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeDark)
		f.proxies[0].info.BreakerOpen = true
		contains(t, f.start().waitFor(f.announce("v2"), "it waits", func(e Experiment) bool { return e.Reason != "" }).Reason, "breaker is open")
	})
}

func TestAClusterHasTimeToLoadItsVersion(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive).start()
		id := f.announce("v3")
		f.waitFor(id, "it says what it waits for", func(e Experiment) bool { return e.State == Checking && e.Reason != "" })
		f.canary.version.Store("v3")
		equal(t, "the baseline's version", f.expectVerdict(id, parity.Pass, "").BaselineVersion, "v1")
	})
}

func TestTheBaselinesVersionCanBeNamed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.tenant.ReadyWithin, f.options.Lease = time.Millisecond, canaryapi.MaxLease
		announce := func(attempt int, baseline string) string {
			return must(f.client.Announce(t.Context(), Announcement{"shop", "v2", attempt, baseline})).ID
		}
		f.start().expectVerdict(announce(1, "v0"), parity.Inconclusive, `serves "v1", not "v0"`)
		f.baseline.version.Store("v2")
		f.expectVerdict(announce(2, "v2"), parity.Pass, "")
	})
}

func TestWhereAVersionIsRead(t *testing.T) {
	res := &rest.Response{Header: http.Header{"X-Version": {"7"}}, Body: []byte("\ufeff" + `{"data":{"v":20261225100000000001}}`)}
	for from, want := range map[string]string{"header:x-version": "7", "body:data.v": "20261225100000000001", "body:$.data": "", "body:v": ""} {
		equal(t, from, must(newVersionReader(from))(res), want)
	}
	equal(t, "a JSON string", must(newVersionReader("body:$"))(&rest.Response{Body: []byte(`"102"`)}), "102")
}

func TestWhatAbortsARunningExperiment(t *testing.T) {
	t.Parallel()
	for reason, trigger := range map[string]func(f *fixture, id string){
		`serves "v3", not "v2"`:           func(f *fixture, _ string) { f.canary.version.Store("v3") },
		`serves "v2", not "v1"`:           func(f *fixture, _ string) { f.baseline.version.Store("v2") },
		"the canary cluster is unhealthy": func(f *fixture, _ string) { f.canary.version.Store("") },
		"or the proxy has restarted":      func(f *fixture, _ string) { f.proxies[0].restart() },
		"aborted: the proxy http":         func(f *fixture, _ string) { f.proxies[1].unreachable.Store(true) },
		"aborted: on request": func(f *fixture, id string) {
			equal(f.t, "its state", must(f.client.Abort(f.t.Context(), id)).State, Ended)
		},
	} {
		runInBubble(t, reason, func(t *testing.T) {
			f := newFixture(t, modeLive)
			id := f.startAndPause()
			trigger(f, id)
			f.expectVerdict(id, parity.Inconclusive, reason)
		})
	}
}

func TestTenantsRunAtOnceAndEachOneExperimentAtATime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		other := f.network.newFixture(modeLive)
		other.proxies[0].success = 0
		f.options.Tenants["films"] = other.tenant
		first := f.startAndPause()
		again := func(attempt int) (Experiment, error) {
			return f.client.Announce(t.Context(), Announcement{Tenant: "shop", Version: "v2", Attempt: attempt})
		}
		second := must(again(2)).ID

		other.client = f.client
		other.expectVerdict(must(f.client.Announce(t.Context(), Announcement{Tenant: "films", Version: "v2"})).ID, parity.Fail, "")
		equal(t, "the states", fmt.Sprint(f.get(first).State, " ", f.get(second).State), "running queued")

		for attempt := 3; attempt <= maxQueueLength; attempt++ {
			equal(t, "one that waited", must(f.client.Abort(t.Context(), must(again(attempt)).ID)).Verdict, parity.Inconclusive)
		}
		_, err := again(maxQueueLength + 1)
		equal(t, "one too many", rest.Status(err), http.StatusTooManyRequests)

		f.advanceTo(600)
		passed := f.expectVerdict(second, parity.Pass, "")
		equal(t, "the second began before the first ended", passed.Started.Before(f.get(first).Ended), false)
		equal(t, "a verdict, after an abort", must(f.client.Abort(t.Context(), first)).Verdict, parity.Pass)
		equal(t, "experiments begun", f.proxies[0].begun.Load(), 2)
	})
}
