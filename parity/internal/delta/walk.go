package delta

import "cmp"

// level returns the level of the current node.
func (w *Walker) level() *level {
	if len(w.path) == len(w.levels) {
		w.levels = append(w.levels, new(level))
	}
	return w.levels[len(w.path)]
}

func (w *Walker) enter(to step) {
	parent := &w.level().scope
	w.path = append(w.path, to)
	w.level().scope.descend(parent, to)
}

func (w *Walker) leave() { w.path = w.path[:len(w.path)-1] }

func stepTo(parent *Node, children []Node, i int) step {
	if child := &children[i]; parent.Type == Object {
		return step{name: child.Name, index: -1, attribute: isAttribute(child), repeats: child.Implicit}
	}
	return step{name: children[i].Name, index: i, implicit: parent.Implicit}
}

// element returns the step to one of l's elements.
func (l *level) element(elements []Node, i int) step {
	return step{name: elements[i].Name, index: i, implicit: l.implicit}
}

var absent = &Node{}

// compare scores the current node. The first case that applies decides:
//
//   - a node that a rule ignores has no leaves, nor has a new field that a rule allows;
//   - a node under a hidden key differs if a rule that may name that key could fail it;
//   - a node on one side only has a delta of 1 for each of its leaves;
//   - an equal rule decides for the node that it matches, or for each leaf below;
//   - containers of the same type are compared child by child;
//   - two scalars are compared by value;
//   - anything else has changed its type, and each leaf of either side has a delta of 1.
func (w *Walker) compare(prod, test *Node) {
	s := &w.level().scope
	switch {
	case s.ignore != nil:
		w.listHidden(s.ignore, prod, test)
	case w.compareUnderHiddenKey(prod, test):
	case prod.Raw == test.Raw && !s.mayRejectEqual():
		if w.mean && prod.Type != Absent {
			w.totals.leaves += w.countLeaves(prod).all
		}
	case test.Type == Absent:
		w.compareOneSided(Missing, prod, prod, test)
	case prod.Type == Absent && s.allowAdded != nil && w.atNewField():
		w.listHidden(s.allowAdded, prod, test)
	case prod.Type == Absent:
		w.compareOneSided(Added, test, prod, test)
	case s.equal != nil && w.compareByExpression(s, prod, test):
	case prod.container() && prod.Type == test.Type:
		w.compareChildren(prod, test)
	case !prod.container() && !test.container():
		d, kind, by := w.compareScalars(s, prod, test)
		w.record(d, 1, kind, prod, test)
		w.listHidden(by, prod, test)
	case isBareElement(prod, test):
		w.compareChildren(asObject(prod), test)
	case isBareElement(test, prod):
		w.compareChildren(prod, asObject(test))
	default:
		p, t := w.countLeaves(prod), w.countLeaves(test)
		leaves := p.all + t.all
		if p.leaf && t.leaf {
			leaves = 1 // both have the same path
		}
		w.record(fullDelta, max(leaves, 1), Retyped, prod, test)
	}
}

func (w *Walker) compareAt(to step, prod, test *Node) {
	w.enter(to)
	w.compare(prod, test)
	w.leave()
}

func (w *Walker) compareOneSided(kind Kind, present, prod, test *Node) {
	if present.Type == Absent {
		return
	}
	n := w.countLeaves(present)
	w.totals.leaves += n.optional
	if n.all > n.optional {
		w.record(fullDelta, n.all-n.optional, kind, prod, test)
	} else {
		w.listHidden(n.hiddenBy, prod, test)
	}
}

