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
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A judging is one table on its way through the checks.
type judging struct {
	Table
	*workspace
	mayLack   bool // a test table that does not exist is a finding, and no error
	threshold *big.Rat

	prod, test side
	keys       []column
	compared   []column // all others
	beside     []column // not compared nor shown, but what they hold is redacted in the others
	differing  *plan.Node
	done       bool // no further check can be made
	result     parity.Table
}

// A side is one of the two tables.
type side struct {
	name   string
	result *parity.TableSide
	table  *source.Table
	rows   *plan.Node // that the filter and the sample leave
	due    *plan.Node // those of them that need a match
}

func (j *judging) sides() []*side { return []*side{&j.prod, &j.test} }

// A finding is what a check came to. The zero value is a pass.
type finding struct {
	verdict parity.Verdict
	reason  string
}

func fail(format string, args ...any) finding {
	return finding{parity.Fail, fmt.Sprintf(format, args...)}
}

// end is a finding after which no further check can be made.
func (j *judging) end(verdict parity.Verdict, reason string) (finding, error) {
	j.done = true
	return finding{verdict, reason}, nil
}

// judge returns a result even with an error. The table must be valid.
func (r *run) judge(ctx context.Context, t Table, mayLack bool) (parity.Table, error) {
	j := newJudging(t, mayLack)
	err := r.within(ctx, t.Name, func(w *workspace) error {
		j.workspace = w
		if err := j.check(ctx, ""); err != nil {
			return err
		}
		if err := bounded(ctx, j.Timeout, j.writeRows); err != nil {
			return fmt.Errorf("cannot write all differing rows: %w", err)
		}
		return nil
	})
	if err != nil {
		j.result.Error = err.Error()
	}
	concludeTable(&j.result)
	return j.result, err
}

func newJudging(t Table, mayLack bool) *judging {
	j := &judging{Table: t, mayLack: mayLack}
	j.threshold, _ = share.Parse(cmp.Or(t.Threshold, "0%"))
	j.result = parity.Table{Name: t.Name, Key: t.Key, Where: t.Where, Checks: []parity.Check{}}
	j.result.Threshold, _ = j.threshold.Float64()
	j.result.Prod.Location, j.result.Test.Location = t.Prod, t.Test
	j.prod, j.test = side{name: "prod", result: &j.result.Prod}, side{name: "test", result: &j.result.Test}
	return j
}

// check runs the cheapest checks first, so that what they find stands if a later one runs out of
// time. It stops before the one that until names, if any.
func (j *judging) check(ctx context.Context, until string) error {
	checks := []struct {
		name   string
		needed bool
		run    func(context.Context) (finding, error)
	}{
		{"exists", true, j.exists},
		{"schema", true, j.schema},
		{"window", j.Stream != nil, j.window},
		{"duplicates", true, j.duplicates},
		{"counts", true, j.counts},
		{"content", true, j.content},
	}
	timeout := cmp.Or(j.Timeout, defaultTimeout)
	for _, c := range checks {
		if c.name == until {
			break
		} else if !c.needed || j.done {
			continue
		}
		j.begin(c.name)
		limited, cancel := context.WithTimeout(ctx, timeout)
		f, err := c.run(limited)
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			advice := "raise the timeout"
			if j.prod.rows != nil { // until then, all rows are read anyway
				advice += ", or take a sample"
			}
			f, err = j.end(parity.Inconclusive, fmt.Sprintf("the %s check did not end within %s: %s", c.name, timeout, advice))
		}
		cancel()
		if err != nil {
			return err
		}
		j.result.Checks = append(j.result.Checks, parity.Check{Name: c.name, Verdict: cmp.Or(f.verdict, parity.Pass), Reason: f.reason})
	}
	return nil
}

