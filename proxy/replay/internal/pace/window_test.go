package pace

import (
	"strings"
	"testing"
	"time"
)

func TestWhenAWindowOpens(t *testing.T) {
	for _, c := range []struct{ why, hours, now, want string }{
		{"before midnight", "22:00-06:00", "2026-12-25T23:00:30-05:00", "2026-12-25T23:00:30-05:00"},
		{"after midnight", "22:00-06:00", "2026-12-26T05:59:59-05:00", "2026-12-26T05:59:59-05:00"},
		{"its end is outside it", "22:00-06:00", "2026-12-26T06:00:00-05:00", "2026-12-26T22:00:00-05:00"},
		{"the hours are the zone's", "22:00-06:00", "2026-12-25T23:00:00Z", "2026-12-25T22:00:00-05:00"},
		{"within a day, as pasted from a page", "9:30 – 24:00", "2026-12-25T00:00:00-05:00", "2026-12-25T09:30:00-05:00"},
		{"the clocks skip its start", "02:30-04:00", "2026-03-08T01:00:00-05:00", "2026-03-08T03:00:00-04:00"},
		{"the clocks skip all of it", "02:00-03:00", "2026-03-08T01:00:00-05:00", "2026-03-09T02:00:00-04:00"},
		{"the clocks repeat it", "01:00-01:30", "2026-11-01T01:45:00-04:00", "2026-11-01T01:00:00-05:00"},
	} {
		w, err := ParseWindow(c.hours, "America/New_York")
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := w.NextOpen(now).Format(time.RFC3339); err != nil || got != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.why, got, err, c.want)
		}
	}
}

func TestInvalidWindowsAreExplained(t *testing.T) {
	for _, c := range []struct{ hours, zone, want string }{
		{"10pm-6am", "UTC", "write one such as 22:00-06:00"},
		{"22:00-24:30", "UTC", "not a span of hours"},
		{"22:00-22:00", "UTC", "ends when it starts"},
		{"24:00-00:00", "UTC", "not a span of hours"},
		{"22:00-06:00", "", "--timezone"},
		{"22:00-06:00", "New York", "is not a zone"},
	} {
		if _, err := ParseWindow(c.hours, c.zone); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %q: got %v, want %s", c.hours, c.zone, err, c.want)
		}
	}
}
