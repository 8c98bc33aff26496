//go:build unix

package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	allSpans   = "#.resourceSpans.#.scopeSpans.#.spans|@flatten:{\"deep\":true}"
	allMetrics = "#.resourceMetrics.#.scopeMetrics.#.metrics|@flatten:{\"deep\":true}"
)

// echoParent starts a service that responds with the traceparent header it received.
func echoParent(t *testing.T) string {
	return startServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Traceparent")) })
}

func TestSpansAndTheLastMetricsAreExportedAtTheStop(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			c := startCollector(t, protocol, new(collector))
			s := startSidecar(t, t.TempDir(), legsConfig(echoParent(t), echoParent(t))+"routes: [{match: 'GET /clients/{client}'}]",
				"OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_HEADERS=x-tenant=blue",
				"OTEL_RESOURCE_ATTRIBUTES=team=payments", "OTEL_BSP_SCHEDULE_DELAY=3600000", "OTEL_METRIC_EXPORT_INTERVAL=3600000")
			parent := s.get("/clients/C1007")
			s.stop()

			exports, requests := c.received()
			slices.Sort(requests)
			if fmt.Sprint(requests) != "[/v1/metrics blue /v1/traces blue]" {
				t.Fatalf("the collector got %q", requests)
			}
			spans, metrics := gjson.Get(exports, allSpans), gjson.Get(exports, allMetrics)
			prod := spans.Get(`#(attributes.#(value.stringValue=="prod"))`)
			id := func(name string) []byte { return must(base64.StdEncoding.DecodeString(prod.Get(name).Str)) }
			if want := fmt.Sprintf("00-%x-%x-", id("traceId"), id("spanId")); !strings.HasPrefix(parent, want) {
				t.Errorf("production's parent is %q, and its leg's span %s", parent, want)
			}
			resource := `0.*.0.resource.attributes.#(key=="%s").value.stringValue`
			for _, check := range [][2]string{
				{spans.Get("#").Raw, "3"},
				{spans.Get(`#(kind=="SPAN_KIND_SERVER").name`).Str, "GET /clients/{client}"},
				{gjson.Get(exports, fmt.Sprintf(resource, "service.name")).Str, "darkfork"},
				{gjson.Get(exports, fmt.Sprintf(resource, "team")).Str, "payments"},
				{metrics.Get(`#(name=="http.client.request.duration").histogram.dataPoints.#.count`).Raw, `["1","1"]`},
				{metrics.Get(`#(name=="darkfork.requests").sum.dataPoints.#(attributes.0.value.stringValue=="recorded").asInt`).Str, "1"},
				{fmt.Sprint(strings.Contains(exports, "exemplars")), "false"},
			} {
				if check[0] != check[1] {
					t.Errorf("got %q, want %q", check[0], check[1])
				}
			}
		})
	}
}

func TestTheVariablesChooseWhatIsExported(t *testing.T) {
	t.Parallel()
	const endpoint, both = "OTEL_EXPORTER_OTLP_ENDPOINT=URL ", "[/v1/metrics /v1/traces]"
	for _, c := range []struct {
		env, want string // URL stands for the collector's
		traced    bool
		warning   string
	}{
		{"", "[]", false, ""},
		{endpoint + "OTEL_SDK_DISABLED=TRUE", "[]", false, ""},
		{endpoint + "OTEL_TRACES_EXPORTER=none", "[/v1/metrics]", false, ""},
		{endpoint + "OTEL_METRICS_EXPORTER=none", "[/v1/traces]", true, ""},
		{endpoint + "OTEL_METRICS_EXPORTER=prometheus", "[/v1/traces]", true, ""},
		{endpoint + "OTEL_TRACES_SAMPLER=always_off", "[/v1/metrics]", true, ""},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=URL/own", "[/own]", true, ""},
		{endpoint + "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=URL/own/metrics", "[/own/metrics /v1/traces]", true, ""},
		{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=URL/metrics OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf", "[/metrics]", false, ""},

		{"OTEL_TRACES_EXPORTER=otlp", "[]", false, "traces are not exported.*variable=OTEL_EXPORTER_OTLP_ENDPOINT"},
		{endpoint + "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=s3cret@127.0.0.1:0", "[/v1/metrics]", false, "traces are not exported.*variable=OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"},
		{endpoint + "OTEL_TRACES_EXPORTER=zipkin", "[/v1/metrics]", false, "variable=OTEL_TRACES_EXPORTER value=zipkin"},
		{endpoint + "OTEL_TRACES_EXPORTER=console,otlp", both, true, "value=console"},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", both, true, "value=http/json"},
		{endpoint + "OTEL_PROPAGATORS=tracecontext,b3", both, true, "value=b3"},
		{endpoint + "OTEL_TRACES_SAMPLER=xray", both, true, "unsupported sampler"},
		{endpoint + "OTEL_EXPORTER_OTLP_HEADERS=s3cret", both, true, "parse headers"},
		{endpoint + "OTEL_BSP_MAX_QUEUE_SIZE=-1", both, true, "OTEL_BSP_MAX_QUEUE_SIZE"},
	} {
		t.Run(c.env, func(t *testing.T) {
			t.Parallel()
			collector := startCollector(t, "http/protobuf", new(collector))
			s := startSidecar(t, t.TempDir(), legsConfig(echoParent(t), echoParent(t))+"reads_only: true", strings.Fields(strings.ReplaceAll(c.env, "URL", collector.url))...)
			if parent := s.get("/a"); (parent != "") != c.traced {
				t.Errorf("production's parent is %q", parent)
			}
			if !strings.Contains(s.scrape(), "darkfork_requests_total") {
				t.Error("/metrics is empty")
			}
			s.stop()
			_, requests := collector.received()
			slices.Sort(requests)
			if fmt.Sprint(slices.Compact(requests)) != c.want {
				t.Errorf("the collector got %q, want %s", requests, c.want)
			}
			log := s.log.String()
			if strings.Contains(log, "WARN") != (c.warning != "") || !regexp.MustCompile(c.warning).MatchString(log) || strings.Contains(log, "s3cret") {
				t.Errorf("want the warning %q, and no secret, in:\n%s", c.warning, log)
			}
		})
	}
}

func TestAHungCollectorBlocksNeitherRequestsNorShutdown(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			// No export times out here, so anything that waited for one would hang.
			c := startCollector(t, protocol, &collector{hung: make(chan struct{}, 1)})
			s := startSidecar(t, t.TempDir(), legsConfig(echoParent(t), echoParent(t)),
				"OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_BSP_MAX_QUEUE_SIZE=2",
				"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_METRIC_EXPORT_TIMEOUT=3600000")
			s.get("/a")
			select {
			case <-c.hung:
			case <-time.After(time.Minute):
				t.Fatal("nothing was exported")
			}
			for range 100 {
				s.get("/a")
			}
			if got := s.scrape(); !regexp.MustCompile(`(?s)darkfork_spans_ended_total [23]\d\d\n.*darkfork_spans_exported_total 0\n`).MatchString(got) {
				t.Errorf("the loss does not show in:\n%s", got)
			}
			s.stop()
			s.awaitLog("recorded=101 dropped=0\n.*the last telemetry is lost")
		})
	}
}

