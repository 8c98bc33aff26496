package proxy

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// limits bound what the test path can cost, however slow it is.
type limits struct {
	slots   *semaphore.Weighted
	legs    atomic.Int64 // in flight
	held    atomic.Int64
	maxHeld int64

	// readers bounds the request bodies that are being inflated and searched at
	// once, each of which can take twice max_body beyond what is held.
	readers chan struct{}
}

func newLimits(maxLegs int, maxHeld int64) *limits {
	return &limits{slots: semaphore.NewWeighted(int64(maxLegs)), maxHeld: maxHeld, readers: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (l *limits) takeLegs(n int) bool {
	if l.held.Load() > l.maxHeld || !l.slots.TryAcquire(int64(n)) {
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

// An account is the bytes that one exchange holds.
type account struct {
	limits   *limits
	overdraw bool
	held     atomic.Int64
}

// charge counts bytes that are held already, or with a negative n, let go.
func (a *account) charge(n int) {
	a.held.Add(int64(n))
	a.limits.held.Add(int64(n))
}

// reserve counts n more bytes, if there is room for them.
func (a *account) reserve(n int) bool {
	if a.charge(n); a.limits.held.Load() > a.limits.maxHeld && !a.overdraw {
		a.charge(-n)
		return false
	}
	return true
}

func (a *account) close() { a.limits.held.Add(-a.held.Swap(0)) }
