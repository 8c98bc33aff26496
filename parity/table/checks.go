package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/duck"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// A judging is one table on its way through the checks.
type judging struct {
	Table
	run       *run
	mayLack   bool // a test table that does not exist is a finding, and no error
	threshold *big.Rat
	engine    *duck.Engine
	session   *plan.Session
	step      atomic.Pointer[string]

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
func (r *run) judge(ctx context.Context, t Table, mayLack bool) (_ parity.Table, err error) {
	j := &judging{Table: t, run: r, mayLack: mayLack}
	j.threshold, _ = share.Parse(cmp.Or(t.Threshold, "0%"))
	j.result = parity.Table{Name: t.Name, Key: t.Key, Where: t.Where, Checks: []parity.Check{}}
	j.result.Threshold, _ = j.threshold.Float64()
	j.result.Prod.Location, j.result.Test.Location = t.Prod, t.Test
	j.prod, j.test = side{name: "prod", result: &j.result.Prod}, side{name: "test", result: &j.result.Test}

	if j.engine, err = duck.Open(ctx, r.TempDir, r.Memory); err == nil {
		j.session = plan.NewSession(j.engine)
		stop := j.watch()
		err = j.check(ctx)
		stop()
		err = errors.Join(err, j.engine.Close())
	}
	if err != nil {
		j.result.Error = err.Error()
	}
	concludeTable(&j.result)
	return j.result, err
}

// check runs the cheapest checks first, so that what they find stands if a later one runs out of time.
func (j *judging) check(ctx context.Context) error {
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
		if !c.needed || j.done {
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
		if cancel(); err != nil {
			return err
		}
		j.result.Checks = append(j.result.Checks, parity.Check{Name: c.name, Verdict: cmp.Or(f.verdict, parity.Pass), Reason: f.reason})
	}
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not end within %s: raise the timeout", timeout))
	defer cancel()
	if err := j.writeRows(limited); err != nil {
		return fmt.Errorf("cannot write all differing rows: %w", cmp.Or(context.Cause(limited), err))
	}
	return nil
}

func (j *judging) begin(step string) { j.step.Store(&step) }

const progressEvery = 250 * time.Millisecond

// watch reports progress until stop returns.
func (j *judging) watch() (stop func()) {
	if j.run.Progress == nil {
		return func() {}
	}
	j.begin("")
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(progressEvery); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				p := Progress{Table: j.Name, Step: *j.step.Load()}
				if p.Done, p.Rows = j.engine.Progress(); p.Step != reading {
					p.Rows = 0
				} else {
					p.Done = -1
				}
				j.run.Progress(p)
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

const reading = "reading"

func (j *judging) exists(ctx context.Context) (finding, error) {
	j.begin(reading)
	if j.Prod == j.Test || files.Same(j.Prod, j.Test) {
		j.result.Warnings = append(j.result.Warnings, "prod and test are one and the same table")
	}
	var lacking error
	group, groupCtx := errgroup.WithContext(ctx)
	for i, s := range j.sides() {
		group.Go(func() (err error) {
			s.table, err = j.engine.Read(groupCtx, source.Spec{
				Location: s.result.Location, Password: []string{j.run.ProdPassword, j.run.TestPassword}[i],
				Separator: j.separator(), Nulls: j.Nulls, Backslash: j.Escape == `\`, Keys: j.Key,
			})
			if s == &j.test && j.mayLack && errors.Is(err, source.ErrMissing) {
				lacking, err = err, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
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
		if s.result.DuplicateKeys, s.result.Selected = int(row.Int(0)), int(row.Int(1)); s.result.DuplicateKeys > 0 {
			found = append(found, fmt.Sprintf("%s has %s", s.name, phrase.Count(s.result.DuplicateKeys, "duplicate key")))
			if s.result.Duplicates, err = j.duplicateExamples(ctx, s, byKey.Filter("duplicates", twice)); err != nil {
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
