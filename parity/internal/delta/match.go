package delta

import (
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
)

// Matching only chooses which children to compare with each other. They are then compared in
// full, so a poor match can raise a false alarm but never hide a difference.
//
// A match is a slice of partners: for each of production's children, the index of a test
// child or unmatched. A nil slice matches by position.

const unmatched = -1

func noPartners(n int) []int { return slices.Repeat([]int{unmatched}, n) }

// matchMembers matches members by key, and repeated keys in order. It returns nil if they
// already match by position.
func matchMembers(prod, test []Node) []int {
	aligned := true
	for i := 0; aligned && i < min(len(prod), len(test)); i++ {
		aligned = prod[i].Name == test[i].Name
	}
	if aligned {
		return nil
	}
	return matchInOrder(len(prod), len(test),
		func(i int) string { return withoutKind(prod[i].Name) },
		func(j int) string { return withoutKind(test[j].Name) })
}

// matchInOrder matches production's nth child with a given label to the test path's nth
// child with that label.
func matchInOrder(prods, tests int, prodLabel, testLabel func(int) string) []int {
	first, next := make(map[string]int, tests), noPartners(tests)
	for j := tests - 1; j >= 0; j-- {
		label := testLabel(j)
		if later, ok := first[label]; ok {
			next[j] = later
		}
		first[label] = j
	}
	partners := noPartners(prods)
	for i := range partners {
		label := prodLabel(i)
		if j, ok := first[label]; ok && j != unmatched {
			partners[i] = j
			first[label] = next[j]
		}
	}
	return partners
}

// matchElements matches the elements of a keyed or unordered array. Elements with the same
// key, or with none, match in order unless the array is also unordered.
func (w *Walker) matchElements(l *level) []int {
	if len(l.prod) == 0 || len(l.test) == 0 {
		return nil
	}
	if l.scope.keyed == nil {
		return w.matchAll(l, l.scope.unordered == anyOrder)
	}
	if l.scope.unordered == nil {
		return w.matchByKey(l, l.scope.keyed.Key)
	}
	prodKeys, testKeys := w.keysOf(l.prod, l.scope.keyed.Key), w.keysOf(l.test, l.scope.keyed.Key)
	prods, tests := groupByKey(prodKeys), groupByKey(testKeys)
	m := newMatcher(w, l)
	for i, key := range prodKeys {
		if group := prods[key]; group[0] == i {
			m.match(slices.Clone(group), tests[key])
		}
	}
	return m.partners
}

func (w *Walker) matchByKey(l *level, fields []string) []int {
	prodKeys, testKeys := w.keysOf(l.prod, fields), w.keysOf(l.test, fields)
	return matchInOrder(len(prodKeys), len(testKeys),
		func(i int) string { return prodKeys[i] },
		func(j int) string { return testKeys[j] })
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func groupByKey(keys []string) map[string][]int {
	groups := make(map[string][]int, len(keys))
	for i, key := range keys {
		groups[key] = append(groups[key], i)
	}
	return groups
}

// keysOf returns a string for each element. Two strings are equal if the elements have equal
// values in the fields.
func (w *Walker) keysOf(elements []Node, fields []string) []string {
	keys := make([]string, len(elements))
	var members []Node
	var key []byte
	for i := range elements {
		members, key = members[:0], key[:0]
		if elements[i].Type == Object {
			members = w.format.Children(members, &elements[i])
		}
		w.enter(w.level().element(elements, i))
		for _, field := range fields {
			value, to := absent, step{name: field, index: -1}
			if at := slices.IndexFunc(members, func(m Node) bool { return m.Name == field || m.Untyped && m.Name == body.AttributePrefix+field }); at >= 0 {
				value, to = w.unwrap(&members[at]), stepTo(&elements[i], members, at)
			}
			w.enter(to)
			s := &w.level().scope
			normalized := w.asKey(s, value)
			if s.numeric != nil && s.mayAgreeByRule(&normalized) {
				w.noteHidden(s.numeric, value.Text)
			}
			w.leave()
			key = w.appendCanonical(key, &normalized, keyDepth)
		}
		w.leave()
		keys[i] = string(key)
	}
	return keys
}

// asKey normalizes n, so that values that a numeric or optional rule makes equal give the
// same key.
func (w *Walker) asKey(s *scope, n *Node) Node {
	if both, ok := w.numberOfToken(s, n); ok {
		return Node{Type: String, Text: both}
	}
	if number, ok := s.number(n); ok {
		return Node{Type: Number, Text: number}
	}
	if s.optional != nil && n.Type == Null {
		return Node{}
	}
	return *n
}

// keyDepth is how many levels of a key that is a container are normalized. Deeper levels are
// compared as text.
const keyDepth = 3

func (w *Walker) appendCanonical(key []byte, n *Node, depth int) []byte {
	text := withoutKind(n.Text)
	switch {
	case n.Type == Number:
		text = payload.CanonicalNumber(text)
	case n.container() && depth > 0:
		children := w.format.Children(nil, n)
		slices.SortStableFunc(children, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
		var inner []byte
		for i := range children {
			inner = w.appendCanonical(strconv.AppendQuote(inner, children[i].Name), &children[i], depth-1)
		}
		text = string(inner)
	}
	key = strconv.AppendInt(append(key, byte(n.Type)), int64(len(text)), 10)
	return append(append(key, ':'), text...)
}
