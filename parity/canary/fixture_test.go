package canary

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
)

const (
	adminToken = "a token for the tests"
	watchdog   = time.Minute // on the fake clock
)

var discardLogger = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want %q in it", fmt.Sprint(got), want)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for tick, deadline := time.Tick(50*time.Millisecond), time.After(watchdog); !condition(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// runInBubble runs a parallel subtest under synctest.
func runInBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, test)
	})
}

// A fakeInstance is one server of a cluster. It is unhealthy while its version is empty.
type fakeInstance struct {
	url     string
	version atomic.Value
}

func (n *network) newInstance(version string) *fakeInstance {
	i := new(fakeInstance)
	i.version.Store(version)
	i.url = n.serve(func(w http.ResponseWriter, r *http.Request) {
		if version := i.version.Load(); version == "" || r.URL.Path != "/version" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, version)
		}
	})
	return i
}

// A fakeProxy is a proxy's admin port. Dark experiments run on a real Scorer. Live ones report
// generated events, as fast as they are fetched.
type fakeProxy struct {
	url          string
	scorer       *Scorer
	tally        atomic.Pointer[capture.Tally]
	leases       atomic.Pointer[canaryapi.LeaseManager]
	unreachable  atomic.Bool
	refusedCalls atomic.Int32 // while it is unreachable
	info         canaryapi.ProxyInfo

	begun, active atomic.Int32
	seed          uint64
	clients       int             // new clients per second
	success       float64         // the canary's success rate; the baseline's is 0.6
	endFlags      canaryapi.Flags // added to the end of every request, in both arms
	clockLimit    atomic.Int64    // it reports no events from this second on
}

type discardSink struct{ capture.Sink }

func (discardSink) Write(context.Context, []byte) error { return nil }
func (discardSink) Close(context.Context) error         { return nil }

func (n *network) newFakeProxy(seed uint64) *fakeProxy {
	p := &fakeProxy{seed: seed, clients: 20, success: 0.6, info: canaryapi.ProxyInfo{V: canaryapi.Version}}
	p.tally.Store(new(capture.Tally))
	p.scorer = NewScorer(ScorerOptions{
		Sink: discardSink{}, Tally: func() capture.Tally { return *p.tally.Load() }, AdminToken: adminToken, TestTimeout: time.Millisecond, Logger: discardLogger,
	})
	p.clockLimit.Store(1 << 20)
	p.restart()
	p.url = n.serve(p.ServeHTTP)
	n.t.Cleanup(func() { p.leases.Load().Close(); _ = p.scorer.Close(context.Background()) })
	return p
}

func (p *fakeProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case p.unreachable.Load():
		p.refusedCalls.Add(1)
		panic(http.ErrAbortHandler)
	case r.URL.Path == canaryapi.InfoPath:
		must(0, json.NewEncoder(w).Encode(p.info))
	case strings.HasPrefix(r.URL.Path, canaryapi.Path(canaryapi.Live, "")):
		p.leases.Load().ServeHTTP(w, r)
	default:
		p.scorer.ServeHTTP(w, r)
	}
}

func (p *fakeProxy) restart() {
	prepare := func(_ string, req canaryapi.StartRequest, _ canaryapi.Clock) (canaryapi.Experiment, error) {
		return fakeLiveExperiment{p, req.Window}, nil
	}
	if old := p.leases.Swap(canaryapi.NewLeaseManager(canaryapi.Live, adminToken, prepare, discardLogger)); old != nil {
		old.Close()
	}
}

type fakeLiveExperiment struct {
	*fakeProxy
	until time.Duration
}

func (l fakeLiveExperiment) Begin() { l.begun.Add(1); l.active.Add(1) }
func (l fakeLiveExperiment) End()   { l.active.Add(-1) }

// Report uses seconds as positions in the log, and returns ten seconds of events at a time.
func (l fakeLiveExperiment) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) {
	end := min(int(l.clockLimit.Load()), int(l.until.Seconds()))
	report := canaryapi.Report{Next: min(r.From+10, end)}
	report.Through = time.Duration(report.Next) * time.Second
	report.More, report.Done = report.Next < end, report.Through == l.until
	for second := r.From; second < report.Next; second++ {
		random := rand.New(rand.NewPCG(l.seed, uint64(second)))
		for range l.clients {
			e := canaryapi.Event{At: time.Duration(second) * time.Second, Client: random.Uint64(), Flags: canaryapi.Moved}
			chance := 0.6
			if random.IntN(2) == 1 {
				e.Flags, chance = canaryapi.Moved|canaryapi.Canary, l.success
			}
			end := e
			end.Flags |= l.endFlags | canaryapi.Ended
			end.Tried = 1
			if random.Float64() < chance {
				end.Succeeded = 1
			}
			report.Events = append(report.Events, e, end)
		}
	}
	return report, nil
}

// recordPairs waits for a dark experiment, and writes one pair for each client, with test as the
// body of the test leg.
func (p *fakeProxy) recordPairs(t *testing.T, clients int, test string) {
	t.Helper()
	var current *darkExperiment
	eventually(t, "the proxy scores", func() bool {
		current = p.scorer.current.Load()
		return current != nil
	})
	must(0, p.scorer.Write(t.Context(), pairs(current.since, clients, test)))
}

