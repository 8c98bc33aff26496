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

	"github.com/darkfork/darkfork/internal/pause"
)

// MaxRetryAfter caps the pause that one answer can ask for.
const MaxRetryAfter = 5 * time.Minute

// A Gate delays a replay's requests for the rate limit, the time window, production's
// Retry-After, and while it is blocked.
type Gate struct {
	limiter *rate.Limiter
	window  *Window
	logger  *slog.Logger

	mu            sync.Mutex
	pausedUntil   time.Time
	loggedOpening time.Time     // the window's opening time that was last logged
	blockers      int           // calls of Block that are still in effect
	unblocked     chan struct{} // nil unless the gate is blocked
}

// NewGate returns a Gate that admits perSecond requests a second, evenly spaced. Zero
// means no limit.
func NewGate(perSecond float64, window *Window, logger *slog.Logger) *Gate {
	limit := rate.Inf
	if perSecond > 0 {
		limit = rate.Limit(perSecond)
	}
	return &Gate{limiter: rate.NewLimiter(limit, 1), window: window, logger: logger}
}

// A RequestKind decides which of the Gate's rules apply to a request. The rate limit and
// Pause apply to every kind.
type RequestKind int

// The kinds of request.
const (
	First      RequestKind = iota // a client's first request, which waits for the window
	Later                         // ignores the window, since the client's login would expire before the next
	AfterWrite                    // like Later, for a client that has written, and cannot be resumed if it is interrupted
	Probe                         // ignores the window and Block, since it tests whether to unblock
)

// Wait blocks until a request may be sent. queueCtx cancels the wait for the rate
// limiter, and pauseCtx cancels every other wait.
func (g *Gate) Wait(pauseCtx, queueCtx context.Context, kind RequestKind) error {
	for queued := false; ; {
		until, unblocked := g.delay(kind)
		var err error
		switch {
		case unblocked != nil:
			select {
			case <-unblocked:
			case <-pauseCtx.Done():
			}
			err = context.Cause(pauseCtx)
		case !until.IsZero():
			// Check every minute, since timers stop while a machine is suspended.
			err = pause.For(pauseCtx, min(time.Until(until), time.Minute))
		case queued:
			return nil
		default:
			err = pause.For(queueCtx, g.limiter.Reserve().Delay())
		}
		if err != nil {
			return err
		}
		// After a pause, wait for the rate limiter again, or all requests would start at
		// once.
		queued = unblocked == nil && until.IsZero()
	}
}

// delay returns the time or the channel that a request must wait for, if any.
func (g *Gate) delay(kind RequestKind) (until time.Time, unblocked <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	switch {
	case g.unblocked != nil && kind != Probe:
		return until, g.unblocked
	case g.pausedUntil.After(now):
		return g.pausedUntil, nil
	case kind != First:
		return until, nil
	}
	opens := g.window.NextOpen(now)
	if !opens.After(now) {
		return until, nil
	}
	if !opens.Equal(g.loggedOpening) {
		g.loggedOpening = opens
		g.logger.Info("outside the window: waiting", "until", opens.Format("Mon 2006-01-02 15:04 MST"))
	}
	return opens, nil
}

// Pause delays every request until d from now.
func (g *Gate) Pause(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(d); until.After(g.pausedUntil) {
		g.pausedUntil = until
	}
}

// Block delays every request but probes until unblock is called. Calls may overlap.
func (g *Gate) Block() (unblock func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.blockers++
	if g.blockers == 1 {
		g.unblocked = make(chan struct{})
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.blockers--
		if g.blockers == 0 {
			close(g.unblocked)
			g.unblocked = nil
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
	// Compare with the server's Date, since its clock may differ from ours.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), MaxRetryAfter)
}
