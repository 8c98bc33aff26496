package asof

import (
	"context"
	"slices"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

var tied = plan.NewColumn("n", 2, "(rows)")

// Untie returns the join's rows with one for each key and time: the one with the greatest
// tiebreak, and then the greatest values. It counts the places where only the values decided.
//
// Most histories have no tie, and finding that out costs less than the sort that it spares.
func (j Join) Untie(ctx context.Context, s *plan.Session, tiebreak, values []plan.Expr) (rows *plan.Node, doubts int64, err error) {
	places := append(j.keys(), RowTime)
	repeated := func(n *plan.Node, by []plan.Column) (int64, error) {
		row, err := s.Summarize(ctx, n.Aggregate("", by, plan.Output{Column: tied, From: plan.Count}), plan.CountIf(plan.SQL("$1 > 1", tied.Expr())))
		if err != nil {
			return 0, err
		}
		return row.Int(0), nil
	}
	if ties, err := repeated(j.Rows, places); err != nil || ties == 0 {
		return j.Rows, 0, err
	}
	order := slices.Concat(tiebreak, values)
	outputs := plan.Keep(places...)
	for i, e := range order {
		outputs = append(outputs, plan.Output{Column: plan.NewColumn("u", i, ""), From: e})
	}
	ranked := j.Rows.Cast("", outputs...)
	doubts, err = repeated(ranked.Aggregate("", ranked.Columns), ranked.Columns[:len(places)+len(tiebreak)])
	return j.Rows.Last("one row for each key and time", places, order...), doubts, err
}
