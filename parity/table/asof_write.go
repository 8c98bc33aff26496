package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// Joined summarizes what Join wrote.
type Joined struct {
	Rows     int
	Columns  []JoinedColumn // the columns that came from the histories
	Warnings []string
}

// A JoinedColumn is a value or an aggregate.
type JoinedColumn struct {
	Name   string
	Filled int // the number of rows in which it is not null
}

var formatByExtension = map[string]source.Format{".parquet": source.Parquet, ".csv": source.CSV, ".jsonl": source.JSONLines, ".json": source.JSONLines}

// Join writes the result of a point-in-time join to out, in the format of its extension: .parquet, .csv or .jsonl.
// On Spark, out is a new folder. The result is data and not a report, so it is not redacted.
func Join(ctx context.Context, a AsOf, out string, o Options) (*Joined, error) {
	format := formatByExtension[strings.ToLower(path.Ext(strings.TrimSuffix(out, "/")))]
	if _, err := checkLocation(out); err != nil || format == "" || source.InPostgres(out) {
		return nil, fmt.Errorf("out: %w", cmp.Or(err, errors.New("end its name with .parquet, .csv or .jsonl")))
	}
	for _, h := range append([]History{{Source: a.Events.Source}}, a.Histories...) {
		if source.Contains(h.From, out) {
			return nil, fmt.Errorf("out: %s is a table to join, or would be a part of one: name another file", out)
		}
	}
	var joined Joined
	err := a.withPlan(ctx, o, func(ctx context.Context, j *joinPlanner) error {
		j.setStep("joining")
		t := j.result(true)
		counts := []plan.Expr{plan.Count}
		for _, c := range t.Columns[j.eventColumns:] {
			counts = append(counts, plan.Aggregated("count", c.Expr()))
		}
		row, err := j.session.Summarize(ctx, t.Scan, counts...)
		if err != nil {
			return err
		}
		for i, c := range t.Columns[j.eventColumns:] {
			joined.Columns = append(joined.Columns, JoinedColumn{c.Name, int(row.Int(1 + i))})
		}
		j.setStep("writing")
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

// withPlan validates and plans the join in a new workspace, and calls use with it.
func (a AsOf) withPlan(ctx context.Context, o Options, use func(context.Context, *joinPlanner) error) error {
	if err := a.Validate(); err != nil {
		return err
	}
	r, err := newRun(o)
	if err != nil {
		return err
	}
	return withTimeout(ctx, a.Timeout, func(ctx context.Context) error {
		return r.withWorkspace(ctx, nameOf(a.Events.From), func(w *workspace) error {
			j, err := w.planJoin(ctx, a, o.ProdPassword)
			if err != nil {
				return err
			}
			return use(ctx, j)
		})
	})
}

// write saves the result. The rows are sorted by time if the result has that column and is a single file, as it is
// with DuckDB.
func (j *joinPlanner) write(ctx context.Context, t *source.Table, time string, format source.Format, out string) error {
	var order []plan.Column
	if at := t.Find(time); at >= 0 && j.run.usesDuckDB() {
		order = append(order, t.Columns[at].Column)
	}
	var names []string
	var cells, isEscaped []plan.Expr
	for _, c := range t.Columns {
		name, cell := c.Name, c.Cell().ForFile(format == source.Parquet, format == source.JSONLines)
		if format == source.CSV {
			name = phrase.Cell(name)
			if c.Kind != value.Number && !c.Native || c.Kind == value.JSON {
				safe := escapeFormulas(cell)
				isEscaped = append(isEscaped, plan.SQL("$1 <> $2", cell, safe))
				cell = safe
			}
		}
		names, cells = append(names, name), append(cells, cell)
	}
	if isEscaped != nil {
		row, err := j.session.Summarize(ctx, t.Scan, plan.CountIf(plan.Any(isEscaped...)))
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

// escapeFormulas is phrase.Cell in SQL: it puts an apostrophe before text that a spreadsheet would run as a
// formula.
func escapeFormulas(text plan.Expr) plan.Expr {
	escaped := plan.Call(plan.Replace, text, plan.Text(`(^|;)([\s"]*[`+phrase.FormulaSigns+`])`),
		plan.Concat(plan.Call(plan.Group, plan.Text("1")), plan.Text("'"), plan.Call(plan.Group, plan.Text("2"))))
	return plan.Case(plan.Matches(text, `-\d+(?:\.\d+)?`), text, escaped)
}
