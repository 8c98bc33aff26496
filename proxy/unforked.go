package proxy

import (
	"context"
	"hash/maphash"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	howToForkWrites = "if the test path has data of its own, fork them with --reads-only=false"

	// maxShapes limits the shapes that are named for each reason.
	maxShapes = 1024
	// maxNaming is more than the shapes of all reasons together.
	maxNaming = 8 * maxShapes
)

// An unforkedLog counts by route the requests that are not forked, and logs the first write on each.
//
// A route that is not declared is named by its path, which may be personal. So it gets the name
// that its record would have had, which takes the redactor, and the body if the client's id is in it.
// That is done in the background, and only for the first request of each shape.
type unforkedLog struct {
	recorder *capture.Recorder
	logger   *slog.Logger
	seed     maphash.Seed
	logged   sync.Map            // by route
	naming   *semaphore.Weighted // one for each shape that is being named

	mu     sync.Mutex
	shapes map[capture.SkipReason]map[uint64]*shape
}

// A shape is a cheap guess at which requests share a route. The unforkedLog's mu guards it.
type shape struct {
	reason  capture.SkipReason
	named   bool
	route   string // "" if its requests turned out not to count
	waiting int64  // requests that came before the name
}

func newUnforkedLog(recorder *capture.Recorder, logger *slog.Logger) *unforkedLog {
	return &unforkedLog{
		recorder: recorder, logger: logger, seed: maphash.MakeSeed(), naming: semaphore.NewWeighted(maxNaming),
		shapes: map[capture.SkipReason]map[uint64]*shape{},
	}
}

// serve relays a request that is not forked. It waits for neither the redactor nor the log.
func (l *unforkedLog) serve(w http.ResponseWriter, prod *relay.Relay, reason capture.SkipReason) {
	r := prod.Request
	name := r.Name(nil)
	s, isNew := l.shapeOf(&r.Decision, name, reason)
	if reason == capture.SkipStream { // counted first, since it may never end
		l.count(s, &r.Decision, 0)
		if isNew {
			l.name(s, &r.Decision, &capture.Pair{Route: r.Route(), Name: name, Request: r.Request}, !r.HasBody() || r.RPC.Service != "", func() {})
		}
		prod.Serve(w)
		return
	}
	defer func() { l.count(s, &r.Decision, prod.Outcome()) }() // a cut answer ends in a panic
	if !isNew {
		prod.Serve(w)
		return
	}
	account := &bodybuf.Account{Budget: l.recorder.Budget()}
	account.StartWaiting()
	var body *bodybuf.Buffer
	passed := !r.HasBody()
	if r.HasBody() {
		body = r.CopyBody(account, func() { passed = true })
	}
	defer func() {
		account.StopWaiting()
		pair := &capture.Pair{Route: r.Route(), Name: name, Request: r.Request}
		var discarded string
		pair.Request.Body, discarded = body.Take()
		l.name(s, &r.Decision, pair, passed && discarded == "", func() { account.Close() })
	}()
	prod.Serve(w)
}

// Note implements fork.UnforkedLog.
func (l *unforkedLog) Note(d *route.Decision, pair *capture.Pair, reason capture.SkipReason, status int, identified bool) {
	s, isNew := l.shapeOf(d, pair.Name, reason)
	l.count(s, d, status)
	if isNew {
		l.name(s, d, pair, identified, func() {})
	}
}

// shapeOf goes by a request's operation's name, and by the template or else by the path, without the
// segments that have a digit, other than a version such as v2. The caller must name a new shape.
func (l *unforkedLog) shapeOf(d *route.Decision, name string, reason capture.SkipReason) (s *shape, isNew bool) {
	var h maphash.Hash
	h.SetSeed(l.seed)
	h.WriteString(d.Request.Method)
	h.WriteString(d.Template)
	h.WriteString(name)
	if path, _, _ := strings.Cut(d.Request.URL, "?"); d.RPC.Service != "" {
		h.WriteString(d.RPC.Service)
		h.WriteString(d.RPC.Method)
	} else if d.Template == "" {
		for segment := range strings.SplitSeq(path, "/") {
			if !strings.ContainsAny(segment, "0123456789") || len(segment) == 2 && segment[0] == 'v' {
				h.WriteString(segment)
			}
			h.WriteString("/")
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	shapes := l.shapes[reason]
	switch s = shapes[h.Sum64()]; {
	case s != nil:
		return s, false
	case len(shapes) == maxShapes && d.Template != "":
		return &shape{reason: reason, named: true, route: d.Route()}, false
	case len(shapes) == maxShapes:
		return &shape{reason: reason, named: true, route: capture.OtherRoutes}, false
	case shapes == nil:
		shapes = map[uint64]*shape{}
		l.shapes[reason] = shapes
	}
	s = &shape{reason: reason}
	shapes[h.Sum64()] = s
	return s, true
}

// count counts a request that production answered with status, unless that says that there is no such
// route, as it does to a scanner.
func (l *unforkedLog) count(s *shape, d *route.Decision, status int) {
	if d.Template == "" && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.waiting++
	l.flush(s)
}

// flush hands a named shape's requests to the Recorder. The caller holds mu.
func (l *unforkedLog) flush(s *shape) {
	if s.named && s.route != "" && s.waiting > 0 {
		l.recorder.CountRoute(s.route, s.reason, s.waiting)
		s.waiting = 0
	}
}

// name names s after pair in the background, and then calls done. identified says that the pair has
// its client, or all that the client is read from.
func (l *unforkedLog) name(s *shape, d *route.Decision, pair *capture.Pair, identified bool, done func()) {
	awaited := l.naming.TryAcquire(1) // it fails only during wait
	go func() {
		if awaited {
			defer l.naming.Release(1)
		}
		defer done()
		var name string
		if s.reason != capture.SkipWrite || !d.TurnsOutNoWrite() {
			name = l.routeOf(d, pair, identified)
		}
		l.mu.Lock()
		s.named, s.route = true, name
		l.flush(s)
		l.mu.Unlock()
		if name == "" || s.reason != capture.SkipWrite {
			return
		}
		if _, before := l.logged.LoadOrStore(name, true); !before {
			l.logger.Info("writes on this route are not forked: "+howToForkWrites+"; "+d.ReadHint(), "route", name)
		}
	}()
}

func (l *unforkedLog) routeOf(d *route.Decision, pair *capture.Pair, identified bool) (name string) {
	defer func() {
		if recover() != nil { // a payload that the redactor fails on must not end the process
			name = capture.UndeclaredRoute
		}
	}()
	switch {
	case pair.Route != "" && (pair.Name == "" || !identified):
		return pair.Route
	case !identified:
		return capture.UndeclaredRoute
	case pair.Client == "":
		pair.Client = d.Client("", pair.Request.Body)
	}
	pair.Schema = d.Schema()
	return l.recorder.RouteOf(pair)
}

// wait returns once every shape so far has its name, or ctx ends.
func (l *unforkedLog) wait(ctx context.Context) {
	if l.naming.Acquire(ctx, maxNaming) == nil {
		l.naming.Release(maxNaming)
	}
}
