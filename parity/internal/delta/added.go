package delta

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/body"
)

// atField reports whether the current node is a member of an object. An element's text, namespace
// and nil say what the element is, and are no fields.
func (w *Walker) atField() bool {
	if len(w.path) == 0 {
		return false
	}
	last := w.path[len(w.path)-1]
	return last.index < 0 && last.name != body.TextName && (!last.attribute || last.name != "@xmlns" && last.name != "@xsi:nil")
}

// atNewField reports whether the current node is a field whose name production's object lacks.
func (w *Walker) atNewField() bool {
	if !w.atField() {
		return false
	}
	parent := w.levels[len(w.path)-1]
	if parent.prodNames == nil {
		parent.prodNames = make(map[string]bool, len(parent.prod))
		for i := range parent.prod {
			parent.prodNames[parent.prod[i].Name] = true
		}
	}
	return !parent.prodNames[w.path[len(w.path)-1].name]
}

// A census counts the nodes at each path within production's elements of an array. It tells
// signatures which fields the test path may have added.
type census struct {
	nodes    map[uint64]int // by the hash of a path
	counting bool
}

// takeCensus counts the nodes of the chosen elements, if a rule allows added fields in them.
func (w *Walker) takeCensus(elements []Node, chosen []int) {
	s := &w.level().scope
	if s.allowAdded != nil || slices.ContainsFunc(s.cursors, func(c cursor) bool { return c.rule.AllowAdded }) {
		w.census = census{map[uint64]int{}, true}
		w.signatures(elements, chosen)
		w.census.counting = false
	}
}

// mayBeNewField reports whether a rule allows the current node to be added, and some of
// production's elements lack it. Two elements can then agree although only one has it.
func (w *Walker) mayBeNewField(parentHash, pathHash uint64) bool {
	nodes := w.census.nodes
	return w.level().scope.allowAdded != nil && w.atField() && (nodes[pathHash] == 0 || nodes[pathHash] < nodes[parentHash])
}

// withoutNewAttributes returns the text of a markup element where production's have only text,
// and otherwise n.
func (w *Walker) withoutNewAttributes(n *Node, pathHash uint64) *Node {
	if !n.Untyped || n.Type != Object || w.census.nodes[mix(pathHash, xxhash.Sum64String(body.TextName))] > 0 {
		return n
	}
	members := budgetedFormat{w}.Children(nil, n)
	if i := slices.IndexFunc(members, func(m Node) bool { return m.Name == body.TextName }); i >= 0 {
		return w.unwrap(&members[i])
	}
	return n
}
