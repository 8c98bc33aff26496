package proxy

import (
	"cmp"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/propagation"
)

// NewTap returns a Proxy that stands before the dependency at o.Prod. It forks
// nothing, and records each request that names a pair as a call to service, which
// if empty is the URL's host. o.Recorder must be OfCalls.
//
// Of the other options, Routes, ClientFrom, MaxHeld, Logger, Meter and Tracer
// apply. A route whose Fork is false is not recorded.
func NewTap(service string, o Options) (*Proxy, error) {
	o = Options{
		Prod: o.Prod, Recorder: o.Recorder, Routes: o.Routes, ClientFrom: o.ClientFrom, MaxHeld: o.MaxHeld,
		ForkWrites: true, Logger: o.Logger, Meter: o.Meter, Tracer: o.Tracer, MaxLegs: 1, // so that no limit on files is warned of
	}
	p, err := newProxy(o, func(o Options) (*leg, []*leg, error) {
		l, err := newAnsweringLeg("to", o.Prod)
		return l, nil, err
	})
	if err == nil {
		p.service = cmp.Or(service, p.prod.host)
	}
	return p, err
}

func (p *Proxy) isTap() bool { return p.service != "" }

// tap forwards a request as production's leg is forwarded, with the dependency in
// production's place.
func (p *Proxy) tap(w http.ResponseWriter, r *http.Request) {
	x := p.newExchange(r, false)
	x.observeRequest(trace.SpanKindServer)
	mark, err := propagation.Read(r.Header)
	if err != nil {
		p.unusable.Warn("a call is not recorded", "why", err)
	}
	if mark.Pair == "" || r.Header[propagation.RecordedHeader] != nil || !p.mayFork(x) || !p.enter() {
		p.recorder.Skip()
		x.forward(w)
		return
	}
	call := &capture.Call{Pair: mark.Pair, Leg: mark.Leg, Service: p.service}
	call.ID, call.Time = propagation.BeginCall()
	// Spans are not redacted, so they name no pair that somebody chose.
	if x.pair.ID = ""; propagation.IsGeneratedID(mark.Pair) {
		x.pair.ID = mark.Pair
	}
	x.begin()
	if x.upload != nil {
		x.upload.copyTo(&x.requestBody, func() { x.passedAt = time.Now() })
	}
	defer func() { // a cut answer ends in a panic
		x.settleCall(call)
		go x.endCall(call) // finding the client in a body can wait its turn
	}()
	x.forward(w)
}

func (x *exchange) settleCall(c *capture.Call) {
	x.settleProd()
	c.Route, c.Request, c.Response = x.pair.Route, x.pair.Request, x.pair.Prod
	c.Response.Duration = time.Since(c.Time)
	c.Request.Body, c.RequestFailure, c.RequestCut = x.requestBody.Data, x.requestBody.Failure, x.upload != nil && x.passedAt.IsZero()
	// A caller may hang up as soon as it has all that it wants of the answer.
	if c.Response.Failure == capture.Canceled && c.Response.Status != 0 {
		c.Response.Body, c.Response.Failure, c.ResponseCut = x.prodBody.Data, x.prodBody.Failure, true
	}
}

func (x *exchange) endCall(c *capture.Call) {
	defer x.proxy.forks.Done()
	defer x.account.Close()
	x.stopShadows(nil)
	if x.skipped.Load() {
		x.proxy.recorder.Skip()
		return
	}
	defer x.proxy.recorder.RecordCall(c)
	defer x.survive(&c.Response)
	x.identify(true)
	c.Client, c.Name = x.pair.Client, x.pair.Name
}
