package canary

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

// maxQueuedBatches bounds the batches that wait to be scored, as the memory budget does their
// bytes. More are dropped, and counted.
const maxQueuedBatches = 1024

// largeLine is the length from which a pair is worth more than a count: if it has no room, it is
// scored as shed, so that its client cannot pass on its other pairs alone.
const largeLine = 256 << 10

// A queuedBatch is lines that wait to be scored, or one pair that was shed.
type queuedBatch struct {
	lines  string
	record *capture.Record
	budget *bodybuf.Budget // lines count against it
}

// A darkExperiment is a proxy's part in a dark experiment: it scores the pairs of one window.
// Each report drains the score, so it holds only what the orchestrator has not fetched.
type darkExperiment struct {
	scorer *Scorer
	clock  canaryapi.Clock
	since  time.Time       // pairs that began earlier are ignored
	window *capture.Window // nil if the Scorer cannot watch its Recorder

	sending sync.Mutex // keeps End from closing the queue during a send
	queue   chan queuedBatch
	queued  atomic.Int64 // batches not yet scored
	ended   atomic.Bool
	closed  atomic.Bool  // no more pairs are accepted
	dropped atomic.Int64 // starts at minus the Recorder's earlier drops, since Report adds its total

	mu     sync.Mutex
	until  time.Duration // the end of the window, on the experiment's clock
	score  *accumulator.Accumulator
	scored int64 // pairs so far

	// Only Report uses these, and the LeaseManager serializes its calls.
	last     canaryapi.Report // resent if its response was lost
	linger   time.Duration    // the Scorer's longest so far, since a pair keeps the timeout that it began with
	lingered bool             // every pair of the window has ended or timed out
	expected int64            // the pairs that the Recorder had been given by then
	done     bool             // the score is complete
}

func (e *darkExperiment) Begin() {
	e.since = time.Now().Truncate(time.Millisecond)
	e.queue = make(chan queuedBatch, maxQueuedBatches)
	e.dropped.Store(-e.scorer.tally().Dropped)
	go e.scoreQueued()
	e.scorer.current.Store(e)
	if e.scorer.watch != nil {
		e.window = e.scorer.watch(e.since, e.clock.Start.Add(e.until))
	}
}

func (e *darkExperiment) End() {
	e.scorer.current.Store(nil)
	if e.window != nil {
		e.window.Stop()
	}
	e.sending.Lock()
	defer e.sending.Unlock()
	e.ended.Store(true)
	close(e.queue)
}

// enqueue copies a batch of records for scoring, if there is room. It never waits for the scoring.
func (e *darkExperiment) enqueue(lines []byte, budget *bodybuf.Budget) {
	if e.closed.Load() {
		return
	}
	if budget.Reserve(int64(len(lines))) {
		copied := alloc.Append(make([]byte, 0, len(lines)), lines)
		e.send(queuedBatch{lines: unsafe.String(unsafe.SliceData(copied), len(copied)), budget: budget}, bytes.Count(lines, []byte("\n")))
		return
	}
	for line := range bytes.Lines(lines) {
		if len(line) >= largeLine {
			// The line is not copied: shedRecord keeps none of it.
			if r, err := capture.ParseRecord(unsafe.String(&line[0], len(line)-1)); err == nil {
				e.send(queuedBatch{record: shedRecord(&r), budget: budget}, 1)
				continue
			}
		}
		e.dropped.Add(1)
	}
}

// shedRecord returns r as a pair that was not compared.
func shedRecord(r *capture.Record) *capture.Record {
	shed := &capture.Record{Time: r.Time, Write: r.Write, Prod: capture.RecordLeg{Error: capture.Shed}, Test: capture.RecordLeg{Error: capture.Shed}}
	shed.Kind, shed.ID, shed.Source = strings.Clone(r.Kind), strings.Clone(r.ID), strings.Clone(r.Source)
	shed.Client, shed.Route, shed.Key = strings.Clone(r.Client), strings.Clone(r.Route), strings.Clone(r.Key)
	if r.Test.Error == capture.SameAsProd { // it decides the verdict
		shed.Test.Error = capture.SameAsProd
	}
	return shed
}

