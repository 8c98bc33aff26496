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
	pending  [][]byte
	timeouts int
	refusals int  // of packs, since anything was taken
	singly   bool // one pack a call, since a refused call does not say which is to blame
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
	offered := d.pending
	if d.singly {
		offered = offered[:1]
	}
	sent, failed, why, err := d.call(offered, d.timeouts)
	if err != nil {
		return none, err
	}
	d.pending = d.pending[sent:]
	if len(failed) < sent {
		d.pending, d.refusals = append(d.pending, failed...), 0
		return none, nil
	}

	if why.name == timeout {
		d.timeouts++
	}
	if why.kind == callRefused || why.kind == someRefused {
		d.refusals++
		d.singly = why.kind == callRefused
		if d.singly || d.refusals >= suspectAfter {
			var halves [][]byte
			for _, pack := range failed {
				halves = append(halves, halve(pack)...)
			}
			if len(halves) > len(failed) {
				failed, d.refusals = halves, 0
			}
		}
	}
	if d.pending = append(d.pending, failed...); d.refusals > suspectAfter+len(d.pending) {
		d.alarms.postponed.Raise("Firehose keeps refusing some records: they stay in the spool, and the rest go first", "error", why)
		return none, backoff.Permanent(errStuck)
	}
	return none, why
}
