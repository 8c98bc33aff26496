package delta

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/payload"
)

// Arrays are scored by position, so one element out of place makes every field
// after it differ. The explaining pass names that one fault instead. It changes
// the findings, and never the delta.

// maxKeys bounds the fields that are tried as an array's key.
const maxKeys = 16

// seemsMoved reports whether what a walk by position found may come of elements
// that are out of place. It must be cheap, as most such arrays are simply wrong.
func seemsMoved(l *level, changed, unlike int) bool {
	switch {
	case changed == 0 || len(l.prod) == 0 || len(l.test) == 0:
		return false
	case len(l.prod) != len(l.test):
		return unlike > 0 || !l.prod[0].container()
	}
	return len(l.prod) > 1 && (unlike > 1 || changed > 1 && sumOf(l.prod) == sumOf(l.test))
}

func sumOf(elements []Node) (sum uint64) {
	for i := range elements {
		text := elements[i].Text
		if elements[i].Type == Number {
			text = payload.CanonicalNumber(text)
		}
		sum += xxhash.Sum64String(text)
	}
	return sum
}

// realign returns the partners that explain an array better than positions do, if any.
func (w *Walker) realign(l *level, prod, test *Node) []int {
	if max(len(l.prod), len(l.test)) < 2 {
		return nil
	}
	straight := w.dry(func() { w.byPosition(prod, l) })
	if !seemsMoved(l, straight.changed, straight.unlike) {
		return nil
	}
	partners, moved := w.inAnyOrder(l, prod)
	// Scalars can match by chance, so those must all match.
	if moved.changed > 0 && (!l.prod[0].container() || 2*moved.changed > straight.changed) {
		return nil
	}
	if !inOrder(partners) {
		class, size := Noise, 1.0
		if straight.over {
			class, size = Over, straight.worst
		}
		if f := w.find(class, Order, size, prod, test); f != nil && w.Hints {
			f.Keys = w.telling(l, partners)
		}
	}
	if !straight.over {
		return nil
	}
	return partners
}

// inAnyOrder returns the best partners for an array's elements, and how they compare.
func (w *Walker) inAnyOrder(l *level, prod *Node) ([]int, totals) {
	defer func(was bool) { w.displacing = was }(w.displacing)
	w.displacing = false // or any two elements would agree
	partners := w.matchAll(l, w.pass == probing && w.effort < w.reserve)
	return partners, w.dry(func() { w.byPartner(prod, l, partners) })
}

func inOrder(partners []int) bool {
	last := unmatched
	for _, j := range partners {
		if j == unmatched {
			continue
		}
		if j < last {
			return false
		}
		last = j
	}
	return true
}

// hidOrder lists the order that a key or unordered rule has just forgiven.
func (w *Walker) hidOrder(r *Rule, partners []int, prod, test *Node) {
	if w.listing() && !inOrder(partners) {
		w.hider = r
		w.find(Hidden, Order, 1, prod, test)
		w.hider = nil
	}
}

// keyFields returns the names and ids that differ among production's elements.
func (w *Walker) keyFields(l *level) (fields []string) {
	if l.prod[0].Type != Object {
		return nil
	}
	members := w.format.Children(nil, &l.prod[0])
	for _, member := range members[:min(len(members), maxKeys)] {
		value := w.lone(&member)
		mayName := value.Type == String || value.Type == Number && w.facts(member.Name).namesSomething
		if mayName && len(groupByKey(w.keysOf(l.prod, []string{member.Name}))) == len(l.prod) {
			fields = append(fields, member.Name)
		}
	}
	return fields
}

// telling returns the keyFields that partners share, sorted.
func (w *Walker) telling(l *level, partners []int) (fields []string) {
	for _, field := range w.keyFields(l) {
		prod, test, shared := w.keysOf(l.prod, []string{field}), w.keysOf(l.test, []string{field}), true
		for i, j := range partners {
			shared = shared && (j == unmatched || prod[i] == test[j])
		}
		if shared {
			fields = append(fields, strings.Clone(field))
		}
	}
	slices.Sort(fields)
	return fields
}
