package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/asof"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A joinPlanner builds the plan of one point-in-time join.
type joinPlanner struct {
	*workspace
	password     string
	events       *joinInput
	probes       map[string]*plan.Node // cached by the events' key columns
	combined     *plan.Node            // the events, with everything joined so far
	columns      []value.Column        // the result's columns, as they are in combined
	natives      []value.Type          // for each column, the type in which it is saved
	eventColumns int                   // how many of the columns, at the start, come from the events
	warnings     []string
}

// planJoin reads and checks the tables of a valid join.
func (w *workspace) planJoin(ctx context.Context, a AsOf, password string) (*joinPlanner, error) {
	j := &joinPlanner{workspace: w, password: password, probes: map[string]*plan.Node{}}
	if err := j.openEvents(ctx, a); err != nil {
		return nil, fmt.Errorf("events: %w", err)
	}
	for _, h := range a.Histories {
		if err := j.joinHistory(ctx, h); err != nil {
			return nil, fmt.Errorf("history %s: %w", h.Name, err)
		}
	}
	return j, nil
}

// readJoin plans the named join, and returns its result as one side of a diff.
func (w *workspace) readJoin(ctx context.Context, name, password string) (*source.Table, error) {
	if w.run.AsOf == nil {
		return nil, fmt.Errorf("%s%s: Options.AsOf is not set", joinPrefix, name)
	}
	a, err := w.run.AsOf(name)
	if err != nil {
		return nil, err
	}
	if err := a.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	j, err := w.planJoin(ctx, a, password)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	w.setStep("joining")
	return j.result(false), nil
}

func (j *joinPlanner) openEvents(ctx context.Context, a AsOf) (err error) {
	var keys []string
	for _, h := range a.Histories {
		keys = append(keys, h.eventKey()...)
	}
	kept := func(name string) bool { return !containsName(a.Events.Exclude, name) }
	j.events, err = j.open(ctx, a.Events.Source, keys, kept, asof.EventTime)
	if err != nil {
		return err
	}
	for _, name := range a.Events.Exclude {
		if !slices.ContainsFunc(j.events.Scan.Columns, func(c plan.Column) bool { return source.FoldName(c.Name) == source.FoldName(name) }) {
			j.warnings = append(j.warnings, fmt.Sprintf("the events do not have the excluded column %q", name))
		}
	}
	j.combined = j.events.rows
	for i, c := range j.events.Columns {
		native := j.events.natives[i]
		if containsName(keys, c.Name) && (native.Scale > 0 || native.Bits > 0) { // keep it as text, so that the keys 1.10 and 1.1 stay distinct
			native = c.Type
		}
		if kept(c.Name) {
			j.columns = append(j.columns, c)
			j.natives = append(j.natives, native)
			j.eventColumns++
		}
	}
	return nil
}

// result returns the join as a temporary table. Columns that were read as text are converted to native types only
// if it is to be saved.
func (j *joinPlanner) result(saved bool) *source.Table {
	t := &source.Table{Derived: true, Warnings: j.warnings}
	var outputs []plan.Output
	for i, c := range j.columns {
		cell := c.Cell()
		if saved {
			cell = cell.Converted(j.natives[i])
		}
		t.Columns = append(t.Columns, value.Column{Column: c.Derive("r", i, c.Name), Type: cell.Type})
		outputs = append(outputs, plan.Output{Column: t.Columns[i].Column, From: cell.Expr})
	}
	t.Scan = j.combined.Cast("the result", outputs...).Temp("the events with their values")
	return t
}

