package capture

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

var errClosed = errors.New("the recorder is closed")

// A round is the pairs that were submitted between two calls of Flush.
type round struct {
	unsettled sync.WaitGroup
	failed    sync.Once
	err       error
}

// settle ends one pair's wait. A nil round is that of pairs that nobody waits for.
func (o *round) settle(err error) {
	if o == nil {
		return
	}
	if err != nil {
		o.failed.Do(func() { o.err = err })
	}
	o.unsettled.Done()
}

// Submit is Record for a caller that can wait: it returns once the queue has
// taken p. After an error, p is not counted.
func (r *Recorder) Submit(ctx context.Context, p *Pair) error {
	// Each pair takes a share of the bytes at least, which bounds their number too.
	q := queued{pair: p, size: min(max(p.size(), maxSubmittedBytes/maxSubmittedPairs), maxSubmittedBytes)}
	if err := r.room.Acquire(ctx, q.size); err != nil {
		return err
	}
	r.gate.RLock()
	defer r.gate.RUnlock()
	if r.closed {
		r.room.Release(q.size)
		return errClosed
	}
	q.round = r.round
	q.round.unsettled.Add(1)
	r.seen.Add(1)
	select {
	case r.queue <- q:
	default: // Record's pairs have filled it
		r.release(q)
		r.dropped.Add(1)
		q.round.settle(errors.New("the queue is full"))
	}
	return nil
}

// Flush waits until every pair that Submit has taken is stored, and flushes the
// Sink. It fails if any of them was dropped.
func (r *Recorder) Flush(ctx context.Context) error {
	r.gate.Lock()
	last := r.round
	r.round = new(round)
	// The next round waits for this one too, and fails with it.
	next := r.round
	next.unsettled.Add(1)
	r.gate.Unlock()

	settled := make(chan struct{})
	go func() {
		last.unsettled.Wait()
		close(settled)
		next.settle(last.err)
	}()
	select {
	case <-settled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if last.err != nil {
		return fmt.Errorf("cannot store records: %w", last.err)
	}
	return r.sink.Flush(ctx)
}
