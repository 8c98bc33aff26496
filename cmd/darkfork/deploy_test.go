//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/awstest"
	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/internal/s3test"
)

const deployBucket = "deployed"

// A deployFixture runs a deployment's containers as local processes. A local service stands in for
// each URL that they name, and a fake Firehose and S3 check each call against the container's IAM
// policy.
type deployFixture struct {
	t        *testing.T
	dir      string
	services map[string]string // the local URL for each that is named
	firehose *firehosetest.Fake
	s3       *s3test.Server

	mu     sync.Mutex
	forked []string // the requests that reached the test leg
	denied []error
}

func newDeployFixture(t *testing.T) *deployFixture {
	f := &deployFixture{t: t, dir: t.TempDir(), services: map[string]string{}, firehose: firehosetest.New(t.TempDir()), s3: s3test.Start(t, deployBucket)}
	f.s3.Put("s3://"+deployBucket+"/clients/clients.csv", "client\nC1001\nC1002\nC1003\n")
	return f
}

// service returns the URL of the local service that stands in for url.
func (f *deployFixture) service(url string) string {
	if f.services[url] == "" {
		f.services[url] = startServer(f.t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Darkfork-Leg") == "test" {
				f.mu.Lock()
				defer f.mu.Unlock()
				f.forked = append(f.forked, r.Method+" "+r.URL.Path)
			}
			fmt.Fprint(w, `{"total":100}`)
		})
	}
	return f.services[url]
}

// run runs the containers one after another, and stops at the first that fails.
func (f *deployFixture) run(containers []container) error {
	for _, c := range containers {
		err := f.start(c)
		f.mu.Lock()
		err = errors.Join(append(f.denied, err)...)
		f.mu.Unlock()
		if err != nil {
			return fmt.Errorf("darkfork %s: %w", strings.Join(c.args, " "), err)
		}
		prefix := checkout{}.lakeStack().resources.Get("Stream.Properties.ExtendedS3DestinationConfiguration.Prefix").Str
		f.s3.Put("s3://"+deployBucket+"/"+prefix+"delivered", f.firehose.Delivered())
	}
	return nil
}

func (f *deployFixture) fakeAWS(policy gjson.Result) http.HandlerFunc {
	s3 := httputil.NewSingleHostReverseProxy(must(url.Parse(f.s3.URL)))
	return func(w http.ResponseWriter, r *http.Request) {
		action, resource, next := "s3:"+r.Method, strings.Trim(r.URL.Path, "/"), http.Handler(s3)
		switch _, call, toFirehose := strings.Cut(r.Header.Get("X-Amz-Target"), "."); {
		case toFirehose:
			action, resource, next = "firehose:"+call, firehosetest.Stream, f.firehose
		case r.URL.Query().Has("list-type"):
			action = "s3:ListBucket"
		case r.Method == http.MethodGet:
			action = "s3:GetObject"
		case r.Method == http.MethodPut:
			action = "s3:PutObject"
		}
		if !slices.ContainsFunc(policy.Array(), func(s gjson.Result) bool {
			prefix, wild := strings.CutSuffix(s.Get("Resource").Str, "*")
			return slices.Contains(stringList(s.Get("Action")), action) && (resource == prefix || wild && strings.HasPrefix(resource, prefix))
		}) {
			f.mu.Lock()
			f.denied = append(f.denied, fmt.Errorf("its policy lacks %s on %s", action, resource))
			f.mu.Unlock()
		}
		next.ServeHTTP(w, r)
	}
}

// localize replaces the hosts, admin port and paths in a setting with the test's own.
func (f *deployFixture) localize(text string) string {
	text = regexp.MustCompile(`https?://[\w.-]+(:\d+)?`).ReplaceAllStringFunc(text, f.service)
	text = regexp.MustCompile(`(^|=):9901$`).ReplaceAllString(text, "${1}127.0.0.1:0")
	return strings.ReplaceAll(text, "/etc/darkfork/", f.dir+"/etc/darkfork/")
}

