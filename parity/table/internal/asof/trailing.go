package asof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// Functions are the names of the aggregates over a trailing window.
var Functions = []string{"sum", "count", "min", "max", "mean", "distinct"}

// An Aggregate is a function of the rows in a window that ends at the horizon.
type Aggregate struct {
	Function string
	Of       value.Cell // the input, a column of the join's rows
	Window   time.Duration
	Result   plan.Column
}

// Check returns an error if the function cannot be applied to its column of rows.
func (a Aggregate) Check(ctx context.Context, s *plan.Session, rows *plan.Node) error {
	switch ordered := a.Function == "min" || a.Function == "max"; {
	case a.Function == "count", a.Function == "distinct", a.Of.Kind == value.Number && a.Of.Native:
		return nil
	case a.Of.Kind == value.Number:
		return value.ErrNotNumbers
	case ordered && a.Of.Kind == value.Instant && !a.Of.Native:
		return errors.New("it holds something that is no time, or one with nanoseconds")
	case ordered:
		return a.Of.CheckOrder(ctx, s, rows)
	}
	return fmt.Errorf("it is of type %s, which has no %s: give it a type if that is wrong", a.Of.Kind, a.Function)
}

// Trailing plans the aggregates. It returns nodes that each add some of them to the probes, and the type of each
// aggregate.
func (j Join) Trailing(aggregates []Aggregate) (nodes []*plan.Node, types []value.Type) {
	var sweeps []*sweep
	for _, a := range aggregates {
		at := slices.IndexFunc(sweeps, func(s *sweep) bool { return s.window == a.Window && s.rows == j.Rows })
		if a.Function == "distinct" {
			at = len(sweeps)
			sweeps = append(sweeps, j.sweepDistinct(a))
		} else if at < 0 {
			at = len(sweeps)
			sweeps = append(sweeps, &sweep{rows: j.Rows, window: a.Window, leaves: plan.SQL("$1 + $2", RowTime.Expr(), micros(a.Window))})
		}
		types = append(types, sweeps[at].add(a))
	}
	for _, s := range sweeps {
		nodes = append(nodes, j.planSweep(s))
	}
	return nodes, types
}

// A sweep computes the aggregates that share one window length, with sorts and no join.
//
// Time is cut into blocks of that length, so a window covers the start of one block (its head) and the end of the
// block before (its tail). Each row appears twice on the timeline: when it enters the windows, and one block later
// when it leaves them. A probe aggregates the rows of its block that have already entered, and those that have yet
// to leave. So a long window costs no more than a short one, and floats are never subtracted, which would lose
// precision.
type sweep struct {
	rows   *plan.Node
	window time.Duration
	leaves plan.Expr // for a row, the first horizon whose window no longer includes it

	entering, leaving []plan.Output // a row's values where it enters, and where it leaves
	heads, tails      []plan.Output // the running aggregates of entering, and of leaving
	results           []plan.Output
}

var (
	sweepTime = plan.NewColumn("t", 5, "(moment)")
	block     = plan.NewColumn("t", 6, "(block)")
	lastTime  = plan.NewColumn("t", 7, "(last time)")
	nextTime  = plan.NewColumn("t", 8, "(next time)")
	isProbe   = plan.NewColumn("n", 1, "(is a probe)")
)

// sweepDistinct returns a sweep that counts each value once. A value enters with its first row in a block. It
// leaves one window after its last row in that block, or when it enters again if that is sooner.
func (j Join) sweepDistinct(a Aggregate) *sweep {
	seen := a.Result.Derive("u", 0, "(value)")
	by := append(j.keys(), seen)
	rows := j.Rows.Cast("the values to count", append(plan.Keep(append(j.keys(), RowTime)...),
		plan.Output{Column: seen, From: a.Of.EqualityKey()}, plan.Output{Column: block, From: floor(RowTime.Expr(), a.Window)})...).
		Filter("not null", plan.SQL("$1 IS NOT NULL", seen.Expr())).
		Aggregate("a value's first and last time in a block", append(slices.Clone(by), block),
			plan.Output{Column: sweepTime, From: plan.Aggregated("min", RowTime.Expr())}, plan.Output{Column: lastTime, From: plan.Aggregated("max", RowTime.Expr())}).
		Running("when it comes again", by, []plan.Expr{negated(block)}, plan.Output{Column: nextTime, From: plan.Aggregated("min", sweepTime.Expr())}).
		Rename("from its first time", append(plan.Keep(append(j.keys(), lastTime, nextTime)...), plan.Output{Column: RowTime, From: sweepTime.Expr()})...)
	return &sweep{rows: rows, window: a.Window, leaves: plan.SQL("least($1 + $2, $3)", lastTime.Expr(), micros(a.Window), nextTime.Expr())}
}

