// Package live judges a live experiment, by comparing the behaviour of the clients in its two
// arms.
//
// A client is one observation however many requests it makes. It is observed for a fixed time
// from the first request that its arm serves, so its value in a comparison never changes
// afterwards.
package live

import (
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity/canary/internal/sequential"
)

const (
	// failAlpha bounds the chance of failing a canary that does no harm, over all metrics and
	// however often the result is checked.
	failAlpha = 0.01
	// passAlpha bounds the chance of passing a canary that is worse by a margin. The harmed
	// metric itself must be wrongly cleared for that, so it is not divided among the metrics.
	passAlpha = 0.005
	// mainWeight is the main stage's share of failAlpha.
	mainWeight = 0.9

	// maxClients bounds memory. Later clients are left out, whatever their arm.
	maxClients = 1_000_000
)

// Settings say what is judged. A margin is a share of the baseline's value.
type Settings struct {
	Successes                  []Success // at least one, in the order of the bits in Event.Tried
	ErrorMargin, LatencyMargin float64
	LatencyFloor               time.Duration // a faster answer counts as this fast
	Observe, Window            time.Duration
}

// A Success is an event that must not become rarer on the canary.
type Success struct {
	Name   string
	Margin float64
}

// A Judge consumes the events of all proxies, in time order, and compares the arms.
type Judge struct {
	metrics []metric
	scale   latencyScale
	stages  []stage // the main one first

	clients []client // in order of arrival
	index   map[uint64]int32
	now     time.Duration

	answered, healthy int // see BaselineHealth
}

// A stage compares clients as they were at one age, counted from each one's first request. The
// main stage has the age Settings.Observe, and only it can pass a canary. A younger one catches
// severe errors and delays early, and older ones catch harm that takes time to show.
type stage struct {
	age         time.Duration
	alpha       float64
	next        int // the first client that is not old enough
	comparisons []sequential.Comparison
}

// New returns a Judge with no events.
func New(s Settings) *Judge {
	j := &Judge{metrics: newMetrics(s), scale: latencyScale{s.LatencyFloor}, index: map[uint64]int32{}}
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
	answered, healthy := c.answered > 0, c.healthy
	c.add(e, j.scale)
	if c.arm != sequential.Baseline {
		return
	}
	if !answered && c.answered > 0 {
		j.answered++
	}
	if !healthy && c.healthy {
		j.healthy++
	}
}

// BaselineHealth returns how many clients the baseline has answered, and how many of those got
// at least one response that was not an error. Unless most did, a canary that is no worse than
// the baseline proves nothing.
func (j *Judge) BaselineHealth() (answered, healthy int) { return j.answered, j.healthy }

// Advance declares that all events before now have been added, and adds each client to the
// stages whose age it has reached.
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

// state returns the State of metric i, and the stage that shows it.
func (j *Judge) state(i int) (State, *stage) {
	m := &j.metrics[i]
	main := &j.stages[0]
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

// State returns Harmed if any metric is harmed, Cleared if all are cleared and the baseline is
// healthy, and otherwise Open.
func (j *Judge) State() State {
	all := Cleared
	if 2*j.healthy <= j.answered {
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

// Clients returns how many clients of each arm have been observed for all of Settings.Observe.
func (j *Judge) Clients() (baseline, canary int) {
	c := &j.stages[0].comparisons[0]
	return c.Clients(sequential.Baseline), c.Clients(sequential.Canary)
}

// A Result is one metric's numbers, over the clients that have reached Age.
type Result struct {
	Name, Unit       string
	State            State
	Age              time.Duration
	Clients          int
	Baseline, Canary float64
	// The canary's change, as a share of Baseline, is from Low to High, which may be infinite.
	Low, High float64
	Margin    float64
}

// Results returns one Result for each metric.
func (j *Judge) Results() []Result {
	results := make([]Result, len(j.metrics))
	for i := range j.metrics {
		m := &j.metrics[i]
		state, st := j.state(i)
		c := &st.comparisons[i]
		low, high := c.Bounds(passAlpha, st.alpha*m.weight)
		low, high = m.change(low), m.change(high)
		if m.isLatency {
			low, high = high, low
		}
		results[i] = Result{Name: m.name, Unit: m.unit, State: state, Age: st.age, Clients: st.next, Low: low, High: high, Margin: m.margin}
		if c.Clients(sequential.Baseline) > 0 {
			results[i].Baseline = m.toUnit(c.Mean(sequential.Baseline))
		}
		if c.Clients(sequential.Canary) > 0 {
			results[i].Canary = m.toUnit(c.Mean(sequential.Canary))
		}
	}
	return results
}