// read opens both sides. If the test table may be missing and is, lacking says so.
func (j *judging) read(ctx context.Context) (lacking, err error) {
	j.begin(reading)
	passwords := []string{j.run.ProdPassword, j.run.TestPassword}
	group, groupCtx := errgroup.WithContext(ctx)
	for i, s := range j.sides() {
		if strings.HasPrefix(s.result.Location, joinPrefix) {
			continue
		}
		group.Go(func() (err error) {
			s.table, err = j.engine.Read(groupCtx, j.spec(s.result.Location, passwords[i], j.Key))
			if s == &j.test && j.mayLack && errors.Is(err, source.ErrMissing) {
				lacking, err = err, nil
			}
			return err
		})
	}
	err = group.Wait()
	for i, s := range j.sides() {
		if name, joined := strings.CutPrefix(s.result.Location, joinPrefix); joined && err == nil && lacking == nil {
			s.table, err = j.readJoin(ctx, name, passwords[i])
		}
	}
	return lacking, err
}

func (j *judging) exists(ctx context.Context) (finding, error) {
	if j.Prod == j.Test || files.Same(j.Prod, j.Test) {
		j.result.Warnings = append(j.result.Warnings, "prod and test are one and the same table")
	}
	lacking, err := j.read(ctx)
	if err != nil {
		return finding{}, err
	}
	if lacking != nil {
		return j.end(parity.Fail, "the test table is missing: "+lacking.Error())
	}
	for _, s := range j.sides() {
		j.result.Warnings = append(j.result.Warnings, s.table.Warnings...)
		row, err := j.session.Summarize(ctx, s.table.Scan, plan.Count)
		if err != nil {
			return finding{}, s.failed(err)
		}
		s.result.Rows = int(row.Int(0))
		for _, key := range j.Key {
			if _, err := j.find(s, key); err != nil && (s.result.Rows > 0 || !s.table.Sparse) {
				return finding{}, fmt.Errorf("key: %w", err)
			}
		}
	}
	switch prod, test := j.prod.result.Rows, j.test.result.Rows; {
	case prod+test == 0:
		j.result.KeyCounts = &parity.KeyCounts{}
		return j.end(parity.Inconclusive, "both tables are empty")
	case prod == 0:
		return fail("the prod table has no rows"), nil
	case test == 0:
		return fail("the test table has no rows"), nil
	}
	return finding{}, nil
}

func (s *side) failed(err error) error { return fmt.Errorf("%s: %w", s.result.Location, err) }

var repeats = plan.NewColumn("n", 0, "(rows)")

func (j *judging) duplicates(ctx context.Context) (finding, error) {
	var found []string
	for _, s := range j.sides() {
		j.begin("duplicates in " + s.name)
		byKey := s.due.Aggregate("rows by key", j.keyIDs(), plan.Output{Column: repeats, From: plan.Count})
		twice := plan.SQL("$1 > 1", repeats.Expr())
		row, err := j.session.Summarize(ctx, byKey, plan.CountIf(twice), plan.SQL("CAST(sum($1) AS BIGINT)", repeats.Expr()))
		if err != nil {
			return finding{}, s.failed(err)
		}
		s.result.DuplicateKeys, s.result.Selected = int(row.Int(0)), int(row.Int(1))
		if s.result.DuplicateKeys > 0 {
			found = append(found, fmt.Sprintf("%s has %s", s.name, phrase.Count(s.result.DuplicateKeys, "duplicate key")))
			s.result.Duplicates, err = j.duplicateExamples(ctx, s, byKey.Filter("duplicates", twice))
			if err != nil {
				return finding{}, s.failed(err)
			}
		}
	}
	if found != nil {
		return j.end(parity.Fail, strings.Join(found, " and ")+", so rows cannot be matched")
	}
	return finding{}, nil
}

// counts fails only where the delta must be over the threshold. The rows were counted with their keys.
func (j *judging) counts(context.Context) (finding, error) {
	prod, test := j.prod.result.Selected, j.test.result.Selected
	switch {
	case prod+test == 0:
		j.result.KeyCounts = &parity.KeyCounts{}
		return j.end(parity.Inconclusive, "no row is left to compare")
	case j.Stream == nil && j.over(max(prod, test)-min(prod, test), max(prod, test)):
		return fail("prod has %s and test has %s", phrase.Count(prod, "row"), phrase.Number(test)), nil
	}
	return finding{}, nil
}

func (j *judging) over(part, whole int) bool {
	return big.NewRat(int64(part), int64(whole)).Cmp(j.threshold) > 0
}
