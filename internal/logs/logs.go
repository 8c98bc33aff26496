// Package logs keeps a log from flooding, from blocking a request, and from
// repeating what travelled through the proxy.
package logs

import (
	"io"
	"log/slog"
	"regexp"
	"time"

	"golang.org/x/time/rate"
)

// An Throttle is one warning that may be raised on every request.
type Throttle struct {
	logger *slog.Logger
	often  *rate.Limiter
	busy   chan struct{}
}

// NewThrottle returns an Throttle that logs at most once in ten seconds.
func NewThrottle(logger *slog.Logger) *Throttle {
	return &Throttle{logger, rate.NewLimiter(rate.Every(10*time.Second), 1), make(chan struct{}, 1)}
}

// Warn logs the warning if it is due. It does not wait for the log, whose disk
// or pipe may be stuck.
func (a *Throttle) Warn(message string, args ...any) { a.raise(a.logger.Warn, message, args) }

// Error is Warn for what goes on until someone acts.
func (a *Throttle) Error(message string, args ...any) { a.raise(a.logger.Error, message, args) }

func (a *Throttle) raise(log func(string, ...any), message string, args []any) {
	if !a.often.Allow() {
		return
	}
	select {
	case a.busy <- struct{}{}:
		go func() {
			log(message, args...)
			<-a.busy
		}()
	default:
	}
}

// net/http words its complaints first and then quotes bytes from the wire or
// names the peer, so only the words before the first of those are safe.
var (
	opening   = regexp.MustCompile(`^(?:http2|[A-Za-z:/. -])*`)
	tlsReason = regexp.MustCompile(`^http: TLS handshake error from \S+ ((?:remote error: )?tls: [a-zA-Z' -]+)`)
)

// HTTPErrorWriter returns a writer for net/http's own log, which passes on what went
// wrong without the data that it went wrong on.
func HTTPErrorWriter(logger *slog.Logger) io.Writer { return library{NewThrottle(logger)} }

type library struct{ alarm *Throttle }

func (l library) Write(line []byte) (int, error) {
	what := string(opening.Find(line)) + "…"
	if m := tlsReason.FindSubmatch(line); m != nil {
		what += " " + string(m[1])
	}
	l.alarm.Warn("the HTTP library complained", "about", what)
	return len(line), nil
}
