// Package calls keeps a lake's call records, and a stub of each pair, until the whole lake has been
// read. It also matches the calls of one leg with those of another.
package calls

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/spill"
)

const (
	// Calls beyond this many bytes spill to a temporary file.
	maxBuffered = 16 << 20

	// If a pair has more calls or more bytes of calls than this, none of them is compared.
	// Comparing only some would report the others as missing.
	maxCallsPerPair = 1000
	maxBytesPerPair = 64 << 20
)

// A Store collects calls and looks them up by pair, for any number of goroutines.
// Its index takes 24 bytes of memory for each call. The zero Store is empty.
type Store struct {
	mu      sync.Mutex
	entries []entry
	lines   spill.Text
	sorted  int // how many of the entries are sorted by pair
	err     error
}

type entry struct {
	pair   uint64
	offset int64
	size   int32
	judged bool
	write  bool // at a tap that plays answers back
}

// isJudged reports whether a verdict rests on a call at a tap that plays answers back. It does on a write, and on a
// read of the test path whose answer was lost or was for other ids, or that the tap kept waiting.
func isJudged(r *capture.Record) bool {
	c := r.Call
	return c.Playback != "" && (r.Write || c.Leg == "test" && (c.Playback == capture.Lost || c.PlayedFor != "" || c.Held.For > 0))
}

// Add stores a call's line under the id of its pair.
func (s *Store) Add(r *capture.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	at, err := spill.Append(&s.lines, r.Line, maxBuffered)
	s.entries, s.err = append(s.entries, entry{xxhash.Sum64String(r.Call.Pair), at.Offset, at.Size, isJudged(r), r.Write && r.Call.Playback != ""}), err
}

// Empty reports whether the store has no calls, or has failed.
func (s *Store) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.entries) == 0 || s.err != nil
}

// Err returns the error from writing or reading the temporary file, if any.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Count returns how many calls of a pair the store has.
func (s *Store) Count(pair string) int { return len(s.entriesOf(pair)) }

// ForPair returns the calls of a pair, in the order in which they were made.
func (s *Store) ForPair(pair string) []capture.Record {
	found, _ := s.load(pair, s.entriesOf(pair))
	return found
}

// Judged is like ForPair, for the calls that a verdict rests on. Only they count against the bounds. ok is false
// if they are over those.
func (s *Store) Judged(pair string) (found []capture.Record, ok bool) {
	return s.load(pair, slices.DeleteFunc(s.entriesOf(pair), func(e entry) bool { return !e.judged }))
}

// HasWrites reports whether a pair made a write at a tap that plays answers back.
func (s *Store) HasWrites(pair string) bool {
	return slices.ContainsFunc(s.entriesOf(pair), func(e entry) bool { return e.write })
}

// JudgedLines yields the lines of all calls that a verdict rests on. No call may be added meanwhile.
func (s *Store) JudgedLines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range s.entries {
			if !e.judged || s.err != nil {
				continue
			}
			if line, ok := s.line(e); !ok || !yield(line) {
				return
			}
		}
	}
}

func (s *Store) load(pair string, entries []entry) (found []capture.Record, ok bool) {
	size := 0
	for _, e := range entries {
		size += int(e.size)
	}
	if len(entries) > maxCallsPerPair || size > maxBytesPerPair {
		return nil, false
	}
	for _, e := range entries {
		line, ok := s.line(e)
		if !ok {
			return nil, false
		}
		if r, _ := capture.ParseRecord(line); r.Call != nil && r.Call.Pair == pair { // it has been parsed once already
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b capture.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return found, true
}

func (s *Store) line(e entry) (line string, ok bool) {
	text, err := s.lines.Read(spill.Span{Offset: e.offset, Size: e.size})
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
	}
	return string(text), err == nil
}

func (s *Store) entriesOf(id string) []entry {
	pair := xxhash.Sum64String(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil
	}
	s.sort()
	from, _ := slices.BinarySearchFunc(s.entries, entry{pair: pair}, byPair)
	to := from
	for to < len(s.entries) && s.entries[to].pair == pair {
		to++
	}
	return slices.Clone(s.entries[from:to])
}

func byPair(a, b entry) int { return cmp.Compare(a.pair, b.pair) }

// sort sorts the new entries, and merges them into the others from the end.
func (s *Store) sort() {
	old, added := s.entries[:s.sorted], s.entries[s.sorted:]
	slices.SortFunc(added, byPair)
	if s.sorted = len(s.entries); len(old) == 0 {
		return
	}
	for added = slices.Clone(added); len(added) > 0; added = added[:len(added)-1] {
		e := added[len(added)-1]
		at, _ := slices.BinarySearchFunc(old, e, byPair)
		copy(s.entries[at+len(added):], old[at:])
		s.entries[at+len(added)-1], old = e, old[:at]
	}
}

// Close removes the temporary file, if there is one.
func (s *Store) Close() { s.lines.Close() }
