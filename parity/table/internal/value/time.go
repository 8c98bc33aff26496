package value

import "github.com/darkfork/darkfork/parity/table/internal/plan"

// Time is Comparison.Time for a cell that has no other side.
func (x Cell) Time() plan.Expr { return x.selfComparison().Time(x) }

// SubMicros returns the fraction of a microsecond that Time truncates, such as ".5", or "" if there is none. It
// also reports whether x's type can have such a fraction.
func (x Cell) SubMicros() (plan.Expr, bool) {
	s := x.selfComparison().cleanText(x)
	if x.Kind == Instant {
		return nanos(s), !x.Native || x.Nanos
	}
	return plan.Case(plan.Matches(s, `\d{18,19}`), trimFraction(plan.SQL("'.' || right($1, 3)", s)), nanos(s)), true
}

// IsCompactDate is true where x is a month, a date or a date and time written as one number, such as 20261225.
// Time would mistake that for a Unix timestamp.
func (x Cell) IsCompactDate() plan.Expr {
	if x.Kind == Instant {
		return plan.False
	}
	return plan.Matches(x.AsText(), `(?:19|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?)?(?:\.0)?`)
}
