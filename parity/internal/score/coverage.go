package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Coverage is what the tallies report about one run.
type Coverage struct {
	// These say how much the running totals grew during the run.
	Seen, NotForked, Recorded, Dropped int
	// Due is the minimum number of pairs that the run must have. It is Recorded, minus those
	// recorded so soon after the run began that their requests may have arrived before it.
	Due int
	// These are of processes with no final tally. Queued is the pairs that those which may still run
	// have held for too long, and Abandoned those that silent ones held. Untallied estimates what the
	// silent ones saw afterwards.
	Queued, Abandoned, Untallied int

	Source    string
	Last      time.Time
	Processes int
	Unclosed  []Unclosed // sorted
}

// Unclosed is a process whose last tally is in the run, and is not a final one.
type Unclosed struct {
	Process string
	Last    time.Time
}

// Coverage returns the Coverage of each run that has tallies, by the run's name. until, unless
// zero, is the end of the time window.
func (s *Score) Coverage(now, until time.Time) map[string]*Coverage {
	var runs map[string]*Coverage
	for _, p := range s.inferProcesses() {
		p.Outlived = s.Processes[""] != nil // a later tally with no name may be of any of them
		p.addCoverage(&runs, "", now, until)
	}
	for name, p := range s.Processes {
		p.addCoverage(&runs, name, now, until)
	}
	for _, c := range runs {
		slices.SortFunc(c.Unclosed, func(a, b Unclosed) int { return cmp.Or(a.Last.Compare(b.Last), strings.Compare(a.Process, b.Process)) })
	}
	return runs
}

// addCoverage adds to each run how much the process's totals grew during it.
func (p *Process) addCoverage(runs *map[string]*Coverage, name string, now, until time.Time) {
	order := slices.SortedFunc(maps.Keys(p.Reached), func(a, b string) int {
		x, y := p.Reached[a], p.Reached[b]
		return cmp.Or(x.Last.Compare(y.Last), cmp.Compare(x.High.Seen, y.High.Seen), cmp.Compare(x.High.Dropped, y.High.Dropped), strings.Compare(a, b))
	})
	var before Totals
	for i, run := range order {
		s := p.Reached[run]
		// If the first tally comes long after the run began, the lake has lost the run's
		// first hours. Everything counted since the tally before the gap may then belong to
		// the run.
		afterGap := s.Into > maxTallyInterval
		if i == 0 && s.Carried && !afterGap {
			before = s.Low
			if s.Into >= maxRequestTime { // any of the drops so far may have been in this run
				before.Seen = max(before.Seen-before.Dropped, 0)
				before.Dropped = 0
			}
		}
		grown := combine(s.High, before, func(high, then int64) int64 { return max(high-then, 0) })
		before = combine(s.High, before, max64)
		if run == "" {
			continue
		}
		c := getOrCreate(runs, run, strings.Clone)
		c.Seen += int(max(grown.Seen-grown.OtherRuns, 0))
		c.NotForked += int(grown.NotForked)
		c.Recorded += int(max(grown.ownPairs(), 0))
		c.Dropped += int(grown.Dropped)
		switch {
		case i == 0 && !s.Carried, afterGap:
			c.Due += int(max(grown.ownPairs(), 0))
		case s.Settled:
			c.Due += int(max(s.High.ownPairs()-s.SettledOwn, 0))
		}
		c.Source = max(c.Source, s.Source)
		c.Processes++
		if s.Last.After(c.Last) {
			c.Last = s.Last
		}
		if i == len(order)-1 && !p.Closed {
			c.Unclosed = append(c.Unclosed, Unclosed{name, s.Last})
			p.addUnfinished(c, now, until)
		}
	}
}
