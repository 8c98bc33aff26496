package firehose

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	maxWindow = 10 << 20

	// A call's timeout starts at minTimeout. It grows to at most minTimeout plus the time that
	// the call's bytes take at minBytesPerSecond.
	minTimeout        = 5 * time.Second
	minBytesPerSecond = 20_000

	// A call that is faster than fastCall could take twice as long and not time out.
	fastCall = minTimeout / 3
)

// A window limits the bytes in flight, like a TCP congestion window: it adapts to what the
// stream and the link can carry. With a fixed limit, calls that share a slow link could all
// time out, on every retry.
type window struct {
	waiters *semaphore.Weighted // a FIFO lock, so that small calls do not starve a large one
	freed   chan struct{}

	mu             sync.Mutex
	size, inFlight int
}

func newWindow() *window {
	return &window{waiters: semaphore.NewWeighted(1), freed: make(chan struct{}, 1), size: maxWindow / 4}
}

// A call is a set of packs that has reserved room in the window.
type call struct {
	packs [][]byte
	size  int
	began time.Time
}

// timeout doubles for each time that these packs have timed out.
func (c call) timeout(timeouts int) time.Duration {
	return min(minTimeout<<min(timeouts, 8), minTimeout+time.Duration(c.size)*time.Second/minBytesPerSecond)
}

// acquire waits for room for the first pack, and adds as many more as fit.
func (w *window) acquire(ctx context.Context, packs [][]byte) (call, error) {
	if err := w.waiters.Acquire(ctx, 1); err != nil {
		return call{}, err
	}
	defer w.waiters.Release(1)
	for {
		if c := w.reserve(packs); len(c.packs) > 0 {
			return c, nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
			return call{}, ctx.Err()
		}
	}
}

func (w *window) reserve(packs [][]byte) (c call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Give one call at most a quarter, so that if it hangs, others can still show that the
	// stream works.
	limit := min(w.size/4, maxCallBytes)
	for i, pack := range packs {
		if alone := w.inFlight == 0; !alone && w.inFlight+len(pack) > w.size || i > 0 && c.size+len(pack) > limit {
			break
		}
		c.packs = packs[:i+1]
		c.size += len(pack)
		w.inFlight += len(pack)
	}
	c.began = time.Now()
	return c
}

// release frees a call's room without resizing the window.
func (w *window) release(c call) {
	w.mu.Lock()
	w.inFlight -= c.size
	w.mu.Unlock()
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

// complete frees a call's room, and resizes the window by how the call went. A full window of
// fast calls doubles it, one of calls with nothing accepted halves it, and one of timeouts
// shrinks it to the minimum. Each call moves it only in proportion to its own size, so that
// occasional failures keep it wide.
func (w *window) complete(c call, accepted int, timedOut bool) {
	defer w.release(c)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case timedOut:
		w.size = max(w.size-c.size, packSize)
	case accepted == 0:
		w.size = max(w.size-c.size/2, packSize)
	case time.Since(c.began) < fastCall:
		w.size = min(w.size+accepted, maxWindow)
	}
}