func (w *Walker) compareChildren(prod, test *Node) {
	l := w.level()
	l.prod = w.format.Children(l.prod[:0], prod)
	if w.format == (JSON{}) {
		l.test = childrenReusing(l.test[:0], test, prod, l.prod)
	} else {
		l.test = w.format.Children(l.test[:0], test)
	}
	if w.inDryRun {
		w.budget -= len(prod.Raw) + len(test.Raw)
	}
	l.implicit = prod.Implicit
	l.mapChecked, l.prodNames = false, nil
	before, inShuffled := w.totals, w.inShuffled

	var partners []int // nil matches by position
	if w.format == (Page{}) && prod.Type == Object {
		w.compareOrder(prod, test)
	} else if w.format == (Page{}) {
		partners = matchByID(l.prod, l.test)
	}
	switch {
	case prod.Type == Object:
		partners = matchMembers(l.prod, l.test)
	case l.scope.keyed != nil || l.scope.unordered != nil:
		partners = w.matchElements(l)
		w.listHiddenOrder(cmp.Or(l.scope.keyed, l.scope.unordered), partners, prod, test)
	case partners != nil:
	case w.pass == controlPass:
		partners = w.matchControlOrder(l, prod)
	case w.marks[prod.Offset]&shuffled != 0 && !w.inShuffled && w.hidingRule == nil && w.budget > 0:
		partners = w.partnersIfDifferent(l, prod)
		w.inShuffled = partners == nil
		if w.inShuffled && w.pass == explainPass && !w.inDryRun {
			partners = w.realign(l, prod, test)
		}
	case w.pass == explainPass && !w.inDryRun && w.hidingRule == nil:
		partners = w.realign(l, prod, test)
	}
	if partners != nil {
		findings := len(w.out.Findings)
		w.compareByPartner(prod, l, partners)
		if prod.Type == Array && w.aligning() {
			w.alignElements(partners, findings)
		}
	} else {
		w.compareByPosition(prod, l)
		if prod.Type == Array && !w.inDryRun && !w.totals.moved {
			w.totals.moved = seemsMoved(l, w.totals.changed-before.changed, w.totals.mismatched-before.mismatched)
		}
	}
	w.inShuffled = inShuffled

	// An empty container is itself a leaf. It differs if the other side has children that
	// count.
	if len(l.prod) == 0 || len(l.test) == 0 {
		w.totals.leaves++
		if w.totals.ones > before.ones {
			w.totals.ones++
			w.totals.sum++
		}
	}
}

// compareChild compares production's child i with the test path's child j. Either may be unmatched.
func (w *Walker) compareChild(parent *Node, l *level, i, j int) {
	prod, test := absent, absent
	var to step
	if j != unmatched {
		test = &l.test[j]
	}
	if i != unmatched {
		prod, to = &l.prod[i], stepTo(parent, l.prod, i)
	} else {
		to = stepTo(parent, l.test, j)
	}
	to.prodAt, to.testAt = int32(i), int32(j)
	w.compareAt(to, prod, test)
}

func (w *Walker) compareByPosition(parent *Node, l *level) {
	for i := range l.prod {
		j := i
		if j >= len(l.test) {
			j = unmatched
		}
		w.compareChild(parent, l, i, j)
	}
	for j := len(l.prod); j < len(l.test); j++ {
		w.compareChild(parent, l, unmatched, j)
	}
}

// compareByPartner compares each of production's children with its partner. Children of
// either side that have no partner are compared with an absent node.
func (w *Walker) compareByPartner(parent *Node, l *level, partners []int) {
	taken := make([]bool, len(l.test))
	for i, j := range partners {
		if j != unmatched {
			taken[j] = true
		}
		w.compareChild(parent, l, i, j)
	}
	for j := range l.test {
		if !taken[j] {
			w.compareChild(parent, l, unmatched, j)
		}
	}
}

// A leafCount counts the leaves at or below a node that no rule ignores.
type leafCount struct {
	all      int
	optional int   // the nulls among them that an optional rule allows to be missing
	leaf     bool  // the node is itself a leaf
	hiddenBy *Rule // a rule that ignores one of the leaves, or makes it optional
}

func (w *Walker) countLeaves(n *Node) leafCount {
	l := w.level()
	if l.scope.ignore != nil {
		return leafCount{hiddenBy: l.scope.ignore}
	}
	if n.container() {
		l.prod = w.format.Children(l.prod[:0], n)
	}
	if !n.container() || len(l.prod) == 0 {
		c := leafCount{all: 1, leaf: true}
		if n.Type == Null && l.scope.optional != nil {
			c.optional, c.hiddenBy = 1, l.scope.optional
		}
		return c
	}
	var c leafCount
	for i := range l.prod {
		w.enter(stepTo(n, l.prod, i))
		below := w.countLeaves(&l.prod[i])
		w.leave()
		c.all += below.all
		c.optional += below.optional
		c.hiddenBy = cmp.Or(c.hiddenBy, below.hiddenBy)
	}
	return c
}
