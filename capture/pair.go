// Package capture turns forked requests and their responses into redacted records, and writes
// them to a Sink without ever blocking a request. A [Tap] does the same for the calls that
// services make to their dependencies.
//
// The record is the only link between the proxy and the scorer. docs/records.md describes its
// format.
package capture

import (
	"net/http"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Pair is one request and each leg's response, as they were on the wire: not yet decoded or
// redacted.
type Pair struct {
	ID   string
	Time time.Time // when the request arrived
	Run  string    // empty means the Recorder's run

	// Source is Replay for a replayed pair; any other value means Live. Attempts, unless zero,
	// is how many times a replay sent the request to get this pair.
	Source   string
	Attempts int

	// Client is the client's real id. Empty means Unidentified.
	Client string
	// Route is the template that the request matched, such as
	// "GET /clients/{client}". Empty means one is made from the redacted URL.
	Route string
	// Template, for a request with no Route, is the path and query that a replay
	// filled in, such as "/clients/{client}?at={date}". Its placeholders are
	// redacted as fields of those names, and the route has them as {id}.
	Template string
	// Secrets are credentials that the request carries. They are redacted wherever they
	// appear.
	Secrets []string
	// Name distinguishes operations that share a Route. It comes from the request, so it is
	// redacted.
	Name string
	// Schema names the fields of protobuf bodies, on every leg.
	Schema Schema
	// Write says that the request may have side effects.
	Write bool
	// Minted lists the ids that the pair made or used, and that the two paths spell differently.
	// Only their tokens are stored, so that the paths' calls to dependencies can be compared.
	Minted []Minted

	Request    Request
	Prod, Test Leg
	Control    *Leg // nil if there was no control leg
	// Sent says where production's leg, the test leg and the control leg went. Any may be nil.
	Sent [3]*Sent
}

// A Minted is a value that each path has made up for itself.
type Minted struct{ Prod, Test string }

// A Request is what the client sent.
type Request struct {
	Method string
	URL    string // the path and query
	Header http.Header
	Body   []byte
}

// A Leg is one service's response, or the Failure that explains why there is none.
type Leg struct {
	Failure  Failure
	Status   int
	Header   http.Header
	Body     []byte
	Trailer  http.Header   // nil if there is none
	Duration time.Duration // zero if nothing was sent
	Inflated bool          // Body no longer has the header's Content-Encoding

	// URL is the service's, as in http://10.0.0.5:8000/v2, and Host is the header that it got in place
	// of the client's, if any. Neither is stored: see Sent. With them, a link to the test path's own address is
	// recorded as production spells its own. Without them, the hosts in headers are not compared.
	URL, Host string
}

// size estimates the bytes that p keeps in memory.
func (p *Pair) size() int64 {
	n := len(p.Client) + len(p.Name) + len(p.Request.URL) + cap(p.Request.Body) + payload.HeaderSize(p.Request.Header)
	for _, leg := range p.legs() {
		n += cap(leg.Body) + payload.HeaderSize(leg.Header) + payload.HeaderSize(leg.Trailer)
	}
	for _, s := range p.Sent {
		n += s.size()
	}
	for _, m := range p.Minted {
		n += len(m.Prod) + len(m.Test)
	}
	return int64(n)
}

// legs returns production's leg, the test leg and any control leg.
func (p *Pair) legs() []*Leg {
	legs := []*Leg{&p.Prod, &p.Test, p.Control}
	if p.Control == nil {
		return legs[:2]
	}
	return legs
}
