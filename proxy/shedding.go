package proxy

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

// limits bound what the test path can cost, however slow it is.
type limits struct {
	slots *semaphore.Weighted
	legs  atomic.Int64 // in flight
	held  bodybuf.Budget

	// readers bounds the request bodies that are being inflated and searched at
	// once, each of which can take twice max_body beyond what is held.
	readers chan struct{}
}

func newLimits(maxLegs int, maxHeld int64) *limits {
	return &limits{slots: semaphore.NewWeighted(int64(maxLegs)), held: bodybuf.Budget{Max: maxHeld}, readers: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (l *limits) takeLegs(n int) bool {
	if l.held.Load() > l.held.Max || !l.slots.TryAcquire(int64(n)) {
		return false
	}
	l.legs.Add(int64(n))
	return true
}

func (l *limits) awaitLegs(ctx context.Context, n int) error {
	if err := l.slots.Acquire(ctx, int64(n)); err != nil {
		return err
	}
	l.legs.Add(int64(n))
	return nil
}

func (l *limits) releaseLegs(n int) {
	l.legs.Add(-int64(n))
	l.slots.Release(int64(n))
}
