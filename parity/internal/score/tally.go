package score

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A Tally is a process's running totals at one time.
type Tally struct {
	Run    string // "" for a time before those being scored
	Source string
	Time   time.Time
	Totals Totals
	Final  bool

	// Carried says that the process was running before what is scored of the run
	// began, and Into how long after that beginning the tally is.
	Carried bool
	Into    time.Duration
}

const (
	// A pair has the time at which its request arrived, and is tallied when it has
	// ended. This is how long the two are taken to lie apart at most.
	longestRequest = time.Minute
	// Even an idle process leaves a tally in less time than this.
	longestSilence = time.Hour
)

// Totals are a capture.Tally's, and how many of the pairs recorded were of other runs.
type Totals struct {
	capture.Tally
	OtherRuns int64
}

// own is the recorded pairs that the tallies' runs should have.
func (t Totals) own() int64 { return t.Recorded - t.OtherRuns }

func combine(a, b Totals, f func(a, b int64) int64) Totals {
	return Totals{capture.Tally{
		Seen: f(a.Seen, b.Seen), NotForked: f(a.NotForked, b.NotForked), Recorded: f(a.Recorded, b.Recorded), Dropped: f(a.Dropped, b.Dropped),
	}, f(a.OtherRuns, b.OtherRuns)}
}

func most(a, b int64) int64  { return max(a, b) }
func least(a, b int64) int64 { return min(a, b) }

// A Process is how far one process's totals had come in each run, and whether it
// stopped cleanly.
type Process struct {
	Reached map[string]*Stretch
	Closed  bool
}

// A Stretch is what there is to keep of a process's tallies in one run: totals
// never fall, so the least and the most say it all.
type Stretch struct {
	Low, High Totals
	Last      time.Time
	Source    string
	Carried   bool
	Into      time.Duration // of the first tally

	Settled    bool  // the requests from before the run had ended by some tally
	SettledOwn int64 // the least of the tallies that were settled
}

func (s *Stretch) merge(other *Stretch) {
	s.Low, s.High = combine(s.Low, other.Low, least), combine(s.High, other.High, most)
	if other.Last.After(s.Last) {
		s.Last = other.Last
	}
	s.Source, s.Carried, s.Into = max(s.Source, other.Source), s.Carried || other.Carried, min(s.Into, other.Into)
	if other.Settled && (!s.Settled || other.SettledOwn < s.SettledOwn) {
		s.Settled, s.SettledOwn = true, other.SettledOwn
	}
}

func (p *Process) merge(other *Process) {
	p.Closed = p.Closed || other.Closed
	absorb(&p.Reached, other.Reached, (*Stretch).merge)
}

func (p *Process) add(t Tally) {
	p.merge(&Process{Closed: t.Final, Reached: map[string]*Stretch{strings.Clone(t.Run): {
		Low: t.Totals, High: t.Totals, Last: t.Time.UTC(), Source: t.Source, Carried: t.Carried, Into: t.Into,
		Settled: t.Into >= longestRequest, SettledOwn: t.Totals.own(),
	}}})
}

// AddTally counts a tally of the named process, or of an unknown one.
func (s *Score) AddTally(process string, t Tally) {
	t.Source = strings.Clone(t.Source)
	if process != "" {
		entry(&s.Processes, process, strings.Clone).add(t)
		return
	}
	t.Run = strings.Clone(t.Run)
	s.Unsigned = append(s.Unsigned, t)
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
		return []int64{t.Totals.Seen, t.Totals.Dropped, t.Totals.Recorded, t.Totals.NotForked, t.Totals.OtherRuns, final}
	}
	slices.SortFunc(s.Unsigned, func(a, b Tally) int {
		return cmp.Or(a.Time.Compare(b.Time), slices.Compare(order(a), order(b)), strings.Compare(a.Run, b.Run))
	})
	var processes []*Process
	last := Tally{Final: true}
	for _, t := range s.Unsigned {
		if last.Final || combine(t.Totals, last.Totals, most).Tally != t.Totals.Tally {
			processes = append(processes, new(Process))
		}
		processes[len(processes)-1].add(t)
		last = t
	}
	return processes
}
