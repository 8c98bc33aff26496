package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// An input is a source of a join, cut down to the columns that are used, each in its native type.
type input struct {
	source.Table
	rows *plan.Node // those columns, and a time
}

// column returns one that open has found.
func (in *input) column(name string) value.Column { return in.Columns[in.Find(name)] }

// open reads the needed columns, which must be there, and the others that are wanted. It gives each row its time.
func (j *joining) open(ctx context.Context, s Source, needed []string, wanted func(name string) bool, time plan.Column) (*input, error) {
	j.begin(reading)
	needed = append([]string{s.Time}, needed...)
	t, err := j.engine.Read(ctx, s.spec(s.From, j.password, needed))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(needed, slices.Sorted(maps.Keys(s.Types))) {
		if _, err := j.findIn(t, s.From, name); err != nil {
			return nil, err
		}
	}
	j.warnings = append(j.warnings, t.Warnings...)
	in := &input{Table: *t}
	in.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c value.Column) bool { return !named(needed, c.Name) && !wanted(c.Name) })
	j.begin("types in " + s.From)
	if err = j.makeNative(ctx, in, s.Types); err == nil {
		err = j.addTime(ctx, in, s.Time, time)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.From, err)
	}
	return in, nil
}

func (j *joining) makeNative(ctx context.Context, in *input, types map[string]string) error {
	if err := value.Guess(ctx, j.session, in.Scan, in.Columns); err != nil {
		return err
	}
	in.Columns = slices.DeleteFunc(in.Columns, func(c value.Column) bool { return c.Unnamed && c.Kind == "" })
	cells := make([]value.Cell, len(in.Columns))
	for i, c := range in.Columns {
		kind, _ := value.ParseKind(byName(types, c.Name)) // none, if no type is given
		if c.Kind == "" && c.Origin == value.JSONLines {  // it may hold NaN, which shows no kind
			kind = cmp.Or(kind, value.Number)
		}
		if cells[i] = c.Cell().As(kind); cells[i].Kind == "" {
			cells[i].Native, cells[i].Expr = false, plan.Null
		}
	}
	if err := value.MakeNative(ctx, j.session, in.Scan, cells); err != nil {
		return err
	}
	outputs := make([]plan.Output, len(cells))
	for i, cell := range cells {
		in.Columns[i].Type, outputs[i] = cell.Type, plan.Output{Column: in.Columns[i].Column, From: cell.Expr}
	}
	in.rows = in.Scan.Cast("the columns that are used, in their types", outputs...)
	return nil
}

func (j *joining) addTime(ctx context.Context, in *input, name string, time plan.Column) error {
	c := in.column(name)
	in.rows = in.rows.Cast("with "+c.Name+" in microseconds", append(plan.Keep(in.rows.Columns...), plan.Output{Column: time, From: c.Cell().Time()})...)
	if c.Origin != value.Schema || !c.Native { // so that text is parsed once
		in.rows = in.rows.Temp("parsed rows")
	}
	row, err := j.session.Summarize(ctx, in.rows, plan.CountIf(plan.SQL("$1 IS NULL", time.Expr())))
	if err == nil && row.Int(0) > 0 {
		return holdsNoTime(c.Name, row.Int(0))
	}
	return err
}
