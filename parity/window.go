package parity

import (
	"fmt"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// A window is the time range of the records to score. It includes since and excludes
// until. A zero time means no bound.
type window struct {
	since, until time.Time
}

// endsBy reports whether the window is over at t.
func (w window) endsBy(t time.Time) bool { return !w.until.IsZero() && !t.Before(w.until) }

// runOf returns the name of a record's run. It returns "" for a record outside the window,
// and for a call or a tally of calls, since a call belongs to the run of its pair.
func (w window) runOf(r *capture.Record) string {
	if !w.since.IsZero() && r.Time.Before(w.since) || w.endsBy(r.Time) || r.Kind == "call" || r.OfCalls {
		return ""
	}
	return r.Run
}

// cutsWeek reports whether run is the ISO week that holds the last instant before the
// window. The lake skips files from before the window, so the score alone would not show
// that a part of that week is left out.
func (w window) cutsWeek(run string) bool {
	return !w.since.IsZero() && run == weekName(w.since.Add(-1))
}

// tallyOf converts a tally record. It measures the tally's age from the start of the window
// or of the record's week, whichever is later.
func (w window) tallyOf(r *capture.Record, run string) score.Tally {
	start := w.since
	if week := weekStart(r); week.After(start) {
		start = week
	}
	return score.Tally{
		Run: run, Source: r.Source, Time: r.Time, Totals: score.Totals{Tally: r.Tally, OtherRuns: r.OtherRuns}, Final: r.Final, Busy: r.Busy, Started: r.Started,
		InFlight: r.InFlight, Carried: !r.Started.IsZero() && r.Started.Before(start), Into: r.Time.Sub(start),
	}
}

// weekStart returns when a record's run began if the run is named after the record's ISO
// week, and otherwise the zero time.
func weekStart(r *capture.Record) time.Time {
	if r.Run != weekName(r.Time) {
		return time.Time{}
	}
	return r.Time.Truncate(7 * 24 * time.Hour) // the zero time is a Monday at midnight
}

func weekName(t time.Time) string {
	year, week := t.UTC().ISOWeek()
	return fmt.Sprintf("%04d-W%02d", year, week)
}