func (f *deployFixture) start(c container) error {
	if err := checkVariables(c); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	f.s3.Put("s3://"+deployBucket+"/config/darkfork.yaml", checkout{}.read("deploy/ecs/darkfork.yaml"))
	fakeAWS := httptest.NewServer(f.fakeAWS(c.policy))
	defer fakeAWS.Close()
	cmd := exec.CommandContext(ctx, "darkfork")
	cmd.Dir, cmd.Env = f.dir, append(awstest.Env(fakeAWS.URL), "AWS_REGION=", "GORACE=atexit_sleep_ms=0")
	for _, arg := range c.args {
		cmd.Args = append(cmd.Args, f.localize(arg))
	}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+f.localize(value))
	}
	for name, text := range c.files {
		if err := os.MkdirAll(filepath.Dir(f.dir+name), 0o700); err != nil {
			return err
		}
		writeFile(f.t, f.dir+name, f.localize(text))
	}
	if c.args[0] == "proxy" {
		return f.serveTraffic(ctx, cmd, c.health)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// rootMu guards newRoot, which sets one of cobra's globals.
var rootMu sync.Mutex

// checkVariables rejects an unknown DARKFORK_* variable, which the binary would only warn about.
func checkVariables(c container) error {
	rootMu.Lock()
	defer rootMu.Unlock()
	cmd, _, _ := newRoot().Find(c.args[:1]) // the binary itself rejects an unknown command
	for name := range c.env {
		flag, ours := strings.CutPrefix(name, "DARKFORK_")
		flag = strings.ReplaceAll(strings.ToLower(flag), "_", "-")
		if ours && cmd.Flag(flag) == nil && flag != "redact-key" && flag != "config-yaml" {
			return fmt.Errorf("%s sets nothing", name)
		}
	}
	return nil
}

// serveTraffic starts a proxy, runs its health check, sends a few requests and stops it.
func (f *deployFixture) serveTraffic(ctx context.Context, cmd *exec.Cmd, health []string) error {
	if !slices.Contains(cmd.Args, "--admin=127.0.0.1:0") && !slices.Contains(cmd.Env, "DARKFORK_ADMIN=127.0.0.1:0") {
		return errors.New("its admin port is not :9901, where probes and Prometheus look for it")
	}
	cmd.Args = append(cmd.Args, "--listen=127.0.0.1:0")
	lines := bufio.NewScanner(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		return err
	}
	var log string
	var ports []string
	for ports == nil && lines.Scan() {
		log += lines.Text() + "\n"
		ports = regexp.MustCompile(`(?s)admin=(\S+).*listen=(\S+)`).FindStringSubmatch(log)
	}
	if ports == nil {
		return fmt.Errorf("%w: %s", cmd.Wait(), log)
	}
	var unhealthy error
	if health != nil {
		check := exec.CommandContext(ctx, health[0], health[1:]...)
		check.Env = append(slices.Clone(cmd.Env), "DARKFORK_ADMIN="+ports[1])
		if out, err := check.CombinedOutput(); err != nil {
			unhealthy = fmt.Errorf("its health check: %w: %s", err, out)
		}
	}
	for _, request := range []string{"GET /health", "GET /clients/live/portfolio", "POST /orders"} {
		method, path, _ := strings.Cut(request, " ")
		send(f.t, http.DefaultClient, method, "http://"+ports[2]+path, "", "X-Client-Id: live")
	}
	return errors.Join(unhealthy, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

func TestEveryDeployedCommandRuns(t *testing.T) {
	t.Parallel()
	for name, d := range map[string]struct {
		containers []container
		commands   string
		forked     string // not counting the replay's requests
		report     string
	}{
		"Dockerfile":      {checkout{}.image(), "help", "", ""},
		"compose":         {checkout{}.compose(), "proxy replay parity parity parity", "GET /clients/live/portfolio", ""},
		"kubernetes":      {checkout{}.kubernetes(), "proxy replay parity", "GET /clients/live/portfolio", "darkfork-weekly-29970780"},
		"ecs":             {checkout{}.ecs("no"), "proxy replay parity", "GET /clients/live/portfolio", "weekly-2020-01-05T0100Z"},
		"ecs with writes": {checkout{}.ecs("yes")[:1], "proxy", "GET /clients/live/portfolio, POST /orders", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var commands []string
			for _, c := range d.containers {
				commands = append(commands, c.args[0])
			}
			if got := strings.Join(commands, " "); got != d.commands {
				t.Fatalf("found the commands %q, want %q", got, d.commands)
			}
			f := newDeployFixture(t)
			if err := f.run(d.containers); err != nil {
				t.Fatal(err)
			}
			live := slices.DeleteFunc(slices.Sorted(slices.Values(f.forked)), regexp.MustCompile(`/C\d+/`).MatchString)
			if got := strings.Join(live, ", "); got != d.forked {
				t.Errorf("the test path got %q, want %q", got, d.forked)
			}
			if d.report == "" {
				return
			}
			report, _ := f.s3.Get("s3://" + deployBucket + "/reports/" + d.report + "/report.json")
			if got, want := gjson.Get(report, "[run,verdict,clients.total]").Raw, `["`+d.report+`","pass",3]`; got != want {
				t.Errorf("the report says %s, want %s", got, want)
			}
			for _, rule := range (checkout{}).lakeStack().resources.Get("Bucket.Properties.LifecycleConfiguration.Rules.#(ExpirationInDays)#").Array() {
				for _, put := range f.s3.Calls(http.MethodPut) {
					if strings.HasPrefix(put.Key, rule.Get("Prefix").Str) && !strings.HasPrefix(put.Key, "state/") {
						t.Errorf("%s would expire", put.Key)
					}
				}
			}
		})
	}
}

func TestAMistakeInADeploymentIsFound(t *testing.T) {
	t.Parallel()
	weekly := func(c checkout) []container { return c.ecs("no")[1:] }
	service := func(c checkout) []container { return c.ecs("no")[:1] }
	for _, c := range []struct {
		read                func(checkout) []container
		file, old, new, why string
	}{
		{checkout.image, "Dockerfile", `["help"]`, `["listen"]`, `unknown command "listen"`},
		{checkout.compose, "Dockerfile", `"health"]`, `"health", "--live"]`, "its health check"},
		{checkout.compose, "deploy/compose/darkfork.yaml", "client_from", "clients_from", `unknown key "clients_from"`},
		{checkout.kubernetes, "deploy/kubernetes/prod.yaml", "--prod=http://", "--prod=", "--prod"},
		{checkout.kubernetes, "deploy/kubernetes/prod.yaml", "--admin=:", "--admin=127.0.0.1:", "its admin port"},
		{service, "deploy/ecs/service.yaml", "DARKFORK_FIREHOSE", "DARKFORK_STREAM", "DARKFORK_STREAM sets nothing"},
		{service, "deploy/ecs/service.yaml", "--reads-only=true", "--reads-only=yes", "is not a switch"},
		{weekly, "deploy/ecs/weekly.yaml", "--wait=20m", "--wait=20", "is not a duration"},
		{weekly, "deploy/ecs/weekly.yaml", "/history/", "/lake/history/", "it lies in the lake"},
		{weekly, "deploy/ecs/lake.yaml", "/reports/*", "/report/*", "its policy lacks s3:PutObject"},
	} {
		t.Run(c.new, func(t *testing.T) {
			t.Parallel()
			err := newDeployFixture(t).run(c.read(checkout{c.file: {c.old, c.new}}))
			if _, output, _ := strings.Cut(fmt.Sprint(err), ": "); !strings.Contains(output, c.why) {
				t.Errorf("got %v, want %q in it", err, c.why)
			}
		})
	}
}
