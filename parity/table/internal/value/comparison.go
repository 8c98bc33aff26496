package value

import "github.com/darkfork/darkfork/parity/table/internal/plan"

// A Comparison builds the expressions that compare the two sides of one column.
type Comparison struct {
	Kind       Kind
	prod, test Type
}

// Compare chooses the kind by which both sides are compared. A kind that the user gave wins. Otherwise a declared
// type beats an inferred one, any other declared kind beats text, and production wins a tie.
func Compare(prod, test Type, given Kind) Comparison {
	rank := func(t Type) (rank int) {
		if t.Label != "" {
			rank = 4
		}
		switch {
		case t.Kind == "":
			return 0
		case t.Kind == Bool: // the other side may have it as 0 and 1, or as t and f
			return rank + 3
		case t.Label == "" || t.Kind == Text:
			return rank + 1
		}
		return rank + 2
	}
	c := Comparison{Text, prod, test}
	switch {
	case given != "":
		c.Kind = given
	case rank(test) > rank(prod):
		c.Kind = test.Kind
	case prod.Kind != "":
		c.Kind = prod.Kind
	}
	return c
}

const maxDigits = 38 // the greatest precision of a decimal in either engine

// nativelyComparable reports whether the engine's own equality gives the right answer for the two types.
func (c Comparison) nativelyComparable() bool {
	p, t := c.prod, c.test
	switch {
	case c.Kind == Text && !p.Native && !t.Native:
		return !c.lossyText() && p.Padded == t.Padded
	case !p.Native || !t.Native || p.Kind != c.Kind || t.Kind != c.Kind || c.Kind == JSON:
		return false
	case c.Kind == Number && p.Bits == 0 && t.Bits == 0:
		return max(p.Whole, t.Whole)+max(p.Scale, t.Scale) <= maxDigits
	}
	return p.Label == t.Label && p.Nanos == t.Nanos || c.Kind == Instant && !p.Nanos && !t.Nanos
}

// lossyText reports whether a side comes from CSV or from a folder's name. Those cannot tell null from empty text,
// nor CRLF from LF.
func (c Comparison) lossyText() bool { return c.prod.Origin >= Path || c.test.Origin >= Path }

// Key returns x as a join key. It has the same type on both sides, and is equal if and only if the cells are the
// same.
func (c Comparison) Key(x Cell) plan.Expr {
	switch p, t := c.prod, c.test; {
	case !c.nativelyComparable():
		return c.Normalized(x)
	case p.Label == t.Label || c.Kind == Text:
		return x.Expr
	case c.Kind == Instant:
		return c.Normalized(x)
	case max(p.Scale, t.Scale) == 0 && p.Label[0] == 'i' && t.Label[0] == 'i':
		return plan.SQL("CAST($1 AS BIGINT)", x.Expr)
	default:
		return plan.Decimal(x.Expr, max(p.Whole, t.Whole), max(p.Scale, t.Scale))
	}
}

// Same is true where the cells are the same, and is never null.
func (c Comparison) Same(prod, test plan.Expr) plan.Expr {
	p, t := Cell{c.prod, prod}, Cell{c.test, test}
	same := plan.Equal(c.Key(p), c.Key(t))
	if c.nativelyComparable() || c.Kind == Instant && (p.Native || t.Native) {
		return same
	}
	// A float32 may have been widened through its decimal text or through its bits. Either counts as the same.
	if c.Kind == Number && (p.Bits == 32) != (t.Bits == 32) {
		byBits := plan.Equal(c.Normalized(widenFloat32(p)), c.Normalized(widenFloat32(t)))
		if p.Whole > 0 && p.Scale == 0 || t.Whole > 0 && t.Scale == 0 { // against an integer only the bits count: the text is rounded
			return byBits
		}
		same = plan.Case(same, plan.True, byBits)
	}
	return plan.Case(plan.Equal(p.AsText(), t.AsText()), plan.True, same)
}

func widenFloat32(x Cell) Cell {
	if x.Bits != 32 {
		return x
	}
	return Cell{Type{Kind: Number, Native: true, Bits: 64}, plan.SQL("CAST(CAST($1 AS FLOAT) AS DOUBLE)", x.Expr)}
}

