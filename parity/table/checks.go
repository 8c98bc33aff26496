package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A tableChecker runs the checks on one table, and builds its result.
type tableChecker struct {
	Table
	*workspace
	allowMissingTest bool // a missing test table is a failed check, and not an error
	threshold        *big.Rat

	prod, test side
	keys       []column
	compared   []column   // the other columns that are compared
	redactOnly []column   // neither compared nor shown, but their personal values are redacted in the others
	differing  *plan.Node // the keys that do not match; nil if there are none
	done       bool       // no further check can be made
	result     parity.Table
}

// A side is one of the two tables.
type side struct {
	name   string
	result *parity.TableSide
	table  *source.Table
	rows   *plan.Node // the rows that the filter and the sample keep
	due    *plan.Node // those of them that must have a match: all, except in a stream
}

func (tc *tableChecker) sides() []*side { return []*side{&tc.prod, &tc.test} }

// A finding is the result of one check. The zero value is a pass.
type finding struct {
	verdict parity.Verdict
	reason  string
}

func fail(format string, args ...any) finding {
	return finding{parity.Fail, fmt.Sprintf(format, args...)}
}

// stop returns a finding after which no further check can be made.
func (tc *tableChecker) stop(verdict parity.Verdict, reason string) (finding, error) {
	tc.done = true
	return finding{verdict, reason}, nil
}

// judgeTable runs the checks on a table, which must be valid. It returns a result even with an error.
func (r *run) judgeTable(ctx context.Context, t Table, allowMissingTest bool) (parity.Table, error) {
	tc := newTableChecker(t, allowMissingTest)
	err := r.withWorkspace(ctx, t.Name, func(w *workspace) error {
		tc.workspace = w
		if err := tc.runChecks(ctx, ""); err != nil {
			return err
		}
		if err := withTimeout(ctx, tc.Timeout, tc.writeRows); err != nil {
			return fmt.Errorf("cannot write all differing rows: %w", err)
		}
		return nil
	})
	if err != nil {
		tc.result.Error = err.Error()
	}
	setTableVerdict(&tc.result)
	return tc.result, err
}

func newTableChecker(t Table, allowMissingTest bool) *tableChecker {
	tc := &tableChecker{Table: t, allowMissingTest: allowMissingTest}
	tc.threshold, _ = share.Parse(cmp.Or(t.Threshold, "0%"))
	tc.result = parity.Table{Name: t.Name, Key: t.Key, Where: t.Where, Tolerances: t.tolerances(), Types: t.Types, Nulls: t.Nulls, Checks: []parity.Check{}}
	tc.result.Threshold, _ = tc.threshold.Float64()
	tc.result.Prod.Location, tc.result.Test.Location = t.Prod, t.Test
	tc.prod, tc.test = side{name: "prod", result: &tc.result.Prod}, side{name: "test", result: &tc.result.Test}
	return tc
}

// runChecks runs the cheapest checks first, so that their findings are kept if a later one times out. It stops
// before the check named stopBefore, if there is one.
func (tc *tableChecker) runChecks(ctx context.Context, stopBefore string) error {
	checks := []struct {
		name   string
		needed bool
		run    func(context.Context) (finding, error)
	}{
		{"exists", true, tc.checkExists},
		{"schema", true, tc.checkSchema},
		{"window", tc.Stream != nil, tc.checkWindow},
		{"duplicates", true, tc.checkDuplicates},
		{"counts", true, tc.checkCounts},
		{"content", true, tc.checkContent},
	}
	timeout := cmp.Or(tc.Timeout, defaultTimeout)
	for _, c := range checks {
		if c.name == stopBefore {
			break
		} else if !c.needed || tc.done {
			continue
		}
		tc.setStep(c.name)
		limited, cancel := context.WithTimeout(ctx, timeout)
		f, err := c.run(limited)
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			advice := "raise the timeout"
			if tc.prod.rows != nil { // a sample does not speed up the checks before the rows are planned
				advice += ", or take a sample"
			}
			f, err = tc.stop(parity.Inconclusive, fmt.Sprintf("the %s check did not end within %s: %s", c.name, timeout, advice))
		}
		cancel()
		if err != nil {
			return err
		}
		tc.result.Checks = append(tc.result.Checks, parity.Check{Name: c.name, Verdict: cmp.Or(f.verdict, parity.Pass), Reason: f.reason})
	}
	return nil
}

