package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/darkfork/darkfork/capture"
)

var errSentOnce = errors.New("the connection failed after a write was sent")

// An attempt knows whether a leg's request went out. That tells a service that
// failed from one that was never asked, and keeps a write from going out twice:
// http.Transport by itself resends any GET, and any request with an
// Idempotency-Key, after a connection breaks.
type attempt struct {
	sent atomic.Bool
}

type writeKey struct{}

// watch returns the context to send the request with.
func (a *attempt) watch(ctx context.Context, write bool) (context.Context, context.CancelFunc) {
	trace := &httptrace.ClientTrace{WroteHeaders: func() { a.sent.Store(true) }}
	cancel := func() {}
	if write {
		ctx, cancel = context.WithCancel(context.WithValue(ctx, writeKey{}, a))
		// HTTP/2 retries below refuseResend, but heeds the context before it writes.
		trace.GotConn = func(httptrace.GotConnInfo) {
			if a.sent.Load() {
				cancel()
			}
		}
	} else {
		trace.GetConn = func(string) { a.sent.Store(false) }
	}
	return httptrace.WithClientTrace(ctx, trace), cancel
}

// refuseResend is a Transport.Proxy that names no proxy. It is the one hook that
// HTTP/1 calls before each try and that can refuse it.
func refuseResend(r *http.Request) (*url.URL, error) {
	if a, ok := r.Context().Value(writeKey{}).(*attempt); ok && a.sent.Load() {
		return nil, errSentOnce
	}
	return nil, nil
}

// failure names the transport's error.
func (a *attempt) failure(err error) capture.Failure {
	// In TLS 1.3 a server refuses a client's certificate only after the client
	// has begun to send.
	var op *net.OpError
	if !a.sent.Load() || errors.As(err, &op) && op.Op == "remote error" {
		return capture.Unreachable
	}
	return capture.Broken
}

// explain is what may be logged of err. Once a request is out, the text of an
// error can quote the answer.
func (a *attempt) explain(err error) string {
	if a.failure(err) == capture.Unreachable {
		return err.Error()
	}
	return "the connection broke, or the answer was not HTTP"
}
