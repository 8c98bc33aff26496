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

// linger returns how long a segment of this size waits for more lines. Firehose bills in steps
// of 5 KB, so from ten steps on, rounding up wastes less than a tenth.
func linger(size int64) time.Duration {
	if size >= 10*5120 {
		return time.Second
	}
	return 5 * time.Second
}

// Expedite makes lingering lines due at once. The function that it returns reports whether
// everything now in the spool has since been removed.
func (s *Spool) Expedite() (drained func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil || s.slot != nil && !s.slot.due.IsZero() {
		s.seal()
		if s.slot != nil {
			s.slot.due = time.Time{}
		}
		s.notify()
	}
	newest := s.serial
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.segments) == 0 || s.segments[0].serial > newest
	}
}

// Take waits until a segment is due, and returns the oldest such. The caller must pass it to
// Remove or Return exactly once.
func (s *Spool) Take(ctx context.Context) (*Segment, error) { return s.take(ctx, false) }

// TakeTally is like Take, for the slot, so that a tally does not wait behind the lines that it
// counts.
func (s *Spool) TakeTally(ctx context.Context) (*Segment, error) { return s.take(ctx, true) }

func (s *Spool) take(ctx context.Context, tally bool) (*Segment, error) {
	for ctx.Err() == nil {
		changed := s.Changed()
		seg, wait := s.next(tally)
		if seg != nil {
			return seg, nil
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
	ready := func(seg *Segment) bool {
		if seg.taken || (seg.tally != nil) != tally {
			return false
		}
		left := time.Until(seg.due)
		wait = min(wait, left)
		return left <= 0
	}
	i := slices.IndexFunc(s.segments, ready)
	if i < 0 {
		return nil, wait
	}
	seg := s.segments[i]
	if seg == s.open {
		s.seal()
	}
	seg.taken = true
	return seg, 0
}

// Read returns the lines of a segment that has been taken, and how many bytes
// are missing because something else cut or deleted its file.
func (seg *Segment) Read() (lines []byte, missing int, err error) {
	if seg.tally != nil {
		return seg.tally, 0, nil
	}
	file, err := os.Open(seg.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, int(seg.size), nil
	} else if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	lines = make([]byte, seg.size)
	n, err := io.ReadFull(file, lines)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return lines[:n], len(lines) - n, err
}

// Remove deletes a segment whose lines have been delivered. If it fails, the next process will
// send them again.
func (s *Spool) Remove(seg *Segment) (err error) {
	if seg.tally == nil {
		if err = os.Remove(seg.path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if seg == s.slot {
		s.slot = nil
		err = s.writeSlot(nil)
	}
	s.segments = slices.DeleteFunc(s.segments, func(other *Segment) bool { return other == seg })
	s.size.Add(-seg.size)
	s.notify()
	return err
}

// Return puts a segment back, to become due again after the given delay. If rest is not nil,
// it holds the lines that are still unsent, and replaces the segment's content.
func (s *Spool) Return(seg *Segment, rest []byte, delay time.Duration) {
	// If the shorter file cannot be written, the whole segment is sent again.
	shortened := rest != nil && int64(len(rest)) < seg.size && s.replace(seg, rest) == nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if shortened {
		s.size.Add(int64(len(rest)) - seg.size)
		seg.size = int64(len(rest))
	}
	if seg.tally != nil && seg != s.slot { // a newer tally has replaced it
		s.segments = slices.DeleteFunc(s.segments, func(other *Segment) bool { return other == seg })
	}
	seg.taken = false
	seg.due = time.Now().Add(delay)
	s.notify()
}

// replace rewrites a segment's file. The temporary file is named like a segment, so a crash
// before the rename causes duplicates, but leaves no orphaned file.
func (s *Spool) replace(seg *Segment, lines []byte) error {
	file, err := os.OpenFile(s.newPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), seg.path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
