package value

import (
	"context"
	"fmt"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// selfComparison compares x with itself, for reading a cell that has no other side.
func (x Cell) selfComparison() Comparison { return Compare(x.Type, x.Type, "") }

// As returns x with the kind that the user gave it. An empty kind changes nothing.
func (x Cell) As(kind Kind) Cell {
	if kind == "" || kind == x.Kind && x.Label != "" {
		return x
	}
	return Cell{Type{Kind: kind, Label: string(kind), Origin: x.Origin, DecimalComma: x.DecimalComma}, x.AsText()}
}

// ForFile returns x in the form to write to a file, so that both engines write the same. typed means Parquet,
// which keeps native types. json means JSON lines, which keeps nested values.
func (x Cell) ForFile(typed, json bool) plan.Expr {
	switch {
	case !x.Native && x.DecimalComma:
		return x.selfComparison().cleanText(x)
	case json && x.Native && x.Bits == 32: // widen through text, or 0.1 would gain digits
		return plan.SQL("CAST($1 AS DOUBLE)", x.AsText())
	case typed, !x.Native, x.Kind == Number, x.Kind == Bool, x.Kind == JSON && json:
		return x.Expr
	case x.Kind == Instant && x.Label == "instant":
		return plan.SQL("replace(replace($1, '+00', ''), ' ', 'T') || 'Z'", x.AsText())
	}
	return x.AsText()
}

// Computed returns a cell for an expression whose native type has the given name.
func Computed(name string, e plan.Expr) Cell {
	t := Declared(name)
	t.Native = true
	return Cell{t, e}
}

func decimalName(whole, scale int) string { return fmt.Sprintf("decimal(%d,%d)", whole+scale, scale) }

// Converted casts x to the type that ChooseNativeTypes chose for its column.
func (x Cell) Converted(to Type) Cell {
	if x.Native || !to.Native {
		return x
	}
	switch s := x.selfComparison().cleanText(x); {
	case to.Kind == Bool:
		return Cell{to, plan.Matches(s, truePattern)}
	case to.Label == "date":
		return Cell{to, plan.SQL("CAST($1 AS DATE)", s)}
	case to.Kind == Instant:
		return Cell{to, plan.Call(plan.FromMicros, x.selfComparison().Micros(x))}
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

// ChooseNativeTypes chooses a native type for each column of numbers, instants or booleans that was read as text,
// so that it can be sorted, summed and saved. Other columns keep their types, and so does a column that the
// conversion would change.
func ChooseNativeTypes(ctx context.Context, s *plan.Session, rows *plan.Node, columns []Column) ([]Type, error) {
	types := make([]Type, len(columns))
	var aggregates []plan.Expr
	var choices []func(plan.Row)
	for i, c := range columns {
		types[i] = c.Type
		if needed, choose := c.Cell().typeChooser(); needed != nil {
			from := len(aggregates)
			aggregates = append(aggregates, needed...)
			choices = append(choices, func(row plan.Row) {
				if name := choose(row[from:]); name != "" {
					types[i] = Declared(name)
					types[i].Native, types[i].Origin = true, c.Origin
				}
			})
		}
	}
	if aggregates == nil {
		return types, nil
	}
	row, err := s.Summarize(ctx, rows, aggregates...)
	for i := 0; i < len(choices) && err == nil; i++ {
		choices[i](row)
	}
	return types, err
}

// typeChooser returns the aggregates to compute over x's values, and a function that picks the name of a native
// type from their results, or "" if none fits. Both are nil if x needs no conversion.
func (x Cell) typeChooser() ([]plan.Expr, func(plan.Row) string) {
	c := x.selfComparison()
	s := c.cleanText(x)
	switch {
	case x.Native:
	case x.Kind == Number:
		return numberTypeChooser(x, s)
	case x.Kind == Instant:
		return []plan.Expr{plan.CountIf(c.Unreadable(Cell{Expr: s})), plan.CountIf(plan.SQL("$1 <> ''", nanos(s))), countMismatches(s, date)}, func(row plan.Row) string {
			switch {
			case row.Int(0)+row.Int(1) > 0:
				return ""
			case row.Int(2) == 0:
				return "date"
			}
			return "instant"
		}
	case x.Kind == Bool:
		return []plan.Expr{countMismatches(s, truePattern+"|"+falsePattern)}, func(row plan.Row) string {
			if row.Int(0) > 0 {
				return ""
			}
			return "boolean"
		}
	}
	return nil, nil
}

// countMismatches counts the values that do not match the pattern.
func countMismatches(s plan.Expr, pattern string) plan.Expr {
	return plan.CountIf(plan.Not(plan.Matches(s, pattern)))
}

func numberTypeChooser(x Cell, s plan.Expr) ([]plan.Expr, func(plan.Row) string) {
	const floatDigits = 17
	point := plan.SQL("instr($1 || '.', '.')", s)
	// A float64 holds any 15 significant digits. A float that was printed with more has them after the decimal
	// point.
	float := plan.SQL("try_cast($1 AS DOUBLE)", s)
	inRange := plan.SQL("NOT $1 OR $2 <> 0 AND abs($2) < CAST('Infinity' AS DOUBLE)", plan.Matches(s, `.*[eE][+-]?\d{3}`), float)
	fitsFloat := plan.All(plan.Matches(s, numberPattern), plan.SQL("$1 IS NULL OR $2 IS NOT NULL", s, float), inRange,
		plan.Any(writtenAsFloat(s), plan.SQL("length($1) <= 15", significantDigits(s))))
	aggregates := []plan.Expr{
		countMismatches(s, `-?(?:0|[1-9]\d*)(?:\.\d+)?`), plan.CountIf(plan.Not(fitsFloat)), plan.CountIf(plan.SQL("$1 IS NOT NULL AND try_cast($1 AS BIGINT) IS NULL", s)),
		plan.SQL("max($1 - 1)", point), plan.SQL("max(length($1) - $2)", s, point),
	}
	return aggregates, func(row plan.Row) string {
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

// Summable returns x in a type that both engines sum in the same way, and a function that casts a sum to the
// result's type. Exact numbers stay exact. x must be a native number.
func (x Cell) Summable() (term plan.Expr, sum func(plan.Expr) Cell) {
	if x.Bits > 0 {
		return plan.SQL("CAST($1 AS DOUBLE)", x.Expr), func(e plan.Expr) Cell { return Computed("float64", e) }
	}
	// The sum gets ten more digits, but stays one below the maximum: at full precision, Spark would round when it
	// adds two sums.
	const extraDigits = 10
	whole := max(min(x.Whole+extraDigits, maxDigits-1-x.Scale), 0)
	return plan.Decimal(x.Expr, x.Whole, x.Scale), func(e plan.Expr) Cell { return Computed(decimalName(whole, x.Scale), plan.Decimal(e, whole, x.Scale)) }
}
