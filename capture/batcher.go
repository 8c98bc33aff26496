package capture

import (
	"cmp"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
)

// A batch is written to the Sink when it is this large or this old.
const (
	batchBytes = 256 << 10
	batchAge   = 100 * time.Millisecond
	// Flush waits for a submitted pair, so a batch that starts with one is written sooner.
	submittedBatchAge = 10 * time.Millisecond
)

// maxSmallItem is the size of the largest item that is tried as small work.
const maxSmallItem = bodybuf.MaxSmallWork / 4

var errNoRoom = errors.New("no room in the memory budget")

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

// work passes each of items to add, until the channel is closed and empty.
func (w *batcher) work(items <-chan queueItem, add func(*batch, queueItem)) {
	var b batch
	age := time.NewTimer(batchAge)
	defer w.write(&b)
	for {
		select {
		case item, open := <-items:
			if !open {
				return
			}
			first := len(b.groups) == 0
			add(&b, item)
			switch {
			case len(b.lines) >= batchBytes:
				w.write(&b)
			case !first || len(b.groups) == 0:
			case item.group != nil:
				age.Reset(submittedBatchAge)
			default:
				age.Reset(batchAge)
			}
		case <-age.C:
			w.write(&b)
		}
	}
}

// addSmall adds item to b, unless it turns out to be large.
func (w *batcher) addSmall(b *batch, item queueItem) {
	err := errNoRoom
	if item.size <= maxSmallItem {
		err = w.encode(b, item, bodybuf.Small)
	}
	if !errors.Is(err, errNoRoom) || !w.queue.sendLarge(item) {
		w.finish(b, item, err)
	}
}

// addLarge adds item to b. A submitted one is never shed.
func (w *batcher) addLarge(b *batch, item queueItem) {
	class := bodybuf.Large
	if item.group != nil {
		class = bodybuf.Required
	}
	w.finish(b, item, w.encode(b, item, class))
}

// finish releases an item whose encoding ended with err. A pair that had no room is added as shed.
func (w *batcher) finish(b *batch, item queueItem, err error) {
	if errors.Is(err, errNoRoom) && item.pair != nil {
		item.pair = item.pair.shed()
		err = w.encode(b, item, bodybuf.Urgent)
	}
	w.queue.release(item)
	if err != nil {
		w.counters.dropped.Add(1)
		item.group.done(err)
	}
}

// encode appends item's record to b. It turns a panic into an error, so that a bad payload costs one
// record and not the process, which also carries production's traffic.
func (w *batcher) encode(b *batch, item queueItem, class bodybuf.Work) (err error) {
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
	before := len(b.lines)
	finished := w.queue.budget.Do(class, func(m alloc.Meter) {
		e := w.encoder.Load().metered(m)
		if item.call != nil {
			id = item.call.ID
			b.lines = e.appendCall(b.lines, item.call)
		} else {
			id = item.pair.ID
			b.lines = e.appendPair(b.lines, item.pair)
		}
	})
	if !finished {
		return errNoRoom
	}
	w.queue.budget.ChargeWork(int64(len(b.lines) - before))
	b.groups = append(b.groups, item.group)
	if item.pair != nil && w.inOtherRun(item.pair) {
		b.otherRuns++
	}
	if item.pair != nil && item.pair.isShed() {
		w.counters.shed.Add(1)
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
	w.queue.budget.ChargeWork(-int64(len(b.lines)))
	for _, group := range b.groups {
		group.done(err)
	}
	*b = batch{lines: b.lines[:0], groups: b.groups[:0]}
	if cap(b.lines) > 4*batchBytes {
		b.lines = nil // do not keep the buffer that one huge pair needed
	}
}
