// Package translate follows the values that each path mints for itself: sessions, ids and cursors.
//
// It learns production's and the test path's from the pair that made them, puts the test path's into
// later test legs, and puts production's back into their answers. So that a value is known before it
// is needed, it also keeps each client's test legs in order. docs/writes.md has the rules.
package translate

import (
	"cmp"
	"hash/maphash"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
)

// smallBody is the most bytes that are read without waiting for the Budget's turn for large work.
const smallBody = 256 << 10

var seed = maphash.MakeSeed()

// Options configure a Translator. All but Shared and Size are required.
type Options struct {
	// Shared, unless nil, keeps the values in place of memory.
	Shared SharedStore
	// TTL is how long memory keeps a value after its last use, and Size how many bytes it keeps. Zero
	// means a sixth of the Budget, which follows a small container, and at most 32 MiB.
	TTL  time.Duration
	Size int64

	// Budget counts the bodies that are inflated or rewritten, and MaxBody bounds each.
	Budget  *bodybuf.Budget
	MaxBody int
}

// A Translator holds what has been learned, and the order of the test legs under way. It outlives
// any one config.
type Translator struct {
	store  Store
	memory *memory     // nil if the store is shared
	shared SharedStore // nil if it is not
	order  order
	facts  facts

	// These spare the search for values of a sort that has never been learned.
	hasAny, hasShort atomic.Bool
	hasRefused       atomic.Bool // and for a credential that was never refused

	budget     *bodybuf.Budget
	maxBody    int
	turns      chan struct{} // holds a value for each small body that is being read
	forgetting chan struct{} // and for each call of WriteNotForked that is under way

	learned, replaced atomic.Int64
}

// New returns a Translator that has learned nothing yet.
func New(o Options) *Translator {
	t := &Translator{
		store: o.Shared, shared: o.Shared, budget: o.Budget, maxBody: o.MaxBody,
		order:      order{bySender: index{}, byValue: index{}},
		facts:      facts{hashSet{size: factSlots}},
		turns:      make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), // the other cores are production's
		forgetting: make(chan struct{}, maxForgetting),
	}
	if o.Shared != nil { // another sidecar may have learned anything
		t.hasAny.Store(true)
		t.hasShort.Store(true)
		return t
	}
	t.memory = newMemory(func() int64 { return cmp.Or(o.Size, min(o.Budget.Max()/6, 32<<20)) }, o.TTL)
	t.store = t.memory
	return t
}

// Stats are a Translator's figures.
type Stats struct {
	// Learned counts minted values, and Replaced the test legs that were changed.
	Learned, Replaced int64
	// Memory is nil if the store is shared.
	Memory *MemoryStats
}

// Stats returns the figures so far.
func (t *Translator) Stats() Stats {
	s := Stats{Learned: t.learned.Load(), Replaced: t.replaced.Load()}
	if t.memory != nil {
		s.Memory = new(t.memory.stats())
	}
	return s
}

// work runs f, which reads bodies of size bytes, within the Budget. It reports whether there was room.
// f may be run twice.
func (t *Translator) work(size int, large bodybuf.Work, f func(alloc.Meter)) bool {
	if size == 0 {
		f(alloc.Unmetered)
		return true
	}
	return size <= smallBody && t.smallWork(f) || t.budget.Do(large, f)
}

func (t *Translator) smallWork(f func(alloc.Meter)) bool {
	t.turns <- struct{}{}
	defer func() { <-t.turns }()
	return t.budget.Do(bodybuf.Small, f)
}