func negated(c plan.Column) plan.Expr { return plan.SQL("-$1", c.Expr()) }

// add adds an aggregate to the sweep, and returns the type of its result.
func (s *sweep) add(a Aggregate) value.Type {
	count := func(e plan.Expr) plan.Expr {
		head, tail := s.addPartials(a.Result, e, func(e plan.Expr) plan.Expr { return plan.Aggregated("count", e) })
		return plan.SQL("coalesce($1, 0) + coalesce($2, 0)", head, tail)
	}
	sum := func() value.Cell {
		term, cast := a.Of.Summable()
		head, tail := s.addPartials(a.Result, term, func(e plan.Expr) plan.Expr { return plan.Aggregated("sum", e) })
		return cast(plan.SQL("coalesce($1 + $2, $1, $2)", cast(head).Expr, cast(tail).Expr))
	}
	result := value.Cell{Type: a.Of.Type}
	switch a.Function {
	case "count":
		result = value.Computed("int64", count(plan.SQL("CASE WHEN $1 IS NOT NULL THEN 1 END", a.Of.Expr)))
	case "distinct":
		result = value.Computed("int64", count(plan.Int(1)))
	case "sum":
		result = sum()
	case "mean": // convert through text, because the engines round a long decimal differently
		result = value.Computed("float64", plan.SQL("CAST($1 AS DOUBLE) / nullif($2, 0)", sum().AsText(), count(a.Of.Expr)))
	case "min":
		head, tail := s.addPartials(a.Result, a.Of.Expr, func(e plan.Expr) plan.Expr { return plan.Aggregated("min", e) })
		result.Expr = plan.SQL("least($1, $2)", head, tail)
	case "max":
		head, tail := s.addPartials(a.Result, a.Of.Expr, func(e plan.Expr) plan.Expr { return plan.Aggregated("max", e) })
		result.Expr = plan.SQL("greatest($1, $2)", head, tail)
	}
	s.results = append(s.results, plan.Output{Column: a.Result, From: result.Expr})
	return result.Type
}

// addPartials adds the aggregates of e over the head and the tail of a probe's window, and returns them.
func (s *sweep) addPartials(of plan.Column, e plan.Expr, aggregate func(plan.Expr) plan.Expr) (head, tail plan.Expr) {
	n := len(s.heads)
	in, out := of.Derive("enter", n, "entering("+of.Name+")"), of.Derive("leave", n, "leaving("+of.Name+")")
	s.entering = append(s.entering, plan.Output{Column: in, From: e})
	s.leaving = append(s.leaving, plan.Output{Column: out, From: e})
	s.heads = append(s.heads, plan.Output{Column: of.Derive("head", n, "entered("+of.Name+")"), From: aggregate(in.Expr())})
	s.tails = append(s.tails, plan.Output{Column: of.Derive("tail", n, "staying("+of.Name+")"), From: aggregate(out.Expr())})
	return s.heads[n].Expr(), s.tails[n].Expr()
}

// planSweep returns the node that adds a sweep's results to the probes.
func (j Join) planSweep(s *sweep) *plan.Node {
	onTimeline := func(at plan.Expr, probe int64) []plan.Output {
		return []plan.Output{{Column: sweepTime, From: at}, {Column: block, From: floor(at, s.window)}, {Column: isProbe, From: plan.Int(probe)}}
	}
	keys, by := plan.Keep(j.keys()...), append(j.keys(), block)
	return j.probesWithHorizon(onTimeline(j.horizon(), 1)...).Union("one line of time",
		s.rows.Cast("where a row enters the window", slices.Concat(keys, onTimeline(RowTime.Expr(), 0), s.entering)...),
		s.rows.Cast("where it leaves", slices.Concat(keys, onTimeline(s.leaves, 0), s.leaving)...)).
		Running("rows that have entered", by, []plan.Expr{sweepTime.Expr(), isProbe.Expr()}, s.heads...).
		Running("rows that have yet to leave", by, []plan.Expr{negated(sweepTime), negated(isProbe)}, s.tails...).
		Filter("the probes", plan.SQL("$1 = 1", isProbe.Expr())).
		Cast("aggregates of "+j.Name, append(plan.Keep(j.Probes.Columns...), s.results...)...)
}
