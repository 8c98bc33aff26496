package relay

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// A Server holds the settings that apply to all requests.
type Server struct {
	Policy   *route.Policy
	Observer *observe.Observer
	// MaxBody bounds each body that is copied aside.
	MaxBody int
	// KeepForwardedFor and Baggage are as in proxy.Options.
	KeepForwardedFor, Baggage bool
	// Draining is set once clients should not reuse their connections.
	Draining *atomic.Bool
	// NoAnswerLog is told when a client gets a 502.
	NoAnswerLog *logs.Throttle
}

// A Request is a client's request, from which each leg's is made.
type Request struct {
	route.Decision
	Observed observe.Request

	server *Server
	// in is only for the goroutine that answers it: the server may reuse what it points to.
	in      *http.Request
	upload  *upload // nil if the request has no body
	peer    string  // the client's address, if it is appended to X-Forwarded-For
	upgrade string  // the protocol that the client asks to switch to, if any
}

// NewRequest starts to observe in, on which d is the decision. A Relay ends the observation.
func (s *Server) NewRequest(in *http.Request, d route.Decision, kind trace.SpanKind) *Request {
	r := &Request{Decision: d, Observed: s.Observer.StartRequest(in, d.Template, kind), server: s, in: in, upgrade: hop.Upgrade(in.Header)}
	if !s.KeepForwardedFor {
		r.peer, _, _ = net.SplitHostPort(in.RemoteAddr)
	}
	if in.Body != nil && in.Body != http.NoBody && in.ContentLength != 0 {
		r.upload = newUpload(in)
		if d.RPC.Protocol.Framed() && in.ProtoMajor == 2 && in.ContentLength < 0 {
			r.upload.open = newOpenBody(in.Body)
			r.upload.body, r.upload.oneMessage = r.upload.open, d.RPC.OneMessage && in.Trailer == nil
		}
	}
	return r
}

// Context returns the context of the client's request.
func (r *Request) Context() context.Context { return r.in.Context() }

// Connection returns the address that the request came from, and whether others may come beside it. It is only
// for the goroutine that answers.
func (r *Request) Connection() (peer string, multiplexed bool) {
	return r.in.RemoteAddr, r.in.ProtoMajor > 1
}

// HasBody reports whether the request has a body.
func (r *Request) HasBody() bool { return r.upload != nil }

// NewBuffer returns a buffer in account for one of the request's or its answers' bodies.
func (r *Request) NewBuffer(account *bodybuf.Account, header http.Header, declared int64) *bodybuf.Buffer {
	return account.NewBuffer(r.server.MaxBody, header, declared)
}

// CopyBody copies the body to a buffer in account while a Relay sends it, and calls onPassed
// after the last byte. If that does not happen before Serve returns, it never does.
func (r *Request) CopyBody(account *bodybuf.Account, onPassed func()) *bodybuf.Buffer {
	r.upload.copy, r.upload.onPassed = r.NewBuffer(account, r.Request.Header, r.upload.length), onPassed
	r.upload.headSize = r.HeadSize()
	account.Charge(r.upload.headSize)
	return r.upload.copy
}

// BodyHead returns the first HeadSize bytes of a body that is being copied. They outlast the copy.
func (r *Request) BodyHead() []byte {
	r.upload.mu.Lock()
	defer r.upload.mu.Unlock()
	return r.upload.head
}

// OnClientStream has a Relay call f if a body of frames that is being copied turns out to be a
// stream: it has no message, or a second one, or is still open when the answer begins. f may be
// called more than once, and from any goroutine.
func (r *Request) OnClientStream(f func()) { r.upload.onOpen = f }

// A Leg makes the requests for one service. It is an upstream.Upstream or an upstream.Shadow.
type Leg interface {
	NewRequest(ctx context.Context, method, host, target string, h http.Header) *http.Request
}

// ForLeg returns the request as it goes down a leg, without the bytes of its body. ref is zero
// unless the request is one of a pair. target and header are the request's own, or stand for them.
func (r *Request) ForLeg(ctx context.Context, leg Leg, target string, header http.Header, ref propagation.LegRef, timing *observe.Timing) *http.Request {
	h := make(http.Header, len(header)+4)
	var host string
	for name, values := range header {
		if name == "Host" {
			host = values[0]
		} else if name != "Content-Length" { // the transport writes its own
			h[name] = values
		}
	}
	if r.peer != "" {
		h["X-Forwarded-For"] = []string{strings.Join(append(slices.Clip(h["X-Forwarded-For"]), r.peer), ", ")}
	}
	timing.Inject(h)
	if r.server.Baggage {
		propagation.DropBaggage(h)
	}
	if ref.Pair != "" {
		ref.Set(h)
		if r.server.Baggage {
			ref.AddBaggage(h)
		}
	}
	if r.upgrade != "" {
		h["Connection"], h["Upgrade"] = []string{"Upgrade"}, []string{r.upgrade}
	}
	out := leg.NewRequest(ctx, r.Request.Method, host, target, h)
	if r.RPC.NeedsHTTP2 {
		out.ProtoMajor = 2
	}
	if r.upload != nil {
		out.ContentLength, out.Trailer = r.upload.length, r.upload.trailer
	}
	return out
}

// IsEmpty reports whether an answer to r has no body, whatever length it declares.
func (r *Request) IsEmpty(res *http.Response) bool {
	return r.Request.Method == http.MethodHead || res.Body == http.NoBody
}
