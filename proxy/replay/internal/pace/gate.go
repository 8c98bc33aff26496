// Package pace decides when a request may go to production.
package pace

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// MaxRetryAfter caps the pause that one answer can ask for.
const MaxRetryAfter = 5 * time.Minute

// A Gate is what every request of a replay passes through.
type Gate struct {
	limiter *rate.Limiter
	window  *Window
	logger  *slog.Logger

	mu        sync.Mutex
	heldUntil time.Time
	announced time.Time // the opening of the window that was last logged
	shutters  int
	reopened  chan struct{} // nil unless the gate is shut
}

// NewGate returns a Gate for perSecond requests, evenly spaced. Zero means any number.
func NewGate(perSecond float64, window *Window, logger *slog.Logger) *Gate {
	limit := rate.Inf
	if perSecond > 0 {
		limit = rate.Limit(perSecond)
	}
	return &Gate{limiter: rate.NewLimiter(limit, 1), window: window, logger: logger}
}

// A Pass says which of the Gate's rules a request is subject to, beside the rate
// and production's own Retry-After.
type Pass int

// The passes.
const (
	Start  Pass = iota // a client's first request: it waits for the window, and while the Gate is shut
	GoOn               // a later one, whose login would not last until the next window
	Finish             // GoOn, for a client whose writes would be sent again if it were cut short
	Probe              // it finds out whether the Gate can be opened again
)

// Wait returns when a request may be sent. A pause ends with pausing, and the wait
// for a turn under the rate with queuing.
func (g *Gate) Wait(pausing, queuing context.Context, pass Pass) error {
	for queued := false; ; {
		until, reopened := g.pause(pass)
		var err error
		switch {
		case reopened != nil:
			select {
			case <-reopened:
			case <-pausing.Done():
			}
			err = context.Cause(pausing)
		case !until.IsZero():
			// A machine that sleeps stops timers, and not the wall clock.
			err = Sleep(pausing, min(time.Until(until), time.Minute))
		case queued:
			return nil
		default:
			err = Sleep(queuing, g.limiter.Reserve().Delay())
		}
		if err != nil {
			return err
		}
		// A turn that was taken before a pause is void, or all would start at once after it.
		queued = reopened == nil && until.IsZero()
	}
}

// pause returns what a request has to wait for, if anything.
func (g *Gate) pause(pass Pass) (until time.Time, reopened <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	switch {
	case g.reopened != nil && pass != Probe:
		return until, g.reopened
	case g.heldUntil.After(now):
		return g.heldUntil, nil
	case pass != Start:
		return until, nil
	}
	opens := g.window.Opens(now)
	if !opens.After(now) {
		return until, nil
	}
	if !opens.Equal(g.announced) {
		g.announced = opens
		g.logger.Info("outside the window: waiting", "until", opens.Format("Mon 2006-01-02 15:04 MST"))
	}
	return opens, nil
}

// Hold keeps every request back for d.
func (g *Gate) Hold(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(d); until.After(g.heldUntil) {
		g.heldUntil = until
	}
}

// Shut keeps all but probes back until open is called.
func (g *Gate) Shut() (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shutters++; g.shutters == 1 {
		g.reopened = make(chan struct{})
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.shutters--; g.shutters == 0 {
			close(g.reopened)
			g.reopened = nil
		}
	}
}

// RetryAfter returns the pause that an answer asks for, up to MaxRetryAfter, or zero.
func RetryAfter(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, MaxRetryAfter.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The date is by the server's clock, which may not be ours.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), MaxRetryAfter)
}

// Sleep waits for d, unless ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
