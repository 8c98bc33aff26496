package translate

import "sync/atomic"

// A hashSet remembers hashes in a fixed space, where a new one may push out an old one. It takes no
// memory until the first is added, and is safe for concurrent use.
type hashSet struct {
	size  uint64 // in slots of 4 bytes
	slots atomic.Pointer[[]atomic.Uint32]
}

func markOf(hash uint64) uint32 { return uint32(hash>>32) | 1 }

func (s *hashSet) add(hash uint64) {
	if s.slots.Load() == nil {
		s.slots.CompareAndSwap(nil, new(make([]atomic.Uint32, s.size)))
	}
	(*s.slots.Load())[hash%s.size].Store(markOf(hash))
}

func (s *hashSet) has(hash uint64) bool {
	slots := s.slots.Load()
	return slots != nil && (*slots)[hash%s.size].Load() == markOf(hash)
}
