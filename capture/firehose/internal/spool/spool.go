// Package spool is a bounded queue of lines on disk. docs/firehose.md describes
// its format.
//
// A segment is one file, about the size of one call to Firehose, and is deleted when
// its lines have been accepted. So there is no cursor to keep in sync with the files,
// and a restart resends only what was in flight.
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

// segmentSize is the size limit of a file, unless a single chunk is larger.
const segmentSize = 1_280_000

// ErrFull means that the lines do not fit now, but will once others have been removed.
var ErrFull = errors.New("the spool is full")

var errClosed = errors.New("the spool is closed")

// A Spool is safe for concurrent use.
type Spool struct {
	dir   string
	limit int64
	lock  *flock.Flock // held from a successful Open until Close

	// These are read without mu, which may be held during a write to a stuck disk.
	size   atomic.Int64
	oldest atomic.Pointer[time.Time]

	mu       sync.Mutex
	segments []*Segment // oldest first
	open     *Segment   // the segment being appended to, if any
	file     *os.File   // the open segment's file
	slot     *Segment   // the tally that is in the slot, if any
	serial   int64      // the newest segment's serial number
	changed  chan struct{}
	closed   bool
}

// A Segment is a run of whole lines: one file, or the tally in the slot.
type Segment struct {
	// Inherited reports that an earlier process wrote the lines, so a crash may have corrupted
	// them.
	Inherited bool

	path    string
	tally   []byte // set instead of path for a tally from the slot
	serial  int64
	size    int64
	created time.Time
	due     time.Time // Take does not return it before this time
	taken   bool      // between Take and Remove or Return
}

// Size returns the bytes of all lines, not counting a tally in the slot.
func (s *Spool) Size() int64 { return s.size.Load() }

// Age returns how long the oldest line has waited.
func (s *Spool) Age() time.Duration {
	if created := s.oldest.Load(); created != nil {
		return max(0, time.Since(*created))
	}
	return 0
}

// HasBacklog reports whether any segment, waiting or in flight, is ahead of the open one.
func (s *Spool) HasBacklog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.segments, func(seg *Segment) bool { return seg != s.open && seg.tally == nil })
}

// Changed returns a channel that is closed the next time that lines are added or removed.
func (s *Spool) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// notify updates the oldest segment's time, and wakes the goroutines that wait on Changed.
func (s *Spool) notify() {
	if len(s.segments) > 0 {
		s.oldest.Store(&s.segments[0].created)
	} else {
		s.oldest.Store(nil)
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// Append opens the spool if necessary, and stores all the chunks, or none if it returns an
// error. Each chunk must be whole lines. It iterates over chunks twice.
func (s *Spool) Append(chunks iter.Seq[[]byte]) error {
	var size int64
	for chunk := range chunks {
		size += int64(len(chunk))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := s.openFolder(); {
	case err != nil:
		return err
	case size > s.limit:
		return fmt.Errorf("%s of records can never fit in a spool of %s: raise spool_size", humanize.IBytes(uint64(size)), humanize.IBytes(uint64(s.limit)))
	case s.Size()+size > s.limit:
		return ErrFull
	}

	count, last := len(s.segments), s.open
	var lastSize int64
	if last != nil {
		lastSize = last.size
	}
	for chunk := range chunks {
		if err := s.write(chunk); err != nil {
			s.rollBack(count, last, lastSize)
			if errors.Is(err, syscall.ENOSPC) && s.Size() > 0 {
				return fmt.Errorf("%w: %w", ErrFull, err)
			}
			return err
		}
	}
	s.size.Add(size)
	s.notify()
	return nil
}

// rollBack undoes a failed Append. Before it there were count segments, and last was open with
// size bytes. If truncating last fails too, no harm is done: it is sealed, and Read stops at
// size.
func (s *Spool) rollBack(count int, last *Segment, size int64) {
	s.seal()
	for _, seg := range s.segments[count:] {
		_ = os.Remove(seg.path)
	}
	s.segments = slices.Delete(s.segments, count, len(s.segments))
	if last != nil {
		last.size = size
		_ = os.Truncate(last.path, size)
		s.notify()
	}
}

func (s *Spool) write(chunk []byte) error {
	if s.open != nil && s.open.size+int64(len(chunk)) > segmentSize {
		s.seal()
	}
	if s.open == nil {
		file, err := os.OpenFile(s.newPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		s.open = s.add(&Segment{path: file.Name()})
		s.file = file
	}
	s.open.size += int64(len(chunk))
	s.open.due = s.open.created.Add(linger(s.open.size))
	_, err := s.file.Write(chunk)
	return err
}

func (s *Spool) add(seg *Segment) *Segment {
	s.serial++
	seg.serial = s.serial
	seg.created = time.Now()
	s.segments = append(s.segments, seg)
	return seg
}

// seal closes the open segment, and makes it due at once.
func (s *Spool) seal() {
	if s.open != nil {
		_ = s.file.Close() // if this loses data, Read reports the missing bytes
		s.open.due = time.Time{}
		s.open, s.file = nil, nil
	}
}
