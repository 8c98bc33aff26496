package delta

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

const (
	// The budget is how many bytes may be read to match the unordered arrays of one pair of
	// bodies. It grows with their size, and each tried match has a fixed extra cost.
	baseBudget    = 16 << 20
	budgetPerByte = 32
	costPerTry    = 64

	// maxSearch is the most test elements among which every possible match is tried.
	maxSearch = 256
)

// A matcher matches the elements of an unordered array. It looks for a test element for each
// of production's that agrees with it under the rules, within the threshold.
type matcher struct {
	w            *Walker
	l            *level
	partners     []int // for each of production's elements, the index of its test element
	testPartners []int // for each test element, the index of production's
	quick        bool  // only sort and merge, and skip the exhaustive search
}

func newMatcher(w *Walker, l *level) *matcher {
	return &matcher{w: w, l: l, partners: noPartners(len(l.prod)), testPartners: noPartners(len(l.test))}
}

// matchAll matches all elements of l, and returns the partner of each of production's.
func (w *Walker) matchAll(l *level, quick bool) []int {
	m := newMatcher(w, l)
	m.quick = quick
	m.match(indexes(len(l.prod)), indexes(len(l.test)))
	return m.partners
}

func (m *matcher) link(i, j int) { m.partners[i], m.testPartners[j] = j, i }

// match matches as many as it can of the elements with the given indexes.
func (m *matcher) match(prods, tests []int) {
	if len(tests) == 0 {
		return
	}
	if len(prods) == 1 && len(tests) == 1 {
		m.link(prods[0], tests[0])
		return
	}
	m.w.takeCensus(m.l.prod, prods)
	p, t := m.w.signatures(m.l.prod, prods), m.w.signatures(m.l.test, tests)
	m.w.census = census{}
	for ps, ts := range sameShapes(p, t) {
		m.matchShape(ps, ts)
	}

	// The remaining elements differ. Match them anyway, so that a report can name the field
	// that changed and not just a missing element.
	p, t = withoutPartner(p, m.partners), withoutPartner(t, m.testPartners)
	for ps, ts := range sameShapes(p, t) {
		m.linkNearest(ps, ts)
	}
	p, t = withoutPartner(p, m.partners), withoutPartner(t, m.testPartners)
	byIndex := func(a, b signature) int { return a.index - b.index }
	slices.SortFunc(p, byIndex)
	slices.SortFunc(t, byIndex)
	m.linkNearest(p, t)
	if m.w.budget < 0 {
		m.w.addNote(m.l.scope.unordered, GaveUp)
	}
}

// sameShapes yields, for each shape that both sorted lists have, their signatures with that
// shape.
func sameShapes(p, t []signature) iter.Seq2[[]signature, []signature] {
	return func(yield func(p, t []signature) bool) {
		for len(p) > 0 && len(t) > 0 {
			shape := min(p[0].shape, t[0].shape)
			var np, nt int
			for np < len(p) && p[np].shape == shape {
				np++
			}
			for nt < len(t) && t[nt].shape == shape {
				nt++
			}
			if np > 0 && nt > 0 && !yield(p[:np], t[:nt]) {
				return
			}
			p, t = p[np:], t[nt:]
		}
	}
}

// withoutPartner returns the signatures of the elements that are not matched yet.
func withoutPartner(signatures []signature, matches []int) []signature {
	var left []signature
	for _, s := range signatures {
		if matches[s.index] == unmatched {
			left = append(left, s)
		}
	}
	return left
}

// matchShape matches the elements that agree, among elements of one shape, which can differ
// only in their loose leaves. It tries three methods, from the fastest to the slowest.
func (m *matcher) matchShape(p, t []signature) {
	identical := func(a, b signature) bool { return a.whole == b.whole }
	fits := func(a, b signature) bool { return identical(a, b) || m.agrees(a, b) }

	// If each element has one loose leaf, matching in sorted order is optimal.
	if len(p) == len(t) && (len(p) == 1 || slices.EqualFunc(p, t, fits)) {
		for n := range p {
			m.link(p[n].index, t[n].index)
		}
		return
	}
	m.merge(p, t, identical)
	m.merge(withoutPartner(p, m.partners), withoutPartner(t, m.testPartners), m.agrees)

	leftP, leftT := withoutPartner(p, m.partners), withoutPartner(t, m.testPartners)
	if m.quick || len(leftP) == 0 || len(leftT) == 0 {
		return
	}
	if len(t) > maxSearch {
		t = leftT
		if len(t) > maxSearch {
			m.w.addNote(m.l.scope.unordered, GaveUp)
			return
		}
	}
	// visited is not cleared after a failed search: until the matching changes, no other
	// search could succeed through those elements either.
	visited := make([]bool, len(t))
	for _, s := range leftP {
		if m.w.budget > 0 && m.augment(s.index, t, visited) {
			clear(visited)
		}
	}
}

// merge walks two sorted lists side by side, and links the elements for which fits is true.
func (m *matcher) merge(p, t []signature, fits func(a, b signature) bool) {
	for len(p) > 0 && len(t) > 0 {
		switch {
		case fits(p[0], t[0]):
			m.link(p[0].index, t[0].index)
			p, t = p[1:], t[1:]
		case compareSignatures(p[0], t[0]) < 0:
			p = p[1:]
		default:
			t = t[1:]
		}
	}
}

// augment finds production's element i a partner among t, moving others to
// other partners if it must (Kuhn's algorithm for bipartite matching).
func (m *matcher) augment(i int, t []signature, visited []bool) bool {
	for n, s := range t {
		if visited[n] || !m.agrees(signature{index: i}, s) {
			continue
		}
		visited[n] = true
		if rival := m.testPartners[s.index]; rival == unmatched || m.augment(rival, t, visited) {
			m.link(i, s.index)
			return true
		}
	}
	return false
}

// linkNearest matches elements until one side has none left. If there are few, it matches
// the most similar first, and otherwise it matches them in order.
func (m *matcher) linkNearest(p, t []signature) {
	const maxTries = 32 * 32
	if tries := len(p) * len(t); m.quick || tries <= 1 || tries > maxTries {
		for n := range min(len(p), len(t)) {
			m.link(p[n].index, t[n].index)
		}
		return
	}
	type option struct {
		i, j int
		cost float64
	}
	options := make([]option, 0, len(p)*len(t))
	for _, a := range p {
		for _, b := range t {
			options = append(options, option{a.index, b.index, m.tryMatch(a.index, b.index).sum})
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.cost, b.cost) })
	for _, o := range options {
		if m.partners[o.i] == unmatched && m.testPartners[o.j] == unmatched {
			m.link(o.i, o.j)
		}
	}
}

func (m *matcher) agrees(prod, test signature) bool { return !m.tryMatch(prod.index, test.index).over }

// tryMatch compares two elements in a dry run. Once the budget is spent, no elements agree.
func (m *matcher) tryMatch(i, j int) totals {
	w := m.w
	w.budget -= costPerTry + len(m.l.prod[i].Raw) + len(m.l.test[j].Raw)
	if w.budget < 0 {
		return totals{sum: math.Inf(1), over: true}
	}
	return w.dryRun(func() { w.compareAt(m.l.element(m.l.prod, i), &m.l.prod[i], &m.l.test[j]) })
}

// dryRun calls walk and returns its totals. It records no findings, and leaves the Walker's
// totals unchanged.
func (w *Walker) dryRun(walk func()) totals {
	before, inDryRun := w.totals, w.inDryRun
	w.totals, w.inDryRun = totals{}, true
	walk()
	found := w.totals
	w.totals, w.inDryRun = before, inDryRun
	return found
}
