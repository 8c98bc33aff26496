package clients

import "hash/maphash"

// An idSet detects duplicate ids by 64-bit hash, in under half the memory of a map. Among
// 1,500,000 ids, two hashes collide in one read out of 16 million, which is also the chance
// that two tokens collide. The second id is then reported as a repeat.
type idSet struct {
	seed  maphash.Seed
	slots []uint64 // open addressing; 0 is free
	used  int
}

// add reports whether id is new.
func (s *idSet) add(id string) bool {
	if s.slots == nil {
		s.seed = maphash.MakeSeed()
		s.slots = make([]uint64, 1024)
	}
	if s.used >= len(s.slots)/8*7 {
		old := s.slots
		s.slots = make([]uint64, 2*len(old))
		s.used = 0
		for _, hash := range old {
			if hash != 0 {
				s.put(hash)
			}
		}
	}
	return s.put(max(1, maphash.String(s.seed, id)))
}

func (s *idSet) put(hash uint64) bool {
	for i := hash; ; i++ {
		switch slot := &s.slots[i&uint64(len(s.slots)-1)]; *slot {
		case hash:
			return false
		case 0:
			*slot = hash
			s.used++
			return true
		}
	}
}
