//go:build unix && slow

package main

import (
	"testing"
	"time"
)

func TestKillingTheLeaderLeavesOneExperimentAndOneVerdict(t *testing.T) {
	t.Parallel()
	for mode, settings := range map[string]string{"dark": "window: 4s, min_clients: 2", "live": liveFor("6s")} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			testLeaderKilledMidway(t, settings)
		})
	}
}

func TestKillingEveryOrchestratorReturnsAllTrafficToProduction(t *testing.T) {
	t.Parallel()
	f := newCanaryFixture(t, 10*time.Millisecond, liveFor("5m"))
	f.startOrchestrator()
	wait := f.run("--max-wait", "5s")
	f.awaitClients(1)
	if others := f.awaitClients(50); others == 0 {
		t.Error("no client was moved")
	}
	for _, o := range f.orchestrators {
		o.kill()
	}
	for _, p := range f.proxies {
		p.awaitLog("no orchestrator renewed its lease")
	}
	f.awaitClients(1)
	f.awaitClients(1) // one may have been in flight
	if others := f.awaitClients(100); others > 0 {
		t.Errorf("%d clients did not get production's answer", others)
	}
	wait(2, "")

	f.startOrchestrator().awaitLog("an experiment has ended")
	f.run()(3, "INCONCLUSIVE", "the lease has lapsed")
	f.checkVerdicts("inconclusive")
}
