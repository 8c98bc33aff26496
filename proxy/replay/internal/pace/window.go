package pace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // the image has no zone files
)

// A Window is the hours of each day in which work may start. Nil means all of them.
type Window struct {
	from, until int // minutes on the wall clock
	zone        *time.Location
}

var hours = regexp.MustCompile(`^\s*([01]?\d|2[0-3]):([0-5]\d)\s*[-–]\s*([01]?\d|2[0-3]|24):([0-5]\d)\s*$`)

// ParseWindow reads hours such as 22:00-06:00, in a zone such as Europe/Paris.
func ParseWindow(text, zone string) (*Window, error) {
	if text == "" {
		return nil, nil
	}
	m := hours.FindStringSubmatch(text)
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
	switch w.zone, err = time.LoadLocation(zone); {
	case w.from == w.until:
		return nil, fmt.Errorf("window: %q ends when it starts: give two times, or leave it out to work all day", text)
	case zone == "":
		// A container's own zone is UTC, whatever its owner's is.
		return nil, errors.New("window: say whose hours these are with --timezone, as in America/New_York, UTC or Local")
	case err != nil:
		return nil, fmt.Errorf("timezone: %q is not a zone: write one such as America/New_York, UTC or Local", zone)
	}
	return w, nil
}

func (w *Window) has(t time.Time) bool {
	hour, minute, _ := t.In(w.zone).Clock()
	now := hour*60 + minute
	if w.from < w.until {
		return w.from <= now && now < w.until
	}
	return w.from <= now || now < w.until
}

// Opens returns the first moment from t on that is inside the window. It reads
// the wall clock minute by minute, so an hour that a change of clocks skips or
// repeats needs no rule of its own.
func (w *Window) Opens(t time.Time) time.Time {
	if w == nil {
		return t
	}
	for !w.has(t) {
		t = t.Truncate(time.Minute).Add(time.Minute)
	}
	return t.In(w.zone)
}
