package delta

import (
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/darkfork/darkfork/internal/payload"
)

type equalEnv struct {
	Prod any `expr:"prod"`
	Test any `expr:"test"`
}

// CompileEqual compiles an expression over the two values prod and test.
func CompileEqual(source string) (*vm.Program, error) { return CompileCondition(source, equalEnv{}) }

// CompileCondition compiles an expression that says yes or no of an env.
func CompileCondition(source string, env any) (*vm.Program, error) {
	// AsBool refuses what can never be a condition, but its program would take
	// nil for false, so the program that runs is compiled without it.
	if _, err := expr.Compile(source, expr.Env(env), expr.AsBool()); err != nil {
		return nil, err
	}
	return expr.Compile(source, expr.Env(env))
}

// Ask runs a condition. It has no answer if it fails or gives anything but a bool.
func Ask(condition *vm.Program, env any) (yes, answered bool) {
	out, err := expr.Run(condition, env)
	yes, answered = out.(bool)
	return yes, answered && err == nil
}

// byExpression scores a place by its equal rule, and reports whether it did. An
// expression that cannot take the container that its rule names, such as
// upper(prod) == upper(test), is left for the leaves below.
func (w *Walker) byExpression(s *scope, prod, test *Node) bool {
	whole := prod.container() || test.container()
	if whole && !s.equalHere || prod.Listed {
		return false
	}
	var same, answered bool
	if env := (equalEnv{Decode(metered{w}, prod), Decode(metered{w}, test)}); !whole || w.effort >= 0 {
		same, answered = Ask(s.equal.Equal, env)
	}
	// A control leg is production's code, so it fails a rule such as
	// test == prod * 100 without being noisy.
	if !answered && prod.container() && prod.Type == test.Type || !same && w.pass == probing {
		return false
	}
	if !answered {
		w.note(s.equal, Errored)
	}
	if payload.HasToken(prod.Text) || payload.HasToken(test.Text) {
		// Whatever an expression finds alike in two different tokens says
		// nothing of the values behind them.
		hidden := !slices.Equal(payload.Tokens(prod.Text), payload.Tokens(test.Text))
		if hidden || !whole {
			w.note(s.equal, MetToken)
		}
		same = same && (whole || !hidden)
	}
	leaves := 1
	if whole && w.mean {
		leaves = max(w.count(prod).all, w.count(test).all, 1)
	}
	switch {
	case same:
		w.record(agree, leaves, Value, prod, test)
		w.hid(s.equal, prod, test)
	case answered:
		w.record(differ, leaves, Value, prod, test)
	default: // a rule's own fault is not noise
		w.countAgainst(differ, w.threshold.exceededBy(differ), leaves, Value, prod, test)
	}
	return true
}

// metered opens containers at the cost of a Walker's effort, and finds them empty
// once that is spent. A rule that names every level of a deep body would
// otherwise take cubic time.
type metered struct{ w *Walker }

func (m metered) Children(nodes []Node, parent *Node) []Node {
	if m.w.effort -= len(parent.Raw); m.w.effort < 0 {
		return nodes
	}
	return m.w.format.Children(nodes, parent)
}

// Decode returns n as expressions see it. Of repeated keys the last is kept, and
// what lies deeper than payload.MaxDepth is left as text.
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
	if n.Listed && len(children) == 1 {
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

// decodeNumber leaves as text an integer that a float would confuse with its
// neighbours, and any number that a float cannot hold.
func decodeNumber(number string) any {
	if n, err := strconv.Atoi(number); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(number, 64); err == nil && !longInteger(number) && measurable(number) {
		return f
	}
	return payload.CanonicalNumber(number)
}
