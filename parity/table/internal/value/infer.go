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
	// Unnamed means that the header gives no name, as when each line ends with a separator. Such a column counts
	// only if it holds a value.
	Unnamed bool
}

// Cell returns the column as an expression over its table's scan.
func (c Column) Cell() Cell { return Cell{c.Type, c.Expr()} }

// A candidate is a kind that a column is given if all its values match the pattern.
type candidate struct {
	column  *Column
	kind    Kind
	pattern string
}

// headRows is how many rows are tried first, to rule out most candidates cheaply.
const headRows = 1000

// InferKinds sets the kind of each column that declares none and holds a value. It looks at every row, so the
// result does not depend on their order.
//
// On entry, a column's DecimalComma means that its numbers may have a decimal comma. On return, it means that they
// do.
func InferKinds(ctx context.Context, s *plan.Session, scan *plan.Node, columns []Column) error {
	var candidates []candidate
	for i := range columns {
		switch c := &columns[i]; {
		case c.Origin == JSONLines && c.Kind == Text:
			candidates = append(candidates, candidate{c, Instant, instantPattern})
		case c.Origin >= Path:
			candidates = append(candidates, candidate{c, "", `\b\B`}, // matches nothing, so only a column of nulls passes
				candidate{c, Number, numberPattern}, candidate{c, Instant, instantPattern}, candidate{c, Bool, `(?i:true|false)`},
				candidate{c, Clock, `\d\d:\d\d` + seconds}, candidate{c, UUID, `(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`},
				candidate{c, JSON, `(?s:\{\s*["}].*|\[\s*(?:(?:["{\[\d-]|true|false|null|NaN|Infinity).*)?\])`})
			c.Kind = Text
		}
	}
	commas, err := decimalCommaCandidates(ctx, s, scan, columns)
	if err != nil {
		return err
	}
	candidates = append(candidates, commas...)
	for _, rows := range []*plan.Node{scan.Top("", headRows), scan} {
		if candidates, err = dropContradicted(ctx, s, rows, candidates); err != nil {
			return err
		}
	}
	for _, c := range slices.Backward(candidates) {
		c.column.Kind = c.kind
		c.column.DecimalComma = c.pattern == commaNumberPattern
	}
	return nil
}

const commaNumberPattern = commaPattern + `|(?:` + integerPattern + `)` + exponent + `|` + infinite + `|` + nan

// decimalCommaCandidates returns a candidate for each column that has a comma which cannot be a thousands
// separator, as in 1,5.
func decimalCommaCandidates(ctx context.Context, s *plan.Session, scan *plan.Node, columns []Column) (candidates []candidate, err error) {
	var counts []plan.Expr
	for i := range columns {
		if c := &columns[i]; c.DecimalComma {
			c.DecimalComma = false
			candidates = append(candidates, candidate{c, Number, commaNumberPattern})
			counts = append(counts, plan.CountIf(plan.All(plan.SQL("contains($1, ',')", c.Expr()),
				plan.Not(plan.Matches(c.Expr(), `-?[1-9]\d{0,2},\d{3}`)))))
		}
	}
	return filterCandidates(ctx, s, scan, candidates, counts, func(unambiguous int64) bool { return unambiguous > 0 })
}

// dropContradicted returns the candidates that no row contradicts.
func dropContradicted(ctx context.Context, s *plan.Session, rows *plan.Node, candidates []candidate) ([]candidate, error) {
	counts := make([]plan.Expr, len(candidates))
	for i, c := range candidates {
		counts[i] = plan.CountIf(plan.Not(plan.Matches(c.column.Expr(), c.pattern)))
	}
	return filterCandidates(ctx, s, rows, candidates, counts, func(mismatches int64) bool { return mismatches == 0 })
}

// filterCandidates computes one count for each candidate in a single query, and returns those whose count keep
// accepts.
func filterCandidates(ctx context.Context, s *plan.Session, rows *plan.Node, candidates []candidate, counts []plan.Expr, keep func(int64) bool) (kept []candidate, err error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	row, err := s.Summarize(ctx, rows, counts...)
	for i := range row {
		if keep(row.Int(i)) {
			kept = append(kept, candidates[i])
		}
	}
	return kept, err
}
