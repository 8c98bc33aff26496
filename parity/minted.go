package parity

import (
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/payload"
)

// mintedIDs are the ids that the two paths spell differently. However often it is used, each takes 8 bytes
// for each way in which its two tokens can be stored, and 8 for each client that has it.
type mintedIDs struct {
	hashes []uint64 // of production's digits and the test path's
	sorted int      // how many of them are sorted, and distinct
}

// ofClient returns the hash under which an id is kept as one that a client has made or used.
func ofClient(hash uint64, client string) uint64 { return hash + xxhash.Sum64String(client) }

// add adds the Minted of a record.
func (m *mintedIDs) add(list, client string) {
	const minUnsorted = 1 << 12
	for _, id := range gjson.Parse(list).ForEach {
		tests := id.Get("test")
		m.hashes = append(m.hashes, ofClient(alike.Hash(id.Get("prod.0").Str, tests.Get("0").Str), client))
		for _, prod := range id.Get("prod").ForEach {
			for _, test := range tests.ForEach {
				m.hashes = append(m.hashes, alike.Hash(prod.Str, test.Str))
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
	p, prodIsToken := payload.ParseToken(prod)
	if t, testIsToken := payload.ParseToken(test); prodIsToken && testIsToken { // as most are, which is worth a shortcut
		return p.Digits == t.Digits || m.has(alike.Hash(p.Digits, t.Digits))
	}
	if !payload.HasToken(prod) {
		return prod == test
	}
	return slices.Equal(payload.SplitAtTokens(prod), payload.SplitAtTokens(test)) &&
		slices.EqualFunc(payload.Tokens(prod), payload.Tokens(test), func(a, b string) bool {
			p, t := digitsOf(a), digitsOf(b)
			return p == t || m.has(alike.Hash(p, t))
		})
}

// fill reports whether each part in which two values differ is an id. One that may as well be a count must be
// the client's own, since among all ids some would fit by chance.
func (m *mintedIDs) fill(v alike.Values, client string) bool {
	isID := func(text string) bool {
		hash, _ := strconv.ParseUint(text, 16, 64) // what cannot be read is no id
		if v.Short {
			hash = ofClient(hash, client)
		}
		return m.has(hash)
	}
	return len(v.Parts) > 0 && !slices.ContainsFunc(v.Parts, func(ways []string) bool { return !slices.ContainsFunc(ways, isID) })
}

func digitsOf(token string) string { return token[len(token)-len("0123456789abcdef]") : len(token)-1] }
