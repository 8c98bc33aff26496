// Package telemetry sets up the sidecar's OpenTelemetry SDK: Prometheus text always, and OTLP for
// each signal that has an endpoint in the OTEL_* variables.
//
// Serving production matters more than telemetry, so an invalid variable is a warning and never an
// error, and no request waits for a collector.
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
	// maxScrapes limits concurrent requests for /metrics.
	maxScrapes = 4
)

// Telemetry holds a process's meter, tracer and /metrics handler.
type Telemetry struct {
	Meter   metric.Meter
	Tracer  trace.Tracer // nil if tracing is off
	Metrics http.Handler // Prometheus text

	shutdowns []func(context.Context) error
}

// Start sets up the SDK from the OTEL_* variables, without connecting to anything. It replaces the
// SDK's global logger, so a process calls it once.
func Start(ctx context.Context, version string, logger *slog.Logger) (*Telemetry, error) {
	log := redirectSDKLog(logger)
	defer log.started()
	warnIgnoredVariables(logger)

	// The instance id keeps the counters of two sidecars apart. The error is dropped because the
	// providers read the same variables, and report it.
	res, _ := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName(name), semconv.ServiceVersion(version), semconv.ServiceInstanceID(ulid.Make().String())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promReader, err := promreader.New(promreader.WithRegisterer(registry), promreader.WithoutScopeInfo(), promreader.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(res), sdkmetric.WithReader(promReader), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter)}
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
		tracers := sdktrace.NewTracerProvider(sdktrace.WithResource(res), sdktrace.WithSpanProcessor(batcher))
		t.Tracer = tracers.Tracer(name)
		t.shutdowns = append(t.shutdowns, tracers.Shutdown)
	}
	return t, nil
}

// Stop exports the queued spans and the final metrics. It does both concurrently, since they may go
// to different collectors, and gives up when ctx ends.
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
		return errors.New(truncate(err.Error()))
	}
	return nil
}
