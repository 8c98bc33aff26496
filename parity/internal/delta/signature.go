package delta

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// A signature summarizes an element of an unordered array, so that sorting by signature puts
// elements that are likely to match next to each other.
type signature struct {
	index int
	hashes
	loose []looseLeaf // sorted
}

type hashes struct {
	shape uint64 // covers everything that must be equal for two elements to agree
	whole uint64 // also covers the loose leaves
}

// anyShape is the shape of every value that can agree with an unequal one.
const anyShape = 1

// A looseLeaf is a leaf that may differ a little and still agree, such as a quantity.
type looseLeaf struct {
	pathHash uint64 // a hash of its path within the element
	value    float64
}

func compareLooseLeaves(a, b looseLeaf) int {
	return cmp.Or(cmp.Compare(a.pathHash, b.pathHash), cmp.Compare(a.value, b.value))
}

func compareSignatures(a, b signature) int {
	if a.shape != b.shape {
		return cmp.Compare(a.shape, b.shape)
	}
	return cmp.Or(slices.CompareFunc(a.loose, b.loose, compareLooseLeaves), cmp.Compare(a.whole, b.whole))
}

// signatures returns the sorted signatures of the elements with the chosen indexes.
func (w *Walker) signatures(elements []Node, chosen []int) []signature {
	all := make([]signature, len(chosen))
	loose := make([]looseLeaf, 0, len(chosen))
	for n, i := range chosen {
		start := len(loose)
		w.enter(w.level().element(elements, i))
		h := w.hashNode(&elements[i], 0, &loose)
		w.leave()
		all[n] = signature{i, h, loose[start:]}
		slices.SortFunc(all[n].loose, compareLooseLeaves)
	}
	slices.SortFunc(all, func(a, b signature) int {
		if c := compareSignatures(a, b); c != 0 {
			return c
		}
		return a.index - b.index
	})
	return all
}

// hashNode returns the hashes of n, which are 0 if the rules ignore it, and appends its
// loose leaves to loose. The hashes are not seeded, so matching is deterministic.
func (w *Walker) hashNode(n *Node, pathHash uint64, loose *[]looseLeaf) hashes {
	l := w.level()
	s := &l.scope
	if s.ignore != nil || s.optional != nil && n.Type == Null {
		return hashes{}
	}
	if w.census.counting {
		w.census.nodes[pathHash]++
	} else if s.allowAdded != nil {
		n = w.withoutNewAttributes(n, pathHash)
	}
	if !n.container() {
		kind, text := n.Type, withoutKind(n.Text)
		if number, ok := s.number(n); ok {
			kind, text = Number, payload.CanonicalNumber(number)
		} else if both, ok := w.numberOfToken(s, n); ok {
			text = both
		}
		hash := xxhash.Sum64String(text) + uint64(kind)
		if value, ok := w.looseValue(s, n); ok {
			*loose = append(*loose, looseLeaf{pathHash, value})
			return hashes{anyShape, hash}
		}
		return hashes{hash, hash}
	}

	h := hashes{uint64(n.Type), uint64(n.Type)}
	l.prod = budgetedFormat{w}.Children(l.prod[:0], n)
	for i := range l.prod {
		// Children are summed, so that their order counts only through their labels.
		var label uint64
		if n.Type == Object {
			label = xxhash.Sum64String(l.prod[i].Name)
		} else if s.unordered == nil && s.keyed == nil {
			label = uint64(i)
		}
		w.enter(stepTo(n, l.prod, i))
		childHash, looseBefore := mix(pathHash, label), len(*loose)
		switch below := w.hashNode(&l.prod[i], childHash, loose); {
		case below == hashes{}:
		case w.mayBeNewField(pathHash, childHash):
			*loose = (*loose)[:looseBefore]
			if w.census.nodes[childHash] > 0 {
				h.whole += mix(label, below.whole)
			}
		default:
			h.shape += mix(label, below.shape)
			h.whole += mix(label, below.whole)
		}
		w.leave()
	}
	if s.equal != nil {
		h.shape = anyShape
	}
	return h
}

// looseValue reports whether a scalar is a loose leaf, and returns a number to sort it by.
func (w *Walker) looseValue(s *scope, n *Node) (float64, bool) {
	number, ok := s.number(n)
	class := w.classOf(n)
	if !ok && class == leaf.Quantity && !s.exact {
		number, ok = n.Text, true
	}
	if ok {
		mayBeQuantity := !s.exact && (s.numeric != nil || class == leaf.Quantity || class == leaf.Whole && !longInteger(number))
		if s.equal == nil && s.tolerance == nil && !s.isTime(number) && !mayBeQuantity {
			return 0, false
		}
		value, _ := strconv.ParseFloat(number, 64) // out of range gives an infinity, which still sorts correctly
		return value, true
	}
	if s.within != nil {
		if at, _, ok := parseTime(n.Text); ok {
			return float64(at.Unix()) + float64(at.Nanosecond())/1e9, true
		}
	}
	if s.equal != nil {
		// The expression could be anything, but most ignore case or surrounding space.
		return float64(xxhash.Sum64String(strings.ToLower(strings.TrimSpace(n.Text)))), true
	}
	return 0, false
}

func mix(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}
