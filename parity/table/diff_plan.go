package table

import (
	"fmt"
	"math/big"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// planRows plans each side's rows: it filters them, renames the columns to ids that both sides share, takes the
// sample, and adds the join keys.
func (tc *tableChecker) planRows() error {
	for _, s := range tc.sides() {
		rows, err := tc.filtered(s)
		if err != nil {
			return err
		}
		var renamed, keys []plan.Output
		var normal []plan.Expr
		for i, c := range tc.columns() {
			cell := tc.cell(c, s)
			renamed = append(renamed, plan.Output{Column: c.Column, From: cell.Expr})
			cell.Expr = c.Expr()
			if i < len(tc.keys) {
				keys = append(keys, plan.Output{Column: c.derived, From: c.Key(cell)})
				normal = append(normal, c.Normalized(cell))
			}
		}
		times, err := tc.streamTimes(s)
		if err != nil {
			return err
		}
		rows = rows.Rename(s.name+"'s columns", append(renamed, times...)...)
		if sample := tc.run.sample; sample != nil {
			rows = rows.Filter("a "+phrase.Limit(tc.run.result.Sample)+" sample of keys", inSample(normal, sample))
		}
		s.rows = rows.Cast("keys that match whatever their format", append(keys, plan.Keep(rows.Columns...)...)...)
		s.due = s.rows
	}
	return nil
}

func (tc *tableChecker) filtered(s *side) (*plan.Node, error) {
	if tc.Where == "" {
		return s.table.Scan, nil
	}
	where, _ := value.ParseWhere(tc.Where)
	keep, err := where.Expr(func(name string) (value.Comparison, value.Cell, error) {
		c, err := tc.column(name)
		return c.Comparison, tc.cell(c, s), err
	})
	if err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	return s.table.Scan.Filter(tc.Where, keep), nil
}

// inSample is true for the keys in a sample. It hashes the normalized text of the key, so the choice does not
// depend on the format or the engine, and a larger sample contains a smaller one.
func inSample(key []plan.Expr, share *big.Rat) plan.Expr {
	const digits = 12
	parts := make([]plan.Expr, len(key))
	for i, part := range key {
		parts[i] = plan.SQL("coalesce($1, '') || ','", part)
	}
	bound := new(big.Int).Quo(new(big.Int).Lsh(share.Num(), 4*digits), share.Denom())
	return plan.SQL("md5($1) < $2", plan.Concat(parts...), plan.Text(fmt.Sprintf("%0*x", digits, bound)))
}

// diff joins the rows of the two sides by key, and adds for each compared column whether it differs, and
// whether its tolerance forgave it.
func (tc *tableChecker) diff(description string, prod, test *plan.Node) *plan.Node {
	var same []plan.Output
	for _, c := range tc.compared {
		p, t := plan.Prod(c.Column).Expr(), plan.Test(c.Column).Expr()
		agree := c.Same(p, t)
		if c.tolerance != nil {
			agree = c.Within(*c.tolerance, p, t)
		}
		same = append(same, plan.Output{Column: c.derived, From: agree})
	}
	return plan.Diff(description, prod, test, tc.keyIDs(), same, tc.toleratedFlags())
}
