package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A Tally is a process's running totals at one time.
type Tally struct {
	Run    string // "" for a time before those being scored
	Time   time.Time
	Totals capture.Tally
	Final  bool
}

// A Process is how far one process's count of drops had come in each run, and
// whether it stopped cleanly. The count never falls, so that is all there is to
// keep of its tallies.
type Process struct {
	Reached map[string]*Drops
	Closed  bool
}

// Drops is a number of dropped records, and the time of the last word on it.
type Drops struct {
	Count int
	Last  time.Time
}

func (d *Drops) raise(to *Drops) {
	d.Count = max(d.Count, to.Count)
	if to.Last.After(d.Last) {
		d.Last = to.Last.UTC()
	}
}

func (p *Process) merge(other *Process) {
	p.Closed = p.Closed || other.Closed
	absorb(&p.Reached, other.Reached, (*Drops).raise)
}

func (p *Process) add(t Tally) {
	p.Closed = p.Closed || t.Final
	entry(&p.Reached, t.Run, strings.Clone).raise(&Drops{int(t.Totals.Dropped), t.Time})
}

// AddTally counts a tally of the named process, or of an unknown one.
func (s *Score) AddTally(process string, t Tally) {
	if process != "" {
		entry(&s.Processes, process, strings.Clone).add(t)
		return
	}
	t.Run = strings.Clone(t.Run)
	s.Unsigned = append(s.Unsigned, t)
}

// Drops returns by how much the processes' counts of drops grew in each run in
// which they did.
func (s *Score) Drops() map[string]*Drops {
	var grown map[string]*Drops
	for _, p := range s.processes() {
		runs := slices.SortedFunc(maps.Keys(p.Reached), func(a, b string) int {
			return cmp.Or(p.Reached[a].Last.Compare(p.Reached[b].Last), p.Reached[a].Count-p.Reached[b].Count, strings.Compare(a, b))
		})
		before := 0
		for _, run := range runs {
			reached := p.Reached[run]
			if run != "" && reached.Count > before {
				d := entry(&grown, run, strings.Clone)
				d.raise(&Drops{d.Count + reached.Count - before, reached.Last})
			}
			before = max(before, reached.Count)
		}
	}
	return grown
}

// Unclosed counts the processes whose last word is in run, and is no final tally.
func (s *Score) Unclosed(run string) int {
	n := 0
	for _, p := range s.processes() {
		last, here := p.Reached[run]
		for _, other := range p.Reached {
			here = here && !other.Last.After(last.Last)
		}
		if here && !p.Closed {
			n++
		}
	}
	return n
}

func (s *Score) processes() []*Process {
	return slices.AppendSeq(s.unsignedProcesses(), maps.Values(s.Processes))
}

// unsignedProcesses reads the tallies that name no process as those of one
// process after another: a new one starts after a final tally, and wherever a
// total falls.
func (s *Score) unsignedProcesses() []*Process {
	order := func(t Tally) []int64 {
		final := int64(0)
		if t.Final {
			final = 1
		}
		return []int64{t.Totals.Seen, t.Totals.Dropped, t.Totals.Recorded, t.Totals.NotForked, final}
	}
	slices.SortFunc(s.Unsigned, func(a, b Tally) int {
		return cmp.Or(a.Time.Compare(b.Time), slices.Compare(order(a), order(b)), strings.Compare(a.Run, b.Run))
	})
	var processes []*Process
	last := Tally{Final: true}
	for _, t := range s.Unsigned {
		was, is := last.Totals, t.Totals
		if last.Final || is.Seen < was.Seen || is.NotForked < was.NotForked || is.Recorded < was.Recorded || is.Dropped < was.Dropped {
			processes = append(processes, new(Process))
		}
		processes[len(processes)-1].add(t)
		last = t
	}
	return processes
}
