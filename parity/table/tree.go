package table

import (
	"fmt"
	"math/big"

	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// prepare plans each side's rows: filtered, under the same ids, with their keys, and sampled.
func (j *judging) prepare() error {
	for _, s := range j.sides() {
		rows, err := j.filtered(s)
		if err != nil {
			return err
		}
		var renamed, keys []plan.Output
		var normal []plan.Expr
		for i, c := range j.columns() {
			cell := j.cell(c, s)
			renamed = append(renamed, plan.Output{Column: c.Column, From: cell.Expr})
			cell.Expr = c.Expr()
			if i < len(j.keys) {
				keys = append(keys, plan.Output{Column: c.derived, From: c.Key(cell)})
				normal = append(normal, c.Normal(cell))
			}
		}
		times, err := j.times(s)
		if err != nil {
			return err
		}
		rows = rows.Rename(s.name+"'s columns", append(renamed, times...)...)
		if sample := j.run.sample; sample != nil {
			rows = rows.Filter("a "+phrase.Limit(j.run.result.Sample)+" sample of keys", sampled(normal, sample))
		}
		s.rows = rows.Cast("keys that match whatever their format", append(keys, plan.Keep(rows.Columns...)...)...)
		s.due = s.rows
	}
	return nil
}

func (j *judging) filtered(s *side) (*plan.Node, error) {
	if j.Where == "" {
		return s.table.Scan, nil
	}
	where, _ := value.ParseWhere(j.Where)
	keep, err := where.Expr(func(name string) (value.Comparison, value.Cell, error) {
		c, err := j.column(name)
		return c.Comparison, j.cell(c, s), err
	})
	if err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	return s.table.Scan.Filter(j.Where, keep), nil
}

// sampled hashes the normal spelling of a key, so no format or engine changes which keys are
// taken, and a larger sample holds a smaller one.
func sampled(key []plan.Expr, share *big.Rat) plan.Expr {
	const digits = 12
	parts := make([]plan.Expr, len(key))
	for i, part := range key {
		parts[i] = plan.SQL("coalesce($1, '') || ','", part)
	}
	bound := new(big.Int).Quo(new(big.Int).Lsh(share.Num(), 4*digits), share.Denom())
	return plan.SQL("md5($1) < $2", plan.Concat(parts...), plan.Text(fmt.Sprintf("%0*x", digits, bound)))
}

// diff pairs rows by key, and says of each column whether it differs.
func (j *judging) diff(about string, prod, test *plan.Node) *plan.Node {
	var same []plan.Output
	for _, c := range j.compared {
		p, t := plan.Prod(c.Column).Expr(), plan.Test(c.Column).Expr()
		agree := c.Same(p, t)
		if c.tolerance != nil {
			agree = c.Within(*c.tolerance, p, t)
		}
		same = append(same, plan.Output{Column: c.derived, From: agree})
	}
	return plan.Diff(about, prod, test, j.keyIDs(), same)
}
