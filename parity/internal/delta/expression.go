package delta

import (
	"errors"
	"strconv"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/expression"
)

type equalEnv struct {
	Prod any `expr:"prod"`
	Test any `expr:"test"`
}

// CompileEqual compiles an expression over the two values prod and test.
func CompileEqual(source string) (*expression.Condition, error) {
	return expression.Compile(source, equalEnv{})
}

var errOverBudget = errors.New("the expression has read too much")

// compareByExpression scores the current node with its equal rule, and reports whether it
// did. If the expression fails on a container, as upper(prod) == upper(test) does, it is
// applied to the leaves below instead.
func (w *Walker) compareByExpression(s *scope, prod, test *Node) bool {
	isContainer := prod.container() || test.container()
	if isContainer && !s.equalHere || prod.Implicit {
		return false
	}
	same, err := false, errOverBudget
	env := equalEnv{Decode(budgetedFormat{w}, prod), Decode(budgetedFormat{w}, test)}
	if !isContainer || w.budget >= 0 {
		same, err = s.equal.Equal.Eval(env)
	}
	switch hidden, isHidden := errors.AsType[*expression.HiddenError](err); {
	case isHidden && w.pass == controlPass: // it may well agree, and so excuses nothing
		return true
	case isHidden:
		w.noteHidden(s.equal, hidden.Text)
	case err != nil && prod.container() && prod.Type == test.Type:
		return false
	case !same && w.pass == controlPass:
		// The control leg runs production's code, so it fails a rule such as test == prod * 100.
		// That must not be taken for noise.
		return false
	case err != nil:
		w.addNote(s.equal, ExprFailed)
	}
	leaves := 1
	if isContainer && w.mean {
		leaves = max(w.countLeaves(prod).all, w.countLeaves(test).all, 1)
	}
	switch {
	case same:
		w.record(zeroDelta, leaves, Value, prod, test)
		w.listHidden(s.equal, prod, test)
	case err == nil:
		w.record(fullDelta, leaves, Value, prod, test)
	default: // an expression with no answer never counts as noise
		w.addDifference(fullDelta, w.threshold.exceededBy(fullDelta), leaves, Value, prod, test)
	}
	return true
}

// budgetedFormat is a Format that charges each container it opens to the Walker's budget,
// and returns no children once that is spent. A rule that matches every level of a deep body
// would otherwise take cubic time.
type budgetedFormat struct{ w *Walker }

func (f budgetedFormat) Children(nodes []Node, parent *Node) []Node {
	f.w.budget -= len(parent.Raw)
	if f.w.budget < 0 {
		return nodes
	}
	return f.w.format.Children(nodes, parent)
}

// Decode converts n to the Go value that expressions see. If a key repeats, the last one
// wins. Anything deeper than payload.MaxDepth stays text.
func Decode(format Format, n *Node) any { return decode(format, n, 0) }

func decode(format Format, n *Node, depth int) any {
	switch {
	case n.Type <= Null:
		return nil
	case n.Type == Bool:
		return n.Text == "true"
	case n.Type == Number:
		return decodeNumber(n.Text)
	case n.Type == String || depth > payload.MaxDepth:
		return n.Text
	}
	children := format.Children(nil, n)
	if n.Implicit && len(children) == 1 {
		return decode(format, &children[0], depth)
	}
	if n.Type == Array {
		elements := make([]any, len(children))
		for i := range children {
			elements[i] = decode(format, &children[i], depth+1)
		}
		return elements
	}
	members := make(map[string]any, len(children))
	for i := range children {
		members[children[i].Name] = decode(format, &children[i], depth+1)
	}
	return members
}

// decodeNumber returns an int or a float64. It returns a string for an integer too large for
// an int, whose digits a float would lose, and for a number outside a float's range.
func decodeNumber(number string) any {
	if n, err := strconv.Atoi(number); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(number, 64); err == nil && !longInteger(number) && measurable(number) {
		return f
	}
	return payload.CanonicalNumber(number)
}
