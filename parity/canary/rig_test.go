package canary

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
)

const (
	adminToken = "a token for the tests"
	patience   = time.Minute
)

var quiet = slog.New(slog.DiscardHandler)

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

func says(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want %q in it", fmt.Sprint(got), want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for tick, giveUp := time.Tick(10*time.Millisecond), time.After(patience); !holds(); {
		select {
		case <-tick:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// An instance of a cluster is unhealthy while it has no version.
type instance struct {
	url     string
	version atomic.Value
}

func newInstance(t *testing.T, version string) *instance {
	i := new(instance)
	i.version.Store(version)
	i.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if version := i.version.Load(); version == "" || r.URL.Path != "/version" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, version)
		}
	})
	return i
}

// A sidecar has a real Scorer. Its live work is made up, and its clock is fast.
type sidecar struct {
	url     string
	scorer  *Scorer
	tally   atomic.Pointer[capture.Tally]
	splits  atomic.Pointer[canaryapi.LeaseManager]
	silent  atomic.Bool
	ignored atomic.Int32 // calls, while it is silent
	about   canaryapi.ProxyInfo

	begun, active atomic.Int32
	seed          uint64
	clients       int             // new in each second
	success       float64         // on the canary; on the baseline it is 0.6
	ending        canaryapi.Flags // of every request, in both arms
	reach         atomic.Int64    // its clock stops at this second
}

type noSink struct{ capture.Sink }

func (noSink) Write(context.Context, []byte) error { return nil }
func (noSink) Close(context.Context) error         { return nil }

func newSidecar(t *testing.T, seed uint64) *sidecar {
	s := &sidecar{seed: seed, clients: 100, success: 0.6, about: canaryapi.ProxyInfo{V: canaryapi.Version}}
	s.tally.Store(new(capture.Tally))
	s.scorer = NewScorer(ScorerOptions{
		Sink: noSink{}, Tally: func() capture.Tally { return *s.tally.Load() }, AdminToken: adminToken, TestTimeout: time.Millisecond, Logger: quiet,
	})
	s.reach.Store(1 << 20)
	s.restart()
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.silent.Load():
			s.ignored.Add(1)
			panic(http.ErrAbortHandler)
		case r.URL.Path == canaryapi.InfoPath:
			must(0, json.NewEncoder(w).Encode(s.about))
		case strings.HasPrefix(r.URL.Path, canaryapi.Path(canaryapi.Live, "")):
			s.splits.Load().ServeHTTP(w, r)
		default:
			s.scorer.ServeHTTP(w, r)
		}
	})
	t.Cleanup(func() { s.splits.Load().Close(); _ = s.scorer.Close(context.Background()) })
	return s
}

func (s *sidecar) restart() {
	prepare := func(_ string, o canaryapi.StartRequest, _ canaryapi.Clock) (canaryapi.Experiment, error) {
		return madeUp{s, o.Window}, nil
	}
	if old := s.splits.Swap(canaryapi.NewLeaseManager(canaryapi.Live, adminToken, prepare, quiet)); old != nil {
		old.Close()
	}
}

type madeUp struct {
	*sidecar
	until time.Duration
}

func (m madeUp) Begin() { m.begun.Add(1); m.active.Add(1) }
func (m madeUp) End()   { m.active.Add(-1) }

// Report counts its pages in seconds, and gives ten at a time.
func (m madeUp) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) {
	end := min(int(m.reach.Load()), int(m.until.Seconds()))
	report := canaryapi.Report{Next: min(r.From+10, end)}
	report.Through = time.Duration(report.Next) * time.Second
	report.More, report.Done = report.Next < end, report.Through == m.until
	for second := r.From; second < report.Next; second++ {
		random := rand.New(rand.NewPCG(m.seed, uint64(second)))
		for range m.clients {
			e, chance := canaryapi.Event{At: time.Duration(second) * time.Second, Client: random.Uint64(), Flags: canaryapi.Moved}, 0.6
			if random.IntN(2) == 1 {
				e.Flags, chance = canaryapi.Moved|canaryapi.Canary, m.success
			}
			end := e
			end.Flags |= m.ending
			if end.Flags, end.Tried = end.Flags|canaryapi.Ended, 1; random.Float64() < chance {
				end.Succeeded = 1
			}
			report.Events = append(report.Events, e, end)
		}
	}
	return report, nil
}

