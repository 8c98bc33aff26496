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

// A darkExperiment is a proxy's part in a dark experiment: it scores the pairs of one window.
// Each report drains the score, so it holds only what the orchestrator has not fetched.
type darkExperiment struct {
	scorer *Scorer
	clock  canaryapi.Clock
	since  time.Time // pairs that began earlier are ignored
	stop   context.CancelFunc

	queue   chan string
	queued  atomic.Int64 // bytes not yet scored
	closed  atomic.Bool  // no more pairs are accepted
	dropped atomic.Int64 // starts at minus the Recorder's earlier drops, since Report adds its total

	mu    sync.Mutex
	until time.Duration // the end of the window, on the experiment's clock
	score *accumulator.Accumulator

	// Only Report uses these, and the LeaseManager serializes its calls.
	last     canaryapi.Report // resent if its response was lost
	linger   time.Duration    // the Scorer's longest so far, since a pair keeps the timeout that it began with
	lingered bool             // every pair of the window has ended or timed out
	expected int64            // the pairs that the Recorder had been given by then
}

func (e *darkExperiment) Begin() {
	ctx, stop := context.WithCancel(context.Background())
	e.since = time.Now().Truncate(time.Millisecond)
	e.stop = stop
	e.queue = make(chan string, maxQueuedBatches)
	e.dropped.Store(-e.scorer.tally().Dropped)
	go e.scoreQueued(ctx)
	e.scorer.current.Store(e)
}

func (e *darkExperiment) End() {
	e.scorer.current.Store(nil)
	e.stop()
}

// enqueue copies a batch of records for scoring, or drops it if the queue is full. It never
// blocks.
func (e *darkExperiment) enqueue(lines []byte) {
	if e.closed.Load() {
		return
	}
	size := int64(len(lines))
	// One batch may be larger than the whole bound, if it is alone.
	if queued := e.queued.Add(size); queued == size || queued <= maxQueuedBytes {
		select {
		case e.queue <- string(lines):
			return
		default:
		}
	}
	e.dropped.Add(int64(bytes.Count(lines, []byte("\n"))))
	e.queued.Add(-size)
}

func (e *darkExperiment) scoreQueued(ctx context.Context) {
	for {
		select {
		case lines := <-e.queue:
			for line := range strings.Lines(lines) {
				e.add(line)
			}
			e.queued.Add(-int64(len(lines)))
		case <-ctx.Done():
			return
		}
	}
}

// add scores one record. A panic becomes one dropped pair, because the process also carries
// production's traffic.
func (e *darkExperiment) add(line string) {
	defer func() {
		if recover() != nil { // not logged, since the value may quote the payload
			e.dropped.Add(1)
			e.scorer.panicked.Warn("a pair could not be scored; this is a bug", "stack", string(debug.Stack()))
		}
	}()
	r, err := capture.ParseRecord(strings.TrimSuffix(line, "\n"))
	if err != nil {
		e.dropped.Add(1)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.Source == capture.Live && !r.Time.Before(e.since) && r.Time.Sub(e.clock.Start) < e.until {
		e.score.Add(r)
	}
}

// closeIfDue stops accepting pairs once the window's test legs have had time to time out, and
// the Recorder has stored all that it held at that point. It waits for the Recorder for at most
// as long again, and counts what a slow sink still holds back as dropped.
func (e *darkExperiment) closeIfDue(elapsed time.Duration, t capture.Tally) {
	e.linger = max(e.linger, time.Duration(e.scorer.linger.Load()))
	if e.closed.Load() || elapsed < e.until+e.linger {
		return
	}
	if !e.lingered {
		e.lingered, e.expected = true, t.Seen-t.NotForked
	}
	if behind := e.expected - t.Recorded - t.Dropped; behind <= 0 || elapsed >= e.until+2*e.linger {
		e.dropped.Add(max(behind, 0))
		e.closed.Store(true)
	}
}

func (e *darkExperiment) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) {
	switch {
	case r.From == e.last.Next-1 && r.From >= 0:
		return e.last, nil
	case r.From != e.last.Next:
		return canaryapi.Report{}, fmt.Errorf("it no longer has part %d of the score", r.From)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	elapsed := e.clock.Now()
	if r.Last {
		e.until = min(e.until, elapsed)
	}
	tally := e.scorer.tally()
	e.closeIfDue(elapsed, tally)
	done := e.closed.Load() && e.queued.Load() == 0
	encoded, err := e.score.Drain()
	if err != nil {
		return canaryapi.Report{}, err
	}
	e.last = canaryapi.Report{Next: r.From + 1, Through: min(elapsed, e.until), Done: done, Score: encoded, Dropped: int(e.dropped.Load() + tally.Dropped)}
	return e.last, nil
}
