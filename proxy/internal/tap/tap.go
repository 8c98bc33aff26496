// Package tap relays requests to a dependency, and has a capture.Tap record those that name a pair.
package tap

import (
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// A Handler stands before one dependency. It never changes.
type Handler struct {
	Server *relay.Server
	// To is the dependency. Its Title is the service of each call.
	To *upstream.Upstream
	// Calls records to Recorder, which also counts the requests that are not recorded.
	Calls    *capture.Tap
	Recorder *capture.Recorder
	// BadRefLog is told of a request whose pair or leg is not valid.
	BadRefLog *logs.Throttle
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	d := h.Server.Policy.Decide(in)
	for _, name := range [...]string{propagation.PairHeader, propagation.LegHeader} {
		if values := in.Header[name]; values != nil {
			d.Request.Header[name] = values // for the dependency's own calls
		}
	}
	r := relay.Relay{Request: h.Server.NewRequest(in, d, trace.SpanKindServer), To: h.To}

	ref, err := propagation.Read(in.Header)
	if err != nil {
		h.BadRefLog.Warn("a call is not recorded", "why", err)
	}
	if ref.Pair == "" || in.Header[propagation.RecordedHeader] != nil || d.Stream || d.ProdOnly {
		h.Recorder.Skip()
		r.Serve(w)
		return
	}
	if propagation.IsGeneratedID(ref.Pair) { // spans are not redacted, so they name no pair that somebody chose
		r.Pair = ref.Pair
	}
	call := capture.Call{
		Pair: ref.Pair, Leg: ref.Leg, Service: h.To.Title, Route: d.Route(), Request: d.Request, Schema: d.Schema(),
		Prepare: func(c *capture.Call) { h.prepare(c, &d) },
	}
	r.Wrap = func(base http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(out *http.Request) (*http.Response, error) { return h.Calls.Send(call, base, out) })
	}
	r.Serve(w)
}

// prepare completes a call that has ended.
func (h *Handler) prepare(c *capture.Call, d *route.Decision) {
	d.Resolve(c.Request.Body, c.RequestFailure == "")
	c.Client, c.Name = d.Client("", c.Request.Body), d.Name(c.Request.Body)
	switch failure := c.Response.Failure; {
	case failure == capture.Canceled && c.Response.Status != 0:
		c.Response.Failure = "" // a caller may hang up as soon as it has all that it wants of the answer
	case failure == capture.TooLarge || failure == capture.Shed:
		h.To.Observed.CountFailure(failure) // the relay has counted any other
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
