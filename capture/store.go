package capture

import (
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
)

const (
	// A batch goes to the Sink when it is this large or this old.
	batchBytes = 256 << 10
	batchAge   = 100 * time.Millisecond

	// Totals that changed are stored this often. A drop must be in the lake as
	// soon as its pair would have been, or a score could miss it.
	tallyEvery     = 10 * time.Second
	dropTallyEvery = batchAge
)

// store runs from NewRecorder until the queue is closed and empty.
func (r *Recorder) store(workers int) {
	var working sync.WaitGroup
	for range workers {
		working.Go(r.work)
	}
	drained := make(chan struct{})
	go func() {
		working.Wait()
		close(drained)
	}()

	// A process that fails to start has nothing to account for, and leaves no lake.
	if opened := r.keepTally(drained); opened || r.Tally().Seen > 0 {
		r.closeErr = r.writeTally(r.Tally(), true)
	}
	r.closeErr = errors.Join(r.closeErr, r.sink.Close(r.sinkCtx))
	close(r.done)
}

// keepTally stores a tally whenever the totals are due. The first is due with
// or without traffic, so that a crash leaves a trace and a bad Sink is heard of.
func (r *Recorder) keepTally(until <-chan struct{}) (storedOne bool) {
	tick := time.NewTicker(dropTallyEvery)
	defer tick.Stop()
	var stored Tally
	var storedAt time.Time
	for {
		select {
		case <-tick.C:
		case <-until:
			return !storedAt.IsZero()
		}
		t := r.Tally()
		due := storedAt.IsZero() || t.Dropped != stored.Dropped || t != stored && time.Since(storedAt) >= tallyEvery
		if due && r.writeTally(t, false) == nil {
			stored, storedAt = t, time.Now()
		}
	}
}

func (r *Recorder) writeTally(t Tally, final bool) error {
	return r.write(r.appendTally(nil, ulid.Make().String(), time.Now(), t, final), 0)
}

// work encodes pairs into batches until the queue is closed and empty.
func (r *Recorder) work() {
	var batch []byte
	var pairs int64
	age := time.NewTimer(batchAge)
	flush := func() {
		age.Stop()
		if pairs > 0 {
			_ = r.write(batch, pairs) // write counts and logs its error
		}
		if batch, pairs = batch[:0], 0; cap(batch) > 4*batchBytes {
			batch = nil // one huge pair must not keep its buffer for good
		}
	}
	defer flush()
	for {
		select {
		case q, open := <-r.queue:
			if !open {
				return
			}
			if r.late.Load() {
				r.dropped.Add(1)
			} else if longer, ok := r.tryAppend(batch, q.pair); ok {
				if batch, pairs = longer, pairs+1; pairs == 1 {
					age.Reset(batchAge)
				}
			}
			r.queuedBytes.Add(-q.size)
			if len(batch) >= batchBytes {
				flush()
			}
		case <-age.C:
			flush()
		}
	}
}

// tryAppend turns a panic on some payload into one dropped pair, since the
// process also carries production's traffic.
func (r *Recorder) tryAppend(batch []byte, p *Pair) (longer []byte, ok bool) {
	defer func() {
		// The panic's value may quote the payload; the stack does not.
		if recover() != nil {
			r.dropped.Add(1)
			r.panicked.Raise("dropped a pair that could not be encoded; this is a bug", "pair", p.ID, "stack", string(debug.Stack()))
		}
	}()
	return r.appendPair(batch, p), true
}

func (r *Recorder) write(lines []byte, pairs int64) error {
	r.sinkTurn.Lock()
	defer r.sinkTurn.Unlock()
	if err := r.sink.Write(r.sinkCtx, lines); err != nil {
		r.sinkFailed.Raise("cannot store records: pairs are dropped and counted, and requests are still served",
			"error", err, "dropped", r.dropped.Add(pairs))
		return err
	}
	r.recorded.Add(pairs)
	return nil
}
