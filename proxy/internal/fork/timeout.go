package fork

import (
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A timeout stops the shadow legs once they have outlasted production's by the Fork's Timeout,
// or have run for capture.MaxTimeouts of them.
type timeout struct {
	mu    sync.Mutex
	timer *time.Timer // nil once the legs have ended
}

func (x *exchange) startTimeout() {
	t := &x.shadows.timeout
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(x.Timeout, x.checkTimeout)
}

func (x *exchange) stopTimeout() {
	t := &x.shadows.timeout
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer.Stop()
	t.timer = nil
}

// checkTimeout times the legs out, or sets the timer for the earliest time at which it may have to.
// So production's half need not touch the timer.
func (x *exchange) checkTimeout() {
	t := &x.shadows.timeout
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed := time.Since(x.shadows.started)
	prodTook := elapsed
	if x.prodEnded.Load() {
		prodTook = x.pair.Prod.Duration
	}
	if prodTook/(capture.MaxTimeouts-1) >= x.Timeout { // divided, since a long Timeout would overflow
		prodTook = (capture.MaxTimeouts - 1) * x.Timeout
	}
	switch left := x.Timeout - (elapsed - prodTook); {
	case t.timer == nil:
	case left > 0 && !x.streaming.Load():
		t.timer.Reset(left)
	default:
		x.timeOut()
	}
}
