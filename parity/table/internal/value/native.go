package value

import (
	"context"
	"fmt"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// alone is how a cell is read when there is no other side.
func (x Cell) alone() Comparison { return Compare(x.Type, x.Type, "") }

// Time is x's instant, as Comparison.Time has it.
func (x Cell) Time() plan.Expr { return x.alone().Time(x) }

// Rank sorts and groups as x's values do. Those that the engine has no type for go by their normal spelling.
func (x Cell) Rank() plan.Expr {
	if x.Native && x.Kind != JSON {
		return x.Expr
	}
	return x.alone().Normal(x)
}

// As is x as the kind that a user gave it, if any.
func (x Cell) As(kind Kind) Cell {
	if kind == "" || kind == x.Kind && x.Label != "" {
		return x
	}
	return Cell{Type{Kind: kind, Label: string(kind), Origin: x.Origin, Comma: x.Comma}, x.Spelled()}
}

// Saved is x as a file should hold it, so that both engines write the same. A file is typed if it is
// Parquet, and one of JSON has nested values of its own.
func (x Cell) Saved(typed, json bool) plan.Expr {
	switch {
	case !x.Native && x.Comma:
		return x.alone().text(x)
	case typed, !x.Native, x.Kind == Number, x.Kind == Bool, x.Kind == JSON && json:
		return x.Expr
	case x.Kind == Instant && x.Label == "instant":
		return plan.SQL("replace(replace($1, '+00', ''), ' ', 'T') || 'Z'", x.Spelled())
	}
	return x.Spelled()
}

// Computed is e, which the engine holds in the type of the given name.
func Computed(name string, e plan.Expr) Cell {
	t := Declared(name)
	t.Native = true
	return Cell{t, e}
}

// Exact is e as a decimal with the given digits before and after its point.
func Exact(e plan.Expr, whole, scale int) Cell {
	return Computed(fmt.Sprintf("decimal(%d,%d)", whole+scale, scale), plan.Decimal(e, whole, scale))
}

// MakeNative gives the numbers, instants and truth values that came as text a type of the
// engine's, so that they can be sorted, summed and saved. A column that would lose anything by that stays text.
func MakeNative(ctx context.Context, s *plan.Session, rows *plan.Node, cells []Cell) error {
	var aggregates []plan.Expr
	var choices []func(plan.Row)
	for i, x := range cells {
		if questions, choose := x.survey(); questions != nil {
			from := len(aggregates)
			aggregates, choices = append(aggregates, questions...), append(choices, func(row plan.Row) {
				cells[i] = choose(row[from:])
				cells[i].Origin = x.Origin
			})
		}
	}
	if aggregates == nil {
		return nil
	}
	row, err := s.Summarize(ctx, rows, aggregates...)
	for i := 0; i < len(choices) && err == nil; i++ {
		choices[i](row)
	}
	return err
}

// survey returns what to ask of all of x's values, and how the answers choose its type.
func (x Cell) survey() ([]plan.Expr, func(plan.Row) Cell) {
	c := x.alone()
	s := c.text(x)
	switch {
	case x.Native:
	case x.Kind == Number:
		return surveyNumbers(x, s)
	case x.Kind == Instant:
		return []plan.Expr{plan.CountIf(c.Unreadable(Cell{Expr: s})), plan.CountIf(plan.SQL("$1 <> ''", nanos(s))), lacking(s, date)}, func(row plan.Row) Cell {
			switch {
			case row.Int(0)+row.Int(1) > 0:
				return x
			case row.Int(2) == 0:
				return Computed("date", plan.SQL("CAST($1 AS DATE)", s))
			}
			return Computed("instant", plan.Call(plan.FromMicros, c.Micros(x)))
		}
	case x.Kind == Bool:
		return []plan.Expr{lacking(s, truePattern+"|"+falsePattern)}, func(row plan.Row) Cell {
			if row.Int(0) > 0 {
				return x
			}
			return Computed("boolean", plan.Matches(s, truePattern))
		}
	}
	return nil, nil
}

// lacking counts the values that do not match.
func lacking(s plan.Expr, pattern string) plan.Expr {
	return plan.CountIf(plan.Not(plan.Matches(s, pattern)))
}

func surveyNumbers(x Cell, s plan.Expr) ([]plan.Expr, func(plan.Row) Cell) {
	const floatDigits = 17
	point := plan.SQL("instr($1 || '.', '.')", s)
	digits := plan.SQL("trim(BOTH '0' FROM replace(replace($1, '-', ''), '.', ''))", s)
	// A float holds 15 digits, and writes a fraction with up to 17.
	asFloat := plan.All(plan.Matches(s, numberPattern), plan.SQL("try_cast($1 AS DOUBLE) IS NOT NULL", s), plan.Any(
		plan.Matches(s, `.*\.\d+[eE].*`), plan.SQL("length($1) <= CASE WHEN contains($2, '.') THEN $3 ELSE 15 END", digits, s, plan.Int(floatDigits))))
	questions := []plan.Expr{
		lacking(s, `-?(?:0|[1-9]\d*)(?:\.\d+)?`), plan.CountIf(plan.Not(asFloat)), plan.CountIf(plan.SQL("$1 IS NOT NULL AND try_cast($1 AS BIGINT) IS NULL", s)),
		plan.SQL("max($1 - 1)", point), plan.SQL("max(length($1) - $2)", s, point),
	}
	return questions, func(row plan.Row) Cell {
		plain, floats, whole, scale := row.Int(0) == 0, row.Int(1) == 0, max(int(row.Int(3)), 1), max(int(row.Int(4)), 0)
		switch {
		case x.Bits == 32:
			return Computed("float32", plan.SQL("CAST($1 AS FLOAT)", s))
		case x.Bits == 0 && plain && scale == 0 && row.Int(2) == 0:
			return Computed("int64", plan.SQL("CAST($1 AS BIGINT)", s))
		case x.Bits == 0 && plain && whole+scale < maxDigits && (scale < floatDigits || !floats):
			return Exact(s, whole, scale)
		case x.Bits > 0 || floats:
			return Computed("float64", plan.SQL("CAST($1 AS DOUBLE)", s))
		}
		return x
	}
}

// Summable is x in a type that both engines add up alike, and a cast to the type of its sums.
// Exact numbers stay exact. x must be a native number.
func (x Cell) Summable() (term plan.Expr, sum func(plan.Expr) Cell) {
	if x.Bits > 0 {
		return plan.SQL("CAST($1 AS DOUBLE)", x.Expr), func(e plan.Expr) Cell { return Computed("float64", e) }
	}
	// With the last digit too, Spark would round the sum of two sums.
	const room = 10
	return plan.Decimal(x.Expr, x.Whole, x.Scale), func(e plan.Expr) Cell { return Exact(e, max(min(x.Whole+room, maxDigits-1-x.Scale), 0), x.Scale) }
}