// send queues a batch of so many records, or counts them as dropped.
func (e *darkExperiment) send(b queuedBatch, records int) {
	e.sending.Lock()
	defer e.sending.Unlock()
	if e.ended.Load() || len(e.queue) == cap(e.queue) {
		e.dropped.Add(int64(records))
		b.budget.Charge(-int64(len(b.lines)))
		return
	}
	e.queued.Add(1)
	e.queue <- b
}

func (e *darkExperiment) scoreQueued() {
	for b := range e.queue {
		if b.record != nil {
			e.addRecord(b.record, 0)
		}
		for line := range strings.Lines(b.lines) {
			if !e.ended.Load() {
				e.add(line, b.budget)
			}
		}
		b.budget.Charge(-int64(len(b.lines)))
		e.queued.Add(-1)
	}
}

// add scores one record. A panic becomes one dropped pair, because the process also carries
// production's traffic.
func (e *darkExperiment) add(line string, budget *bodybuf.Budget) {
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
	score := func(m alloc.Meter) {
		cost := e.score.Cost(&r)
		m.Add(cost)
		e.addRecord(&r, cost)
	}
	scored := len(line) < largeLine && budget.Do(bodybuf.Small, score) || budget.Do(bodybuf.Large, score)
	if !scored {
		e.addRecord(shedRecord(&r), 0)
	}
}

// addRecord scores r, which takes cost bytes.
func (e *darkExperiment) addRecord(r *capture.Record, cost int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.Kind == "pair" && r.Source == capture.Live && !r.Time.Before(e.since) && r.Time.Sub(e.clock.Start) < e.until {
		e.score.Add(*r)
		e.scored++
	}
	if cost+len(r.Line) > bodybuf.MaxSmallWork {
		e.score.FreeBuffers()
	}
}

// outstanding returns how many of the window's pairs are in flight, and how many, with those, are
// neither scored nor counted as dropped.
func (e *darkExperiment) outstanding(t capture.Tally) (inFlight, all int64) {
	inFlight, ended := e.window.Pairs()
	return inFlight, max(inFlight+ended-e.scored-e.dropped.Load()-t.Dropped, 0)
}

// closeIfDue stops accepting pairs once the window is over and none of its pairs is outstanding.
// Failing that, it waits until the window's test legs must have timed out, and the Recorder has
// stored all that it held at that point. It waits for the Recorder for at most as long again, and
// counts what a slow sink still holds back as dropped.
func (e *darkExperiment) closeIfDue(elapsed time.Duration, t capture.Tally) {
	e.linger = max(e.linger, time.Duration(e.scorer.linger.Load()))
	if e.closed.Load() || elapsed < e.until {
		return
	}
	if e.window != nil {
		if inFlight, all := e.outstanding(t); inFlight+all == 0 {
			e.closed.Store(true)
			return
		}
	}
	if elapsed < e.until+e.linger {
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

// finish completes the score with the routes that were not forked, and counts the pairs that never came as dropped.
func (e *darkExperiment) finish(t capture.Tally) {
	e.done = true
	if e.window != nil {
		_, missing := e.outstanding(t)
		e.dropped.Add(missing)
		e.score.Add(capture.Record{Kind: "tally", Unforked: e.window.Unforked()})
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
		if e.window != nil {
			e.window.SetEnd(e.clock.Start.Add(e.until))
		}
	}
	tally := e.scorer.tally()
	e.closeIfDue(elapsed, tally)
	if !e.done && e.closed.Load() && e.queued.Load() == 0 {
		e.finish(tally)
	}
	encoded, err := e.score.Drain()
	if err != nil {
		return canaryapi.Report{}, err
	}
	e.last = canaryapi.Report{Next: r.From + 1, Through: min(elapsed, e.until), Done: e.done, Score: encoded, Dropped: int(e.dropped.Load() + tally.Dropped)}
	return e.last, nil
}
