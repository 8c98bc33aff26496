package proxy

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	legKey     = attribute.Key("darkfork.leg")
	pairKey    = attribute.Key("darkfork.pair")
	failureKey = attribute.Key("darkfork.failure")

	// maxPairAttribute bounds an id that a request with the token has chosen.
	maxPairAttribute = 128
)

// startRequestSpan continues the trace of a program that embeds the Proxy, or else
// the client's. Of the client's headers it reads traceparent alone: tracestate
// would be exported with every span, and it may hold anything.
func (x *exchange) startRequestSpan(kind trace.SpanKind) {
	carrier := propagation.MapCarrier{"traceparent": x.pair.Request.Header.Get("Traceparent")}
	parent := propagation.TraceContext{}.Extract(context.Background(), carrier)
	x.clientTrace = trace.SpanContextFromContext(parent).TraceID()
	if trace.SpanContextFromContext(x.in.Context()).IsValid() {
		parent = x.in.Context()
	}

	version := strconv.Itoa(x.in.ProtoMajor)
	if x.in.ProtoMajor == 1 {
		version = []string{"1.0", "1.1"}[min(x.in.ProtoMinor, 1)]
	}
	o := &x.observed
	attributes := append(o.ofRequest(make([]attribute.KeyValue, 0, 4)), semconv.NetworkProtocolVersion(version))
	_, o.span = x.proxy.tracer.Start(parent, o.spanName(),
		trace.WithSpanKind(kind), trace.WithTimestamp(o.start), trace.WithAttributes(attributes...))
}

func (x *exchange) startLegSpan(o observation) trace.Span {
	attributes := append(o.ofRequest(make([]attribute.KeyValue, 0, 6)), legKey.String(o.leg.name))
	if x.forked && !x.prodOnly && x.pair.ID != "" {
		attributes = append(attributes, x.pairAttribute())
	}
	_, span := x.proxy.tracer.Start(trace.ContextWithSpan(context.Background(), x.observed.span), o.spanName(),
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	return span
}

// pairAttribute must be valid text, or a collector would refuse its whole batch.
func (x *exchange) pairAttribute() attribute.KeyValue {
	return pairKey.String(strings.ToValidUTF8(payload.Truncate(x.pair.ID, maxPairAttribute), "?"))
}

func (l labels) spanName() string {
	name := l.method
	if name == otherMethod {
		name = "HTTP"
	}
	if l.route != nil {
		return l.route.name(name)
	}
	return name
}

// endSpan gives no reason in words, since an error's text may quote the request.
func (o observation) endSpan() {
	if o.span == nil {
		return
	}
	if o.span.IsRecording() {
		attributes := o.ofOutcome(make([]attribute.KeyValue, 0, 3))
		if o.failure != "" {
			attributes = append(attributes, failureKey.String(string(o.failure)))
		}
		o.span.SetAttributes(attributes...)
		if o.errorType() != "" {
			o.span.SetStatus(codes.Error, "")
		}
	}
	o.span.End()
}

// passOn makes a leg's span the parent of what its service does. Baggage passes
// like any header, and so does tracestate, unless it belongs to no trace or to another.
func (x *exchange) passOn(span trace.Span, h http.Header) {
	if span == nil || !span.SpanContext().IsValid() {
		return
	}
	if span.SpanContext().TraceID() != x.clientTrace {
		delete(h, "Tracestate")
	}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), span), propagation.HeaderCarrier(h))
}
