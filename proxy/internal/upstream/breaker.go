package upstream

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/logs"
)

var (
	errDown       = errors.New("the service is down")
	errNoEvidence = errors.New("nothing is known of the service")
)

// health returns what a leg tells the breaker. A 500, a 4xx and a cut answer are
// findings: opening on them would hide the very clients that are hurt.
func health(answer capture.Leg, mayTimeOut bool) error {
	switch {
	case answer.Status >= http.StatusBadGateway && answer.Status <= http.StatusGatewayTimeout,
		rpc.HTTPStatus(answer.Status, answer.Header, answer.Trailer) == http.StatusServiceUnavailable, // gRPC's UNAVAILABLE
		answer.Failure == capture.Unreachable,
		answer.Failure == capture.Timeout && !mayTimeOut:
		return errDown
	case answer.Status != 0:
		return nil
	}
	return errNoEvidence
}

// newBreaker lets one leg through after each cooldown, to see if the service is back.
func newBreaker(name string, o ShadowOptions, logger *slog.Logger) *gobreaker.TwoStepCircuitBreaker[struct{}] {
	failures := cmp.Or(o.BreakerFailures, 10)
	opened, closed := logs.NewThrottle(logger), logs.NewThrottle(logger)
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     cmp.Or(o.BreakerCooldown, 5*time.Second),
		ReadyToTrip: func(c gobreaker.Counts) bool { return int(c.ConsecutiveFailures) >= failures },
		IsExcluded:  func(err error) bool { return errors.Is(err, errNoEvidence) },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			switch {
			case from == gobreaker.StateClosed:
				opened.Warn("the " + name + " path is down: its breaker is open")
			case to == gobreaker.StateClosed:
				closed.Warn("the " + name + " path is back: its breaker is closed")
			}
		},
	})
}

// Breaker returns the state of the leg's breaker.
func (s *Shadow) Breaker() gobreaker.State { return s.breaker.State() }
