package table

import (
	"fmt"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

const timeFormatHint = "such as 2026-12-25T10:00:00Z, or a count since 1970"

// timeAggregates returns the aggregates that checkTimes needs for the column x. at is x parsed as a time.
func timeAggregates(x value.Cell, at plan.Expr) []plan.Expr {
	return []plan.Expr{plan.CountIf(plan.SQL("$1 IS NULL", at)), plan.CountIf(x.IsCompactDate()), plan.Count}
}

// checkTimes returns an error if a time column has rows with no time, or holds dates written as numbers. summary
// holds the results of timeAggregates.
func checkTimes(column string, summary plan.Row) error {
	switch missing, compactDates, rows := summary.Int(0), summary.Int(1), summary.Int(2); {
	case missing > 0:
		return fmt.Errorf("%q holds no time in %s: it needs one %s", column, phrase.Count(int(missing), "row"), timeFormatHint)
	case rows > 0 && compactDates == rows:
		return fmt.Errorf("%q holds dates as numbers, as in 20261225: it needs times %s", column, timeFormatHint)
	}
	return nil
}
