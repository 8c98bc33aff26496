package capture

import (
	"cmp"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
)

// A batch is written to the Sink when it is this large or this old.
const (
	batchBytes = 256 << 10
	batchAge   = 100 * time.Millisecond
	// Flush waits for a submitted pair, so a batch that starts with one is written sooner.
	submittedBatchAge = 10 * time.Millisecond
)

// A batcher takes items from the queue, encodes them, and writes them to the Sink in
// batches. Several goroutines can run work at once, each with its own batch.
type batcher struct {
	queue    *queue
	encoder  *atomic.Pointer[encoder]
	sink     *sinkWriter
	counters *counters
	discard  *atomic.Bool // once set, the remaining items are dropped without being encoded

	run, source string // the Recorder's
	panicLog    *logs.Throttle
}

// A batch holds encoded records that are not yet written.
type batch struct {
	lines     []byte
	groups    []*flushGroup // one entry for each record, nil unless it was submitted
	otherRuns int64         // how many belong to another run or source than the Recorder's
}

// work runs until the queue is closed and empty.
func (w *batcher) work() {
	var b batch
	age := time.NewTimer(batchAge)
	defer w.write(&b)
	for {
		select {
		case item, open := <-w.queue.items:
			if !open {
				return
			}
			if err := w.add(&b, item); err != nil {
				w.counters.dropped.Add(1)
				item.group.done(err)
			} else if len(b.groups) == 1 && item.group != nil {
				age.Reset(submittedBatchAge)
			} else if len(b.groups) == 1 {
				age.Reset(batchAge)
			}
			w.queue.release(item)
			if len(b.lines) >= batchBytes {
				w.write(&b)
			}
		case <-age.C:
			w.write(&b)
		}
	}
}

// add encodes item into b. It turns a panic into an error, so that a bad payload costs one
// record and not the process, which also carries production's traffic.
func (w *batcher) add(b *batch, item queueItem) (err error) {
	if w.discard.Load() {
		return errClosed
	}
	var id string
	defer func() {
		// Log only the stack: the panic's value may quote the payload.
		if recover() != nil {
			err = errors.New("a pair could not be encoded")
			w.panicLog.Warn("dropped a record that could not be encoded; this is a bug", "id", id, "stack", string(debug.Stack()))
		}
	}()
	if item.call != nil {
		id = item.call.ID
		b.lines = w.encoder.Load().appendCall(b.lines, item.call)
	} else {
		id = item.pair.ID
		b.lines = w.encoder.Load().appendPair(b.lines, item.pair)
	}
	b.groups = append(b.groups, item.group)
	if item.pair != nil && w.inOtherRun(item.pair) {
		b.otherRuns++
	}
	return nil
}

func (w *batcher) inOtherRun(p *Pair) bool {
	return cmp.Or(p.Run, w.run) != w.run || cmp.Or(p.Source, Live) != cmp.Or(w.source, Live)
}

// write stores b, reports the result to its records' flush groups, and empties b.
func (w *batcher) write(b *batch) {
	if len(b.groups) == 0 {
		return
	}
	err := w.sink.writeBatch(b)
	for _, group := range b.groups {
		group.done(err)
	}
	*b = batch{lines: b.lines[:0], groups: b.groups[:0]}
	if cap(b.lines) > 4*batchBytes {
		b.lines = nil // do not keep the buffer that one huge pair needed
	}
}
