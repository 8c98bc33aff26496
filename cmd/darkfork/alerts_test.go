//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/firehosetest"
)

func ruleQueries(c checkout, file string) []string {
	return stringList(c.documents(file)[0].Get("groups.#.rules.#.expr|@flatten"))
}

func missingMetrics(c checkout, metrics string) []string {
	return missingIn(metrics, ruleQueries(c, "deploy/prometheus/sidecar.rules.yaml"))
}

// missingIn returns the metrics and labels that the queries use but the scraped text lacks. Any word
// with an underscore counts as a metric.
func missingIn(metrics string, queries []string) (missing []string) {
	for _, expr := range queries {
		for _, m := range regexp.MustCompile(`([a-z]+_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(expr, -1) {
			series := regexp.MustCompile(`(?m)^`+m[1]+`[{ ].*`).FindAllString(metrics, -1)
			for label := range strings.SplitSeq(m[2], ", ") {
				part := strings.TrimSuffix(strings.Replace(label, "!=", "=", 1), `""`) // label!="" matches any value
				if !slices.ContainsFunc(series, func(line string) bool { return strings.Contains(line, part) }) {
					missing = append(missing, m[1]+"{"+label+"}")
				}
			}
		}
	}
	return missing
}

func TestAlertRulesNameWhatTheProxyExports(t *testing.T) {
	t.Parallel()
	failing := twinLegs(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	s := newFirehoseFixture(t, firehosetest.Faults{}).startSidecar(failing)
	s.get("/a")
	s.awaitMetric(`http_server_request_duration_seconds_count\{.*`)
	metrics := s.scrape()
	s.stop()

	if missing := missingMetrics(checkout{}, metrics); missing != nil {
		t.Errorf("the rules name %q, which is not in:\n%s", missing, metrics)
	}
	for want, edit := range map[string][2]string{
		`[darkfork_spool_age{}]`:                        {"darkfork_spool_age_seconds", "darkfork_spool_age"},
		`[darkfork_leg_failures_total{failure="shad"}]`: {`"shed"`, `"shad"`},
	} {
		if got := missingMetrics(checkout{"deploy/prometheus/sidecar.rules.yaml": edit}, metrics); fmt.Sprint(got) != want {
			t.Errorf("with a mistake in the rules, got %s, want %s", got, want)
		}
	}
}

// The ECS alarms match log lines, so rewording a line would silence its alarm.
func TestLogAlarmsQuoteWhatTheProxyLogs(t *testing.T) {
	t.Parallel()
	var logged string
	for _, pattern := range []string{"proxy.go", "internal/reload/*.go", "../../proxy/internal/*/*.go", "../../capture/*.go", "../../capture/firehose/*.go"} {
		for _, file := range must(filepath.Glob(pattern)) {
			if !strings.HasSuffix(file, "_test.go") {
				logged += strings.Join(regexp.MustCompile(`\.(Warn|Error)\([^)].*`).FindAllString(string(must(os.ReadFile(file))), -1), "\n")
			}
		}
	}
	phrases := regexp.MustCompile(`[?']"(.+?)"`).FindAllStringSubmatch(checkout{}.read("deploy/ecs/service.yaml"), -1)
	if phrases == nil {
		t.Error("found no filter pattern")
	}
	for _, m := range phrases {
		if !strings.Contains(logged, m[1]) {
			t.Errorf("no warning says %q", m[1])
		}
	}
}
