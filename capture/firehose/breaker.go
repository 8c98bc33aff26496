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

var errInconclusive = errors.New("nothing is known of the stream")

// breakerResult returns the result to report to the breaker for a call. A rejection is neither
// a success nor a failure: one bad line may have caused it, and opening the breaker would
// block all the other lines.
func breakerResult(accepted int, putErr *putError) error {
	switch {
	case accepted > 0:
		return nil
	case putErr.kind == callRejected || putErr.kind == packsRejected:
		return errInconclusive
	}
	return putErr
}

// newBreaker returns a breaker that allows one call after each cooldown. It opens only if
// nothing has been accepted for a while: a throttled stream also fails many calls in a row,
// but accepts something every second.
func (s *shipper) newBreaker() *gobreaker.TwoStepCircuitBreaker[struct{}] {
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: breakerCooldown,
		ReadyToTrip: func(c gobreaker.Counts) bool {
			return c.ConsecutiveFailures >= breakerFailures && s.idle() >= breakerCooldown
		},
		IsExcluded: func(err error) bool { return errors.Is(err, errInconclusive) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateClosed {
				s.logs.recovered.Warn("Firehose takes records again: its breaker is closed")
			}
		},
	})
}
