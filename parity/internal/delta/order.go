package delta

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// Arrays are scored by position, so one element out of place makes every field after it
// differ. The explain pass reports that as a single difference instead. It changes the
// findings, and never the delta.

// maxKeys limits the fields that are tried as an array's key.
const maxKeys = 16

// seemsMoved reports whether the differences found by position could come from moved
// elements. It must be cheap, because most arrays that differ just have wrong values.
func seemsMoved(l *level, changed, mismatched int) bool {
	switch {
	case changed == 0 || len(l.prod) == 0 || len(l.test) == 0:
		return false
	case len(l.prod) != len(l.test):
		return mismatched > 0 || !l.prod[0].container()
	}
	return len(l.prod) > 1 && (mismatched > 1 || changed > 1 && unorderedHash(l.prod) == unorderedHash(l.test))
}

// unorderedHash returns a hash of the elements that does not depend on their order.
func unorderedHash(elements []Node) (sum uint64) {
	for i := range elements {
		text := withoutKind(elements[i].Text)
		if elements[i].Type == Number {
			text = payload.CanonicalNumber(text)
		}
		sum += xxhash.Sum64String(text)
	}
	return sum
}

// realign returns a match of an array's elements that explains its differences better than
// position does, or nil. It adds an Order finding if the elements were reordered.
func (w *Walker) realign(l *level, prod, test *Node) []int {
	if max(len(l.prod), len(l.test)) < 2 {
		return nil
	}
	positional := w.dryRun(func() { w.compareByPosition(prod, l) })
	if !seemsMoved(l, positional.changed, positional.mismatched) {
		return nil
	}
	partners, moved := w.matchAnyOrder(l, prod)
	// Scalars can match by chance, so those must all match.
	if moved.changed > 0 && (!l.prod[0].container() || 2*moved.changed > positional.changed) {
		return nil
	}
	if !inOrder(partners) {
		class, size := Noise, 1.0
		if positional.over {
			class, size = Over, positional.worst
		}
		if w.Suggest {
			w.orderKeys = w.sharedKeyFields(l, partners)
		}
		w.addFinding(class, Order, size, prod, test)
		w.orderKeys = nil
	}
	if !positional.over {
		return nil
	}
	return partners
}

// matchAnyOrder returns the best match of an array's elements, and the totals under it.
func (w *Walker) matchAnyOrder(l *level, prod *Node) ([]int, totals) {
	defer func(was bool) { w.inShuffled = was }(w.inShuffled)
	w.inShuffled = false // or any two elements would agree
	partners := w.matchAll(l, w.pass == controlPass && w.budget < w.reserve)
	return partners, w.dryRun(func() { w.compareByPartner(prod, l, partners) })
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

// listHiddenOrder adds a Hidden finding if a key or unordered rule matched elements out of
// order.
func (w *Walker) listHiddenOrder(r *Rule, partners []int, prod, test *Node) {
	if w.listing() && !inOrder(partners) {
		w.addHiddenOrder(r, prod, test)
	}
}

func (w *Walker) addHiddenOrder(r *Rule, prod, test *Node) {
	w.hidingRule = r
	w.addFinding(Hidden, Order, 1, prod, test)
	w.hidingRule = nil
}

// keyFields returns the fields that could be an array's key: the strings and ids that are
// unique among production's elements.
func (w *Walker) keyFields(l *level) (fields []string) {
	if l.prod[0].Type != Object {
		return nil
	}
	members := w.format.Children(nil, &l.prod[0])
	for _, member := range members[:min(len(members), maxKeys)] {
		value := w.unwrap(&member)
		mayBeKey := value.Type == String || value.Type == Number && (w.describeKey(member.Name).IsIdentifier() || leaf.Of(0, []byte(value.Text), leaf.Number) != leaf.Quantity)
		if mayBeKey && len(groupByKey(w.keysOf(l.prod, []string{member.Name}))) == len(l.prod) {
			fields = append(fields, member.Name)
		}
	}
	return fields
}

// sharedKeyFields returns the keyFields that are equal in all matched elements, sorted.
func (w *Walker) sharedKeyFields(l *level, partners []int) (fields []string) {
	for _, field := range w.keyFields(l) {
		prod, test := w.keysOf(l.prod, []string{field}), w.keysOf(l.test, []string{field})
		shared := true
		for i, j := range partners {
			shared = shared && (j == unmatched || prod[i] == test[j])
		}
		if shared && !payload.HasToken(field) && field != "" && !strings.HasPrefix(field, "$.") && utf8.ValidString(field) { // a rule can name it
			fields = append(fields, strings.Clone(field))
		}
	}
	slices.Sort(fields)
	return fields
}
