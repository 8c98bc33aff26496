package split

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

const (
	maxEvents = 1 << 20 // of 32 bytes each
	pageSize  = 1 << 13
)

// An eventLog keeps all of a split's events, so that a new leader can read them from the
// start. It grows a page at a time, so no request waits for a long copy.
type eventLog struct {
	clock canaryapi.Clock
	until time.Duration
	limit int
	full  atomic.Bool

	mu    sync.Mutex
	pages [][]canaryapi.Event
	count int
}

func (l *eventLog) isOpen() bool { return !l.full.Load() && l.clock.Now() < l.until }

// add times an event under the lock, so that the log is in order and a page's Through holds.
func (l *eventLog) add(e canaryapi.Event, began time.Duration) (at time.Duration, logged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.At = l.clock.Now()
	if e.At >= l.until || l.count == l.limit {
		return 0, false
	}
	if e.Flags&canaryapi.Moved != 0 && e.Flags&canaryapi.Ended != 0 {
		e.Took = e.At - began
	}
	if l.count%pageSize == 0 {
		l.pages = append(l.pages, make([]canaryapi.Event, pageSize))
	}
	*l.event(l.count) = e
	l.count++
	l.full.Store(l.count == l.limit)
	return e.At, true
}

func (l *eventLog) event(i int) *canaryapi.Event { return &l.pages[i/pageSize][i%pageSize] }

// page shares the log's memory, in which an event never changes.
func (l *eventLog) page(from int) (canaryapi.Report, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from < 0 || from > l.count {
		return canaryapi.Report{}, fmt.Errorf("there is no event %d", from)
	}
	r := canaryapi.Report{Next: min(l.count, from-from%pageSize+pageSize), Through: min(l.clock.Now(), l.until)}
	if from < r.Next {
		r.Events = l.pages[from/pageSize][from%pageSize:][:r.Next-from]
	}
	switch {
	case r.Next < l.count:
		r.More, r.Through = true, l.event(r.Next).At
	case l.count == l.limit:
		r.Done, r.Full, r.Through = true, true, l.event(l.count-1).At
	default:
		r.Done = r.Through == l.until
	}
	return r, nil
}
