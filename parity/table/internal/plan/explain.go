package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// Nodes returns n and those below it, each once. A node's number is its index plus one.
func (n *Node) Nodes() []*Node {
	nodes, _ := n.numbered()
	return nodes
}

func (n *Node) numbered() (nodes []*Node, numbers map[*Node]int) {
	numbers = map[*Node]int{}
	var visit func(*Node)
	visit = func(n *Node) {
		if numbers[n] == 0 {
			nodes = append(nodes, n)
			numbers[n] = len(nodes)
			for _, input := range n.inputs {
				visit(input)
			}
		}
	}
	visit(n)
	return nodes, numbers
}

// Title is what the node does. A scan always says of what.
func (n *Node) Title(described bool) string {
	if n.about != "" && (described || n.op == scanOp) {
		return n.op + ": " + phrase.Inert(n.about)
	}
	return n.op
}

// Tree draws n and the nodes below it, with their numbers. One that several read is drawn in full once.
func (n *Node) Tree(descriptions, columns bool) string {
	var b strings.Builder
	_, numbers := n.numbered()
	drawn := map[*Node]bool{}
	var draw func(n *Node, branch, trunk string)
	draw = func(n *Node, branch, trunk string) {
		if drawn[n] {
			fmt.Fprintf(&b, "%s<%d> again\n", branch, numbers[n])
			return
		}
		drawn[n] = true
		fmt.Fprintf(&b, "%s<%d> %s\n", branch, numbers[n], n.Title(descriptions))
		if columns {
			stem := " "
			if len(n.inputs) > 0 {
				stem = "│"
			}
			fmt.Fprintf(&b, "%s%s   %s\n", trunk, stem, strings.Join(each(n.Columns, func(c Column) string { return c.id + "=" + phrase.Inert(c.Name) }), ", "))
		}
		for i, input := range n.inputs {
			if i < len(n.inputs)-1 {
				draw(input, trunk+"├─", trunk+"│ ")
			} else {
				draw(input, trunk+"└─", trunk+"  ")
			}
		}
	}
	draw(n, "", "")
	return b.String()
}

// Script is the statements that give the rows of n, which is root or lies below it. Each step has
// the number that its node has in root's tree.
func Script(root, n *Node, dialect *Dialect) string {
	w := &scriptWriter{dialect: dialect}
	s := NewSession(w)
	_, s.names = root.numbered()
	query, _ := s.compile(context.Background(), n) // w never fails
	return w.text + query + ";\n"
}

// A scriptWriter is an engine that runs nothing.
type scriptWriter struct {
	Engine
	dialect *Dialect
	text    string
}

func (w *scriptWriter) Dialect() *Dialect { return w.dialect }

func (w *scriptWriter) Store(_ context.Context, name, query string) (string, error) {
	w.text += w.dialect.Store(name, query) + ";\n\n"
	return name, nil
}
