package proxy

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
)

// An exchange is one request on its way through the Proxy.
//
// A forked one has two halves: production's, in the server's goroutine, and the
// shadows', in a goroutine of their own. Each writes only its own fields of pair.
type exchange struct {
	proxy *Proxy

	// in is for production's half alone: the server may reuse what it points to.
	in      *http.Request
	upload  *upload // nil if the request has no body
	peer    string  // the client's address, for X-Forwarded-For
	upgrade string  // the protocol that the client asks to switch to, if any

	route    *route // nil if none matches
	captures []capturedValue
	read     bool
	prodOnly bool // a replay's step that is not compared

	pair        capture.Pair
	forked      bool
	patient     bool          // the caller waits for room, and takes the pair itself
	ended       chan struct{} // closed when a patient caller may have the pair
	passedAt    time.Time     // when the whole request was in hand, and every leg's clock starts
	halves      atomic.Int32
	skipped     atomic.Bool // it turned out that there is no pair to record
	hungUp      atomic.Bool
	shadowCtx   context.Context
	stopShadows context.CancelCauseFunc // the cause is nil, or context.DeadlineExceeded
	slots       int                     // of the Proxy's legs in flight

	observed    observation   // of the request; it does not change once a leg has started
	clientTrace trace.TraceID // of the client's traceparent, if that is valid

	account               bodybuf.Account
	requestBody, prodBody buffer
	prodAnswer            prodAnswer
}

func (p *Proxy) newExchange(r *http.Request, trusted bool) *exchange {
	x := &exchange{proxy: p, in: r, peer: peer(r), upgrade: hop.Upgrade(r.Header)}
	x.pair.Time = time.Now()
	x.pair.Request = capture.Request{Method: r.Method, URL: rawTarget(r.URL), Header: endToEnd(r)}
	if trusted {
		x.trust(r.Header)
	}
	if x.pair.ID == "" {
		x.pair.ID = ulid.Make().String()
	}
	x.read = isSafe(r.Method)
	if x.route, x.captures = match(p.routes, r.Method, x.pair.Request.URL); x.route != nil {
		x.pair.Route = x.route.name(r.Method)
		if x.route.read != nil {
			x.read = *x.route.read
		}
	}
	if r.Body != nil && r.Body != http.NoBody && r.ContentLength != 0 {
		x.upload = newUpload(r)
	}
	return x
}

// mayFork applies the settings that keep a request from the test path.
func (p *Proxy) mayFork(x *exchange) bool {
	return !x.isStream() && !x.prodOnly && (x.read || !p.readsOnly) && (x.route == nil || x.route.fork)
}

func (x *exchange) isStream() bool {
	return x.upgrade != "" || hop.AsksForStream(x.pair.Request.Method, x.pair.Request.Header)
}

// hasPair reports whether the request ends as a pair, as far as is known yet.
func (x *exchange) hasPair() bool { return x.forked && !x.prodOnly && !x.skipped.Load() }

// hasNoBody reports whether an answer is empty, whatever length it declares.
func (x *exchange) hasNoBody(res *http.Response) bool {
	return x.pair.Request.Method == http.MethodHead || res.Body == http.NoBody
}

func (x *exchange) begin() {
	x.forked = true
	x.halves.Store(1)
	x.shadowCtx, x.stopShadows = context.WithCancelCause(x.proxy.legsCtx)
	x.account.Budget, x.account.Overdraw = &x.proxy.limits.held, x.patient
	x.account.Charge(len(x.pair.Request.URL) + payload.HeaderSize(x.pair.Request.Header))
	x.requestBody = x.newBuffer(x.pair.Request.Header, x.in.ContentLength)
}

// end runs once both halves have ended, so it may touch everything.
func (x *exchange) end() {
	defer x.proxy.forks.Done()
	x.stopShadows(nil)
	x.account.Close()
	x.pair.Request.Body = x.requestBody.Data
	if x.patient {
		close(x.ended)
		return
	}
	if x.skipped.Load() {
		x.proxy.recorder.Skip()
		return
	}
	if x.pair.Test.Failure == capture.Shed || x.pair.Prod.Failure == capture.Shed {
		x.proxy.shed.Warn("shedding test legs: max_legs or max_held is reached, most likely because the test path is slow")
	}
	if x.pair.Test.Failure == capture.Timeout && x.pair.Prod.Duration > x.proxy.testTimeout {
		x.proxy.prodSlower.Warn("a test leg timed out on a request that took production longer still: raise --test-timeout", "pair", x.pair.ID)
	}
	pair := x.pair // a copy, so that the queue does not keep the exchange alive
	x.proxy.recorder.Record(&pair)
}
