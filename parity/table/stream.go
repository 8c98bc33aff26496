package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/timeparse"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A stream's two times, in microseconds since 1970.
var (
	eventTime = plan.NewColumn("t", 0, "(event time)")
	writeTime = plan.NewColumn("t", 1, "(write time)")
)

func micros(t time.Time) plan.Expr { return plan.Int(t.UnixMicro()) }

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// streamTimes returns the outputs that read a stream's event time and write time from a side's scan.
func (tc *tableChecker) streamTimes(s *side) (outputs []plan.Output, err error) {
	if tc.Stream == nil {
		return nil, nil
	}
	for i, name := range []string{tc.Stream.EventTime, tc.Stream.WriteTime} {
		c, err := tc.column(name)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, plan.Output{Column: []plan.Column{eventTime, writeTime}[i], From: c.Time(tc.cell(c, s))})
	}
	return outputs, nil
}

// checkWindow finds a stream's window and cutoffs, and narrows each side to them.
func (tc *tableChecker) checkWindow(ctx context.Context) (finding, error) {
	// The cutoffs come from all keys, so that a sample does not move them.
	var all []*plan.Node
	var first []time.Time
	for _, s := range tc.sides() {
		rows, _ := tc.filtered(s) // checkSchema has reported any error of these four calls
		times, _ := tc.streamTimes(s)
		event, _ := tc.column(tc.Stream.EventTime)
		write, _ := tc.column(tc.Stream.WriteTime)
		ofEvent, ofWrite := timeAggregates(tc.cell(event, s), times[0].From), timeAggregates(tc.cell(write, s), times[1].From)
		row, err := tc.session.Summarize(ctx, rows, slices.Concat([]plan.Expr{plan.Aggregated("min", times[0].From)}, ofEvent, ofWrite)...)
		if err == nil {
			err = cmp.Or(checkTimes(tc.Stream.WriteTime, row[1+len(ofEvent):]), checkTimes(tc.Stream.EventTime, row[1:]))
		}
		if err != nil {
			return finding{}, s.wrapError(err)
		}
		all = append(all, rows.Cast(s.name+"'s times", times...))
		if row[0].Valid {
			first = append(first, time.UnixMicro(row.Int(0)))
		}
	}
	if first == nil {
		return tc.stop(parity.Inconclusive, "no row is left to compare")
	}
	w := &parity.Window{Start: first[0]}
	if tc.Stream.Start != "" {
		w.Start, _ = timeparse.Parse(tc.Stream.Start)
	}
	w.Start = w.Start.UTC().Truncate(time.Microsecond)
	w.End = w.Start.Add(cmp.Or(tc.Stream.Window, defaultWindow))
	tc.result.Window = w

	past := all[0].Union("both sides", all[1]).Filter("past the window", plan.SQL("$1 >= $2", eventTime.Expr(), micros(w.End)))
	row, err := tc.session.Summarize(ctx, past, plan.SQL("min($1)", writeTime.Expr()))
	if err != nil {
		return finding{}, err
	}
	if !row[0].Valid {
		return tc.stop(parity.Inconclusive, "no row has passed the window's end, "+utc(w.End))
	}
	w.SoftCutoff = time.UnixMicro(row.Int(0)).UTC()
	w.HardCutoff = w.SoftCutoff.Add(cmp.Or(tc.Stream.Grace, defaultGrace))
	return tc.narrowToWindow(ctx, w)
}

// narrowToWindow limits each side's rows to those that can serve as a match, and its due rows to those that must
// have one.
func (tc *tableChecker) narrowToWindow(ctx context.Context, w *parity.Window) (f finding, err error) {
	writtenBy := func(t time.Time) plan.Expr { return plan.SQL("$1 <= $2", writeTime.Expr(), micros(t)) }
	for _, s := range tc.sides() {
		window := s.rows.Filter("in the window", plan.SQL("$1 >= $2 AND $1 < $3", eventTime.Expr(), micros(w.Start), micros(w.End))).Temp(s.name + "'s window")
		s.rows = window.Filter("written by the hard cutoff", writtenBy(w.HardCutoff))
		s.due = window.Filter("written by the soft cutoff", writtenBy(w.SoftCutoff))
		row, err := tc.session.Summarize(ctx, window, plan.CountIf(plan.Not(writtenBy(w.SoftCutoff))), plan.Count)
		if err != nil {
			return finding{}, s.wrapError(err)
		}
		s.result.Late = int(row.Int(0))
		// One row with a wrong clock could pull the soft cutoff so early that most of the window goes unchecked.
		if s == &tc.prod && w.SoftCutoff.Before(w.End) && 2*row.Int(0) > row.Int(1) {
			f = finding{parity.Inconclusive, fmt.Sprintf("a row from past the window was written before its end, at %s, so %s of prod's %s need no match: filter out that row",
				utc(w.SoftCutoff), phrase.Number(s.result.Late), phrase.Count(int(row.Int(1)), "row"))}
		}
	}
	return f, nil
}

// streamDiff returns a node with a row for each key that must have a match. A late row may repeat a key, so each
// due row takes its best match on the other side, and each key takes the worse result of its two sides.
func (tc *tableChecker) streamDiff() *plan.Node {
	keys, differs, tolerated := tc.keyIDs(), plan.Differs.Expr(), tc.anyTolerated()
	prodWritten, testWritten := plan.Prod(writeTime).Expr(), plan.Test(writeTime).Expr()
	best := func(name string, pairs *plan.Node, due plan.Column) *plan.Node {
		return pairs.Filter("due in "+name, due.Expr()).First("the best match", keys, differs, tolerated, prodWritten, testWritten)
	}
	ofProd := best("prod", tc.diff("matches for prod's rows", tc.prod.due, tc.test.rows), plan.InProd)
	ofTest := best("test", tc.diff("matches for test's rows", tc.prod.rows, tc.test.due), plan.InTest)
	return ofProd.Union("rows of both sides", ofTest).First("the worse of a key's rows", keys, plan.Not(differs), plan.Not(tolerated), prodWritten, testWritten)
}

// matchesMayArrive reports whether matching rows may still be written.
func (tc *tableChecker) matchesMayArrive() bool {
	w, now := tc.result.Window, time.Now()
	return w != nil && !tc.finished && !now.Before(w.SoftCutoff) && now.Before(w.HardCutoff)
}
