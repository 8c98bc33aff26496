package table

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
	"github.com/darkfork/darkfork/redact"
)

const (
	maxExamples = 3
	wholeRow    = -1
)

// A difference is one key that does not match exactly. Each side has a redacted JSON value for each of
// tableChecker.columns, or is nil if it lacks the row.
type difference struct {
	prod, test []string
	differs    []bool       // by column
	tolerated  []bool       // by column
	how        []redact.How // by column, if its cells are hidden
}

// anyRow returns a side that has the row, preferring prod.
func (d difference) anyRow() []string {
	if d.prod != nil {
		return d.prod
	}
	return d.test
}

// eachDifference calls each with the rows of a keyed diff, in the given order.
func (tc *tableChecker) eachDifference(ctx context.Context, rows *plan.Node, order []plan.Column, each func(difference) error) error {
	const perColumn = 4
	columns := tc.columns()
	outputs := []plan.Expr{plan.InProd.Expr(), plan.InTest.Expr()}
	for i, c := range columns {
		cells, differs, tolerated := c.diffCells(), plan.False, plan.False
		if i >= len(tc.keys) && i < len(tc.keys)+len(tc.compared) {
			differs = c.derived.Expr()
			if c.tolerance != nil {
				tolerated = c.tolerated.Expr()
			}
		}
		outputs = append(outputs, cells[0].AsText(), cells[1].AsText(), differs, tolerated)
	}
	return tc.session.Each(ctx, rows, order, outputs, func(row plan.Row) error {
		var sides [2][]string
		d := difference{differs: make([]bool, len(columns)), tolerated: make([]bool, len(columns))}
		for i, c := range columns {
			own := row[2+perColumn*i:]
			for at, cell := range c.diffCells() {
				if row.Bool(at) {
					sides[at] = append(sides[at], tc.run.toJSON(own[at], cell.Type, c.Kind))
				}
			}
			d.differs[i], d.tolerated[i] = own.Bool(2), own.Bool(3)
		}
		d.how = tc.run.redactRows(columns, sides[:]...)
		d.prod, d.test = sides[0], sides[1]
		return each(d)
	})
}

// topDifferences returns the first rows of a keyed diff, in the given order.
func (tc *tableChecker) topDifferences(ctx context.Context, rows *plan.Node, limit int, order []plan.Column) (list []difference, err error) {
	err = tc.eachDifference(ctx, rows.Top("", limit, order...), order, func(d difference) error {
		list = append(list, d)
		return nil
	})
	return list, err
}

// firstDifferences returns the first differing rows, by key, where chosen is true.
func (tc *tableChecker) firstDifferences(ctx context.Context, chosen plan.Expr) ([]difference, error) {
	return tc.topDifferences(ctx, tc.differing.Filter("", chosen), maxExamples, tc.keyIDs())
}

// examples shows one column of each row, given by its index, or all if that is wholeRow.
func (tc *tableChecker) examples(rows []difference, column int) (list []parity.RowExample) {
	for _, d := range rows {
		list = append(list, parity.RowExample{Key: tc.keyOf(d.anyRow()), Values: tc.valuesOf(d, column)})
	}
	return list
}

// valuesOf returns both sides of one column, or of all if that is wholeRow. Long values are clipped.
func (tc *tableChecker) valuesOf(d difference, column int) parity.Values {
	shown := func(values []string) *delta.Node {
		switch {
		case values == nil:
			return &delta.Node{}
		case column == wholeRow:
			return nodeOf(tc.nonKeyJSON(values))
		}
		return nodeOf(values[column])
	}
	v := score.ValuesOf(shown(d.prod), shown(d.test))
	values := parity.Values{Prod: []byte(v.Prod), Test: []byte(v.Test), Clipped: v.Clipped}
	if column != wholeRow && d.differs[column] {
		values.How = d.how[column]
	}
	return values
}

func nodeOf(raw string) *delta.Node {
	if raw[0] == '"' {
		return &delta.Node{Type: delta.String, Text: gjson.Parse(raw).Str}
	}
	return &delta.Node{Type: delta.Object, Text: raw} // an object's text is shown verbatim, which suits every other value
}

// keyOf returns a row's key as a JSON object. Long values are clipped, as in examples.
func (tc *tableChecker) keyOf(values []string) json.RawMessage {
	clipped := make([]string, len(tc.keys))
	for i := range clipped {
		clipped[i] = score.ValuesOf(nodeOf(values[i]), &delta.Node{}).Prod
	}
	return []byte(jsonObject(tc.keys, clipped))
}

// duplicateExamples returns the first duplicate keys. It fetches a whole row for each, because the other columns
// can show the redactor that the key is personal.
func (tc *tableChecker) duplicateExamples(ctx context.Context, s *side, repeated *plan.Node) (list []parity.RowExample, err error) {
	columns, keys := tc.columns(), tc.keyIDs()
	var texts []plan.Expr
	for _, c := range columns {
		texts = append(texts, value.Cell{Type: tc.cell(c, s).Type, Expr: c.Expr()}.AsText())
	}
	first := s.due.Lookup("the first duplicates", repeated.Top("", maxExamples, keys...).Temp("the first duplicates"), keys).
		Filter("", plan.SQL("$1 IS NOT NULL", rowsPerKey.Expr())).First("a row of each", keys, texts...).Top("", maxExamples, keys...)
	err = tc.session.Each(ctx, first, keys, append(texts, rowsPerKey.Expr()), func(row plan.Row) error {
		values := make([]string, len(columns))
		for i, c := range columns {
			values[i] = tc.run.toJSON(row[i], tc.cell(c, s).Type, c.Kind)
		}
		tc.run.redactRows(columns, values)
		list = append(list, parity.RowExample{Key: tc.keyOf(values), Rows: int(row.Int(len(columns)))})
		return nil
	})
	return list, err
}
