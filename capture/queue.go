package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/logs"
)

const (
	// The limits for offer. They absorb about a second of heavy traffic while the disk is slow.
	maxQueuedPairs = 8192
	maxQueuedBytes = 64 << 20

	// The limits for submit. A caller that can block needs only enough to keep the workers busy.
	maxSubmittedPairs = 1024
	maxSubmittedBytes = 16 << 20
)

var errClosed = errors.New("the recorder is closed")

// A queue holds pairs or calls until a worker encodes them. There are two ways in, each
// with its own byte limit: offer drops what does not fit, and submit waits for room.
type queue struct {
	items    chan queueItem
	counters *counters
	fullLog  *logs.Throttle

	offeredBytes   atomic.Int64
	submittedBytes *semaphore.Weighted

	mu     sync.RWMutex // senders hold the read lock, so that none sends on a closed channel
	closed bool
	group  *flushGroup // the group that newly submitted pairs join
}

// A queueItem is either a pair or a call.
type queueItem struct {
	pair  *Pair
	call  *Call
	size  int64       // the bytes that it counts against its limit
	group *flushGroup // nil unless it was submitted
}

func newQueue(c *counters, logger *slog.Logger) *queue {
	return &queue{
		items:          make(chan queueItem, maxQueuedPairs),
		counters:       c,
		fullLog:        logs.NewThrottle(logger),
		submittedBytes: semaphore.NewWeighted(maxSubmittedBytes),
		group:          new(flushGroup),
	}
}

// offer queues item, or counts it as dropped if the queue is full or closed. It never blocks.
func (q *queue) offer(item queueItem) {
	q.counters.seen.Add(1)
	// An empty queue accepts even an item that is larger than the limit.
	before := q.offeredBytes.Add(item.size) - item.size
	if (before == 0 || before+item.size <= maxQueuedBytes) && q.trySend(item) {
		return
	}
	q.offeredBytes.Add(-item.size)
	q.fullLog.Warn("dropping "+q.counters.unit+": they come faster than they can be stored", "dropped", q.counters.dropped.Add(1))
}

func (q *queue) trySend(item queueItem) bool {
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		return false
	}
	select {
	case q.items <- item:
		return true
	default:
		return false
	}
}

// submit waits for room, and queues p as a member of the current flushGroup.
func (q *queue) submit(ctx context.Context, p *Pair) error {
	// Each pair counts as at least a minimum size, so the byte limit also limits their number.
	item := queueItem{pair: p, size: min(max(p.size(), maxSubmittedBytes/maxSubmittedPairs), maxSubmittedBytes)}
	if err := q.submittedBytes.Acquire(ctx, item.size); err != nil {
		return err
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		q.submittedBytes.Release(item.size)
		return errClosed
	}
	item.group = q.group
	item.group.add()
	q.counters.seen.Add(1)
	select {
	case q.items <- item:
	default: // offered items have filled the channel
		q.release(item)
		q.counters.dropped.Add(1)
		item.group.done(errors.New("the queue is full"))
	}
	return nil
}

// release frees the bytes that item counted against its limit.
func (q *queue) release(item queueItem) {
	if item.group != nil {
		q.submittedBytes.Release(item.size)
	} else {
		q.offeredBytes.Add(-item.size)
	}
}

// waitForSubmitted waits until every pair submitted so far is stored or dropped. It fails
// if any was dropped.
func (q *queue) waitForSubmitted(ctx context.Context) error {
	// The next group counts the current one as a member, so that a later call also waits
	// for these pairs, and also reports their error.
	next := new(flushGroup)
	next.add()
	q.mu.Lock()
	current := q.group
	q.group = next
	q.mu.Unlock()

	result := make(chan error, 1)
	go func() {
		err := current.wait()
		result <- err
		next.done(err)
	}()
	select {
	case err := <-result:
		if err != nil {
			return fmt.Errorf("cannot store records: %w", err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// close stops the queue from accepting items. Those already in it can still be received.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.closed = true
		close(q.items)
	}
}
