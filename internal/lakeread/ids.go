package lakeread

import (
	"encoding/binary"
	"hash/maphash"
)

// An idSet stores ids as 96-bit hashes. Among a billion ids, the chance of any collision is
// below one in a hundred billion.
type idSet struct {
	seeds [2]maphash.Seed
	known map[[12]byte]struct{}
}

func newIDSet() *idSet {
	return &idSet{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[[12]byte]struct{}{}}
}

func (s *idSet) hash(kind, id string) (hash [12]byte) {
	key := [2]string{kind, id}
	binary.LittleEndian.PutUint64(hash[:], maphash.Comparable(s.seeds[0], key))
	binary.LittleEndian.PutUint64(hash[4:], maphash.Comparable(s.seeds[1], key))
	return hash
}

func (s *idSet) hasPair(id string) bool {
	_, known := s.known[s.hash("pair", id)]
	return known
}

// dedupe moves the records in b.Records[from:] whose ids were seen before to b.Repeats.
func (s *idSet) dedupe(b *Batch, from int) {
	fresh := b.Records[:from]
	for i := from; i < len(b.Records); i++ {
		r := &b.Records[i]
		before := len(s.known)
		s.known[s.hash(r.Kind, r.ID)] = struct{}{}
		if len(s.known) > before {
			fresh = append(fresh, *r)
		} else {
			b.Repeats = append(b.Repeats, *r)
		}
	}
	b.Records = fresh
}
