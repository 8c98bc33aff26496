package fork

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// shadows is the half of an exchange that sends the test and control legs.
type shadows struct {
	ticket  ticket
	ctx     context.Context
	stop    context.CancelCauseFunc // the cause is nil, or context.DeadlineExceeded
	started time.Time               // when the whole request was in hand, and every leg's clock starts
	timeout timeout

	decision  *route.Decision // the request's own, or its resolved copy
	notForked bool            // once resolved, the decision forbids the legs

	changes   legRequest // the test leg's; its target is empty if it is all the client's
	test      shadowAnswer
	testEnded atomic.Bool
	control   *shadowAnswer // nil unless that leg was tried
}

// A shadowAnswer is a leg whose body is still in the exchange's account.
type shadowAnswer struct {
	capture.Leg
	body *bodybuf.Buffer
}

func (a *shadowAnswer) take() capture.Leg { return relay.WithBody(a.Leg, a.body) }

// shadowsOf returns the legs that go beside production's. The control gets only reads.
func (f *Fork) shadowsOf(d *route.Decision) []*upstream.Shadow {
	if f.Control != nil && d.Read {
		return []*upstream.Shadow{f.Test, f.Control}
	}
	return []*upstream.Shadow{f.Test}
}

// startShadows runs at most once, when the whole request is in hand.
func (x *exchange) startShadows() {
	x.shadows.started = time.Now()
	x.halves.Add(1)
	x.account.StopWaiting()
	go func() {
		defer x.endShadows()
		defer x.recoverLeg(&x.shadows.test.Leg)
		growStack()
		x.runShadows()
	}()
}

func (x *exchange) endShadows() {
	x.shadows.ticket.release()
	x.translation.TestEnded()
	if x.halves.Load() > 1 {
		x.account.StartWaiting() // for production's half, which has no time limit
	}
	x.endHalf()
}

// growStack gives a new goroutine the stack that a leg needs, while there is little to
// copy. It would otherwise double twice, deep in net/http.
//
//go:noinline
func growStack() {
	var frame [5 << 10]byte
	runtime.KeepAlive(&frame)
}

// recoverLeg, deferred, keeps a panic in a shadow leg from ending the process that
// carries production's traffic.
func (x *exchange) recoverLeg(leg *capture.Leg) {
	// The panic's value may quote the payload; the stack does not.
	if recover() != nil {
		*leg = capture.Leg{Failure: capture.Canceled}
		x.Group.panicLog.Warn("gave up a leg; this is a bug", "pair", x.pair.ID, "stack", string(debug.Stack()))
	}
}

func (x *exchange) runShadows() {
	s := &x.shadows
	body, discarded := x.requestBody.Lend()
	failure := x.resolve(body, capture.Failure(discarded))
	d := s.decision
	if discarded == "" {
		d.Identify(&x.pair, body)
	} else {
		d.IdentifyByHead(&x.pair, x.request.BodyHead())
	}
	target, hasTarget := d.TestTarget(x.pair.Client)
	if hasTarget && target != d.Request.URL {
		s.changes.target = target
	}
	switch {
	case x.skipped.Load(): // so body may be gone
		return
	case d.Stream || !d.InShare(&x.pair):
		x.skip()
		return
	case s.notForked:
		x.land()
		x.Translator.WriteNotForked(d.Request, x.pair.Client)
		return
	case failure != "":
		x.skipShadows(failure)
		return
	case !hasTarget:
		x.skipShadows(capture.Unreachable)
		return
	case !s.ticket.tryAcquire():
		x.skipShadows(capture.Shed)
		return
	}

	x.startTimeout()
	defer x.stopTimeout()
	var control sync.WaitGroup
	defer control.Wait()
	if s.ticket.legs > 1 {
		s.control = new(shadowAnswer)
		control.Go(func() {
			defer x.recoverLeg(&s.control.Leg)
			*s.control = x.runLeg(x.Control, &legRequest{target: d.Request.URL, header: d.Request.Header, body: body})
		})
	}
	s.test = x.runTestLeg(target, body)
	s.testEnded.Store(true)
	x.translation.TestEnded()
}

// skipShadows records why no shadow leg is sent.
func (x *exchange) skipShadows(why capture.Failure) {
	x.shadows.test.Failure = why
	for _, leg := range x.shadowsOf(x.shadows.decision) {
		x.request.Observed.SkipLeg(leg.Observed, x.pair.ID, why)
	}
}

// A legRequest is what a shadow leg sends.
type legRequest struct {
	target string
	header http.Header
	body   []byte
	moved  bool // its route's test_url has changed its target
}

// runLeg sends one shadow leg through its breaker, and waits for the whole answer.
func (x *exchange) runLeg(leg *upstream.Shadow, r *legRequest) shadowAnswer {
	attempt := leg.Allow(!x.shadows.decision.Read)
	if attempt == nil {
		x.request.Observed.SkipLeg(leg.Observed, x.pair.ID, capture.BreakerOpen)
		return shadowAnswer{Leg: capture.Leg{Failure: capture.BreakerOpen}}
	}
	timing := x.request.Observed.StartLeg(leg.Observed, x.pair.ID)
	answer, err := x.send(attempt, leg, r, &timing)
	answer.Duration = time.Since(timing.Start)
	if err != nil {
		answer.Failure = attempt.Blame(err, context.Cause(x.shadows.ctx))
	} else {
		_, discarded := answer.body.Contents()
		answer.Failure = capture.Failure(discarded)
	}
	attempt.Done(answer.Leg, x.hungUp.Load() || !x.prodEnded.Load())
	timing.End(answer.Status, answer.Failure)
	return answer
}

func (x *exchange) send(attempt *upstream.ShadowAttempt, leg *upstream.Shadow, sent *legRequest, timing *observe.Timing) (shadowAnswer, error) {
	r, body := x.request, sent.body
	out := r.ForLeg(x.shadows.ctx, leg, sent.target, sent.header, propagation.LegRef{Pair: x.pair.ID, Leg: leg.Name}, timing)
	if r.HasBody() {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
		if out.ContentLength > 0 {
			out.ContentLength = int64(len(body)) // a translation may have changed it
		}
	}
	res, err := attempt.Send(out, &r.Request, !sent.moved)
	if err != nil {
		return shadowAnswer{}, err
	}
	defer res.Body.Close()

	hop.Remove(res.Header)
	x.account.Charge(payload.HeaderSize(res.Header))
	answer := shadowAnswer{Leg: capture.Leg{Status: res.StatusCode, Header: res.Header}}
	answer.URL, answer.Host = leg.Own()
	if r.IsEmpty(res) {
		return answer, nil
	}
	answer.body = r.NewBuffer(&x.account, res.Header, res.ContentLength)
	if err := relay.Fill(answer.body, res.Body); err != nil {
		return shadowAnswer{}, err
	}
	answer.Trailer = res.Trailer
	x.account.Charge(payload.HeaderSize(res.Trailer))
	return answer, nil
}
