package capture

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"
)

const (
	// tallyEvery is how often totals that have changed are stored.
	tallyEvery = 10 * time.Second
	// dropTallyEvery applies after a drop. The drop must reach the lake as soon as its
	// pair would have, or a score could miss it.
	dropTallyEvery = batchAge
	// routeTallyEvery applies after the first request on a route that is not forked, so that even
	// a short run names it.
	routeTallyEvery = time.Second
	// idleTallyEvery applies when nothing has changed. A reader looks back one hour
	// before its time window for the starting totals, and must find a tally there.
	idleTallyEvery = 30 * time.Minute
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
	var busy bool
	for {
		select {
		case <-tick.C:
		case <-stop:
			return !storedAt.IsZero()
		}
		t := w.counters.tally()
		age, changed := time.Since(storedAt), t != stored
		hasRoutes, hasNewRoute := w.counters.routes.state()
		// A busy tally is always followed by another, so that a reader can tell idle from dead.
		due := age >= idleTallyEvery || t.Dropped != stored.Dropped ||
			age >= tallyEvery && (changed || busy || hasRoutes) || age >= routeTallyEvery && hasNewRoute
		if due && w.write(t, changed, false) == nil {
			stored, storedAt, busy = t, time.Now(), changed
		}
	}
}

func (w *tallyWriter) write(t Tally, busy, final bool) error {
	var members []byte
	if busy {
		members = append(members, `,"busy":true`...)
	}
	if routes := w.counters.routes.snapshot(); len(routes) > 0 {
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
