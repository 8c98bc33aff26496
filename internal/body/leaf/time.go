package leaf

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
)

// IsDate reports whether text is a date as ISO 8601 or HTTP writes it, with or without a time.
func IsDate(text []byte) bool {
	_, _, ok := parseTime(text)
	return ok
}

// isInstant reports whether text has a time of day other than midnight. A date, such as that of a
// birth, is often written as its midnight, and that as UTC. So an old time on the quarter hour is
// taken for a date too.
func isInstant(text []byte) bool {
	const firstRecentYear = "2010"
	year, clock, ok := parseTime(text)
	if !ok || len(bytes.Trim(clock, "0:.")) == 0 {
		return false
	}
	if string(year) >= firstRecentYear || len(bytes.Trim(clock[len("00:00"):], "0:.")) > 0 {
		return true
	}
	minutes := string(clock[len("00:"):len("00:00")])
	return minutes != "00" && minutes != "15" && minutes != "30" && minutes != "45"
}

// parseTime returns the year of a date, and its time of day if it has one.
func parseTime(text []byte) (year, clock []byte, ok bool) {
	if len(text) >= len("Mon, 02 Jan 2006 15:04:05 GMT") && text[3] == ',' {
		rest, ok := ascii.CutLayout(text, "aaa, 00 aaa 0000 00:00:00 ")
		return text[12:16], text[17:25], ok && isZone(rest)
	}
	rest, ok := ascii.CutLayout(text, "0000-00-00")
	if !ok || len(rest) == 0 {
		return nil, nil, ok
	}
	if _, ok = ascii.CutLayout(rest[1:], "00:00"); !ok || rest[0] != 'T' && rest[0] != ' ' {
		return nil, nil, false
	}
	const maxClock = len("15:04:05.999999999")
	zone := bytes.TrimLeft(rest[1:], "0123456789:.")
	clock = rest[1 : len(rest)-len(zone)]
	return text[:4], clock, len(clock) <= maxClock && isZone(zone)
}

func isZone(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte(" "))
	switch string(text) {
	case "", "Z", "UTC", "GMT":
		return true
	}
	return len(text) <= len("+07:00") && (text[0] == '+' || text[0] == '-') && len(bytes.Trim(text[1:], "0123456789:")) == 0
}
