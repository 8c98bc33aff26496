package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// maxExampleColumns limits the columns that get examples, because each needs a query.
const maxExampleColumns = 50

var (
	onlyProd = plan.Not(plan.InTest.Expr())
	onlyTest = plan.Not(plan.InProd.Expr())
)

// planContent returns a node with a row for each key, and one with only the keys that do not match, or match only
// within a tolerance.
func (tc *tableChecker) planContent() (allKeys, inexact *plan.Node) {
	if tc.Stream != nil {
		allKeys = tc.streamDiff().Temp("keys that need a match")
	} else {
		allKeys = tc.diff("rows by key", tc.prod.rows, tc.test.rows)
	}
	if len(tc.withTolerance()) > 0 {
		return allKeys, allKeys.Filter("keys that do not match exactly", plan.Any(plan.Differs.Expr(), tc.anyTolerated())).Temp("the differing and the tolerated rows")
	}
	return allKeys, allKeys.Filter("keys that do not match", plan.Differs.Expr()).Temp("the differing rows")
}

// checkContent joins the two tables once, and stores only the keys that do not match exactly. The counts of
// differences and the examples are queried from those.
func (tc *tableChecker) checkContent(ctx context.Context) (finding, error) {
	var counts parity.KeyCounts
	allKeys, inexact := tc.planContent()
	if tc.Stream != nil {
		row, err := tc.session.Summarize(ctx, allKeys, plan.Count)
		if err != nil {
			return finding{}, tc.wrapError(err)
		}
		counts.Keys = int(row.Int(0))
	}
	aggregates := []plan.Expr{plan.CountIf(plan.Differs.Expr()), plan.CountIf(onlyProd), plan.CountIf(onlyTest), plan.Count}
	for _, c := range tc.compared {
		aggregates = append(aggregates, plan.CountIf(c.derived.Expr()))
	}
	for _, c := range tc.withTolerance() {
		aggregates = append(aggregates, plan.CountIf(c.tolerated.Expr()))
	}
	row, err := tc.session.Summarize(ctx, inexact, aggregates...)
	if err != nil {
		return finding{}, tc.wrapError(err)
	}
	unmatched := int(row.Int(0))
	counts.OnlyProd, counts.OnlyTest = int(row.Int(1)), int(row.Int(2))
	if tc.Stream == nil {
		counts.Keys = tc.prod.result.Selected + counts.OnlyTest
	}
	counts.Matching = counts.Keys - unmatched
	counts.Tolerated = int(row.Int(3)) - unmatched
	counts.Different = unmatched - counts.OnlyProd - counts.OnlyTest
	counts.Delta = float64(unmatched) / float64(counts.Keys)
	tc.result.KeyCounts = &counts
	rowsByColumn, rowsByTolerance := row[4:4+len(tc.compared)], row[4+len(tc.compared):]
	for i, c := range tc.withTolerance() {
		tc.toleranceOf(c).Rows = int(rowsByTolerance.Int(i))
	}

	tc.setStep("examples")
	if unmatched > 0 {
		tc.differing = inexact.Filter("", plan.Differs.Expr())
		err = tc.describeDifferences(ctx, rowsByColumn)
	}
	if err == nil {
		err = tc.describeTolerated(ctx, inexact)
	}
	if err != nil && ctx.Err() == nil {
		return finding{}, err
	} else if err != nil { // the verdict does not need the examples
		tc.result.Warnings = append(tc.result.Warnings, "the timeout left some examples out")
	}
	return tc.judgeKeyCounts(counts), nil
}

// wrapError prefixes err with both locations, for a query that reads both sides.
func (tc *tableChecker) wrapError(err error) error {
	return fmt.Errorf("%s or %s: %w", tc.Prod, tc.Test, err)
}

// judgeKeyCounts compares the share of keys that do not match with the threshold.
func (tc *tableChecker) judgeKeyCounts(c parity.KeyCounts) finding {
	unmatched := c.Keys - c.Matching
	limit := phrase.Limit(tc.result.Threshold)
	verb := "do"
	if unmatched == 1 {
		verb = "does"
	}
	text := fmt.Sprintf("%s of %s (%s) %s not match", phrase.Number(unmatched), phrase.Count(c.Keys, "key"), phrase.Percent(c.Delta, tc.result.Threshold), verb)
	switch {
	case c.Tolerated > 0 && unmatched == 0:
		return finding{parity.Pass, tc.toleratedReason(c)}
	case c.Tolerated > 0 && !tc.overThreshold(unmatched, c.Keys):
		return finding{parity.Pass, text + ", within the threshold of " + limit + "; " + tc.toleratedReason(c)}
	case c.Keys == 1 && unmatched == 0:
		return finding{parity.Pass, "the one key matches"}
	case unmatched == 0:
		return finding{parity.Pass, fmt.Sprintf("all %s match", phrase.Count(c.Keys, "key"))}
	case !tc.overThreshold(unmatched, c.Keys):
		return finding{parity.Pass, text + ", within the threshold of " + limit}
	case tc.matchesMayArrive() && !tc.overThreshold(c.Different, c.Keys):
		return finding{parity.Inconclusive, text + " yet, but matches may come until " + utc(tc.result.Window.HardCutoff)}
	}
	return fail("%s; the threshold is %s", text, limit)
}

