// Package propagation is how a leg's pair travels from the fork, through a service, to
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
	// RecordedHeader tells a dependency that its caller records the call. It is
	// for one hop, so whoever heeds it removes it.
	RecordedHeader = Prefix + "Recorded"

	// ClientHeader is where a client's id is, unless a setting says otherwise.
	ClientHeader = "X-Client-Id"
)

// IsDarkforkHeader reports whether a header's name has the Prefix. It also takes
// X_Darkfork_Leg, which some servers read as X-Darkfork-Leg.
func IsDarkforkHeader(name string) bool {
	return len(name) >= len(Prefix) && strings.EqualFold(strings.ReplaceAll(name[:len(Prefix)], "_", "-"), Prefix)
}

// A LegRef names one leg of one pair. The zero LegRef names none.
type LegRef struct{ Pair, Leg string }

var (
	pairSyntax = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,128}$`)
	madeSyntax = regexp.MustCompile(`^(?:[0-7][0-9A-HJKMNP-TV-Z]{25}|[0-9a-f]{32})$`)

	errPair = errors.New("its pair is not an id of up to 128 letters, digits and _.:-")
	errLeg  = errors.New("it names a pair but no leg (prod, test or control): pass " + LegHeader + " on too")
)

// Read returns a request's LegRef, from its headers or else its baggage. An error
// says why a pair that it names is of no use, and never quotes the request.
func Read(h http.Header) (LegRef, error) {
	m := LegRef{h.Get(PairHeader), h.Get(LegHeader)}
	if m.Pair == "" || m.Leg == "" {
		if carried := inBaggage(h); m.Pair == "" || m.Pair == carried.Pair {
			m = carried
		}
	}
	switch {
	case m.Pair == "":
		return LegRef{}, nil
	case !pairSyntax.MatchString(m.Pair):
		return LegRef{}, errPair
	case m.Leg != "prod" && m.Leg != "test" && m.Leg != "control":
		// A guess would show as a call that one leg lacks and the other has twice.
		return LegRef{}, errLeg
	}
	return m, nil
}

// Set names m in the two headers.
func (m LegRef) Set(h http.Header) { h[PairHeader], h[LegHeader] = []string{m.Pair}, []string{m.Leg} }

// IsGeneratedID reports whether a pair's id is spelled as those that the proxy and a
// replay make up. Any other was chosen by somebody, and may say anything.
func IsGeneratedID(pair string) bool { return madeSyntax.MatchString(pair) }
