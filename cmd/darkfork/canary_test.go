//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const canaryToken = "DARKFORK_ADMIN_TOKEN=a token for the tests"

// A canaryFixture is a tenant with three clusters behind two proxies, and steady traffic. Each
// client reads a title, and plays it if the response has a stream.
type canaryFixture struct {
	t             *testing.T
	dir           string
	env           []string
	proxies       []*process
	orchestrators []*process // the first one leads
	callbacks     chan string

	bad  atomic.Bool // the canary serves titles with no stream
	mu   sync.Mutex
	seen map[string]int // how many clients each cluster has served
}

func (f *canaryFixture) cluster(name, version string) string {
	return startServer(f.t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Cluster", name)
		switch {
		case r.URL.Path == "/version":
			fmt.Fprintf(w, `{"data":%q}`, version)
		case name == "canary" && f.bad.Load():
			fmt.Fprint(w, `{"title":1,"stream":null}`)
		default:
			fmt.Fprint(w, `{"title":1,"stream":"/play/1"}`)
		}
	})
}

// newCanaryFixture starts everything and waits for a leader. A new client comes every interval.
// settings are added to the tenant's config, and env to the orchestrators' environment.
func newCanaryFixture(t *testing.T, interval time.Duration, settings string, env ...string) *canaryFixture {
	f := &canaryFixture{t: t, dir: t.TempDir(), env: append(env, canaryToken), callbacks: make(chan string, 10), seen: map[string]int{}}
	prod, baseline, canary := f.cluster("prod", "1"), f.cluster("baseline", "1"), f.cluster("canary", "2")
	for range 2 {
		f.proxies = append(f.proxies, startSidecar(t, t.TempDir(), legsConfig(prod, canary)+"control: "+baseline+
			"\nreads_only: true\ntest_timeout: 2s\nlive_canary: {moves: reads, max_share: 25%}", canaryToken))
	}
	callback := startServer(t, func(_ http.ResponseWriter, r *http.Request) { f.callbacks <- string(must(io.ReadAll(r.Body))) })
	writeFile(t, filepath.Join(f.dir, "darkfork.yaml"), fmt.Sprintf(`
canary:
  listen: 127.0.0.1:0
  tenants:
    shop: {proxies: [http://%s, http://%s], prod: %s, baseline: %s, canary: %s, version_from: 'body:data', callback: %s, %s}
`, f.proxies[0].admin, f.proxies[1].admin, prod, baseline, canary, callback, settings))

	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	clients.Go(func() { f.sendTraffic(ctx, interval) })
	t.Cleanup(func() { stop(); clients.Wait() })
	f.startOrchestrator().awaitLog("msg=leading")
	return f
}

const (
	// The verdict comes test_timeout and a second after the window, so just before the leader's
	// fifth poll.
	darkSettings = "window: 1800ms, min_clients: 2"
	// A live experiment ends as soon as it has enough clients, and a wide margin needs few.
	liveSettings = "mode: live, min_clients: 20, live: {share: 25%, margin: 50%, observe: 1s, latency_floor: 1s, min_window: 1s, " +
		"successes: [{name: play, match: 'POST /play/{title}'}]}"
)

// liveFor returns liveSettings with another min_window, for a test that interrupts the experiment.
func liveFor(minWindow string) string {
	return strings.Replace(liveSettings, "min_window: 1s", "min_window: "+minWindow, 1)
}

// sendTraffic runs one client after another until ctx ends. Each reads the title through one proxy,
// and plays it through the other.
func (f *canaryFixture) sendTraffic(ctx context.Context, interval time.Duration) {
	call := func(client, proxy int, method, path string) (cluster, body string) {
		r := must(http.NewRequestWithContext(ctx, method, "http://"+f.proxies[proxy%2].listen+path, nil))
		r.Header.Set("X-Client-Id", fmt.Sprint("C", client))
		res, err := http.DefaultClient.Do(r)
		if err != nil {
			return "none", ""
		}
		defer res.Body.Close()
		text, _ := io.ReadAll(res.Body)
		return res.Header.Get("X-Cluster"), string(text)
	}
	for client, tick := 0, time.Tick(interval); ctx.Err() == nil; client++ {
		<-tick
		cluster, title := call(client, client, http.MethodGet, "/titles/1")
		if stream := gjson.Get(title, "stream").Str; stream != "" {
			call(client, client+1, http.MethodPost, stream)
		}
		f.mu.Lock()
		f.seen[cluster]++
		f.mu.Unlock()
	}
}

// awaitClients waits until n clients have been served since its last call, and returns how many of
// them did not get production's response.
func (f *canaryFixture) awaitClients(n int) (others int) {
	for prod, tick := 0, time.Tick(10*time.Millisecond); prod+others < n; <-tick {
		f.mu.Lock()
		prod += f.seen["prod"]
		others += f.seen["baseline"] + f.seen["canary"] + f.seen["none"]
		clear(f.seen)
		f.mu.Unlock()
	}
	return others
}

