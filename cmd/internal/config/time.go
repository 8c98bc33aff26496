package config

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Time is a flag that takes an instant, a date (in UTC, as the lake's folders
// are), or how long ago.
type Time time.Time

// Set implements pflag.Value.
func (t *Time) Set(text string) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			*t = Time(at)
			return nil
		}
	}
	var ago Age
	if ago.Set(text) != nil {
		return errors.New("not a time")
	}
	*t = Time(time.Now().Add(-time.Duration(ago)))
	return nil
}

// String is exact, so that Set reads it back.
func (t *Time) String() string {
	if time.Time(*t).IsZero() {
		return ""
	}
	return time.Time(*t).Format(time.RFC3339Nano)
}

// Type implements pflag.Value.
func (*Time) Type() string { return "time" }

// An Age is a duration that may also be written in days, as 30d.
type Age time.Duration

// Set implements pflag.Value.
func (a *Age) Set(text string) error {
	age, err := time.ParseDuration(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return errors.New("not an age")
	}
	*a = Age(age)
	return nil
}

// UnmarshalText reads an Age from the file.
func (a *Age) UnmarshalText(text []byte) error { return a.Set(string(text)) }

// String is exact, so that Set reads it back.
func (a *Age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

// Type implements pflag.Value.
func (*Age) Type() string { return "age" }
