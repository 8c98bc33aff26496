package value

import (
	"context"
	"fmt"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// alone is how a cell is read when there is no other side.
func (x Cell) alone() Comparison { return Compare(x.Type, x.Type, "") }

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
	case json && x.Native && x.Bits == 32: // by its spelling, or 0.1 would gain digits
		return plan.SQL("CAST($1 AS DOUBLE)", x.Spelled())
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

func decimalName(whole, scale int) string { return fmt.Sprintf("decimal(%d,%d)", whole+scale, scale) }

// Converted is x in the type that Natives chose for its column.
func (x Cell) Converted(to Type) Cell {
	if x.Native || !to.Native {
		return x
	}
	switch s := x.alone().text(x); {
	case to.Kind == Bool:
		return Cell{to, plan.Matches(s, truePattern)}
	case to.Label == "date":
		return Cell{to, plan.SQL("CAST($1 AS DATE)", s)}
	case to.Kind == Instant:
		return Cell{to, plan.Call(plan.FromMicros, x.alone().Micros(x))}
	case to.Bits == 32:
		return Cell{to, plan.SQL("CAST($1 AS FLOAT)", s)}
	case to.Bits == 64:
		return Cell{to, plan.SQL("CAST($1 AS DOUBLE)", s)}
	case to.Label == "int64":
		return Cell{to, plan.SQL("CAST($1 AS BIGINT)", s)}
	default:
		return Cell{to, plan.Decimal(s, to.Whole, to.Scale)}
	}
}

// Natives chooses a type of the engine's for each column of numbers, instants or truth values that
// came as text, in which it can be sorted, summed and saved. Any other column keeps the type that it
// has, as does one that would lose something.
func Natives(ctx context.Context, s *plan.Session, rows *plan.Node, columns []Column) ([]Type, error) {
	types := make([]Type, len(columns))
	var questions []plan.Expr
	var choices []func(plan.Row)
	for i, c := range columns {
		types[i] = c.Type
		if own, choose := c.Cell().survey(); own != nil {
			from := len(questions)
			questions = append(questions, own...)
			choices = append(choices, func(row plan.Row) {
				if name := choose(row[from:]); name != "" {
					types[i] = Declared(name)
					types[i].Native, types[i].Origin = true, c.Origin
				}
			})
		}
	}
	if questions == nil {
		return types, nil
	}
	row, err := s.Summarize(ctx, rows, questions...)
	for i := 0; i < len(choices) && err == nil; i++ {
		choices[i](row)
	}
	return types, err
}

// survey returns what to ask of all of x's values, and how the answers name its type, if any.
func (x Cell) survey() ([]plan.Expr, func(plan.Row) string) {
	c := x.alone()
	s := c.text(x)
	switch {
	case x.Native:
	case x.Kind == Number:
		return surveyNumbers(x, s)
	case x.Kind == Instant:
		return []plan.Expr{plan.CountIf(c.Unreadable(Cell{Expr: s})), plan.CountIf(plan.SQL("$1 <> ''", nanos(s))), lacking(s, date)}, func(row plan.Row) string {
			switch {
			case row.Int(0)+row.Int(1) > 0:
				return ""
			case row.Int(2) == 0:
				return "date"
			}
			return "instant"
		}
	case x.Kind == Bool:
		return []plan.Expr{lacking(s, truePattern+"|"+falsePattern)}, func(row plan.Row) string {
			if row.Int(0) > 0 {
				return ""
			}
			return "boolean"
		}
	}
	return nil, nil
}

// lacking counts the values that do not match.
func lacking(s plan.Expr, pattern string) plan.Expr {
	return plan.CountIf(plan.Not(plan.Matches(s, pattern)))
}

func surveyNumbers(x Cell, s plan.Expr) ([]plan.Expr, func(plan.Row) string) {
	const floatDigits = 17
	point := plan.SQL("instr($1 || '.', '.')", s)
	// A float holds any 15 digits, and writes itself with more only after its point.
	float := plan.SQL("try_cast($1 AS DOUBLE)", s)
	inRange := plan.SQL("NOT $1 OR $2 <> 0 AND abs($2) < CAST('Infinity' AS DOUBLE)", plan.Matches(s, `.*[eE][+-]?\d{3}`), float)
	holds := plan.All(plan.Matches(s, numberPattern), plan.SQL("$1 IS NULL OR $2 IS NOT NULL", s, float), inRange,
		plan.Any(writtenAsFloat(s), plan.SQL("length($1) <= 15", significant(s))))
	questions := []plan.Expr{
		lacking(s, `-?(?:0|[1-9]\d*)(?:\.\d+)?`), plan.CountIf(plan.Not(holds)), plan.CountIf(plan.SQL("$1 IS NOT NULL AND try_cast($1 AS BIGINT) IS NULL", s)),
		plan.SQL("max($1 - 1)", point), plan.SQL("max(length($1) - $2)", s, point),
	}
	return questions, func(row plan.Row) string {
		plain := row.Int(0) == 0  // no value has an exponent, or is NaN or infinite
		floats := row.Int(1) == 0 // every value fits a float64
		whole, scale := max(int(row.Int(3)), 1), max(int(row.Int(4)), 0)
		switch {
		case x.Bits > 0:
			return x.Label
		case plain && scale == 0 && row.Int(2) == 0:
			return "int64"
		case plain && whole+scale < maxDigits && (scale < floatDigits || !floats):
			return decimalName(whole, scale)
		case floats:
			return "float64"
		}
		return ""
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
	whole := max(min(x.Whole+room, maxDigits-1-x.Scale), 0)
	return plan.Decimal(x.Expr, x.Whole, x.Scale), func(e plan.Expr) Cell { return Computed(decimalName(whole, x.Scale), plan.Decimal(e, whole, x.Scale)) }
}
