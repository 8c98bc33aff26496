package translate

import (
	"cmp"
	"container/list"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// An order holds the Translations that a later one may have to wait for: those that production has begun to
// answer, until they end. They are bounded as legs and production's requests are.
//
// Each is in a short list at first. Once its client and its minted values are known, it moves to an index, so
// that a slow test path does not give each request thousands to look at.
type order struct {
	size atomic.Int64
	// answers counts those that were ever added. Unlike a clock, it never shows two events at one time.
	answers atomic.Int64

	listMu sync.Mutex // production takes it, so it is held only briefly
	list   list.List  // of *Translation, by rank

	indexMu           sync.Mutex
	bySender, byValue index
}

// An index has the Translations of each key.
type index map[string][]*Translation

func (i index) add(keys []string, x *Translation) {
	for _, key := range keys {
		i[key] = append(i[key], x)
	}
}

func (i index) remove(keys []string, x *Translation) {
	for _, key := range keys {
		if i[key] = slices.DeleteFunc(i[key], func(other *Translation) bool { return other == x }); len(i[key]) == 0 {
			delete(i, key)
		}
	}
}

func (o *order) isEmpty() bool { return o.size.Load() == 0 }

func (o *order) add(x *Translation) {
	p := &x.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.steps&ended != 0 {
		return
	}
	p.answered = time.Now()
	o.size.Add(1)
	o.listMu.Lock()
	defer o.listMu.Unlock()
	p.listed, p.rank = o.list.PushBack(x), o.answers.Add(1)
}

// moveToIndex does nothing until all is known of x. Each of its halves calls it once it has done its part.
func (o *order) moveToIndex(x *Translation) {
	p := &x.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listed == nil || p.steps&(identified|testEnded) == 0 || p.steps&announced == 0 && x.mints {
		return
	}
	o.indexMu.Lock()
	if p.steps&identified != 0 {
		o.bySender.add(x.sendersLocked(), x)
	}
	if x.mints {
		o.byValue.add(x.announced, x)
	}
	o.indexMu.Unlock()
	p.indexed = true
	o.unlist(p)
}

func (o *order) unlist(p *progress) {
	o.listMu.Lock()
	defer o.listMu.Unlock()
	o.list.Remove(p.listed)
	p.listed = nil
}

func (o *order) remove(x *Translation) {
	p := &x.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.listed != nil:
		o.unlist(p)
	case p.indexed:
		o.indexMu.Lock()
		defer o.indexMu.Unlock()
		o.bySender.remove(p.senders, x)
		if x.mints {
			o.byValue.remove(x.announced, x)
		}
		p.indexed = false
	default:
		return
	}
	o.size.Add(-1)
}

// before returns those that x may have to wait for, by rank.
func (o *order) before(x *Translation) (earlier []*Translation) {
	if o.isEmpty() {
		return nil
	}
	add := func(others ...*Translation) {
		for _, other := range others {
			if other.progress.rank <= x.answersBefore && (other.mints || other.MayWrite || x.write) {
				earlier = append(earlier, other)
			}
		}
	}
	o.listMu.Lock() // first, so that one that moves is not missed
	for e := o.list.Front(); e != nil; e = e.Next() {
		add(e.Value.(*Translation))
	}
	o.listMu.Unlock()

	senders := x.senders()
	o.indexMu.Lock()
	for _, key := range senders {
		add(o.bySender[key]...)
	}
	hasValues := len(o.byValue) > 0
	o.indexMu.Unlock()
	if hasValues {
		x.noteKeys()
		o.indexMu.Lock()
		for key := range x.toTest.values {
			add(o.byValue[key]...)
		}
		o.indexMu.Unlock()
	}
	slices.SortFunc(earlier, func(a, b *Translation) int { return cmp.Compare(a.progress.rank, b.progress.rank) })
	return slices.Compact(earlier)
}
