package tap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// Playback holds the settings of a tap that plays answers back.
type Playback struct {
	// Wait is how long a call waits for production's matching call and its whole answer. Keep it
	// below the proxy's TestTimeout. Zero means 5 s.
	Wait time.Duration
	// ForwardReads lets a read through to the dependency if there is no answer to play.
	ForwardReads bool
}

func (p Playback) wait() time.Duration { return cmp.Or(p.Wait, 5*time.Second) }

const prodLeg, testLeg, controlLeg = "prod", "test", "control"

type port bool

const productionPort, playbackPort port = false, true

// A shadowCall is a call that is not production's: any on the playback port, and those of the test and
// control legs on the other.
type shadowCall struct {
	*Handler
	w        http.ResponseWriter
	in       *http.Request
	ref      propagation.LegRef
	decision route.Decision
	call     capture.Call
	account  bodybuf.Account
	held     bool // the body has been read, into call

	heldSince time.Time                 // when the tap's own waiting began; zero if it has not
	hungUpAt  atomic.Pointer[time.Time] // nil unless the caller hung up during that
}

// ServePlayback serves the test path's port.
func (h *Handler) ServePlayback(w http.ResponseWriter, in *http.Request) {
	h.serveShadow(w, in, playbackPort)
}

func (h *Handler) serveShadow(w http.ResponseWriter, in *http.Request, at port) {
	s := &shadowCall{Handler: h, w: w, in: in, decision: h.Server.Policy.Decide(in)}
	d := &s.decision
	if d.RPC.Service != "" && !d.Stream {
		d.Schema()(d.RPC.Service) // waits a moment for reflection, which may show a read or a stream
		*d = h.Server.Policy.Decide(in)
	}
	var badRef error
	s.ref, badRef = propagation.Read(in.Header)
	s.call = h.newCall(d, s.ref)
	s.call.ID, s.call.Time = propagation.BeginCall()
	s.account.Budget = h.Recorder.Budget()
	defer s.account.Close()
	if !d.Stream && (at == playbackPort || !isRead(d)) {
		s.readBody()
	}

	switch {
	case d.Stream:
		s.refuse(noStreams)
	case s.call.RequestFailure != "":
		s.refuse(requestLost)
	case at == productionPort && isRead(d):
		s.forwardRead()
	case at == productionPort && s.ref.Leg != controlLeg:
		s.refuse(wrongPort)
	case badRef != nil:
		s.fallBack(noPair.because(badRef.Error()))
	case s.ref.Pair == "":
		s.fallBack(noPair)
	case s.ref.Leg == prodLeg:
		s.fallBack(prodOnPlayback)
	default:
		s.playBack()
	}
}

// readBody holds the whole request, and resolves the decision with it.
func (s *shadowCall) readBody() {
	s.held = true
	request := &s.call.Request
	s.account.Charge(len(request.URL) + payload.HeaderSize(request.Header))
	if s.in.Body != nil && s.in.ContentLength != 0 {
		// A stream that no schema describes never ends. A writer with no deadlines is left to its server's.
		conn := http.NewResponseController(s.w)
		_ = conn.SetReadDeadline(time.Now().Add(max(s.Playback.wait(), time.Second)))
		buffer := s.account.NewBuffer(s.Server.MaxBody, request.Header, s.in.ContentLength)
		err := relay.Fill(buffer, s.in.Body)
		body, discarded := buffer.Take()
		request.Body, s.call.RequestFailure = body, capture.Failure(discarded)
		if err != nil {
			request.Body, s.call.RequestFailure = nil, capture.Canceled
		} else if discarded == "" {
			_ = conn.SetReadDeadline(time.Time{})
		}
	}
	s.decision.Resolve(request.Body, s.call.RequestFailure == "")
}

// isRead is the decision's Read, unless the request asks the dependency to take it for a write.
func isRead(d *route.Decision) bool {
	h := d.Request.Header
	methods := slices.Concat(h["X-Http-Method-Override"], h["X-Http-Method"], h["X-Method-Override"])
	_, query, _ := strings.Cut(d.Request.URL, "?")
	for name, value := range queryFields(query) {
		if name == "_method" {
			methods = append(methods, value)
		}
	}
	return d.Read && !slices.ContainsFunc(methods, func(method string) bool {
		return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, strings.ToUpper(method))
	})
}

// mayForward reports whether the call may go to the dependency for lack of an answer to play.
func (s *shadowCall) mayForward() bool {
	streamsAnswers := s.decision.RPC.OneMessage && s.decision.RPC.ServerMayStream
	return s.Playback.ForwardReads && isRead(&s.decision) && !streamsAnswers
}

func (s *shadowCall) playBack() {
	request := s.Player.describe(s.decision, s.call.Request.Body, true)
	s.account.Charge(request.size())
	s.heldSince = time.Now()
	stop := context.AfterFunc(s.in.Context(), func() { s.hungUpAt.Store(new(time.Now())) })
	m, why := s.Player.find(query{pair: s.ref.Pair, leg: s.ref.Leg, request: request, wait: s.Playback.wait(), mayForward: s.mayForward()})
	stop()
	switch {
	case why == noMatch && s.Server.Draining.Load():
		s.fallBack(stopping)
	case why != nil:
		s.fallBack(why)
	default:
		s.play(m)
	}
}

// heldCall returns the call, with the time for which the tap has kept its caller waiting.
func (s *shadowCall) heldCall() capture.Call {
	const least = 5 * time.Millisecond // less is not worth the scorer's time
	call, until := s.call, *cmp.Or(s.hungUpAt.Load(), new(time.Now()))
	if held := until.Sub(s.heldSince); !s.heldSince.IsZero() && held >= least {
		call.Held = capture.Hold{After: s.heldSince.Sub(call.Time), For: held}
	}
	return call
}

// fallBack answers a call for which there is nothing to play.
func (s *shadowCall) fallBack(why *refusal) {
	if s.mayForward() {
		s.forwardRead()
	} else {
		s.refuse(why)
	}
}

var errEventStream = errors.New("the answer is an event stream, which only production gets")

// forwardRead is the only way from a shadowCall to the dependency.
func (s *shadowCall) forwardRead() {
	in := s.in
	if body := s.call.Request.Body; s.held {
		in = s.in.WithContext(s.in.Context())
		in.Body, in.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	s.Player.count(string(capture.Forwarded))
	call := s.heldCall()
	call.Playback, call.Request.Body = capture.Forwarded, nil
	s.forward(s.w, in, s.decision, s.ref, func(base http.RoundTripper, out *http.Request) (res *http.Response, err error) {
		if s.isRecorded() {
			res, err = s.Calls.Send(call, base, out)
		} else {
			s.Recorder.Skip()
			res, err = base.RoundTrip(out)
		}
		if err == nil && hop.IsEventStream(res.Header) {
			return nil, errors.Join(errEventStream, res.Body.Close())
		}
		return res, err
	})
}

func (s *shadowCall) isRecorded() bool {
	return s.ref.Pair != "" && s.ref.Leg != prodLeg
}

// record records a call that the tap answers by itself.
func (s *shadowCall) record(result capture.Playback, answer capture.Leg) {
	if result == "" || !s.isRecorded() {
		s.Recorder.Skip()
		return
	}
	call := s.heldCall()
	call.Playback, call.Response = result, answer
	call.Response.Duration = time.Since(call.Time)
	s.Calls.Record(&call)
}
