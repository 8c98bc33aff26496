package observe

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

func TestTheCacheOfLabelsIsBounded(t *testing.T) {
	d, err := newDurations(sdkmetric.NewMeterProvider().Meter("test"), "a", "")
	if err != nil {
		t.Fatal(err)
	}
	for i := range maxCachedSets + 1 {
		d.record(labels{route: strconv.Itoa(i)}, time.Now())
	}
	if len(d.sets) != maxCachedSets {
		t.Errorf("it has %d sets, want %d", len(d.sets), maxCachedSets)
	}
}

// BenchmarkObserving is what telemetry adds to a request with two legs, short of
// exporting its spans.
func BenchmarkObserving(b *testing.B) {
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())).Meter("test")
	tracer := func(s sdktrace.Sampler) trace.Tracer {
		return sdktrace.NewTracerProvider(sdktrace.WithSampler(s)).Tracer("test")
	}
	for _, c := range []struct {
		name   string
		meter  metric.Meter
		tracer trace.Tracer
	}{
		{"off", nil, nil},
		{"metrics", meter, nil},
		{"unsampled", meter, tracer(sdktrace.NeverSample())},
		{"sampled", meter, tracer(sdktrace.AlwaysSample())},
	} {
		b.Run(c.name, func(b *testing.B) {
			o, err := New(c.meter, c.tracer)
			if err != nil {
				b.Fatal(err)
			}
			legs := []*Leg{o.Leg("prod", "127.0.0.1:8000"), o.Leg("test", "127.0.0.1:8001")}
			in, h := httptest.NewRequest(http.MethodGet, "/clients/C1007", nil), http.Header{}
			b.ReportAllocs()
			for b.Loop() {
				r := o.StartRequest(in, "/clients/{client}", trace.SpanKindServer)
				for _, leg := range legs {
					timing := r.StartLeg(leg, "a pair")
					timing.Inject(h)
					timing.End(http.StatusOK, "")
				}
				r.End(http.StatusOK, "", "a pair")
			}
		})
	}
}
