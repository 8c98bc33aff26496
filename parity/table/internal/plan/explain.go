package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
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

// Title returns the node's operation and, if described is set, its description. A scan always has its description,
// which names the table.
func (n *Node) Title(described bool) string {
	if n.description != "" && (described || n.op == scanOp) {
		return n.op + ": " + phrase.Inert(n.description)
	}
	return n.op
}

// Tree draws n and the nodes below it, with their numbers. A node that is the input of several others is drawn in
// full only the first time.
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
			fmt.Fprintf(&b, "%s%s   %s\n", trunk, stem, strings.Join(mapSlice(n.Columns, func(c Column) string { return c.id + "=" + phrase.Inert(c.Name) }), ", "))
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

// Script returns the SQL statements that compute n, which is root or a node below it. Each step is numbered like
// its node in root's tree.
func Script(root, n *Node, dialect *Dialect) string {
	w := &scriptWriter{dialect: dialect}
	s := NewSession(w)
	_, s.numbers = root.numbered()
	query, _ := s.compile(context.Background(), n) // w never fails
	return w.text + query + ";\n"
}

// A scriptWriter is an Engine that records statements instead of running them.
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
