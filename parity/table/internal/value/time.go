package value

import "github.com/darkfork/darkfork/parity/table/internal/plan"

// Time is x's instant, as Comparison.Time has it.
func (x Cell) Time() plan.Expr { return x.alone().Time(x) }

// Beyond is what Time cuts off, as a fraction of a microsecond: .5, or nothing. It reports whether x can have any.
func (x Cell) Beyond() (plan.Expr, bool) {
	s := x.alone().text(x)
	if x.Kind == Instant {
		return nanos(s), !x.Native || x.Nanos
	}
	return plan.Case(plan.Matches(s, `\d{18,19}`), trimFraction(plan.SQL("'.' || right($1, 3)", s)), nanos(s)), true
}

// InDigits is true where x spells a month, a day or a time of day as one number, such as 20261225.
// Time would take that for a count since 1970.
func (x Cell) InDigits() plan.Expr {
	if x.Kind == Instant {
		return plan.False
	}
	return plan.Matches(x.Spelled(), `(?:19|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?)?(?:\.0)?`)
}
