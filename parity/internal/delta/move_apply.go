package delta

import (
	"slices"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
)

// A source is the end of one way along a move's test path. It may have no value: the arrays and
// elements on the way are moved all the same, so that their number still counts.
type source struct {
	move   *plannedMove
	anchor *branch
	keys   []childKey // what each wildcard below the anchor matched
	slot   **branch   // holds value
	value  *branch
	empty  *branch // the container in which the next wildcard matched nothing
}

// rearrange finds all values before it moves any, so each test path means a place in the body as
// it came, and two fields can swap.
func rearrange(format Format, root Node, moves []plannedMove) *rearrangement {
	t := &rearrangement{format: format, markup: format == Markup{} || format == Page{}}
	t.top = t.newContainer(Array)
	t.top.children = []*branch{{Node: root}}
	var sources []source
	for i := range moves {
		sources = t.find(sources, source{move: &moves[i]}, t.top, 0)
	}
	for _, s := range sources {
		if s.value != nil {
			*s.slot = &branch{Node: Node{Name: s.value.Name}}
		}
	}
	// A container must be in its place before anything is put into it.
	slices.SortStableFunc(sources, func(a, b source) int { return len(a.move.Move.to) - len(b.move.Move.to) })
	for i := range sources {
		t.place(&sources[i])
	}
	return t
}

// find appends the sources below b, to which depth steps have led.
func (t *rearrangement) find(sources []source, s source, b *branch, depth int) []source {
	from := s.move.Move.from
	step := from[depth]
	if depth > s.move.fromAnchor {
		if t.isBare(b) && b.Text == "" {
			t.makeObject(b)
		}
		b.wrapper = b.container()
	}
	t.expand(b)
	if b.Implicit && step.Index < 0 && !step.Wildcard {
		for _, element := range b.children {
			sources = t.find(sources, s, element, depth)
		}
		return sources
	}
	if depth == s.move.fromAnchor {
		s.anchor, s.keys = b, nil
	}
	found := false
	for i, child := range b.children {
		key := childKey{child.Name, -1, b.Implicit}
		if b.Type == Array {
			key.index = i
		}
		if !step.Wildcard && (found || !t.names(step, key)) {
			continue
		}
		found = true
		next := s
		if step.Wildcard {
			next.keys = append(slices.Clip(s.keys), key)
		}
		if depth+1 < len(from) {
			sources = t.find(sources, next, child, depth+1)
		} else if child.movedBy == nil {
			child.movedBy, next.value, next.slot = s.move.Rule, child, &b.children[i]
			sources = append(sources, next)
		}
	}
	if found || s.anchor == nil {
		return sources
	}
	if step.Wildcard && b.container() {
		s.empty = b
	}
	return append(sources, s)
}

func (t *rearrangement) names(step payload.Step, k childKey) bool {
	return step.Index == k.index && (k.index >= 0 || k.name == step.Name || t.markup && k.name == body.AttributePrefix+step.Name)
}

// place follows the move's path from the anchor, as far as the source leads, and puts its value
// there.
func (t *rearrangement) place(s *source) {
	b, keys := s.anchor, s.keys
	steps := s.move.Move.to[s.move.toAnchor:]
	for i, step := range steps {
		key := childKey{name: step.Name, index: step.Index}
		last := i == len(steps)-1
		switch {
		case step.Wildcard && len(keys) > 0:
			key, keys = keys[0], keys[1:]
		case step.Wildcard && s.empty == nil:
			return
		case step.Wildcard && s.empty.Type == Array:
			key.index = 0
		case last && s.value != nil && t.keepsAttribute(s, step):
			key.name = body.AttributePrefix + key.name
		}
		parent := t.open(s, b, key)
		if parent == nil {
			return
		}
		if step.Wildcard {
			parent.wrapper = false
		}
		if step.Wildcard && wildcards(steps[:i]) == len(s.keys) || !step.Wildcard && last && s.value == nil {
			return
		}
		b = t.child(parent, key)
		if step.Wildcard && b.current().Type == Absent {
			b.current().replacement = t.newContainer(Object)
		}
	}
	if s.value != nil {
		t.put(b, s.value)
	}
}

// keepsAttribute reports whether the value is an attribute that both paths name without its @.
func (t *rearrangement) keepsAttribute(s *source, to payload.Step) bool {
	from := s.move.Move.from[len(s.move.Move.from)-1]
	return s.value.Name == body.AttributePrefix+from.Name && to.Name != "" && !isAttribute(&Node{Untyped: true, Name: to.Name})
}

// open returns the container at b's place, in which k can name a child. What is there and cannot
// hold one gives way, unless the source brings nothing: open then returns nil.
func (t *rearrangement) open(s *source, b *branch, k childKey) *branch {
	b = b.current()
	t.expand(b)
	brings := s.value != nil || b == s.anchor && (len(s.keys) > 0 || s.empty != nil)
	switch {
	case b.Implicit && k.index < 0:
		return t.open(s, t.child(b, childKey{}), k)
	case b.Type == k.parentType():
		return b
	case t.isBare(b) && k.index < 0 && (brings || b.Text == ""):
		t.makeObject(b)
		return b
	case !brings && b.Type != Absent && !b.created:
		return nil
	}
	b.wrapper = b.wrapper || b == s.anchor && b.container()
	b.replacement = t.newContainer(k.parentType())
	b.replacement.Implicit, b.replacement.wrapper = k.implicit, true
	return b.replacement
}
