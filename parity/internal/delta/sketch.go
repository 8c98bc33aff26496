package delta

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/payload"
)

// A sketch sums up an element of an unordered array, so that sorting brings the
// elements that belong together side by side.
type sketch struct {
	index int
	hashes
	loose []measure // the leaves that may differ a little, sorted
}

type hashes struct {
	shape uint64 // of all that must be equal for two elements to agree
	whole uint64 // of the loose leaves too
}

const anyShape = 1

type measure struct {
	place uint64
	value float64
}

func compareMeasures(a, b measure) int {
	return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.value, b.value))
}

func compareSketches(a, b sketch) int {
	if a.shape != b.shape {
		return cmp.Compare(a.shape, b.shape)
	}
	return cmp.Or(slices.CompareFunc(a.loose, b.loose, compareMeasures), cmp.Compare(a.whole, b.whole))
}

// sketches returns those of the chosen elements, sorted.
func (w *Walker) sketches(elements []Node, chosen []int) []sketch {
	all := make([]sketch, len(chosen))
	loose := make([]measure, 0, len(chosen))
	for n, i := range chosen {
		start := len(loose)
		w.enter(w.level().element(i))
		h := w.outline(&elements[i], 0, &loose)
		w.leave()
		all[n] = sketch{i, h, loose[start:]}
		slices.SortFunc(all[n].loose, compareMeasures)
	}
	slices.SortFunc(all, func(a, b sketch) int {
		if c := compareSketches(a, b); c != 0 {
			return c
		}
		return a.index - b.index
	})
	return all
}

// outline returns the hashes of n, which are 0 if the rules leave nothing of it,
// and appends its loose leaves. They have no seed, so matches never vary.
func (w *Walker) outline(n *Node, place uint64, loose *[]measure) hashes {
	l := w.level()
	s := &l.scope
	if s.ignore != nil || s.optional != nil && n.Type == Null {
		return hashes{}
	}
	if !n.container() {
		kind, text := n.Type, n.Text
		if number, ok := s.number(n); ok {
			kind, text = Number, payload.CanonicalNumber(number)
		}
		hash := xxhash.Sum64String(text) + uint64(kind)
		if value, ok := w.looseValue(s, n); ok {
			*loose = append(*loose, measure{place, value})
			return hashes{anyShape, hash}
		}
		return hashes{hash, hash}
	}

	h := hashes{uint64(n.Type), uint64(n.Type)}
	l.prod = metered{w}.Children(l.prod[:0], n)
	for i := range l.prod {
		// Children are summed, so that their order counts only through their labels.
		label := xxhash.Sum64String(l.prod[i].Name)
		if n.Type == Array && s.unordered == nil && s.keyed == nil {
			label = uint64(i)
		}
		w.enter(stepTo(n, l.prod, i))
		if below := w.outline(&l.prod[i], mix(place, label), loose); below != (hashes{}) {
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

// looseValue places on a line a scalar that need not be equal to agree.
func (w *Walker) looseValue(s *scope, n *Node) (float64, bool) {
	if number, ok := s.number(n); ok {
		if s.equal == nil && s.tolerance == nil && !s.timed(number) && !w.quantity(s, number) {
			return 0, false
		}
		value, _ := strconv.ParseFloat(number, 64) // out of range is an infinity, which sorts
		return value, true
	}
	if s.within != nil {
		if at, _, ok := instant(n.Text); ok {
			return float64(at.Unix()) + float64(at.Nanosecond())/1e9, true
		}
	}
	if s.equal != nil {
		// Nothing is known of the expression, but most forgive case or padding.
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
