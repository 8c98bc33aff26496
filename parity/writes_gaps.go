package parity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// maxCallDelay is how long after its pair began a call is taken to be recorded at the latest.
	maxCallDelay = time.Minute
	// A tally of a tap that held no calls covers the pairs that had ended this long before it.
	tallyMargin = 5 * time.Second
)

// tapGaps say where the lake may lack the calls of a run.
type tapGaps struct {
	score.Playback
	spans  []tapGap // sorted by their starts; each ends after those before it
	routes map[string]*routeWrites
}

// A tapGap is a time in which a tap may have made records that the lake lacks.
type tapGap struct {
	from, to time.Time
	reason   string
}

// routeWrites counts a route's pairs that made writes, and those that succeeded with none outside any tapGap.
type routeWrites struct{ with, without int }

// tapGapsOf returns nil if no tap played answers back in the time of a run. Calls do not say which tap recorded
// them, so the gaps of all taps count.
func tapGapsOf(taps *score.Taps, r *score.Run, w window) *tapGaps {
	if r.Compared == 0 {
		return nil
	}
	// A lake is pruned by the hour, and one that is read from a time on has all later calls.
	from := slices.MaxFunc([]time.Time{r.First.Truncate(time.Hour), w.since}, time.Time.Compare)
	end := r.Last.Add(maxCallDelay)
	g := &tapGaps{routes: map[string]*routeWrites{}}
	due, tallied, playsBack := 0, end, false
	for _, tap := range taps.Processes {
		slices.SortFunc(tap.Tallies, func(a, b score.TapTally) int {
			return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Recorded, b.Recorded), cmp.Compare(a.Dropped, b.Dropped), compareBools(a.Final, b.Final))
		})
		tallies := tap.Tallies
		if i := slices.IndexFunc(tallies, func(t score.TapTally) bool { return t.Time.After(end) }); i >= 0 {
			tallies = tallies[:i+1]
		}
		last := tallies[len(tallies)-1]
		silence, silent := silenceOf(tap, taps)
		if silent && silence.to.After(r.First) && silence.from.Before(end) {
			g.spans = append(g.spans, silence)
		} else if tap.Started.After(end) || last.Time.Before(r.First) {
			continue
		}
		playsBack = playsBack || tap.Playback
		g.addDrops(tap, tallies, r.First)
		due += recordedSince(tap, tallies, from)
		if last.Time.After(tallied) {
			tallied = last.Time
		}
	}
	found := 0
	for minute, n := range taps.Minutes {
		at := time.Unix(minute, 0)
		if !at.Before(from.Truncate(time.Minute)) && !at.After(tallied) {
			found += n.All
		}
		if !at.Before(r.First.Truncate(time.Minute)) && !at.After(end) {
			g.Calls.Add(n)
		}
	}
	if g.Calls.Prod+g.Calls.Test == 0 && !playsBack {
		return nil
	}
	g.Absent = max(due-found, 0)
	g.sortSpans()
	return g
}

// silenceOf returns the time after the last tally of a tap that has no final one: it still runs, its records are on
// their way, or it was killed. That ends when another tap starts, which is taken to replace it.
func silenceOf(tap *score.Tap, taps *score.Taps) (gap tapGap, silent bool) {
	const forever = 100 * 365 * 24 * time.Hour
	last := tap.Tallies[len(tap.Tallies)-1]
	gap = tapGap{last.Time.Add(-tallyMargin), last.Time.Add(forever), tapIsLate}
	if last.Holding {
		gap.from = last.Time.Add(-maxCallDelay)
	}
	for _, other := range taps.Processes {
		if other.Started.After(last.Time) && other.Started.Before(gap.to) && (other.Playback || !tap.Playback) {
			gap.to = other.Started
		}
	}
	return gap, !last.Final
}

// addDrops adds the calls that a tap dropped from a time on.
func (g *tapGaps) addDrops(tap *score.Tap, tallies []score.TapTally, since time.Time) {
	before := score.TapTally{Time: tap.Started}
	for _, t := range tallies {
		if t.Dropped > before.Dropped && !t.Time.Before(since) {
			g.Dropped += int(t.Dropped - before.Dropped)
			g.spans = append(g.spans, tapGap{before.Time.Add(-maxCallDelay), t.Time, tapDropped})
		}
		before = t
	}
}

// recordedSince returns the least number of calls that a tap has recorded, of those that began from a time on.
func recordedSince(tap *score.Tap, tallies []score.TapTally, from time.Time) int {
	last := tallies[len(tallies)-1]
	if tap.Started.IsZero() || !tap.Started.Before(from) {
		return int(last.Recorded)
	}
	base := last.Recorded
	for _, t := range tallies {
		if t.Recorded == 0 || t.Time.After(from.Add(maxCallDelay)) {
			base = min(base, t.Recorded)
		}
	}
	return int(last.Recorded - base)
}

