package delta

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

func sameType(a, b *Node) bool {
	return a.Type == b.Type || a.Untyped && min(a.Type, b.Type) == Number && max(a.Type, b.Type) == String
}

// A Format parses the containers of one kind of body. It is all that a Walker knows about a
// body's syntax.
type Format interface {
	// Children appends the members or elements of parent to nodes, in order.
	Children(nodes []Node, parent *Node) []Node
}
