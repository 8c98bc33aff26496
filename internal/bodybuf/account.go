package bodybuf

import (
	"container/list"
	"sync"
	"time"
)

// An Account counts the bytes that one exchange holds, so that they can be released together.
// It is safe for concurrent use.
type Account struct {
	Budget *Budget
	// Overdraw lets its bytes exceed the Budget, and keeps it from being evicted.
	Overdraw bool

	mu           sync.Mutex
	held         int64
	buffers      *Buffer
	closed       bool
	shed         bool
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
	a.Budget.Charge(n)
}

// reserve counts n more bytes, if there is room for them.
func (a *Account) reserve(n int) bool {
	switch {
	case a.Overdraw:
		a.Budget.Charge(int64(n))
	case !a.Budget.reserve(int64(n), a.held+int64(n)):
		return false
	}
	a.held += int64(n)
	return true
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

// shedBodies discards the bodies that nobody is reading. Once one is lost the others are of no
// use, and their room lets another exchange finish.
func (a *Account) shedBodies() {
	for b := a.buffers; b != nil; b = b.next {
		if b.failure == "" && !b.lent {
			b.discard(shed)
		}
	}
	a.shed = true
}

// evict discards every body. An exchange that waits has no leg that still reads one.
func (a *Account) evict() {
	for b := a.buffers; b != nil; b = b.next {
		b.lent = false
	}
	a.shedBodies()
	a.add(-a.held)
	a.closed, a.waiting = true, nil
}

// Close releases all the bytes that a holds. Its Buffers keep what they have, and take no more.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopWaiting()
	a.add(-a.held)
	a.closed = true
}
