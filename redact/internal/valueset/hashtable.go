package valueset

import (
	"math/bits"
	"math/rand/v2"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/kind"
)

type entry struct {
	kind     kind.Kind // of the value that ends here, if one does
	isPrefix bool      // a longer value starts with these words
}

// A hashTable maps hashes to entries by linear probing. It is filled and emptied for every
// record. A Go map would hash each key again, which costs a tenth of the whole redaction.
type hashTable struct {
	cells []cell // the length is a power of two; at most half are in use
	used  int
}

type cell struct {
	hash  uint64
	entry // zero in a free cell
}

const minCells = 64

// multiplier is random, so that no crafted input can cause long probe sequences.
var multiplier = rand.Uint64() | 1

func (t *hashTable) find(hash uint64) *cell {
	mask := uint64(len(t.cells) - 1)
	for i := hash * multiplier >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if c := &t.cells[i]; c.hash == hash || c.entry == (entry{}) {
			return c
		}
	}
}

// get returns the entry of hash. The table must not be empty.
func (t *hashTable) get(hash uint64) entry { return t.find(hash).entry }

// put merges e, which is not zero, into the entry of hash.
func (t *hashTable) put(m alloc.Meter, hash uint64, e entry) {
	if t.used >= len(t.cells)/2 {
		old := t.cells
		size := max(minCells, 2*len(old))
		t.cells = alloc.Resize(m, []cell(nil), size)[:size]
		for _, c := range old {
			if c.entry != (entry{}) {
				*t.find(c.hash) = c
			}
		}
		alloc.Free(m, old)
	}
	c := t.find(hash)
	if c.entry == (entry{}) {
		t.used++
	}
	c.hash = hash
	c.kind = kind.Preferred(c.kind, e.kind)
	c.isPrefix = c.isPrefix || e.isPrefix
}

func (t *hashTable) reset(m alloc.Meter) {
	if len(t.cells) > 16*max(t.used, minCells) {
		alloc.Free(m, t.cells)
		t.cells = nil // or every small record would pay to clear the cells of one large record
	}
	clear(t.cells)
	t.used = 0
}
