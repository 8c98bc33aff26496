// Package timeparse parses times and durations in the formats that users type.
package timeparse

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Parse parses a timestamp, a date, or an age such as 2h, which means that long ago. A time
// without a zone is in UTC.
func Parse(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	ago, err := ParseAge(text)
	if err != nil {
		return time.Time{}, errors.New("not a time")
	}
	return time.Now().Add(-ago), nil
}

// ParseAge parses a duration that is not negative. It also accepts whole days, as in 30d.
func ParseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, errors.New("not an age")
	}
	return age, nil
}