// read opens both sides. If the test table is missing and that is allowed, the error is returned as missing.
func (tc *tableChecker) read(ctx context.Context) (missing, err error) {
	tc.setStep(stepReading)
	passwords := []string{tc.run.ProdPassword, tc.run.TestPassword}
	group, groupCtx := errgroup.WithContext(ctx)
	for i, s := range tc.sides() {
		if strings.HasPrefix(s.result.Location, joinPrefix) {
			continue
		}
		group.Go(func() (err error) {
			s.table, err = tc.engine.Read(groupCtx, tc.spec(s.result.Location, passwords[i], tc.Key))
			if s == &tc.test && tc.allowMissingTest && errors.Is(err, source.ErrMissing) {
				missing, err = err, nil
			}
			return err
		})
	}
	err = group.Wait()
	for i, s := range tc.sides() {
		if name, joined := strings.CutPrefix(s.result.Location, joinPrefix); joined && err == nil && missing == nil {
			s.table, err = tc.readJoin(ctx, name, passwords[i])
		}
	}
	return missing, err
}

func (tc *tableChecker) checkExists(ctx context.Context) (finding, error) {
	if tc.Prod == tc.Test || files.Same(tc.Prod, tc.Test) {
		tc.result.Warnings = append(tc.result.Warnings, "prod and test are one and the same table")
	}
	missing, err := tc.read(ctx)
	if err != nil {
		return finding{}, err
	}
	if missing != nil {
		return tc.stop(parity.Fail, "the test table is missing: "+missing.Error())
	}
	for _, s := range tc.sides() {
		tc.result.Warnings = append(tc.result.Warnings, s.table.Warnings...)
		row, err := tc.session.Summarize(ctx, s.table.Scan, plan.Count)
		if err != nil {
			return finding{}, s.wrapError(err)
		}
		s.result.Rows = int(row.Int(0))
		for _, key := range tc.Key {
			if _, err := tc.find(s, key); err != nil && (s.result.Rows > 0 || !s.table.Sparse) {
				return finding{}, fmt.Errorf("key: %w", err)
			}
		}
	}
	switch prod, test := tc.prod.result.Rows, tc.test.result.Rows; {
	case prod+test == 0:
		tc.result.KeyCounts = &parity.KeyCounts{}
		return tc.stop(parity.Inconclusive, "both tables are empty")
	case prod == 0:
		return fail("the prod table has no rows"), nil
	case test == 0:
		return fail("the test table has no rows"), nil
	}
	return finding{}, nil
}

// wrapError prefixes err with the side's location.
func (s *side) wrapError(err error) error { return fmt.Errorf("%s: %w", s.result.Location, err) }

var rowsPerKey = plan.NewColumn("n", 0, "(rows)")

func (tc *tableChecker) checkDuplicates(ctx context.Context) (finding, error) {
	var found []string
	for _, s := range tc.sides() {
		tc.setStep("duplicates in " + s.name)
		byKey := s.due.Aggregate("rows by key", tc.keyIDs(), plan.Output{Column: rowsPerKey, From: plan.Count})
		twice := plan.SQL("$1 > 1", rowsPerKey.Expr())
		row, err := tc.session.Summarize(ctx, byKey, plan.CountIf(twice), plan.SQL("CAST(sum($1) AS BIGINT)", rowsPerKey.Expr()))
		if err != nil {
			return finding{}, s.wrapError(err)
		}
		s.result.DuplicateKeys, s.result.Selected = int(row.Int(0)), int(row.Int(1))
		if s.result.DuplicateKeys > 0 {
			found = append(found, fmt.Sprintf("%s has %s", s.name, phrase.Count(s.result.DuplicateKeys, "duplicate key")))
			s.result.Duplicates, err = tc.duplicateExamples(ctx, s, byKey.Filter("duplicates", twice))
			if err != nil {
				return finding{}, s.wrapError(err)
			}
		}
	}
	if found != nil {
		return tc.stop(parity.Fail, strings.Join(found, " and ")+", so rows cannot be matched")
	}
	return finding{}, nil
}

// checkCounts fails only if the row counts alone put the delta over the threshold. checkDuplicates has counted the
// rows.
func (tc *tableChecker) checkCounts(context.Context) (finding, error) {
	prod, test := tc.prod.result.Selected, tc.test.result.Selected
	switch {
	case prod+test == 0:
		tc.result.KeyCounts = &parity.KeyCounts{}
		return tc.stop(parity.Inconclusive, "no row is left to compare")
	case tc.Stream == nil && tc.overThreshold(max(prod, test)-min(prod, test), max(prod, test)):
		return fail("prod has %s and test has %s", phrase.Count(prod, "row"), phrase.Number(test)), nil
	}
	return finding{}, nil
}

func (tc *tableChecker) overThreshold(part, whole int) bool {
	return big.NewRat(int64(part), int64(whole)).Cmp(tc.threshold) > 0
}
