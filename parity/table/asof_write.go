package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// Joined is what Join has written.
type Joined struct {
	Rows     int
	Columns  []JoinedColumn // that the histories gave
	Warnings []string
}

// A JoinedColumn is a value or an aggregate.
type JoinedColumn struct {
	Name   string
	Filled int // the rows in which it is not null
}

var writtenAs = map[string]source.Format{".parquet": source.Parquet, ".csv": source.CSV, ".jsonl": source.JSONLines, ".json": source.JSONLines}

// Join writes the result of a point-in-time join to out, in the format that its name ends with:
// .parquet, .csv or .jsonl. On Spark, out is a new folder. It is data and no report, so it is not redacted.
func Join(ctx context.Context, a AsOf, out string, o Options) (*Joined, error) {
	format := writtenAs[strings.ToLower(path.Ext(strings.TrimSuffix(out, "/")))]
	if _, err := checkLocation(out); err != nil || format == "" || source.InPostgres(out) {
		return nil, fmt.Errorf("out: %w", cmp.Or(err, errors.New("end its name with .parquet, .csv or .jsonl")))
	}
	for _, h := range append([]History{{Source: a.Events.Source}}, a.Histories...) {
		if source.Holds(h.From, out) {
			return nil, fmt.Errorf("out: %s is a table to join, or would be a part of one: name another file", out)
		}
	}
	var joined Joined
	err := a.plan(ctx, o, func(ctx context.Context, j *joining) error {
		j.begin("joining")
		t := j.result(true)
		counts := []plan.Expr{plan.Count}
		for _, c := range t.Columns[j.own:] {
			counts = append(counts, plan.Aggregated("count", c.Expr()))
		}
		row, err := j.session.Summarize(ctx, t.Scan, counts...)
		if err != nil {
			return err
		}
		for i, c := range t.Columns[j.own:] {
			joined.Columns = append(joined.Columns, JoinedColumn{c.Name, int(row.Int(1 + i))})
		}
		j.begin("writing")
		if err := j.write(ctx, t, a.Events.Time, format, out); err != nil {
			return fmt.Errorf("cannot write %s: %w", out, err)
		}
		joined.Rows = int(row.Int(0))
		joined.Warnings = j.warnings
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &joined, nil
}

// plan gives use the planned join, in a workspace of its own.
func (a AsOf) plan(ctx context.Context, o Options, use func(context.Context, *joining) error) error {
	if err := a.Validate(); err != nil {
		return err
	}
	r, err := newRun(o)
	if err != nil {
		return err
	}
	return bounded(ctx, a.Timeout, func(ctx context.Context) error {
		return r.within(ctx, nameOf(a.Events.From), func(w *workspace) error {
			j, err := w.planJoin(ctx, a, o.ProdPassword)
			if err != nil {
				return err
			}
			return use(ctx, j)
		})
	})
}

// bounded says why work ended, if that was the timeout or a stop.
func bounded(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	timeout = cmp.Or(timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := work(limited); {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	case err != nil && limited.Err() != nil:
		return fmt.Errorf("it did not end within %s: raise the timeout", timeout)
	default:
		return err
	}
}

// write saves the rows in the order of their times, if the result has those and is one file.
func (j *joining) write(ctx context.Context, t *source.Table, time string, format source.Format, out string) error {
	var order []plan.Column
	if at := t.Find(time); at >= 0 && j.run.embedded() {
		order = append(order, t.Columns[at].Column)
	}
	var names []string
	var cells, guarded []plan.Expr
	for _, c := range t.Columns {
		name, cell := c.Name, c.Cell().Saved(format == source.Parquet, format == source.JSONLines)
		if format == source.CSV {
			name = phrase.Cell(name)
			if c.Kind != value.Number && !c.Native || c.Kind == value.JSON {
				safe := withoutFormula(cell)
				guarded = append(guarded, plan.SQL("$1 <> $2", cell, safe))
				cell = safe
			}
		}
		names, cells = append(names, name), append(cells, cell)
	}
	if guarded != nil {
		row, err := j.session.Summarize(ctx, t.Scan, plan.CountIf(plan.Any(guarded...)))
		if err != nil {
			return err
		} else if row.Int(0) > 0 {
			j.warnings = append(j.warnings, "in "+phrase.Count(int(row.Int(0)), "row")+", text that a spreadsheet would run has an apostrophe before it: write Parquet or JSON lines to keep it exact")
		}
	}
	query, err := j.session.SQL(ctx, t.Scan, order, cells)
	if err != nil {
		return err
	}
	return j.engine.Write(ctx, query, names, format, out)
}

// withoutFormula is phrase.Cell for an engine.
func withoutFormula(text plan.Expr) plan.Expr {
	guarded := plan.Call(plan.Replace, text, plan.Text(`(^|;)([\s"]*[`+phrase.FormulaSigns+`])`),
		plan.Concat(plan.Call(plan.Group, plan.Text("1")), plan.Text("'"), plan.Call(plan.Group, plan.Text("2"))))
	return plan.Case(plan.Matches(text, `-\d+(?:\.\d+)?`), text, guarded)
}
