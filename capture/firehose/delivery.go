package firehose

import (
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// A pack that is refused this often in a row is halved, to free the lines that are
// not to blame.
const suspectAfter = 3

// A delivery is the way of one segment's lines to Firehose.
type delivery struct {
	*shipper
	pending [][]byte
	// most is how many packs the next call may have. It falls while calls come to
	// nothing, since one may be too large for a quota, or be refused for one pack.
	most     int
	timeouts int
	refusals int // since anything was taken
}

var errStuck = errors.New("the same lines are refused again and again")

// run returns when nothing is pending, when the shipper stops, or when what is
// left should make way for other lines. Any progress starts the backoff afresh.
func (d *delivery) run() {
	pause := &backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 2 * time.Second,
	}
	for len(d.pending) > 0 {
		if _, err := backoff.Retry(d.running, d.try, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(0)); err != nil {
			return
		}
	}
}

// try makes one call, and fails if Firehose took nothing.
func (d *delivery) try() (none struct{}, err error) {
	began := time.Now()
	sent, failed, why, err := d.call(d.pending[:min(len(d.pending), d.most)], d.timeouts)
	if err != nil {
		return none, err
	}
	if time.Since(began) < quick { // so those calls hung, and more time would not have helped
		d.timeouts = 0
	}
	d.pending = d.pending[sent:]
	if len(failed) < sent {
		d.pending, d.refusals, d.most = append(d.pending, failed...), 0, min(2*d.most, maxCallPacks)
		return none, nil
	}

	d.most = max(1, sent/2)
	switch {
	case why.name == timeout:
		d.timeouts++
	case why.kind == callRefused || why.kind == someRefused:
		if d.refusals++; sent == 1 && (why.kind == callRefused || d.refusals >= suspectAfter) {
			if failed = halve(failed[0]); len(failed) > 1 {
				d.refusals = 0
			}
		}
	}
	if d.pending = append(d.pending, failed...); d.refusals > suspectAfter+len(d.pending) {
		d.alarms.postponed.Warn("Firehose keeps refusing some records: they stay in the spool, and the rest go first", "error", why)
		return none, backoff.Permanent(errStuck)
	}
	return none, why
}
