package capture

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// After its context has ended, Close waits this long for each of two more steps.
const (
	finalTallyTimeout = time.Second
	sinkCancelTimeout = time.Second / 2
)

// A shutdown lets Close wait for a Recorder's background work, and cuts that work short
// when Close runs out of time.
type shutdown struct {
	counters   *counters
	cancelSink context.CancelFunc

	expired atomic.Bool   // Close has run out of time, so the rest of the queue is dropped
	done    chan struct{} // closed by finish
	err     error         // set before done is closed
}

func newShutdown(c *counters, cancelSink context.CancelFunc) *shutdown {
	return &shutdown{counters: c, cancelSink: cancelSink, done: make(chan struct{})}
}

// finish reports the result of writing the final tally and closing the Sink.
func (s *shutdown) finish(err error) {
	s.err = err
	close(s.done)
}

// wait returns the error given to finish. If ctx ends first, it cuts the work short as
// [Recorder.Close] describes, and reports how many records were not stored.
func (s *shutdown) wait(ctx context.Context) error {
	defer s.cancelSink()
	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
	}

	s.expired.Store(true)
	select {
	case <-s.done:
	case <-time.After(finalTallyTimeout):
	}

	// A canceled Sink's error says what it leaves unsent, so it is worth a short wait.
	s.cancelSink()
	var sinkErr error
	select {
	case <-s.done:
		sinkErr = s.err
	case <-time.After(sinkCancelTimeout):
	}
	t := s.counters.tally()
	unstored := t.Seen - t.NotForked - t.Recorded
	if unstored == 0 && sinkErr != nil {
		return sinkErr
	}
	return errors.Join(fmt.Errorf("%d %s were not stored: %w", unstored, s.counters.unit, ctx.Err()), sinkErr)
}
