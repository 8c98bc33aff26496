//go:build unix && slow

package main

import (
	"regexp"
	"strconv"
	"sync"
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

// The recorder's own tests show that a pair is recorded within a second, so a kill loses at most
// the last second.
func TestAKillUnderLoadWithABacklogLosesNothingThatWasRecorded(t *testing.T) {
	t.Parallel()
	f := newFirehoseFixture(t, firehosetest.Faults{Records: 0.3, Quota: 300_000})
	config := numberedLegs(t)
	s := f.startSidecar(config)
	var loading sync.WaitGroup
	loading.Go(func() { s.load("/fork", 1<<30) })
	s.awaitMetric(`darkfork_firehose_records_total\{outcome="shipped"\} \d\d+`)
	s.awaitMetric(`darkfork_spool_age_seconds ([2-9]|\d\d+)\..*`)
	metrics := s.scrape()
	s.kill()
	loading.Wait()

	count := func(outcome string) int {
		line := regexp.MustCompile(`darkfork_requests_total\{outcome="` + outcome + `"\} (\d+)\n`)
		return must(strconv.Atoi(line.FindStringSubmatch(metrics)[1]))
	}
	if dropped := count("dropped"); dropped > 0 {
		t.Errorf("%d pairs were dropped", dropped)
	}
	f.checkRestartAfterKill(config, count("recorded"))
}
