package score

import (
	"encoding/binary"
	"iter"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

// A Stub is what it takes to amend the score of a pair, once the calls that it made are known.
type Stub struct {
	Run               RunID
	ID, Client, Route string
	Time, End         time.Time // when its request arrived, and about when its legs had ended
	TestMS            float64   // as counted in its route's latencies; 0 if it is not

	Compared, Over, Succeeded, Served, TestServed bool
	// Repeat says that a replay made the pair again, so that only its causes were added.
	Repeat bool

	Minted string // as in the record
	Line   string // the whole record, if its client is being explained
	causes string // the hash of each Place at which it is over the threshold
}

const hashSize = 8

// hash tells apart the places of one route.
func (p *Place) hash() uint64 {
	return xxhash.Sum64String(p.Path) + 3*xxhash.Sum64String(p.Kind) + 5*xxhash.Sum64String(p.Statuses)
}

// hasCause reports whether the pair was over the threshold at a place.
func (s *Stub) hasCause(p *Place) bool {
	var hash [hashSize]byte
	binary.LittleEndian.PutUint64(hash[:], p.hash())
	for rest := s.causes; rest != "" && p.Route == s.Route; rest = rest[hashSize:] {
		if rest[:hashSize] == string(hash[:]) {
			return true
		}
	}
	return false
}

// IsCompared reports whether the pair's answers were compared.
func (p *Pair) IsCompared() bool { return !p.Ignored && !p.Revalidated && p.Uncompared == "" }

// AppendStub appends the encoded Stub of a pair to a block. Only the same build can read it.
func AppendStub(block []byte, p *Pair, repeat bool, minted, line string) []byte {
	var flags uint64
	for i, set := range [...]bool{p.IsCompared(), p.Over, p.Succeeded, p.Served, p.TestServed, repeat} {
		if set {
			flags |= 1 << i
		}
	}
	causes := 0
	for i := range p.Findings {
		if p.Findings[i].Class == delta.Over {
			causes++
		}
	}
	var testMS float64
	if p.ProdMS > 0 && !repeat && !p.Revalidated {
		testMS = p.TestMS
	}
	for _, n := range [...]uint64{flags, uint64(p.Time.UnixMilli()), uint64(p.ProdMS + p.TestMS), math.Float64bits(testMS)} {
		block = binary.AppendUvarint(block, n)
	}
	for _, text := range [...]string{p.Run.Name, p.Run.Source, p.ID, p.Client, *p.Route, minted, line} {
		block = append(binary.AppendUvarint(block, uint64(len(text))), text...)
	}
	block = binary.AppendUvarint(block, uint64(causes*hashSize))
	for i := range p.Findings {
		if f := &p.Findings[i]; f.Class == delta.Over {
			block = binary.LittleEndian.AppendUint64(block, f.Place.hash())
		}
	}
	return block
}

// Stubs yields each Stub of a block, and its encoding. The Stub is valid until the next, and shares the block's memory.
func Stubs(block string) iter.Seq2[*Stub, string] {
	return func(yield func(*Stub, string) bool) {
		number := func() uint64 {
			n, size := binary.Uvarint([]byte(block[:min(len(block), binary.MaxVarintLen64)]))
			block = block[size:]
			return n
		}
		var s Stub
		for block != "" {
			start := block
			flags := number()
			for i, flag := range [...]*bool{&s.Compared, &s.Over, &s.Succeeded, &s.Served, &s.TestServed, &s.Repeat} {
				*flag = flags&(1<<i) != 0
			}
			s.Time = time.UnixMilli(int64(number()))
			s.End = s.Time.Add(time.Duration(number()) * time.Millisecond)
			s.TestMS = math.Float64frombits(number())
			for _, text := range [...]*string{&s.Run.Name, &s.Run.Source, &s.ID, &s.Client, &s.Route, &s.Minted, &s.Line, &s.causes} {
				size := number()
				*text, block = block[:size], block[size:]
			}
			if !yield(&s, start[:len(start)-len(block)]) {
				return
			}
		}
	}
}
