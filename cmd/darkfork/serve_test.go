//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
)

// servedPair returns the record of a client's pair on a route, in which production's total is 100.
func servedPair(source, client, route string, total int) string {
	return fmt.Sprintf(`{"v":1,"kind":"pair","id":"%[1]s-%[2]s","time":"2026-12-25T10:00:00Z","run":"%[1]s-1","source":%[1]q,"client":%[2]q,"route":%[3]q,`+
		`"prod":{"status":200,"json":{"total":100}},"test":{"status":200,"json":{"total":%[4]d}}}`+"\n", source, client, route, total)
}

// startServe runs a command that serves the live report in dir, on a free port.
func startServe(t *testing.T, dir string, env []string, args ...string) *process {
	t.Helper()
	s := &process{t: t, dir: dir, cmd: command(t, args...)}
	s.cmd.Dir, s.cmd.Env = dir, slices.Concat(s.cmd.Env, env, []string{"DARKFORK_SERVE_LISTEN=127.0.0.1:0"})
	s.cmd.Stdout = new(strings.Builder)
	s.start()
	s.admin = s.listen // for scrape
	return s
}

// awaitReport asks for the report until a field of it is as wanted, and returns it.
func (s *process) awaitReport(field string, wanted func(gjson.Result) bool) string {
	s.t.Helper()
	giveUp := time.After(time.Minute)
	for tick := time.Tick(20 * time.Millisecond); ; {
		body := s.get("/api/v1/report")
		if wanted(gjson.Get(body, field)) {
			return body
		}
		select {
		case <-tick:
		case <-giveUp:
			s.t.Fatalf("%s is still %s: %.2000s", field, gjson.Get(body, field), body)
		}
	}
}

func atLeast(n int64) func(gjson.Result) bool {
	return func(r gjson.Result) bool { return r.Int() >= n }
}

func parityIn(t *testing.T, dir string, args ...string) string {
	cmd := command(t, append([]string{"parity"}, args...)...)
	cmd.Dir = dir
	out, _ := cmd.Output() // the exit status is the verdict
	return string(out)
}

func TestServeFollowsAFolderFromBeforeItIsMade(t *testing.T) {
	t.Parallel()
	dir, home := t.TempDir(), t.TempDir()
	// Neither of the proxy's addresses could be listened on.
	writeFile(t, filepath.Join(dir, "darkfork.yaml"), "listen: the proxy's\nparity: {history: history, rules: [{path: $.total, tolerance: 2}]}\n")
	flags := []string{"lake", "--config", "darkfork.yaml", "--threshold", "1%"}
	s := startServe(t, dir, []string{"DARKFORK_LISTEN=the proxy's too", "DARKFORK_REDACT_KEY=", "HOME=" + home, "TMPDIR=" + home}, append([]string{"serve"}, flags...)...)
	s.awaitLog("there is no lake there yet")
	if got := s.get("/api/v1/report"); gjson.Get(got, "verdict").Str != "inconclusive" {
		t.Errorf("with no lake, got %s", got)
	}

	must(0, os.Mkdir(filepath.Join(dir, "lake"), 0o700))
	writeFile(t, filepath.Join(dir, "lake", "a"), servedPair("live", "a", "GET /a", 102))
	s.awaitReport("clients.pass", atLeast(1))
	writeFile(t, filepath.Join(dir, "lake", "b"), servedPair("live", "b", "GET /a", 103))
	served := s.awaitReport("clients.fail", atLeast(1))
	ticket := s.get("/api/v1/report?client=b&format=markdown")
	s.stop()

	if printed := fmt.Sprint(s.cmd.Stdout); !strings.Contains(printed, "http://"+s.listen+"/\n") || strings.Contains(s.log.String(), "sets nothing") {
		t.Errorf("it printed %q, and logged %s", printed, s.log.String())
	}
	if left := slices.Concat(must(os.ReadDir(dir)), must(os.ReadDir(home))); len(left) != 2 {
		t.Errorf("beside the lake and the config, it left some of %v", left)
	}
	if want := parityIn(t, dir, append(flags, "--client", "b", "--format", "markdown")...); ticket != want {
		t.Errorf("served\n%s\nwant\n%s", ticket, want)
	}
	if want := parityIn(t, dir, append(flags, "--format", "json")...); served != want {
		t.Errorf("served\n%s\nwant\n%s", served, want)
	}
}

