package proxy

import (
	"log/slog"
	"sync"

	"golang.org/x/time/rate"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	howToForkWrites = "if the test path has data of its own, fork them with --reads-only=false; if a route only reads, give it read: true"

	// maxLoggedRoutes bounds the routes that a writeLog names.
	maxLoggedRoutes = 256
	// namesPerSecond bounds the writes whose route is looked up, since that takes the redactor.
	namesPerSecond = 100
)

// A writeLog logs the first write on each route that is not forked for being a write.
type writeLog struct {
	recorder *capture.Recorder
	logger   *slog.Logger
	limiter  *rate.Limiter

	mu     sync.Mutex
	logged map[string]bool // by route
}

func newWriteLog(recorder *capture.Recorder, logger *slog.Logger) *writeLog {
	return &writeLog{recorder: recorder, logger: logger, limiter: rate.NewLimiter(namesPerSecond, maxLoggedRoutes), logged: map[string]bool{}}
}

// note works in the background, so that the request waits for neither the redactor nor the log.
func (l *writeLog) note(d *route.Decision) {
	if !l.isNew(d.Route()) || !l.limiter.Allow() {
		return
	}
	pair := &capture.Pair{Route: d.Route(), Client: d.Client("", nil), Request: d.Request}
	go func() {
		defer func() { _ = recover() }() // a request that the redactor fails on must not end the process
		name := l.recorder.RouteOf(pair)
		l.mu.Lock()
		first := !l.logged[name] && len(l.logged) < maxLoggedRoutes
		if first {
			l.logged[name] = true
		}
		l.mu.Unlock()
		if first {
			l.logger.Info("writes on this route are not forked: "+howToForkWrites, "route", name)
		}
	}()
}

// isNew reports whether a route has yet to be logged. One that no template names, "", may be.
func (l *writeLog) isNew(route string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.logged[route] && len(l.logged) < maxLoggedRoutes
}
