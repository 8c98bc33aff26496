package value

import (
	"context"
	"slices"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A Column is one column of a source.
type Column struct {
	plan.Column
	Type
	// Unnamed columns, as after a separator at the end of each line, count only if they hold something.
	Unnamed bool
}

// Cell is the column in an expression over its scan.
func (c Column) Cell() Cell { return Cell{c.Type, c.Expr()} }

// A guess is a kind that a column has if all its values match a pattern.
type guess struct {
	column  *Column
	kind    Kind
	pattern string
}

const headRows = 1000

// Guess gives a kind to each column that declares none and holds a value. Every row counts,
// so their order does not: the first few only rule guesses out sooner.
//
// A column's Comma says before that its numbers might have a decimal comma, and after that they do.
func Guess(ctx context.Context, s *plan.Session, scan *plan.Node, columns []Column) error {
	var guesses []guess
	for i := range columns {
		switch c := &columns[i]; {
		case c.Origin == JSONLines && c.Kind == Text:
			guesses = append(guesses, guess{c, Instant, instantPattern})
		case c.Origin >= Path:
			guesses = append(guesses, guess{c, "", `\b\B`}, // only nulls pass, as nothing matches
				guess{c, Number, numberPattern}, guess{c, Instant, instantPattern}, guess{c, Bool, `(?i:true|false)`},
				guess{c, Clock, `\d\d:\d\d` + seconds}, guess{c, UUID, `(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`},
				guess{c, JSON, `(?s:\{\s*["}].*|\[\s*(?:(?:["{\[\d-]|true|false|null|NaN|Infinity).*)?\])`})
			c.Kind = Text
		}
	}
	commas, err := withComma(ctx, s, scan, columns)
	if err != nil {
		return err
	}
	guesses = append(guesses, commas...)
	for _, rows := range []*plan.Node{scan.Top("", headRows), scan} {
		if guesses, err = holding(ctx, s, rows, guesses); err != nil {
			return err
		}
	}
	for _, g := range slices.Backward(guesses) {
		g.column.Kind = g.kind
		g.column.Comma = g.pattern == commaNumberPattern
	}
	return nil
}

const commaNumberPattern = commaPattern + `|(?:` + integerPattern + `)` + exponent + `|` + infinite + `|` + nan

// withComma returns a guess for each column with a comma that cannot mark thousands, as in 1,5.
func withComma(ctx context.Context, s *plan.Session, scan *plan.Node, columns []Column) (guesses []guess, err error) {
	var counts []plan.Expr
	for i := range columns {
		if c := &columns[i]; c.Comma {
			c.Comma = false
			guesses = append(guesses, guess{c, Number, commaNumberPattern})
			counts = append(counts, plan.CountIf(plan.All(plan.SQL("contains($1, ',')", c.Expr()),
				plan.Not(plan.Matches(c.Expr(), `-?[1-9]\d{0,2},\d{3}`)))))
		}
	}
	return sift(ctx, s, scan, guesses, counts, func(telling int64) bool { return telling > 0 })
}

// holding returns the guesses that no row contradicts.
func holding(ctx context.Context, s *plan.Session, rows *plan.Node, guesses []guess) ([]guess, error) {
	counts := make([]plan.Expr, len(guesses))
	for i, g := range guesses {
		counts[i] = plan.CountIf(plan.Not(plan.Matches(g.column.Expr(), g.pattern)))
	}
	return sift(ctx, s, rows, guesses, counts, func(against int64) bool { return against == 0 })
}

func sift(ctx context.Context, s *plan.Session, rows *plan.Node, guesses []guess, counts []plan.Expr, keep func(int64) bool) (kept []guess, err error) {
	if len(guesses) == 0 {
		return nil, nil
	}
	row, err := s.Summarize(ctx, rows, counts...)
	for i := range row {
		if keep(row.Int(i)) {
			kept = append(kept, guesses[i])
		}
	}
	return kept, err
}