func TestACollectorThatRefusesDoesNotFloodTheLog(t *testing.T) {
	t.Parallel()
	rejections := make(chan struct{}, 20)
	collector := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat("no ", 10_000), http.StatusUnauthorized)
		select {
		case rejections <- struct{}{}:
		default:
		}
	})
	s := startSidecar(t, t.TempDir(), legsConfig(echoParent(t), echoParent(t)), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector, "OTEL_METRIC_EXPORT_INTERVAL=1")
	s.awaitLog("telemetry is being lost.*401 Unauthorized")
	for range 2 * cap(rejections) {
		<-rejections
	}
	s.stop()
	if log := s.log.String(); strings.Count(log, "is being lost") > 3 || len(log) > 4000 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestMetricsAreInPrometheusTextAndInTheManual(t *testing.T) {
	t.Parallel()
	c := startCollector(t, "http/protobuf", new(collector))
	s := startSidecar(t, t.TempDir(), legsConfig(echoParent(t), "http://127.0.0.1:0")+"routes: [{match: 'GET /clients/{client}'}]", "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url)
	s.get("/clients/C1007")
	s.awaitMetric(`darkfork_requests_total\{outcome="recorded"\} 1`)
	text := s.scrape()
	s.stop()
	for _, want := range []string{
		`http_server_request_duration_seconds_count{http_request_method="GET",http_response_status_code="200",http_route="/clients/{client}",url_scheme="http"} 1`,
		`http_client_request_duration_seconds_count{error_type="unreachable",http_request_method="GET",http_route="/clients/{client}",leg="test",server_address="127.0.0.1",server_port="0"} 1`,
		`darkfork_leg_failures_total{failure="unreachable",leg="test"} 1`, `darkfork_leg_failures_total{failure="shed",leg="test"} 0`,
		"go_goroutines ", "process_open_fds ",
	} {
		if !strings.Contains(text, "\n"+want) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	var buckets []string
	for _, m := range regexp.MustCompile(`http_server_request_duration_seconds_bucket.*le="(.*)"`).FindAllStringSubmatch(text, -1) {
		buckets = append(buckets, m[1])
	}
	if got := strings.Join(buckets, " "); got != "0.005 0.01 0.025 0.05 0.075 0.1 0.25 0.5 0.75 1 2.5 5 7.5 10 +Inf" {
		t.Errorf("the buckets are %s", got)
	}
	manual := string(must(os.ReadFile("../../docs/observability.md")))
	for _, m := range regexp.MustCompile(`# TYPE ((?:darkfork|http)_\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(manual, "`"+m[1]) {
			t.Errorf("the manual lacks %s", m[1])
		}
	}

	t.Run("promtool", func(t *testing.T) {
		check := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
		if check.Err != nil {
			t.Skip("promtool is not installed")
		}
		check.Stdin = strings.NewReader(text)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
}
