package pace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // the container image has no time zone files
)

// A Window is the hours of each day in which work may start. Nil means all of them.
type Window struct {
	from, until int // minutes after midnight, in zone
	zone        *time.Location
}

var windowSyntax = regexp.MustCompile(`^\s*([01]?\d|2[0-3]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-3]|24):([0-5]\d)\s*$`)

// ParseWindow reads hours such as 22:00-06:00, in a zone such as Europe/Paris.
func ParseWindow(text, zone string) (*Window, error) {
	if text == "" {
		return nil, nil
	}
	m := windowSyntax.FindStringSubmatch(text)
	if m == nil || m[3] == "24" && m[4] != "00" {
		return nil, fmt.Errorf("window: %q is not a span of hours: write one such as 22:00-06:00", text)
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour)
		m, _ := strconv.Atoi(minute)
		return h*60 + m
	}
	w := &Window{from: minutes(m[1], m[2]), until: minutes(m[3], m[4])}
	var err error
	w.zone, err = time.LoadLocation(zone)
	switch {
	case w.from == w.until:
		return nil, fmt.Errorf("window: %q ends when it starts: give two times, or leave it out to work all day", text)
	case zone == "":
		// There is no default, since a container's local zone is usually UTC and not its
		// owner's.
		return nil, errors.New("window: say whose hours these are with --timezone, as in America/New_York, UTC or Local")
	case err != nil:
		return nil, fmt.Errorf("timezone: %q is not a zone: write one such as America/New_York, UTC or Local", zone)
	}
	return w, nil
}

func (w *Window) contains(t time.Time) bool {
	hour, minute, _ := t.In(w.zone).Clock()
	now := hour*60 + minute
	if w.from < w.until {
		return w.from <= now && now < w.until
	}
	return w.from <= now || now < w.until
}

// NextOpen returns the first time at or after t that is inside the window. It steps
// minute by minute, so that daylight saving changes need no special case.
func (w *Window) NextOpen(t time.Time) time.Time {
	if w == nil {
		return t
	}
	for !w.contains(t) {
		t = t.Truncate(time.Minute).Add(time.Minute)
	}
	return t.In(w.zone)
}