// forks waits for a dark experiment, and gives it a pair for each of some clients.
func (s *sidecar) forks(t *testing.T, clients int, test string) {
	t.Helper()
	var current *session
	eventually(t, "the proxy scores", func() bool {
		current = s.scorer.session.Load()
		return current != nil
	})
	must(0, s.scorer.Write(t.Context(), pairs(current.since, clients, test)))
}

func pairs(at time.Time, clients int, test string) (lines []byte) {
	for i := range clients {
		lines = fmt.Appendf(lines, `{"v":1,"kind":"pair","id":"%d","time":%q,"client":"c%d","route":"GET /a","prod":{"status":200,"json":{"n":100}},"test":{"status":200,"json":%s}}`+"\n",
			rand.Uint64(), at.Format(time.RFC3339Nano), i, test)
	}
	return lines
}

// A rig has one tenant, shop, whose canary serves v2.
type rig struct {
	t                *testing.T
	options          Options
	tenant           Tenant
	baseline, canary *instance
	proxies          []*sidecar
	client           Client
	stop             func()

	callbackStatus atomic.Int32
	callbacks      chan callback
}

type callback struct {
	header http.Header
	body   []byte
}

func newRig(t *testing.T, mode string) *rig {
	r := &rig{t: t, baseline: newInstance(t, "v1"), canary: newInstance(t, "v2"), callbacks: make(chan callback, 100)}
	r.proxies = []*sidecar{newSidecar(t, 1), newSidecar(t, 2)}
	r.options = Options{Store: t.TempDir(), Lease: 4 * time.Second, AdminToken: adminToken, Logger: quiet, Tenants: map[string]Tenant{}}
	r.tenant = Tenant{
		Proxies: []string{r.proxies[0].url, r.proxies[1].url}, Baseline: []string{r.baseline.url}, Canary: []string{r.canary.url},
		Mode: mode, Live: Live{Successes: []Success{{Name: "play", Match: "POST /play"}}},
	}
	if mode == modeDark {
		r.tenant.Window = 3 * time.Second
	}
	r.callbackStatus.Store(http.StatusNoContent)
	r.tenant.Callback = serve(t, func(w http.ResponseWriter, req *http.Request) {
		status := int(r.callbackStatus.Load())
		r.callbacks <- callback{req.Header, must(io.ReadAll(req.Body))}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	})
	return r
}

// start returns once the orchestrator answers, as a leader or not.
func (r *rig) start() *rig {
	options := r.options
	options.Tenants = map[string]Tenant{"shop": r.tenant}
	for name, t := range r.options.Tenants {
		options.Tenants[name] = t
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, listener, options) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		equal(r.t, "Serve's error", <-served, nil)
	})
	r.t.Cleanup(r.stop)
	r.client = Client{URLs: []string{"http://" + listener.Addr().String()}, Token: adminToken}
	return r
}

func (r *rig) announce(version string) string {
	return must(r.client.Announce(r.t.Context(), Announcement{Tenant: "shop", Version: version})).ID
}

func (r *rig) get(id string) Experiment { return must(r.client.Get(r.t.Context(), id)) }

func (r *rig) until(id, what string, holds func(Experiment) bool) (e Experiment) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		e = r.get(id)
		return holds(e)
	})
	return e
}

// ends also holds that no proxy is left with work.
func (r *rig) ends(id string, verdict parity.Verdict, reason string) Experiment {
	r.t.Helper()
	e := r.until(id, "it has ended", func(e Experiment) bool { return e.State == Ended })
	equal(r.t, "the verdict", e.Verdict, verdict)
	equal(r.t, "aborted", e.Aborted, strings.HasPrefix(e.Reason, "aborted: "))
	says(r.t, e.Reason, reason)
	for _, p := range r.proxies {
		equal(r.t, "a proxy has work", !p.silent.Load() && (p.active.Load() > 0 || p.scorer.session.Load() != nil), false)
	}
	return e
}

// reach stops the proxies' clocks at a second.
func (r *rig) reach(second int64) {
	for _, p := range r.proxies {
		p.reach.Store(second)
	}
}

// midway returns a live experiment that stands still at 30 s.
func (r *rig) midway() string {
	r.t.Helper()
	r.reach(30)
	id := r.start().announce("v2")
	r.until(id, "it is midway", func(e Experiment) bool { return e.Seconds == 30 })
	return id
}

func (r *rig) callback() callback {
	r.t.Helper()
	eventually(r.t, "a callback has come", func() bool { return len(r.callbacks) > 0 })
	return <-r.callbacks
}
