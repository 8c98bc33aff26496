package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/darkfork/darkfork/parity/table/internal/asof"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// An input is a source of a join, cut down to the columns that are used. They stay as they are
// spelled, since only the other side of a key or a diff says whether 1.10 is a number.
type input struct {
	source.Table
	natives []value.Type // by column: in which to sort, sum and save it
	rows    *plan.Node   // the columns, and a time
	early   bool         // its times are counts, and all lie before 1973
	empty   bool
}

// column returns one that open has found.
func (in *input) column(name string) value.Column { return in.Columns[in.Find(name)] }

func (in *input) native(name string) value.Cell {
	return in.column(name).Cell().Converted(in.natives[in.Find(name)])
}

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
	in.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c value.Column) bool { return !wanted(c.Name) && !named(needed, c.Name) })
	j.begin("types in " + s.From)
	if err = j.findTypes(ctx, in, s.Types); err == nil {
		err = j.addTime(ctx, in, s.Time, time)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.From, err)
	}
	return in, nil
}

func (j *joining) findTypes(ctx context.Context, in *input, types map[string]string) (err error) {
	if err := value.Guess(ctx, j.session, in.Scan, in.Columns); err != nil {
		return err
	}
	in.Columns = slices.DeleteFunc(in.Columns, func(c value.Column) bool { return c.Unnamed && c.Kind == "" })
	outputs := make([]plan.Output, len(in.Columns))
	for i, c := range in.Columns {
		kind, _ := value.ParseKind(byName(types, c.Name)) // none, if no type is given
		if c.Kind == "" && c.Origin == value.JSONLines {  // it may hold NaN, which shows no kind
			kind = cmp.Or(kind, value.Number)
		}
		cell := c.Cell().As(kind)
		if cell.Kind == "" {
			cell.Native, cell.Expr = false, plan.Null
		}
		in.Columns[i].Type = cell.Type
		outputs[i] = plan.Output{Column: c.Column, From: cell.Expr}
	}
	in.rows = in.Scan.Cast("the columns that are used", outputs...)
	in.natives, err = value.Natives(ctx, j.session, in.rows, in.Columns)
	return err
}

func (j *joining) addTime(ctx context.Context, in *input, name string, time plan.Column) error {
	c := in.column(name)
	at := c.Cell().Time()
	if beyond, finer := c.Cell().Beyond(); finer && time == asof.RowTime { // or an earlier event of its microsecond would see it
		at = plan.SQL("$1 + CASE WHEN $2 = '' THEN 0 ELSE 1 END", at, beyond)
	}
	in.rows = in.rows.Cast("with "+c.Name+" in microseconds", append(plan.Keep(in.rows.Columns...), plan.Output{Column: time, From: at})...)
	if c.Origin != value.Schema || !c.Native { // so that text is parsed once
		in.rows = in.rows.Temp("parsed rows")
	}
	row, err := j.session.Summarize(ctx, in.rows, append(timeQuestions(c.Cell(), time.Expr()), plan.Aggregated("max", time.Expr()))...)
	if err != nil {
		return err
	}
	const march1973 = 1e14
	latest := len(row) - 1
	in.early = c.Kind != value.Instant && row.Int(latest) < march1973
	in.empty = !row[latest].Valid
	return checkTimes(c.Name, row)
}
