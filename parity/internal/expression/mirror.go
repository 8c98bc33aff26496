package expression

import "github.com/expr-lang/expr/ast"

// mirror rewrites f(prod) == f(test), so that it does not call f if all that f reads is the same on
// both sides. The answer is then known, whatever the hidden values are.
type mirror struct{}

// Visit implements ast.Visitor.
func (mirror) Visit(node *ast.Node) {
	n, ok := (*node).(*ast.BinaryNode)
	if !ok || n.Operator != "==" && n.Operator != "!=" {
		return
	}
	ast.Walk(&n.Right, swapLegs{})
	mirrored := n.Left.String() == n.Right.String()
	ast.Walk(&n.Right, swapLegs{})
	if mirrored {
		*node = &ast.ConditionalNode{
			Cond: call(sameHiddenFunc, readsOf(n.Left), readsOf(n.Right)),
			Exp1: &ast.BoolNode{Value: n.Operator == "=="},
			Exp2: n,
		}
	}
}

var otherLeg = map[string]string{"prod": "test", "test": "prod"}

type swapLegs struct{}

// Visit implements ast.Visitor.
func (swapLegs) Visit(node *ast.Node) {
	if n, ok := (*node).(*ast.IdentifierNode); ok && otherLeg[n.Value] != "" {
		n.Value = otherLeg[n.Value]
	}
}

// readsOf returns a list of the values that an expression reads from the legs, such as
// [prod.name, prod.tags[0]].
func readsOf(n ast.Node) ast.Node {
	var r reads
	ast.Walk(&n, &r)
	return &ast.ArrayNode{Nodes: r.copies}
}

type reads struct {
	copies []ast.Node // a ChainNode for each read
	last   ast.Node   // what the last of them is a copy of
}

// Visit implements ast.Visitor. It sees prod before prod.name, and so extends the last read.
func (r *reads) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if otherLeg[n.Value] != "" {
			r.copies, r.last = append(r.copies, &ast.ChainNode{Node: &ast.IdentifierNode{Value: n.Value}}), n
		}
	case *ast.MemberNode:
		if n.Node == r.last && isLiteral(n.Property) {
			chain := r.copies[len(r.copies)-1].(*ast.ChainNode)
			chain.Node, r.last = &ast.MemberNode{Node: chain.Node, Property: n.Property, Optional: n.Optional}, n
		}
	}
}

// sameHidden reports whether a and b are known to be equal, and hold a hidden value.
func sameHidden(a, b any) bool {
	same, _ := equal(a, b) // false on an error
	return same && needAll(a) != nil
}
