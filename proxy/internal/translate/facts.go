package translate

import "hash/maphash"

// A fact is something that the test path has shown of a text.
type fact uint8

const (
	served  fact = iota // it has accepted these credentials on this route, or this credential, anti-forgery token or ETag
	refused             // it does not know this credential

	// These are of a cookie's name.
	acceptsProd // it has accepted a session that production made
	rejectsProd // it has turned one away
)

// factSlots is how many facts are remembered, at most.
const factSlots = 1 << 17

// facts are what one sidecar has lately seen. A new one may push out an old one.
type facts struct{ set hashSet }

type factKey struct {
	fact
	text string
}

func (f *facts) add(what fact, text string) { f.set.add(maphash.Comparable(seed, factKey{what, text})) }

func (f *facts) has(what fact, text string) bool {
	return f.set.has(maphash.Comparable(seed, factKey{what, text}))
}
