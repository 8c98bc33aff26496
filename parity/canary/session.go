package canary

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

// These bound the pairs that wait to be scored. More are dropped, and counted.
const (
	maxQueuedBatches = 1024
	maxQueuedBytes   = 32 << 20
)

// A session scores the pairs of one window in one proxy. It holds only what the
// orchestrator has not yet taken.
type session struct {
	scorer *Scorer
	clock  canaryapi.Clock
	since  time.Time
	stop   context.CancelFunc

	queue   chan string
	queued  atomic.Int64 // bytes, until they are scored
	closed  atomic.Bool  // the window's last pair has had its time to come
	dropped atomic.Int64 // less those that the Recorder had dropped before

	mu    sync.Mutex
	until time.Duration
	score *accumulator.Accumulator

	// The Holder guards these.
	last    canaryapi.Report
	overdue bool  // the window's pairs have all ended
	due     int64 // and by then the Recorder had been given this many in all
}

func (s *session) Begin() {
	ctx, stop := context.WithCancel(context.Background())
	s.since, s.stop, s.queue = time.Now().Truncate(time.Millisecond), stop, make(chan string, maxQueuedBatches)
	s.dropped.Store(-s.scorer.tally().Dropped)
	go s.work(ctx)
	s.scorer.session.Store(s)
}

func (s *session) End() {
	s.scorer.session.Store(nil)
	s.stop()
}

func (s *session) offer(lines []byte) {
	if s.closed.Load() {
		return
	}
	size := int64(len(lines))
	// One batch may be larger than the whole bound, if it is alone.
	if queued := s.queued.Add(size); queued == size || queued <= maxQueuedBytes {
		select {
		case s.queue <- string(lines):
			return
		default:
		}
	}
	s.dropped.Add(int64(bytes.Count(lines, []byte("\n"))))
	s.queued.Add(-size)
}

func (s *session) work(ctx context.Context) {
	for {
		select {
		case lines := <-s.queue:
			for line := range strings.Lines(lines) {
				s.add(line)
			}
			s.queued.Add(-int64(len(lines)))
		case <-ctx.Done():
			return
		}
	}
}

// add turns a panic on some payload into one dropped pair, since the process also
// carries production's traffic.
func (s *session) add(line string) {
	defer func() {
		if recover() != nil { // its value may quote the payload
			s.dropped.Add(1)
			s.scorer.panicked.Warn("a pair could not be scored; this is a bug", "stack", string(debug.Stack()))
		}
	}()
	r, err := capture.ParseRecord(strings.TrimSuffix(line, "\n"))
	if err != nil {
		s.dropped.Add(1)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Source == capture.Live && !r.Time.Before(s.since) && r.Time.Sub(s.clock.Start) < s.until {
		s.score.Add(r)
	}
}

// closeIfDue waits for the window's test legs to time out, and as long again for the
// Recorder to store what it then has. What a slow sink still holds back is lost to the score.
func (s *session) closeIfDue(elapsed time.Duration, t capture.Tally) {
	if s.closed.Load() || elapsed < s.until+s.scorer.linger {
		return
	}
	if !s.overdue {
		s.overdue, s.due = true, t.Seen-t.NotForked
	}
	if behind := s.due - t.Recorded - t.Dropped; behind <= 0 || elapsed >= s.until+2*s.scorer.linger {
		s.dropped.Add(max(behind, 0))
		s.closed.Store(true)
	}
}

func (s *session) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) {
	switch {
	case r.From == s.last.Next-1 && r.From >= 0:
		return s.last, nil
	case r.From != s.last.Next:
		return canaryapi.Report{}, fmt.Errorf("it no longer has part %d of the score", r.From)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	elapsed := s.clock.Now()
	if r.Last {
		s.until = min(s.until, elapsed)
	}
	tally := s.scorer.tally()
	s.closeIfDue(elapsed, tally)
	done := s.closed.Load() && s.queued.Load() == 0
	part, err := s.score.Drain()
	if err != nil {
		return canaryapi.Report{}, err
	}
	s.last = canaryapi.Report{Next: r.From + 1, Through: min(elapsed, s.until), Done: done, Score: part, Dropped: int(s.dropped.Load() + tally.Dropped)}
	return s.last, nil
}
