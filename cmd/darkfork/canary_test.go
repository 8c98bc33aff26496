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
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const canaryToken = "DARKFORK_ADMIN_TOKEN=a token for the tests"

// A shop is a service of three clusters behind two proxies, with clients that read a
// title, and play it if they are told where.
type shop struct {
	t         *testing.T
	dir       string
	env       []string
	proxies   []*sidecar
	leaders   []*sidecar // the orchestrators, of which the first leads
	callbacks chan string

	bad  atomic.Bool // the canary's data
	mu   sync.Mutex
	seen map[string]int // the answers that clients got, by cluster
}

func (s *shop) cluster(name, version string) string {
	return serve(s.t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Cluster", name)
		switch {
		case r.URL.Path == "/version":
			fmt.Fprintf(w, `{"data":%q}`, version)
		case name == "canary" && s.bad.Load():
			fmt.Fprint(w, `{"title":1,"stream":null}`)
		default:
			fmt.Fprint(w, `{"title":1,"stream":"/play/1"}`)
		}
	})
}

// newShop takes the tenant's own settings, and the orchestrators' variables.
func newShop(t *testing.T, settings string, env ...string) *shop {
	s := &shop{t: t, dir: t.TempDir(), env: append(env, canaryToken), callbacks: make(chan string, 10), seen: map[string]int{}}
	prod, baseline, canary := s.cluster("prod", "1"), s.cluster("baseline", "1"), s.cluster("canary", "2")
	for range 2 {
		s.proxies = append(s.proxies, startSidecar(t, t.TempDir(), legs(prod, canary)+"control: "+baseline+
			"\nreads_only: true\ntest_timeout: 2s\nlive_canary: {moves: reads, max_share: 25%}", canaryToken))
	}
	callback := serve(t, func(_ http.ResponseWriter, r *http.Request) { s.callbacks <- string(must(io.ReadAll(r.Body))) })
	writeFile(t, filepath.Join(s.dir, "darkfork.yaml"), fmt.Sprintf(`
canary:
  listen: 127.0.0.1:0
  tenants:
    shop: {proxies: [http://%s, http://%s], prod: %s, baseline: %s, canary: %s, version_from: 'body:data', callback: %s, min_clients: 50, %s}
`, s.proxies[0].admin, s.proxies[1].admin, prod, baseline, canary, callback, settings))

	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	clients.Go(func() { s.visit(ctx) })
	t.Cleanup(func() { stop(); clients.Wait() })
	s.startOrchestrator().await("msg=leading")
	return s
}

const (
	darkly = "window: 4s"
	// The margin is wide, so that a few hundred clients can pass.
	lively = "mode: live, live: {share: 25%, margin: 20%, observe: 1s, latency_floor: 1s, min_window: 6s, successes: [{name: play, match: 'POST /play/{title}'}]}"
)

// visit sends each client to one proxy for the title, and to the other to play.
func (s *shop) visit(ctx context.Context) {
	ask := func(client, proxy int, method, path string) (cluster, body string) {
		r := must(http.NewRequestWithContext(ctx, method, "http://"+s.proxies[proxy%2].listen+path, nil))
		r.Header.Set("X-Client-Id", fmt.Sprint("C", client))
		res, err := http.DefaultClient.Do(r)
		if err != nil {
			return "none", ""
		}
		defer res.Body.Close()
		text, _ := io.ReadAll(res.Body)
		return res.Header.Get("X-Cluster"), string(text)
	}
	for client, tick := 0, time.Tick(10*time.Millisecond); ctx.Err() == nil; client++ {
		<-tick
		cluster, title := ask(client, client, http.MethodGet, "/titles/1")
		if stream := gjson.Get(title, "stream").Str; stream != "" {
			ask(client, client+1, http.MethodPost, stream)
		}
		s.mu.Lock()
		s.seen[cluster]++
		s.mu.Unlock()
	}
}

// answered waits until n clients have come since it was last asked, and returns how many of
// them did not get production's answer.
func (s *shop) answered(n int) (others int) {
	for prod, tick := 0, time.Tick(10*time.Millisecond); prod+others < n; <-tick {
		s.mu.Lock()
		prod, others = prod+s.seen["prod"], others+s.seen["baseline"]+s.seen["canary"]+s.seen["none"]
		clear(s.seen)
		s.mu.Unlock()
	}
	return others
}

func (s *shop) startOrchestrator() *sidecar {
	o := &sidecar{t: s.t, cmd: command(s.t, "canary", "--config", "darkfork.yaml")}
	o.cmd.Dir, o.cmd.Env = s.dir, append(o.cmd.Env, s.env...)
	o.start()
	s.leaders = append(s.leaders, o)
	return o
}

func (s *shop) command(args ...string) *exec.Cmd {
	cmd := command(s.t, append([]string{"canary"}, args...)...)
	for _, o := range s.leaders {
		cmd.Args = append(cmd.Args, "--orchestrator", "http://"+o.listen)
	}
	cmd.Env = append(cmd.Env, canaryToken)
	return cmd
}

