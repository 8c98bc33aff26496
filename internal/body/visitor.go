package body

// A Visitor is shown a body's tree, in the order of its text. What it is given is valid only
// during the call.
type Visitor interface {
	// Open starts a child of the open node, or of the root.
	Open(*Node)
	// Text adds to the text of the open node.
	Text(Value)
	// Close ends the open node.
	Close()
	// Aside shows text that is not in the tree, such as a comment. isName says that it is only
	// the name of a node, as in an end tag or a table's header.
	Aside(s Span, isName bool)
}

// A Node is a member of an object, or an element of an array.
type Node struct {
	Name  []byte // nil for an element of an array
	Key   Span   // where the name stands; empty if that is elsewhere, or if the format fixes the name
	Attrs []Attr

	Null    bool    // it is null if it has no content
	String  bool    // its text is no number, whatever it looks like
	Spacing Spacing // of its text
}

// An Attr is an attribute of a Node. Its spans are empty if the text only implies it, and its Key
// if the format fixes the name.
type Attr struct {
	Name []byte // nil if it is not in the tree
	Key  Span
	Value
}

// A Value is a piece of a body's text, and what it means.
type Value struct {
	Span
	Text []byte
}

// A Span is text[Start:End], which is escaped as its Codec says.
type Span struct {
	Start, End int
	Codec      Codec
}

// A Spacing says which white space in a text counts.
type Spacing uint8

// The spacings.
const (
	KeepSpace     Spacing = iota
	CollapseSpace         // a run of it is one space, and none at the ends
	TrimLines             // each line that is not blank is a text of its own, without its indentation
)

// valueAt returns the Value of text[start:end].
func valueAt(text []byte, start, end int, c Codec) Value {
	v := Value{Span{start, end, c}, text[start:end]}
	if c.HasEscapes(v.Text) {
		v.Text = c.Decode(nil, v.Text)
	}
	return v
}

// visitLeaf shows v a node that has only a value.
func visitLeaf(v Visitor, n *Node, value Value) {
	v.Open(n)
	v.Text(value)
	v.Close()
}
