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
	// Each worker holds one segment, and the SDK's two base64 copies of it during a
	// call. That is all the memory that shipping takes, however long Firehose is down.
	workers = 8

	// postponeFor is how long lines that cannot be shipped make way for the rest.
	postponeFor = 10 * time.Second
)

// A shipper moves lines from a spool to a stream.
type shipper struct {
	spool   *spool.Spool
	stream  *stream
	batch   bool
	window  *window
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]

	running context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	closing atomic.Bool

	lastTaken atomic.Pointer[time.Time]
	lastFault atomic.Pointer[fault] // nil once a call has gone well
	counts    counts
	alarms    struct{ lasting, passing, back, postponed, damaged, disk, slowStop *logs.Throttle }
}

func newShipper(from *spool.Spool, to *stream, o Options) *shipper {
	s := &shipper{spool: from, stream: to, batch: o.Batch, window: newWindow()}
	a := &s.alarms
	for _, alarm := range []**logs.Throttle{&a.lasting, &a.passing, &a.back, &a.postponed, &a.damaged, &a.disk, &a.slowStop} {
		*alarm = logs.NewThrottle(o.Logger.With("stream", to.name))
	}
	s.lastTaken.Store(new(time.Time))
	s.breaker = s.newBreaker()
	return s
}

// idle is how long ago Firehose last took anything.
func (s *shipper) idle() time.Duration { return time.Since(*s.lastTaken.Load()) }

func (s *shipper) start() {
	s.running, s.stop = context.WithCancelCause(context.Background())
	for range workers {
		s.workers.Go(func() { s.work(s.spool.Take) })
	}
	s.workers.Go(func() { s.work(s.spool.TakeTally) })
}

func (s *shipper) work(take func(context.Context) (*spool.Segment, error)) {
	for {
		segment, err := take(s.running)
		if err != nil {
			return
		}
		s.ship(segment)
	}
}

func (s *shipper) ship(segment *spool.Segment) {
	lines, missing, err := segment.Read()
	if err != nil {
		s.lastFault.Store(newFault("", err.Error()))
		s.alarms.disk.Warn("cannot read a file of the spool: it is tried again later", "error", err)
		s.spool.Return(segment, nil, postponeFor)
		return
	}
	if segment.Inherited || missing > 0 {
		var notes int
		if lines, notes = mend(lines, missing); notes > 0 {
			s.counts.damaged.Add(int64(notes))
			s.counts.lost.CompareAndSwap(false, !segment.Inherited)
			s.alarms.damaged.Warn("the spool has torn or lost records: the lake gets a note of each, which counts as unreadable", "records", notes)
		}
	}

	d := delivery{shipper: s, pending: slices.Collect(packs(lines)), most: maxCallPacks}
	if d.run(); len(d.pending) > 0 {
		s.spool.Return(segment, bytes.Join(d.pending, nil), postponeFor)
	} else if err := s.spool.Remove(segment); err != nil {
		s.alarms.disk.Warn("cannot delete what was shipped from the spool: a restart sends it again", "error", err)
	}
}

// call sends as many of packs as the window has room for. An error means that it
// sent none.
func (s *shipper) call(packs [][]byte, timeouts int) (sent int, failed [][]byte, why *fault, err error) {
	c, err := s.window.admit(s.running, packs)
	if err != nil {
		return 0, nil, nil, err
	}
	done, err := s.breaker.Allow()
	if err != nil {
		s.window.release(c)
		return 0, nil, nil, err
	}
	ctx, cancel := context.WithTimeout(s.running, c.deadline(timeouts))
	defer cancel()
	failed, why = s.stream.put(ctx, c.packs)

	taken := c.size
	for _, pack := range failed {
		taken -= len(pack)
	}
	if taken > 0 {
		s.lastTaken.Store(new(time.Now()))
	}
	s.window.settle(c, taken, ctx.Err() != nil)
	done(health(taken, why))
	s.counts.shipped.Add(countLines(c.packs) - countLines(failed))
	if s.running.Err() == nil { // or else the call was cut short, which says nothing of Firehose
		s.counts.retried.Add(countLines(failed))
		s.report(why, taken)
	}
	return len(c.packs), failed, why, nil
}

func (s *shipper) report(why *fault, taken int) {
	s.lastFault.Store(why)
	if why == nil {
		return
	}
	s.counts.fault(why.name)
	switch {
	case why.kind == lasting && (s.batch || s.closing.Load()):
		s.stop(fmt.Errorf("cannot write to the Firehose stream %s: %w", s.stream.name, why))
	case why.kind == lasting:
		s.alarms.lasting.Error("cannot write to Firehose: records stay in the spool until this is fixed, and requests are still served", "error", why)
	case taken == 0:
		s.alarms.passing.Warn("a call to Firehose failed: its records stay in the spool, and are sent again", "error", why)
	}
}

func countLines(packs [][]byte) (n int64) {
	for _, pack := range packs {
		n += int64(bytes.Count(pack, lineEnd))
	}
	return n
}
