// Package http1 is a client for HTTP/1.1 without TLS that runs in the caller's
// goroutine. net/http still writes the requests and parses the responses. Only
// http.Transport is replaced: its two goroutines for each connection, and the channels
// between them, add about 10% to the cost of a fork.
package http1

import (
	"context"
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

// A Client sends requests to one service. All of its fields must be set.
type Client struct {
	Dial        func(context.Context) (net.Conn, error) // must apply its own timeout
	IdleTimeout time.Duration
	MaxIdle     int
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
	busy := c.busy()
	first := c.getIdle()
	if first == nil {
		if first, err = c.connect(r.Context()); err != nil {
			return nil, false, err
		}
	}
	// Yield only if the request can be retried, since the service may close the
	// connection meanwhile.
	retry = retry && !first.idleSince.IsZero()
	if res, err = first.roundTrip(r, busy && retry); err == nil {
		return res, true, nil
	}
	sent = first.wroteAny.Load()
	if !retry || first.readAny || r.Context().Err() != nil {
		return nil, sent, err
	}
	r = first.rewind(r)
	if r == nil {
		return nil, sent, err
	}
	socket, err := c.Dial(r.Context())
	if err != nil {
		return nil, sent, err
	}
	fresh := newConn(c, socket)
	if res, err = fresh.roundTrip(r, false); err != nil {
		return nil, sent || fresh.wroteAny.Load(), err
	}
	return res, true, nil
}

// busy records a request's arrival, and reports whether it is within busyGap of the
// previous one.
func (c *Client) busy() bool {
	now := time.Now()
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
