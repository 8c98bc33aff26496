package table

import (
	"fmt"

	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

const timeForms = "such as 2026-12-25T10:00:00Z, or a count since 1970"

// timeQuestions are the aggregates that checkTimes needs of a column, whose times are at.
func timeQuestions(x value.Cell, at plan.Expr) []plan.Expr {
	return []plan.Expr{plan.CountIf(plan.SQL("$1 IS NULL", at)), plan.CountIf(x.InDigits()), plan.Count}
}

func checkTimes(column string, answers plan.Row) error {
	switch lacking, inDigits, rows := answers.Int(0), answers.Int(1), answers.Int(2); {
	case lacking > 0:
		return fmt.Errorf("%q holds no time in %s: it needs one %s", column, phrase.Count(int(lacking), "row"), timeForms)
	case rows > 0 && inDigits == rows:
		return fmt.Errorf("%q holds dates as numbers, as in 20261225: it needs times %s", column, timeForms)
	}
	return nil
}
