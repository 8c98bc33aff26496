package delta

import (
	"slices"

	"github.com/darkfork/darkfork/internal/body"
)

// A rearrangement is the test path's body as a tree that moves can change. Only the containers
// on their paths are expanded. No value is ever dropped: one that has to give way stays in the
// tree as a leftover.
type rearrangement struct {
	format Format
	markup bool
	top    *branch // an array whose only element is the root
	text   []byte
}

// A branch is a node of a rearrangement. An Absent one holds a place that has no value.
type branch struct {
	Node
	expanded bool
	children []*branch
	byName   map[string]*branch // the first member with each name; nil until it is needed

	wrapper bool  // it is on the way to or from a moved value, and means nothing by itself
	created bool  // the body does not have it
	movedBy *Rule // the rule that took it from its place

	replacement *branch   // has taken its place
	extras      []*branch // were moved to its place by its own rule

	// write sets these.
	prod    *Node // what production has at its place, if it was moved
	omitted bool
}

// A childKey names a member, or an element if index ≥ 0.
type childKey struct {
	name     string
	index    int
	implicit bool // the element is in an implicit array
}

func (k childKey) parentType() Type {
	if k.index < 0 {
		return Object
	}
	return Array
}

func (t *rearrangement) root() *branch { return t.top.children[0] }

// current returns the branch that now has b's place.
func (b *branch) current() *branch {
	for b.replacement != nil {
		b = b.replacement
	}
	return b
}

func (b *branch) isWrapper() bool { return b.wrapper && b.movedBy == nil }

func (t *rearrangement) newContainer(kind Type) *branch {
	return &branch{Node: emptyContainer(kind, t.markup), expanded: true, created: true}
}

func emptyContainer(kind Type, untyped bool) Node {
	raw := "{}"
	if kind == Array {
		raw = "[]"
	}
	return Node{Type: kind, Untyped: untyped, Raw: raw, Text: raw}
}

// expand reads the children of a container.
func (t *rearrangement) expand(b *branch) {
	if b.expanded || !b.container() {
		return
	}
	b.expanded = true
	for _, n := range t.format.Children(nil, &b.Node) {
		b.children = append(b.children, &branch{Node: n})
	}
}

// isBare reports whether b is a markup element that has text at most, and so could have children.
func (t *rearrangement) isBare(b *branch) bool {
	return t.markup && (b.Type == String || b.Type == Number)
}

// makeObject turns a bare element into an object.
func (t *rearrangement) makeObject(b *branch) {
	if b.Text != "" {
		text := b.Node
		text.Name = body.TextName
		b.children = []*branch{{Node: text}}
	}
	name := b.Name
	b.Node, b.expanded = emptyContainer(Object, true), true
	b.Name = name
}

// child returns the place that k names in an expanded container, and adds it if there is none.
func (t *rearrangement) child(b *branch, k childKey) *branch {
	if k.index >= 0 {
		for len(b.children) <= k.index {
			b.children = append(b.children, t.newContainer(Object))
		}
		return b.children[k.index]
	}
	if b.byName == nil {
		b.byName = make(map[string]*branch, len(b.children))
		for _, member := range slices.Backward(b.children) {
			b.byName[member.Name] = member
		}
	}
	if b.byName[k.name] == nil {
		b.byName[k.name] = &branch{Node: Node{Name: k.name}}
		b.children = append(b.children, b.byName[k.name])
	}
	return b.byName[k.name]
}

// put gives a moved value the place of b. Markup elements that one rule brings from several
// places become repeats of one element.
func (t *rearrangement) put(b, value *branch) {
	switch b = b.current(); {
	case b.movedBy != value.movedBy:
		b.replacement = value
	case b.Implicit && value.Implicit:
		t.expand(b)
		t.expand(value)
		b.children = append(b.children, value.children...)
	default:
		b.extras = append(b.extras, value)
	}
}
