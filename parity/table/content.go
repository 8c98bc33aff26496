package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// exampleColumns bounds the columns that get examples, since each takes a query.
const exampleColumns = 50

var (
	onlyProd = plan.Not(plan.InTest.Expr())
	onlyTest = plan.Not(plan.InProd.Expr())
)

// planContent returns a row for each key, and those of them that do not match.
func (j *judging) planContent() (pairs, differing *plan.Node) {
	if j.Stream != nil {
		pairs = j.streamDiff().Temp("keys that need a match")
	} else {
		pairs = j.diff("rows by key", j.prod.rows, j.test.rows)
	}
	return pairs, pairs.Filter("keys that do not match", plan.Differs.Expr()).Temp("the differing rows")
}

// content joins the two tables once. Only the keys that do not match are kept, and all else is asked of those.
func (j *judging) content(ctx context.Context) (finding, error) {
	var counts parity.KeyCounts
	pairs, differing := j.planContent()
	if j.Stream != nil {
		row, err := j.session.Summarize(ctx, pairs, plan.Count)
		if err != nil {
			return finding{}, j.failed(err)
		}
		counts.Keys = int(row.Int(0))
	}
	aggregates := []plan.Expr{plan.Count, plan.CountIf(onlyProd), plan.CountIf(onlyTest)}
	for _, c := range j.compared {
		aggregates = append(aggregates, plan.CountIf(c.derived.Expr()))
	}
	row, err := j.session.Summarize(ctx, differing, aggregates...)
	if err != nil {
		return finding{}, j.failed(err)
	}
	unmatched := int(row.Int(0))
	counts.OnlyProd, counts.OnlyTest = int(row.Int(1)), int(row.Int(2))
	if j.Stream == nil {
		counts.Keys = j.prod.result.Selected + counts.OnlyTest
	}
	counts.Matching = counts.Keys - unmatched
	counts.Different = unmatched - counts.OnlyProd - counts.OnlyTest
	counts.Delta = float64(unmatched) / float64(counts.Keys)
	j.result.KeyCounts = &counts

	if unmatched > 0 {
		j.differing = differing
		j.begin("examples")
		if err := j.describe(ctx, row[3:]); err != nil && ctx.Err() == nil {
			return finding{}, err
		} else if err != nil { // the verdict stands without them
			j.result.Warnings = append(j.result.Warnings, "the timeout left some examples out")
		}
	}
	return j.weigh(counts), nil
}

func (j *judging) failed(err error) error { return fmt.Errorf("%s or %s: %w", j.Prod, j.Test, err) }

func (j *judging) weigh(c parity.KeyCounts) finding {
	unmatched := c.Keys - c.Matching
	limit := phrase.Limit(j.result.Threshold)
	verb := "do"
	if unmatched == 1 {
		verb = "does"
	}
	text := fmt.Sprintf("%s of %s (%s) %s not match", phrase.Number(unmatched), phrase.Count(c.Keys, "key"), phrase.Percent(c.Delta, j.result.Threshold), verb)
	switch {
	case c.Keys == 1 && unmatched == 0:
		return finding{parity.Pass, "the one key matches"}
	case unmatched == 0:
		return finding{parity.Pass, fmt.Sprintf("all %s match", phrase.Count(c.Keys, "key"))}
	case !j.over(unmatched, c.Keys):
		return finding{parity.Pass, text + ", within the threshold of " + limit}
	case j.awaited() && !j.over(c.Different, c.Keys):
		return finding{parity.Inconclusive, text + " yet, but matches may come until " + utc(j.result.Window.HardCutoff)}
	}
	return fail("%s; the threshold is %s", text, limit)
}

// describe fills in the differing columns, and examples of each kind of difference.
func (j *judging) describe(ctx context.Context, rowsByColumn plan.Row) (err error) {
	var differ []int
	for i := range j.compared {
		if rowsByColumn.Int(i) > 0 {
			differ = append(differ, i)
		}
	}
	slices.SortStableFunc(differ, func(a, b int) int { return int(rowsByColumn.Int(b) - rowsByColumn.Int(a)) })
	for _, i := range differ {
		c := j.compared[i]
		j.result.Columns = append(j.result.Columns, parity.ColumnDiff{Name: c.Name, Type: string(c.Kind), Rows: int(rowsByColumn.Int(i))})
	}
	differ = differ[:min(len(differ), exampleColumns)]
	for at := 0; at < len(differ) && err == nil; at++ {
		j.result.Columns[at].Examples, err = j.examples(ctx, j.compared[differ[at]].derived.Expr(), len(j.keys)+differ[at])
	}
	if j.result.OnlyProd > 0 && err == nil {
		j.result.Prod.Unmatched, err = j.examples(ctx, onlyProd, wholeRow)
	}
	if j.result.OnlyTest > 0 && err == nil {
		j.result.Test.Unmatched, err = j.examples(ctx, onlyTest, wholeRow)
	}
	if err != nil {
		return err
	}
	return j.warnOfUnreadable(ctx, differ)
}

// warnOfUnreadable names the cause where cells differ because a file spells them in a way of its own.
func (j *judging) warnOfUnreadable(ctx context.Context, differ []int) error {
	columns := slices.Clone(j.keys)
	for _, i := range differ {
		columns = append(columns, j.compared[i])
	}
	var aggregates []plan.Expr
	for i, c := range columns {
		mattered := plan.Any(onlyProd, onlyTest)
		if i >= len(j.keys) {
			mattered = c.derived.Expr()
		}
		for _, cell := range c.paired() {
			aggregates = append(aggregates, plan.CountIf(plan.Case(mattered, c.Unreadable(cell), plan.False)))
		}
	}
	row, err := j.session.Summarize(ctx, j.differing, aggregates...)
	for i := range row {
		if c, n := columns[i/2], int(row.Int(i)); n > 0 {
			j.result.Warnings = append(j.result.Warnings, fmt.Sprintf("%s has %s in %s that cannot be read as %s",
				j.sides()[i%2].name, phrase.Count(n, "differing cell"), c.Name, spellings[c.Kind]))
		}
	}
	return err
}

var spellings = map[value.Kind]string{
	value.Number:  "a number, such as -1234.5; if it is a mark for null, name it with nulls",
	value.Instant: "an instant, such as 2026-12-25T10:00:00Z; if it is a mark for null, name it with nulls",
	value.Bool:    "true or false",
}

// paired is the column's two cells in a keyed diff.
func (c column) paired() [2]value.Cell {
	return [2]value.Cell{{Type: c.prod.Type, Expr: plan.Prod(c.Column).Expr()}, {Type: c.test.Type, Expr: plan.Test(c.Column).Expr()}}
}
