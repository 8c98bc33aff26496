package fork

import (
	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/translate"
)

// A translation may read bodies and call a store, so none of that runs in production's goroutine.

func (x *exchange) beginTranslation() {
	r := x.request
	peer, multiplexed := r.Connection()
	x.translation.Begin(x.Translator, translate.Request{
		ID: x.pair.ID, Arrived: x.pair.Time, Head: r.Request, Peer: peer, Multiplexed: multiplexed, Rules: r.Mints(), Call: r.RPC.Call, Schema: x.pair.Schema,
		MayWrite: !r.Read, Ordered: x.ForksWrites, Required: x.account.Overdraw, Timeout: x.Timeout, Test: x.Test,
	})
}

// runTestLeg waits for the leg's turn, and sends it with the test path's own ids and sessions.
func (x *exchange) runTestLeg(target string, body []byte) shadowAnswer {
	d := x.shadows.decision
	// A leg that waits has no connection. So it counts against the memory budget, and leaves its place to others.
	waitSize := x.translation.Identify(x.pair.Client, x.pair.Name, !d.Read, body)
	yields := waitSize > 0 && !x.account.Overdraw
	if yields {
		x.account.Charge(waitSize)
		x.shadows.ticket.yield()
	}
	r, changed, failure := x.translation.ToTest(x.shadows.ctx)
	x.endWait()
	if yields && failure == "" && !x.shadows.ticket.resume() {
		failure = capture.Shed
	}
	if failure != "" {
		x.request.Observed.SkipLeg(x.Test.Observed, x.pair.ID, failure)
		return shadowAnswer{Leg: capture.Leg{Failure: failure}}
	}
	sent := legRequest{target: target, header: r.Header, body: r.Body, moved: target != d.Request.URL}
	if changed {
		sent.target = d.TranslatedTarget(x.pair.Client, r.URL)
		x.account.Charge(len(r.Body))
		x.shadows.changes = sent
	}
	return x.runLeg(x.Test, &sent)
}

// announce runs as production's half ends, and goes on with it in the background if there is reason to.
func (x *exchange) announce() {
	if !x.translation.ProdEnded() || x.skipped.Load() {
		return
	}
	prod := x.prod.Peek()
	x.halves.Add(1)
	go func() {
		defer x.endHalf()
		defer x.recoverLeg(new(capture.Leg))
		x.translation.Announce(x.Group.ctx, prod)
	}()
}

func (x *exchange) translateAndRecord(pair *capture.Pair) {
	record := func() { x.consumer.Record(pair) }
	if !x.translation.Paired(pair) {
		x.finish(record)
		return
	}
	x.account.StopWaiting()
	go func() {
		defer x.finish(record)
		defer x.recoverLeg(&pair.Test)
		before := pair.Test.Failure
		if x.translation.ToProd(x.Group.ctx, pair); before == "" {
			x.Test.Observed.CountFailure(pair.Test.Failure)
		}
	}()
}
