package capture

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
)

// undeclaredRoute stands for a path that may be personal.
const undeclaredRoute = "(not declared)"

// shed returns what is kept of p when there is no room for it: enough to name its client and route.
func (p *Pair) shed() *Pair {
	bare := *p
	path, _, _ := strings.Cut(p.Request.URL, "?")
	bare.Request = Request{Method: p.Request.Method, URL: strings.Clone(path), Header: http.Header{}}
	for _, name := range [...]string{"Content-Type", "Connect-Protocol-Version"} { // they say that the path is a gRPC method
		if values := p.Request.Header[name]; values != nil {
			bare.Request.Header[name] = values
		}
	}
	bare.Prod, bare.Test, bare.Control = Leg{Failure: Shed}, Leg{Failure: Shed}, nil
	if p.Test.Failure == SameAsProd { // it decides the run's verdict
		bare.Test.Failure = SameAsProd
	}
	return &bare
}

func (p *Pair) isShed() bool { return p.Prod.Failure == Shed }

// prepareShed is prepare for a pair that was shed. A name in its URL or headers might be known as
// one only from the bodies, so neither is stored, and its route only if that is known to be safe.
func (e *encoder) prepareShed(p *Pair) redactedPair {
	out := e.prepare(p)
	out.messages[requestIndex] = message{}
	if !e.routes.has(out.route) {
		out.route = cmp.Or(p.Route, routeName("", "", p.Request.Method, "")+undeclaredRoute)
	}
	return out
}

const maxStoredRoutes = 4096

// storedRoutes are the names of routes that have been stored with whole pairs. The set is emptied
// when full.
type storedRoutes struct {
	mu    sync.RWMutex
	names map[string]bool
}

func (r *storedRoutes) has(name string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.names[name]
}

func (r *storedRoutes) add(name string) {
	if r.has(name) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil || len(r.names) == maxStoredRoutes {
		r.names = map[string]bool{}
	}
	r.names[name] = true
}
