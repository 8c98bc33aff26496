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

// defaultGiveUpAfter also caps the wait for a stream that has never accepted anything.
const defaultGiveUpAfter = time.Minute

// A sink implements capture.Sink: it appends lines to the spool, which its shipper empties.
type sink struct {
	*shipper
	dir         string
	giveUpAfter time.Duration

	firstTally sync.Once
	closeOnce  sync.Once
	closeErr   error
}

func (s *sink) Write(ctx context.Context, lines []byte) error {
	err := s.write(ctx, lines)
	if err != nil {
		s.counters.dropped.Add(int64(bytes.Count(lines, lineEnd)))
	}
	return err
}

func (s *sink) write(ctx context.Context, lines []byte) (err error) {
	if !s.batch {
		return s.spool.Append(spoolChunks(lines))
	}
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	waitErr := s.waitUntil(ctx, func() bool {
		if err = s.spool.Append(spoolChunks(lines)); !errors.Is(err, spool.ErrFull) {
			return true
		}
		s.spool.Expedite()
		return false
	})
	if waitErr != nil {
		return waitErr
	}
	return err
}

func (s *sink) WriteTally(_ context.Context, line []byte) error {
	// Send the first tally without lingering, so that an unwritable stream is logged at
	// startup.
	defer s.firstTally.Do(func() { s.spool.Expedite() })
	if s.spool.Append(spoolChunks(line)) != nil {
		return s.spool.PutTally(line)
	}
	// Send a copy ahead of the backlog. Otherwise the lake would not show that those pairs are
	// missing.
	if s.spool.HasBacklog() {
		_ = s.spool.PutTally(line) // the tally is stored already
	}
	return nil
}

func (s *sink) Flush(ctx context.Context) error {
	if err := s.waitUntil(ctx, s.spool.Expedite()); err != nil {
		return err
	}
	if s.batch && s.counters.lost.Load() {
		return fmt.Errorf("something else cut or deleted files in the spool %s before they were shipped", s.dir)
	}
	return nil
}

// waitUntil calls done whenever the spool changes, and returns nil once it reports true.
func (s *sink) waitUntil(ctx context.Context, done func() bool) error {
	began := time.Now()
	for {
		changed := s.spool.Changed()
		if done() {
			return nil
		}
		var stalled <-chan time.Time
		if s.batch {
			limit := s.giveUpAfter
			if s.lastAccepted.Load().IsZero() {
				limit = min(limit, defaultGiveUpAfter)
			}
			left := limit - min(time.Since(began), s.idle())
			if left <= 0 {
				s.stop(fmt.Errorf("the stream %s has taken nothing for %.0f s", s.stream.name, limit.Seconds()))
			}
			stalled = time.After(left)
		}
		select {
		case <-changed:
		case <-stalled:
		case <-ctx.Done():
			return s.withLastError(fmt.Errorf("no more time to wait (%w)", ctx.Err()))
		case <-s.ctx.Done():
			return s.withLastError(context.Cause(s.ctx))
		}
	}
}

// withLastError adds the last Firehose error to err, to show why a wait did not succeed.
func (s *sink) withLastError(err error) error {
	if _, isPutError := errors.AsType[*putError](err); !isPutError {
		if last := s.lastError.Load(); last != nil {
			return fmt.Errorf("%w, after %w", err, last)
		}
	}
	return err
}

func (s *sink) Close(ctx context.Context) error {
	s.closeOnce.Do(func() { s.closeErr = s.close(ctx) })
	return s.closeErr
}

func (s *sink) close(ctx context.Context) error {
	s.closing.Store(true)
	// A spool that cannot be opened holds nothing of this sink's, whose writes have all said why.
	opened := s.spool.Open() == nil
	shortCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := s.Flush(shortCtx)
	switch {
	case err != nil && !opened:
		err = s.Flush(ctx) // the last tally, which is in memory
	case err != nil:
		// The second Flush may use up the rest of ctx, so sync and log first.
		syncErr := s.spool.Sync()
		if !s.batch && s.ctx.Err() == nil {
			s.logs.slowStop.Warn("still shipping the spool", "left", s.spoolSizeText(), "if_cut_short_run", s.flushCommand())
		}
		if err = s.Flush(ctx); err != nil {
			err = errors.Join(err, syncErr)
		}
	}
	s.stop(errors.New("the sink is closed"))
	s.workers.Wait()
	if empty := s.spool.Expedite(); err != nil && opened && !empty() {
		err = fmt.Errorf("%w; %s of records stay in the spool, and this ships them: %s", err, s.spoolSizeText(), s.flushCommand())
	}
	return errors.Join(err, s.spool.Close())
}

func (s *sink) spoolSizeText() string { return humanize.IBytes(uint64(s.spool.Size())) }

func (s *sink) flushCommand() string {
	return shell.Command("darkfork", "flush", "--spool", s.dir, "--firehose", s.stream.name)
}
