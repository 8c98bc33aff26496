package capture

import "sync/atomic"

// What a Recorder counts, as its messages and tallies spell it.
const unitPairs, unitCalls = "pairs", "calls"

// counters are a Recorder's running totals. A request is added to seen first, and later
// to exactly one of notForked, recorded and dropped.
type counters struct {
	unit string // unitPairs or unitCalls

	seen, notForked, recorded, dropped atomic.Int64
	// otherRuns counts the recorded pairs whose run or source is not the Recorder's.
	otherRuns atomic.Int64
	// shed counts the pairs that were encoded without their contents, for lack of memory.
	shed atomic.Int64

	// playsBack is set for a tap that plays answers back.
	playsBack atomic.Bool

	// inFlight counts the forked requests that are not in seen yet.
	inFlight atomic.Int64

	routes RouteCounts            // of notForked: those that are in no stored tally yet
	window atomic.Pointer[Window] // nil unless there is one
}

func newCounters(ofCalls bool) *counters {
	if ofCalls {
		return &counters{unit: unitCalls}
	}
	return &counters{unit: unitPairs}
}

// skip counts a request that was not forked.
func (c *counters) skip() {
	c.seen.Add(1)
	c.notForked.Add(1)
}

// dropUnqueued counts n items that were dropped without ever reaching the queue.
func (c *counters) dropUnqueued(n int64) {
	c.seen.Add(n)
	c.dropped.Add(n)
}

func (c *counters) tally() Tally {
	// Seen is read last, so that it is never less than the sum of the rest.
	return Tally{NotForked: c.notForked.Load(), Recorded: c.recorded.Load(), Dropped: c.dropped.Load(), Seen: c.seen.Load()}
}
