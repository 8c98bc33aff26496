package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
)

const (
	// The queue absorbs about a second of heavy traffic while the disk is slow.
	maxQueuedPairs = 8192
	// Large items wait apart, so that small ones do not wait for them. A compressed one can be
	// tiny, so the Budget alone would let minutes of work gather.
	maxQueuedLarge = 256
	// What is left of a shed pair is queued even if the Budget is full, up to this size.
	maxShedSize = 2 << 10

	// The limits for submit. A caller that can block needs only enough to keep the workers busy.
	maxSubmittedPairs = 1024
	maxSubmittedBytes = 16 << 20
)

var errClosed = errors.New("the recorder is closed")

// A queue holds pairs or calls until a worker encodes them, and counts them against the Budget.
// There are two ways in: offer sheds what does not fit, and submit waits for its turn.
type queue struct {
	items    chan queueItem
	large    chan queueItem // the workers of items send to it
	budget   *bodybuf.Budget
	counters *counters
	fullLog  *logs.Throttle

	submittedBytes *semaphore.Weighted

	mu     sync.RWMutex // senders hold the read lock, so that none sends on a closed channel
	closed bool
	group  *flushGroup // the group that newly submitted pairs join
}

// A queueItem is either a pair or a call.
type queueItem struct {
	pair  *Pair
	call  *Call
	size  int64       // the bytes that it counts against the Budget
	group *flushGroup // nil unless it was submitted
}

// submittedSize is what a submitted item counts against maxSubmittedBytes. The minimum makes that
// limit their number too.
func (item queueItem) submittedSize() int64 {
	return min(max(item.size, maxSubmittedBytes/maxSubmittedPairs), maxSubmittedBytes)
}

func newQueue(budget *bodybuf.Budget, c *counters, logger *slog.Logger) *queue {
	return &queue{
		items:          make(chan queueItem, maxQueuedPairs),
		large:          make(chan queueItem, maxQueuedLarge),
		budget:         budget,
		counters:       c,
		fullLog:        logs.NewThrottle(logger),
		submittedBytes: semaphore.NewWeighted(maxSubmittedBytes),
		group:          new(flushGroup),
	}
}

// offer queues item. A pair for which there is no room is queued as shed, without its contents. If
// even that fails, it is counted as dropped. offer never blocks.
func (q *queue) offer(item queueItem) {
	q.counters.seen.Add(1)
	reserved := q.budget.Reserve(item.size)
	if !reserved && item.pair != nil {
		item.pair = item.pair.shed()
		item.size = item.pair.size()
		reserved = item.size <= maxShedSize
		if reserved {
			q.budget.Charge(item.size)
		}
	}
	if reserved {
		if q.trySend(item) {
			return
		}
		q.release(item)
	}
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
	item := queueItem{pair: p, size: p.size()}
	if err := q.submittedBytes.Acquire(ctx, item.submittedSize()); err != nil {
		return err
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		q.submittedBytes.Release(item.submittedSize())
		return errClosed
	}
	q.budget.Charge(item.size)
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

// sendLarge moves an item that was taken from items to large, and reports whether there was room.
// A submitted item waits for it.
func (q *queue) sendLarge(item queueItem) bool {
	if item.group != nil {
		q.large <- item
		return true
	}
	select {
	case q.large <- item:
		return true
	default:
		return false
	}
}

// release frees the bytes that item counted.
func (q *queue) release(item queueItem) {
	q.budget.Charge(-item.size)
	if item.group != nil {
		q.submittedBytes.Release(item.submittedSize())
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
