package score

import (
	"cmp"
	"time"

	"github.com/darkfork/darkfork/capture"
)

const (
	// maxDelivery is how late a tally may reach the lake, as through Firehose's buffer.
	maxDelivery = 5 * time.Minute
	// A silent process is taken to have run on for this long.
	silentLoss = time.Minute

	// A process that has just tallied may hold this many pairs, for this long, and be healthy.
	maxInFlight     = 256
	maxInFlightTime = time.Minute
)

// A Reading is what one tally says of a process's traffic.
type Reading struct {
	Time   time.Time
	Forked int64 // so far, with those in flight
	Held   int64 // of those, the ones that were neither recorded nor dropped yet
	Busy   bool
}

func readingOf(t Tally) Reading {
	forked := max(t.Totals.Seen-t.Totals.NotForked, 0) + t.InFlight
	return Reading{t.Time.UTC(), forked, max(forked-t.Totals.Recorded-t.Totals.Dropped, 0), t.Busy}
}

// newestFirst is a total order.
func newestFirst(a, b Reading) int {
	switch order := cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Forked, a.Forked), cmp.Compare(a.Held, b.Held)); {
	case order != 0 || a.Busy == b.Busy:
		return order
	case a.Busy:
		return -1
	}
	return 1
}

// addUnfinished adds to c what a process with no final tally may have lost by now. until, unless zero,
// is the end of the time window.
func (p *Process) addUnfinished(c *Coverage, now, until time.Time) {
	if len(p.Latest) == 0 || p.Outlived {
		return
	}
	last := p.Latest[0]
	age, next := now.Sub(last.Time), capture.IdleTallyInterval
	if last.Busy || last.Held > 0 {
		next = capture.BusyTallyInterval
	}
	if age <= next+maxDelivery {
		if last.Held > maxInFlight || age > maxInFlightTime {
			c.Queued += int(last.Held)
		}
		return
	}
	c.Abandoned += int(last.Held)
	before := Reading{Time: p.Started}
	if len(p.Latest) > 1 {
		before = p.Latest[1]
	}
	ranOn := silentLoss
	if !until.IsZero() {
		ranOn = min(ranOn, until.Sub(last.Time))
	}
	// Tallies that come closer together, as after a drop, would make a burst look like a rate.
	interval := max(last.Time.Sub(before.Time), capture.BusyTallyInterval)
	c.Untallied += int(float64(max(last.Forked-before.Forked, 0)) * ranOn.Seconds() / interval.Seconds())
}
