package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A Where is a row filter in the expr language, which parity's rules use too. It compares columns with constants.
// It is translated from its syntax tree, so none of its text is copied into SQL.
type Where struct{ root ast.Node }

// A Lookup finds one side's column by its name.
type Lookup func(name string) (Comparison, Cell, error)

const whereHint = `compare columns with constants, as in region == "EU" and (amount >= 10 or tier in ["a", "b"] or note != nil)`

// ParseWhere parses a filter, and makes every check that does not need the table.
func ParseWhere(text string) (Where, error) {
	tree, err := parser.Parse(text)
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return Where{}, fmt.Errorf("%s; this is not SQL: %s", first, whereHint)
	}
	w := Where{tree.Node}
	_, err = w.Expr(func(string) (Comparison, Cell, error) { return Comparison{}, Cell{}, nil })
	return w, err
}

// Expr is true for the rows that the filter keeps. Null equals nil, and is neither greater nor less than anything.
func (w Where) Expr(lookup Lookup) (plan.Expr, error) { return lookup.condition(w.root) }

func (l Lookup) condition(node ast.Node) (plan.Expr, error) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			inner, err := l.condition(n.Node)
			return plan.Not(inner), err
		}
	case *ast.BinaryNode:
		combine := map[string]func(...plan.Expr) plan.Expr{"and": plan.All, "&&": plan.All, "or": plan.Any, "||": plan.Any}[n.Operator]
		if combine == nil {
			return l.comparison(n)
		}
		left, leftErr := l.condition(n.Left)
		right, rightErr := l.condition(n.Right)
		return combine(left, right), errors.Join(leftErr, rightErr)
	default:
		if _, named := columnName(node); named {
			return l.comparison(&ast.BinaryNode{Operator: "==", Left: node, Right: &ast.BoolNode{Value: true}})
		}
	}
	return plan.False, unsupported(node)
}

func unsupported(node ast.Node) error { return fmt.Errorf("cannot filter by %s: %s", node, whereHint) }

// mirrored maps each operator to the one that means the same with the operands swapped.
var mirrored = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (l Lookup) comparison(n *ast.BinaryNode) (plan.Expr, error) {
	operator, others := n.Operator, []ast.Node{n.Right}
	name, named := columnName(n.Left)
	if list, ok := n.Right.(*ast.ArrayNode); ok && operator == "in" {
		operator, others = "==", list.Nodes
	} else if !named {
		name, named = columnName(n.Right)
		operator, others = mirrored[operator], []ast.Node{n.Left}
	}
	if !named || mirrored[operator] == "" {
		return plan.False, unsupported(n)
	}
	c, x, err := l(name)
	if err != nil {
		return plan.False, err
	}
	var tests []plan.Expr
	for _, other := range others {
		test, err := c.compareToConstant(x, operator, other)
		if err != nil {
			return plan.False, fmt.Errorf("%s: %w", n, err)
		}
		tests = append(tests, test)
	}
	return plan.Any(tests...), nil
}

// columnName reads a plain name, or $env["any name"].
func columnName(node ast.Node) (string, bool) {
	if m, ok := node.(*ast.MemberNode); ok && m.Node.String() == "$env" {
		if s, ok := m.Property.(*ast.StringNode); ok {
			return s.Value, true
		}
	}
	if id, ok := node.(*ast.IdentifierNode); ok && !strings.EqualFold(id.Value, "null") {
		return id.Value, true
	}
	return "", false
}

func constant(node ast.Node) (text string, ok bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.IntegerNode, *ast.BoolNode:
		return n.String(), true
	case *ast.FloatNode:
		return strconv.FormatFloat(n.Value, 'g', -1, 64), true
	case *ast.UnaryNode:
		text, ok = constant(n.Node)
		return "-" + text, ok && n.Operator == "-"
	}
	return "", false
}

var constantSyntax = map[Kind]*regexp.Regexp{
	Number:  regexp.MustCompile(`^(?:` + numberPattern + `)$`),
	Instant: regexp.MustCompile(`^(?:` + instantPattern + `)$`),
	Bool:    regexp.MustCompile(`^(?:` + truePattern + `|` + falsePattern + `)$`),
}

func (c Comparison) compareToConstant(x Cell, operator string, node ast.Node) (plan.Expr, error) {
	y := Cell{Expr: plan.Null}
	equality := operator == "==" || operator == "!="
	if _, isNil := node.(*ast.NilNode); !equality || !isNil && !strings.EqualFold(node.String(), "null") {
		text, ok := constant(node)
		_, quoted := node.(*ast.StringNode)
		switch syntax := constantSyntax[c.Kind]; {
		case !ok:
			return plan.False, fmt.Errorf("%s is not a constant: put text and times in quotes", node)
		case syntax != nil && !syntax.MatchString(text):
			return plan.False, fmt.Errorf("the column's type is %s, which %s is not", c.Kind, node)
		case c.Kind == Text && !quoted && !equality && c.prod.Kind != "":
			return plan.False, fmt.Errorf("the column is text, in which 10 comes before 9: give it the type number, or put %s in quotes", node)
		}
		y.Expr = plan.Text(text)
	}
	a, b := c.Normalized(x), c.Normalized(y)
	switch {
	case operator == "==":
		return plan.Equal(a, b), nil
	case operator == "!=":
		return plan.Not(plan.Equal(a, b)), nil
	case c.Kind == Instant:
		a, b = c.Micros(x), c.Micros(y)
	case c.Kind == Number: // compare as floats for their range, and break a tie with decimals
		a, b = c.float(x), c.float(y)
		tied := plan.SQL("coalesce(sign($1 - $2), 0)", c.decimal(x), c.decimal(y))
		a, b = plan.SQL("CASE WHEN $1 < $2 THEN -1 WHEN $1 > $2 THEN 1 WHEN $1 = $2 THEN $3 END", a, b, tied), plan.Int(0)
	}
	ordered := map[string]plan.Expr{
		"<": plan.SQL("$1 < $2", a, b), "<=": plan.SQL("$1 <= $2", a, b), ">": plan.SQL("$1 > $2", a, b), ">=": plan.SQL("$1 >= $2", a, b),
	}
	return plan.SQL("coalesce($1, false)", ordered[operator]), nil
}
