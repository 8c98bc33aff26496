package value

import (
	"context"
	"errors"
	"fmt"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// Identity is equal exactly where x's values are the same.
func (x Cell) Identity() plan.Expr {
	if x.Native && x.Kind != JSON {
		return x.Expr
	}
	return x.alone().Normal(x)
}

// Rank puts all values in one order, which is their own if CheckOrder passes.
func (x Cell) Rank() []plan.Expr {
	if !x.Native && x.Kind == Instant {
		return []plan.Expr{x.alone().Micros(x), x.Identity()}
	}
	return []plan.Expr{x.Identity()}
}

// CheckOrder says why the greatest of x's values would not be the one that a user expects, if so.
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

// ErrNotNumbers is for a column of numbers that no type of the engine's holds.
var ErrNotNumbers = errors.New("it holds something that is no number, or one with too many digits")
