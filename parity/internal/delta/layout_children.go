package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// children returns the entries below a container, in production's order. In markup they are its
// attributes and elements, with no entry for the implicit array of a name.
func (w *rowWriter) children(parent *entry, kind Type, covering []Mark) []entry {
	entries := w.matched(parent, kind, covering)
	if kind == Object && w.syntax.isMarkup() {
		members := entries
		entries = make([]entry, 0, len(members))
		for _, m := range members {
			entries = w.appendMember(entries, m)
		}
		w.number(entries, members, parent)
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.gap != nil }) { // they were matched by position
		return entries
	}
	return inProductionsOrder(entries)
}

// matched pairs the children of two containers as the comparison did.
func (w *rowWriter) matched(parent *entry, kind Type, covering []Mark) []entry {
	var prods, tests []Node
	if parent.prod.Type != Absent {
		prods = w.format.Children(nil, parent.prod)
	}
	if parent.test.Raw == parent.prod.Raw {
		tests = prods
	} else if parent.test.Type != Absent {
		tests = w.format.Children(nil, parent.test)
	}
	var partners []int
	var reordered []Mark // an order that counts marks the elements that are out of place
	if kind == Object {
		partners = matchMembers(prods, tests)
	} else if parent.spot != nil {
		partners = parent.spot.partners
		reordered = slices.DeleteFunc(slices.Clone(parent.spot.marks), func(m Mark) bool { return m.kind != Order || m.Class != Over })
	}

	// An array can have millions of elements, so those that will not be shown get no entries.
	shown := max(len(prods), len(tests))
	var near map[int]bool
	if kind == Array && partners == nil && !w.syntax.isMarkup() && parent.move.hasNoneBelow() {
		shown, near = min(shown, max(w.left, 0)), parent.spot.nearListed()
	}
	entries := make([]entry, 0, shown)
	taken := make([]bool, len(tests))
	add := func(i, j int) {
		e := entry{isMember: kind == Object, prod: absent, test: absent, prodAt: i, testAt: j, covering: covering}
		e.spot = parent.spot.at(spotKey{prod: int32(i), test: int32(j)})
		if j != unmatched {
			e.test, e.name, taken[j] = &tests[j], tests[j].Name, true
			e.move = parent.move.at(moveKey(e.name, j))
			if kind == Object {
				e.move = parent.move.at(moveKey(e.name, -1))
			}
		}
		if i != unmatched {
			e.prod, e.name = &prods[i], prods[i].Name
		}
		if kind == Array && min(i, j) != unmatched && i != j {
			e.heading = reordered
			if len(entries) <= w.left || e.spot != nil {
				e.note = fmt.Sprintf("[%d], which is [%d] on the test path", i, j)
			}
		}
		if at := max(i, j); near == nil || at < shown || near[at] {
			entries = append(entries, e)
			return
		}
		if len(entries) == 0 || entries[len(entries)-1].gap == nil {
			entries = append(entries, entry{gap: new(gap)})
		}
		entries[len(entries)-1].gap.add(&e, w.judged)
	}
	for i := range prods {
		switch {
		case partners != nil:
			add(i, partners[i])
		case i < len(tests):
			add(i, i)
		default:
			add(i, unmatched)
		}
	}
	for j := range tests {
		if !taken[j] {
			add(unmatched, j)
		}
	}
	return entries
}

// appendMember appends a member, or its elements if it is an implicit array.
func (w *rowWriter) appendMember(entries []entry, m entry) []entry {
	m.isMember = m.name != "" || m.isMember
	if !m.prod.Implicit && !m.test.Implicit {
		return append(entries, m)
	}
	covering, heading := m.marks()
	for i, e := range w.matched(&m, Array, covering) {
		e.name, e.isMember = m.name, true
		if e.move == nil && e.testAt == 0 && m.move != nil && len(m.move.marks) == 0 { // a move made the element, and knows of no array
			e.move = m.move
		}
		if i == 0 {
			e.heading, e.note = append(slices.DeleteFunc(slices.Clone(e.heading), func(h Mark) bool { return slices.Contains(heading, h) }), heading...), cmp.Or(e.note, m.note)
			if m.spot != nil && m.spot.hasListed && e.spot == nil && len(m.spot.marks) > 0 {
				e.spot = &spot{hasListed: true}
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// number gives the attributes and elements of a markup element their positions in it. A tree groups
// them by name, and only that of a page says how they were mixed.
func (w *rowWriter) number(entries, members []entry, parent *entry) {
	side := func(element *Node, at func(*entry) *int) {
		rank := make(map[string]int, len(members))
		for i := range members {
			if position := *at(&members[i]); position != unmatched {
				rank[members[i].name] = position
			}
		}
		positions := map[string][]int{}
		if w.format == (Page{}) && element.Type == Object {
			for i, tag := range strings.Fields(orderOf(element).Text) {
				positions[tag] = append(positions[tag], i)
			}
		}
		type place struct{ entry, inPage, member, element int }
		var places []place
		for i := range entries {
			e := &entries[i]
			p := place{i, -1, rank[e.name], *at(e)}
			if p.element == unmatched {
				continue
			}
			if all := positions[e.name]; len(all) > 0 {
				p.inPage = all[min(p.element, len(all)-1)]
			}
			places = append(places, p)
		}
		slices.SortFunc(places, func(a, b place) int {
			return cmp.Or(a.inPage-b.inPage, a.member-b.member, a.element-b.element, a.entry-b.entry)
		})
		for position, p := range places {
			*at(&entries[p.entry]) = position
		}
	}
	side(parent.prod, func(e *entry) *int { return &e.prodAt })
	side(parent.test, func(e *entry) *int { return &e.testAt })
}

// inProductionsOrder sorts siblings. One that only the test path has follows the one that it follows
// there, and any that only production has at that place.
func inProductionsOrder(entries []entry) []entry {
	sorted := true
	for i := range entries {
		sorted = sorted && (entries[i].prodAt == i || entries[i].prodAt == unmatched && entries[i].testAt == i && (i == 0 || entries[i-1].testAt == i-1))
	}
	if sorted {
		return entries
	}
	byProd, byTest := make([]*entry, len(entries)), make([]*entry, len(entries)+1)
	for i := range entries {
		e := &entries[i]
		if e.prodAt != unmatched {
			byProd[e.prodAt] = e
		}
		if e.testAt != unmatched {
			byTest[e.testAt] = e
		}
	}
	ordered := make([]entry, 0, len(entries))
	next := 0 // on the test path, after the last entry that both have
	addTestOnly := func() {
		for ; byTest[next] != nil && byTest[next].prodAt == unmatched; next++ {
			ordered = append(ordered, *byTest[next])
		}
	}
	for _, e := range byProd {
		if e == nil {
			break
		}
		if e.testAt != unmatched {
			addTestOnly()
			next = e.testAt + 1
		}
		ordered = append(ordered, *e)
	}
	addTestOnly()
	return ordered
}
