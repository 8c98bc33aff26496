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

// exporters are the ways to send one signal. The SDK leaves the choice among them
// to the program; the one that is chosen reads the other variables by itself.
type exporters[E any] struct {
	signal     string   // as the variables spell it
	builtIn    []string // what its OTEL_*_EXPORTER may name beside otlp and none
	http, grpc func(context.Context) (E, error)
}

var spanExporters = exporters[sdktrace.SpanExporter]{
	signal: "TRACES",
	http: func(ctx context.Context) (sdktrace.SpanExporter, error) {
		// It could send JSON, but the exporter for metrics cannot.
		return otlptracehttp.New(ctx, otlptracehttp.WithEncoding(otlptracehttp.EncodingProtobuf))
	},
	grpc: func(ctx context.Context) (sdktrace.SpanExporter, error) { return otlptracegrpc.New(ctx) },
}

var metricExporters = exporters[sdkmetric.Exporter]{
	signal: "METRICS", builtIn: []string{"prometheus"},
	http: func(ctx context.Context) (sdkmetric.Exporter, error) { return otlpmetrichttp.New(ctx) },
	grpc: func(ctx context.Context) (sdkmetric.Exporter, error) { return otlpmetricgrpc.New(ctx) },
}

// open returns nil unless the signal has an endpoint that can be used. Given none,
// or one that it cannot read, an exporter would dial localhost.
func (e exporters[E]) open(ctx context.Context, logger *slog.Logger) (none E) {
	if disabled() {
		return none
	}
	what, choice := strings.ToLower(e.signal), "OTEL_"+e.signal+"_EXPORTER"
	chosen := supported(logger, choice, append([]string{"otlp", "none"}, e.builtIn...)...)
	if setting(choice) != "" && !slices.Contains(chosen, "otlp") || slices.Contains(chosen, "none") {
		return none
	}

	variable := e.variable("ENDPOINT")
	endpoint, err := url.Parse(setting(variable))
	switch {
	case setting(variable) == "" && len(chosen) == 0:
		return none
	case err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
		// The value is not quoted, since it may hold credentials.
		logger.Warn(what+" are not exported: set this variable to a URL, such as http://collector:4318", "variable", variable)
		return none
	}

	protocol, open := "http/protobuf", e.http
	if slices.Contains(supported(logger, e.variable("PROTOCOL"), protocol, "grpc"), "grpc") {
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

// variable names the signal's own variable if that is set, or else the general one.
func (e exporters[E]) variable(suffix string) string {
	if own := "OTEL_EXPORTER_OTLP_" + e.signal + "_" + suffix; setting(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + suffix
}

func setting(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func disabled() bool { return strings.EqualFold(setting("OTEL_SDK_DISABLED"), "true") }

// supported returns the values in a variable's list that are known, and warns of the rest.
func supported(logger *slog.Logger, variable string, known ...string) (values []string) {
	for value := range strings.SplitSeq(strings.ToLower(setting(variable)), ",") {
		if value = strings.TrimSpace(value); slices.Contains(known, value) {
			values = append(values, value)
		} else if value != "" {
			logger.Warn("this value is not supported, and is passed over: use "+strings.Join(known, " or "), "variable", variable, "value", value)
		}
	}
	return values
}

// warnOfIgnored names the variables that other programs heed and this one does not.
func warnOfIgnored(logger *slog.Logger) {
	supported(logger, "OTEL_SDK_DISABLED", "true", "false")
	if disabled() {
		return
	}
	supported(logger, "OTEL_PROPAGATORS", "tracecontext", "baggage")
	supported(logger, "OTEL_LOGS_EXPORTER", "none")
	for _, variable := range []string{"OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"} {
		if setting(variable) != "" {
			logger.Warn("this file is not read: use the other OTEL_* variables", "variable", variable)
		}
	}
}
