package expression

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// The functions that a rewritten condition calls. No user's variable can have such a name.
const (
	needValueFunc  = "need value"
	needAllFunc    = "need all"
	needSearchFunc = "need search"
	withKeyFunc    = "with key"
	equalFunc      = "are equal"
	inFunc         = "is in"
	sameHiddenFunc = "same hidden"
)

var functions = []expr.Option{
	expr.Function(needValueFunc, func(a ...any) (any, error) { return a[0], needValue(a[0]) }),
	expr.Function(needAllFunc, func(a ...any) (any, error) { return a[0], needAll(a[0]) }),
	expr.Function(needSearchFunc, func(a ...any) (any, error) { return a[0], needSearch(a[0], a[1].(string), a[2]) }),
	expr.Function(withKeyFunc, func(a ...any) (any, error) { return withKey(a[0], a[1]) }),
	expr.Function(equalFunc, func(a ...any) (any, error) { return equal(a[0], a[1]) }),
	expr.Function(inFunc, func(a ...any) (any, error) { return in(a[0], a[1]) }),
	expr.Function(sameHiddenFunc, func(a ...any) (any, error) { return sameHidden(a[0], a[1]), nil }),
}

// shallowBuiltins never read the values in a list or a map: they count or move them, or take no
// container. Any other builtin needs all that its arguments hold.
var shallowBuiltins = strings.Fields(`len type first last take reverse concat flatten keys values toPairs
	abs ceil floor round int float trim trimPrefix trimSuffix upper lower split splitAfter replace repeat
	indexOf lastIndexOf hasPrefix hasSuffix fromJSON toBase64 fromBase64 duration date`)

// guard rewrites a condition so that it fails where it would read a hidden value.
type guard struct{}

// Visit implements ast.Visitor.
func (guard) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		check(needValueFunc, &n.Node)
	case *ast.BinaryNode:
		*node = guardBinary(n)
	case *ast.MemberNode:
		n.Node = call(withKeyFunc, n.Node, n.Property)
	case *ast.SliceNode:
		check(needValueFunc, &n.Node, &n.From, &n.To)
	case *ast.PairNode:
		check(needValueFunc, &n.Key)
	case *ast.BuiltinNode:
		guardBuiltin(n)
	case *ast.CallNode: // a method, such as one of a time
		for i := 0; i < len(n.Arguments) && n.Callee.String() != sameHiddenFunc; i++ {
			check(needAllFunc, &n.Arguments[i])
		}
	}
}

func guardBinary(n *ast.BinaryNode) ast.Node {
	switch n.Operator {
	case "&&", "and", "||", "or", "??":
	case "==":
		return call(equalFunc, n.Left, n.Right)
	case "!=":
		return &ast.UnaryNode{Operator: "!", Node: call(equalFunc, n.Left, n.Right)}
	case "in":
		return call(inFunc, n.Left, n.Right)
	case "contains", "startsWith", "endsWith":
		check(needValueFunc, &n.Right)
		n.Left = call(needSearchFunc, n.Left, &ast.StringNode{Value: n.Operator}, n.Right)
	default:
		check(needValueFunc, &n.Left, &n.Right)
	}
	return n
}

func guardBuiltin(n *ast.BuiltinNode) {
	if n.Name == "get" {
		n.Arguments[0] = call(withKeyFunc, n.Arguments...)
		return
	}
	need := needAllFunc
	if slices.Contains(shallowBuiltins, n.Name) || slices.ContainsFunc(n.Arguments, isPredicate) {
		need = needValueFunc
	}
	for i, argument := range n.Arguments {
		switch predicate, ok := argument.(*ast.PredicateNode); {
		case !ok:
			check(need, &n.Arguments[i])
		case n.Name != "map" && n.Name != "reduce": // the others add, sort or group by its result
			check(needAllFunc, &predicate.Node)
		}
	}
}

func isPredicate(n ast.Node) bool {
	_, ok := n.(*ast.PredicateNode)
	return ok
}

// check passes each operand that is no literal through a function.
func check(function string, operands ...*ast.Node) {
	for _, operand := range operands {
		if *operand != nil && !isLiteral(*operand) {
			*operand = call(function, *operand)
		}
	}
}

func isLiteral(n ast.Node) bool {
	switch n.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode:
		return true
	}
	return false
}

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: slices.Clone(arguments)}
}