// describeDifferences fills in the result's differing columns, and examples of each kind of difference.
func (tc *tableChecker) describeDifferences(ctx context.Context, rowsByColumn plan.Row) (err error) {
	var differ []int
	for i := range tc.compared {
		if rowsByColumn.Int(i) > 0 {
			differ = append(differ, i)
		}
	}
	slices.SortStableFunc(differ, func(a, b int) int { return int(rowsByColumn.Int(b) - rowsByColumn.Int(a)) })
	for _, i := range differ {
		c := tc.compared[i]
		tc.result.Columns = append(tc.result.Columns, parity.ColumnDiff{Name: c.Name, Type: string(c.Kind), Rows: int(rowsByColumn.Int(i))})
	}
	differ = differ[:min(len(differ), maxExampleColumns)]
	byColumn := make([][]difference, len(differ))
	for at := 0; at < len(differ) && err == nil; at++ {
		byColumn[at], err = tc.firstDifferences(ctx, tc.compared[differ[at]].derived.Expr())
		tc.result.Columns[at].Examples = tc.examples(byColumn[at], len(tc.keys)+differ[at])
	}
	tc.result.DifferentRows = tc.wholeRows(chooseRows(byColumn, len(tc.keys)))
	if tc.result.OnlyProd > 0 && err == nil {
		err = tc.describeUnmatched(ctx, &tc.result.Prod, onlyProd)
	}
	if tc.result.OnlyTest > 0 && err == nil {
		err = tc.describeUnmatched(ctx, &tc.result.Test, onlyTest)
	}
	if err != nil {
		return err
	}
	return tc.warnOfUnreadable(ctx, differ)
}

func (tc *tableChecker) describeUnmatched(ctx context.Context, side *parity.TableSide, chosen plan.Expr) error {
	rows, err := tc.firstDifferences(ctx, chosen)
	side.Unmatched, side.UnmatchedRows = tc.examples(rows, wholeRow), tc.wholeRows(rows)
	return err
}

// warnOfUnreadable warns of cells that differ because they cannot be parsed as their column's kind. differ holds
// indexes of compared columns.
func (tc *tableChecker) warnOfUnreadable(ctx context.Context, differ []int) error {
	columns := slices.Clone(tc.keys)
	for _, i := range differ {
		columns = append(columns, tc.compared[i])
	}
	var aggregates []plan.Expr
	for i, c := range columns {
		mattered := plan.Any(onlyProd, onlyTest)
		if i >= len(tc.keys) {
			mattered = c.derived.Expr()
		}
		for _, cell := range c.diffCells() {
			aggregates = append(aggregates, plan.CountIf(plan.Case(mattered, c.Unreadable(cell), plan.False)))
		}
	}
	row, err := tc.session.Summarize(ctx, tc.differing, aggregates...)
	for i := range row {
		if c, n := columns[i/2], int(row.Int(i)); n > 0 {
			tc.result.Warnings = append(tc.result.Warnings, fmt.Sprintf("%s has %s in %s that cannot be read as %s",
				tc.sides()[i%2].name, phrase.Count(n, "differing cell"), c.Name, expectedFormats[c.Kind]))
		}
	}
	return err
}

var expectedFormats = map[value.Kind]string{
	value.Number:  "a number, such as -1234.5; if it is a mark for null, name it with nulls",
	value.Instant: "an instant, such as 2026-12-25T10:00:00Z; if it is a mark for null, name it with nulls",
	value.Bool:    "true or false",
}

// diffCells returns the column's prod and test cells in a keyed diff.
func (c column) diffCells() [2]value.Cell {
	return [2]value.Cell{{Type: c.prod.Type, Expr: plan.Prod(c.Column).Expr()}, {Type: c.test.Type, Expr: plan.Test(c.Column).Expr()}}
}
