package capture

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

// A sinkWriter makes all of a Recorder's calls to its Sink. It lets one write run at a
// time, and counts the records of each as recorded or dropped.
type sinkWriter struct {
	sink     Sink
	counters *counters
	log      *sinkLog // nil for a replay, which gets the error from Flush and stops

	// ctx is for the calls made in the background. Close cancels it when it stops waiting.
	ctx    context.Context
	cancel context.CancelFunc

	mu     *semaphore.Weighted // a mutex that writeManifest can stop waiting for
	closed bool
}

func newSinkWriter(o Options, budget *bodybuf.Budget, c *counters) *sinkWriter {
	w := &sinkWriter{sink: o.Sink, counters: c, mu: semaphore.NewWeighted(1)}
	if o.Source != Replay {
		w.log = newSinkLog(o.Logger, c)
	}
	w.ctx, w.cancel = context.WithCancel(bodybuf.WithBudget(context.Background(), budget))
	return w
}

func (w *sinkWriter) lock()   { _ = w.mu.Acquire(context.Background(), 1) } // it fails only when its context ends
func (w *sinkWriter) unlock() { w.mu.Release(1) }

func (w *sinkWriter) writeBatch(b *batch) error {
	records := int64(len(b.groups))
	w.lock()
	defer w.unlock()
	return w.log.watch(batchWrite, func() error {
		if err := w.sink.Write(w.ctx, b.lines); err != nil {
			w.counters.dropped.Add(records)
			return err
		}
		w.counters.otherRuns.Add(b.otherRuns) // before recorded: see appendTally
		w.counters.recorded.Add(records)
		return nil
	})
}

func (w *sinkWriter) writeTally(line []byte) error {
	w.lock()
	defer w.unlock()
	return w.log.watch(tallyWrite, func() error { return w.sink.WriteTally(w.ctx, line) })
}

// writeManifest runs on its caller's goroutine, so unlike the other writes it can come
// after close.
func (w *sinkWriter) writeManifest(ctx context.Context, line []byte) error {
	if err := w.mu.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.unlock()
	if w.closed {
		return errClosed
	}
	return w.sink.Write(ctx, line)
}

// flush takes no lock, as a Sink must allow Flush during a write.
func (w *sinkWriter) flush(ctx context.Context) error { return w.sink.Flush(ctx) }

func (w *sinkWriter) close() error {
	w.lock()
	w.closed = true
	w.unlock()
	return w.sink.Close(w.ctx)
}
