// Package clientset stores a set of clients as hashes, in about four bytes each. A set can
// be tested for a client, but cannot be listed.
package clientset

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A Set is the clients' hashes in ascending order, each encoded as an unsigned varint of its
// difference from the previous one. Histories store it, so the encoding must never change.
type Set []byte

// hash keeps 44 bits. In a set of 150,000 clients, that gives a false positive about once in
// a hundred million lookups.
func hash(client string) uint64 { return xxhash.Sum64String(client) >> 20 }

// New returns the Set of the clients.
func New(clients []string) Set {
	hashes := make([]uint64, len(clients))
	for i, client := range clients {
		hashes[i] = hash(client)
	}
	slices.Sort(hashes)
	s, last := Set{}, uint64(0)
	for _, h := range hashes {
		s = binary.AppendUvarint(s, h-last)
		last = h
	}
	return s
}

// Decode returns a function that reports whether s contains a client.
func (s Set) Decode() func(client string) bool {
	var hashes []uint64
	for last := uint64(0); ; {
		gap, size := binary.Uvarint(s)
		if size <= 0 {
			break
		}
		s = s[size:]
		last += gap
		hashes = append(hashes, last)
	}
	return func(client string) bool {
		_, found := slices.BinarySearch(hashes, hash(client))
		return found
	}
}
