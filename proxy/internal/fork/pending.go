package fork

import (
	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// An UnforkedLog is told of each request that turned out to have no pair.
type UnforkedLog interface {
	// Note must not block. The pair has only its name, its client and the head of its request.
	// identified says that the client was sought in all of the request. status is production's.
	Note(d *route.Decision, pair *capture.Pair, reason capture.SkipReason, status int, identified bool)
}

// noteUnforked runs once both halves have ended.
func (x *exchange) noteUnforked() {
	d, reason := x.shadows.decision, capture.SkipStream
	switch {
	case d.Stream:
	case x.shadows.notForked:
		reason = capture.SkipWrite
	case !d.InShare(&x.pair):
		reason = capture.SkipShare
	}
	_, discarded := x.requestBody.Take()
	whole := !x.shadows.started.IsZero() && discarded == ""
	pair := &capture.Pair{Client: x.pair.Client, Route: x.pair.Route, Name: x.pair.Name, Request: x.pair.Request}
	pair.Request.Body = nil
	x.Unforked.Note(d, pair, reason, x.prod.Outcome(), whole || pair.Client != "" || d.RPC.Service != "")
}

// resolve completes a Pending decision, in the shadows' half. That half goes on with a copy,
// since production's still reads the request's own.
//
// discarded says why the body is not in hand, if it is not. resolve returns it, or Shed if there
// is no room for the request to wait for its turn to be parsed.
func (x *exchange) resolve(body []byte, discarded capture.Failure) capture.Failure {
	s := &x.shadows
	if !s.decision.Pending {
		return discarded
	}
	if discarded == "" && !x.Group.budget.HasRoom() {
		discarded = capture.Shed
	}
	d := *s.decision
	d.Resolve(body, discarded == "")
	s.decision = &d
	if !s.ticket.held {
		s.ticket.legs = len(x.shadowsOf(&d))
	}
	// A shed request may have been a query. Its pair is kept, so that the run counts what it missed.
	s.notForked = !d.Fork && discarded != capture.Shed
	x.read.Store(d.Read)
	x.stopAbandonedRead()
	return discarded
}

// stopAbandonedRead cancels the shadow legs of a read whose client has gone. A write runs on, so
// that the test path's data keeps step with production's. Each half calls it once it knows its part.
func (x *exchange) stopAbandonedRead() {
	if x.hungUp.Load() && x.read.Load() {
		x.shadows.stop(nil)
	}
}
