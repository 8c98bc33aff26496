// Package delta measures how far two bodies are apart, leaf by leaf, under a
// set of rules. It knows nothing of pairs, clients or how bodies are written.
package delta

import (
	"math/big"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Walker compares bodies, one pair of them at a time. It keeps its memory
// from one comparison to the next, and is not safe for concurrent use.
type Walker struct {
	threshold limit
	mean      bool
	keys      map[string]keyFacts

	format Format
	levels []*level
	path   []step // from the root to where the walk stands
	totals totals
	parts  []fraction // the deltas strictly between 0 and 1, for an exact mean
	out    Outcome

	trying bool // only the totals count: elements are being tried for a match
	effort int  // the bytes that matching and expressions may still read
}

// A level is the working memory of the walk at one depth.
type level struct {
	scope      scope
	prod, test []Node
}

type totals struct {
	leaves int // complete only for a mean
	ones   int
	sum    float64
	over   bool // some leaf is over the threshold
}

// NewWalker returns a Walker that judges a pair of bodies by its worst leaf, or
// by the mean of its leaves.
func NewWalker(threshold *big.Rat, mean bool) *Walker {
	value, _ := threshold.Float64()
	return &Walker{threshold: limit{threshold, value}, mean: mean, keys: map[string]keyFacts{}}
}

// Compare walks two bodies that are nested no deeper than payload.MaxDepth. The
// Outcome is valid until the Walker is used again.
func (w *Walker) Compare(format Format, prod, test Node, rules []*Rule) *Outcome {
	w.reset(format, rules)
	w.effort = baseEffort + effortPerByte*(len(prod.Raw)+len(test.Raw))
	w.compare(&prod, &test)
	w.out.Delta, w.out.Over = w.out.worst.value, w.totals.over
	if w.mean {
		w.out.Delta, w.out.Over = w.threshold.mean(&w.totals, w.parts)
	}
	return &w.out
}

// Whole gives the Outcome of a pair that differs as a whole, for a reason of the
// given kind, or that does not differ if kind is empty.
func (w *Walker) Whole(kind Kind, prod, test Node) *Outcome {
	w.reset(nil, nil)
	if kind != "" {
		w.record(differ, 1, kind, &prod, &test)
	}
	w.out.Delta, w.out.Over = w.out.worst.value, w.totals.over
	return &w.out
}

func (w *Walker) reset(format Format, rules []*Rule) {
	w.format, w.totals, w.parts = format, totals{}, w.parts[:0]
	w.out = Outcome{Causes: w.out.Causes[:0], Notes: w.out.Notes[:0], place: w.out.place[:0], walker: w}
	root := &w.level().scope
	*root = scope{cursors: root.cursors[:0]}
	for _, r := range rules {
		if r.Path.At(payload.Root) {
			root.apply(r)
		}
		root.cursors = append(root.cursors, cursor{r, payload.Root})
	}
}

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
	if parent.Type == Object {
		return step{children[i].Name, -1}
	}
	return step{index: i}
}

var absent = &Node{}

// compare scores the place where the walk stands. The first case that fits decides:
//
//   - what a rule ignores has no leaves;
//   - what is on one side only has a delta of 1 for each of its leaves;
//   - an equal rule answers for the place that it names, or for each leaf below;
//   - containers of one type are compared child by child;
//   - two scalars are compared by their values;
//   - anything else has changed its type, and each leaf of either side has a 1.
func (w *Walker) compare(prod, test *Node) {
	s := &w.level().scope
	switch {
	case s.ignore:
	case prod.Raw == test.Raw && !s.mayRejectEqual():
		if w.mean && prod.Type != Absent {
			w.totals.leaves += w.count(prod).all
		}
	case test.Type == Absent:
		w.oneSided(Missing, prod, prod, test)
	case prod.Type == Absent:
		w.oneSided(Added, test, prod, test)
	case s.equal != nil && w.byExpression(s, prod, test):
	case prod.container() && prod.Type == test.Type:
		w.children(prod, test)
	case !prod.container() && !test.container():
		d, kind := w.scalars(s, prod, test)
		w.record(d, 1, kind, prod, test)
	default:
		p, t := w.count(prod), w.count(test)
		leaves := p.all + t.all
		if p.leaf && t.leaf {
			leaves = 1 // both have the same path
		}
		w.record(differ, max(leaves, 1), Retyped, prod, test)
	}
}

func (w *Walker) compareAt(to step, prod, test *Node) {
	w.enter(to)
	w.compare(prod, test)
	w.leave()
}

func (w *Walker) oneSided(kind Kind, present, prod, test *Node) {
	if present.Type == Absent {
		return
	}
	n := w.count(present)
	w.totals.leaves += n.optional
	if n.all > n.optional {
		w.record(differ, n.all-n.optional, kind, prod, test)
	}
}

func (w *Walker) children(prod, test *Node) {
	l := w.level()
	l.prod, l.test = w.format.Children(l.prod[:0], prod), w.format.Children(l.test[:0], test)
	if w.trying {
		w.effort -= len(prod.Raw) + len(test.Raw)
	}
	ones := w.totals.ones

	var partners []int // nil matches by position
	switch {
	case prod.Type == Object:
		partners = matchMembers(l.prod, l.test)
	case l.scope.keyed != nil || l.scope.unordered != nil:
		partners = w.matchElements(l)
	}
	if partners == nil {
		w.byPosition(prod, l)
	} else {
		w.byPartner(prod, l, partners)
	}

	// An empty container is a leaf, which the other side has or lacks.
	if len(l.prod) == 0 || len(l.test) == 0 {
		w.totals.leaves++
		if w.totals.ones > ones {
			w.totals.ones++
			w.totals.sum++
		}
	}
}

func (w *Walker) byPosition(parent *Node, l *level) {
	for i := range l.prod {
		test := absent
		if i < len(l.test) {
			test = &l.test[i]
		}
		w.compareAt(stepTo(parent, l.prod, i), &l.prod[i], test)
	}
	for j := len(l.prod); j < len(l.test); j++ {
		w.compareAt(stepTo(parent, l.test, j), absent, &l.test[j])
	}
}

// byPartner compares each child of production's with the test child at its
// index in partners, or with nothing if that is unmatched.
func (w *Walker) byPartner(parent *Node, l *level, partners []int) {
	taken := make([]bool, len(l.test))
	for i, j := range partners {
		test := absent
		if j != unmatched {
			test, taken[j] = &l.test[j], true
		}
		w.compareAt(stepTo(parent, l.prod, i), &l.prod[i], test)
	}
	for j := range l.test {
		if !taken[j] {
			w.compareAt(stepTo(parent, l.test, j), absent, &l.test[j])
		}
	}
}

// A leafCount counts the leaves at or below a node that no rule ignores.
type leafCount struct {
	all      int
	optional int  // the nulls among them that may as well be missing
	leaf     bool // the node is itself a leaf
}

func (w *Walker) count(n *Node) leafCount {
	l := w.level()
	if l.scope.ignore {
		return leafCount{}
	}
	if n.container() {
		l.prod = w.format.Children(l.prod[:0], n)
	}
	if !n.container() || len(l.prod) == 0 {
		c := leafCount{all: 1, leaf: true}
		if n.Type == Null && l.scope.optional {
			c.optional = 1
		}
		return c
	}
	var c leafCount
	for i := range l.prod {
		w.enter(stepTo(n, l.prod, i))
		below := w.count(&l.prod[i])
		w.leave()
		c.all, c.optional = c.all+below.all, c.optional+below.optional
	}
	return c
}
