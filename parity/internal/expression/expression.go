// Package expression runs the conditions that rules have, on values that redaction may have
// replaced with tokens.
//
// A condition either gives the answer that it would give on the real values, or fails with a
// HiddenError. To that end its syntax tree is rewritten, so that each operand is checked before an
// operator or a function reads it.
package expression

import (
	"errors"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// A Condition is a compiled boolean expression. It is safe for concurrent use.
type Condition struct {
	guarded  *vm.Program
	mirrored *vm.Program // guarded too, but it takes f(prod) == f(test) for true if prod is test
	literals literals
}

// Compile compiles a condition over env, a struct that has the fields prod and test.
func Compile(source string, env any) (*Condition, error) {
	// This finds the mistakes, in the user's own terms. Its program would treat nil as false.
	c := new(Condition)
	_, err := expr.Compile(source, expr.Env(env), expr.AsBool(), expr.Patch(&c.literals))
	if err != nil {
		return nil, err
	}
	options := append([]expr.Option{expr.Env(env), expr.Optimize(false)}, functions...)
	c.guarded, err = expr.Compile(source, append(options, expr.Patch(guard{}))...)
	if err != nil {
		return nil, err
	}
	c.mirrored, err = expr.Compile(source, append(options, expr.Patch(mirror{}), expr.Patch(guard{}))...)
	return c, err
}

var errNoBool = errors.New("the condition gave neither true nor false")

// Eval runs the condition. The error is a *HiddenError if the answer depends on a hidden value.
func (c *Condition) Eval(env any) (bool, error) {
	out, err := expr.Run(c.guarded, env)
	if hidden, ok := errors.AsType[*HiddenError](err); ok {
		out, err = expr.Run(c.mirrored, env)
		if later, ok := errors.AsType[*HiddenError](err); ok {
			return false, later
		}
		if _, isBool := out.(bool); !isBool {
			return false, hidden
		}
	}
	result, isBool := out.(bool)
	if err == nil && !isBool {
		return false, errNoBool
	}
	return result, err
}

// Mentions reports whether the condition has name as a field or a string.
func (c *Condition) Mentions(name string) bool { return slices.Contains(c.literals, name) }

type literals []string

// Visit implements ast.Visitor.
func (l *literals) Visit(node *ast.Node) {
	if s, ok := (*node).(*ast.StringNode); ok {
		*l = append(*l, s.Value)
	}
}
