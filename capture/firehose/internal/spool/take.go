package spool

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// linger is how long lines wait for company. Firehose bills in steps of 5 KB, so
// from ten steps on less than a tenth is wasted.
func linger(size int64) time.Duration {
	if size >= 10*5120 {
		return time.Second
	}
	return 5 * time.Second
}

// Hurry cuts the linger short. The function that it returns reports whether all
// that is in the spool now has left.
func (s *Spool) Hurry() (gone func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil || s.slot != nil && !s.slot.due.IsZero() {
		s.seal()
		if s.slot != nil {
			s.slot.due = time.Time{}
		}
		s.announce()
	}
	newest := s.serial
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.segments) == 0 || s.segments[0].serial > newest
	}
}

// Take waits for a segment that is due, and hands out the oldest. The caller owes
// it one Remove or one Return.
func (s *Spool) Take(ctx context.Context) (*Segment, error) { return s.take(ctx, false) }

// TakeTally is Take for the slot, so that a tally need not wait behind the lines
// that it counts.
func (s *Spool) TakeTally(ctx context.Context) (*Segment, error) { return s.take(ctx, true) }

func (s *Spool) take(ctx context.Context, tally bool) (*Segment, error) {
	for ctx.Err() == nil {
		changed := s.Changed()
		g, wait := s.next(tally)
		if g != nil {
			return g, nil
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (s *Spool) next(tally bool) (_ *Segment, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait = time.Hour
	ready := func(g *Segment) bool {
		if g.out || (g.tally != nil) != tally {
			return false
		}
		left := time.Until(g.due)
		wait = min(wait, left)
		return left <= 0
	}
	i := slices.IndexFunc(s.segments, ready)
	if i < 0 {
		return nil, wait
	}
	g := s.segments[i]
	if g == s.open {
		s.seal()
	}
	g.out = true
	return g, 0
}

// Read returns the lines of a segment that has been taken, and how many bytes
// are missing because something else cut or deleted its file.
func (g *Segment) Read() (lines []byte, missing int, err error) {
	if g.tally != nil {
		return g.tally, 0, nil
	}
	file, err := os.Open(g.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, int(g.size), nil
	} else if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	lines = make([]byte, g.size)
	n, err := io.ReadFull(file, lines)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return lines[:n], len(lines) - n, err
}

// Remove deletes a segment whose lines are safe elsewhere. After an error, the
// next process will send them again.
func (s *Spool) Remove(g *Segment) (err error) {
	if g.tally == nil {
		if err = os.Remove(g.path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g == s.slot {
		s.slot, err = nil, s.writeSlot(nil)
	}
	s.segments = slices.DeleteFunc(s.segments, func(other *Segment) bool { return other == g })
	s.size.Add(-g.size)
	s.announce()
	return err
}

// Return gives a segment back, to be handed out again after a while. If rest is
// not nil, it is all of its lines that are still to be sent.
func (s *Spool) Return(g *Segment, rest []byte, after time.Duration) {
	// If the disk has no room for the shorter file, the rest go again with the others.
	shortened := rest != nil && int64(len(rest)) < g.size && s.replace(g, rest) == nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if shortened {
		s.size.Add(int64(len(rest)) - g.size)
		g.size = int64(len(rest))
	}
	if g.tally != nil && g != s.slot { // a newer one stands for it
		s.segments = slices.DeleteFunc(s.segments, func(other *Segment) bool { return other == g })
	}
	g.out, g.due = false, time.Now().Add(after)
	s.announce()
}

// replace names its draft as a segment, so that a crash before the rename costs
// duplicates and leaves no file that nobody reads.
func (s *Spool) replace(g *Segment, lines []byte) error {
	file, err := os.OpenFile(s.newPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), g.path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
