package capture

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
)

// closeGrace is how long Close waits for active calls. A caller can have the whole response a
// moment before the handler returns.
const closeGrace = time.Second

// A Tap records the calls that forked requests make to dependencies, on the client or the
// server side. It copies bodies as they stream past and never blocks a call. The copies in
// progress count against Options.MaxHeld; past that, a call is stored as Shed. See docs/dependencies.md.
type Tap struct {
	recorder     *Recorder
	ownsRecorder bool
	badOriginLog *logs.Throttle

	mu      sync.Mutex
	active  int64         // calls in progress
	closing bool          // no call may begin
	closed  bool          // the calls still active have been counted as dropped
	idle    chan struct{} // closed once closing is set and no call is active
}

// NewTap starts a Tap. Close it to store what is still queued.
func NewTap(o Options) (*Tap, error) {
	o.OfCalls = true
	r, err := NewRecorder(o)
	if err != nil {
		return nil, err
	}
	t := NewTapOn(r, 0, cmp.Or(o.Logger, slog.Default()))
	t.ownsRecorder = true
	return t, nil
}

// NewTapOn returns a Tap that records to r, which must be OfCalls, and which the caller closes
// after the Tap. Unless maxHeld is zero, it replaces r's Options.MaxHeld.
func NewTapOn(r *Recorder, maxHeld int64, logger *slog.Logger) *Tap {
	if maxHeld > 0 {
		r.budget.SetMax(maxHeld)
	}
	return &Tap{recorder: r, idle: make(chan struct{}), badOriginLog: logs.NewThrottle(logger)}
}

// MarkPlayback makes the tallies say that answers are played back. A verdict then rests on the calls, also if
// none of them reaches the lake.
func (t *Tap) MarkPlayback() { t.recorder.counters.playsBack.Store(true) }

// Held returns the bytes that count against Options.MaxHeld.
func (t *Tap) Held() int64 { return t.recorder.budget.Held() }

// Tally returns the totals so far. NotForked counts requests with no pair, streams, and calls
// that the caller has recorded already.
func (t *Tap) Tally() Tally { return t.recorder.Tally() }

// Close waits up to a second for the calls in progress, counts any that remain as dropped, and
// then behaves like [Recorder.Close]. Later calls go through unrecorded.
func (t *Tap) Close(ctx context.Context) error {
	t.mu.Lock()
	if !t.closing && t.active == 0 {
		close(t.idle)
	}
	t.closing = true
	t.mu.Unlock()
	select {
	case <-t.idle:
	case <-ctx.Done():
	case <-time.After(closeGrace):
	}
	t.mu.Lock()
	if !t.closed {
		t.closed = true
		t.recorder.counters.dropUnqueued(t.active)
	}
	t.mu.Unlock()
	if !t.ownsRecorder {
		return nil
	}
	return t.recorder.Close(ctx)
}

// Record records a call that has ended, and that its caller has answered by itself. It never blocks.
func (t *Tap) Record(c *Call) {
	if t.addCall() {
		t.finishCall(c)
	} else {
		t.recorder.Skip()
	}
}

// addCall counts a call as active. It returns false if the Tap is closing.
func (t *Tap) addCall() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closing {
		t.active++
	}
	return !t.closing
}

// finishCall records c, and counts it as no longer active. c is nil for a call that turned out
// to be a stream.
func (t *Tap) finishCall(c *Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closed:
	case c == nil:
		t.recorder.Skip()
	default:
		t.recorder.recordCall(c)
	}
	t.active--
	if t.closing && t.active == 0 {
		close(t.idle)
	}
}

// readOrigin returns the origin in h, and logs a warning if it is invalid. Otherwise a service
// that forwards only one of the two headers would lose its calls silently.
func (t *Tap) readOrigin(h http.Header) origin {
	o, err := readOrigin(h)
	if err != nil {
		t.badOriginLog.Warn("a call is not recorded", "why", err)
	}
	return o
}
