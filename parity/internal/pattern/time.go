package pattern

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	day = 24 * time.Hour
	// maxZone is the furthest that a time zone is from UTC.
	maxZone = 14 * time.Hour
	// maxLag is how far apart the two legs may read their clocks.
	maxLag = 2 * time.Second
)

// layouts adds to those that rules read. Both sides are read alike, so a zone's name does no harm.
var layouts = append(delta.TimeLayouts(),
	time.RFC1123, time.RFC850, time.ANSIC, time.UnixDate, time.RubyDate, time.RFC822Z, "2006-01-02 15:04:05 -0700 MST", "2006-01-02 15:04:05 MST",
	"20060102T150405Z0700", "20060102T150405", "20060102150405", "20060102", "2006/01/02 15:04:05", "2006/01/02 15:04", "2006/01/02",
	"1/2/2006 15:04:05", "1/2/2006 15:04", "1/2/2006 3:04:05 PM", "1/2/2006 3:04 PM", "1/2/2006", "2.1.2006 15:04:05", "2.1.2006 15:04", "2.1.2006",
	"Jan 2, 2006 3:04:05 PM", "Jan 2, 2006", "2 Jan 2006", "15:04:05Z07:00", time.TimeOnly, "15:04", "3:04 PM", time.Kitchen)

// dayFirst reads the dates that layouts takes to start with their month.
var dayFirst = []string{"2/1/2006 15:04:05", "2/1/2006 15:04", "2/1/2006"}

// A clock reads times. It tries first the layout that each side last had.
type clock struct {
	layouts []string
	last    [2]int
}

// shifts proposes that the test path's time is production's, moved.
func shifts(probes []*score.Example) (all []candidate) {
	for _, c := range []*clock{{layouts: layouts}, {layouts: dayFirst}} {
		before := len(all)
		for _, from := range proposers(probes) {
			_, gap, ok := c.gap(from)
			by := gap.Round(15 * time.Minute)
			if !ok || by == 0 {
				continue
			}
			shift := candidate{kind: "shift", text: "shifted by " + inWords(by), holds: c.isShiftedBy(by, maxLag), distinct: several}
			if by.Abs() == day || by.Abs() <= maxZone && by%(time.Hour/2) == 0 {
				shift.distinct = 1
			}
			all = append(all, shift)
		}
		if len(all) == before {
			continue
		}
		// Each client may have its own zone, or summer time. Times that are on the hour anyway show nothing.
		all = append(all, candidate{kind: "shift", text: "shifted by whole or half hours", distinct: several, holds: func(e *score.Example) bool {
			prod, gap, ok := c.gap(e)
			by := gap.Round(time.Hour / 2)
			return ok && by != 0 && by.Abs() <= maxZone && (gap-by).Abs() <= maxLag && !prod.Truncate(time.Hour/2).Equal(prod)
		}})
	}
	return all
}

func (c *clock) isShiftedBy(by, lag time.Duration) func(*score.Example) bool {
	return func(e *score.Example) bool {
		_, gap, ok := c.gap(e)
		return ok && (gap-by).Abs() <= lag
	}
}

// gap returns production's time, and how much later the test path's is.
func (c *clock) gap(e *score.Example) (prod time.Time, gap time.Duration, ok bool) {
	if e.Delta < 1 { // they were compared as amounts
		return prod, 0, false
	}
	if prod, ok = c.read(e.Prod, &c.last[0]); !ok {
		return prod, 0, false
	}
	test, ok := c.read(e.Test, &c.last[1])
	gap = test.Sub(prod)
	if prod.Year() == 0 { // a time of day, which may have passed midnight
		gap -= gap.Round(day)
	}
	return prod, gap, ok && gap.Abs() <= 366*day
}

func (c *clock) read(value string, last *int) (time.Time, bool) {
	const shortest, longest = len("3:04"), 64
	text := strings.Trim(value, `"`)
	if len(text) < shortest || len(text) > longest || text[0] == '[' {
		return time.Time{}, false
	}
	if n, ok := numberIn(strings.TrimSuffix(strings.TrimPrefix(text, "/Date("), ")/")); ok {
		if at, ok := epoch(n.value); ok || len(text) != len("20060102") && len(text) != len("20060102150405") {
			return at, ok
		}
	}
	for i := range c.layouts {
		next := (*last + i) % len(c.layouts)
		if at, err := time.Parse(c.layouts[next], text); err == nil {
			*last = next
			return at, true
		}
	}
	return time.Time{}, false
}

// epoch reads a Unix time of this century, in seconds or down to nanoseconds, to the millisecond.
func epoch(value float64) (time.Time, bool) {
	const year2000, year2100 = 946684800, 4102444800
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := value / perSecond; year2000 <= seconds && seconds < year2100 {
			return time.UnixMilli(int64(math.Round(seconds * 1000))), true
		}
	}
	return time.Time{}, false
}

// inWords gives a shift as in "an hour (later)" or "5.5 hours (earlier)".
func inWords(by time.Duration) string {
	way := " (later)"
	if by < 0 {
		way = " (earlier)"
	}
	switch by = by.Abs(); {
	case by == day:
		return "a day" + way
	case by == time.Hour:
		return "an hour" + way
	case by%day == 0:
		return phrase.Count(int(by/day), "day") + way
	case by < time.Hour:
		return phrase.Count(int(by/time.Minute), "minute") + way
	}
	return strconv.FormatFloat(by.Hours(), 'f', -1, 64) + " hours" + way
}
