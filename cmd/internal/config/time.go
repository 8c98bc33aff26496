package config

import (
	"time"

	"github.com/darkfork/darkfork/internal/timeparse"
)

// A Time is a flag value that takes a timestamp, a date (in UTC, like the lake's folders) or an age
// such as 36h.
type Time time.Time

// Set implements pflag.Value.
func (t *Time) Set(text string) error {
	at, err := timeparse.Parse(text)
	*t = Time(at)
	return err
}

// String returns the exact value, in a form that Set accepts.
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
	age, err := timeparse.ParseAge(text)
	*a = Age(age)
	return err
}

// UnmarshalText reads an Age from the config file.
func (a *Age) UnmarshalText(text []byte) error { return a.Set(string(text)) }

// String returns the exact value, in a form that Set accepts.
func (a *Age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

// Type implements pflag.Value.
func (*Age) Type() string { return "age" }
