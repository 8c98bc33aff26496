package observe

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

// startSpan continues the trace of a program that embeds the proxy, or else the client's. Of
// the client's headers it reads only traceparent: tracestate would be exported with every span,
// and it may hold anything.
func (r *Request) startSpan(in *http.Request) {
	carrier := propagation.MapCarrier{"traceparent": in.Header.Get("Traceparent")}
	parent := propagation.TraceContext{}.Extract(context.Background(), carrier)
	r.clientTrace = trace.SpanContextFromContext(parent).TraceID()
	if trace.SpanContextFromContext(in.Context()).IsValid() {
		parent = in.Context()
	}

	version := strconv.Itoa(in.ProtoMajor)
	if in.ProtoMajor == 1 {
		version = []string{"1.0", "1.1"}[min(in.ProtoMinor, 1)]
	}
	attributes := append(r.labels.appendRequest(make([]attribute.KeyValue, 0, 4)), semconv.NetworkProtocolVersion(version))
	_, r.span = r.observer.tracer.Start(parent, r.labels.spanName(),
		trace.WithSpanKind(r.kind), trace.WithTimestamp(r.Start), trace.WithAttributes(attributes...))
}

func (r *Request) startLegSpan(l labels, pair string) trace.Span {
	attributes := append(l.appendRequest(make([]attribute.KeyValue, 0, 6)), legKey.String(l.leg.name))
	if pair != "" {
		attributes = append(attributes, pairAttribute(pair))
	}
	_, span := r.observer.tracer.Start(trace.ContextWithSpan(context.Background(), r.span), l.spanName(),
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	return span
}

// pairAttribute must be valid text, or a collector would refuse its whole batch.
func pairAttribute(pair string) attribute.KeyValue {
	return pairKey.String(strings.ToValidUTF8(payload.Truncate(pair, maxPairAttribute), "?"))
}

func (l labels) spanName() string {
	name := l.method
	if name == otherMethod {
		name = "HTTP"
	}
	if l.route != "" {
		return name + " " + l.route
	}
	return name
}

// endSpan gives no reason in words, since an error's text may quote the request. A nil span is
// ignored.
func endSpan(span trace.Span, l labels) {
	if span == nil {
		return
	}
	if span.IsRecording() {
		attributes := l.appendOutcome(make([]attribute.KeyValue, 0, 3))
		if l.failure != "" {
			attributes = append(attributes, failureKey.String(string(l.failure)))
		}
		span.SetAttributes(attributes...)
		if l.errorType() != "" {
			span.SetStatus(codes.Error, "")
		}
	}
	span.End()
}

// Inject makes the leg's span the parent of what its service does. Baggage passes like any
// header, and so does tracestate, unless it belongs to no trace or to another.
func (t *Timing) Inject(h http.Header) {
	if t.span == nil || !t.span.SpanContext().IsValid() {
		return
	}
	if t.span.SpanContext().TraceID() != t.request.clientTrace {
		delete(h, "Tracestate")
	}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), t.span), propagation.HeaderCarrier(h))
}
