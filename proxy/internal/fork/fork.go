// Package fork answers a request from production while the test and control legs run beside it,
// and makes a pair of their answers.
//
// Nothing on the way of production's answer waits for another leg.
package fork

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/translate"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// A Fork sends requests down its legs. It never changes.
type Fork struct {
	Group   *Group
	Prod    *upstream.Upstream
	Test    *upstream.Shadow
	Control *upstream.Shadow // nil if there is none
	// Timeout is how long the test and control legs may go on after production's: see timeout.go.
	Timeout  time.Duration
	Unforked UnforkedLog

	Translator *translate.Translator
	// ForksWrites says that reads must keep their order among writes.
	ForksWrites bool
}

// A Consumer takes the result of a forked request: one call of Record or Skip, after its last leg has ended.
type Consumer interface {
	// Expect is called before any leg is sent. Its result is called once: after Record, or as soon
	// as it is known that there is no pair, since a stream may last for hours.
	Expect(*capture.Pair) (done func())
	// Record takes the pair. It must not block.
	Record(*capture.Pair)
	// Skip says that there is no pair: the answer was an event stream, or the body named a
	// client outside the share, or an operation that is not forked.
	Skip()
}

// An exchange is one request on its way through a Fork.
//
// It has two halves: production's, in the caller's goroutine, and the shadows', in a goroutine
// of their own. Neither waits for the other, and whichever ends last hands over the pair.
type exchange struct {
	*Fork
	request  *relay.Request
	consumer Consumer
	done     func()       // from the consumer's Expect
	pair     capture.Pair // each half writes only its own fields

	account     bodybuf.Account
	requestBody *bodybuf.Buffer // nil if there is no body
	prod        relay.Relay
	shadows     shadows
	translation translate.Translation

	halves  atomic.Int32 // how many are running
	skipped atomic.Bool  // it turned out that there is no pair
	landed  atomic.Bool  // done was called
	hungUp  atomic.Bool  // the client has gone
	read    atomic.Bool  // the request is known to be a read

	streaming atomic.Bool // production may be sending a stream
	prodEnded atomic.Bool // and the pair has its duration
}

// Serve answers r from production, and gives its pair to the consumer, possibly after it has
// returned. pair has what is known beforehand, such as its ID. If that includes the request's
// body, the shadow legs start at once, and else when the body has passed to production.
//
// After an error, nothing was sent or answered, and the consumer is not called.
func (f *Fork) Serve(w http.ResponseWriter, r *relay.Request, pair capture.Pair, admission Admission, consumer Consumer) error {
	if !f.Group.enter() {
		return ErrClosed
	}
	x := &exchange{Fork: f, request: r, consumer: consumer, pair: pair}
	x.read.Store(r.Read)
	x.shadows.decision = &r.Decision
	x.shadows.ticket = ticket{group: f.Group, legs: len(f.shadowsOf(&r.Decision))}
	if err := admission.admit(r.Context(), &x.shadows.ticket, &x.account); err != nil {
		f.Group.leave()
		return err
	}
	x.pair.Time, x.pair.Route, x.pair.Request = r.Observed.Start, r.Route(), r.Request
	x.pair.Schema = r.Schema()
	x.done = consumer.Expect(&x.pair)
	x.beginTranslation()
	x.account.Budget = f.Group.budget
	x.account.Charge(len(r.Request.URL) + payload.HeaderSize(r.Request.Header))
	x.shadows.ctx, x.shadows.stop = context.WithCancelCause(f.Group.ctx)
	x.prod = relay.Relay{
		Request: r, To: f.Prod, Account: &x.account, OnAnswer: &x.translation, OnStream: x.skip,
		Pair: pair.ID, Ref: propagation.LegRef{Pair: pair.ID, Leg: f.Prod.Name},
	}

	x.halves.Store(1)
	defer x.endProd() // a cut answer ends in a panic
	switch body := pair.Request.Body; {
	case !r.HasBody():
		x.startShadows()
	case body != nil:
		x.requestBody = r.NewBuffer(&x.account, r.Request.Header, int64(len(body)))
		x.requestBody.Add(body)
		x.startShadows()
	default:
		x.account.StartWaiting()
		x.requestBody = r.CopyBody(&x.account, x.startShadows)
	}
	defer x.watchForStream()()
	x.prod.Serve(w)
	return nil
}

// skip gives up the pair, and stops copying for it.
func (x *exchange) skip() {
	x.skipped.Store(true)
	x.land()
	x.translation.End()
	x.account.Discard()
	x.shadows.stop(nil)
}

// land tells the consumer that no pair is in flight any more. Only the first call counts.
func (x *exchange) land() {
	if !x.landed.Swap(true) {
		x.done()
	}
}

func (x *exchange) endProd() {
	x.pair.Prod.Duration = time.Since(cmp.Or(x.shadows.started, x.pair.Time))
	x.prodEnded.Store(true)
	x.pair.Prod.Failure = x.prod.Failure()
	if x.pair.Prod.Failure == capture.Canceled {
		x.hungUp.Store(true)
		x.stopAbandonedRead()
	}
	if x.shadows.started.IsZero() { // the request never arrived whole
		x.shadows.ticket.release()
		x.resolve(nil, capture.Canceled)
		x.request.Identify(&x.pair, nil)
		if !x.shadows.notForked {
			x.skipShadows(capture.Canceled)
		}
		x.translation.TestEnded()
	}
	x.announce()
	x.endHalf()
}

func (x *exchange) endHalf() {
	if x.halves.Add(-1) == 0 {
		x.end()
	}
}

// end runs once both halves have ended, so it may touch everything.
func (x *exchange) end() {
	x.shadows.stop(nil)
	if x.skipped.Load() || x.shadows.notForked {
		x.finish(func() {
			x.noteUnforked()
			x.consumer.Skip()
		})
		return
	}
	pair := x.pair // a copy, so that the consumer does not keep the exchange alive
	pair.Write = !x.shadows.decision.Read
	var discarded string
	pair.Request.Body, discarded = x.requestBody.Take()
	pair.Prod = x.prod.Answer(x.pair.Prod.Failure)
	pair.Prod.Duration = x.pair.Prod.Duration
	pair.Prod.URL, pair.Prod.Host = x.Prod.Own()
	pair.Test = x.shadows.test.take()
	if x.shadows.control != nil {
		pair.Control = new(x.shadows.control.take())
	}
	pair.Sent = x.sent(pair.Request.Body)
	if capture.Failure(discarded) == capture.Shed && pair.Test.Failure == "" {
		pair.Test = capture.Leg{Failure: capture.Shed} // a pair without its request would mislead
	}
	if pair.Test.Failure == capture.Timeout && pair.Prod.Duration > pair.Test.Duration {
		x.Group.slowProdLog.Warn("a test leg timed out on a request that took production longer still: raise --test-timeout", "pair", pair.ID)
	}
	x.translateAndRecord(&pair)
}

// finish releases what x holds, has report tell the consumer, and counts x out of its Group.
func (x *exchange) finish(report func()) {
	defer x.Group.leave()
	defer x.land()
	x.translation.End()
	x.account.Close()
	report()
}
