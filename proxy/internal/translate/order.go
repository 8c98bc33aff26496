package translate

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// An order holds the Translations that a later one may have to wait for. They are bounded as legs and
// production's requests are.
type order struct {
	size atomic.Int64
	// answers counts those that were ever added. Unlike a clock, it never shows two events at one time.
	answers atomic.Int64

	mu   sync.Mutex
	list list.List // of *Translation
}

func (o *order) isEmpty() bool { return o.size.Load() == 0 }

func (o *order) add(x *Translation) {
	x.progress.mu.Lock()
	defer x.progress.mu.Unlock()
	if x.progress.steps&ended != 0 {
		return
	}
	x.progress.answered = time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	x.progress.listed, x.progress.rank = o.list.PushBack(x), o.answers.Add(1)
	o.size.Add(1)
}

func (o *order) remove(x *Translation) {
	x.progress.mu.Lock()
	defer x.progress.mu.Unlock()
	if x.progress.listed == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list.Remove(x.progress.listed)
	o.size.Add(-1)
	x.progress.listed = nil
}

// before returns those that x may have to wait for.
func (o *order) before(x *Translation) (earlier []*Translation) {
	if o.isEmpty() {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for e := o.list.Front(); e != nil && e.Value.(*Translation).progress.rank <= x.answersBefore; e = e.Next() {
		if other := e.Value.(*Translation); other.mints || other.MayWrite || x.write {
			earlier = append(earlier, other)
		}
	}
	return earlier
}
