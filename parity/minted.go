package parity

import (
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
)

// mintedIDs are the ids that the two paths spell differently. Each takes 8 bytes for each way in which
// its two tokens can be stored, however often it is used.
type mintedIDs struct {
	hashes []uint64 // of production's digits and the test path's
	sorted int      // how many of them are sorted, and distinct
}

func mintedHash(prod, test string) uint64 { return xxhash.Sum64String(prod + test) }

// add adds the Minted of a record.
func (m *mintedIDs) add(list string) {
	const minUnsorted = 1 << 12
	for _, id := range gjson.Parse(list).ForEach {
		tests := id.Get("test")
		for _, prod := range id.Get("prod").ForEach {
			for _, test := range tests.ForEach {
				m.hashes = append(m.hashes, mintedHash(prod.Str, test.Str))
			}
		}
	}
	if len(m.hashes) > 2*m.sorted+minUnsorted {
		m.sort()
	}
}

// sort must be called between the last add and the first lookup.
func (m *mintedIDs) sort() {
	slices.Sort(m.hashes)
	m.hashes = slices.Compact(m.hashes)
	m.sorted = len(m.hashes)
}

func (m *mintedIDs) has(hash uint64) bool {
	_, found := slices.BinarySearch(m.hashes, hash)
	return found
}

// same reports whether two texts are equal, once the test path's ids are taken for production's.
func (m *mintedIDs) same(prod, test string) bool {
	return slices.Equal(payload.SplitAtTokens(prod), payload.SplitAtTokens(test)) &&
		slices.EqualFunc(payload.Tokens(prod), payload.Tokens(test), func(a, b string) bool {
			p, t := digitsOf(a), digitsOf(b)
			return p == t || m.has(mintedHash(p, t))
		})
}

func digitsOf(token string) string { return token[len(token)-len("0123456789abcdef]") : len(token)-1] }
