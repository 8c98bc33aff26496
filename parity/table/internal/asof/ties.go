package asof

import (
	"context"
	"slices"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

var rowCount = plan.NewColumn("n", 2, "(rows)")

// BreakTies reduces the join's rows to one for each key and time: the one with the greatest tiebreak, and then the
// greatest values. ambiguous counts the ties that the tiebreak left to the values.
//
// Most histories have no ties, so it checks for them first. That costs less than the sort that it avoids.
func (j Join) BreakTies(ctx context.Context, s *plan.Session, tiebreak, values []plan.Expr) (rows *plan.Node, ambiguous int64, err error) {
	keyAndTime := append(j.keys(), RowTime)
	countRepeated := func(n *plan.Node, by []plan.Column) (int64, error) {
		row, err := s.Summarize(ctx, n.Aggregate("", by, plan.Output{Column: rowCount, From: plan.Count}), plan.CountIf(plan.SQL("$1 > 1", rowCount.Expr())))
		if err != nil {
			return 0, err
		}
		return row.Int(0), nil
	}
	if ties, err := countRepeated(j.Rows, keyAndTime); err != nil || ties == 0 {
		return j.Rows, 0, err
	}
	order := slices.Concat(tiebreak, values)
	outputs := plan.Keep(keyAndTime...)
	for i, e := range order {
		outputs = append(outputs, plan.Output{Column: plan.NewColumn("u", i, ""), From: e})
	}
	ranked := j.Rows.Cast("", outputs...)
	ambiguous, err = countRepeated(ranked.Aggregate("", ranked.Columns), ranked.Columns[:len(keyAndTime)+len(tiebreak)])
	return j.Rows.Last("one row for each key and time", keyAndTime, order...), ambiguous, err
}
