// Package live judges the behaviour of the clients in two arms.
//
// A client is one observation however many requests it makes. It is observed for a
// fixed time from the first request that its arm serves, so that what it adds to a test
// never changes afterwards.
package live

import (
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity/canary/internal/sequential"
)

const (
	// failAlpha bounds the chance of failing a canary that does no harm, over all metrics
	// and all looks.
	failAlpha = 0.01
	// passAlpha bounds that of passing one that is worse by a margin. That takes a wrong
	// word from that very metric, so the metrics need not share it.
	passAlpha = 0.005
	// mainWeight is the part of failAlpha for clients of the age Settings.Observe.
	mainWeight = 0.9

	// maxClients bounds memory. Later clients are left out, whatever their arm.
	maxClients = 1_000_000
)

// Settings say what is judged. A margin is a share of the baseline's value.
type Settings struct {
	Successes                  []Success // in the order of the events' bits; one at least
	ErrorMargin, LatencyMargin float64
	LatencyFloor               time.Duration // a faster answer counts as this fast
	Observe, Window            time.Duration
}

// A Success is an event that clients should not have less of.
type Success struct {
	Name   string
	Margin float64
}

// A Judge takes the events of all proxies, in the order of their times.
type Judge struct {
	metrics []metric
	scale   latencyScale
	stages  []stage // the main one first

	clients []client // in the order in which they came
	index   map[uint64]int32
	now     time.Duration

	answered, served int // of the baseline's clients
}

// A stage compares clients as they were at one age. Only the main one can pass a canary.
// A younger one ends gross errors and delays soon, and the older ones see harm that takes time.
type stage struct {
	age         time.Duration
	alpha       float64
	next        int // the first client that is not old enough
	comparisons []sequential.Comparison
}

// New returns a Judge that has seen nothing.
func New(s Settings) *Judge {
	j := &Judge{metrics: metricsOf(s), scale: latencyScale{s.LatencyFloor}, index: map[uint64]int32{}}
	ages := []time.Duration{s.Observe, s.Observe / 10}
	for age := 2 * s.Observe; age < s.Window; age *= 2 {
		ages = append(ages, age)
	}
	for _, age := range ages {
		st := stage{age: age, alpha: failAlpha * (1 - mainWeight) / float64(len(ages)-1)}
		for _, m := range j.metrics {
			st.comparisons = append(st.comparisons, sequential.Comparison{ByRatio: !m.isLatency})
		}
		j.stages = append(j.stages, st)
	}
	j.stages[0].alpha = failAlpha * mainWeight
	return j
}

// Add counts an event, which must not be earlier than the last.
func (j *Judge) Add(e *canaryapi.Event) {
	j.Advance(e.At)
	i, known := j.index[e.Client]
	if !known {
		// A client that only production has served says nothing of its arm.
		if e.Flags&canaryapi.Ended != 0 || len(j.clients) == maxClients {
			return
		}
		i = int32(len(j.clients))
		j.index[e.Client] = i
		j.clients = append(j.clients, client{first: e.At, arm: int(e.Flags & canaryapi.Canary)})
	}
	c := &j.clients[i]
	answered, served := c.answered > 0, c.served
	if c.add(e, j.scale); c.arm != sequential.Baseline {
		return
	}
	if !answered && c.answered > 0 {
		j.answered++
	}
	if !served && c.served {
		j.served++
	}
}

// Baseline returns how many of its clients the baseline has answered, and how many of those
// with anything but an error. Unless that is most of them, a canary that is no worse proves nothing.
func (j *Judge) Baseline() (answered, served int) { return j.answered, j.served }

// Advance says that all events before now have been added.
func (j *Judge) Advance(now time.Duration) {
	if now <= j.now {
		return
	}
	j.now = now
	for i := range j.stages {
		for st := &j.stages[i]; st.next < len(j.clients) && j.clients[st.next].first+st.age <= now; st.next++ {
			c := &j.clients[st.next]
			for m := range j.metrics {
				st.comparisons[m].Add(c.arm, j.metrics[m].value(c, c.first+st.age))
			}
		}
	}
}

// A State is what is known of one metric, or of all.
type State string

// The states.
const (
	Open    State = "open"
	Cleared State = "cleared" // harm beyond the margin is ruled out
	Harmed  State = "harmed"
)

// state also returns the stage that shows it.
func (j *Judge) state(i int) (State, *stage) {
	m, main := &j.metrics[i], &j.stages[0]
	for s := range j.stages {
		if st := &j.stages[s]; st.age >= m.minAge && st.comparisons[i].Below(m.effect(m.tolerance), st.alpha*m.weight) {
			return Harmed, st
		}
	}
	if main.comparisons[i].Above(m.effect(m.margin), passAlpha) {
		return Cleared, main
	}
	return Open, main
}

// State is Harmed if any metric is, and Cleared if all are and the Baseline works.
func (j *Judge) State() State {
	all := Cleared
	if 2*j.served <= j.answered {
		all = Open
	}
	for i := range j.metrics {
		switch state, _ := j.state(i); state {
		case Harmed:
			return Harmed
		case Open:
			all = Open
		}
	}
	return all
}

// Clients returns how many of each arm have been observed for the whole time.
func (j *Judge) Clients() (baseline, canary int) {
	c := &j.stages[0].comparisons[0]
	return c.Clients(sequential.Baseline), c.Clients(sequential.Canary)
}

// A Reading is one metric's numbers, over the clients that have reached Age.
type Reading struct {
	Name, Unit       string
	State            State
	Age              time.Duration
	Clients          int
	Baseline, Canary float64
	// The canary's change, as a share of Baseline, is from Low to High, which may be infinite.
	Low, High float64
	Margin    float64
}

// Readings returns one for each metric.
func (j *Judge) Readings() []Reading {
	readings := make([]Reading, len(j.metrics))
	for i := range j.metrics {
		m := &j.metrics[i]
		state, st := j.state(i)
		c := &st.comparisons[i]
		low, high := c.Bounds(passAlpha, st.alpha*m.weight)
		if low, high = m.change(low), m.change(high); m.isLatency {
			low, high = high, low
		}
		readings[i] = Reading{Name: m.name, Unit: m.unit, State: state, Age: st.age, Clients: st.next, Low: low, High: high, Margin: m.margin}
		if c.Clients(sequential.Baseline) > 0 {
			readings[i].Baseline = m.shown(c.Mean(sequential.Baseline))
		}
		if c.Clients(sequential.Canary) > 0 {
			readings[i].Canary = m.shown(c.Mean(sequential.Canary))
		}
	}
	return readings
}
