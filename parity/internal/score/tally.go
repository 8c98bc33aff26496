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
	Run    string // "" for a tally from before the time window
	Source string
	Time   time.Time
	Totals Totals
	Final  bool
	Busy   bool // the next is due within seconds

	InFlight int64 // forked requests that are not in Totals yet

	Started time.Time // when the process started, if known

	// Carried says that the process started before the scored part of the run. Into is the
	// time from the start of that part to the tally.
	Carried bool
	Into    time.Duration
}

const (
	// A pair carries the time at which its request arrived, but is tallied when the request
	// ends. This is assumed to be the longest time between the two.
	maxRequestTime = time.Minute
	// Even an idle process writes a tally more often than this.
	maxTallyInterval = time.Hour
)

// Totals is a capture.Tally, with the number of its recorded pairs that belong to other
// runs.
type Totals struct {
	capture.Tally
	OtherRuns int64
}

// ownPairs returns the recorded pairs that belong to the tallies' own runs.
func (t Totals) ownPairs() int64 { return t.Recorded - t.OtherRuns }

func combine(a, b Totals, f func(a, b int64) int64) Totals {
	return Totals{capture.Tally{
		Seen: f(a.Seen, b.Seen), NotForked: f(a.NotForked, b.NotForked), Recorded: f(a.Recorded, b.Recorded), Dropped: f(a.Dropped, b.Dropped),
	}, f(a.OtherRuns, b.OtherRuns)}
}

func max64(a, b int64) int64 { return max(a, b) }
func min64(a, b int64) int64 { return min(a, b) }

// A Process holds the range of one process's totals in each run, and whether it stopped
// cleanly.
type Process struct {
	Reached map[string]*TallyRange
	Closed  bool

	Started  time.Time
	Latest   []Reading // its last two tallies, the newest first
	Outlived bool      // it has a tally after the time window
}

// A TallyRange summarizes a process's tallies in one run. Totals never decrease, so the
// lowest and the highest are enough.
type TallyRange struct {
	Low, High Totals
	Last      time.Time
	Source    string
	Carried   bool
	Into      time.Duration // of the first tally

	Settled    bool  // some tally came after all requests from before the run had ended
	SettledOwn int64 // the lowest ownPairs among such tallies
}

func (s *TallyRange) merge(other *TallyRange) {
	s.Low, s.High = combine(s.Low, other.Low, min64), combine(s.High, other.High, max64)
	if other.Last.After(s.Last) {
		s.Last = other.Last
	}
	s.Source = max(s.Source, other.Source)
	s.Carried = s.Carried || other.Carried
	s.Into = min(s.Into, other.Into)
	if other.Settled && (!s.Settled || other.SettledOwn < s.SettledOwn) {
		s.Settled, s.SettledOwn = true, other.SettledOwn
	}
}

func (p *Process) merge(other *Process) {
	p.Closed, p.Outlived = p.Closed || other.Closed, p.Outlived || other.Outlived
	if other.Started.After(p.Started) {
		p.Started = other.Started
	}
	for _, r := range other.Latest {
		insertBounded(&p.Latest, 2, r, newestFirst)
	}
	mergeMaps(&p.Reached, other.Reached, (*TallyRange).merge)
}

func (p *Process) add(t Tally) {
	p.merge(&Process{Closed: t.Final, Started: t.Started.UTC(), Latest: []Reading{readingOf(t)}, Reached: map[string]*TallyRange{strings.Clone(t.Run): {
		Low: t.Totals, High: t.Totals, Last: t.Time.UTC(), Source: t.Source, Carried: t.Carried, Into: t.Into,
		Settled: t.Into >= maxRequestTime, SettledOwn: t.Totals.ownPairs(),
	}}})
}

// AddTally counts a tally of the named process, or of an unknown one.
func (s *Score) AddTally(process string, t Tally) {
	t.Source = strings.Clone(t.Source)
	if process != "" {
		getOrCreate(&s.Processes, process, strings.Clone).add(t)
		return
	}
	t.Run = strings.Clone(t.Run)
	s.Unsigned = append(s.Unsigned, t)
}

// AddLaterTally records that a process has a tally after the time window.
func (s *Score) AddLaterTally(process string) {
	getOrCreate(&s.Processes, process, strings.Clone).Outlived = true
}

// inferProcesses divides the tallies that have no process name among consecutive processes.
// A new process starts after a final tally, and wherever a total decreases.
func (s *Score) inferProcesses() []*Process {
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
		if last.Final || combine(t.Totals, last.Totals, max64).Tally != t.Totals.Tally {
			processes = append(processes, new(Process))
		}
		processes[len(processes)-1].add(t)
		last = t
	}
	return processes
}
