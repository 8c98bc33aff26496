package value

import (
	"context"
	"errors"
	"fmt"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// EqualityKey returns an expression that is equal for two rows if and only if their values of x are the same.
func (x Cell) EqualityKey() plan.Expr {
	if x.Native && x.Kind != JSON {
		return x.Expr
	}
	return x.selfComparison().Normalized(x)
}

// SortKeys returns expressions that give x's values a total order. It is their natural order if CheckOrder passes.
func (x Cell) SortKeys() []plan.Expr {
	if !x.Native && x.Kind == Instant {
		return []plan.Expr{x.selfComparison().Micros(x), x.EqualityKey()}
	}
	return []plan.Expr{x.EqualityKey()}
}

// CheckOrder returns an error if x's values would not sort as a user expects.
func (x Cell) CheckOrder(ctx context.Context, s *plan.Session, rows *plan.Node) error {
	switch {
	case x.Native && x.Kind != JSON, x.Kind == "", x.Kind == Instant, x.Kind == Clock, x.Kind == UUID, x.Label == string(Text):
		return nil
	case x.Kind == Number:
		return ErrNotNumbers
	case x.Kind != Text || x.Origin == Schema:
		return fmt.Errorf("it is of type %s, which has no order here", x.Label)
	}
	row, err := s.Summarize(ctx, rows, plan.CountIf(plan.Matches(x.Expr, finitePattern+"|"+instantPattern)))
	if err == nil && row.Int(0) > 0 {
		return errors.New("it holds text beside numbers or times, and in text 9 comes after 10: name a mark for null with nulls, or give it the type text")
	}
	return err
}

// ErrNotNumbers means that a column of numbers fits none of the engine's numeric types.
var ErrNotNumbers = errors.New("it holds something that is no number, or one with too many digits")
