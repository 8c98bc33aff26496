package firehose

import (
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"
)

const (
	breakerFailures = 5
	breakerCooldown = 3 * time.Second
)

var errNoEvidence = errors.New("nothing is known of the stream")

// health is what a call tells the breaker. A refusal may be of one bad line, and
// opening on it would hold back all the others.
func health(taken int, why *fault) error {
	switch {
	case taken > 0:
		return nil
	case why.kind == callRefused || why.kind == someRefused:
		return errNoEvidence
	}
	return why
}

// newBreaker lets one call through after each cooldown. A throttled stream fails
// many calls in a row too, but it takes something every second.
func (s *shipper) newBreaker() *gobreaker.TwoStepCircuitBreaker[struct{}] {
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: breakerCooldown,
		ReadyToTrip: func(c gobreaker.Counts) bool {
			return c.ConsecutiveFailures >= breakerFailures && s.idle() >= breakerCooldown
		},
		IsExcluded: func(err error) bool { return errors.Is(err, errNoEvidence) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateClosed {
				s.alarms.back.Warn("Firehose takes records again: its breaker is closed")
			}
		},
	})
}
