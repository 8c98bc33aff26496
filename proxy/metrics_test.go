package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// A metering is a fixture whose metrics are read by hand.
type metering struct {
	*fixture
	reader *sdkmetric.ManualReader
}

func newMetering(t *testing.T, prepare ...func(*fixture)) metering {
	reader := sdkmetric.NewManualReader()
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test")
	return metering{newFixture(t, append(prepare, func(f *fixture) { f.options.Meter = meter })...), reader}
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
	f := newMetering(t, func(f *fixture) {
		f.options.ForkWrites, f.options.Routes = false, []Route{{Match: "GET /clients/{client}"}}
	})
	f.test.answers(http.StatusInternalServerError, "")
	f.ask("GET /clients/C1", "")
	f.ask("GET /clients/C2", "")
	f.ask("POST /clients/C3", "not forked")
	f.stop()
	equal(t, "the server's", f.series("http.server.request.duration"), "GET 200 /clients/{client} http=2, POST 200 http=1")
	equal(t, "the legs'", f.series("http.client.request.duration"),
		"500 GET 500 /clients/{client} test=2, GET 200 /clients/{client} prod=2, POST 200 prod=1")
	equal(t, "a 500 is an answer, not a failure", f.series("darkfork.leg.failures"), "")
}

func TestNeitherClientsNorTheTestPathCanAddLabels(t *testing.T) {
	t.Parallel()
	f := newMetering(t, func(f *fixture) { f.options.AdminToken = "t0ken" })
	f.test.does(func(w http.ResponseWriter, req *http.Request) {
		var status int
		_, _ = fmt.Sscanf(req.Method, "M%d", &status)
		w.WriteHeader(status)
	})
	w := f.dial()
	for status := 520; status < 1000; status += 10 {
		w.ask(fmt.Sprintf("M%d /p%[1]d", status), "", "X-Darkfork-Token: t0ken", fmt.Sprint("X-Darkfork-Replay: template=/t", status))
	}
	f.stop()
	equal(t, "the server's", f.series("http.server.request.duration"), "_OTHER 200 http=48")
	equal(t, "the legs'", f.series("http.client.request.duration"), "500 _OTHER 500 test=48, _OTHER 200 prod=48")
}

func TestFailuresAreCountedByLeg(t *testing.T) {
	t.Parallel()
	t.Run("a breaker", func(t *testing.T) {
		f := newMetering(t, withControl, deadTest, func(f *fixture) { f.options.BreakerFailures, f.options.BreakerCooldown = 1, time.Hour })
		for range 3 {
			f.ask("GET /a", "")
			f.pair()
		}
		equal(t, "failures", f.series("darkfork.leg.failures"), "breaker_open test=2, unreachable test=1")
		equal(t, "only a leg that was tried has a duration", f.series("http.client.request.duration"),
			"GET 200 control=3, GET 200 prod=3, unreachable GET test=1")
	})
	t.Run("shedding", func(t *testing.T) {
		f := newMetering(t, withControl, func(f *fixture) { f.options.MaxLegs = 2 })
		f.test.hangs()
		f.ask("GET /a", "")
		f.test.got(t)
		f.ask("GET /a", "")
		f.ask("POST /a", "a write has no control leg")
		f.awaitCounted(2)
		equal(t, "failures", f.series("darkfork.leg.failures"), "shed control=1, shed test=2")
		close(f.test.release)
	})
	t.Run("an answer that is served but not kept", func(t *testing.T) {
		f := newMetering(t, func(f *fixture) { f.maxBody = 10 })
		f.prod.says("more than ten bytes")
		f.ask("GET /a", "")
		f.stop()
		equal(t, "failures", f.series("darkfork.leg.failures"), "too_large prod=1")
		equal(t, "is no error", f.series("http.client.request.duration"), "GET 200 prod=1, GET 200 test=1")
	})
}
