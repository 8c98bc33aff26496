package fork

import (
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A timeout stops the shadow legs once they have outlasted production's by the Fork's Timeout,
// or have run for capture.MaxTimeouts of them. The test leg's wait for its turn does not count.
type timeout struct {
	mu     sync.Mutex
	timer  *time.Timer   // nil once the legs have ended
	waited time.Duration // by the test leg; the most that it may, until it is known
}

func (x *exchange) startTimeout() {
	t := &x.shadows.timeout
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer, t.waited = time.AfterFunc(x.Timeout, x.checkTimeout), x.Timeout
}

// endWait says that the test leg's turn has come.
func (x *exchange) endWait() {
	t := &x.shadows.timeout
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waited = time.Since(x.shadows.started)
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
	elapsed := time.Since(x.shadows.started) - t.waited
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
