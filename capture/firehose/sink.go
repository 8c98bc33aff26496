package firehose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/darkfork/darkfork/capture/firehose/internal/spool"
	"github.com/darkfork/darkfork/internal/shell"
)

// maxStall is how long a batch waits with nothing taken, unless it says otherwise.
const maxStall = time.Minute

type sink struct {
	*shipper
	dir         string
	giveUpAfter time.Duration

	greeted  sync.Once
	closed   sync.Once
	closeErr error
}

func (s *sink) Write(ctx context.Context, lines []byte) error {
	err := s.write(ctx, lines)
	if err != nil {
		s.counts.dropped.Add(int64(bytes.Count(lines, lineEnd)))
	}
	return err
}

func (s *sink) write(ctx context.Context, lines []byte) (err error) {
	if !s.batch {
		return s.spool.Append(pieces(lines))
	}
	if s.running.Err() != nil {
		return context.Cause(s.running)
	}
	gaveUp := s.await(ctx, func() bool {
		if err = s.spool.Append(pieces(lines)); !errors.Is(err, spool.ErrFull) {
			return true
		}
		s.spool.Hurry()
		return false
	})
	if gaveUp != nil {
		return gaveUp
	}
	return err
}

func (s *sink) WriteTally(_ context.Context, line []byte) error {
	// The first does not linger, so that a stream that cannot be written is heard of at start.
	defer s.greeted.Do(func() { s.spool.Hurry() })
	if s.spool.Append(pieces(line)) != nil {
		return s.spool.PutTally(line)
	}
	// A copy goes ahead of a backlog, or the lake would not know that it lacks those pairs.
	if s.spool.Backlog() {
		_ = s.spool.PutTally(line) // the tally is stored already
	}
	return nil
}

func (s *sink) Flush(ctx context.Context) error {
	if err := s.await(ctx, s.spool.Hurry()); err != nil {
		return err
	}
	if s.batch && s.counts.lost.Load() {
		return fmt.Errorf("something else cut or deleted files in the spool %s before they were shipped", s.dir)
	}
	return nil
}

// await returns nil once done reports true, which it asks whenever the spool changes.
func (s *sink) await(ctx context.Context, done func() bool) error {
	began := time.Now()
	for {
		changed := s.spool.Changed()
		if done() {
			return nil
		}
		var stalled <-chan time.Time
		if s.batch {
			bound := s.giveUpAfter
			if s.lastTaken.Load().IsZero() {
				bound = min(bound, maxStall)
			}
			left := bound - min(time.Since(began), s.idle())
			if left <= 0 {
				s.stop(fmt.Errorf("the stream %s has taken nothing for %.0f s", s.stream.name, bound.Seconds()))
			}
			stalled = time.After(left)
		}
		select {
		case <-changed:
		case <-stalled:
		case <-ctx.Done():
			return s.explain(fmt.Errorf("no more time to wait (%w)", ctx.Err()))
		case <-s.running.Done():
			return s.explain(context.Cause(s.running))
		}
	}
}

// explain adds to the end of a wait what it was waiting on.
func (s *sink) explain(err error) error {
	if _, named := errors.AsType[*fault](err); !named {
		if last := s.lastFault.Load(); last != nil {
			return fmt.Errorf("%w, after %w", err, last)
		}
	}
	return err
}

func (s *sink) Close(ctx context.Context) error {
	s.closed.Do(func() { s.closeErr = s.close(ctx) })
	return s.closeErr
}

func (s *sink) close(ctx context.Context) error {
	s.closing.Store(true)
	soon, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := s.Flush(soon)
	if err != nil {
		// This may take all the time there is, so what must not be cut short comes first.
		synced := s.spool.Sync()
		if !s.batch && s.running.Err() == nil {
			s.alarms.slowStop.Warn("still shipping the spool", "left", s.left(), "if_cut_short_run", s.flushCommand())
		}
		if err = s.Flush(ctx); err != nil {
			err = errors.Join(err, synced)
		}
	}
	s.stop(errors.New("the sink is closed"))
	s.workers.Wait()
	if empty := s.spool.Hurry(); err != nil && !empty() {
		err = fmt.Errorf("%w; %s of records stay in the spool, and this ships them: %s", err, s.left(), s.flushCommand())
	}
	return errors.Join(err, s.spool.Close())
}

func (s *sink) left() string { return humanize.IBytes(uint64(s.spool.Size())) }

func (s *sink) flushCommand() string {
	return shell.Command("darkfork", "flush", "--spool", s.dir, "--firehose", s.stream.name)
}
