package capture

import (
	"cmp"
	"context"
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
	// A reader that starts an hour before its window must find where totals stood.
	idleTallyEvery = 30 * time.Minute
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
	r.closeErr = errors.Join(r.closeErr, r.closeSink())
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
		due := time.Since(storedAt) >= idleTallyEvery || t.Dropped != stored.Dropped || t != stored && time.Since(storedAt) >= tallyEvery
		if due && r.writeTally(t, false) == nil {
			stored, storedAt = t, time.Now()
		}
	}
}

func (r *Recorder) writeTally(t Tally, final bool) error {
	line := r.appendTally(nil, ulid.Make().String(), time.Now(), t, final)
	return r.write(r.sink.WriteTally, &batch{lines: line})
}

// A batch is encoded pairs on their way to the Sink.
type batch struct {
	lines     []byte
	rounds    []*round // one for each pair
	otherRuns int64    // the pairs that the tallies' run will not have
}

// work encodes pairs into batches until the queue is closed and empty.
func (r *Recorder) work() {
	var b batch
	age := time.NewTimer(batchAge)
	defer r.send(&b)
	for {
		select {
		case q, open := <-r.queue:
			if !open {
				return
			}
			if err := r.add(&b, q); err != nil {
				r.dropped.Add(1)
				q.round.settle(err)
			} else if len(b.rounds) == 1 {
				age.Reset(batchAge)
			}
			r.release(q)
			if len(b.lines) >= batchBytes {
				r.send(&b)
			}
		case <-age.C:
			r.send(&b)
		}
	}
}

// add turns a panic on some payload into one dropped pair, since the process
// also carries production's traffic.
func (r *Recorder) add(b *batch, q queued) (err error) {
	if r.late.Load() {
		return errClosed
	}
	var id string
	defer func() {
		// The panic's value may quote the payload; the stack does not.
		if recover() != nil {
			err = errors.New("a pair could not be encoded")
			r.panicked.Warn("dropped a record that could not be encoded; this is a bug", "id", id, "stack", string(debug.Stack()))
		}
	}()
	if q.call != nil {
		id = q.call.ID
		b.lines = r.appendCall(b.lines, q.call)
	} else {
		id = q.pair.ID
		b.lines = r.appendPair(b.lines, q.pair)
	}
	b.rounds = append(b.rounds, q.round)
	if p := q.pair; p != nil && (cmp.Or(p.Run, r.run) != r.run || cmp.Or(p.Source, Live) != cmp.Or(r.source, Live)) {
		b.otherRuns++
	}
	return nil
}

func (r *Recorder) send(b *batch) {
	if len(b.rounds) == 0 {
		return
	}
	err := r.write(r.sink.Write, b)
	for _, round := range b.rounds {
		round.settle(err)
	}
	if *b = (batch{lines: b.lines[:0], rounds: b.rounds[:0]}); cap(b.lines) > 4*batchBytes {
		b.lines = nil // one huge pair must not keep its buffer for good
	}
}

func (r *Recorder) write(to func(context.Context, []byte) error, b *batch) error {
	pairs := int64(len(b.rounds))
	_ = r.sinkTurn.Acquire(context.Background(), 1) // it fails only when its context ends
	defer r.sinkTurn.Release(1)
	if err := to(r.sinkCtx, b.lines); err != nil {
		// A replay hears of it from Flush, and stops.
		if dropped := r.dropped.Add(pairs); r.source != Replay {
			r.sinkFailed.Error("cannot store records: "+r.counts+" are dropped and counted, and requests are still served", "error", err, "dropped", dropped)
		}
		return err
	}
	r.otherRuns.Add(b.otherRuns)
	r.recorded.Add(pairs)
	return nil
}

func (r *Recorder) closeSink() error {
	_ = r.sinkTurn.Acquire(context.Background(), 1)
	r.sinkClosed = true
	r.sinkTurn.Release(1)
	return r.sink.Close(r.sinkCtx)
}
