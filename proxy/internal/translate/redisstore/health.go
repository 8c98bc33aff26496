package redisstore

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/internal/logs"
)

const (
	// A call may take callTimeout, and timePerCommand more for each command: 4.3 s to get 65,536 keys.
	callTimeout    = time.Second
	timePerCommand = 25 * time.Microsecond
	// A call that its caller gave up on within this time says nothing about the server.
	minEvidence = callTimeout / 4

	// After so many failures in a row, calls fail at once. One is let through after each cooldown.
	breakerFailures = 5
	breakerCooldown = time.Second
)

var (
	errDown       = errors.New("the store is down")
	errNoEvidence = errors.New("nothing is known of the store")
)

// health bounds the calls to a server, stops them while it is down, and logs that.
type health struct {
	address, password string
	breaker           *gobreaker.TwoStepCircuitBreaker[struct{}]
	failing           atomic.Bool
	failLog, backLog  *logs.Throttle
}

func newHealth(at location, logger *slog.Logger) *health {
	return &health{
		address: at.address, password: at.password, failLog: logs.NewThrottle(logger), backLog: logs.NewThrottle(logger),
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     breakerCooldown,
			ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= breakerFailures },
			IsExcluded:  func(err error) bool { return errors.Is(err, errNoEvidence) },
		}),
	}
}

// guard runs call with a timeout, unless the breaker is open.
func (h *health) guard(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done, err := h.breaker.Allow()
	if err != nil {
		return errDown
	}
	outcome := errNoEvidence
	defer func() { done(outcome) }()

	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = call(ctx)
	switch {
	case err == nil:
		outcome = nil
		if h.failing.CompareAndSwap(true, false) {
			h.backLog.Warn("minted_store is back", "address", h.address)
		}
		return nil
	case errors.Is(err, context.Canceled), errors.Is(err, errClosed):
		return err
	case isTimeout(err) && time.Since(start) < minEvidence:
		return context.DeadlineExceeded
	}
	outcome = errors.New(h.cause(err))
	// Each failure is logged, and not only the breaker's opening: a full server fails only writes.
	h.failing.Store(true)
	h.failLog.Warn("minted_store is failing, so the pairs that need it are not compared", "address", h.address, "cause", outcome.Error())
	return outcome
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

// cause says why a call failed. A server may quote the command that it refuses, and the
// handshake has the password, so nothing quoted is kept.
func (h *health) cause(err error) string {
	if isTimeout(err) {
		return "it did not answer in time"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return "it closed the connection: check whether it needs rediss://"
	}
	text := err.Error()
	if strings.HasPrefix(text, "redigo: ") {
		return "its answer is not in the protocol of Redis: check the port"
	}
	if i := strings.IndexAny(text, "'\"`"); i >= 0 {
		text = text[:i] + "…"
	}
	if h.password != "" {
		text = strings.ReplaceAll(text, h.password, "…")
	}
	return text
}
