package echo

import (
	"math/bits"
	"math/rand/v2"

	"github.com/darkfork/darkfork/redact/internal/kind"
)

type entry struct {
	kind kind.Kind // of the value that ends here, if one does
	more bool      // a longer value begins this way
}

// A table maps hashes to entries by linear probing. It is filled and emptied
// for every record, where a Go map would hash each hash again and cost a tenth
// of the whole redaction.
type table struct {
	cells []cell // a power of two of them, at most half in use
	used  int
}

type cell struct {
	hash  uint64
	entry // zero in a free cell
}

const fewestCells = 64

// scatter is random, so that no input can be made to crowd into one run of cells.
var scatter = rand.Uint64() | 1

func (t *table) find(hash uint64) *cell {
	mask := uint64(len(t.cells) - 1)
	for i := hash * scatter >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if c := &t.cells[i]; c.hash == hash || c.entry == (entry{}) {
			return c
		}
	}
}

// get needs a table that is not empty.
func (t *table) get(hash uint64) entry { return t.find(hash).entry }

// put merges e, which is not zero, into the entry of hash.
func (t *table) put(hash uint64, e entry) {
	if t.used >= len(t.cells)/2 {
		old := t.cells
		t.cells = make([]cell, max(fewestCells, 2*len(old)))
		for _, c := range old {
			if c.entry != (entry{}) {
				*t.find(c.hash) = c
			}
		}
	}
	c := t.find(hash)
	if c.entry == (entry{}) {
		t.used++
	}
	c.hash, c.kind, c.more = hash, kind.First(c.kind, e.kind), c.more || e.more
}

func (t *table) reset() {
	if len(t.cells) > 16*max(t.used, fewestCells) {
		t.cells = nil // or every small record would pay to clear one large one's cells
	}
	clear(t.cells)
	t.used = 0
}
