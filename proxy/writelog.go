package proxy

import (
	"hash/maphash"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	howToForkWrites = "if the test path has data of its own, fork them with --reads-only=false"

	// A writeLog looks at the first write of this many shapes.
	maxWriteShapes = 1024
)

// A writeLog logs the first write on each route that is not forked for being a write.
//
// A route that is not declared is named by its path, which may be personal. So it gets the name
// that its record would have had, which takes the redactor, and the body if the client's id is in it.
type writeLog struct {
	recorder *capture.Recorder
	logger   *slog.Logger
	seed     maphash.Seed
	logged   sync.Map // by route

	mu     sync.Mutex
	shapes map[uint64]bool
}

func newWriteLog(recorder *capture.Recorder, logger *slog.Logger) *writeLog {
	return &writeLog{recorder: recorder, logger: logger, seed: maphash.MakeSeed(), shapes: map[uint64]bool{}}
}

// serve relays a write. The request waits for neither the redactor nor the log.
func (l *writeLog) serve(w http.ResponseWriter, prod *relay.Relay) {
	r := prod.Request
	name := r.Name(nil)
	if !l.isNewShape(&r.Decision, name) {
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
	defer func() { // a cut answer ends in a panic
		account.StopWaiting()
		pair := &capture.Pair{Route: r.Route(), Name: name, Request: r.Request}
		var discarded string
		pair.Request.Body, discarded = body.Take()
		go func() {
			defer account.Close()
			l.log(&r.Decision, pair, passed && discarded == "")
		}()
	}()
	prod.Serve(w)
}

// Note implements fork.WriteLog.
func (l *writeLog) Note(d *route.Decision, pair *capture.Pair, whole bool) {
	if !l.isNewShape(d, pair.Name) {
		return
	}
	budget, size := l.recorder.Budget(), int64(cap(pair.Request.Body))
	whole = whole && budget.Reserve(size)
	if !whole {
		pair.Request.Body, size = nil, 0
	}
	go func() {
		defer budget.Charge(-size)
		l.log(d, pair, whole)
	}()
}

// isNewShape is a cheap guess at whether a request is on a new route. It goes by its operation's
// name, and by the template or else by the path, without the segments that have a digit, other than
// a version such as v2.
func (l *writeLog) isNewShape(d *route.Decision, name string) bool {
	var h maphash.Hash
	h.SetSeed(l.seed)
	h.WriteString(d.Request.Method)
	h.WriteString(d.Template)
	h.WriteString(name)
	if path, _, _ := strings.Cut(d.Request.URL, "?"); d.Template == "" {
		for segment := range strings.SplitSeq(path, "/") {
			if !strings.ContainsAny(segment, "0123456789") || len(segment) == 2 && segment[0] == 'v' {
				h.WriteString(segment)
			}
			h.WriteString("/")
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shapes[h.Sum64()] || len(l.shapes) == maxWriteShapes {
		return false
	}
	l.shapes[h.Sum64()] = true
	return true
}

// log logs the pair's route, unless it has before. whole says that the pair has its request's body.
func (l *writeLog) log(d *route.Decision, pair *capture.Pair, whole bool) {
	defer func() { _ = recover() }() // a payload that the redactor fails on must not end the process
	if d.TurnsOutNoWrite() {
		return
	}
	pair.Schema = d.Schema()
	name := pair.Route
	switch {
	case name != "" && (pair.Name == "" || !whole):
	case whole:
		pair.Client = d.Client("", pair.Request.Body)
		name = l.recorder.RouteOf(pair)
	default:
		name = "(not declared)"
	}
	if _, before := l.logged.LoadOrStore(name, true); !before {
		l.logger.Info("writes on this route are not forked: "+howToForkWrites+"; "+d.ReadHint(), "route", name)
	}
}