func (j *joinPlanner) joinHistory(ctx context.Context, h History) error {
	needed := slices.Concat(h.Key, h.Values, slices.Sorted(maps.Keys(h.As)), []string{h.Tiebreak})
	for _, a := range h.Aggregates {
		needed = append(needed, a.Column)
	}
	takesAll := len(h.Values)+len(h.Aggregates) == 0
	in, err := j.open(ctx, h.Source, slices.DeleteFunc(needed, func(name string) bool { return name == "" }), func(string) bool { return takesAll }, asof.RowTime)
	if err != nil {
		return err
	}
	if in.before1973 != j.events.before1973 && !in.empty && !j.events.empty {
		return fmt.Errorf("%s or the events have numbers for times that all lie before 1973, as counts of days do: they need times %s", h.From, timeFormatHint)
	}
	if takesAll {
		for _, c := range in.Columns {
			if !containsName(h.Key, c.Name) && !containsName([]string{h.Time, h.Tiebreak}, c.Name) {
				h.Values = append(h.Values, c.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.As)) {
		if !containsName(h.Values, name) {
			return fmt.Errorf("as: %q is not one of its values", name)
		}
	}
	if len(h.Values)+len(h.Aggregates) == 0 {
		return errors.New("it has no column but its key and its time: name values or aggregates")
	}
	join, err := j.planKeys(h, in)
	if err != nil {
		return err
	}
	if err := j.addValues(ctx, h, in, join); err != nil {
		return err
	}
	return j.addAggregates(ctx, h, in, join)
}

// planKeys starts the join of one history. It gives the events and the history keys that match whatever their
// formats.
func (j *joinPlanner) planKeys(h History, in *joinInput) (asof.Join, error) {
	join := asof.Join{Timing: h.timing(), Name: h.Name, Rows: in.rows}
	var eventKeys []plan.Column
	var keys []plan.Output
	var present []plan.Expr
	for i, name := range h.Key {
		e, c := j.events.column(h.eventKey()[i]), in.column(name)
		if e.Kind == value.JSON || c.Kind == value.JSON || e.Kind != c.Kind && e.Kind != "" && c.Kind != "" && e.Kind != value.Text && c.Kind != value.Text {
			return join, fmt.Errorf("key: %q is of type %s, and the events' %q of type %s, which cannot be compared: give them one type", c.Name, c.Kind, e.Name, e.Kind)
		}
		comparison := value.Compare(e.Type, c.Type, "")
		key := c.Derive("k", i, "key("+c.Name+")")
		key.SourceNames[1] = e.Name
		join.Keys = append(join.Keys, plan.Output{Column: key, From: comparison.Key(e.Cell())})
		keys = append(keys, plan.Output{Column: key, From: comparison.Key(c.Cell())})
		present = append(present, plan.SQL("$1 IS NOT NULL", key.Expr()))
		if !slices.Contains(eventKeys, e.Column) {
			eventKeys = append(eventKeys, e.Column)
		}
	}
	if start, err := parseInstant(h.Start); err == nil {
		join.Rows = join.Rows.Filter("since the backfill's start, "+utc(start), plan.SQL("$1 >= $2", asof.RowTime.Expr(), micros(start)))
	}
	if keys != nil {
		join.Rows = join.Rows.Cast("keys that match whatever their format", append(keys, plan.Keep(join.Rows.Columns...)...)...).Filter("rows with a whole key", plan.All(present...))
	}
	id := fmt.Sprint(eventKeys)
	if j.probes[id] == nil {
		j.probes[id] = j.events.rows.Aggregate("each key and time of the events, once", append(eventKeys, asof.EventTime)).Temp("the probes")
	}
	join.Probes = j.probes[id]
	return join, nil
}

// addColumn adds a column, derived from of, to the result. Its name must be new.
func (j *joinPlanner) addColumn(of plan.Column, name string) (plan.Column, error) {
	switch at := slices.IndexFunc(j.columns, func(c value.Column) bool { return containsName([]string{c.Name}, name) }); {
	case at >= 0 && at < j.eventColumns:
		return of, fmt.Errorf("the events have a column %q too: list that under their exclude, or give this one another name with as", name)
	case at >= 0:
		return of, fmt.Errorf("the result would have %q twice: give one another name with as", name)
	case len(j.columns) == source.MaxColumns:
		return of, fmt.Errorf("the result would have more than %d columns", source.MaxColumns)
	}
	j.columns = append(j.columns, value.Column{Column: of.Derive("a", len(j.columns), name)})
	j.natives = append(j.natives, value.Type{})
	return j.columns[len(j.columns)-1].Column, nil
}

// attach joins a node, which has one row for each probe, to the events.
func (j *joinPlanner) attach(join asof.Join, node *plan.Node) {
	j.combined = j.combined.Lookup("with "+join.Name, node, join.Probes.Columns)
}

func (j *joinPlanner) addValues(ctx context.Context, h History, in *joinInput, join asof.Join) error {
	var values []plan.Output
	var sortKeys []plan.Expr
	for _, name := range h.Values {
		c := in.column(name)
		result, err := j.addColumn(c.Column, cmp.Or(settingFor(h.As, name), h.Name+"_"+c.Name))
		if err != nil {
			return err
		}
		j.columns[len(j.columns)-1].Type = c.Type
		j.natives[len(j.natives)-1] = in.native(name).Type
		values = append(values, plan.Output{Column: result, From: c.Expr()})
		sortKeys = append(sortKeys, in.native(name).SortKeys()...)
	}
	if values == nil {
		return nil
	}
	var tiebreak []plan.Expr
	if fraction, hasFraction := in.column(h.Time).Cell().SubMicros(); hasFraction { // times were rounded up, so one with no fraction is the latest in its microsecond
		tiebreak = append(tiebreak, plan.SQL("coalesce(nullif($1, ''), '1')", fraction))
	}
	if h.Tiebreak != "" {
		if err := in.native(h.Tiebreak).CheckOrder(ctx, j.session, in.rows); err != nil {
			return fmt.Errorf("tiebreak: %q: %w", h.Tiebreak, err)
		}
		tiebreak = append(tiebreak, in.native(h.Tiebreak).SortKeys()...)
	}
	j.setStep("ties in " + h.Name)
	rows, ambiguous, err := join.BreakTies(ctx, j.session, tiebreak, sortKeys)
	if err != nil {
		return fmt.Errorf("%s: %w", h.From, err)
	}
	if ambiguous > 0 {
		j.warnings = append(j.warnings, fmt.Sprintf("history %s has different rows for one key and time in %s, and the greatest values won: name the column that decides with tiebreak",
			h.Name, phrase.Count(int(ambiguous), "place")))
	}
	j.attach(join, join.Latest(rows, values))
	return nil
}

func (j *joinPlanner) addAggregates(ctx context.Context, h History, in *joinInput, join asof.Join) error {
	var aggregates []asof.Aggregate
	for _, a := range h.Aggregates {
		planned := asof.Aggregate{Function: a.Function, Of: value.Computed("int64", plan.Int(1))}
		planned.Window, _ = parsePositiveDuration(a.Window)
		nameParts := []string{h.Name, a.Function, a.Window}
		var of plan.Column // the column whose values the result can reveal, if any
		if a.Column != "" {
			c := in.column(a.Column)
			nameParts = slices.Insert(nameParts, 2, c.Name)
			planned.Of = in.native(a.Column)
			if c.Kind == "" { // every value is null, so any type will do
				planned.Of = value.Computed("int64", plan.SQL("CAST(NULL AS BIGINT)"))
			}
			if a.Function != "count" && a.Function != "distinct" {
				of = c.Column
			}
		}
		err := planned.Check(ctx, j.session, in.rows)
		if err != nil {
			return fmt.Errorf("%q: %w", a.Column, err)
		}
		planned.Result, err = j.addColumn(of, cmp.Or(a.As, strings.Join(nameParts, "_")))
		if err != nil {
			return err
		}
		aggregates = append(aggregates, planned)
	}
	nodes, types := join.Trailing(aggregates)
	for i, t := range types {
		j.columns[len(j.columns)-len(types)+i].Type = t
	}
	for _, node := range nodes {
		j.attach(join, node)
	}
	return nil
}
