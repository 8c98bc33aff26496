package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/internal/http1"
)

// flushAfter is how long part of an answer of known length may sit in a buffer.
// One that arrives at once goes out in one write; streams are never held.
const flushAfter = 5 * time.Millisecond

// ReverseProxy's own log would quote what it failed to parse.
var silent = log.New(io.Discard, "", 0)

// forward streams the request to production, or to the arm that a split has chosen, and
// its answer to the client.
func (x *exchange) forward(w http.ResponseWriter) {
	if x.upload != nil {
		defer x.upload.stop() // after which no shadow leg can start
	}
	a := &x.prodAnswer
	a.leg = cmp.Or(a.leg, x.proxy.prod)
	a.x, a.w, a.observed = x, w, x.observeLeg(a.leg)
	defer a.end()
	a.relay = httputil.ReverseProxy{
		// ReverseProxy would re-encode the URL and drop the X-Forwarded headers.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out = x.request(cmp.Or(a.ctx, x.in.Context()), a.observed, cmp.Or(a.target, x.pair.Request.URL))
			if x.upload != nil {
				r.Out.Body, r.Out.GetBody = x.upload, x.upload.rewindable(&a.attempt.multiplexed)
			}
		},
		Transport:      a,
		ModifyResponse: a.arrived,
		ErrorHandler:   a.failed,
		FlushInterval:  flushAfter,
		BufferPool:     copyBuffers{},
		ErrorLog:       silent,
	}
	in := x.in
	if x.upgrade == "" {
		// It would copy and comb headers that Rewrite has no use for.
		bare := *in
		bare.Header, in = nil, &bare
	}
	a.relay.ServeHTTP(w, in)
}

// A prodAnswer follows production's answer on its way to the client.
type prodAnswer struct {
	x       *exchange
	w       http.ResponseWriter
	relay   httputil.ReverseProxy
	attempt attempt
	body    io.ReadCloser
	left    int64 // negative if the length is not declared
	whole   bool
	err     error

	// A split sets these.
	ctx    context.Context
	leg    *leg
	target string
	visit  *visit

	observed     observation
	status, told int // what production said, and what the client was told
	ended        bool
}

func (a *prodAnswer) RoundTrip(r *http.Request) (*http.Response, error) {
	if a.x.upload != nil {
		// The server says 100 Continue by itself when the body is first read, so
		// passing production's on as well would say it twice.
		trace := httptrace.ContextClientTrace(r.Context())
		pass := trace.Got1xxResponse
		trace.Got1xxResponse = func(code int, header textproto.MIMEHeader) error {
			if code == http.StatusContinue {
				a.x.upload.wake()
				return nil
			}
			return pass(code, header)
		}
	}
	return a.attempt.send(a.leg, r, !a.x.read)
}

func (a *prodAnswer) arrived(res *http.Response) error {
	x := a.x
	if res.StatusCode == http.StatusSwitchingProtocols {
		if x.upgrade == "" || !strings.EqualFold(hop.Upgrade(res.Header), x.upgrade) {
			return errors.New("production switched protocols unasked")
		}
		// What follows is not HTTP, and may last for days.
		a.status, a.told, a.whole = res.StatusCode, res.StatusCode, true
		a.end()
		return nil
	}
	a.status, a.told = res.StatusCode, res.StatusCode
	if _, set := a.w.Header()["Content-Type"]; !set {
		a.w.Header()["Content-Type"] = nil // or the server would guess one
	}
	a.decideOnConnection()
	if a.visit != nil && hop.IsEventStream(res.Header) {
		x.endVisit(true) // it has no end to wait for
	}
	if x.forked && hop.IsEventStream(res.Header) {
		x.skipped.Store(true)
		x.stopShadows(nil)
		if x.patient {
			return errors.New("an event stream has no end to wait for")
		}
	}
	if a.left = res.ContentLength; x.hasNoBody(res) {
		a.left = 0
	}
	if http1.BodyBuffered(res) {
		a.relay.FlushInterval = 0 // there is nothing to wait for, so no timer is needed
	}
	a.body, res.Body, a.whole = res.Body, a, a.left == 0
	if x.forked && !x.skipped.Load() {
		x.pair.Prod.Status, x.pair.Prod.Header = res.StatusCode, res.Header
		x.account.Charge(payload.HeaderSize(res.Header))
		x.prodBody = x.newBuffer(res.Header, a.left)
	}
	if x.replayed() {
		res.Header = res.Header.Clone() // the record has production's own
		x.namePair(res.Header)
	}
	return nil
}

// decideOnConnection ends the client's connection after this answer if the
// Proxy is stopping, or if the request is still arriving. Otherwise the HTTP/1
// server would hold the answer back while it takes the rest from under the
// transport, and might read what is left as the next request.
func (a *prodAnswer) decideOnConnection() {
	x := a.x
	early := x.upload != nil && !x.upload.await() && x.in.ProtoMajor == 1
	if early {
		linger(x.in.Context())
	}
	if early || x.proxy.draining.Load() {
		a.w.Header().Set("Connection", "close")
	}
}

func (a *prodAnswer) Read(p []byte) (int, error) {
	n, err := a.body.Read(p)
	if a.x.forked && !a.x.skipped.Load() {
		a.x.prodBody.Add(p[:n])
	}
	if a.left > 0 {
		a.left -= int64(n)
	}
	// A client may hang up as soon as it has the declared length, before the EOF.
	if err == io.EOF || a.left == 0 {
		a.whole = true
	} else {
		a.err = err
	}
	return n, err
}

func (a *prodAnswer) Close() error { return a.body.Close() }
