package delta

import (
	"strings"

	"github.com/darkfork/darkfork/internal/body"
)

// FormatOf returns the Format of the trees that have a shape.
func FormatOf(shape body.Shape) Format {
	switch shape {
	case body.Lines, body.Rows:
		return Cells{}
	case body.Elements:
		return Markup{}
	case body.Page:
		return Page{}
	}
	return JSON{}
}

// Cells is the Format of tables and lines, where a number is only text that looks like one.
type Cells struct{}

// Children implements Format.
func (Cells) Children(nodes []Node, parent *Node) []Node {
	from := len(nodes)
	nodes = JSON{}.Children(nodes, parent)
	for i := from; i < len(nodes); i++ {
		nodes[i].Untyped = true
	}
	return nodes
}

// Markup is the Format of XML and forms. Neither says whether a name may repeat, so every member
// except an attribute is treated as an implicit array. Paths and rules may leave out its index.
type Markup struct{}

// Children implements Format.
func (Markup) Children(nodes []Node, parent *Node) []Node {
	if parent.Implicit && parent.Raw[0] != '[' {
		lone := JSON{}.Root(parent.Raw)
		lone.Offset, lone.Untyped = parent.Offset, true
		return append(nodes, lone)
	}
	from := len(nodes)
	nodes = Cells{}.Children(nodes, parent)
	for i := from; i < len(nodes) && !parent.Implicit; i++ {
		if n := &nodes[i]; !isAttribute(n) {
			n.Type, n.Implicit, n.Text = Array, true, n.Raw
		}
	}
	return nodes
}

func isAttribute(member *Node) bool {
	return member.Untyped && strings.HasPrefix(member.Name, body.AttributePrefix)
}

// unwrap returns the element of an implicit array that has only one, and otherwise n.
func (w *Walker) unwrap(n *Node) *Node {
	if n.Implicit && n.Raw[0] != '[' {
		return &w.format.Children(nil, n)[0]
	}
	return n
}

const textMember = `"` + body.TextName + `":`

// isBareElement reports whether n is an element that lacks only the attributes or children which
// make other an object: <td>5</td> beside <td class="sum">5</td>, or <holdings/>.
func isBareElement(n, other *Node) bool {
	return n.Untyped && other.Type == Object && (n.Type == String || n.Type == Number) && (n.Text == "" || strings.Contains(other.Raw, textMember))
}

// asObject returns a bare element as an object. Its text keeps its Offset.
func asObject(n *Node) *Node {
	raw := "{}"
	if n.Text != "" {
		raw = "{" + textMember + n.Raw + "}"
	}
	return &Node{Type: Object, Offset: n.Offset - len("{"+textMember), Raw: raw, Text: raw}
}
