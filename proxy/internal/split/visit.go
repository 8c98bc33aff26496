package split

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/proxy/internal/relay"
)

// maxReadAhead bounds the body that is held to see whether it is a GraphQL query. It is as much as
// a request's headers may take.
const maxReadAhead = 64 << 10

// Serve answers r from its client's arm, or else from production. It forks nothing: copies would
// load the two clusters, and not alike.
func (s *Split) Serve(w http.ResponseWriter, r *relay.Request, client string, arms *Arms) {
	answer := &relay.Relay{Request: r, To: arms.Prod}
	event, inArm := s.Assign(client)
	if !inArm {
		answer.Serve(w)
		return
	}
	v := &visit{split: s, answer: answer, event: event}
	answer.OnStream = func() { v.end(true) }
	defer func() { v.end(answer.Failure() == "") }()

	r.ResolveAhead(maxReadAhead)
	// Whether a request moves does not depend on the arm, so neither does which clients are judged.
	mayMove := !r.Stream && !r.ProdOnly && (r.Read || arms.options.Moves == "all")
	if !mayMove || !v.begin() {
		answer.Serve(w)
		return
	}
	to, inFlight := arms.Baseline, &s.splitter.baselineInFlight
	if event.Flags&canaryapi.Canary != 0 {
		to, inFlight = arms.Canary, &s.splitter.canaryInFlight
	}
	// An arm that hangs must not take the connections that production needs. Past its bound,
	// production answers, and the arm has had an error.
	if inFlight.Add(1) > s.splitter.MaxInFlight {
		inFlight.Add(-1)
		r.Observed.SkipLeg(to.Observed, "", capture.Shed)
		v.end(false)
		answer.Serve(w)
		return
	}
	defer inFlight.Add(-1)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	answer.To, answer.Context = to, ctx
	if to == arms.Canary {
		answer.Target, _ = r.TestTarget(client) // there is none only without a client
	}
	answer.Serve(w)
}

// A visit is one request of a client that is in an arm, whoever answers it.
type visit struct {
	split  *Split
	answer *relay.Relay
	event  canaryapi.Event
	began  time.Duration // if it was moved
	ended  bool
}

// begin logs that the request is moved, unless the window has just ended.
func (v *visit) begin() (logged bool) {
	v.event.Flags |= canaryapi.Moved
	v.began, logged = v.split.log.add(v.event, 0)
	return logged
}

// end logs how the request went. Only the first call counts.
func (v *visit) end(whole bool) {
	if v.ended {
		return
	}
	v.ended = true
	e, request, status := v.event, &v.answer.Request.Request, v.answer.Outcome()
	e.Flags |= canaryapi.Ended
	if !whole || status >= http.StatusInternalServerError {
		e.Flags |= canaryapi.Failed
	} else if status >= http.StatusBadRequest {
		e.Flags |= canaryapi.Refused
	}
	for i, s := range v.split.successes {
		if !s.template.Matches(request.Method, request.URL) {
			continue
		}
		e.Tried |= 1 << i
		if whole && (slices.Contains(s.statuses, status) || len(s.statuses) == 0 && status/100 == 2) {
			e.Succeeded |= 1 << i
		}
	}
	v.split.log.add(e, v.began)
}
