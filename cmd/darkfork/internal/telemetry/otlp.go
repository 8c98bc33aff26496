package telemetry

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// exporters holds the OTLP exporter constructors of one signal. The SDK leaves the choice of
// protocol to the program; the chosen exporter reads the other variables itself.
type exporters[E any] struct {
	signal     string   // as spelled in variable names
	builtIn    []string // valid values of its OTEL_*_EXPORTER besides otlp and none
	http, grpc func(context.Context) (E, error)
}

var spanExporters = exporters[sdktrace.SpanExporter]{
	signal: "TRACES",
	http: func(ctx context.Context) (sdktrace.SpanExporter, error) {
		// This exporter supports JSON, but the metrics exporter does not, so both use protobuf.
		return otlptracehttp.New(ctx, otlptracehttp.WithEncoding(otlptracehttp.EncodingProtobuf))
	},
	grpc: func(ctx context.Context) (sdktrace.SpanExporter, error) { return otlptracegrpc.New(ctx) },
}

var metricExporters = exporters[sdkmetric.Exporter]{
	signal: "METRICS", builtIn: []string{"prometheus"},
	http: func(ctx context.Context) (sdkmetric.Exporter, error) { return otlpmetrichttp.New(ctx) },
	grpc: func(ctx context.Context) (sdkmetric.Exporter, error) { return otlpmetricgrpc.New(ctx) },
}

// open returns the signal's exporter, or nil if it is off or has no valid endpoint. With a missing
// or invalid endpoint, the SDK's exporter would dial localhost.
func (e exporters[E]) open(ctx context.Context, logger *slog.Logger) (none E) {
	if disabled() {
		return none
	}
	what := strings.ToLower(e.signal)
	choice := "OTEL_" + e.signal + "_EXPORTER"
	chosen := supportedValues(logger, choice, append([]string{"otlp", "none"}, e.builtIn...)...)
	if getenv(choice) != "" && !slices.Contains(chosen, "otlp") || slices.Contains(chosen, "none") {
		return none
	}

	variable := e.variable("ENDPOINT")
	endpoint, err := url.Parse(getenv(variable))
	switch {
	case getenv(variable) == "" && len(chosen) == 0:
		return none
	case err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
		// The value is not logged, since it may hold credentials.
		logger.Warn(what+" are not exported: set this variable to a URL, such as http://collector:4318", "variable", variable)
		return none
	}

	protocol, open := "http/protobuf", e.http
	if slices.Contains(supportedValues(logger, e.variable("PROTOCOL"), protocol, "grpc"), "grpc") {
		protocol, open = "grpc", e.grpc
	}
	exporter, err := open(ctx)
	if err != nil {
		logger.Warn(what+" are not exported: check the OTEL_EXPORTER_OTLP variables", "error", err)
		return none
	}
	logger.Info("exporting "+what, "collector", endpoint.Host, "protocol", protocol)
	return exporter
}

// variable returns the name of the signal's own variable if that is set, or else of the general
// one.
func (e exporters[E]) variable(suffix string) string {
	if own := "OTEL_EXPORTER_OTLP_" + e.signal + "_" + suffix; getenv(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

func getenv(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func disabled() bool { return strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") }

// supportedValues returns the known values in a comma-separated variable, and warns about the rest.
func supportedValues(logger *slog.Logger, variable string, known ...string) (values []string) {
	for value := range strings.SplitSeq(strings.ToLower(getenv(variable)), ",") {
		value = strings.TrimSpace(value)
		if slices.Contains(known, value) {
			values = append(values, value)
		} else if value != "" {
			logger.Warn("this value is not supported, and is passed over: use "+strings.Join(known, " or "), "variable", variable, "value", value)
		}
	}
	return values
}

// warnIgnoredVariables warns about standard OTEL_* settings that darkfork does not support.
func warnIgnoredVariables(logger *slog.Logger) {
	supportedValues(logger, "OTEL_SDK_DISABLED", "true", "false")
	if disabled() {
		return
	}
	supportedValues(logger, "OTEL_PROPAGATORS", "tracecontext", "baggage")
	supportedValues(logger, "OTEL_LOGS_EXPORTER", "none")
	for _, variable := range []string{"OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"} {
		if getenv(variable) != "" {
			logger.Warn("this file is not read: use the other OTEL_* variables", "variable", variable)
		}
	}
}
