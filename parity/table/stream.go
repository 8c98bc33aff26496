package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/darkfork/darkfork/internal/timeparse"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// A stream's two times, in microseconds since 1970.
var (
	eventTime = plan.NewColumn("t", 0, "(event time)")
	writeTime = plan.NewColumn("t", 1, "(write time)")
)

func micros(t time.Time) plan.Expr { return plan.Int(t.UnixMicro()) }

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// times reads a stream's two times from a side's scan.
func (j *judging) times(s *side) (outputs []plan.Output, err error) {
	if j.Stream == nil {
		return nil, nil
	}
	for i, name := range []string{j.Stream.EventTime, j.Stream.WriteTime} {
		c, err := j.column(name)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, plan.Output{Column: []plan.Column{eventTime, writeTime}[i], From: c.Time(j.cell(c, s))})
	}
	return outputs, nil
}

// window finds the cutoffs, and narrows each side to the rows that can be a match, and those that need one.
func (j *judging) window(ctx context.Context) (finding, error) {
	// The cutoffs come from all keys, so that a sample does not move them.
	var all []*plan.Node
	var first []time.Time
	for _, s := range j.sides() {
		rows, _ := j.filtered(s) // all were checked with the schema
		times, _ := j.times(s)
		event, _ := j.column(j.Stream.EventTime)
		write, _ := j.column(j.Stream.WriteTime)
		ofEvent, ofWrite := timeQuestions(j.cell(event, s), times[0].From), timeQuestions(j.cell(write, s), times[1].From)
		row, err := j.session.Summarize(ctx, rows, slices.Concat([]plan.Expr{plan.Aggregated("min", times[0].From)}, ofEvent, ofWrite)...)
		if err == nil {
			err = cmp.Or(checkTimes(j.Stream.WriteTime, row[1+len(ofEvent):]), checkTimes(j.Stream.EventTime, row[1:]))
		}
		if err != nil {
			return finding{}, s.failed(err)
		}
		all = append(all, rows.Cast(s.name+"'s times", times...))
		if row[0].Valid {
			first = append(first, time.UnixMicro(row.Int(0)))
		}
	}
	if first == nil {
		return j.end(parity.Inconclusive, "no row is left to compare")
	}
	w := &parity.Window{Start: first[0]}
	if j.Stream.Start != "" {
		w.Start, _ = timeparse.Parse(j.Stream.Start)
	}
	w.Start = w.Start.UTC().Truncate(time.Microsecond)
	w.End = w.Start.Add(cmp.Or(j.Stream.Window, defaultWindow))
	j.result.Window = w

	past := all[0].Union("both sides", all[1]).Filter("past the window", plan.SQL("$1 >= $2", eventTime.Expr(), micros(w.End)))
	row, err := j.session.Summarize(ctx, past, plan.SQL("min($1)", writeTime.Expr()))
	if err != nil {
		return finding{}, err
	}
	if !row[0].Valid {
		return j.end(parity.Inconclusive, "no row has passed the window's end, "+utc(w.End))
	}
	w.SoftCutoff = time.UnixMicro(row.Int(0)).UTC()
	w.HardCutoff = w.SoftCutoff.Add(cmp.Or(j.Stream.Grace, defaultGrace))
	return j.narrow(ctx, w)
}

func (j *judging) narrow(ctx context.Context, w *parity.Window) (f finding, err error) {
	writtenBy := func(t time.Time) plan.Expr { return plan.SQL("$1 <= $2", writeTime.Expr(), micros(t)) }
	for _, s := range j.sides() {
		window := s.rows.Filter("in the window", plan.SQL("$1 >= $2 AND $1 < $3", eventTime.Expr(), micros(w.Start), micros(w.End))).Temp(s.name + "'s window")
		s.rows = window.Filter("written by the hard cutoff", writtenBy(w.HardCutoff))
		s.due = window.Filter("written by the soft cutoff", writtenBy(w.SoftCutoff))
		row, err := j.session.Summarize(ctx, window, plan.CountIf(plan.Not(writtenBy(w.SoftCutoff))), plan.Count)
		if err != nil {
			return finding{}, s.failed(err)
		}
		s.result.Late = int(row.Int(0))
		// One row with a wrong clock could pull the soft cutoff so early that most of the window goes unchecked.
		if s == &j.prod && w.SoftCutoff.Before(w.End) && 2*row.Int(0) > row.Int(1) {
			f = finding{parity.Inconclusive, fmt.Sprintf("a row from past the window was written before its end, at %s, so %s of prod's %s need no match: filter out that row",
				utc(w.SoftCutoff), phrase.Number(s.result.Late), phrase.Count(int(row.Int(1)), "row"))}
		}
	}
	return f, nil
}

// streamDiff has a row for each key that needs a match. A late row may repeat a key, so each row
// that is due takes its best match, and each key the worse of its two rows.
func (j *judging) streamDiff() *plan.Node {
	keys, differs := j.keyIDs(), plan.Differs.Expr()
	prodWritten, testWritten := plan.Prod(writeTime).Expr(), plan.Test(writeTime).Expr()
	best := func(name string, pairs *plan.Node, due plan.Column) *plan.Node {
		return pairs.Filter("due in "+name, due.Expr()).First("the best match", keys, differs, prodWritten, testWritten)
	}
	ofProd := best("prod", j.diff("matches for prod's rows", j.prod.due, j.test.rows), plan.InProd)
	ofTest := best("test", j.diff("matches for test's rows", j.prod.rows, j.test.due), plan.InTest)
	return ofProd.Union("rows of both sides", ofTest).First("the worse of a key's rows", keys, plan.Not(differs), prodWritten, testWritten)
}

// awaited reports whether matches may still be written.
func (j *judging) awaited() bool {
	w, now := j.result.Window, time.Now()
	return w != nil && !j.finished && !now.Before(w.SoftCutoff) && now.Before(w.HardCutoff)
}
