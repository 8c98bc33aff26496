package score

import (
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// Taps is what a lake says of the processes that record calls. Calls name no run, so it goes by time.
type Taps struct {
	Processes map[string]*Tap
	Minutes   map[int64]*CallCount // by the minute in which the calls began, in Unix time
}

// A Tap holds the tallies of one process, in no fixed order.
type Tap struct {
	Started  time.Time // zero if unknown
	Playback bool      // a tally says that it plays answers back
	Tallies  []TapTally
}

// A TapTally is a Tap's running totals at one time.
type TapTally struct {
	Time              time.Time
	Recorded, Dropped int64
	Holding           bool // some calls were neither yet
	Final             bool
}

// A CallCount counts call records.
type CallCount struct {
	All        int
	Prod, Test int // of All, those at a tap that plays answers back
}

// Add adds other to n.
func (n *CallCount) Add(other *CallCount) {
	*n = CallCount{n.All + other.All, n.Prod + other.Prod, n.Test + other.Test}
}

// AddTally adds a tally of calls.
func (t *Taps) AddTally(r *capture.Record) {
	n := r.Tally
	getOrCreate(&t.Processes, r.Process, strings.Clone).merge(&Tap{r.Started.UTC(), r.PlaysBack, []TapTally{
		{r.Time.UTC(), n.Recorded, n.Dropped, n.Seen > n.NotForked+n.Recorded+n.Dropped, r.Final},
	}})
}

// AddCall counts a call.
func (t *Taps) AddCall(r *capture.Record) {
	n := getOrCreate(&t.Minutes, r.Time.Truncate(time.Minute).Unix(), identity)
	n.All++
	switch {
	case r.Call.Playback == "":
	case r.Call.Leg == "prod":
		n.Prod++
	case r.Call.Leg == "test":
		n.Test++
	}
}

// PlayBack reports whether any tap played answers back.
func (t *Taps) PlayBack() bool {
	for _, n := range t.Minutes {
		if n.Prod+n.Test > 0 {
			return true
		}
	}
	for _, p := range t.Processes {
		if p.Playback {
			return true
		}
	}
	return false
}

// Dropped counts the calls that all taps have dropped.
func (t *Taps) Dropped() (dropped int) {
	for _, p := range t.Processes {
		var most int64
		for _, tally := range p.Tallies {
			most = max(most, tally.Dropped)
		}
		dropped += int(most)
	}
	return dropped
}

func (t *Taps) merge(other *Taps) {
	mergeMaps(&t.Processes, other.Processes, (*Tap).merge)
	mergeMaps(&t.Minutes, other.Minutes, (*CallCount).Add)
}

func (p *Tap) merge(other *Tap) {
	if other.Started.After(p.Started) {
		p.Started = other.Started
	}
	p.Playback = p.Playback || other.Playback
	p.Tallies = append(p.Tallies, other.Tallies...)
}

// Playback says how much is known of a run's played-back calls. It is nil for a run that has none.
type Playback struct {
	Calls           CallCount
	Dropped, Absent int    // calls that the taps dropped, and that they recorded and the lake lacks
	Unseen          int    // pairs that may have made writes, of which nothing is known
	Failure         string // the error that kept the writes from being compared, if any
}