// sortSpans also removes those that lie within another.
func (g *tapGaps) sortSpans() {
	slices.SortFunc(g.spans, func(a, b tapGap) int {
		return cmp.Or(a.from.Compare(b.from), b.to.Compare(a.to), strings.Compare(a.reason, b.reason))
	})
	var kept []tapGap
	for _, s := range g.spans {
		if len(kept) == 0 || s.to.After(kept[len(kept)-1].to) {
			kept = append(kept, s)
		}
	}
	g.spans = kept
}

// reasonAt returns the reason of a tapGap that overlaps a pair, or "".
func (g *tapGaps) reasonAt(pair *score.Stub) string {
	i, _ := slices.BinarySearchFunc(g.spans, pair.Time, func(s tapGap, t time.Time) int { return s.to.Compare(t) })
	if i == len(g.spans) || g.spans[i].from.After(pair.End) {
		return ""
	}
	return g.spans[i].reason
}

// doubt returns why the lake may lack some of a pair's calls, or "" if it has them all.
func (g *tapGaps) doubt(pair *score.Stub) string {
	if g.Absent > 0 {
		return cmp.Or(g.reasonAt(pair), tapIsLate)
	}
	return g.reasonAt(pair)
}

// observe counts a compared pair for hidesWrites.
func (g *tapGaps) observe(pair *score.Stub, wrote bool) {
	if len(g.spans)+g.Absent == 0 {
		return
	}
	route := g.routes[pair.Route]
	if route == nil {
		route = new(routeWrites)
		g.routes[strings.Clone(pair.Route)] = route
	}
	if wrote {
		route.with++
	} else if pair.Succeeded && g.reasonAt(pair) == "" {
		route.without++
	}
}

// hidesWrites reports whether a pair with no writes in the lake is likely to have made some.
func (g *tapGaps) hidesWrites(pair *score.Stub) bool {
	route := g.routes[pair.Route]
	return route != nil && pair.Succeeded && route.with > route.without && (g.reasonAt(pair) != "" || route.without <= g.Absent)
}

// writesFailure returns why no client of the run can pass, or "".
func (r run) writesFailure() string {
	if r.Playback == nil || r.Playback.Failure == "" {
		return ""
	}
	return fmt.Sprintf("the played-back writes were not compared, for want of a temporary file (%s): set TMPDIR to a folder with room", r.Playback.Failure)
}

const callsAreLate = "have not reached the lake"

// writesProblem holds against maxMissing the calls that are not in the lake, and the pairs whose writes are unknown.
func (l limits) writesProblem(r run) string {
	p := r.Playback
	if p == nil {
		return ""
	}
	exceeds := func(part, whole int) bool { return part > 0 && compareShare(part, max(whole, part), l.maxMissing) > 0 }
	allowed := phrase.Limit(toFloat(l.maxMissing))
	if lacking := p.Dropped + p.Absent; exceeds(lacking, lacking+p.Calls.All) {
		fate := "were dropped"
		if p.Absent > 0 {
			fate = callsAreLate
		}
		return fmt.Sprintf("%s of the taps' %s %s, so a write that differs may be unseen; --max-missing allows %s",
			phrase.Number(lacking), phrase.Count(lacking+p.Calls.All, "call"), fate, allowed)
	}
	if pairs := r.pairsFound() - r.Ignored; exceeds(p.Unseen, pairs) {
		return fmt.Sprintf("the tap lost the answers or the records of %s of the run's %s, so a write that differs may be unseen; --max-missing allows %s",
			phrase.Number(p.Unseen), phrase.Count(pairs, "pair"), allowed)
	}
	return ""
}

func playbackWarnings(r run) (warnings []string) {
	p := r.Playback
	if p == nil {
		return nil
	}
	const passOn = "must pass on X-Darkfork-Pair and X-Darkfork-Leg, or the baggage"
	switch {
	case p.Calls.Prod > 0 && p.Calls.Test == 0:
		warnings = append(warnings, fmt.Sprintf("the tap has %s of production, and none of the test path that names a pair: the test path must call the tap's --playback port, and %s",
			phrase.Count(p.Calls.Prod, "call"), passOn))
	case p.Calls.Prod == 0 && p.Calls.Test > 0:
		warnings = append(warnings, fmt.Sprintf("the tap has %s of the test path, and none of production that names a pair: production must call the tap's --listen port, and %s",
			phrase.Count(p.Calls.Test, "call"), passOn))
	case p.Calls.Prod == 0:
		warnings = append(warnings, "a tap plays answers back, but the lake has no call of it that names a pair, so no write was compared: both paths "+passOn)
	}
	for _, advice := range [][2]string{
		{tapIsLate, "stop the tap before scoring, or see --wait and darkfork flush; if it was killed, leave that time out with --since or --until"},
		{tapLostAnswer, "the tap's log and metrics say why"},
		{tapDidNotMatch, "point the test path at the tap's --playback port, or raise playback_wait"},
	} {
		if n := r.Uncompared[advice[0]]; n > 0 {
			warnings = append(warnings, fmt.Sprintf("%s not compared, since %s: %s", phrase.Count(n, "pair"), advice[0], advice[1]))
		}
	}
	return warnings
}
