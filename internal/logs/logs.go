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

// An Alarm is one warning that may be raised on every request.
type Alarm struct {
	logger *slog.Logger
	often  *rate.Limiter
	busy   chan struct{}
}

// NewAlarm returns an Alarm that logs at most once in ten seconds.
func NewAlarm(logger *slog.Logger) *Alarm {
	return &Alarm{logger, rate.NewLimiter(rate.Every(10*time.Second), 1), make(chan struct{}, 1)}
}

// Raise logs the warning if it is due. It does not wait for the log, whose disk
// or pipe may be stuck.
func (a *Alarm) Raise(message string, args ...any) { a.raise(a.logger.Warn, message, args) }

// RaiseError is Raise for what goes on until someone acts.
func (a *Alarm) RaiseError(message string, args ...any) { a.raise(a.logger.Error, message, args) }

func (a *Alarm) raise(log func(string, ...any), message string, args []any) {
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

// Library returns a writer for net/http's own log, which passes on what went
// wrong without the data that it went wrong on.
func Library(logger *slog.Logger) io.Writer { return library{NewAlarm(logger)} }

type library struct{ alarm *Alarm }

func (l library) Write(line []byte) (int, error) {
	what := string(opening.Find(line)) + "…"
	if m := tlsReason.FindSubmatch(line); m != nil {
		what += " " + string(m[1])
	}
	l.alarm.Raise("the HTTP library complained", "about", what)
	return len(line), nil
}
