package propagation

import (
	"net/http"
	"net/url"
	"strings"
)

// Baggage is cut up in place, since OpenTelemetry's parser respells and reorders
// the members that it takes, and refuses some that clients send.
const (
	baggageHeader = "Baggage"
	memberPrefix  = "darkfork."
	pairMember    = memberPrefix + "pair"
	legMember     = memberPrefix + "leg"
)

// inBaggage takes the last of a repeated member, as the fork appends its own.
func inBaggage(h http.Header) (m LegRef) {
	for _, line := range h[baggageHeader] {
		for member := range strings.SplitSeq(line, ",") {
			member, _, _ = strings.Cut(member, ";")
			key, value, _ := strings.Cut(member, "=")
			value = strings.TrimSpace(value)
			if plain, err := url.PathUnescape(value); err == nil {
				value = plain
			}
			switch strings.TrimSpace(key) {
			case pairMember:
				m.Pair = value
			case legMember:
				m.Leg = value
			}
		}
	}
	return m
}

// DropBaggage removes the darkfork.* members, and leaves the rest as they came.
// It writes to h, but not to the slices in it.
func DropBaggage(h http.Header) {
	var lines []string
	for _, line := range h[baggageHeader] {
		var kept []string
		for member := range strings.SplitSeq(line, ",") {
			if !strings.HasPrefix(strings.TrimSpace(member), memberPrefix) {
				kept = append(kept, member)
			}
		}
		if len(kept) > 0 {
			lines = append(lines, strings.TrimSpace(strings.Join(kept, ",")))
		}
	}
	if h[baggageHeader] = lines; lines == nil {
		delete(h, baggageHeader)
	}
}

// AddBaggage appends m. It leaves one line, since some services read only the first.
func (m LegRef) AddBaggage(h http.Header) {
	var members strings.Builder
	for _, line := range h[baggageHeader] {
		if line != "" {
			members.WriteString(line + ",")
		}
	}
	h[baggageHeader] = []string{members.String() + pairMember + "=" + url.PathEscape(m.Pair) + "," + legMember + "=" + m.Leg}
}