func TestTheYAMLOfATrialGivesItsVerdictInAConfig(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "lake"), servedPair("live", "a", "GET /a", 101)+servedPair("live", "b", "GET /a", 110)+servedPair("live", "c", "GET /a", 150))
	s := startServe(t, dir, nil, "serve", "lake")
	defer s.stop()
	cause := gjson.Get(s.get("/api/v1/report"), "causes.0.id").Str
	for rule, want := range map[string]string{
		"{path: $.total, tolerance: 10}":                                   `["fail",2]`,
		"{path: $.total, exact: true}":                                     `["fail",0]`,
		"{cause: " + cause + `, accept: "it's: known", until: 9999-01-01}`: `["pass",3]`,
	} {
		trial := gjson.Parse(s.get("/api/v1/try?rule=" + url.QueryEscape(rule)))
		writeFile(t, filepath.Join(dir, "pasted.yaml"), trial.Get("yaml").Str)
		out := parityIn(t, dir, "lake", "--config", "pasted.yaml", "--format", "json")
		if got := gjson.Get(out, "{verdict,reason,pass_rate,clients}"); got.Raw != trial.Get("after").Raw || got.Get("[verdict,clients.pass]").Raw != want {
			t.Errorf("%s promised %s and gave %s, want %s", rule, trial.Raw, got.Raw, want)
		}
	}
}

func TestServeGivesNoVerdictWhileAnObjectInS3IsDenied(t *testing.T) {
	t.Parallel()
	s3 := lakeInS3(t)
	s := startServe(t, t.TempDir(), awstest.Env(s3.URL), "serve", "s3://b/lake")
	defer s.stop()
	s.awaitMetric(`darkfork_parity_verdict{source="live",verdict="pass"} 1`)

	deny(s3, "lake/2026/12/25/10/b")
	s3.Put("s3://b/lake/2026/12/25/10/b", `{"v":1,"kind":"pair","id":"b","time":"2026-12-25T10:00:00Z","client":"b","prod":{"status":200,"json":1},"test":{"status":200,"json":2}}`)
	s.awaitMetric("darkfork_lake_unreadable 1")
	s.awaitLog("cannot read the lake.*10/b")
	if got := s.get("/api/v1/report"); !strings.Contains(gjson.Get(got, "error").Str, "10/b") || strings.Contains(s.scrape(), "darkfork_parity") {
		t.Errorf("got %s and\n%s", got, s.scrape())
	}

	deny(s3, "nothing")
	s.awaitReport("clients.fail", atLeast(1))
	s.awaitMetric("darkfork_lake_unreadable 0")
}

func TestServeTakesItsTokenAsOtherSecrets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "by-key"), "from-the-key\n")
	writeFile(t, filepath.Join(dir, "by-flag"), "from-the-flag\n")
	const config, variable = "DARKFORK_CONFIG_YAML=serve: {token_file: by-key}", "DARKFORK_SERVE_TOKEN=from-the-variable"
	for want, s := range map[string]*process{
		"from-the-key":      startServe(t, dir, []string{config}, "serve"),
		"from-the-variable": startServe(t, dir, []string{config, variable}, "serve"),
		"from-the-flag":     startServe(t, dir, []string{config, variable}, "serve", "--token-file", "by-flag"),
	} {
		for _, token := range []string{"from-the-key", "from-the-variable", "from-the-flag"} {
			if got := s.get("/metrics", "Authorization: Bearer "+token); strings.Contains(got, "darkfork_lake_records") != (token == want) {
				t.Errorf("the server of %s answers %s with %.100s", want, token, got)
			}
		}
		s.stop()
		if said := s.log.String() + fmt.Sprint(s.cmd.Stdout); strings.Contains(said, "from-the") || strings.Contains(said, "sets nothing") {
			t.Errorf("it said %s", said)
		}
	}
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "empty"), "\n")
	taken := strings.TrimPrefix(startServer(t, http.NotFound), "http://")
	for args, want := range map[string]string{
		"serve -":                     "standard input cannot be followed",
		"serve no/such/lake":          "there is no lake at no/such/lake",
		"serve . --listen :0":         "needs a token: set DARKFORK_SERVE_TOKEN",
		"demo --serve --listen :0":    "needs a token",
		"demo --listen 127.0.0.1:0":   "add --serve",
		"serve . --listen " + taken:   "give a free address",
		"serve . --token-file empty":  "--token-file: empty is empty",
		"serve . --threshold much":    "--threshold",
		"serve . --history ./history": "it lies in the lake",
		"serve . --suggest":           "unknown flag --suggest",
	} {
		cmd := command(t, strings.Fields(args)...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "DARKFORK_SERVE_LISTEN=127.0.0.1:0")
		if out, err := cmd.CombinedOutput(); exitStatus(err) != 2 || !strings.Contains(string(out), want) || strings.Count(string(out), "\n") != 1 {
			t.Errorf("%s: %v: %s", args, err, out)
		}
	}
}

