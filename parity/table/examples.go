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
)

const (
	maxExamples = 3
	wholeRow    = -1
)

// A difference is one key that does not match. Each side has a redacted JSON value for each of
// the judging's columns, or is nil if it lacks the row.
type difference struct {
	prod, test []string
	differs    []bool // by column
}

func (d difference) present() []string {
	if d.prod != nil {
		return d.prod
	}
	return d.test
}

// differences calls each with the differing rows where chosen is true, in the order of their keys.
// A limit of zero means all.
func (j *judging) differences(ctx context.Context, chosen plan.Expr, limit int, each func(difference) error) error {
	columns := j.columns()
	outputs := []plan.Expr{plan.InProd.Expr(), plan.InTest.Expr()}
	for i, c := range columns {
		cells, differs := c.paired(), plan.False
		if i >= len(j.keys) && i < len(j.keys)+len(j.compared) {
			differs = c.derived.Expr()
		}
		outputs = append(outputs, cells[0].Spelled(), cells[1].Spelled(), differs)
	}
	rows := j.differing.Filter("", chosen)
	if limit > 0 {
		rows = rows.Top("", limit, j.keyIDs()...)
	}
	return j.session.Each(ctx, rows, j.keyIDs(), outputs, func(row plan.Row) error {
		var sides [2][]string
		d := difference{differs: make([]bool, len(columns))}
		for i, c := range columns {
			for at, cell := range c.paired() {
				if row.Bool(at) {
					sides[at] = append(sides[at], j.run.toJSON(row[2+3*i+at], cell.Type, c.Kind))
				}
			}
			d.differs[i] = row.Bool(2 + 3*i + 2)
		}
		j.run.redactRows(columns, sides[:]...)
		d.prod, d.test = sides[0], sides[1]
		return each(d)
	})
}

// examples shows the first rows where chosen is true: their values in one column, or whole.
func (j *judging) examples(ctx context.Context, chosen plan.Expr, column int) (list []parity.RowExample, err error) {
	err = j.differences(ctx, chosen, maxExamples, func(d difference) error {
		shown := func(values []string) *delta.Node {
			switch {
			case values == nil:
				return &delta.Node{}
			case column == wholeRow:
				return nodeOf(j.rest(values))
			}
			return nodeOf(values[column])
		}
		v := score.ValuesOf(shown(d.prod), shown(d.test))
		list = append(list, parity.RowExample{Key: j.keyOf(d.present()), Values: parity.Values{Prod: []byte(v.Prod), Test: []byte(v.Test), Clipped: v.Clipped}})
		return nil
	})
	return list, err
}

func nodeOf(raw string) *delta.Node {
	if raw[0] == '"' {
		return &delta.Node{Type: delta.String, Text: gjson.Parse(raw).Str}
	}
	return &delta.Node{Type: delta.Object, Text: raw} // any value that is shown as it is spelled
}

// keyOf clips long values, as examples do.
func (j *judging) keyOf(values []string) json.RawMessage {
	clipped := make([]string, len(j.keys))
	for i := range clipped {
		clipped[i] = score.ValuesOf(nodeOf(values[i]), &delta.Node{}).Prod
	}
	return []byte(object(j.keys, clipped))
}

// duplicateExamples fetches a whole row of each key, since its other columns can show that the key is personal.
func (j *judging) duplicateExamples(ctx context.Context, s *side, repeated *plan.Node) (list []parity.RowExample, err error) {
	columns, keys := j.columns(), j.keyIDs()
	var spelled []plan.Expr
	for _, c := range columns {
		spelled = append(spelled, value.Cell{Type: j.cell(c, s).Type, Expr: c.Expr()}.Spelled())
	}
	first := s.due.Lookup("the first duplicates", repeated.Top("", maxExamples, keys...).Temp("the first duplicates"), keys).
		Filter("", plan.SQL("$1 IS NOT NULL", repeats.Expr())).First("a row of each", keys, spelled...).Top("", maxExamples, keys...)
	err = j.session.Each(ctx, first, keys, append(spelled, repeats.Expr()), func(row plan.Row) error {
		values := make([]string, len(columns))
		for i, c := range columns {
			values[i] = j.run.toJSON(row[i], j.cell(c, s).Type, c.Kind)
		}
		j.run.redactRows(columns, values)
		list = append(list, parity.RowExample{Key: j.keyOf(values), Rows: int(row.Int(len(columns)))})
		return nil
	})
	return list, err
}
