package parity

import (
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// detail compares a pair again, and lists each difference separately.
func (c *comparer) detail(r *capture.Record) PairDetail {
	c.walker.ListAll = true
	p := c.compare(r)
	d := PairDetail{
		ID: r.ID, Time: r.Time.UTC(), Client: r.Client, Route: r.Route, Request: requestOf(r), Sent: legRequestsOf(r), Prod: answerOf(&r.Prod, r), Test: answerOf(&r.Test, r),
		Outcome: string(Pass), Reason: p.Uncompared, Delta: p.Delta, Differences: []Difference{},
	}
	switch {
	case p.Ignored:
		d.Outcome = "ignored"
		return d
	case p.Revalidated:
		d.Outcome = "revalidated"
		return d
	case p.Uncompared != "":
		d.Outcome = "uncompared"
		return d
	case p.Over:
		d.Outcome = string(Fail)
	}
	for class := range delta.NumClasses {
		for i, f := range p.Findings {
			if f.Class == class {
				d.Differences = append(d.Differences, annotatedDifference(c.revealedExample(i), f, c.comparison.rules))
			}
		}
	}
	d.MoreDifferences = len(d.Differences) > delta.MaxListAll || slices.Contains(c.outcome.More[:], true)
	d.Differences = d.Differences[:min(len(d.Differences), delta.MaxListAll)]
	return d
}

// addWrites adds what the pair's played-back calls changed.
func (d *PairDetail) addWrites(kept *score.Detail, rules []*rule) {
	if kept.Uncompared != "" {
		d.Outcome, d.Reason, d.Delta, d.Differences, d.MoreDifferences = "uncompared", kept.Uncompared, 0, []Difference{}, false
	}
	for _, w := range kept.Writes {
		if w.Class == delta.Over {
			d.Outcome, d.Delta = string(Fail), w.Delta
		}
		d.Differences = append(d.Differences, annotatedDifference(w.Example, w.Finding, rules))
	}
	slices.SortStableFunc(d.Differences, func(a, b Difference) int { return compareBools(a.Excuse != "", b.Excuse != "") })
	d.MoreDifferences = d.MoreDifferences || len(d.Differences) > delta.MaxListAll
	d.Differences = d.Differences[:min(len(d.Differences), delta.MaxListAll)]
}

// annotatedDifference returns a difference with the id of its cause, or with the reason
// why it does not count.
func annotatedDifference(e *score.Example, f score.Finding, rules []*rule) Difference {
	d := differenceOf(e)
	switch f.Class {
	case delta.Within:
		d.Excuse = "within the threshold"
	case delta.Noise:
		d.Excuse = "noise"
	case delta.Hidden:
		d.Excuse = rules[f.Rule].name()
	default:
		d.Cause = causeID(*f.Place)
	}
	return d
}

func callsOf(callRecords []capture.Record) []Call {
	listed := []Call{}
	for _, leg := range []string{"prod", "test", "control"} {
		for i := range callRecords {
			if call := callRecords[i].Call; call.Leg == leg {
				listed = append(listed, Call{leg, payload.Truncate(call.Service, maxName), requestOf(&callRecords[i]), answerOf(&call.Response, &callRecords[i])})
			}
		}
	}
	return listed
}

func answerOf(l *capture.RecordLeg, r *capture.Record) Answer {
	a := Answer{Status: l.Status, Error: payload.Truncate(string(l.Error), maxName), MS: l.MS}
	if o := outcomeOf(l, r); o.protocol != "" {
		a.Outcome = payload.Truncate(o.String(), maxName)
	}
	return a
}