func TestTheAlertsAndTheDashboardNameWhatServeExports(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	records := servedPair("live", "a", "GET /a", 100) + servedPair("live", "b", "GET /a", 200)
	for i := range 203 { // more routes than get a label, and the failing ones sort last
		records += servedPair("replay", fmt.Sprint(i), fmt.Sprintf("GET /r%03d", i), 100+i/202*100)
	}
	writeFile(t, filepath.Join(dir, "lake"), records)
	s := startServe(t, dir, nil, "serve", "lake")
	s.awaitMetric("darkfork_parity_pass_rate.*")
	metrics := s.scrape()
	s.stop()

	for line := range strings.Lines(`darkfork_parity_pass_rate{source="live"} 0.5
darkfork_parity_min_pass_rate{source="live"} 0.99
darkfork_parity_verdict{source="live",verdict="fail"} 1
darkfork_parity_verdict{source="replay",verdict="fail"} 0
darkfork_parity_clients{source="replay",verdict="pass"} 202
darkfork_parity_run_info{run="replay-1",source="replay"} 1
darkfork_parity_last_pair_timestamp_seconds{source="live"} 1.7981928e+09
darkfork_parity_failing_pairs{route="GET /a",source="live"} 1
darkfork_parity_compared_pairs{route="GET /a",source="live"} 2
darkfork_parity_failing_pairs{route="GET /r202",source="replay"} 1
darkfork_parity_failing_pairs{route="(other)",source="replay"} 0
darkfork_parity_compared_pairs{route="(other)",source="replay"} 3
darkfork_lake_records 205
`) {
		if !strings.Contains(metrics, line) {
			t.Errorf("the metrics lack %s", line)
		}
	}

	const rules, dashboard = "deploy/prometheus/serve.rules.yaml", "deploy/grafana/parity.json"
	panels := func(c checkout) []string {
		return stringList(gjson.Get(c.read(dashboard), "panels.#.targets.#.expr|@flatten"))
	}
	missing := func(c checkout) []string {
		queries := slices.Concat(ruleQueries(c, rules), panels(c), stringList(gjson.Get(c.read(dashboard), `templating.list.#(type=="query")#.query`)))
		for i, query := range queries { // Prometheus adds the job, and Grafana fills in the rest
			query = strings.NewReplacer(`job="$job", `, "", `{job="$job"}`, "", "$source", "live").Replace(query)
			queries[i] = regexp.MustCompile(`\w+\(`).ReplaceAllString(query, "(")
		}
		return missingIn(metrics, queries)
	}
	if got := missing(checkout{}); got != nil {
		t.Errorf("%q is not in:\n%s", got, metrics)
	}
	for name, edit := range map[string][2]string{rules: {`verdict="fail"`, `verdict="failed"`}, dashboard: {"parity_clients", "parity_client"}} {
		if missing(checkout{name: edit}) == nil {
			t.Errorf("a mistake in %s is not found", name)
		}
	}

	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("the dashboard's PromQL needs promtool")
	}
	file := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range panels(checkout{}) {
		file += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	writeFile(t, filepath.Join(dir, "rules.yaml"), file)
	if out, err := exec.Command("promtool", "check", "rules", filepath.Join(dir, "rules.yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
