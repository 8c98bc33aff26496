package value

import "github.com/darkfork/darkfork/parity/table/internal/plan"

// A Comparison is how the two sides of one column are compared.
type Comparison struct {
	Kind       Kind
	prod, test Type
}

// Compare reads both sides as the kind that the user gave, if any. Otherwise what a source
// declares beats what was guessed, a declared kind beats text, and production breaks a tie.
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

const maxDigits = 38 // of an engine's decimals

// alike reports whether the engine's own equality is right for the two types.
func (c Comparison) alike() bool {
	p, t := c.prod, c.test
	switch {
	case c.Kind == Text && !p.Native && !t.Native:
		return !c.loose() && p.Padded == t.Padded
	case !p.Native || !t.Native || p.Kind != c.Kind || t.Kind != c.Kind || c.Kind == JSON:
		return false
	case c.Kind == Number && p.Bits == 0 && t.Bits == 0:
		return max(p.Whole, t.Whole)+max(p.Scale, t.Scale) <= maxDigits
	}
	return p.Label == t.Label && p.Nanos == t.Nanos || c.Kind == Instant && !p.Nanos && !t.Nanos
}

// loose reports whether a side cannot tell null from empty text, nor one line end from another.
func (c Comparison) loose() bool { return c.prod.Origin >= Path || c.test.Origin >= Path }

// Key is equal on the two sides, and of one type, exactly where the cells are the same.
func (c Comparison) Key(x Cell) plan.Expr {
	switch p, t := c.prod, c.test; {
	case !c.alike():
		return c.Normal(x)
	case p.Label == t.Label || c.Kind == Text:
		return x.Expr
	case c.Kind == Instant:
		return c.Normal(x)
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
	if c.alike() || c.Kind == Instant && (p.Native || t.Native) {
		return same
	}
	if c.Kind == Number && (p.Bits == 32) != (t.Bits == 32) { // a float32 is widened by its spelling, or by its bits
		byBits := plan.Equal(c.Normal(widened(p)), c.Normal(widened(t)))
		if p.Whole > 0 && p.Scale == 0 || t.Whole > 0 && t.Scale == 0 { // its spelling rounds a whole number
			return byBits
		}
		same = plan.Case(same, plan.True, byBits)
	}
	return plan.Case(plan.Equal(p.Spelled(), t.Spelled()), plan.True, same)
}

func widened(x Cell) Cell {
	if x.Bits != 32 {
		return x
	}
	return Cell{Type{Kind: Number, Native: true, Bits: 64}, plan.SQL("CAST(CAST($1 AS FLOAT) AS DOUBLE)", x.Expr)}
}

// text is x's spelling, less what its format added.
func (c Comparison) text(x Cell) plan.Expr {
	s := x.Spelled()
	if c.prod.Padded || c.test.Padded {
		s = plan.SQL("trim(TRAILING ' ' FROM $1)", s)
	}
	if c.loose() && !x.Native {
		s = plan.SQL("nullif($1, '')", s)
	}
	if x.Comma && c.Kind == Number {
		s = plan.SQL("replace($1, ',', '.')", s)
	}
	return s
}

// Normal is the one spelling of x's value, whatever its format.
func (c Comparison) Normal(x Cell) plan.Expr {
	s := c.text(x)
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
		return plan.SQL("nullif($1, 'null')", plan.PlainJSON(s, normalNumber))
	case Binary:
		if c.loose() {
			s = plan.SQL("nullif($1, $2)", s, plan.Text(`\x`))
		}
		return plan.Case(plan.Matches(s, `\\x[0-9a-fA-F]*`), plan.SQL("lower($1)", s), hex(s))
	}
	if c.loose() {
		return plan.SQL("replace($1, $2, $3)", s, plan.Text("\r\n"), plan.Text("\n"))
	}
	return s
}

// Micros is the instant in x as microseconds since 1970, or null if it holds none.
func (c Comparison) Micros(x Cell) plan.Expr {
	if x.Native && x.Kind == Instant && !x.Nanos {
		return plan.Call(plan.Micros, x.Expr)
	}
	return parseMicros(c.text(x))
}

// Time is Micros for a column that may also count from 1970. Its size tells seconds from
// milliseconds, microseconds and nanoseconds for any date from 1973 to 5138.
func (c Comparison) Time(x Cell) plan.Expr {
	if x.Kind == Instant {
		return c.Micros(x)
	}
	counted := plan.Let(plan.SQL("try_cast($1 AS DECIMAL(26, 6))", c.text(x)), func(n plan.Expr) plan.Expr {
		return plan.SQL(`try_cast(CASE WHEN abs($1) < 1e11 THEN floor($1 * 1000000) WHEN abs($1) < 1e14 THEN floor($1 * 1000)
			WHEN abs($1) < 1e17 THEN floor($1) ELSE floor($1 * 0.001) END AS BIGINT)`, n)
	})
	return plan.SQL("coalesce($1, $2)", c.Micros(x), counted)
}

// Unreadable is true where x holds something that is not of the column's kind.
func (c Comparison) Unreadable(x Cell) plan.Expr {
	readable := plan.True
	switch s := c.text(x); {
	case x.Origin == Schema && x.Kind == c.Kind:
		return plan.False
	case c.Kind == Number:
		readable = plan.Matches(s, numberPattern)
	case c.Kind == Bool:
		readable = plan.Matches(s, truePattern+"|"+falsePattern)
	case c.Kind == Instant:
		readable = plan.SQL("$1 IS NOT NULL", c.Micros(x))
	}
	return plan.SQL("$1 IS NOT NULL AND NOT $2", c.text(x), readable)
}
