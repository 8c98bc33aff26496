package canary

import (
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
)

func TestLiveVerdicts(t *testing.T) {
	t.Parallel()
	both := func(clients int, success float64) func(*rig) {
		return func(r *rig) {
			for _, p := range r.proxies {
				p.clients, p.success = clients, success
			}
		}
	}
	for name, c := range map[string]struct {
		prepare  func(*rig)
		verdict  parity.Verdict
		reason   string
		from, to float64 // the second at which it ends
	}{
		"alike":                      {both(100, 0.6), parity.Pass, "ruled out for every metric", 60, 400},
		"a tenth fewer":              {both(100, 0.54), parity.Fail, "harm is shown: play rate is 5", 0, 60},
		"worse at only one proxy":    {func(r *rig) { r.proxies[1].success = 0.3 }, parity.Fail, "play rate", 0, 20},
		"too little traffic":         {both(1, 0.6), parity.Inconclusive, "not ruled out for play rate, play per client", 600, 600},
		"no traffic":                 {both(0, 0.6), parity.Inconclusive, "too little traffic: no client was observed", 600, 600},
		"both arms refuse all":       {func(r *rig) { r.proxies[0].ending, r.proxies[1].ending = canaryapi.Refused, canaryapi.Refused }, parity.Inconclusive, "aborted: the baseline does not work", 0, 10},
		"a wide margin, not so soon": {func(r *rig) { r.tenant.Live.Margin = "50%" }, parity.Pass, "", 60, 60},
		"a wide margin, few clients": {func(r *rig) {
			r.tenant.Live.Margin, r.tenant.MinClients, r.tenant.Window = "50%", 10_000, time.Minute
		}, parity.Inconclusive, "min_clients asks for 10,000 on each", 60, 60},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, modeLive)
			c.prepare(r)
			if e := r.ends(r.start().announce("v2"), c.verdict, c.reason); e.Seconds < c.from || e.Seconds > c.to {
				t.Errorf("it ended after %v s", e.Seconds)
			}
		})
	}
}

func TestClientsAreSummedOverProxiesAndEachProxyCountsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.tenant.Proxies = append(r.tenant.Proxies, strings.Replace(r.proxies[0].url, "http://127.0.0.1", "http://localhost", 1))
	e := r.get(r.midway())
	equal(t, "proxies", e.Proxies, 2)
	equal(t, "the clients of the first 21 seconds", e.Live.BaselineClients+e.Live.CanaryClients, 2*100*21)
}

func TestNothingIsJudgedAheadOfTheSlowestProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	id := r.midway()
	r.proxies[0].reach.Store(600)
	r.proxies[1].reach.Store(40)
	e := r.until(id, "it moves on", func(e Experiment) bool { return e.Seconds > 30 })
	equal(t, "its time", e.Seconds, 40)
	equal(t, "its state", e.State, Running)
}

func TestAProxyThatStartsMidwayIsBroughtIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, modeLive)
	r.reach(10)
	o := &orchestrator{Options: r.options}
	f := &fleet{desk: &desk{orchestrator: o, tenant: must(r.tenant.settle())}, path: "/canary/live/e", known: map[string]bool{}}
	f.desk.tenant.Proxies = []string{"dns+" + r.proxies[0].url}
	must(0, f.begin(t.Context(), must(f.check(t.Context()))))
	f.desk.tenant.Proxies = append(f.desk.tenant.Proxies, r.proxies[1].url)
	must(f.renew(t.Context(), newLiveJudge(f.desk.tenant)))
	equal(t, "members", len(f.members), 2)
	equal(t, "the newcomer has work", r.proxies[1].active.Load(), 1)
	f.end(t.Context())
	equal(t, "work after the end", r.proxies[0].active.Load()+r.proxies[1].active.Load(), 0)
}
