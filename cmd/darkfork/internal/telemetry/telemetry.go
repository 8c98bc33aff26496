// Package telemetry sets up the sidecar's OpenTelemetry SDK: Prometheus text
// always, and OTLP for each signal that the OTEL_* variables give an endpoint.
//
// Production ranks above its telemetry, so a variable that cannot be used is a
// warning and never an error, and no request waits for a collector.
package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/oklog/ulid/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	promreader "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

const (
	name = "darkfork"
	// maxScrapes bounds the requests for /metrics that are answered at once.
	maxScrapes = 4
)

// Telemetry is what a process observes itself with.
type Telemetry struct {
	Meter   metric.Meter
	Tracer  trace.Tracer // nil if tracing is off
	Metrics http.Handler // Prometheus text

	shutdowns []func(context.Context) error
}

// Start reads the OTEL_* variables, and connects to nothing yet. It takes over the
// SDK's global log, so a process calls it once.
func Start(ctx context.Context, version string, logger *slog.Logger) (*Telemetry, error) {
	log := takeOverLog(logger)
	defer log.started()
	warnOfIgnored(logger)

	// The id keeps the counters of two sidecars apart. The providers read the
	// variables too, and report what is wrong with them.
	self, _ := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName(name), semconv.ServiceVersion(version), semconv.ServiceInstanceID(ulid.Make().String())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := promreader.New(promreader.WithRegisterer(registry), promreader.WithoutScopeInfo(), promreader.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(self), sdkmetric.WithReader(scraped), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter)}
	if exporter := metricExporters.open(ctx, logger); exporter != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	meters := sdkmetric.NewMeterProvider(options...)
	t := &Telemetry{
		Meter:     meters.Meter(name),
		Metrics:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}),
		shutdowns: []func(context.Context) error{meters.Shutdown},
	}

	if exporter := spanExporters.open(ctx, logger); exporter != nil {
		batcher, err := newBatcher(exporter, t.Meter)
		if err != nil {
			return nil, err
		}
		tracers := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithSpanProcessor(batcher))
		t.Tracer, t.shutdowns = tracers.Tracer(name), append(t.shutdowns, tracers.Shutdown)
	}
	return t, nil
}

// Stop exports the spans that wait and the last metrics, side by side, since each
// may have a collector of its own. It gives up when ctx ends.
func (t *Telemetry) Stop(ctx context.Context) (err error) {
	results := make(chan error, len(t.shutdowns))
	for _, shutdown := range t.shutdowns {
		go func() { results <- shutdown(ctx) }()
	}
	for range t.shutdowns {
		select {
		case result := <-results:
			err = errors.Join(err, result)
		case <-ctx.Done():
			return errors.New("the collector did not take it in time")
		}
	}
	if err != nil {
		return errors.New(brief(err.Error()))
	}
	return nil
}
