// Package asof plans point-in-time joins, which give each event what could be known of a history when it happened.
//
// A history is joined not to the events themselves but to their probes: the distinct combinations of key and time.
// So events need no id, and a repeated event stays repeated. A probe's horizon is the latest row time that was
// known at its event time. All times are microseconds since 1970.
package asof

import (
	"slices"
	"time"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// The time columns of a plan.
var (
	EventTime = plan.NewColumn("t", 2, "(event time)")
	RowTime   = plan.NewColumn("t", 3, "(row time)")
	horizon   = plan.NewColumn("t", 4, "(cutoff time)")
)

// A Timing says when a history's rows can be known.
type Timing struct {
	// Schedule, unless zero, is the length of the batches in which rows are published. A batch is published when
	// it ends. One of the batches begins at Anchor.
	Schedule time.Duration
	Anchor   int64
	Delay    time.Duration // from a row's time, or from the end of its batch
	TTL      time.Duration // the age up to which a row is valid. Zero means no limit
}

// horizon returns the latest time that a row can have and still be known at the event's time.
func (t Timing) horizon() plan.Expr {
	published := plan.SQL("$1 - $2", EventTime.Expr(), micros(t.Delay))
	if t.Schedule == 0 {
		return published
	}
	return plan.SQL("$1 + $2 - 1", floor(plan.SQL("$1 - $2", published, plan.Int(t.Anchor)), t.Schedule), plan.Int(t.Anchor))
}

func micros(d time.Duration) plan.Expr { return plan.Int(d.Microseconds()) }

// floor rounds down to a multiple of d, before 1970 too.
func floor(at plan.Expr, d time.Duration) plan.Expr {
	return plan.SQL("$1 - ($1 % $2 + $2) % $2", at, micros(d))
}

// A Join joins one history to the events.
type Join struct {
	Timing
	Name string
	// Probes has EventTime, and the events' columns that make the key.
	Probes *plan.Node
	// Keys are computed from a probe. Rows, the history, has the same key columns, with no nulls in them, and
	// RowTime.
	Keys []plan.Output
	Rows *plan.Node
}

func (j Join) keys() (keys []plan.Column) {
	for _, key := range j.Keys {
		keys = append(keys, key.Column)
	}
	return keys
}

// probesWithHorizon adds the join's keys, the horizon and any more outputs to the probes.
func (j Join) probesWithHorizon(more ...plan.Output) *plan.Node {
	return j.Probes.Cast("how far "+j.Name+" was known",
		slices.Concat(plan.Keep(j.Probes.Columns...), j.Keys, []plan.Output{{Column: horizon, From: j.horizon()}}, more)...)
}

// Latest adds to each probe the values of the latest row that was known, or nulls if that row has expired. rows is
// j.Rows reduced to one row for each key and time, as BreakTies returns it.
func (j Join) Latest(rows *plan.Node, values []plan.Output) *plan.Node {
	carried := plan.Keep(append(j.keys(), RowTime)...)
	results := plan.Keep(j.Probes.Columns...)
	for _, v := range values {
		result := plan.Output{Column: v.Column, From: v.Expr()}
		if j.TTL > 0 {
			result.From = plan.SQL("CASE WHEN $1 - $2 <= $3 THEN $4 END", EventTime.Expr(), RowTime.Expr(), micros(j.TTL), v.Expr())
		}
		carried = append(carried, v)
		results = append(results, result)
	}
	joined := j.probesWithHorizon().AsOf("the latest row of "+j.Name+" that was known", rows.Rename("the values to join", carried...), j.keys(), horizon, RowTime)
	if j.TTL > 0 {
		return joined.Cast("null once a value has expired", results...)
	}
	return joined.Rename("the values of "+j.Name, results...)
}
