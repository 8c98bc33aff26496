package capture

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/logs"
)

// closeGrace is how long Close waits for the calls under way. A caller can have
// its whole answer a moment before the handler returns.
const closeGrace = time.Second

// A Tap records the calls that forked requests make to dependencies, from either
// end. It copies bodies as they stream past and never makes a call wait. The
// copies under way take at most 128 MiB; past that, a call is stored as Shed.
// docs/dependencies.md is its manual.
type Tap struct {
	recorder *Recorder
	held     bodybuf.Budget
	unusable *logs.Throttle

	mu      sync.Mutex
	open    int64         // calls under way
	closing bool          // no call may begin
	closed  bool          // those still under way have been counted as dropped
	idle    chan struct{} // closed once closing and none is open
}

// NewTap starts a Tap. Close it to store what is still queued.
func NewTap(o Options) (*Tap, error) {
	o.OfCalls = true
	r, err := NewRecorder(o)
	if err != nil {
		return nil, err
	}
	return &Tap{
		recorder: r, held: bodybuf.Budget{Max: bodybuf.DefaultMax}, idle: make(chan struct{}),
		unusable: logs.NewThrottle(cmp.Or(o.Logger, slog.Default())),
	}, nil
}

// Tally returns the totals so far. A request with no pair, a stream, and a call
// that its caller records are NotForked.
func (t *Tap) Tally() Tally { return t.recorder.Tally() }

// Close waits up to a second for the calls under way, counts those that are left
// as dropped, and then does as [Recorder.Close]. Later calls pass unrecorded.
func (t *Tap) Close(ctx context.Context) error {
	t.mu.Lock()
	if !t.closing && t.open == 0 {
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
		t.recorder.counters.dropUnqueued(t.open)
	}
	t.mu.Unlock()
	return t.recorder.Close(ctx)
}

func (t *Tap) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closing {
		t.open++
	}
	return !t.closing
}

// leave takes nil for a call that turned out to be a stream.
func (t *Tap) leave(c *Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closed:
	case c == nil:
		t.recorder.Skip()
	default:
		t.recorder.RecordCall(c)
	}
	if t.open--; t.closing && t.open == 0 {
		close(t.idle)
	}
}

// originIn is readOrigin with a warning, since a service that passes on half of
// the headers would otherwise just have no calls.
func (t *Tap) originIn(h http.Header) origin {
	o, err := readOrigin(h)
	if err != nil {
		t.unusable.Warn("a call is not recorded", "why", err)
	}
	return o
}
