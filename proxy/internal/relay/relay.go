// Package relay streams a client's request to one upstream, and the answer back to the client.
// It can copy both bodies aside as they pass.
package relay

import (
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// flushAfter is how long part of an answer of known length may sit in a buffer.
// One that arrives at once goes out in one write; streams are never held.
const flushAfter = 5 * time.Millisecond

// ReverseProxy's own log would quote what it failed to parse.
var silent = log.New(io.Discard, "", 0)

// A Relay answers one Request from one upstream. Request and To are required.
type Relay struct {
	Request *Request
	To      *upstream.Upstream

	// Context and Target, if set, replace the request's context, and its path and query.
	Context context.Context
	Target  string
	// Ref names the pair and the leg to the upstream. Pair names the pair in spans.
	Ref  propagation.LegRef
	Pair string
	// Account, unless nil, holds a copy of the answer.
	Account *bodybuf.Account
	// Wrap, unless nil, is given the transport, and returns the one to use.
	Wrap func(http.RoundTripper) http.RoundTripper
	// OnAnswer, unless nil, is given the head of an answer that is copied, before the client is.
	OnAnswer interface {
		ProdAnswers(status int, h http.Header)
	}
	// OnStream, unless nil, is called if the answer is an upgrade or an event stream. Those
	// have no end to wait for, and are not copied.
	OnStream func()

	w          http.ResponseWriter
	proxy      httputil.ReverseProxy
	attempt    upstream.Attempt
	timing     observe.Timing
	answer     answer
	sentStatus int         // the status that the client was sent
	grpcError  http.Header // the status that the client was sent in place of the upstream's, if any
	ended      bool
}

// Serve relays the request. As any handler may, it panics with http.ErrAbortHandler if the
// answer is cut, so whatever must follow it belongs in a defer.
func (r *Relay) Serve(w http.ResponseWriter) {
	req := r.Request
	if req.upload != nil {
		defer req.upload.stop()
	}
	r.w, r.timing = w, req.Observed.StartLeg(r.To.Observed, r.Pair)
	defer r.endObservations()
	r.attempt.To, r.attempt.Write = r.To, !req.MayResend()
	r.attempt.Begin()
	defer r.attempt.End()
	r.proxy = httputil.ReverseProxy{
		Rewrite:       r.rewrite,
		Transport:     (*transport)(r),
		ErrorHandler:  r.answerFailure,
		FlushInterval: flushAfter,
		BufferPool:    copyBuffers{},
		ErrorLog:      silent,
	}
	if r.Wrap != nil {
		r.proxy.Transport = r.Wrap(r.proxy.Transport)
	}
	if req.RPC.Protocol == rpc.GRPC {
		r.proxy.ModifyResponse = r.catchCut
	}
	in := req.in
	if req.upgrade == "" {
		// ReverseProxy would copy and filter headers that rewrite does not use.
		bare := *in
		bare.Header, in = nil, &bare
	}
	r.proxy.ServeHTTP(w, in)
	r.endCutCall()
}

// rewrite replaces the whole request, since ReverseProxy would re-encode the URL and drop the
// X-Forwarded headers.
func (r *Relay) rewrite(p *httputil.ProxyRequest) {
	req := r.Request
	p.Out = req.ForLeg(cmp.Or(r.Context, req.Context()), r.To, cmp.Or(r.Target, req.Request.URL), req.Request.Header, r.Ref, &r.timing)
	if req.upload != nil {
		p.Out.Body, p.Out.GetBody = req.upload, req.upload.rewindable(r.attempt.Multiplexed)
	}
}

// endObservations ends the leg, and with it the request: other legs have no say in how that
// went. Only the first call counts.
func (r *Relay) endObservations() {
	if r.ended {
		return
	}
	r.ended = true
	failure := r.Failure()
	_, discarded := r.answer.copy.Contents()
	r.timing.End(r.answer.status, cmp.Or(failure, capture.Failure(discarded)))
	r.Request.Observed.End(r.sentStatus, failure, r.Pair)
}

// Answered reports whether the upstream has begun to answer.
func (r *Relay) Answered() bool { return r.answer.status != 0 }

// Outcome returns the status that the client was sent, or zero if there was none. For a gRPC call
// that has ended, it is the status that its grpc-status stands for.
func (r *Relay) Outcome() int {
	if r.grpcError != nil {
		return rpc.HTTPStatus(r.sentStatus, nil, r.grpcError)
	}
	if res := r.answer.response; res != nil {
		return rpc.HTTPStatus(r.sentStatus, res.Header, res.Trailer)
	}
	return r.sentStatus
}

// Peek is like Answer, but leaves the copy as it is.
func (r *Relay) Peek() capture.Leg {
	body, discarded := r.answer.copy.Contents()
	return capture.Leg{Status: r.answer.status, Header: r.answer.header, Body: body, Failure: cmp.Or(r.Failure(), capture.Failure(discarded))}
}

// Answer returns the upstream's answer as it was copied, with failure if the leg had one. It
// empties the copy.
func (r *Relay) Answer(failure capture.Failure) capture.Leg {
	leg := capture.Leg{Status: r.answer.status, Header: r.answer.header, Failure: failure}
	if r.answer.header != nil {
		leg.Trailer = r.answer.response.Trailer
	}
	return WithBody(leg, r.answer.copy)
}
