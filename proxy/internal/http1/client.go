// Package http1 is a client for HTTP/1.1 that runs in the caller's goroutine. net/http
// still writes the requests and parses the responses. Only http.Transport is replaced: it
// cannot keep a write off a connection that is about to be closed, and its two goroutines
// for each connection add about 10% to the cost of a fork.
package http1

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// ErrInvalid is returned for a request whose method or headers are not valid HTTP.
var ErrInvalid = errors.New("the request has a method or a header that is not valid")

// A request that arrives within busyGap of the previous one yields to other goroutines
// before it is flushed, so that requests go out in bursts. A burst wakes the service's
// core only once, which saves about 10% of a busy proxy's time. An isolated request
// never waits.
const busyGap = 400 * time.Microsecond

// A Client sends requests to one service. All of its fields but TLS must be set.
type Client struct {
	Dial        func(context.Context) (net.Conn, error) // must apply its own timeout
	TLS         *tls.Config                             // nil for plain HTTP
	IdleTimeout time.Duration
	// MinKeepAlive is how long the service is assumed to keep an idle connection, until one has
	// been seen to last longer.
	MinKeepAlive time.Duration
	// MaxAge is how long after it was made a connection may get a new request.
	MaxAge  time.Duration
	MaxIdle int
	// MaxHeaderBytes limits the size of a response's status line and headers. Any 1xx
	// responses before it count too, unless the request's httptrace receives them.
	MaxHeaderBytes int
	// WriteErrorGrace is how long to wait for a response after writing the request has
	// failed. A service may reject an upload and close the connection in the middle of
	// it.
	WriteErrorGrace time.Duration

	mu          sync.Mutex
	idle        []*conn     // longest idle first
	expiry      *time.Timer // closes expired idle connections; nil if not scheduled
	lastRequest time.Time   // when Do was last called
	keepAlive   keepAlive

	idleReady  chan struct{} // wakes one waiting request when a connection becomes idle
	spareDials int           // dials in progress that no request is waiting for
}

// Do sends r and returns the response. r's context applies until the response's body is
// read. Do may still be reading r's body after it returns.
//
// If retry is true and a reused connection fails before any byte of a response arrives,
// r is sent once more, on a new connection. sent reports whether any of r was written.
func (c *Client) Do(r *http.Request, retry bool) (res *http.Response, sent bool, err error) {
	if !httpguts.ValidHeaderFieldName(r.Method) || !validHeader(r.Header) || !validHeader(r.Trailer) {
		return nil, false, ErrInvalid
	}
	if err := r.Context().Err(); err != nil {
		return nil, false, err
	}
	now := time.Now()
	busy := c.busy(now)
	noRetry := !retry || r.Body != nil // a body may be spent by the time the connection fails
	first := c.getIdle(noRetry)
	if first == nil {
		first, err = c.connect(r.Context(), noRetry)
		if err != nil {
			return nil, false, err
		}
	}
	// Yield only if the request can be retried, since the service may close the
	// connection meanwhile.
	retry = retry && !first.idleSince.IsZero()
	res, err = first.roundTrip(r, busy && retry)
	if err == nil {
		return res, true, nil
	}
	sent = first.wroteAny.Load()
	if !first.readAny && r.Context().Err() == nil {
		c.observe(first, now, false)
	}
	if !retry || first.readAny || r.Context().Err() != nil {
		return nil, sent, err
	}
	r = first.rewind(r)
	if r == nil {
		return nil, sent, err
	}
	fresh, err := c.dial(r.Context())
	if err != nil {
		return nil, sent, err
	}
	res, err = fresh.roundTrip(r, false)
	if err != nil {
		return nil, sent || fresh.wroteAny.Load(), err
	}
	return res, true, nil
}

// busy records a request's arrival, and reports whether it is within busyGap of the
// previous one.
func (c *Client) busy(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap := now.Sub(c.lastRequest)
	c.lastRequest = now
	return gap < busyGap
}

// validHeader is checked before writing, because Request.Write would silently alter or
// drop an invalid header.
func validHeader(h http.Header) bool {
	for name, values := range h {
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return false
			}
		}
	}
	return true
}
