package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A Tolerance is how far two values may lie apart and still be the same.
type Tolerance struct {
	Kind     Kind // the kind of column that it applies to
	amount   string
	relative bool
	time     time.Duration
}

var amountSyntax = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)` + exponent + `) ?(%?)$`)

// ParseTolerance reads an amount (0.01), a share of production's value (0.1%) or a time (5s).
func ParseTolerance(text string) (Tolerance, error) {
	if m := amountSyntax.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		if _, err := strconv.ParseFloat(m[1], 64); err == nil {
			return Tolerance{Kind: Number, amount: m[1], relative: m[2] != ""}, nil
		}
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return Tolerance{Kind: Instant, time: d}, nil
	}
	return Tolerance{}, fmt.Errorf("%q is not a tolerance: write an amount (0.01), a share of prod's value (0.1%%) or a time (5s)", text)
}

// Within is like Same, but allows a difference up to and including the tolerance, which must be of the
// comparison's kind.
func (c Comparison) Within(tolerance Tolerance, prod, test plan.Expr) plan.Expr {
	p, t := Cell{c.prod, prod}, Cell{c.test, test}
	if tolerance.Kind == Instant {
		near := plan.SQL("abs($1 - $2) <= $3", c.Micros(p), c.Micros(t), plan.Int(tolerance.time.Microseconds()))
		return plan.Case(near, plan.True, c.Same(prod, test))
	}
	// Floats decide where their rounding cannot change the answer, and decimals decide the rest. Engines sort NaN
	// above all numbers, so the relative test also requires prod to be finite.
	fp, ft, amount := c.float(p), c.float(t), plan.Text(tolerance.amount)
	byFloats := plan.SQL("abs($1 - $2) + abs($1) * 1e-15 <= CAST($3 AS DOUBLE)", fp, ft, amount)
	byDecimals := plan.SQL("abs($1 - $2) <= $3", c.decimal(p), c.decimal(t), decimal(amount))
	if tolerance.relative {
		byFloats = plan.SQL("abs($1) < CAST('Infinity' AS DOUBLE) AND abs($1 - $2) + abs($1) * 1e-15 <= abs($1) * CAST($3 AS DOUBLE) / 100", fp, ft, amount)
		byDecimals = plan.SQL("abs($1) >= 0.000001 AND CAST(abs($1 - $2) AS DOUBLE) <= CAST(abs($1) AS DOUBLE) * CAST($3 AS DOUBLE) / 100 * (1 + 1e-12)",
			c.decimal(p), c.decimal(t), amount)
	} else if size, _ := strconv.ParseFloat(tolerance.amount, 64); size < 1e-15 { // the decimals would round such a gap away
		byDecimals = plan.False
	}
	return plan.Case(byFloats, plan.True, c.Same(prod, test), plan.True, plan.SQL("coalesce($1, false)", byDecimals))
}

// Inexact is the opposite of Same, for cells that are within a tolerance. It is cheaper where they are plainly apart.
func (c Comparison) Inexact(prod, test plan.Expr) plan.Expr {
	differ := plan.Not(c.Same(prod, test))
	if c.Kind != Number || c.nativelyComparable() || c.prod.Bits == 32 || c.test.Bits == 32 {
		return differ
	}
	p, t := Cell{c.prod, prod}, Cell{c.test, test}
	apart := plan.SQL("abs($1 - $2) BETWEEN abs($1) * 1e-12 + 1e-300 AND 1e300", roughFloat(p), roughFloat(t))
	return plan.Case(plan.Equal(p.AsText(), t.AsText()), plan.False, apart, plan.True, differ)
}

// roughFloat is like Comparison.float, but does not clean or check the text.
func roughFloat(x Cell) plan.Expr {
	if x.Native && x.Kind == Number {
		return plan.SQL("CAST($1 AS DOUBLE)", x.Expr)
	}
	return plan.SQL("try_cast($1 AS DOUBLE)", x.AsText())
}

// Gap ranks cells that are within the tolerance by how far apart they are, in the tolerance's own measure.
func (c Comparison) Gap(tolerance Tolerance, prod, test plan.Expr) plan.Expr {
	p, t := Cell{c.prod, prod}, Cell{c.test, test}
	if tolerance.Kind == Instant {
		return plan.SQL("abs($1 - $2)", c.Micros(p), c.Micros(t))
	}
	// Floats cannot tell long numbers apart that differ in their last digits.
	gap := plan.SQL("coalesce(nullif(abs($1 - $2), 0), CAST(abs($3 - $4) AS DOUBLE), 0)", c.float(p), c.float(t), c.decimal(p), c.decimal(t))
	if tolerance.relative {
		return plan.SQL("coalesce($1 / nullif(abs($2), 0), 0)", gap, c.float(p))
	}
	return gap
}

// float returns x as a double, or null if it is not a number.
func (c Comparison) float(x Cell) plan.Expr {
	if x.Native && x.Kind == Number && x.Bits != 32 {
		return plan.SQL("CAST($1 AS DOUBLE)", x.Expr)
	}
	return plan.SQL("try_cast($1 AS DOUBLE)", c.numberText(x))
}

func (c Comparison) decimal(x Cell) plan.Expr { return decimal(c.numberText(x)) }

func (c Comparison) numberText(x Cell) plan.Expr {
	return plan.Case(plan.Matches(c.cleanText(x), numberPattern), c.cleanText(x), plan.Null)
}

// decimal casts to a type that holds any 64-bit integer, and has a spare digit for the difference of two values.
func decimal(s plan.Expr) plan.Expr { return plan.SQL("try_cast($1 AS DECIMAL(37, 17))", s) }
