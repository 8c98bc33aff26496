package proxy

import (
	"cmp"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
)

// An observation times a request or one of its legs, for its metric and its span.
type observation struct {
	labels
	start time.Time
	span  trace.Span // nil if tracing is off
}

// observeRequest must come before any leg starts. A request that the caller
// drives, as with Fork, is not one that the Proxy serves.
func (x *exchange) observeRequest(kind trace.SpanKind) {
	x.observed = observation{labels: labels{route: x.route, method: knownMethod(x.in.Method), secure: x.in.TLS != nil}, start: x.pair.Time}
	if x.proxy.tracer != nil {
		x.startRequestSpan(kind)
	}
}

// observeLeg may run in any leg's goroutine, and after the request has ended.
func (x *exchange) observeLeg(l *leg) observation {
	o := observation{labels: labels{leg: l, route: x.route, method: x.observed.method}, start: time.Now()}
	if x.proxy.tracer != nil {
		o.span = x.startLegSpan(o)
	}
	return o
}

// endLeg is for a leg that was tried.
func (x *exchange) endLeg(o observation, status int, failure capture.Failure) {
	o.status, o.failure = status, failure
	x.proxy.legDurations.record(o)
	o.leg.failures.count(failure)
	o.endSpan()
}

// holdBack accounts for a leg that was not tried. It has no duration, but it has
// a span, so that a trace says why its service heard nothing.
func (x *exchange) holdBack(l *leg, why capture.Failure) {
	o := x.observeLeg(l)
	o.failure = why
	l.failures.count(why)
	o.endSpan()
}

func (x *exchange) holdBackShadows(why capture.Failure) {
	x.pair.Test.Failure = why
	for _, l := range x.proxy.shadows[:x.shadowCount()] {
		x.holdBack(l, why)
	}
}

// end ends production's leg, and with it the request: the other legs have no say
// in how that went. Only the first call counts.
func (a *prodAnswer) end() {
	if a.ended {
		return
	}
	a.ended = true
	x, request := a.x, a.x.observed
	request.status, request.failure = a.told, a.failure()
	x.endVisit(request.failure == "")
	x.endLeg(a.observed, a.status, cmp.Or(request.failure, x.prodBody.Failure))
	if !x.patient {
		x.proxy.requestDurations.record(request)
	}
	if request.span != nil && x.hasPair() && x.pair.ID != "" {
		request.span.SetAttributes(x.pairAttribute())
	}
	request.endSpan()
}