// run starts darkfork canary run, and returns once the experiment runs.
func (s *shop) run(args ...string) (wait func(status int, output ...string)) {
	s.t.Helper()
	var out strings.Builder
	p := &sidecar{t: s.t, cmd: s.command(append([]string{"run", "--tenant", "shop", "--version", "2"}, args...)...)}
	p.cmd.Stdout, p.lines = &out, bufio.NewScanner(must(p.cmd.StderrPipe()))
	must(0, p.cmd.Start())
	p.await("msg=running|judged before")
	return func(status int, output ...string) {
		s.t.Helper()
		for p.lines.Scan() {
			p.log.WriteString(p.lines.Text() + "\n")
		}
		got := exitStatus(p.cmd.Wait())
		for _, want := range output {
			if got != status || !strings.Contains(out.String(), want) {
				s.t.Errorf("exit status %d, want %d and %q:\n%s%s", got, status, want, p.log.String(), out.String())
			}
		}
	}
}

// verdicts are those that the status and the callback have, oldest first.
func (s *shop) verdicts(want ...string) {
	s.t.Helper()
	var stored, called []string
	for _, e := range gjson.GetBytes(must(s.command("status", "--format", "json").Output()), "experiments.@reverse").Array() {
		stored = append(stored, e.Get("verdict").Str)
	}
	for len(called) < len(want) || len(s.callbacks) > 0 {
		select {
		case body := <-s.callbacks:
			called = append(called, gjson.Get(body, "verdict").Str)
		case <-time.After(time.Minute):
			s.t.Fatalf("the callback has only %v", called)
		}
	}
	if fmt.Sprint(stored, called) != fmt.Sprint(want, want) {
		s.t.Errorf("the status has %v and the callback %v, want %v", stored, called, want)
	}
}

func TestADarkCanaryPassesGoodDataAndFailsBadUnseen(t *testing.T) {
	t.Parallel()
	s := newShop(t, darkly)
	s.run()(0, "PASS  shop 2 against 1", "2 proxies")
	s.bad.Store(true)
	s.run()(0, "PASS")
	s.run("--attempt", "2")(1, "FAIL", "GET /titles/{id}  $.stream  type")
	s.verdicts("pass", "fail")
	if others := s.answered(1); others > 0 {
		t.Errorf("%d clients did not get production's answer", others)
	}
	metrics := send(t, http.DefaultClient, http.MethodGet, "http://"+s.leaders[0].listen+"/metrics", "")
	if !strings.Contains(metrics, `darkfork_canary_verdicts_total{tenant="shop",verdict="fail"} 1`) {
		t.Errorf("the verdict is not in:\n%s", metrics)
	}
	s.leaders[0].stop()
}

func TestALiveCanaryPassesGoodDataAndFailsBad(t *testing.T) {
	t.Parallel()
	s := newShop(t, lively)
	s.run()(0, "PASS", "play rate")
	s.bad.Store(true)
	s.run("--attempt", "2")(1, "harm is shown: play rate is 0% on the canary")
	s.verdicts("pass", "fail")
	s.answered(2)
	if others := s.answered(50); others > 0 {
		t.Errorf("after the verdict, %d clients did not get production's answer", others)
	}
}

func killTheLeaderMidway(t *testing.T, settings string, env ...string) {
	s := newShop(t, settings, env...)
	s.startOrchestrator()
	wait := s.run()
	s.answered(1)
	s.answered(50)
	must(0, s.leaders[0].cmd.Process.Signal(syscall.SIGKILL))
	wait(0, "PASS", "resumed 1 time")
	s.verdicts("pass")
}

func TestKillingTheLeaderLeavesOneExperimentAndOneVerdict(t *testing.T) {
	t.Parallel()
	t.Run("dark", func(t *testing.T) { killTheLeaderMidway(t, darkly) })
	t.Run("live", func(t *testing.T) { killTheLeaderMidway(t, lively) })
}

func TestKillingEveryOrchestratorReturnsAllTrafficToProduction(t *testing.T) {
	t.Parallel()
	s := newShop(t, strings.Replace(lively, "min_window: 6s", "min_window: 5m", 1))
	s.startOrchestrator()
	wait := s.run("--max-wait", "5s")
	s.answered(1)
	if others := s.answered(50); others == 0 {
		t.Error("no client was moved")
	}
	for _, o := range s.leaders {
		must(0, o.cmd.Process.Signal(syscall.SIGKILL))
	}
	for _, p := range s.proxies {
		p.await("no orchestrator renewed its lease")
	}
	s.answered(1)
	s.answered(1) // one may have been under way
	if others := s.answered(100); others > 0 {
		t.Errorf("%d clients did not get production's answer", others)
	}
	wait(2, "")

	s.startOrchestrator().await("an experiment has ended")
	s.run()(3, "INCONCLUSIVE", "the lease has lapsed")
	s.verdicts("inconclusive")
}
