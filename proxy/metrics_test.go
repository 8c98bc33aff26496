package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
)

// A metering is a rig whose metrics are read by hand.
type metering struct {
	*rig
	reader *sdkmetric.ManualReader
}

func newMetering(t *testing.T, prepare ...func(*rig)) metering {
	reader := sdkmetric.NewManualReader()
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test")
	return metering{newRig(t, append(prepare, func(r *rig) { r.options.Meter = meter })...), reader}
}

// series lists a metric's label values, in the order of their keys, with each
// count that is not zero. It leaves out the services' addresses.
func (r metering) series(name string) string {
	var all metricdata.ResourceMetrics
	equal(r.t, "collecting", r.reader.Collect(r.t.Context(), &all), nil)
	var lines []string
	add := func(set attribute.Set, n int64) {
		var values []string
		for _, kv := range set.ToSlice() {
			if !strings.HasPrefix(string(kv.Key), "server.") {
				values = append(values, fmt.Sprint(kv.Value.AsInterface()))
			}
		}
		if n != 0 {
			lines = append(lines, fmt.Sprint(strings.Join(values, " "), "=", n))
		}
	}
	for _, m := range all.ScopeMetrics[0].Metrics {
		if m.Name != name {
			continue
		}
		switch data := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, int64(point.Count))
			}
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, point.Value)
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func TestDurationsAreByLegRouteAndStatus(t *testing.T) {
	t.Parallel()
	r := newMetering(t, func(r *rig) {
		r.options.ForkWrites, r.options.Routes = false, []Route{{Match: "GET /clients/{client}"}}
	})
	r.test.answers(http.StatusInternalServerError, "")
	r.ask("GET /clients/C1", "")
	r.ask("GET /clients/C2", "")
	r.ask("POST /clients/C3", "not forked")
	r.stop()
	equal(t, "the server's", r.series("http.server.request.duration"), "GET 200 /clients/{client} http=2, POST 200 http=1")
	equal(t, "the legs'", r.series("http.client.request.duration"),
		"500 GET 500 /clients/{client} test=2, GET 200 /clients/{client} prod=2, POST 200 prod=1")
	equal(t, "a 500 is an answer, not a failure", r.series("darkfork.leg.failures"), "")
}

func TestNeitherClientsNorTheTestPathCanAddLabels(t *testing.T) {
	t.Parallel()
	r := newMetering(t, func(r *rig) { r.options.AdminToken = "t0ken" })
	r.test.does(func(w http.ResponseWriter, req *http.Request) {
		var status int
		_, _ = fmt.Sscanf(req.Method, "M%d", &status)
		w.WriteHeader(status)
	})
	w := r.dial()
	for status := 520; status < 1000; status += 10 {
		w.ask(fmt.Sprintf("M%d /p%[1]d", status), "", "X-Darkfork-Token: t0ken", fmt.Sprint("X-Darkfork-Replay: template=/t", status))
	}
	r.stop()
	equal(t, "the server's", r.series("http.server.request.duration"), "_OTHER 200 http=48")
	equal(t, "the legs'", r.series("http.client.request.duration"), "500 _OTHER 500 test=48, _OTHER 200 prod=48")
}

func TestFailuresAreCountedByLeg(t *testing.T) {
	t.Parallel()
	t.Run("a breaker", func(t *testing.T) {
		r := newMetering(t, withControl, deadTest, func(r *rig) { r.options.BreakerFailures, r.options.BreakerCooldown = 1, time.Hour })
		for range 3 {
			r.ask("GET /a", "")
			r.pair()
		}
		equal(t, "failures", r.series("darkfork.leg.failures"), "breaker_open test=2, unreachable test=1")
		equal(t, "only a leg that was tried has a duration", r.series("http.client.request.duration"),
			"GET 200 control=3, GET 200 prod=3, unreachable GET test=1")
	})
	t.Run("shedding", func(t *testing.T) {
		r := newMetering(t, withControl, func(r *rig) { r.options.MaxLegs = 2 })
		r.test.hangs()
		r.ask("GET /a", "")
		r.test.got(t)
		r.ask("GET /a", "")
		r.ask("POST /a", "a write has no control leg")
		r.settle(2)
		equal(t, "failures", r.series("darkfork.leg.failures"), "shed control=1, shed test=2")
		close(r.test.release)
	})
	t.Run("an answer that is served but not kept", func(t *testing.T) {
		r := newMetering(t, func(r *rig) { r.maxBody = 10 })
		r.prod.says("more than ten bytes")
		r.ask("GET /a", "")
		r.stop()
		equal(t, "failures", r.series("darkfork.leg.failures"), "too_large prod=1")
		equal(t, "is no error", r.series("http.client.request.duration"), "GET 200 prod=1, GET 200 test=1")
	})
}

func TestTheCacheOfLabelsIsBounded(t *testing.T) {
	t.Parallel()
	d := must(newDurations(sdkmetric.NewMeterProvider().Meter("test"), "a", ""))
	for range maxCachedSets + 1 {
		d.record(observation{labels: labels{route: new(route)}})
	}
	equal(t, "sets", len(d.sets), maxCachedSets)
}

// BenchmarkObserving is what telemetry adds to a request with two legs, short of
// exporting its spans.
func BenchmarkObserving(b *testing.B) {
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())).Meter("test")
	tracer := func(s sdktrace.Sampler) trace.Tracer {
		return sdktrace.NewTracerProvider(sdktrace.WithSampler(s)).Tracer("test")
	}
	for _, c := range []struct {
		name string
		Options
	}{
		{"off", Options{}},
		{"metrics", Options{Meter: meter}},
		{"unsampled", Options{Meter: meter, Tracer: tracer(sdktrace.NeverSample())}},
		{"sampled", Options{Meter: meter, Tracer: tracer(sdktrace.AlwaysSample())}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.Prod.URL, c.Test.URL, c.Recorder = "http://127.0.0.1:0", "http://127.0.0.1:0", new(capture.Recorder)
			c.Routes = []Route{{Match: "GET /clients/{client}"}}
			p, h := must(New(c.Options)), http.Header{}
			x := p.newExchange(httptest.NewRequest(http.MethodGet, "/clients/C1007", nil), false)
			x.forked = true
			b.ReportAllocs()
			for b.Loop() {
				x.observeRequest(trace.SpanKindServer)
				prod, test := x.observeLeg(p.prod), x.observeLeg(p.shadows[0])
				x.passOn(prod.span, h)
				x.passOn(test.span, h)
				x.prodAnswer = prodAnswer{x: x, observed: prod, status: http.StatusOK, told: http.StatusOK, whole: true}
				x.prodAnswer.end()
				x.endLeg(test, http.StatusOK, "")
			}
		})
	}
}
