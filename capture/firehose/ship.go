package firehose

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/capture/firehose/internal/spool"
	"github.com/darkfork/darkfork/internal/logs"
)

const (
	// Each worker holds one segment, plus the SDK's two base64 copies of it during a call.
	// Shipping uses no more memory than that, however long Firehose is down.
	workers = 8

	// postponeFor is how long a segment that cannot be shipped waits, so that others go first.
	postponeFor = 10 * time.Second
)

// A shipper moves lines from a spool to a stream.
type shipper struct {
	spool   *spool.Spool
	stream  *stream
	batch   bool
	window  *window
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]

	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	closing atomic.Bool

	lastAccepted atomic.Pointer[time.Time]
	lastError    atomic.Pointer[putError] // nil after a successful call
	counters     counters
	logs         shipperLogs
}

// shipperLogs throttles each kind of message separately, so that a frequent one cannot hide another.
type shipperLogs struct {
	permanent, transient, recovered, postponed, damaged, disk, slowStop *logs.Throttle
}

func newShipper(from *spool.Spool, to *stream, o Options) *shipper {
	s := &shipper{spool: from, stream: to, batch: o.Batch, window: newWindow()}
	l := &s.logs
	for _, throttle := range []**logs.Throttle{&l.permanent, &l.transient, &l.recovered, &l.postponed, &l.damaged, &l.disk, &l.slowStop} {
		*throttle = logs.NewThrottle(o.Logger.With("stream", to.name))
	}
	s.lastAccepted.Store(new(time.Time))
	s.breaker = s.newBreaker()
	return s
}

// idle returns the time since Firehose last accepted anything.
func (s *shipper) idle() time.Duration { return time.Since(*s.lastAccepted.Load()) }

func (s *shipper) start() {
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	for range workers {
		s.workers.Go(func() { s.work(s.spool.Take) })
	}
	s.workers.Go(func() { s.work(s.spool.TakeTally) })
}

func (s *shipper) work(take func(context.Context) (*spool.Segment, error)) {
	for {
		segment, err := take(s.ctx)
		if err != nil {
			return
		}
		s.ship(segment)
	}
}

func (s *shipper) ship(segment *spool.Segment) {
	lines, missing, err := segment.Read()
	if err != nil {
		s.lastError.Store(newPutError("", err.Error()))
		s.logs.disk.Warn("cannot read a file of the spool: it is tried again later", "error", err)
		s.spool.Return(segment, nil, postponeFor)
		return
	}
	if segment.Inherited || missing > 0 {
		var notes int
		lines, notes = replaceDamaged(lines, missing)
		if notes > 0 {
			s.counters.damaged.Add(int64(notes))
			s.counters.lost.CompareAndSwap(false, !segment.Inherited)
			s.logs.damaged.Warn("the spool has torn or lost records: the lake gets a note of each, which counts as unreadable", "records", notes)
		}
	}

	d := delivery{shipper: s, pending: slices.Collect(splitPacks(lines)), maxPacks: maxCallPacks}
	d.run()
	if len(d.pending) > 0 {
		s.spool.Return(segment, bytes.Join(d.pending, nil), postponeFor)
	} else if err := s.spool.Remove(segment); err != nil {
		s.logs.disk.Warn("cannot delete what was shipped from the spool: a restart sends it again", "error", err)
	}
}

// call sends as many packs as the window has room for. It returns how many it sent, which of
// those failed, and why. If err is not nil, it sent none.
func (s *shipper) call(packs [][]byte, timeouts int) (sent int, failed [][]byte, putErr *putError, err error) {
	c, err := s.window.acquire(s.ctx, packs)
	if err != nil {
		return 0, nil, nil, err
	}
	done, err := s.breaker.Allow()
	if err != nil {
		s.window.release(c)
		return 0, nil, nil, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, c.timeout(timeouts))
	defer cancel()
	failed, putErr = s.stream.put(ctx, c.packs)

	accepted := c.size
	for _, pack := range failed {
		accepted -= len(pack)
	}
	if accepted > 0 {
		s.lastAccepted.Store(new(time.Now()))
	}
	s.window.complete(c, accepted, ctx.Err() != nil)
	done(breakerResult(accepted, putErr))
	s.counters.shipped.Add(countLines(c.packs) - countLines(failed))
	if s.ctx.Err() == nil { // otherwise the shipper canceled the call, and Firehose is not at fault
		s.counters.retried.Add(countLines(failed))
		s.report(putErr, accepted)
	}
	return len(c.packs), failed, putErr, nil
}

// report counts and logs a call's error. A permanent error stops a batch, or a sink that is
// closing.
func (s *shipper) report(putErr *putError, accepted int) {
	before := s.lastError.Swap(putErr)
	if putErr == nil {
		if before != nil && before.kind == permanent { // the breaker may never have opened
			s.logs.recovered.Warn("Firehose takes records again")
		}
		return
	}
	s.counters.countError(putErr.name)
	switch {
	case putErr.kind == permanent && (s.batch || s.closing.Load()):
		s.stop(fmt.Errorf("cannot write to the Firehose stream %s: %w", s.stream.name, putErr))
	case putErr.kind == permanent:
		s.logs.permanent.Error("cannot write to Firehose: records stay in the spool until this is fixed, and requests are still served", "error", putErr)
	case accepted == 0:
		s.logs.transient.Warn("a call to Firehose failed: its records stay in the spool, and are sent again", "error", putErr)
	}
}

func countLines(packs [][]byte) (n int64) {
	for _, pack := range packs {
		n += int64(bytes.Count(pack, lineEnd))
	}
	return n
}