func (f *canaryFixture) startOrchestrator() *process {
	o := &process{t: f.t, cmd: command(f.t, "canary", "--config", "darkfork.yaml")}
	o.cmd.Dir, o.cmd.Env = f.dir, append(o.cmd.Env, f.env...)
	o.start()
	f.orchestrators = append(f.orchestrators, o)
	return o
}

func (f *canaryFixture) command(args ...string) *exec.Cmd {
	cmd := command(f.t, append([]string{"canary"}, args...)...)
	for _, o := range f.orchestrators {
		cmd.Args = append(cmd.Args, "--orchestrator", "http://"+o.listen)
	}
	cmd.Env = append(cmd.Env, canaryToken)
	return cmd
}

// run starts darkfork canary run, and returns once the experiment is running. wait checks the
// command's exit code and output.
func (f *canaryFixture) run(args ...string) (wait func(status int, output ...string)) {
	f.t.Helper()
	var out strings.Builder
	p := &process{t: f.t, cmd: f.command(append([]string{"run", "--tenant", "shop", "--version", "2"}, args...)...)}
	p.cmd.Stdout = &out
	p.lines = bufio.NewScanner(must(p.cmd.StderrPipe()))
	must(0, p.cmd.Start())
	p.awaitLog("msg=running|judged before")
	return func(status int, output ...string) {
		f.t.Helper()
		for p.lines.Scan() {
			p.log.WriteString(p.lines.Text() + "\n")
		}
		got := exitStatus(p.cmd.Wait())
		for _, want := range output {
			if got != status || !strings.Contains(out.String(), want) {
				f.t.Errorf("exit status %d, want %d and %q:\n%s%s", got, status, want, p.log.String(), out.String())
			}
		}
	}
}

// checkVerdicts checks the verdicts in the status and those sent to the callback, oldest first.
func (f *canaryFixture) checkVerdicts(want ...string) {
	f.t.Helper()
	var stored, called []string
	for _, e := range gjson.GetBytes(must(f.command("status", "--format", "json").Output()), "experiments.@reverse").Array() {
		stored = append(stored, e.Get("verdict").Str)
	}
	for len(called) < len(want) || len(f.callbacks) > 0 {
		select {
		case body := <-f.callbacks:
			called = append(called, gjson.Get(body, "verdict").Str)
		case <-time.After(time.Minute):
			f.t.Fatalf("the callback has only %v", called)
		}
	}
	if fmt.Sprint(stored, called) != fmt.Sprint(want, want) {
		f.t.Errorf("the status has %v and the callback %v, want %v", stored, called, want)
	}
}

func TestADarkCanaryPassesGoodDataAndFailsBadWithoutServingIt(t *testing.T) {
	t.Parallel()
	f := newCanaryFixture(t, 100*time.Millisecond, darkSettings)
	f.run()(0, "PASS for reads  shop 2 against 1", "2 proxies")
	f.bad.Store(true)
	f.run()(0, "PASS")
	f.run("--attempt", "2")(1, "FAIL", "GET /titles/{id}  $.stream  type")
	f.checkVerdicts("pass", "fail")
	if others := f.awaitClients(1); others > 0 {
		t.Errorf("%d clients did not get production's answer", others)
	}
	metrics := send(t, http.DefaultClient, http.MethodGet, "http://"+f.orchestrators[0].listen+"/metrics", "")
	if !strings.Contains(metrics, `darkfork_canary_verdicts_total{tenant="shop",verdict="fail"} 1`) {
		t.Errorf("the verdict is not in:\n%s", metrics)
	}
	f.orchestrators[0].stop()
}

func TestALiveCanaryPassesGoodDataAndFailsBad(t *testing.T) {
	t.Parallel()
	f := newCanaryFixture(t, 10*time.Millisecond, liveSettings)
	f.run()(0, "PASS", "play rate")
	f.bad.Store(true)
	f.run("--attempt", "2")(1, "harm is shown: play rate is 0% on the canary")
	f.checkVerdicts("pass", "fail")
	f.awaitClients(2)
	if others := f.awaitClients(50); others > 0 {
		t.Errorf("after the verdict, %d clients did not get production's answer", others)
	}
}

// testLeaderKilledMidway checks that a second orchestrator finishes the experiment of a killed one.
func testLeaderKilledMidway(t *testing.T, settings string, env ...string) {
	f := newCanaryFixture(t, 10*time.Millisecond, settings, env...)
	f.startOrchestrator()
	wait := f.run()
	f.awaitClients(1)
	f.awaitClients(50)
	f.orchestrators[0].kill()
	wait(0, "PASS", "resumed 1 time")
	f.checkVerdicts("pass")
}
