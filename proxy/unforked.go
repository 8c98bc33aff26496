package proxy

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	howToForkWrites = "if the test path has data of its own, fork them with --reads-only=false"

	// maxShapes limits the shapes that are named for each reason.
	maxShapes = 1024
	// shapesLast is how long a full table of shapes is kept, before it makes room for others.
	shapesLast = time.Minute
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
	naming   *semaphore.Weighted                // one for each shape that is being named
	tables   map[capture.SkipReason]*shapeTable // the map never changes

	logged       sync.Map // by route: up to maxShapes
	loggedRoutes atomic.Int64
}

// A shapeTable holds the shapes of one reason. Finding one takes no lock.
type shapeTable struct {
	shapes sync.Map // by hash

	mu      sync.Mutex // held to add a shape
	size    int
	started time.Time // when it was last empty
}

// A shape is a cheap guess at which requests share a route.
type shape struct {
	reason  capture.SkipReason
	route   atomic.Pointer[string] // nil until it is named, and "" if its requests turned out not to count
	waiting atomic.Int64           // requests that the Recorder has not been told of
}

func newUnforkedLog(recorder *capture.Recorder, logger *slog.Logger) *unforkedLog {
	return &unforkedLog{
		recorder: recorder, logger: logger, seed: maphash.MakeSeed(), naming: semaphore.NewWeighted(maxNaming),
		tables: map[capture.SkipReason]*shapeTable{capture.SkipWrite: {}, capture.SkipStream: {}, capture.SkipRoute: {}, capture.SkipShare: {}},
	}
}

// serve relays a request that is not forked. It waits for neither the redactor nor the log.
func (l *unforkedLog) serve(w http.ResponseWriter, prod *relay.Relay, reason capture.SkipReason) {
	r := prod.Request
	name := r.Name(nil)
	if reason == capture.SkipStream { // counted first, since it may never end
		l.Note(&r.Decision, &capture.Pair{Route: r.Route(), Name: name, Request: r.Request}, reason, 0, !r.HasBody() || r.RPC.Service != "")
		prod.Serve(w)
		return
	}
	hash := l.hash(&r.Decision, name)
	if s := l.tables[reason].find(hash, &r.Decision, reason); s != nil {
		defer func() { // a cut answer ends in a panic
			if isRoute(&r.Decision, prod.Outcome()) {
				l.count(s, 1)
			}
		}()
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
		s := l.countNew(hash, &r.Decision, reason, prod.Outcome())
		if s == nil {
			account.Close()
			return
		}
		pair := &capture.Pair{Route: r.Route(), Name: name, Request: r.Request}
		var discarded string
		pair.Request.Body, discarded = body.Take()
		l.name(s, &r.Decision, pair, passed && discarded == "", func() { account.Close() })
	}()
	prod.Serve(w)
}

// Note implements fork.UnforkedLog.
func (l *unforkedLog) Note(d *route.Decision, pair *capture.Pair, reason capture.SkipReason, status int, identified bool) {
	if s := l.countNew(l.hash(d, pair.Name), d, reason, status); s != nil {
		l.name(s, d, pair, identified, func() {})
	}
}

// hash identifies a request's shape. It goes by the operation's name, and by the template or else by
// the words of the path that a route's name may keep.
func (l *unforkedLog) hash(d *route.Decision, name string) uint64 {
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
			if segment, _, _ = strings.Cut(segment, ";"); !leaf.IsPlainWord(segment) {
				segment = "{id}"
			}
			h.WriteString(segment)
			h.WriteString("/")
		}
	}
	return h.Sum64()
}

// find returns the shape of a request, or nil if that is new and there is room for it.
func (t *shapeTable) find(hash uint64, d *route.Decision, reason capture.SkipReason) *shape {
	if s, known := t.shapes.Load(hash); known {
		return s.(*shape)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.overflow(d, reason)
}

// add is like find, but adds a new shape, which the caller must name.
func (t *shapeTable) add(hash uint64, d *route.Decision, reason capture.SkipReason) (s *shape, isNew bool) {
	if s := t.find(hash, d, reason); s != nil {
		return s, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.overflow(d, reason); s != nil {
		return s, false
	}
	stored, known := t.shapes.LoadOrStore(hash, &shape{reason: reason})
	if t.size == 0 {
		t.started = time.Now()
	}
	if !known {
		t.size++
	}
	return stored.(*shape), !known
}

// overflow returns a shape for a request that t has no room for, or nil if it has room. The caller holds mu.
func (t *shapeTable) overflow(d *route.Decision, reason capture.SkipReason) *shape {
	if t.size == maxShapes && time.Since(t.started) >= shapesLast {
		t.shapes.Clear()
		t.size = 0
	}
	if t.size < maxShapes {
		return nil
	}
	s := &shape{reason: reason}
	s.route.Store(new(cmp.Or(d.Route(), capture.OtherRoutes)))
	return s
}

// isRoute reports whether a request counts, given production's status. A scanner's guess does not.
func isRoute(d *route.Decision, status int) bool {
	return d.Template != "" || status != http.StatusNotFound && status != http.StatusMethodNotAllowed && status != http.StatusNotImplemented
}

// countNew counts a request whose shape may be new, and returns the shape if so. The caller must name it.
func (l *unforkedLog) countNew(hash uint64, d *route.Decision, reason capture.SkipReason, status int) *shape {
	if !isRoute(d, status) {
		return nil
	}
	s, isNew := l.tables[reason].add(hash, d, reason)
	l.count(s, 1)
	if !isNew {
		return nil
	}
	return s
}

// count adds n requests to s. Once s has a name, it hands all of them to the Recorder.
func (l *unforkedLog) count(s *shape, n int64) {
	s.waiting.Add(n)
	if name := s.route.Load(); name != nil && *name != "" {
		if waiting := s.waiting.Swap(0); waiting > 0 {
			l.recorder.CountRoute(*name, s.reason, waiting)
		}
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
		s.route.Store(&name)
		l.count(s, 0)
		if name == "" || s.reason != capture.SkipWrite || l.loggedRoutes.Load() >= maxShapes {
			return
		}
		if _, before := l.logged.LoadOrStore(name, true); !before {
			l.loggedRoutes.Add(1)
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
