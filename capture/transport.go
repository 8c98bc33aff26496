package capture

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
)

// Transport records the calls that go out through base for a forked request, and propagates
// their pair and leg. It finds those in a call's context (see [Follow]) or else in its
// headers. A nil base means http.DefaultTransport, and an empty service means the host of each
// URL.
//
// A call ends when its response has been read or closed. A [Tap.Handler] or a darkfork tap
// that receives it does not record it again.
func (t *Tap) Transport(service string, base http.RoundTripper) http.RoundTripper {
	return &transport{t, service, base}
}

type transport struct {
	tap     *Tap
	service string
	base    http.RoundTripper
}

// next looks up the default on each call, as http.Client does, since programs replace it.
func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

// CloseIdleConnections lets http.Client.CloseIdleConnections reach the base transport.
func (t *transport) CloseIdleConnections() {
	if pool, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	o, followed := r.Context().Value(originKey{}).(origin)
	if !followed {
		o = t.tap.readOrigin(r.Header)
	}
	if o.Pair == "" || r.URL == nil || r.Header == nil { // the base transport reports a malformed request
		t.tap.recorder.Skip()
		return t.next().RoundTrip(r)
	}
	// Clone would copy the Trailer map, and miss trailers that are set while the body is read.
	out := r.WithContext(r.Context())
	out.Header = r.Header.Clone()
	o.Set(out.Header)
	ac := t.tap.startRequest(cmp.Or(t.service, r.URL.Host), o, r)
	if ac == nil {
		return t.next().RoundTrip(out)
	}
	out.Header.Set(propagation.RecordedHeader, "1")
	return ac.send(t.next(), out)
}

// Send sends r through base and records it, as a Transport does. It is for a relay, which knows
// the call better than r shows it: c gives the Pair, Leg, Service, Route and the Request's head.
// An error of base that has a method Failure() Failure says how the call failed.
func (t *Tap) Send(c Call, base http.RoundTripper, r *http.Request) (*http.Response, error) {
	ac := t.startCall(c)
	if ac == nil {
		return base.RoundTrip(r)
	}
	return ac.send(base, r.WithContext(r.Context()))
}

// send replaces r's Body and GetBody.
func (ac *activeCall) send(base http.RoundTripper, r *http.Request) (*http.Response, error) {
	declared := cmp.Or(r.ContentLength, -1) // in a client request with a body, zero means unknown
	r.Body = ac.teeRequest(r.Body, declared)
	if getBody := r.GetBody; getBody != nil {
		r.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			if err != nil {
				return nil, err
			}
			return ac.teeRequest(body, declared), nil
		}
	}
	returned := false
	defer func() {
		if !returned { // base panicked
			ac.end(Broken)
		}
	}()
	res, err := base.RoundTrip(r)
	returned = true

	switch {
	case err != nil || res == nil:
		ac.end(classifyFailure(r.Context(), err))
	case res.StatusCode == http.StatusSwitchingProtocols || hop.IsEventStream(res.Header):
		ac.skip()
	case res.Body == nil || res.Body == http.NoBody || r.Method == http.MethodHead:
		ac.startResponse(res.StatusCode, res.Header.Clone(), 0)
		ac.end("")
	default:
		declared := cmp.Or(res.ContentLength, -1) // a response that is built by hand leaves its length at zero
		if res.Trailer != nil || r.Header.Get("Te") == "trailers" && res.ProtoMajor > 1 {
			declared = -1 // trailers come only with the EOF
		}
		body := &responseBody{teeBody{res.Body, ac, ac.startResponse(res.StatusCode, res.Header.Clone(), declared)}, r.Context(), &res.Trailer}
		// Without this, a caller that forgets to close the body would use up budget forever.
		runtime.AddCleanup(body, func(ac *activeCall) { ac.end("") }, ac)
		res.Body = body
	}
	return res, err
}

// A responseBody ends its call at the last byte, on an error, or on Close.
type responseBody struct {
	teeBody
	ctx     context.Context
	trailer *http.Header // the response's, which is filled in at the EOF
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.active.setTrailer(b.trailer.Clone())
	}
	if b.active.copyChunk(b.copy, p[:n], err == io.EOF) {
		b.active.end("")
	} else if err != nil {
		b.active.end(classifyFailure(b.ctx, err))
	}
	return n, err
}

func (b *responseBody) Close() error {
	b.active.end("")
	return b.ReadCloser.Close()
}

func classifyFailure(ctx context.Context, err error) Failure {
	var named interface{ Failure() Failure }
	if errors.As(err, &named) {
		return named.Failure()
	}
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, _ := errors.AsType[net.Error](err)
	// Check the deadline itself: http.Client.Timeout can cancel the request just before
	// ctx.Err is set.
	deadline, hasDeadline := ctx.Deadline()
	switch {
	case hasDeadline && !time.Now().Before(deadline):
		return Timeout
	case ctx.Err() != nil:
		return Canceled
	case untrusted || notTLS || op != nil && (op.Op == "dial" || op.Op == "proxyconnect" || op.Op == "remote error"):
		return Unreachable
	case netErr != nil && netErr.Timeout():
		return Timeout
	}
	return Broken
}
