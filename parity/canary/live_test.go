package canary

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
)

func TestLiveVerdicts(t *testing.T) {
	t.Parallel()
	both := func(clients int, success float64) func(*fixture) {
		return func(f *fixture) {
			for _, p := range f.proxies {
				p.clients, p.success = clients, success
			}
		}
	}
	for name, c := range map[string]struct {
		prepare  func(*fixture)
		verdict  parity.Verdict
		reason   string
		from, to float64 // the second at which it ends
	}{
		"alike":                      {both(100, 0.6), parity.Pass, "ruled out for every metric", 60, 400},
		"a tenth fewer":              {both(100, 0.54), parity.Fail, "harm is shown: play rate is 5", 0, 60},
		"worse at only one proxy":    {func(f *fixture) { f.proxies[1].success = 0.3 }, parity.Fail, "play rate", 0, 20},
		"too little traffic":         {both(1, 0.6), parity.Inconclusive, "not ruled out for play rate, play per client", 600, 600},
		"no traffic":                 {both(0, 0.6), parity.Inconclusive, "too little traffic: no client was observed", 600, 600},
		"both arms refuse all":       {func(f *fixture) { f.proxies[0].endFlags, f.proxies[1].endFlags = canaryapi.Refused, canaryapi.Refused }, parity.Inconclusive, "aborted: the baseline does not work", 0, 10},
		"a wide margin, not so soon": {func(f *fixture) { f.tenant.Live.Margin = "50%" }, parity.Pass, "", 60, 60},
		"a wide margin, few clients": {func(f *fixture) {
			f.tenant.Live.Margin, f.tenant.MinClients, f.tenant.Window = "50%", 10_000, time.Minute
		}, parity.Inconclusive, "min_clients asks for 10,000 on each", 60, 60},
	} {
		runInBubble(t, name, func(t *testing.T) {
			f := newFixture(t, modeLive)
			f.tenant.Live.Margin = "" // the default, which needs more clients
			both(100, 0.6)(f)
			c.prepare(f)
			if e := f.expectVerdict(f.start().announce("v2"), c.verdict, c.reason); e.Seconds < c.from || e.Seconds > c.to {
				t.Errorf("it ended after %v s", e.Seconds)
			}
		})
	}
}

func TestClientsAreSummedOverProxiesAndEachProxyCountsOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.tenant.Proxies = append(f.tenant.Proxies, f.network.serve(f.proxies[0].ServeHTTP)) // a second address
		e := f.get(f.startAndPause())
		equal(t, "proxies", e.Proxies, 2)
		equal(t, "the clients of the first 21 seconds", e.Live.BaselineClients+e.Live.CanaryClients, 2*f.proxies[0].clients*21)
	})
}

func TestNothingIsJudgedAheadOfTheSlowestProxy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		id := f.startAndPause()
		f.proxies[0].clockLimit.Store(600)
		f.proxies[1].clockLimit.Store(40)
		e := f.waitFor(id, "it moves on", func(e Experiment) bool { return e.Seconds > 30 })
		equal(t, "its time", e.Seconds, 40)
		equal(t, "its state", e.State, Running)
	})
}

func TestAProxyThatStartsMidwayJoins(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, modeLive)
		f.advanceTo(10)
		o := &orchestrator{Options: f.options, client: f.network.client}
		proxies := &fleet{queue: &tenantQueue{orchestrator: o, tenant: must(f.tenant.validate())}, path: "/canary/live/e", contacted: map[string]bool{}}
		proxies.queue.tenant.Proxies = []string{"dns+" + f.proxies[0].url}
		must(0, proxies.start(t.Context(), must(proxies.check(t.Context()))))
		proxies.queue.tenant.Proxies = append(proxies.queue.tenant.Proxies, f.proxies[1].url)
		must(proxies.renew(t.Context(), newLiveJudge(proxies.queue.tenant)))
		equal(t, "members", len(proxies.members), 2)
		equal(t, "experiments on the new proxy", f.proxies[1].active.Load(), 1)
		proxies.end(t.Context())
		equal(t, "experiments after the end", f.proxies[0].active.Load()+f.proxies[1].active.Load(), 0)
	})
}