// cleanText returns x as text, without what its format added: padding, an empty string for null, a decimal comma.
func (c Comparison) cleanText(x Cell) plan.Expr {
	s := x.AsText()
	if c.prod.Padded || c.test.Padded {
		s = plan.SQL("trim(TRAILING ' ' FROM $1)", s)
	}
	if c.lossyText() && !x.Native {
		s = plan.SQL("nullif($1, '')", s)
	}
	if x.DecimalComma && c.Kind == Number {
		s = plan.SQL("replace($1, ',', '.')", s)
	}
	return s
}

// Normalized returns x's canonical text, which is the same for equal values in any format.
func (c Comparison) Normalized(x Cell) plan.Expr {
	s := c.cleanText(x)
	switch c.Kind {
	case Number:
		switch floats := c.prod.Bits > 0 || c.test.Bits > 0; {
		case x.Native && x.Kind == Number && x.Bits == 0 && x.Scale == 0:
			return s
		case floats && x.Bits == 0 && (x.Origin != Schema || x.Kind == Text):
			return plan.Let(asFloat(s), normalNumber)
		case x.Native:
			return plan.Let(s, normalNumber)
		}
		return normalNumber(s)
	case Instant:
		normal := plan.SQL("'@' || $1", toText(c.Micros(x)))
		if !x.Native || x.Nanos {
			normal = plan.Concat(normal, nanos(s))
		}
		return plan.SQL("coalesce($1, $2)", normal, s)
	case Bool:
		return normalBool(s)
	case Clock:
		return plan.Case(plan.Matches(s, `\d\d:\d\d:\d\d\.\d+`), trimFraction(s), s)
	case UUID:
		return plan.SQL("lower($1)", s)
	case JSON:
		return plan.SQL("nullif($1, 'null')", plan.CanonicalJSON(s, normalNumber))
	case Binary:
		if c.lossyText() {
			s = plan.SQL("nullif($1, $2)", s, plan.Text(`\x`))
		}
		return plan.Case(plan.Matches(s, `\\x[0-9a-fA-F]*`), plan.SQL("lower($1)", s), hex(s))
	}
	if c.lossyText() {
		return plan.SQL("replace($1, $2, $3)", s, plan.Text("\r\n"), plan.Text("\n"))
	}
	return s
}

// Micros is the instant in x as microseconds since 1970, or null if it holds none.
func (c Comparison) Micros(x Cell) plan.Expr {
	if x.Native && x.Kind == Instant && !x.Nanos {
		return plan.Call(plan.Micros, x.Expr)
	}
	return parseMicros(c.cleanText(x))
}

// Time is like Micros, but also accepts a Unix timestamp. The magnitude tells seconds from milliseconds,
// microseconds and nanoseconds for any date from 1973 to 5138.
func (c Comparison) Time(x Cell) plan.Expr {
	if x.Kind == Instant {
		return c.Micros(x)
	}
	fromUnix := plan.Let(plan.SQL("try_cast($1 AS DECIMAL(26, 6))", c.cleanText(x)), func(n plan.Expr) plan.Expr {
		return plan.SQL(`try_cast(CASE WHEN abs($1) < 1e11 THEN floor($1 * 1000000) WHEN abs($1) < 1e14 THEN floor($1 * 1000)
			WHEN abs($1) < 1e17 THEN floor($1) ELSE floor($1 * 0.001) END AS BIGINT)`, n)
	})
	return plan.SQL("coalesce($1, $2)", c.Micros(x), fromUnix)
}

// Unreadable is true where x holds something that is not of the column's kind.
func (c Comparison) Unreadable(x Cell) plan.Expr {
	readable := plan.True
	switch s := c.cleanText(x); {
	case x.Origin == Schema && x.Kind == c.Kind:
		return plan.False
	case c.Kind == Number:
		readable = plan.Matches(s, numberPattern)
	case c.Kind == Bool:
		readable = plan.Matches(s, truePattern+"|"+falsePattern)
	case c.Kind == Instant:
		readable = plan.SQL("$1 IS NOT NULL", c.Micros(x))
	}
	return plan.SQL("$1 IS NOT NULL AND NOT $2", c.cleanText(x), readable)
}
