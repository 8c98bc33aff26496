package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Coverage is what the tallies say of one run.
type Coverage struct {
	// Seen and the rest are by how much the totals grew within the run.
	Seen, NotForked, Recorded, Dropped int
	// Due is how many pairs the run must have at least. It is Recorded, less those
	// that were recorded so soon after the run began that they may be of the time before.
	Due int

	Source    string
	Last      time.Time
	Processes int
	Unclosed  []Unclosed // sorted
}

// Unclosed is a process whose last word is in the run, and is no final tally.
type Unclosed struct {
	Process string
	Last    time.Time
}

// Coverage returns that of each run that has tallies.
func (s *Score) Coverage() map[string]*Coverage {
	var runs map[string]*Coverage
	for _, p := range s.unsignedProcesses() {
		p.cover(&runs, "")
	}
	for name, p := range s.Processes {
		p.cover(&runs, name)
	}
	for _, c := range runs {
		slices.SortFunc(c.Unclosed, func(a, b Unclosed) int { return cmp.Or(a.Last.Compare(b.Last), strings.Compare(a.Process, b.Process)) })
	}
	return runs
}

func (p *Process) cover(runs *map[string]*Coverage, name string) {
	order := slices.SortedFunc(maps.Keys(p.Reached), func(a, b string) int {
		x, y := p.Reached[a], p.Reached[b]
		return cmp.Or(x.Last.Compare(y.Last), cmp.Compare(x.High.Seen, y.High.Seen), cmp.Compare(x.High.Dropped, y.High.Dropped), strings.Compare(a, b))
	})
	var before Totals
	for i, run := range order {
		s := p.Reached[run]
		// After a silence, the lake has lost the run's first hours, and all that has
		// been added since the last tally before them may be theirs.
		silence := s.Into > longestSilence
		if i == 0 && s.Carried && !silence {
			if before = s.Low; s.Into >= longestRequest { // any of its drops may be of this run
				before.Seen, before.Dropped = max(before.Seen-before.Dropped, 0), 0
			}
		}
		grown := combine(s.High, before, func(now, then int64) int64 { return max(now-then, 0) })
		before = combine(s.High, before, most)
		if run == "" {
			continue
		}
		c := entry(runs, run, strings.Clone)
		c.Seen += int(max(grown.Seen-grown.OtherRuns, 0))
		c.NotForked += int(grown.NotForked)
		c.Recorded += int(max(grown.own(), 0))
		c.Dropped += int(grown.Dropped)
		switch {
		case i == 0 && !s.Carried, silence:
			c.Due += int(max(grown.own(), 0))
		case s.Settled:
			c.Due += int(max(s.High.own()-s.SettledOwn, 0))
		}
		c.Source, c.Processes = max(c.Source, s.Source), c.Processes+1
		if s.Last.After(c.Last) {
			c.Last = s.Last
		}
		if i == len(order)-1 && !p.Closed {
			c.Unclosed = append(c.Unclosed, Unclosed{name, s.Last})
		}
	}
}
