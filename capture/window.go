package capture

import (
	"sync/atomic"
	"time"
)

// A Window counts the live requests of one span of time, so that a dark experiment can tell when
// it has all of their pairs. Its methods may be called concurrently.
type Window struct {
	counters *counters
	since    time.Time
	until    atomic.Pointer[time.Time]

	inFlight, pairs atomic.Int64
	routes          RouteCounts
}

// Watch starts a Window for the requests that begin from since, which should be now, to just before
// until. A Recorder feeds only its latest Window.
func (r *Recorder) Watch(since, until time.Time) *Window {
	w := &Window{counters: r.counters, since: since}
	w.SetEnd(until)
	r.counters.window.Store(w)
	return w
}

// SetEnd moves the end of w. It does not change what is already counted.
func (w *Window) SetEnd(until time.Time) { w.until.Store(&until) }

// Stop makes the Recorder forget w.
func (w *Window) Stop() { w.counters.window.CompareAndSwap(w, nil) }

// Pairs returns how many of w's forked requests are in flight, and how many have given the Recorder
// their pairs. One that is just ending may be in both, and is never in neither.
func (w *Window) Pairs() (inFlight, ended int64) {
	inFlight = w.inFlight.Load()
	return inFlight, w.pairs.Load()
}

// Unforked returns what CountRoute was told during w.
func (w *Window) Unforked() []RouteCount { return w.routes.List() }

// windowAt returns the Window that holds t, as a record would have it, or nil.
func (c *counters) windowAt(t time.Time) *Window {
	w := c.window.Load()
	if w == nil {
		return nil
	}
	if t = t.Truncate(time.Millisecond); t.Before(w.since) || !t.Before(*w.until.Load()) {
		return nil
	}
	return w
}

// Expect counts a forked request as in flight, so that its pair is missed if the process dies. p needs
// only its Time and Source. Call done once: after Record, or as soon as it is known that there is no pair.
func (r *Recorder) Expect(p *Pair) (done func()) {
	if p.Source == Replay { // its manifests account for it
		return func() {}
	}
	c := r.counters
	w := c.windowAt(p.Time)
	add := func(n int64) {
		c.inFlight.Add(n)
		if w != nil {
			w.inFlight.Add(n)
		}
	}
	add(1)
	return func() { add(-1) }
}
