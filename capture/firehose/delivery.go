package firehose

import (
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// splitAfter is the number of consecutive rejections after which a pack is split in two, so
// that its valid lines can get through.
const splitAfter = 3

// A delivery sends one segment's lines to Firehose, with retries.
type delivery struct {
	*shipper
	pending [][]byte
	// maxPacks limits the packs in the next call. It shrinks while calls fail, since a call
	// may be too large for a quota, or be rejected because of one pack.
	maxPacks   int
	timeouts   int
	rejections int // since Firehose last accepted a pack
}

var errStuck = errors.New("the same lines are refused again and again")

// run returns when nothing is pending, when the shipper stops, or when the remaining lines
// keep being rejected and should be postponed. Any progress resets the backoff.
func (d *delivery) run() {
	retryDelay := &backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 2 * time.Second,
	}
	for len(d.pending) > 0 {
		if _, err := backoff.Retry(d.ctx, d.try, backoff.WithBackOff(retryDelay), backoff.WithMaxElapsedTime(0)); err != nil {
			return
		}
	}
}

// try makes one call, and returns an error if Firehose accepted nothing.
func (d *delivery) try() (none struct{}, err error) {
	began := time.Now()
	sent, failed, putErr, err := d.call(d.pending[:min(len(d.pending), d.maxPacks)], d.timeouts)
	if err != nil {
		return none, err
	}
	if time.Since(began) < fastCall { // the link is fast, so earlier timeouts were hangs and a longer one will not help
		d.timeouts = 0
	}
	d.pending = d.pending[sent:]
	if len(failed) < sent {
		d.pending = append(d.pending, failed...)
		d.rejections = 0
		d.maxPacks = min(2*d.maxPacks, maxCallPacks)
		return none, nil
	}

	d.maxPacks = max(1, sent/2)
	switch {
	case putErr.name == nameTimeout:
		d.timeouts++
	case putErr.kind == callRejected || putErr.kind == packsRejected:
		d.rejections++
		if sent == 1 && (putErr.kind == callRejected || d.rejections >= splitAfter) {
			failed = halve(failed[0])
			if len(failed) > 1 {
				d.rejections = 0
			}
		}
	}
	d.pending = append(d.pending, failed...)
	if d.rejections > splitAfter+len(d.pending) {
		d.logs.postponed.Warn("Firehose keeps refusing some records: they stay in the spool, and the rest go first", "error", putErr)
		return none, backoff.Permanent(errStuck)
	}
	return none, putErr
}
