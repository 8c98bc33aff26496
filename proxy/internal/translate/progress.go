package translate

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// streamWait is how long after its head an answer's end is waited for. One that takes longer is a download.
const streamWait = 100 * time.Millisecond

// A step is a point that a Translation has reached. Each is a bit.
type step uint8

const (
	identified step = 1 << iota // its client is known, and whether it is a write
	waited                      // its test leg's turn has come
	testEnded
	prodEnded
	announced
	ended
)

// A progress is the steps of one Translation, which others can wait for.
type progress struct {
	mu       sync.Mutex
	steps    step
	changed  chan struct{} // closed at the next step; nil while nobody waits
	answered time.Time     // when production began to
	rank     int64         // among the order's answers
	turn     time.Time     // when it reached the step waited, unless it had none to wait for
	listed   *list.Element // in the order's list, or nil
	indexed  bool          // it is in the order's index
	senders  []string      // see Translation.senders
}

func (p *progress) reach(s step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps |= s
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (p *progress) has(s step) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.steps&s != 0
}

// await reports whether one of the steps is reached before the deadline, and before ctx ends.
func (p *progress) await(ctx context.Context, steps step, deadline time.Time) bool {
	for {
		p.mu.Lock()
		if p.steps&steps != 0 {
			p.mu.Unlock()
			return true
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-time.After(left):
			return false
		}
	}
}

// wasSentBy reports whether the test leg's turn comes by that time, or has come by then.
func (p *progress) wasSentBy(ctx context.Context, t time.Time) bool {
	return p.await(ctx, waited|testEnded, t) && (!p.has(waited) || !p.turn.After(t))
}

// isDownload reports whether production's answer goes on for long after its head.
func (p *progress) isDownload(ctx context.Context) bool {
	return !p.await(ctx, prodEnded|ended, p.answered.Add(streamWait))
}
