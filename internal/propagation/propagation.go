// Package propagation carries a request's pair and leg from the fork, through a service, to
// that service's dependencies: in two headers, or in W3C baggage.
package propagation

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// The headers.
const (
	Prefix = "X-Darkfork-"

	PairHeader = Prefix + "Pair"
	LegHeader  = Prefix + "Leg"
	// RecordedHeader tells a dependency that its caller records the call. It applies to one
	// hop, so whoever acts on it removes it.
	RecordedHeader = Prefix + "Recorded"
	// ViaHeader lets a proxy recognize a test or control leg of its own, which a load balancer
	// has sent back to it.
	ViaHeader = Prefix + "Via"

	// ClientHeader is the default header for a client's id.
	ClientHeader = "X-Client-Id"
)

// IsDarkforkHeader reports whether a header's name starts with Prefix. It also matches
// X_Darkfork_Leg, which some servers read as X-Darkfork-Leg.
func IsDarkforkHeader(name string) bool {
	return len(name) >= len(Prefix) && strings.EqualFold(strings.ReplaceAll(name[:len(Prefix)], "_", "-"), Prefix)
}

// A LegRef identifies one leg of one pair. The zero value means none.
type LegRef struct{ Pair, Leg string }

var (
	pairSyntax      = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,128}$`)
	generatedSyntax = regexp.MustCompile(`^(?:[0-7][0-9A-HJKMNP-TV-Z]{25}|[0-9a-f]{32})$`)

	errPair = errors.New("its pair is not an id of up to 128 letters, digits and _.:-")
	errLeg  = errors.New("it names a pair but no leg (prod, test or control): pass " + LegHeader + " on too")
)

// Read returns a request's LegRef, from its headers or else its baggage. It fails if the
// request has a pair id, but that id or the leg is invalid. The error never quotes the
// request.
func Read(h http.Header) (LegRef, error) {
	ref := LegRef{h.Get(PairHeader), h.Get(LegHeader)}
	if ref.Pair == "" || ref.Leg == "" {
		if fromBaggage := readBaggage(h); ref.Pair == "" || ref.Pair == fromBaggage.Pair {
			ref = fromBaggage
		}
	}
	switch {
	case ref.Pair == "":
		return LegRef{}, nil
	case !pairSyntax.MatchString(ref.Pair):
		return LegRef{}, errPair
	case ref.Leg != "prod" && ref.Leg != "test" && ref.Leg != "control":
		// A wrong guess would be reported as a call that one leg lacks and the other made
		// twice.
		return LegRef{}, errLeg
	}
	return ref, nil
}

// Set writes ref to the two headers.
func (ref LegRef) Set(h http.Header) {
	h[PairHeader], h[LegHeader] = []string{ref.Pair}, []string{ref.Leg}
}

// IsGeneratedID reports whether a pair id has the form of those that the proxy and a replay
// generate. Any other id was chosen by a caller, and may hold personal data.
func IsGeneratedID(pair string) bool { return generatedSyntax.MatchString(pair) }
