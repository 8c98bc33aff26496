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

// A joinInput is one table of a join, reduced to the columns that are used. Text is not converted yet, because
// only the other side of a key or a diff decides whether 1.10 is a number.
type joinInput struct {
	source.Table
	natives    []value.Type // for each column, the type in which to sort, sum and save it
	rows       *plan.Node   // the columns, plus the time in microseconds
	before1973 bool         // its times are numbers, and all before 1973 if read as Unix timestamps
	empty      bool
}

// column returns the named column, which open must have found.
func (in *joinInput) column(name string) value.Column { return in.Columns[in.Find(name)] }

// native returns the named column, converted to its native type.
func (in *joinInput) native(name string) value.Cell {
	return in.column(name).Cell().Converted(in.natives[in.Find(name)])
}

// open reads a source. It keeps the needed columns, which must exist, and any others that wanted accepts. It adds
// each row's time as the column time.
func (j *joinPlanner) open(ctx context.Context, s Source, needed []string, wanted func(name string) bool, time plan.Column) (*joinInput, error) {
	j.setStep(stepReading)
	needed = append([]string{s.Time}, needed...)
	t, err := j.engine.Read(ctx, s.spec(s.From, j.password, needed))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(needed, slices.Sorted(maps.Keys(s.Types))) {
		if _, err := j.findColumn(t, s.From, name); err != nil {
			return nil, err
		}
	}
	j.warnings = append(j.warnings, t.Warnings...)
	in := &joinInput{Table: *t}
	in.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c value.Column) bool { return !wanted(c.Name) && !containsName(needed, c.Name) })
	j.setStep("types in " + s.From)
	if err = j.findTypes(ctx, in, s.Types); err == nil {
		err = j.addTime(ctx, in, s.Time, time)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.From, err)
	}
	return in, nil
}

func (j *joinPlanner) findTypes(ctx context.Context, in *joinInput, types map[string]string) (err error) {
	if err := value.InferKinds(ctx, j.session, in.Scan, in.Columns); err != nil {
		return err
	}
	in.Columns = slices.DeleteFunc(in.Columns, func(c value.Column) bool { return c.Unnamed && c.Kind == "" })
	outputs := make([]plan.Output, len(in.Columns))
	for i, c := range in.Columns {
		kind, _ := value.ParseKind(settingFor(types, c.Name)) // empty if no type is given
		if c.Kind == "" && c.Origin == value.JSONLines {      // it may hold only NaN, which decides no kind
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
	in.natives, err = value.ChooseNativeTypes(ctx, j.session, in.rows, in.Columns)
	return err
}

func (j *joinPlanner) addTime(ctx context.Context, in *joinInput, name string, time plan.Column) error {
	c := in.column(name)
	at := c.Cell().Time()
	// Round a history's time up. Otherwise an earlier event in the same microsecond would see the row.
	if fraction, hasFraction := c.Cell().SubMicros(); hasFraction && time == asof.RowTime {
		at = plan.SQL("$1 + CASE WHEN $2 = '' THEN 0 ELSE 1 END", at, fraction)
	}
	in.rows = in.rows.Cast("with "+c.Name+" in microseconds", append(plan.Keep(in.rows.Columns...), plan.Output{Column: time, From: at})...)
	if c.Origin != value.Schema || !c.Native { // so that text is parsed once
		in.rows = in.rows.Temp("parsed rows")
	}
	row, err := j.session.Summarize(ctx, in.rows, append(timeAggregates(c.Cell(), time.Expr()), plan.Aggregated("max", time.Expr()))...)
	if err != nil {
		return err
	}
	const march1973 = 1e14
	latest := len(row) - 1
	in.before1973 = c.Kind != value.Instant && row.Int(latest) < march1973
	in.empty = !row[latest].Valid
	return checkTimes(c.Name, row)
}
