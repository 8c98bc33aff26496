package fork

import (
	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// A WriteLog is told of each request that turned out to be a write, and so was not forked.
type WriteLog interface {
	// Note must not block. The pair has only its request, and whole says that that has its body.
	Note(d *route.Decision, pair *capture.Pair, whole bool)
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
