//go:build unix && slow

package main

import (
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

func TestTenThousandPairsArriveOnceThroughEveryFault(t *testing.T) {
	t.Parallel()
	faults := firehosetest.Faults{Records: 0.3, Throttled: 0.2, Hung: 0.1}
	f := newFirehoseFixture(t, faults)
	s := f.startSidecar(numberedLegs(t))
	s.mustLoad("/fork", 4000)
	s.awaitMetric(`darkfork_firehose_records_total\{outcome="shipped"\} \d{3,}`)

	f.Set(firehosetest.Faults{Down: true})
	outageOver := time.After(10 * time.Second)
	s.mustLoad("/fork", 4000)
	s.mustLoad("/skip", 100)
	s.awaitMetric(`darkfork_firehose_breaker_open 1`)
	<-outageOver

	f.Set(faults)
	s.mustLoad("/fork", 2000)
	s.awaitMetric(`darkfork_spool_size_bytes 0`)
	s.stop()
	got := f.score("[verdict,clients.pass]").Raw
	if stats := f.Stats(); f.checkCounts(10_000, 100) != 0 || got != `["pass",10000]` || stats.Hung < 2 || stats.Failed == 0 {
		t.Errorf("got %s, from %+v", got, stats)
	}
}

// TestShutdownEndsInTime checks how long this stop takes.
func TestSIGTERMInAnOutageLeavesAllInTheSpool(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Hung: 1})
	s := f.startSidecar(numberedLegs(t))
	s.mustLoad("/fork", 500)
	s.stop()
	s.awaitLog(`level=ERROR.*Timeout.* of records stay in the spool.*darkfork flush`)

	f.Set(firehosetest.Faults{})
	if out, status := f.run("flush", "--config", "darkfork.yaml"); status != 0 || f.checkCounts(500, 0) != 0 {
		t.Errorf("flush ended with %d: %s", status, out)
	}
}

// This measures real time under full load, so it does not run in parallel with other tests.
func TestAKillLosesAtMostTheLastSecond(t *testing.T) {
	f := newFirehoseFixture(t, firehosetest.Faults{Records: 0.3, Quota: 300_000})
	config := numberedLegs(t)
	s := f.startSidecar(config)
	answered := make(chan map[int64]time.Time)
	go func() { answered <- s.load("/fork", 1<<30) }()
	s.awaitMetric(`darkfork_firehose_records_total\{outcome="shipped"\} \d\d+`)
	s.awaitMetric(`darkfork_spool_age_seconds [2-9]\..*`)
	killed := time.Now()
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	for n, at := range f.restartAfterKill(config, <-answered) {
		if killed.Sub(at) > time.Second {
			t.Fatalf("request %d is lost, though it was answered %s before the kill", n, killed.Sub(at))
		}
	}
}
