// Package calls stores a lake's call records until it is known which pairs fail, and matches
// the calls of one leg with those of another.
package calls

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/capture"
)

const (
	// Calls beyond this many bytes spill to a temporary file.
	maxBuffered = 16 << 20

	// If a pair has more calls or more bytes of calls than this, none of them is compared.
	// Comparing only some would report the others as missing.
	maxCallsPerPair = 1000
	maxBytesPerPair = 64 << 20
)

// A Store collects calls from any number of goroutines, and afterwards looks them up by
// pair. Its index takes 24 bytes of memory for each call. The zero Store is empty.
type Store struct {
	mu      sync.Mutex
	entries []entry
	buffer  []byte
	file    *os.File
	written int64
	sorted  bool
	err     error
}

type entry struct {
	pair         uint64
	offset, size int64
}

// Add stores a call's line under the id of its pair.
func (s *Store) Add(pair, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.buffer)+len(line) > maxBuffered && s.err == nil {
		s.err = s.spill()
	}
	if s.err == nil {
		s.entries = append(s.entries, entry{xxhash.Sum64String(pair), s.written + int64(len(s.buffer)), int64(len(line))})
		s.buffer = append(s.buffer, line...)
	}
}

func (s *Store) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "darkfork-calls-")
		if err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a crash leaves no file; where an open file cannot be removed, Close does it
	}
	_, err = s.file.Write(s.buffer)
	s.written += int64(len(s.buffer))
	s.buffer = s.buffer[:0]
	return err
}

// Empty reports whether the store has no calls, or has failed.
func (s *Store) Empty() bool { return len(s.entries) == 0 || s.err != nil }

// Err returns the error from writing or reading the temporary file, if any.
func (s *Store) Err() error { return s.err }

// ForPair returns the calls of a pair, in the order in which they were made.
func (s *Store) ForPair(pair string) []capture.Record {
	var found []capture.Record
	for _, e := range s.entriesOf(xxhash.Sum64String(pair)) {
		var line []byte
		if from := e.offset - s.written; from >= 0 {
			line = s.buffer[from : from+e.size]
		} else {
			line = make([]byte, e.size)
			if _, err := s.file.ReadAt(line, e.offset); err != nil {
				s.mu.Lock()
				s.err = err
				s.mu.Unlock()
				return nil
			}
		}
		if r, _ := capture.ParseRecord(string(line)); r.Call != nil && r.Call.Pair == pair { // it has been parsed once already
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b capture.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return found
}

func (s *Store) entriesOf(pair uint64) []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	byPair := func(a, b entry) int { return cmp.Compare(a.pair, b.pair) }
	if !s.sorted {
		slices.SortFunc(s.entries, byPair)
		s.sorted = true
	}
	from, _ := slices.BinarySearchFunc(s.entries, entry{pair: pair}, byPair)
	to, size := from, int64(0)
	for ; to < len(s.entries) && s.entries[to].pair == pair; to++ {
		size += s.entries[to].size
	}
	if s.err != nil || to-from > maxCallsPerPair || size > maxBytesPerPair {
		return nil
	}
	return s.entries[from:to]
}

// Close removes the temporary file, if there is one.
func (s *Store) Close() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		_ = os.Remove(s.file.Name())
	}
}
