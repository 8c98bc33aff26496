package propagation

import (
	"net/http"
	"net/url"
	"strings"
)

// Baggage is parsed by hand, since OpenTelemetry's parser re-encodes and reorders members, and
// rejects some that clients send.
const (
	baggageHeader = "Baggage"
	memberPrefix  = "darkfork."
	pairMember    = memberPrefix + "pair"
	legMember     = memberPrefix + "leg"
)

// readBaggage returns the LegRef in h's baggage. If a member is repeated, the last one wins,
// as the fork appends its own.
func readBaggage(h http.Header) (ref LegRef) {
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
				ref.Pair = value
			case legMember:
				ref.Leg = value
			}
		}
	}
	return ref
}

// DropBaggage removes the darkfork.* members, and leaves the others unchanged. It modifies h,
// but not the slices in it.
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
	h[baggageHeader] = lines
	if lines == nil {
		delete(h, baggageHeader)
	}
}

// AddBaggage appends ref to h's baggage. It merges the header into one line, since some
// services read only the first.
func (ref LegRef) AddBaggage(h http.Header) {
	var members strings.Builder
	for _, line := range h[baggageHeader] {
		if line != "" {
			members.WriteString(line + ",")
		}
	}
	h[baggageHeader] = []string{members.String() + pairMember + "=" + url.PathEscape(ref.Pair) + "," + legMember + "=" + ref.Leg}
}
