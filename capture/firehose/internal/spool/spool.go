// Package spool is a bounded queue of lines on disk. docs/firehose.md describes
// its format.
//
// A segment is one file and about one call to Firehose, and is deleted when its
// lines have been taken. So there is no cursor to keep in step with the files, and
// a restart sends again only what was in flight.
package spool

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
)

// segmentSize bounds a file, unless one piece alone is larger.
const segmentSize = 1_280_000

// ErrFull says that lines will fit once others have left.
var ErrFull = errors.New("the spool is full")

var errClosed = errors.New("the spool is closed")

// A Spool is safe for concurrent use.
type Spool struct {
	dir   string
	limit int64
	lock  *flock.Flock

	// These are read without mu, which a stuck disk can hold.
	size   atomic.Int64
	oldest atomic.Pointer[time.Time]

	mu       sync.Mutex
	segments []*Segment // oldest first
	open     *Segment   // the one that grows, if any
	file     *os.File   // open's
	slot     *Segment   // the tally that is in the slot, if any
	serial   int64      // of the newest segment
	changed  chan struct{}
	closed   bool
}

// A Segment is some whole lines.
type Segment struct {
	// Inherited says that another process wrote the lines, so a crash may have torn them.
	Inherited bool

	path   string
	tally  []byte // in place of a path
	serial int64
	size   int64
	since  time.Time
	due    time.Time // it is not handed out before
	out    bool
}

// Size is the bytes of all lines, but for a tally in the slot.
func (s *Spool) Size() int64 { return s.size.Load() }

// Age is how long the oldest line has waited.
func (s *Spool) Age() time.Duration {
	if since := s.oldest.Load(); since != nil {
		return max(0, time.Since(*since))
	}
	return 0
}

// Backlog reports whether the newest lines have others ahead of them, waiting or on their way.
func (s *Spool) Backlog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.segments, func(g *Segment) bool { return g != s.open && g.tally == nil })
}

// Changed returns a channel that is closed when lines next come or go.
func (s *Spool) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Spool) announce() {
	if len(s.segments) > 0 {
		s.oldest.Store(&s.segments[0].since)
	} else {
		s.oldest.Store(nil)
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// Append stores all the pieces or, on an error, none. Each is whole lines. It
// ranges over them twice.
func (s *Spool) Append(pieces iter.Seq[[]byte]) error {
	var size int64
	for piece := range pieces {
		size += int64(len(piece))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return errClosed
	case size > s.limit:
		return fmt.Errorf("%s of records can never fit in a spool of %s: raise spool_size", humanize.IBytes(uint64(size)), humanize.IBytes(uint64(s.limit)))
	case s.Size()+size > s.limit:
		return ErrFull
	}

	count, last, lastSize := len(s.segments), s.open, int64(0)
	if last != nil {
		lastSize = last.size
	}
	for piece := range pieces {
		if err := s.write(piece); err != nil {
			s.takeBack(count, last, lastSize)
			if errors.Is(err, syscall.ENOSPC) && s.Size() > 0 {
				return fmt.Errorf("%w: %w", ErrFull, err)
			}
			return err
		}
	}
	s.size.Add(size)
	s.announce()
	return nil
}

// takeBack returns to count segments, of which last was open and had size bytes.
// Should the disk refuse that too, last is sealed, and Read stops at its size.
func (s *Spool) takeBack(count int, last *Segment, size int64) {
	s.seal()
	for _, g := range s.segments[count:] {
		_ = os.Remove(g.path)
	}
	s.segments = slices.Delete(s.segments, count, len(s.segments))
	if last != nil {
		last.size = size
		_ = os.Truncate(last.path, size)
		s.announce()
	}
}

func (s *Spool) write(piece []byte) error {
	if s.open != nil && s.open.size+int64(len(piece)) > segmentSize {
		s.seal()
	}
	if s.open == nil {
		file, err := os.OpenFile(s.newPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		s.open, s.file = s.add(&Segment{path: file.Name()}), file
	}
	s.open.size += int64(len(piece))
	s.open.due = s.open.since.Add(linger(s.open.size))
	_, err := s.file.Write(piece)
	return err
}

func (s *Spool) add(g *Segment) *Segment {
	s.serial++
	g.serial, g.since = s.serial, time.Now()
	s.segments = append(s.segments, g)
	return g
}

// seal ends the open segment, which is then due.
func (s *Spool) seal() {
	if s.open != nil {
		_ = s.file.Close() // if that lost lines, the reader finds the file short
		s.open.due = time.Time{}
		s.open, s.file = nil, nil
	}
}
