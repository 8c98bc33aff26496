package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// recent returns up to limit runs of the trend: the newest, or those that end in
// this run if it is older.
func recent(r *parity.Result, limit int) []parity.TrendPoint {
	if upTo := upToThisRun(r); len(upTo) <= len(r.Trend)-limit {
		return last(upTo, limit)
	}
	return last(r.Trend, limit)
}

func upToThisRun(r *parity.Result) []parity.TrendPoint {
	return r.Trend[:1+slices.IndexFunc(r.Trend, func(t parity.TrendPoint) bool { return t.Run == r.Run })]
}

func settingsChanged(settings []string) string {
	if len(settings) == 0 {
		return ""
	}
	return safeText(strings.Join(settings, ", ")) + " changed"
}

// trendNotes says what is unusual about a run.
func trendNotes(t parity.TrendPoint) string {
	var all []string
	if t.Anomaly {
		all = append(all, "anomaly")
	}
	if t.Inconclusive > 0 && 2*t.Inconclusive >= t.Clients {
		all = append(all, "mostly inconclusive")
	}
	return join("; ", append(all, settingsChanged(t.Changed))...)
}

// passRates gives the last few pass rates, if there are any to compare.
func passRates(r *parity.Result, limit int) string {
	runs := last(upToThisRun(r), limit)
	if len(runs) < 2 {
		return ""
	}
	return withPart(strings.Join(mapSlice(runs, func(t parity.TrendPoint) string {
		text := cutMiddle(inert(t.Run), 24) + " " + phrase.Percent(t.PassRate, r.MinPassRate)
		if m := trendNotes(t); m != "" {
			text += " (" + m + ")"
		}
		return text
	}), " → "), len(runs), len(upToThisRun(r)), "run")
}

// An anomaly is a drop in the trend, in words.
type anomaly struct {
	Run, Drop string
	Causes    []parity.NewCause
	Total     int // of its new causes
}

// anomalies lists those among some of the trend's runs, the newest first.
func anomalies(r *parity.Result, runs []parity.TrendPoint) []anomaly {
	var all []anomaly
	for _, t := range slices.Backward(runs) {
		if !t.Anomaly {
			continue
		}
		drop := "the pass rate fell"
		if i := slices.IndexFunc(r.Trend, func(before parity.TrendPoint) bool { return before.Run == t.Since }); i >= 0 {
			drop += " from " + phrase.Percent(r.Trend[i].PassRate, r.MinPassRate)
		}
		drop += " to " + phrase.Percent(t.PassRate, r.MinPassRate)
		if t.Inconclusive > t.Fail {
			drop += ", with " + phrase.Count(t.Inconclusive, "inconclusive client")
		} else if len(t.NewCauses) == 0 {
			drop += ", with no new cause"
		}
		all = append(all, anomaly{safeText(t.Run), join("; ", drop, settingsChanged(t.Changed)), t.NewCauses, len(t.NewCauses) + t.NewCausesCut})
	}
	return all
}

func countAnomalies(r *parity.Result) int {
	return len(filter(upToThisRun(r), func(t parity.TrendPoint) bool { return t.Anomaly }))
}

// summary describes the drop, and the new cause that has the most clients.
func (a anomaly) summary() string {
	text := cutMiddle(a.Run, 24) + ": " + a.Drop
	if len(a.Causes) == 0 {
		return text
	}
	c := a.Causes[0]
	text += fmt.Sprintf("; new: %s %s (%s)", inert(c.ID), cutMiddle(causeLabel(c.Path, c.Kind, c.Statuses), 40), phrase.Count(c.Clients, "client"))
	if a.Total > 1 {
		text += ", " + phrase.Part(1, a.Total, "new cause")
	}
	if l := c.LikelyCause; l != nil && l.MissedWrite != nil {
		text += "; likely cause: " + missedWrite(l.MissedWrite)
	} else if l != nil {
		text += "; likely cause: " + callDifference(l.CallDifference)
	}
	return text
}

// verdictChanges counts the clients whose verdicts have changed.
func verdictChanges(c *parity.Changes) string {
	if c == nil {
		return ""
	}
	if isRescored(c) {
		return changesCaveat(c)
	}
	return join("; ", fmt.Sprintf("%s newly failing, %s newly fixed, %s flaky since %s", phrase.Number(c.NewlyFailing),
		phrase.Number(c.NewlyFixed), phrase.Number(c.Flaky), cutMiddle(inert(c.Since), 24)), changesCaveat(c))
}

// isRescored reports whether the run before was judged by other defaults.
func isRescored(c *parity.Changes) bool { return slices.Contains(c.Changed, "scoring") }

func changesCaveat(c *parity.Changes) string {
	if isRescored(c) {
		return "scoring changed with a new release of darkfork, so no client is compared with " + cutMiddle(inert(c.Since), 24)
	}
	if len(c.Changed) == 0 {
		return ""
	}
	return settingsChanged(c.Changed) + ", which may be why"
}
