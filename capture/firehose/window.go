package firehose

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	maxWindow = 10 << 20

	// A call has leastDeadline at first, and never more on top of that than its size
	// takes at slowestLink bytes a second.
	leastDeadline = 5 * time.Second
	slowestLink   = 20_000

	// A quick call would have been in time had it taken twice as long.
	quick = leastDeadline / 3
)

// A window bounds the bytes in flight by what the stream and the link have
// shown that they carry. With a fixed bound, calls that starve each other of a
// slow link would all run out of time for ever.
type window struct {
	line  *semaphore.Weighted // first come, first served: small calls do not starve a large one
	freed chan struct{}

	mu             sync.Mutex
	size, inFlight int
}

func newWindow() *window {
	return &window{line: semaphore.NewWeighted(1), freed: make(chan struct{}, 1), size: maxWindow / 4}
}

// A call is the packs that have room in the window.
type call struct {
	packs [][]byte
	size  int
	began time.Time
}

// deadline doubles with each of the timeouts that these packs have had.
func (c call) deadline(timeouts int) time.Duration {
	return min(leastDeadline<<min(timeouts, 8), leastDeadline+time.Duration(c.size)*time.Second/slowestLink)
}

// admit waits for room for the first pack, and adds as many more as fit.
func (w *window) admit(ctx context.Context, packs [][]byte) (call, error) {
	if err := w.line.Acquire(ctx, 1); err != nil {
		return call{}, err
	}
	defer w.line.Release(1)
	for {
		if c := w.fit(packs); len(c.packs) > 0 {
			return c, nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
			return call{}, ctx.Err()
		}
	}
}

func (w *window) fit(packs [][]byte) (c call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A call that hangs must leave room for others, which show that the stream is well.
	most := min(w.size/4, maxCallBytes)
	for i, pack := range packs {
		if alone := w.inFlight == 0; !alone && w.inFlight+len(pack) > w.size || i > 0 && c.size+len(pack) > most {
			break
		}
		c.packs, c.size, w.inFlight = packs[:i+1], c.size+len(pack), w.inFlight+len(pack)
	}
	c.began = time.Now()
	return c
}

// release gives back the room of a call that was not made.
func (w *window) release(c call) {
	w.mu.Lock()
	w.inFlight -= c.size
	w.mu.Unlock()
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

// settle learns from a call of which Firehose took so many bytes. The window
// doubles in a round of calls that could have taken twice as long, halves in one
// that came to nothing, and shuts in one that ran out of time. Each call moves it
// by its own size alone, so that faults which come at random leave it open.
func (w *window) settle(c call, taken int, timedOut bool) {
	defer w.release(c)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case timedOut:
		w.size = max(w.size-c.size, packSize)
	case taken == 0:
		w.size = max(w.size-c.size/2, packSize)
	case time.Since(c.began) < quick:
		w.size = min(w.size+taken, maxWindow)
	}
}
