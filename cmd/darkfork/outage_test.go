//go:build unix && slow

package main

import (
	"testing"
	"time"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

func TestTenThousandPairsArriveOnceThroughEveryFault(t *testing.T) {
	faults := firehosetest.Faults{Records: 0.3, Throttled: 0.2, Hung: 0.1}
	f := newStream(t, faults)
	s := f.sidecar(numbered(t))
	s.serves("/fork", 4000)
	s.shows(`darkfork_firehose_records_total\{outcome="shipped"\} \d{3,}`)

	f.Set(firehosetest.Faults{Down: true})
	outageOver := time.After(10 * time.Second)
	s.serves("/fork", 4000)
	s.serves("/skip", 100)
	s.shows(`darkfork_firehose_breaker_open 1`)
	<-outageOver

	f.Set(faults)
	s.serves("/fork", 2000)
	s.shows(`darkfork_spool_size_bytes 0`)
	s.stop()
	got := f.score("[verdict,clients.pass]").Raw
	if stats := f.Stats(); f.accounts(10_000, 100) != 0 || got != `["pass",10000]` || stats.Hung < 2 || stats.Failed == 0 {
		t.Errorf("got %s, from %+v", got, stats)
	}
}

func TestSIGTERMInAnOutageEndsInTimeWithAllInTheSpool(t *testing.T) {
	f := newStream(t, firehosetest.Faults{Hung: 1})
	s := f.sidecar(numbered(t))
	s.serves("/fork", 500)
	began := time.Now()
	if s.stop(); time.Since(began) > 25*time.Second {
		t.Errorf("the stop took %s", time.Since(began))
	}
	s.await(`level=ERROR.*Timeout.* of records stay in the spool.*darkfork flush`)

	f.Set(firehosetest.Faults{})
	if out, status := f.run("flush", "--config", "darkfork.yaml"); status != 0 || f.accounts(500, 0) != 0 {
		t.Errorf("flush ended with %d: %s", status, out)
	}
}
