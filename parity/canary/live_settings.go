package canary

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/parity/canary/internal/live"
)

// Live says how a live experiment is judged. Successes is required. A share is written as
// 5% or 0.05, and a margin is a share of the baseline's value.
type Live struct {
	// Share is the share of clients that each arm gets. Empty means 1%.
	Share string `yaml:"share"`
	// Successes are the events, up to four, that must not become rarer on the canary.
	Successes []Success `yaml:"successes"`

	// Margin is the harm that must be ruled out to pass. Empty means 5%.
	Margin string `yaml:"margin"`
	// ErrorMargin applies to the share of requests with no error, and LatencyMargin to the
	// geometric mean of their latencies. Empty means Margin.
	ErrorMargin   string `yaml:"error_margin"`
	LatencyMargin string `yaml:"latency_margin"`
	// LatencyFloor is the least that a latency counts as. Zero means 20 ms.
	LatencyFloor time.Duration `yaml:"latency_floor"`

	// Observe is how long a client has for a success, from the first request that its arm
	// answers. Zero means 10 s.
	Observe time.Duration `yaml:"observe"`
	// MinWindow is the soonest that a version can pass. Zero means 1 min, or the Window if that is less.
	MinWindow time.Duration `yaml:"min_window"`
}

// A Success is a request that matches Match, which has a route's syntax, and gets one of the
// Status codes, or any 2xx if Status is empty.
type Success struct {
	Name   string `yaml:"name"` // empty means Match
	Match  string `yaml:"match"`
	Status []int  `yaml:"status"`
	Margin string `yaml:"margin"` // empty means Live.Margin
}

// validateLive checks the tenant's Live settings, fills in their defaults, and sets
// judgeSettings and proxySettings.
func (t *tenant) validateLive() error {
	l := &t.Live
	l.Share = cmp.Or(l.Share, "1%")
	l.Margin = cmp.Or(l.Margin, "5%")
	l.MinWindow = cmp.Or(l.MinWindow, min(time.Minute, t.Window))
	l.Observe = cmp.Or(l.Observe, 10*time.Second)
	l.LatencyFloor = cmp.Or(l.LatencyFloor, 20*time.Millisecond)
	switch {
	case len(l.Successes) == 0 || len(l.Successes) > canaryapi.MaxSuccesses:
		return fmt.Errorf("live.successes: bad data often raises no error, so name 1 to %d events that clients should have no less of, such as {match: POST /play}", canaryapi.MaxSuccesses)
	case l.Observe < 0 || 2*l.Observe > t.Window:
		return fmt.Errorf("live.observe: at %v, few clients could be observed within the window of %v: make the window twice as long at least", l.Observe, t.Window)
	case l.MinWindow < 0 || l.MinWindow > t.Window:
		return fmt.Errorf("live.min_window: it must lie within the window of %v", t.Window)
	case l.LatencyFloor < 0:
		return errors.New("live.latency_floor: it must be above zero")
	}
	var errs []error
	parseShare := func(key, text string) float64 {
		exact, err := share.Parse(cmp.Or(text, l.Margin))
		if err != nil {
			errs = append(errs, fmt.Errorf("live.%s: %w", key, err))
			return 0
		}
		value, _ := exact.Float64()
		if value == 0 || value > 0.5 {
			errs = append(errs, fmt.Errorf("live.%s: give one above 0%%, and up to 50%%", key))
		}
		return value
	}
	parseShare("share", l.Share)
	parseShare("margin", l.Margin)
	t.judgeSettings = live.Settings{
		ErrorMargin: parseShare("error_margin", l.ErrorMargin), LatencyMargin: parseShare("latency_margin", l.LatencyMargin),
		LatencyFloor: l.LatencyFloor, Observe: l.Observe, Window: t.Window,
	}
	split := canaryapi.Split{Share: l.Share}
	for _, s := range l.Successes {
		name := strings.TrimSpace(cmp.Or(s.Name, s.Match))
		switch {
		case s.Match == "":
			return errors.New("live.successes: each needs a match, as in POST /play")
		case slices.ContainsFunc(s.Status, func(status int) bool { return status < 100 || status > 599 }):
			return fmt.Errorf("live.successes: %s has a status that is not from 100 to 599", name)
		case slices.ContainsFunc(t.judgeSettings.Successes, func(other live.Success) bool { return other.Name == name }):
			return fmt.Errorf("live.successes: two are called %s: give each a name of its own", name)
		}
		t.judgeSettings.Successes = append(t.judgeSettings.Successes, live.Success{Name: name, Margin: parseShare("successes.margin", s.Margin)})
		split.Successes = append(split.Successes, canaryapi.Success{Match: s.Match, Status: s.Status})
	}
	encoded, err := json.Marshal(split)
	t.proxySettings = encoded
	return cmp.Or(append(errs, err)...)
}
