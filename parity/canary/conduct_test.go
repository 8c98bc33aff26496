package canary

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
)

func TestWhatIsNotReadyAbortsBeforeAnyClientIsMoved(t *testing.T) {
	t.Parallel()
	for reason, prepare := range map[string]func(*rig){
		"the canary cluster is unhealthy":              func(r *rig) { r.canary.version.Store("") },
		"the baseline cluster is unhealthy":            func(r *rig) { r.tenant.Baseline = []string{"http://127.0.0.1:0"} },
		"/health: it answered 503":                     func(r *rig) { r.tenant.HealthPath = "/health" },
		`serves "v1", not "v2"`:                        func(r *rig) { r.tenant.Canary = append(r.tenant.Canary, newInstance(r.t, "v1").url) },
		"the baseline cluster is out of sync: http":    func(r *rig) { r.tenant.Baseline = append(r.tenant.Baseline, newInstance(r.t, "v0").url) },
		`it already serves "v2"`:                       func(r *rig) { r.baseline.version.Store("v2") },
		"tells no version in its body: set version_fr": func(r *rig) { r.canary.version.Store(`{"version":"v2"}`) },
		"aborted: the proxy http":                      func(r *rig) { r.proxies[1].silent.Store(true) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeLive)
			r.tenant.ReadyWithin, r.options.Lease = time.Millisecond, canaryapi.MaxLease
			prepare(r)
			r.ends(r.start().announce("v2"), parity.Inconclusive, reason)
			equal(t, "splits begun", r.proxies[0].begun.Load()+r.proxies[1].begun.Load(), 0)
			says(t, string(r.callback().body), `"verdict":"inconclusive"`)
		})
	}
}

func TestAMistakeInTheSetUpIsNotWaitedOut(t *testing.T) {
	t.Parallel()
	for reason, prepare := range map[string]func(*rig){
		"its admin token is not the orchestrator's": func(r *rig) { r.options.AdminToken, r.tenant.Token = "not the proxies'", adminToken },
		"so any version could pass":                 func(r *rig) { r.proxies[1].about.TestIsOther = true },
		"its legs are mixed up":                     func(r *rig) { r.proxies[1].about.Test = r.baseline.url },
		"test must lead to the canary":              func(r *rig) { r.proxies[1].about.Control = r.canary.url },
		"it is no admin port": func(r *rig) {
			r.tenant.Proxies = []string{serve(r.t, func(w http.ResponseWriter, req *http.Request) {
				equal(r.t, "what the service hears of the token", req.Header.Get("Authorization"), "")
				fmt.Fprint(w, "{}")
			})}
		},
	} {
		r := newRig(t, modeLive)
		r.tenant.ReadyWithin = time.Hour
		prepare(r)
		r.ends(r.start().announce("v2"), parity.Inconclusive, reason)
	}
}

func TestADarkExperimentWaitsForTheBreakerToClose(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeDark)
	r.proxies[0].about.BreakerOpen = true
	says(t, r.start().until(r.announce("v2"), "it waits", func(e Experiment) bool { return e.Reason != "" }).Reason, "breaker is open")
}

func TestAClusterHasTimeToLoadItsVersion(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive).start()
	id := r.announce("v3")
	r.until(id, "it says what it waits for", func(e Experiment) bool { return e.State == Checking && e.Reason != "" })
	r.canary.version.Store("v3")
	equal(t, "the baseline's version", r.ends(id, parity.Pass, "").BaselineVersion, "v1")
}

func TestTheBaselinesVersionCanBeNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.tenant.ReadyWithin, r.options.Lease = time.Millisecond, canaryapi.MaxLease
	announce := func(attempt int, baseline string) string {
		return must(r.client.Announce(t.Context(), Announcement{"shop", "v2", attempt, baseline})).ID
	}
	r.start().ends(announce(1, "v0"), parity.Inconclusive, `serves "v1", not "v0"`)
	r.baseline.version.Store("v2")
	r.ends(announce(2, "v2"), parity.Pass, "")
}

func TestWhereAVersionIsRead(t *testing.T) {
	answer := &rest.Response{Header: http.Header{"X-Version": {"7"}}, Body: []byte("\ufeff" + `{"data":{"v":20261225100000000001}}`)}
	for from, want := range map[string]string{"header:x-version": "7", "body:data.v": "20261225100000000001", "body:$.data": "", "body:v": ""} {
		equal(t, from, must(newVersionReader(from))(answer), want)
	}
	equal(t, "a JSON string", must(newVersionReader("body:$"))(&rest.Response{Body: []byte(`"102"`)}), "102")
}

func TestWhatAbortsAnExperimentUnderWay(t *testing.T) {
	t.Parallel()
	for reason, happen := range map[string]func(r *rig, id string){
		`serves "v3", not "v2"`:           func(r *rig, _ string) { r.canary.version.Store("v3") },
		`serves "v2", not "v1"`:           func(r *rig, _ string) { r.baseline.version.Store("v2") },
		"the canary cluster is unhealthy": func(r *rig, _ string) { r.canary.version.Store("") },
		"or the proxy has restarted":      func(r *rig, _ string) { r.proxies[0].restart() },
		"aborted: the proxy http":         func(r *rig, _ string) { r.proxies[1].silent.Store(true) },
		"aborted: on request": func(r *rig, id string) {
			equal(r.t, "its state", must(r.client.Abort(r.t.Context(), id)).State, Ended)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeLive)
			id := r.midway()
			happen(r, id)
			r.ends(id, parity.Inconclusive, reason)
		})
	}
}

func TestTenantsRunAtOnceAndEachOneExperimentAtATime(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, modeLive), newRig(t, modeLive)
	other.proxies[0].success = 0
	r.options.Tenants["films"] = other.tenant
	first := r.midway()
	again := func(attempt int) (Experiment, error) {
		return r.client.Announce(t.Context(), Announcement{Tenant: "shop", Version: "v2", Attempt: attempt})
	}
	second := must(again(2)).ID

	other.client = r.client
	other.ends(must(r.client.Announce(t.Context(), Announcement{Tenant: "films", Version: "v2"})).ID, parity.Fail, "")
	equal(t, "the states", fmt.Sprint(r.get(first).State, " ", r.get(second).State), "running queued")

	for attempt := 3; attempt <= maxOpen; attempt++ {
		equal(t, "one that waited", must(r.client.Abort(t.Context(), must(again(attempt)).ID)).Verdict, parity.Inconclusive)
	}
	_, err := again(maxOpen + 1)
	equal(t, "one too many", rest.Status(err), http.StatusTooManyRequests)

	r.reach(600)
	passed := r.ends(second, parity.Pass, "")
	equal(t, "the second began before the first ended", passed.Started.Before(r.get(first).Ended), false)
	equal(t, "a verdict, after an abort", must(r.client.Abort(t.Context(), first)).Verdict, parity.Pass)
	equal(t, "splits begun", r.proxies[0].begun.Load(), 2)
}
