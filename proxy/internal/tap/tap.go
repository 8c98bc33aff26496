// Package tap relays requests to a dependency, and has a capture.Tap record those that name a pair.
//
// With a Player, it also keeps production's answers in memory and plays them back to the test path.
// Production's calls only add to that memory. All reading, matching and waiting is done in the
// goroutines of the calls that are played back.
package tap

import (
	"cmp"
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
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
	// Player is nil unless the tap has playback.
	Player   *Player
	Playback Playback
}

// ServeHTTP serves production's port.
func (h *Handler) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	d := h.Server.Policy.Decide(in)
	ref, err := propagation.Read(in.Header)
	if err != nil {
		h.BadRefLog.Warn("a call is not recorded", "why", err)
	}
	if leg := cmp.Or(ref.Leg, in.Header.Get(propagation.LegHeader)); h.Player != nil && (leg == testLeg || leg == controlLeg) {
		h.serveShadow(w, in, productionPort)
		return
	}
	// With playback a verdict rests on the tap's records, so neither a caller's own record nor a route turns them off.
	skips := h.Player == nil && (in.Header[propagation.RecordedHeader] != nil || d.ProdOnly)
	if ref.Pair == "" || d.Stream || skips {
		h.Recorder.Skip()
		h.forward(w, in, d, ref, nil)
		return
	}
	call := h.newCall(&d, ref)
	h.forward(w, in, d, ref, func(base http.RoundTripper, out *http.Request) (*http.Response, error) {
		if h.Player != nil {
			call.Playback, call.Ended = capture.Kept, h.Player.keep(ref.Pair, d)
		}
		return h.Calls.Send(call, base, out)
	})
}

// forward relays a request to the dependency. send, unless nil, stands between it and the transport.
func (h *Handler) forward(w http.ResponseWriter, in *http.Request, d route.Decision, ref propagation.LegRef, send sendFunc) {
	for _, name := range [...]string{propagation.PairHeader, propagation.LegHeader} {
		if values := in.Header[name]; values != nil {
			d.Request.Header[name] = values // for the dependency's own calls
		}
	}
	r := relay.Relay{Request: h.Server.NewRequest(in, d, trace.SpanKindServer), To: h.To}
	if send != nil {
		r.Wrap = func(base http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(out *http.Request) (*http.Response, error) { return send(base, out) })
		}
		if propagation.IsGeneratedID(ref.Pair) { // spans are not redacted, so they name no pair that somebody chose
			r.Pair = ref.Pair
		}
	}
	r.Serve(w)
}

func (h *Handler) newCall(d *route.Decision, ref propagation.LegRef) capture.Call {
	later := *d // its own copy, since it is resolved in the background
	return capture.Call{
		Pair: ref.Pair, Leg: ref.Leg, Service: h.To.Title, Route: d.Route(), Request: d.Request, Schema: d.Schema(),
		Prepare: func(c *capture.Call) { h.prepare(c, &later) },
	}
}

// prepare completes a call that has ended.
func (h *Handler) prepare(c *capture.Call, d *route.Decision) {
	c.RequestCut = isRequestCut(c)
	d.Resolve(c.Request.Body, c.RequestFailure == "")
	c.Client, c.Name = d.Client("", c.Request.Body), d.Name(c.Request.Body)
	c.Write = c.Playback != "" && !isRead(d) && (c.Playback != capture.Kept || !d.TurnsOutNoWrite())
	switch failure := c.Response.Failure; {
	case failure == capture.Canceled && c.Response.Status != 0:
		c.Response.Failure = "" // a caller may hang up as soon as it has all that it wants of the answer
	case failure == capture.TooLarge || failure == capture.Shed:
		h.To.Observed.CountFailure(failure) // the relay has counted any other
	}
}

// isRequestCut is c.RequestCut, except for one whole message of gRPC: a service answers as soon as it
// has that, and may overtake the body's end.
func isRequestCut(c *capture.Call) bool {
	_, rest, isFrame := rpc.CutFrame(c.Request.Body)
	return c.RequestCut && (!isFrame || len(rest) > 0 || !rpc.IsProtobuf(c.Request.Header))
}

type sendFunc func(base http.RoundTripper, out *http.Request) (*http.Response, error)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
