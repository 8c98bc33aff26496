package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/http1"
)

// maxRefusals is how often HTTP/2 may turn one request away.
const maxRefusals = 3

var errSentEnough = errors.New("the request may not be sent again")

// An Attempt is the http.RoundTripper for one request to an Upstream.
//
// It knows how often the request went out. That tells a service that failed from one that was
// never asked. It also restrains http.Transport, which after a broken connection resends any
// GET, and any request with an Idempotency-Key, on each idle connection in turn.
type Attempt struct {
	To *Upstream
	// Write says that the request has side effects, so it is sent at most once.
	Write bool

	narrow      bool        // its answer gets the narrow window
	valid       atomic.Bool // the transport found nothing wrong with the request itself
	multiplexed atomic.Bool // the last connection speaks HTTP/2
	sends       atomic.Int32
	refusals    int32 // the sends that the service certainly did not act on
}

type attemptKey struct{}

// Begin says that a client will read the answer, and may do so slowly. Call End once it has.
func (a *Attempt) Begin() { a.narrow = a.To.relayed.Add(1) > maxWideWindows }

// End undoes Begin.
func (a *Attempt) End() { a.To.relayed.Add(-1) }

// RoundTrip implements http.RoundTripper. A request whose ProtoMajor is 2 gets HTTP/2 even on an
// http:// leg.
func (a *Attempt) RoundTrip(r *http.Request) (*http.Response, error) {
	c := a.To.connections
	if r.ProtoMajor == 2 && c.cleartext != nil {
		c = c.cleartext
	}
	if r.Header["Upgrade"] != nil {
		return c.upgrades.RoundTrip(r.WithContext(a.watch(r.Context(), c)))
	}
	if transport := c.transport(a.narrow); transport != nil {
		res, err := transport.RoundTrip(r.WithContext(a.watch(r.Context(), c)))
		if err == nil {
			c.answeredIn(res.ProtoMajor)
			if res.ProtoMajor == 2 && r.Body != nil && res.ContentLength != 0 {
				res.Body = closeWhenDone(r.Context(), res.Body)
			}
		}
		return res, err
	}
	res, sent, err := c.http1.Do(r, !a.Write && isRepeatable(r))
	a.valid.Store(!errors.Is(err, http1.ErrInvalid))
	if sent {
		a.sends.Add(1)
	}
	return res, err
}

// A cancelableBody is an HTTP/2 answer that is closed when its context ends. The transport misses
// that end while the request's body waits for a service that does not read it.
type cancelableBody struct {
	io.Reader
	close func() error
	stop  func() bool
}

func closeWhenDone(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	b := &cancelableBody{Reader: body, close: sync.OnceValue(body.Close)}
	b.stop = context.AfterFunc(ctx, func() { _ = b.close() }) // the next read fails
	return b
}

func (b *cancelableBody) Close() error {
	b.stop()
	return b.close()
}

// isRepeatable is true of the requests that http.Transport would send again.
func isRepeatable(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil
}

// Invalid reports whether the request failed because it is not valid HTTP.
func (a *Attempt) Invalid() bool { return !a.valid.Load() }

// Multiplexed reports whether the request is going out over HTTP/2, where the service may turn
// it away and expect it again.
func (a *Attempt) Multiplexed() bool { return a.multiplexed.Load() }

// watch returns the context that has an http.Transport report to a.
func (a *Attempt) watch(ctx context.Context, c *connections) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, attemptKey{}, a), &httptrace.ClientTrace{
		GetConn: func(string) { a.valid.Store(true) },
		GotConn: func(got httptrace.GotConnInfo) {
			secure, _ := got.Conn.(*tls.Conn)
			a.multiplexed.Store(c.h2c || secure != nil && secure.ConnectionState().NegotiatedProtocol == "h2")
		},
		WroteHeaders: func() { a.sends.Add(1) },
	})
}

// limitResends is a Transport.Proxy that names no proxy. It is the one hook that
// runs before each try and can refuse it. A write gets one send, and a read two.
func limitResends(r *http.Request) (*url.URL, error) {
	a := r.Context().Value(attemptKey{}).(*Attempt)
	// HTTP/2 comes back for another try only if the service turned the stream
	// away, as it does in passing whenever it retires a connection.
	if a.multiplexed.Load() {
		a.refusals = a.sends.Load()
	}
	if taken := a.sends.Load() - a.refusals; taken > 1 || taken == 1 && a.Write || a.refusals >= maxRefusals {
		return nil, errSentEnough
	}
	return nil, nil
}

// sent reports whether the service may have acted on the request. A read that
// broke one connection stays sent even if no second one could be made: it may
// be what crashed the service.
func (a *Attempt) sent() bool { return a.sends.Load() > a.refusals }

// Failure classifies the transport's error.
func (a *Attempt) Failure(err error) capture.Failure {
	// In TLS 1.3 a server refuses a client's certificate only after the client
	// has begun to send.
	var op *net.OpError
	if !a.sent() || errors.As(err, &op) && op.Op == "remote error" {
		return capture.Unreachable
	}
	return capture.Broken
}

// Explain returns what may be logged of err. Only the errors of connecting are sure
// to quote neither the request nor the answer.
func (a *Attempt) Explain(err error) string {
	switch {
	case a.Invalid():
		return "the request is not valid HTTP"
	case a.Failure(err) == capture.Unreachable:
		return err.Error()
	}
	return "the connection broke, or the answer was not HTTP"
}
