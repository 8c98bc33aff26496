//go:build unix

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracespb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

var protocols = []string{"http/protobuf", "grpc"}

// A collector is a fake OTLP collector for one protocol. It keeps what it receives as JSON.
type collector struct {
	url string
	// If hung is not nil, each export is signaled on it and never answered.
	hung chan struct{}

	mu       sync.Mutex
	exports  []string
	requests []string // the signal's path and the X-Tenant header
}

func startCollector(t *testing.T, protocol string, c *collector) *collector {
	if protocol != "grpc" {
		c.url = startServer(t, c.ServeHTTP)
		return c
	}
	server, listener := grpc.NewServer(), must(net.Listen("tcp", "127.0.0.1:0"))
	tracespb.RegisterTraceServiceServer(server, traceService{c: c})
	metricspb.RegisterMetricsServiceServer(server, metricService{c: c})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c.url = "http://" + listener.Addr().String()
	return c
}

func (c *collector) record(ctx context.Context, path string, tenant []string, export proto.Message) {
	if c.hung != nil {
		select {
		case c.hung <- struct{}{}:
		default:
		}
		<-ctx.Done()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exports = append(c.exports, string(must(protojson.Marshal(export))))
	c.requests = append(c.requests, strings.Join(append([]string{path}, tenant...), " "))
}

// received returns all exports as one JSON array, and the requests that carried them.
func (c *collector) received() (exports string, requests []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return "[" + strings.Join(c.exports, ",") + "]", append(requests, c.requests...)
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var export proto.Message = new(tracespb.ExportTraceServiceRequest)
	if strings.HasSuffix(r.URL.Path, "metrics") {
		export = new(metricspb.ExportMetricsServiceRequest)
	}
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, export) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.record(r.Context(), r.URL.Path, r.Header["X-Tenant"], export)
}

type traceService struct {
	tracespb.UnimplementedTraceServiceServer
	c *collector
}

func (s traceService) Export(ctx context.Context, r *tracespb.ExportTraceServiceRequest) (*tracespb.ExportTraceServiceResponse, error) {
	s.c.record(ctx, "/v1/traces", metadata.ValueFromIncomingContext(ctx, "x-tenant"), r)
	return new(tracespb.ExportTraceServiceResponse), nil
}

type metricService struct {
	metricspb.UnimplementedMetricsServiceServer
	c *collector
}

func (s metricService) Export(ctx context.Context, r *metricspb.ExportMetricsServiceRequest) (*metricspb.ExportMetricsServiceResponse, error) {
	s.c.record(ctx, "/v1/metrics", metadata.ValueFromIncomingContext(ctx, "x-tenant"), r)
	return new(metricspb.ExportMetricsServiceResponse), nil
}