func pairs(at time.Time, clients int, test string) (lines []byte) {
	for i := range clients {
		lines = fmt.Appendf(lines, `{"v":1,"kind":"pair","id":"%d","time":%q,"client":"c%d","route":"GET /a","prod":{"status":200,"json":{"n":100}},"test":{"status":200,"json":%s}}`+"\n",
			rand.Uint64(), at.Format(time.RFC3339Nano), i, test)
	}
	return lines
}

// A fixture has one tenant, shop, with two proxies. Its baseline serves v1 and its canary v2. It
// must be made inside a synctest bubble.
type fixture struct {
	t                *testing.T
	network          *network
	options          Options
	tenant           Tenant
	baseline, canary *fakeInstance
	proxies          []*fakeProxy
	client           Client
	stop             func()

	callbackStatus atomic.Int32
	callbacks      chan callback
}

type callback struct {
	header http.Header
	body   []byte
}

func newFixture(t *testing.T, mode string) *fixture { return newNetwork(t).newFixture(mode) }

func (n *network) newFixture(mode string) *fixture {
	f := &fixture{t: n.t, network: n, baseline: n.newInstance("v1"), canary: n.newInstance("v2"), callbacks: make(chan callback, 100)}
	f.proxies = []*fakeProxy{n.newFakeProxy(1), n.newFakeProxy(2)}
	f.options = Options{Store: n.t.TempDir(), Lease: 4 * time.Second, AdminToken: adminToken, Logger: discardLogger, Tenants: map[string]Tenant{}}
	f.tenant = Tenant{
		Proxies: []string{f.proxies[0].url, f.proxies[1].url}, Baseline: []string{f.baseline.url}, Canary: []string{f.canary.url},
		// With a wide margin, a few hundred clients are enough to pass.
		Mode: mode, Live: Live{Margin: "25%", Successes: []Success{{Name: "play", Match: "POST /play"}}},
	}
	if mode == modeDark {
		f.tenant.Window = 3 * time.Second
	}
	f.callbackStatus.Store(http.StatusNoContent)
	f.tenant.Callback = n.serve(func(w http.ResponseWriter, req *http.Request) {
		status := int(f.callbackStatus.Load())
		f.callbacks <- callback{req.Header, must(io.ReadAll(req.Body))}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	})
	return f
}

// start starts an orchestrator with the fixture's current settings, and points client at it. It
// may be a standby.
func (f *fixture) start() *fixture {
	options := f.options
	options.Tenants = map[string]Tenant{"shop": f.tenant}
	for name, t := range f.options.Tenants {
		options.Tenants[name] = t
	}
	return f.serve(must(newOrchestrator(f.t.Context(), options)))
}

func (f *fixture) serve(o *orchestrator) *fixture {
	o.client = f.network.client
	listener := f.network.listen()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- o.serve(ctx, listener) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		equal(f.t, "Serve's error", <-served, nil)
	})
	f.t.Cleanup(f.stop)
	f.client = Client{URLs: []string{urlOf(listener)}, Token: adminToken, client: f.network.client}
	return f
}

func (f *fixture) announce(version string) string {
	return must(f.client.Announce(f.t.Context(), Announcement{Tenant: "shop", Version: version})).ID
}

func (f *fixture) get(id string) Experiment { return must(f.client.Get(f.t.Context(), id)) }

func (f *fixture) waitFor(id, what string, condition func(Experiment) bool) (e Experiment) {
	f.t.Helper()
	eventually(f.t, what, func() bool {
		e = f.get(id)
		return condition(e)
	})
	return e
}

// expectVerdict waits for an experiment to end, checks its verdict and reason, and checks that
// no reachable proxy still runs it.
func (f *fixture) expectVerdict(id string, verdict parity.Verdict, reason string) Experiment {
	f.t.Helper()
	e := f.waitFor(id, "it has ended", func(e Experiment) bool { return e.State == Ended })
	equal(f.t, "the verdict", e.Verdict, verdict)
	equal(f.t, "aborted", e.Aborted, strings.HasPrefix(e.Reason, "aborted: "))
	contains(f.t, e.Reason, reason)
	for _, p := range f.proxies {
		equal(f.t, "a proxy still runs it", !p.unreachable.Load() && (p.active.Load() > 0 || p.scorer.current.Load() != nil), false)
	}
	return e
}

// advanceTo lets the proxies report live events up to the given second, and no further.
func (f *fixture) advanceTo(second int64) {
	for _, p := range f.proxies {
		p.clockLimit.Store(second)
	}
}

// startAndPause starts an orchestrator and a live experiment, and returns its id once it has
// paused at 30 s.
func (f *fixture) startAndPause() string {
	f.t.Helper()
	f.advanceTo(30)
	id := f.start().announce("v2")
	f.waitFor(id, "it is midway", func(e Experiment) bool { return e.Seconds == 30 })
	return id
}

func (f *fixture) nextCallback() callback {
	f.t.Helper()
	eventually(f.t, "a callback has come", func() bool { return len(f.callbacks) > 0 })
	return <-f.callbacks
}
