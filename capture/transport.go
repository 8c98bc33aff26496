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

// Transport records the calls that go out through base for a forked request, and
// passes their pair and leg on. It finds those in a call's context (see [Follow])
// or else in its headers. A nil base means http.DefaultTransport, and an empty
// service the host of each URL.
//
// A call ends when its answer has been read or closed. A [Tap.Handler] or a
// darkfork tap that receives it does not record it again.
func (t *Tap) Transport(service string, base http.RoundTripper) http.RoundTripper {
	return &transport{t, service, base}
}

type transport struct {
	tap     *Tap
	service string
	base    http.RoundTripper
}

// next reads the default late, as http.Client does, since programs replace it.
func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

// CloseIdleConnections is what http.Client's method of that name looks for.
func (t *transport) CloseIdleConnections() {
	if pool, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		pool.CloseIdleConnections()
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	o, followed := r.Context().Value(originKey{}).(origin)
	if !followed {
		o = t.tap.originIn(r.Header)
	}
	if o.Pair == "" || r.URL == nil || r.Header == nil { // base says what is wrong with it
		t.tap.recorder.Skip()
		return t.next().RoundTrip(r)
	}
	// Not Clone, which would part the request from trailers that are set as it is read.
	out := r.WithContext(r.Context())
	out.Header = r.Header.Clone()
	o.Set(out.Header)
	f := t.tap.begin(cmp.Or(t.service, r.URL.Host), o, r)
	if f == nil {
		return t.next().RoundTrip(out)
	}
	out.Header.Set(propagation.RecordedHeader, "1")
	return f.send(t.next(), out)
}

func (f *flight) send(base http.RoundTripper, r *http.Request) (*http.Response, error) {
	declared := cmp.Or(r.ContentLength, -1) // beside a body, a client's zero means unknown
	r.Body = f.watchRequest(r.Body, declared)
	if again := r.GetBody; again != nil {
		r.GetBody = func() (io.ReadCloser, error) {
			body, err := again()
			if err != nil {
				return nil, err
			}
			return f.watchRequest(body, declared), nil
		}
	}
	returned := false
	defer func() {
		if !returned { // base panics
			f.end(Broken)
		}
	}()
	res, err := base.RoundTrip(r)
	returned = true

	switch {
	case err != nil || res == nil:
		f.end(failureOf(r.Context(), err))
	case res.StatusCode == http.StatusSwitchingProtocols || hop.IsEventStream(res.Header):
		f.skip()
	case res.Body == nil || res.Body == http.NoBody || r.Method == http.MethodHead:
		f.answered(res.StatusCode, res.Header.Clone(), 0)
		f.end("")
	default:
		// A response that is built by hand leaves its length at zero.
		body := &answerBody{watchedBody{res.Body, f, f.answered(res.StatusCode, res.Header.Clone(), cmp.Or(res.ContentLength, -1))}, r.Context()}
		// Or a caller that forgets to close it would hold its bytes for good.
		runtime.AddCleanup(body, func(f *flight) { f.end("") }, f)
		res.Body = body
	}
	return res, err
}

// An answerBody ends its call with its last byte, an error, or Close.
type answerBody struct {
	watchedBody
	ctx context.Context
}

func (b *answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.flight.passed(b.copy, p[:n], err == io.EOF) {
		b.flight.end("")
	} else if err != nil {
		b.flight.end(failureOf(b.ctx, err))
	}
	return n, err
}

func (b *answerBody) Close() error {
	b.flight.end("")
	return b.ReadCloser.Close()
}

func failureOf(ctx context.Context, err error) Failure {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	slow, _ := errors.AsType[net.Error](err)
	// A Client's Timeout can cancel the request just before its context says so.
	deadline, limited := ctx.Deadline()
	switch {
	case limited && !time.Now().Before(deadline):
		return Timeout
	case ctx.Err() != nil:
		return Canceled
	case untrusted || notTLS || op != nil && (op.Op == "dial" || op.Op == "proxyconnect" || op.Op == "remote error"):
		return Unreachable
	case slow != nil && slow.Timeout():
		return Timeout
	}
	return Broken
}
