package delta

import "slices"

// A mark says how the control leg differs from production at one node.
type mark uint8

const (
	displaced mark = 1 << iota // a leaf has another value if elements are taken by position
	shuffled                   // an array has elements in other positions
	reordered                  // an element of a page has its children in another order
)

// mayBeNoise reports whether a difference is between two values of the same leaf. A missing
// value or a changed type always counts on the test leg, and excuses nothing on the control
// leg.
func mayBeNoise(kind Kind, prod, test *Node) bool {
	emptied := prod.Untyped && (prod.Text == "" || test.Text == "")
	return kind == Value && !prod.container() && !test.container() && sameType(prod, test) && !emptied
}

// markLeaf marks a leaf at which the control leg is over the threshold.
func (w *Walker) markLeaf(prod, control *Node) {
	if w.inShuffled {
		w.marks[prod.Offset] |= displaced
	} else {
		w.controls[prod.Offset] = *control
	}
}

// isNoise reports whether the control leg excuses a difference on the test leg.
func (w *Walker) isNoise(kind Kind, prod, test *Node) bool {
	if len(w.marks)+len(w.controls) == 0 || !mayBeNoise(kind, prod, test) {
		return false
	}
	if w.inShuffled && w.marks[prod.Offset]&displaced != 0 {
		return true
	}
	control, varies := w.controls[prod.Offset]
	return varies && w.differsAlike(prod, &control, test)
}

// matchControlOrder returns the control leg's partners for production's elements if it has
// them in another order, and otherwise nil. Compared by position, nearly all of their leaves
// would be noise and any answer would pass, so such leaves are only marked as displaced.
func (w *Walker) matchControlOrder(l *level, prod *Node) []int {
	if w.inDryRun || w.inShuffled || min(len(l.prod), len(l.test)) == 0 || max(len(l.prod), len(l.test)) < 2 {
		return nil
	}
	var partners []int
	var key string
	if w.budget > 0 {
		w.withNestedUnordered(l, func() { partners, key = w.reorderedPartners(l, prod) })
	}
	if w.budget <= 0 {
		w.inShuffled = true // their order is unknown, so they excuse nothing
		return nil
	}
	if partners != nil {
		w.marks[prod.Offset] |= shuffled
		w.shuffleKeys[prod.Offset] = key
		w.inShuffled = true
		w.compareByPosition(prod, l)
		w.inShuffled = false
	}
	return partners
}

// anyOrder is the rule that withNestedUnordered applies. Arrays under it use quick matching.
var anyOrder = &Rule{Unordered: true}

// withNestedUnordered calls search in a dry run, with all arrays inside l's elements treated
// as unordered. Otherwise an element whose own arrays are shuffled would match nothing.
func (w *Walker) withNestedUnordered(l *level, search func()) {
	saved := l.scope.unordered
	l.scope.unordered = anyOrder
	w.dryRun(search)
	l.scope.unordered = saved
}

// reorderedPartners returns a match of the elements that leaves clearly fewer differences
// than matching by position, or nil if there is none. It tries key fields first, since they
// work however noisy the elements are, and returns the key that it used.
func (w *Walker) reorderedPartners(l *level, prod *Node) (best []int, key string) {
	positional := w.dryRun(func() { w.compareByPosition(prod, l) }).changed
	if positional == 0 {
		return nil, ""
	}
	least, aligned := positional, false
	for _, field := range w.keyFields(l) {
		partners := w.matchByKey(l, []string{field})
		if slices.Equal(partners, indexes(len(partners))) {
			aligned = true
			continue
		}
		changed := w.dryRun(func() {
			for i, j := range partners {
				if j == unmatched { // as if all of it had changed
					w.enter(l.element(l.prod, i))
					w.totals.changed += w.countLeaves(&l.prod[i]).all
					w.leave()
				} else {
					w.compareAt(l.element(l.prod, i), &l.prod[i], &l.test[j])
				}
			}
		}).changed
		if changed < least {
			best, key, least = partners, field, changed
		}
	}
	if best != nil || aligned {
		return best, key
	}
	// A few elements can match by chance.
	if partners, moved := w.matchAnyOrder(l, prod); 2*(positional-moved.changed) >= min(len(l.prod), positional) {
		return partners, ""
	}
	return nil, ""
}

// partnersIfDifferent matches the elements of an array that the control leg shuffled. It
// returns nil if the test path has the same elements as production, in any order.
func (w *Walker) partnersIfDifferent(l *level, prod *Node) []int {
	var partners []int
	if key := w.shuffleKeys[prod.Offset]; key != "" {
		partners = w.matchByKey(l, []string{key})
	} else {
		w.withNestedUnordered(l, func() { partners = w.matchAll(l, false) })
	}
	if !w.dryRun(func() { w.compareByPartner(prod, l, partners) }).over {
		return nil
	}
	return partners
}
