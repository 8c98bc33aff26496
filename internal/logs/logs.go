// Package logs has helpers that keep logging from flooding the output, blocking a request, or
// leaking data that passed through the proxy.
package logs

import (
	"io"
	"log/slog"
	"regexp"
	"time"

	"golang.org/x/time/rate"
)

// A Throttle rate-limits one log message that could otherwise repeat on every request.
type Throttle struct {
	logger  *slog.Logger
	limiter *rate.Limiter
	busy    chan struct{}
}

// NewThrottle returns a Throttle that logs at most once in ten seconds.
func NewThrottle(logger *slog.Logger) *Throttle {
	return &Throttle{logger, rate.NewLimiter(rate.Every(10*time.Second), 1), make(chan struct{}, 1)}
}

// Warn logs a warning, unless the rate limit is reached or the previous one is still being
// written. It logs in the background, since the log's disk or pipe may be stuck.
func (t *Throttle) Warn(message string, args ...any) { t.log(t.logger.Warn, message, args) }

// Error is like Warn at error level, for a problem that lasts until someone fixes it.
func (t *Throttle) Error(message string, args ...any) { t.log(t.logger.Error, message, args) }

func (t *Throttle) log(write func(string, ...any), message string, args []any) {
	if !t.limiter.Allow() {
		return
	}
	select {
	case t.busy <- struct{}{}:
		go func() {
			write(message, args...)
			<-t.busy
		}()
	default:
	}
}

// net/http's log lines start with fixed text, and then quote bytes from the wire or name the
// peer. Only the text before that point is safe to log.
var (
	safePrefix = regexp.MustCompile(`^(?:http2|[A-Za-z:/. -])*`)
	tlsReason  = regexp.MustCompile(`^http: TLS handshake error from \S+ ((?:remote error: )?tls: [a-zA-Z' -]+)`)
)

// HTTPErrorWriter returns a writer for net/http's error log. It logs what went wrong, without
// the request data or address that the line quotes.
func HTTPErrorWriter(logger *slog.Logger) io.Writer { return httpErrorWriter{NewThrottle(logger)} }

type httpErrorWriter struct{ throttle *Throttle }

func (w httpErrorWriter) Write(line []byte) (int, error) {
	what := string(safePrefix.Find(line)) + "…"
	if m := tlsReason.FindSubmatch(line); m != nil {
		what += " " + string(m[1])
	}
	w.throttle.Warn("the HTTP library complained", "about", what)
	return len(line), nil
}
