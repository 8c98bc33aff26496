package lakeread

import (
	"encoding/binary"
	"hash/maphash"
)

// An idSet remembers ids as 96-bit hashes. Among a billion ids, the chance that
// any two are mistaken for each other is below one in a hundred billion.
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

// sift moves the records of b that were met before to its Repeats. It leaves be
// the first from of them.
func (s *idSet) sift(b *Batch, from int) {
	fresh := b.Records[:from]
	for i := from; i < len(b.Records); i++ {
		r := &b.Records[i]
		before := len(s.known)
		if s.known[s.hash(r.Kind, r.ID)] = struct{}{}; len(s.known) > before {
			fresh = append(fresh, *r)
		} else {
			b.Repeats = append(b.Repeats, *r)
		}
	}
	b.Records = fresh
}
