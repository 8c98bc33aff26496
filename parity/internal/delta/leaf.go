package delta

import (
	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// classOf returns what the scalar at the current node is, as far as that matters for a delta.
func (w *Walker) classOf(n *Node) leaf.Class {
	switch {
	case n.Type == Number:
		return leaf.Of(w.nameAt(len(w.path)), []byte(n.Text), leaf.Number)
	case n.Type != String || n.Text == "" || !ascii.IsDigit(n.Text[len(n.Text)-1]) || w.label != "": // a header is text
		return leaf.Other
	}
	return leaf.Of(w.nameAt(len(w.path)), []byte(n.Text), leaf.String)
}

// nameAt returns what the keys of the first depth steps say. Few nodes need that, so it is worked
// out when asked for, and kept in the scope.
func (w *Walker) nameAt(depth int) leaf.Name {
	s := &w.levels[depth].scope
	if depth == 0 || s.isNamed {
		return s.name
	}
	parent, to := w.nameAt(depth-1), w.path[depth-1]
	key := func() leaf.Key { return w.describeKey(payload.Truncate(to.name, maxPath)).Key }
	switch {
	case to.implicit && to.name == "", to.repeats && to.name == body.TextName:
		s.name = parent
	case to.index >= 0 && !to.implicit:
		s.name = parent.Element()
	case w.format == (Page{}) && !to.attribute:
		s.name = parent.Label(key())
	case to.repeats:
		s.name = parent.Wrapped(key())
	default:
		s.name = parent.Member(key())
	}
	s.isNamed = true
	return s.name
}
