// Package asof plans point-in-time joins: what could be known of a history when each event happened.
//
// A history is never joined to the events themselves, but to their probes: each key and time
// that they have, once. So a repeated event needs no id, and stays repeated. All times are
// microseconds since 1970.
package asof

import (
	"slices"
	"time"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// The times in a plan.
var (
	EventTime = plan.NewColumn("t", 2, "(event time)")
	RowTime   = plan.NewColumn("t", 3, "(row time)")
	horizon   = plan.NewColumn("t", 4, "(known up to)")
)

// A Timing says when a history's rows can be known.
type Timing struct {
	// Schedule, unless zero, is the length of the batches in which rows are published, once each
	// has ended. One of them begins at Anchor.
	Schedule time.Duration
	Anchor   int64
	Delay    time.Duration // from a row's time, or from the end of its batch
	TTL      time.Duration // the age up to which a row is valid. Zero means for good
}

// horizon is the latest time that a row can have, and be known to the event.
func (t Timing) horizon() plan.Expr {
	published := plan.SQL("$1 - $2", EventTime.Expr(), span(t.Delay))
	if t.Schedule == 0 {
		return published
	}
	return plan.SQL("$1 + $2 - 1", floor(plan.SQL("$1 - $2", published, plan.Int(t.Anchor)), t.Schedule), plan.Int(t.Anchor))
}

func span(d time.Duration) plan.Expr { return plan.Int(d.Microseconds()) }

// floor rounds down to a multiple of d, before 1970 too.
func floor(at plan.Expr, d time.Duration) plan.Expr {
	return plan.SQL("$1 - ($1 % $2 + $2) % $2", at, span(d))
}

// A Join is one history on its way to the events.
type Join struct {
	Timing
	Name string
	// Probes has EventTime, and the events' columns that make the key.
	Probes *plan.Node
	// Keys are made from a probe. Rows has the same columns, with no null in them, and RowTime.
	Keys []plan.Output
	Rows *plan.Node
}

func (j Join) keys() (keys []plan.Column) {
	for _, key := range j.Keys {
		keys = append(keys, key.Column)
	}
	return keys
}

// asking is the probes, with what they ask of the history.
func (j Join) asking(more ...plan.Output) *plan.Node {
	return j.Probes.Cast("how far "+j.Name+" was known",
		slices.Concat(plan.Keep(j.Probes.Columns...), j.Keys, []plan.Output{{Column: horizon, From: j.horizon()}}, more)...)
}

// Latest adds to each probe the values of the latest row that was known, unless it has expired.
// rows is j.Rows, with at most one row for each key and time.
func (j Join) Latest(rows *plan.Node, values []plan.Output) *plan.Node {
	carried := plan.Keep(append(j.keys(), RowTime)...)
	results := plan.Keep(j.Probes.Columns...)
	for _, v := range values {
		result := plan.Output{Column: v.Column, From: v.Expr()}
		if j.TTL > 0 {
			result.From = plan.SQL("CASE WHEN $1 - $2 <= $3 THEN $4 END", EventTime.Expr(), RowTime.Expr(), span(j.TTL), v.Expr())
		}
		carried = append(carried, v)
		results = append(results, result)
	}
	joined := j.asking().AsOf("the latest row of "+j.Name+" that was known", rows.Rename("the values to join", carried...), j.keys(), horizon, RowTime)
	if j.TTL > 0 {
		return joined.Cast("null once a value has expired", results...)
	}
	return joined.Rename("the values of "+j.Name, results...)
}
