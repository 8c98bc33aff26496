// Package observe records the metrics and spans of requests and their legs.
package observe

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
)

// An Observer observes the requests of one proxy.
type Observer struct {
	tracer                         trace.Tracer // nil if tracing is off
	requestDurations, legDurations *durations

	mu       sync.Mutex
	legs     map[[2]string]*Leg  // by name and address
	failures map[string]failures // by the leg's name
}

// New returns an Observer. The meter and the tracer may be nil.
func New(meter metric.Meter, tracer trace.Tracer) (*Observer, error) {
	o := &Observer{tracer: tracer, legs: map[[2]string]*Leg{}, failures: map[string]failures{}}
	if meter == nil {
		return o, nil
	}
	var errs [2]error
	o.requestDurations, errs[0] = newDurations(meter, "http.server.request.duration", "Duration of HTTP server requests.")
	o.legDurations, errs[1] = newDurations(meter, "http.client.request.duration", "Duration of HTTP client requests.")
	return o, errors.Join(errs[:]...)
}

// A Request is the observation of one request. It never changes, so its legs may use it from any
// goroutine, and after it has ended.
type Request struct {
	Start time.Time

	observer    *Observer
	labels      labels
	kind        trace.SpanKind
	span        trace.Span    // nil if tracing is off
	clientTrace trace.TraceID // of the client's traceparent, if that is valid
}

// StartRequest starts to observe in. Only a request of the kind trace.SpanKindServer counts
// among those that the proxy has served.
func (o *Observer) StartRequest(in *http.Request, template string, kind trace.SpanKind) Request {
	r := Request{Start: time.Now(), observer: o, kind: kind, labels: labels{route: template, method: knownMethod(in.Method), secure: in.TLS != nil}}
	if o.tracer != nil {
		r.startSpan(in)
	}
	return r
}

// IsServed reports whether the request came from a client, and not from a caller in this process.
func (r *Request) IsServed() bool { return r.kind == trace.SpanKindServer }

// End records what the client was told. pair is empty if the request has none.
func (r *Request) End(status int, failure capture.Failure, pair string) {
	l := r.labels
	l.status, l.failure = status, failure
	if r.IsServed() {
		r.observer.requestDurations.record(l, r.Start)
	}
	if r.span != nil && pair != "" {
		r.span.SetAttributes(pairAttribute(pair))
	}
	endSpan(r.span, l)
}

// A Timing is the observation of one leg of a request.
type Timing struct {
	Start time.Time

	request *Request
	labels  labels
	span    trace.Span // nil if tracing is off
}

// StartLeg starts to observe one leg of r. pair is empty if the request has none.
func (r *Request) StartLeg(leg *Leg, pair string) Timing {
	t := Timing{Start: time.Now(), request: r, labels: labels{leg: leg, route: r.labels.route, method: r.labels.method}}
	if r.observer.tracer != nil {
		t.span = r.startLegSpan(t.labels, pair)
	}
	return t
}

// End records how the leg ended.
func (t *Timing) End(status int, failure capture.Failure) {
	t.labels.status, t.labels.failure = status, failure
	t.request.observer.legDurations.record(t.labels, t.Start)
	t.labels.leg.CountFailure(failure)
	endSpan(t.span, t.labels)
}

// SkipLeg records a leg that was not sent. It has no duration, but it has a span, so that a
// trace says why the service got no request.
func (r *Request) SkipLeg(leg *Leg, pair string, why capture.Failure) {
	t := r.StartLeg(leg, pair)
	t.labels.failure = why
	leg.CountFailure(why)
	endSpan(t.span, t.labels)
}
