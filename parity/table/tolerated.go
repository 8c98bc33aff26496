package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// This file finds what each tolerance forgave: the cells that are within it, but not the same.

const maxToleratedExamples = 10

// tolerances lists the table's tolerances, before any has forgiven a row.
func (t Table) tolerances() (list []parity.Tolerance) {
	for _, name := range slices.Sorted(maps.Keys(t.Tolerance)) {
		if amount := strings.TrimSpace(t.Tolerance[name]); amount != "" {
			list = append(list, parity.Tolerance{Column: name, Amount: amount})
		}
	}
	return list
}

// withTolerance returns the compared columns that have a tolerance.
func (tc *tableChecker) withTolerance() []column {
	return slices.DeleteFunc(slices.Clone(tc.compared), func(c column) bool { return c.tolerance == nil })
}

// toleranceOf returns the result's entry for a column that has a tolerance.
func (tc *tableChecker) toleranceOf(c column) *parity.Tolerance {
	return &tc.result.Tolerances[slices.IndexFunc(tc.result.Tolerances, func(t parity.Tolerance) bool {
		return source.FoldName(t.Column) == source.FoldName(c.Name)
	})]
}

// toleratedFlags say in a keyed diff, for each column with a tolerance, whether that forgave it.
func (tc *tableChecker) toleratedFlags() (outputs []plan.Output) {
	for _, c := range tc.withTolerance() {
		inexact := c.Inexact(plan.Prod(c.Column).Expr(), plan.Test(c.Column).Expr())
		outputs = append(outputs, plan.Output{Column: c.tolerated, From: plan.Case(plan.Any(onlyProd, onlyTest, c.derived.Expr()), plan.False, inexact)})
	}
	return outputs
}

// anyTolerated is true in the rows of a keyed diff where a tolerance forgave a cell.
func (tc *tableChecker) anyTolerated() plan.Expr {
	var flags []plan.Expr
	for _, c := range tc.withTolerance() {
		flags = append(flags, c.tolerated.Expr())
	}
	return plan.Any(flags...)
}

// nearness is the negative of a gap, so that the largest gap sorts first.
var nearness = plan.NewColumn("g", 0, "(nearness)")

// describeTolerated fills in the largest differences that each tolerance forgave among the stored rows.
func (tc *tableChecker) describeTolerated(ctx context.Context, stored *plan.Node) error {
	forgave := slices.DeleteFunc(tc.withTolerance(), func(c column) bool { return tc.toleranceOf(c).Rows == 0 })
	for _, c := range forgave[:min(len(forgave), maxExampleColumns)] {
		gap := c.Gap(*c.tolerance, plan.Prod(c.Column).Expr(), plan.Test(c.Column).Expr())
		ranked := stored.Filter("", c.tolerated.Expr()).Cast("", append(plan.Keep(stored.Columns...), plan.Output{Column: nearness, From: plan.SQL("-$1", gap)})...)
		rows, err := tc.topDifferences(ctx, ranked, maxToleratedExamples, append([]plan.Column{nearness}, tc.keyIDs()...))
		if err != nil {
			return err
		}
		tc.toleranceOf(c).Largest = tc.examples(rows, slices.IndexFunc(tc.columns(), func(other column) bool { return other.Column == c.Column }))
	}
	return nil
}

// toleratedReason says how many keys match only within a tolerance, and names the tolerances.
func (tc *tableChecker) toleratedReason(c parity.KeyCounts) string {
	var used []string
	for _, t := range tc.result.Tolerances {
		if t.Rows > 0 {
			used = append(used, t.Amount+" on "+t.Column)
		}
	}
	which := "the tolerance of " + used[0]
	if len(used) > maxNamesInReason {
		which = "the tolerances on " + phrase.Count(len(used), "column")
	} else if len(used) > 1 {
		which = "the tolerances of " + strings.Join(used, " and ")
	}
	verb := "match"
	if c.Tolerated == 1 {
		verb = "matches"
	}
	text := fmt.Sprintf("%s of %s %s only within %s", phrase.Number(c.Tolerated), phrase.Count(c.Keys, "key"), verb, which)
	if exact := c.Matching - c.Tolerated; exact > 0 {
		text += ", and " + phrase.Number(exact) + " without one"
	}
	return text
}
