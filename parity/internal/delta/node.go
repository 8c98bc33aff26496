package delta

import (
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Type is the JSON type of a Node.
type Type uint8

// The types. The zero Type, Absent, is that of a missing value.
const (
	Absent Type = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A Node is one value of a body. It refers to the body's text, and does not copy it.
type Node struct {
	Type     Type
	Untyped  bool // it is not in JSON, so a number is only text that looks like one
	Implicit bool // it is an Array only because its name might repeat in a Markup body
	Offset   int  // where it starts in its body

	Name string // its key, decoded, if it is a member of an object; see also Page
	Raw  string // its text in the body; nodes with the same Raw are equal
	Text string // a scalar's content: decoded text, or a number as JSON spells it
}

func (n *Node) container() bool { return n.Type >= Array }

// realType returns the type that n had before redaction, if its token tells.
func (n *Node) realType() Type {
	if n.Type == String && payload.IsHiddenNumber(n.Text) {
		return Number
	}
	return n.Type
}

func sameType(a, b *Node) bool {
	x, y := a.realType(), b.realType()
	return x == y || (a.Untyped || isPersonal(a) || isPersonal(b)) && min(x, y) == Number && max(x, y) == String
}

// isPersonal reports whether n is a token of a personal kind, which may stand for a number or a string.
func isPersonal(n *Node) bool {
	t, ok := payload.ParseToken(n.Text)
	return ok && !kind.Named(t.Kind).IsShape()
}

// A Format parses the containers of one kind of body. It is all that a Walker knows about a
// body's syntax.
type Format interface {
	// Children appends the members or elements of parent to nodes, in order.
	Children(nodes []Node, parent *Node) []Node
}
