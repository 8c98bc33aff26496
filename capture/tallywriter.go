package capture

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"
)

// A reader tells by these when a process's next tally is due.
const (
	// BusyTallyInterval is how often totals are stored while they change, or requests are in flight.
	BusyTallyInterval = 10 * time.Second
	// IdleTallyInterval applies otherwise. A reader looks back one hour before its time
	// window for the starting totals, and must find a tally there.
	IdleTallyInterval = 30 * time.Minute
)

const (
	// dropTallyEvery applies after a drop. The drop must reach the lake as soon as its
	// pair would have, or a score could miss it.
	dropTallyEvery = batchAge
	// newsTallyEvery applies after the first request on a route that is not forked, so that even a
	// short run names it, and when an idle process has requests in flight, so that a crash is noticed.
	newsTallyEvery = time.Second
)

// A tallyWriter stores snapshots of the counters as tally records.
type tallyWriter struct {
	counters *counters
	sink     *sinkWriter

	run, source string
	process     string // a unique id, by which a reader groups one Recorder's tallies
	started     time.Time
}

// writePeriodically stores a tally whenever one is due, until stop is closed. The first is
// due even with no traffic, so that a crash leaves a trace and a broken Sink is logged early.
func (w *tallyWriter) writePeriodically(stop <-chan struct{}) (wroteAny bool) {
	tick := time.NewTicker(dropTallyEvery)
	defer tick.Stop()
	var stored Tally
	var storedAt time.Time
	var wasBusy bool
	for {
		select {
		case <-tick.C:
		case <-stop:
			return !storedAt.IsZero()
		}
		inFlight := w.counters.inFlight.Load() // first, since a request leaves it after it is seen
		t := w.counters.tally()
		age, busy := time.Since(storedAt), t != stored || inFlight > 0
		hasRoutes, hasNewRoute := w.counters.routes.state()
		// A busy tally is always followed by another, so that a reader can tell idle from dead.
		due := age >= IdleTallyInterval || t.Dropped != stored.Dropped ||
			age >= BusyTallyInterval && (busy || wasBusy || hasRoutes) ||
			age >= newsTallyEvery && (hasNewRoute || inFlight > 0 && !wasBusy)
		if due && w.write(t, inFlight, busy, false) == nil {
			stored, storedAt, wasBusy = t, time.Now(), busy
		}
	}
}

func (w *tallyWriter) write(t Tally, inFlight int64, busy, final bool) error {
	var members []byte
	if busy {
		members = append(members, `,"busy":true`...)
	}
	if inFlight > 0 {
		members = appendInt(members, "in_flight", inFlight)
	}
	if routes := w.counters.routes.List(); len(routes) > 0 {
		list, _ := json.Marshal(routes) // it holds only strings and numbers
		if w.sink.writeTally(w.appendTally(nil, ulid.Make().String(), time.Now(), t, final, members, []byte(`,"routes":`), list)) == nil {
			w.counters.routes.stored(routes)
			return nil
		}
	}
	// A full disk may still have room for the totals alone.
	return w.sink.writeTally(w.appendTally(nil, ulid.Make().String(), time.Now(), t, final, members))
}

// appendTally puts the text of any further members before the totals.
func (w *tallyWriter) appendTally(b []byte, id string, at time.Time, t Tally, final bool, members ...[]byte) []byte {
	b = appendHead(b, "tally", id, at, w.run)
	if w.source == Replay {
		b = appendText(b, "source", Replay)
	}
	if w.counters.unit == unitCalls {
		b = appendText(b, "counts", unitCalls)
	}
	if w.counters.playsBack.Load() {
		b = append(b, `,"playback":true`...)
	}
	b = appendText(b, "process", w.process)
	b = appendTime(b, "started", w.started)
	b = append(b, slices.Concat(members...)...)
	b = appendInt(b, "seen", t.Seen)
	b = appendInt(b, "not_forked", t.NotForked)
	b = appendInt(b, "recorded", t.Recorded)
	b = appendInt(b, "dropped", t.Dropped)
	// otherRuns is incremented before recorded and read after it, so that recorded minus
	// other_runs never overstates the pairs of this run.
	if n := w.counters.otherRuns.Load(); n > 0 {
		b = appendInt(b, "other_runs", min(n, t.Recorded))
	}
	if final {
		b = append(b, `,"final":true`...)
	}
	return append(b, "}\n"...)
}
