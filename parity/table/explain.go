package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A View selects what Explain shows of a plan. The zero value shows the numbered tree. The output is meant for
// people, and may change between releases.
type View struct {
	// Descriptions adds each node's purpose to the tree, and Columns adds the columns that it outputs.
	Descriptions, Columns bool
	// SQL shows the engine's SQL in place of the tree.
	SQL bool
	// Subtree, unless zero, is the number of a node to run. Its first rows are shown, redacted. With SQL, its
	// query is shown instead.
	Subtree int
}

// Explain shows the plan that finds the table's differing rows. The plan depends on the types of the columns and
// on a stream's cutoffs, so both sides are read, but they are not compared.
func (t Table) Explain(ctx context.Context, w io.Writer, v View, o Options) error {
	if err := t.validateStandalone(); err != nil {
		return err
	}
	r, err := newRun(o)
	if err != nil {
		return err
	}
	tc := newTableChecker(t, false)
	return r.withWorkspace(ctx, cmp.Or(t.Name, nameOf(t.Prod)), func(space *workspace) error {
		tc.workspace = space
		if err := tc.runChecks(ctx, "duplicates"); err != nil {
			return err
		} else if tc.done {
			return errors.New("there is no plan, since " + tc.result.Checks[len(tc.result.Checks)-1].Reason)
		}
		_, differing := tc.planContent()
		return withTimeout(ctx, t.Timeout, func(ctx context.Context) error { return tc.writePlan(ctx, w, v, differing, tc.result.Warnings) })
	})
}

// Explain shows the plan of each table that Options.Only selects.
func (s Suite) Explain(ctx context.Context, w io.Writer, v View, o Options) error {
	tables, err := s.tables()
	if err == nil {
		tables, err = selectOnly(&run{Options: o}, tables, func(t Table) string { return t.Name })
	}
	if err == nil && v.Subtree != 0 && len(tables) > 1 {
		return errors.New("subtree: each table has its own numbers: choose one with only")
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		if _, err = fmt.Fprintf(w, "%s-- %s\n", "\n"[:min(i, 1)], phrase.Inert(tables[i].Name)); err == nil {
			err = tables[i].Explain(ctx, w, v, o)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", tables[i].Name, err)
		}
	}
	return err
}

// Explain shows the plan of the join, whose result is node 1. The tables are read, but not joined.
func (a AsOf) Explain(ctx context.Context, w io.Writer, v View, o Options) error {
	return a.withPlan(ctx, o, func(ctx context.Context, j *joinPlanner) error {
		return j.writePlan(ctx, w, v, j.result(true).Scan, j.warnings)
	})
}

func (w *workspace) writePlan(ctx context.Context, out io.Writer, v View, root *plan.Node, warnings []string) (err error) {
	for _, warning := range warnings {
		w.run.Logger.Warn(warning)
	}
	nodes := root.Nodes()
	if v.Subtree < 0 || v.Subtree > len(nodes) {
		return fmt.Errorf("subtree: the plan's nodes are numbered from 1 to %d", len(nodes))
	}
	var text string
	switch node := nodes[max(v.Subtree, 1)-1]; {
	case v.SQL:
		text = plan.Script(root, node, w.engine.Dialect())
	case v.Subtree == 0:
		text = root.Tree(v.Descriptions, v.Columns)
	default:
		w.setStep(fmt.Sprint("node ", v.Subtree))
		if text, err = w.preview(ctx, node); err != nil {
			return err
		}
		text = fmt.Sprintf("<%d> %s\n%s", v.Subtree, node.Title(true), text)
	}
	_, err = io.WriteString(out, text)
	return err
}

const (
	previewRows     = 20
	previewCellSize = 60 // bytes
)

// preview formats a node's first rows as a table. A node does not know the types of its columns, so it asks the
// engine.
func (w *workspace) preview(ctx context.Context, n *plan.Node) (string, error) {
	aggregates := []plan.Expr{plan.Count}
	for _, c := range n.Columns {
		aggregates = append(aggregates, plan.SQL("min(typeof($1))", c.Expr()))
	}
	summary, err := w.session.Summarize(ctx, n, aggregates...)
	if err != nil || summary.Int(0) == 0 {
		return "no rows\n", err
	}
	var cells []value.Cell
	var texts []plan.Expr
	var order []plan.Column
	var header []string
	var columns []column
	for i, c := range n.Columns {
		cells = append(cells, value.Cell{Type: w.engine.TypeOf(summary[1+i].String), Expr: c.Expr()})
		cells[i].Origin = value.CSV // the origin is unknown, so assume the least typed
		texts = append(texts, cells[i].AsText())
		header = append(header, phrase.Inert(c.Name))
		columns = append(columns, column{Column: withoutLabel(c), Comparison: value.Comparison{Kind: cells[i].Kind}})
		if cells[i].Kind != value.JSON {
			order = append(order, c)
		}
	}
	var b strings.Builder
	grid := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(grid, strings.Join(header, "\t"))
	err = w.session.Each(ctx, n.Top("", previewRows, order...), order, texts, func(row plan.Row) error {
		values := make([]string, len(row))
		for i, cell := range row {
			values[i] = w.run.toJSON(cell, cells[i].Type, sniffKind(cells[i].Kind, cell.String))
		}
		w.run.redactRows(columns, values)
		for i := range values {
			values[i] = phrase.Inert(payload.Truncate(values[i], previewCellSize))
		}
		_, err := fmt.Fprintln(grid, strings.Join(values, "\t"))
		return err
	})
	if summary.Int(0) > previewRows {
		fmt.Fprintf(grid, "the first %d of ", previewRows)
	}
	fmt.Fprintln(grid, phrase.Count(int(summary.Int(0)), "row"))
	err = errors.Join(err, grid.Flush())
	return b.String(), err
}

var planLabel = regexp.MustCompile(`^(?:prod\.|test\.)?(?:[a-z]+\((.+)\)|(.+))$`)

// withoutLabel takes off what the plan adds to a column's name, as in prod.total and key(id), so that a cell is
// redacted alike in every node. A column of the plan's own, such as (row time), is redacted as row_time.
func withoutLabel(c plan.Column) plan.Column {
	if own, ok := strings.CutPrefix(c.Name, "("); ok && c.Name == c.SourceNames[0] {
		return plan.Column{Name: strings.ReplaceAll(strings.TrimSuffix(own, ")"), " ", "_")}
	}
	if c.Name != c.SourceNames[0] {
		c.Name = planLabel.ReplaceAllString(c.Name, "$1$2")
	}
	return c
}

var hexBytes = regexp.MustCompile(`^\\x[0-9a-fA-F]+$`)

// sniffKind recognizes bytes and nested values that an engine holds as text, so that they are redacted as what
// they are.
func sniffKind(kind value.Kind, text string) value.Kind {
	switch {
	case kind == value.Text && hexBytes.MatchString(text):
		return value.Binary
	case kind == value.Text && strings.ContainsAny(text, "{[") && json.Valid([]byte(text)):
		return value.JSON
	}
	return kind
}
