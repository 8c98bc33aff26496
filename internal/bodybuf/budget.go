package bodybuf

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultMax is the default limit on all bodies together.
const DefaultMax = 128 << 20

// stallTime is how long an Account must have waited before it can be evicted. Without it, a
// burst of large bodies would evict one another, and none would finish.
const stallTime = 500 * time.Millisecond

// A Budget limits the bytes that all its accounts hold.
//
// An exchange can wait without limit for a peer that has stopped reading or sending. So that
// such exchanges cannot keep the Budget full, it evicts them when it runs out of room.
type Budget struct {
	Max int64
	// OnFull, unless nil, is called when there is no room, and OnEvict with how many accounts
	// were evicted. They must not block.
	OnFull  func()
	OnEvict func(accounts int)

	held atomic.Int64

	mu      sync.Mutex
	waiting list.List // of *Account, longest waiting first
}

// Held returns the bytes that the accounts hold.
func (b *Budget) Held() int64 { return b.held.Load() }

// HasRoom reports whether the accounts hold at most Max, if need be after evicting some.
func (b *Budget) HasRoom() bool {
	if b.Held() <= b.Max {
		return true
	}
	b.evictStalled()
	full := b.Held() > b.Max
	if full && b.OnFull != nil {
		b.OnFull()
	}
	return !full
}

// evictStalled evicts the accounts that have waited longest, until half the Budget is free.
func (b *Budget) evictStalled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	evicted := 0
	for e := b.waiting.Front(); e != nil && b.Held() > b.Max/2; {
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

// An Account counts the bytes that one exchange holds, so that they can be released together.
// It is safe for concurrent use.
type Account struct {
	Budget *Budget
	// Overdraw lets its bytes exceed the Budget's Max, and keeps it from being evicted.
	Overdraw bool

	mu           sync.Mutex
	held         int64
	buffers      *Buffer
	closed       bool
	evicted      bool
	waiting      *list.Element // in Budget.waiting, or nil
	waitingSince time.Time
}

// Charge counts n bytes that are already allocated, without checking the limit.
func (a *Account) Charge(n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.add(int64(n))
	}
}

func (a *Account) add(n int64) {
	a.held += n
	a.Budget.held.Add(n)
}

// reserve counts n more bytes, if there is room for them.
func (a *Account) reserve(n int) bool {
	a.add(int64(n))
	if a.Overdraw || a.Budget.HasRoom() {
		return true
	}
	a.add(-int64(n))
	return false
}

// StartWaiting says that the exchange now waits for a peer that has no deadline. Until
// StopWaiting, a full Budget may evict the Account: all its Buffers then fail as shed.
func (a *Account) StartWaiting() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting != nil || a.closed || a.Overdraw {
		return
	}
	a.Budget.mu.Lock()
	defer a.Budget.mu.Unlock()
	a.waiting, a.waitingSince = a.Budget.waiting.PushBack(a), time.Now()
}

// StopWaiting undoes StartWaiting.
func (a *Account) StopWaiting() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopWaiting()
}

func (a *Account) stopWaiting() {
	if a.waiting == nil {
		return
	}
	a.Budget.mu.Lock()
	defer a.Budget.mu.Unlock()
	a.Budget.waiting.Remove(a.waiting)
	a.waiting = nil
}

func (a *Account) evict() {
	for b := a.buffers; b != nil; b = b.next {
		if b.failure == "" {
			b.discard(shed)
		}
	}
	a.add(-a.held)
	a.closed, a.evicted, a.waiting = true, true, nil
}

// Close releases all the bytes that a holds. Its Buffers keep what they have, and take no more.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopWaiting()
	a.add(-a.held)
	a.closed = true
}
