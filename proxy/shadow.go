package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
)

// shadowCount is how many legs go beside production's.
func (x *exchange) shadowCount() int {
	if x.read {
		return len(x.proxy.shadows)
	}
	return 1
}

// survive, deferred, keeps a panic in a shadow leg from ending the process that
// carries production's traffic.
func (x *exchange) survive(leg *capture.Leg) {
	// The panic's value may quote the payload; the stack does not.
	if recover() != nil {
		*leg = capture.Leg{Failure: capture.Canceled}
		x.proxy.panicked.Warn("gave up a leg; this is a bug", "pair", x.pair.ID, "stack", string(debug.Stack()))
	}
}

// admit returns the test leg's target, or why no shadow leg can be sent.
func (x *exchange) admit() (string, capture.Failure) {
	if x.requestBody.Failure != "" {
		return "", x.requestBody.Failure
	}
	target, ok := x.testTarget()
	if !ok {
		return "", capture.Unreachable
	}
	if !x.patient {
		if !x.proxy.limits.takeLegs(x.shadowCount()) {
			return "", capture.Shed
		}
		x.slots = x.shadowCount()
	}
	return target, ""
}

// ask sends one shadow leg through its breaker, and waits for the whole answer.
func (x *exchange) ask(l *leg, target string) capture.Leg {
	done, err := l.breaker.Allow()
	if err != nil {
		x.holdBack(l, capture.BreakerOpen)
		return capture.Leg{Failure: capture.BreakerOpen}
	}
	var try attempt
	observed := x.observeLeg(l)
	answer, err := x.send(&try, observed, target)
	answer.Duration = time.Since(observed.start)
	switch stopped := context.Cause(x.shadowCtx); {
	case err == nil:
	case errors.Is(stopped, context.Canceled):
		answer.Failure = capture.Canceled
	case stopped != nil && try.sent():
		answer.Failure = capture.Timeout
	default:
		answer.Failure = try.failure(err)
	}
	if answer.Failure == capture.Unreachable {
		l.unreachable.Warn("cannot reach the "+l.name+" path", "why", try.explain(err))
	}
	done(health(answer, x.hungUp.Load()))
	x.endLeg(observed, answer.Status, answer.Failure)
	return answer
}

func (x *exchange) send(try *attempt, o observation, target string) (capture.Leg, error) {
	r := x.request(x.shadowCtx, o, target)
	if x.upload != nil {
		body := x.requestBody.Data
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		r.Body, _ = r.GetBody()
	}
	res, err := try.send(o.leg, r, !x.read)
	if err != nil {
		return capture.Leg{}, err
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusSwitchingProtocols { // its body would not heed the timeout
		return capture.Leg{}, errors.New("switched protocols unasked")
	}

	hop.Remove(res.Header)
	x.account.Charge(payload.HeaderSize(res.Header))
	if x.hasNoBody(res) {
		return capture.Leg{Status: res.StatusCode, Header: res.Header}, nil
	}
	body := x.newBuffer(res.Header, res.ContentLength)
	if err := fill(&body, res.Body); err != nil {
		return capture.Leg{}, err
	}
	return capture.Leg{Status: res.StatusCode, Header: res.Header, Body: body.Data, Failure: body.Failure}, nil
}
