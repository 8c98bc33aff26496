package bodybuf

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultMax returns the default size of a Budget, which is 192 MiB unless the limit on one body
// has been raised.
func DefaultMax(maxBody int) int64 { return max(192<<20, 48*min(int64(maxBody), 1<<40)) }

// stallTime is how long an Account must have waited before it can be evicted. Without it, a
// burst of large bodies would evict one another, and none would finish.
const stallTime = 500 * time.Millisecond

// A Budget limits the memory of a process's pairs or calls. It counts two things: bodies, which
// are held by an Account or wait in a queue, and the Work of turning them into records.
//
//   - Bodies may take half, so that they cannot keep out the work that frees them.
//   - Whoever asks must leave room for others that are smaller, so that large pairs cannot keep
//     out small ones.
//   - An exchange can wait without limit for a peer that has stopped reading or sending, so such
//     exchanges are evicted when room runs out.
//   - Nobody waits for room.
type Budget struct {
	// OnFull, unless nil, is called when there is no room, and OnEvict with how many accounts
	// were evicted. They must not block.
	OnFull  func()
	OnEvict func(accounts int)
	// OnLarge, unless nil, is called as a large body arrives and as large work begins. Either can
	// keep a core busy for a while.
	OnLarge func()
	// OnHugeAlloc, unless nil, is called before large work allocates 16 MiB or more at once. It
	// may block.
	OnHugeAlloc func(bytes int64)

	max, bodies, work atomic.Int64
	largeTurn         chan struct{} // holds a value during large work

	mu      sync.Mutex
	waiting list.List // of *Account, longest waiting first
}

// NewBudget returns a Budget of size bytes.
func NewBudget(size int64) *Budget {
	b := &Budget{largeTurn: make(chan struct{}, 1)}
	b.SetMax(size)
	return b
}

// Max returns the Budget's size.
func (b *Budget) Max() int64 { return b.max.Load() }

// SetMax changes the Budget's size.
func (b *Budget) SetMax(size int64) { b.max.Store(size) }

// Held returns the bytes that are in use.
func (b *Budget) Held() int64 { return b.bodies.Load() + b.work.Load() }

// Charge counts n bytes of bodies without checking the limit. A negative n releases them.
func (b *Budget) Charge(n int64) { b.bodies.Add(n) }

// Reserve counts n bytes of bodies, if there is room for them.
func (b *Budget) Reserve(n int64) bool { return b.reserve(n, n) }

// HasRoom reports whether more bodies may be held, if need be after evicting some.
func (b *Budget) HasRoom() bool { return b.reserve(0, 0) }

// headroom returns the part of limit that a holder of size bytes must leave for smaller ones.
func headroom(size, limit int64) int64 { return min(16*size, limit/8) }

// reserve counts n bytes for a holder that will then have size, if there is room or it can be made.
func (b *Budget) reserve(n, size int64) bool {
	if b.tryReserve(n, size) {
		return true
	}
	b.evictStalled()
	if b.tryReserve(n, size) {
		return true
	}
	b.reportFull()
	return false
}

// tryReserve never counts bytes that it then refuses: even for a moment, they could get a small
// pair shed.
func (b *Budget) tryReserve(n, size int64) bool {
	for {
		limit, bodies := b.Max(), b.bodies.Load()
		free := min(limit/2, limit-b.work.Load()) - bodies - n
		if free < headroom(size, limit/2) {
			return false
		}
		if n == 0 || b.bodies.CompareAndSwap(bodies, bodies+n) {
			return true
		}
	}
}

func (b *Budget) reportLarge() {
	if b.OnLarge != nil {
		b.OnLarge()
	}
}

func (b *Budget) reportFull() {
	if b.OnFull != nil {
		b.OnFull()
	}
}

// evictStalled evicts the accounts that have waited longest, until half the room for bodies is free.
func (b *Budget) evictStalled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	evicted := 0
	for e := b.waiting.Front(); e != nil && b.bodies.Load() > b.Max()/4; {
		a := e.Value.(*Account)
		if time.Since(a.waitingSince) < stallTime {
			break
		}
		e = e.Next()
		// An account that is locked is making progress, and its owner may be waiting for b.mu.
		if a.mu.TryLock() {
			b.waiting.Remove(a.waiting)
			a.evict()
			a.mu.Unlock()
			evicted++
		}
	}
	if evicted > 0 && b.OnEvict != nil {
		b.OnEvict(evicted)
	}
}

type contextKey struct{}

// WithBudget returns a context that carries b. That is how a Recorder gives its Budget to a Sink.
func WithBudget(ctx context.Context, b *Budget) context.Context {
	return context.WithValue(ctx, contextKey{}, b)
}

// FromContext returns the Budget that ctx carries, or nil.
func FromContext(ctx context.Context) *Budget {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	return b
}
