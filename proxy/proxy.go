// Package proxy forks each request to production and to a test path, answers
// from production alone, and hands the pair to a capture.Recorder.
//
// Nothing on the way of production's answer waits for the test path or for the
// Recorder. fork.go has the fork itself; each policy has a file of its own.
// tap.go has the Proxy that stands before a dependency, and records calls.
// split.go has the one exception to production's answer, which [LiveCanary] allows.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

// Options configure a Proxy. Prod, Test and Recorder are required.
type Options struct {
	// Prod answers the client. Test gets a copy of each request. Control, if it
	// has a URL, is a second instance of production's code, and gets reads only.
	Prod, Test, Control Upstream

	// Recorder receives the pairs, and its MaxBody bounds each body that is held.
	// The caller closes it, after the Proxy.
	Recorder *capture.Recorder

	// Routes name, exempt and redirect requests. The first that matches applies.
	Routes []Route
	// ClientFrom says where a request carries its client's id: header:NAME,
	// query:NAME, cookie:NAME, body:PATH, jwt:CLAIM, route or request. Empty means
	// header:X-Client-Id.
	ClientFrom string
	// ForkWrites sends writes to the test path too, which must then share no data with
	// production. Without it, only GET, HEAD, OPTIONS and the routes marked Read are forked.
	ForkWrites bool
	// Share is the share of clients that is forked, as "5%" or "0.05": the same
	// ones in every process. Empty means all.
	Share string

	// Baggage also names each forked leg in its W3C baggage, as darkfork.pair and
	// darkfork.leg, and drops a client's own darkfork.* members.
	Baggage bool

	// TestTimeout is how long the test and control legs may take. Zero means 10 s.
	TestTimeout time.Duration
	// MaxLegs bounds the test and control legs in flight, and MaxHeld the bytes
	// held for them. Past either, legs are shed. Zero means 1,024 and 128 MiB.
	MaxLegs int
	MaxHeld int64
	// BreakerFailures in a row that say a leg's service is down stop its legs for
	// BreakerCooldown. Zero means 10 and 5 s.
	BreakerFailures int
	BreakerCooldown time.Duration

	// AdminToken lets a request that sends it as X-Darkfork-Token name its own
	// pair, client and run, and an orchestrator run experiments. Empty means that
	// nobody may.
	AdminToken string
	LiveCanary LiveCanary

	// Logger never hears what a request or an answer held. Nil means slog.Default.
	Logger *slog.Logger
	// Meter, unless nil, observes the Proxy and its Recorder.
	Meter metric.Meter
	// Tracer, unless nil, gets a span for each request and each leg, and a leg's
	// traceparent names its span. With nil, trace headers pass like any other.
	Tracer trace.Tracer
}

// A Proxy is an http.Handler that forks requests. Serve runs it as a sidecar.
type Proxy struct {
	prod    *leg
	shadows []*leg // the test leg, then any control leg
	service string // empty unless it is a tap, which has no shadows

	recorder    *capture.Recorder
	routes      []route
	client      source
	readsOnly   bool
	baggage     bool
	maxBody     int
	sample      sample
	testTimeout time.Duration
	limits      *limits
	adminToken  string
	logger      *slog.Logger

	live   *live // nil unless LiveCanary is on
	splits *canaryapi.LeaseManager
	split  atomic.Pointer[split]

	tracer                         trace.Tracer // nil if tracing is off
	requestDurations, legDurations *durations

	prodFailed, prodSlower, shed, panicked, unusable *logs.Throttle

	draining atomic.Bool // Serve is stopping, so connections should not be reused

	gate    sync.RWMutex // keeps a fork from starting while Close waits for the rest
	closed  bool
	forks   sync.WaitGroup
	legsCtx context.Context // ends when Close gives up on the legs in flight
	abandon context.CancelFunc
}

// New checks the options and returns a Proxy. It connects to nothing yet.
func New(o Options) (*Proxy, error) { return newProxy(o, newLegs) }

const maxReservedFiles = 1 << 16 // each takes 8 bytes of the kernel's

func newProxy(o Options, legs func(Options) (prod *leg, shadows []*leg, err error)) (*Proxy, error) {
	if o.Recorder == nil {
		return nil, errors.New("a proxy needs a Recorder")
	}
	if o.TestTimeout < 0 || o.MaxLegs < 0 || o.MaxHeld < 0 || o.BreakerFailures < 0 || o.BreakerCooldown < 0 {
		return nil, errors.New("test_timeout, max_legs, max_held and the breaker's settings cannot be negative")
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MaxLegs = cmp.Or(o.MaxLegs, 1024)
	// The test and control legs may each keep this many connections, and must
	// leave production's legs and clients some to open.
	if room := maxOpenFiles() / 4; o.MaxLegs > room {
		o.Logger.Warn("max_legs is lowered to a quarter of the limit on open files: raise that with ulimit -n", "max_legs", room)
		o.MaxLegs = room
	}
	reserveFiles(min(4*o.MaxLegs, maxReservedFiles))
	p := &Proxy{
		recorder: o.Recorder, testTimeout: cmp.Or(o.TestTimeout, 10*time.Second),
		limits:     newLimits(o.MaxLegs, cmp.Or(o.MaxHeld, bodybuf.DefaultMax)),
		adminToken: o.AdminToken, logger: o.Logger, tracer: o.Tracer, baggage: o.Baggage, unusable: logs.NewThrottle(o.Logger),
		prodFailed: logs.NewThrottle(o.Logger), prodSlower: logs.NewThrottle(o.Logger), shed: logs.NewThrottle(o.Logger), panicked: logs.NewThrottle(o.Logger),
	}
	var err error
	if p.prod, p.shadows, err = legs(o); err != nil {
		return nil, err
	}
	if err = p.setRouting(o); err != nil {
		return nil, err
	}
	if p.sample, err = newSample(cmp.Or(o.Share, "100%")); err != nil {
		return nil, fmt.Errorf("share: %w", err)
	}
	if p.live, err = p.newLive(o); err != nil {
		return nil, fmt.Errorf("live_canary: %w", err)
	}
	p.splits = canaryapi.NewLeaseManager(canaryapi.Live, o.AdminToken, p.prepareSplit, o.Logger)
	if o.Meter != nil {
		if err := p.measure(o.Meter); err != nil {
			return nil, err
		}
	}
	p.legsCtx, p.abandon = context.WithCancel(context.Background())
	return p, nil
}

// ServeHTTP answers r from production. If r is forked, its pair is recorded when
// the last leg ends, which may be after ServeHTTP returns.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.isTap() {
		p.tap(w, r)
		return
	}
	trusted := p.holdsToken(r)
	if trusted && r.Header.Get(replayapi.ManifestHeader) != "" {
		p.storeManifest(w, r)
		return
	}
	x := p.newExchange(r, trusted)
	x.observeRequest(trace.SpanKindServer)
	if s := p.activeSplit(); s != nil && !x.replayed() {
		s.serve(x, w)
		return
	}
	if !p.mayFork(x) || !p.maySample(x) || !p.enter() {
		p.recorder.Skip()
		x.forward(w)
		return
	}
	x.fork(w)
}

func (p *Proxy) legs() []*leg {
	legs := append([]*leg{p.prod}, p.shadows...)
	if p.live != nil {
		legs = append(legs, p.live.baseline.leg, p.live.canary.leg)
	}
	return legs
}

// enter counts a fork in, unless the Proxy is closed.
func (p *Proxy) enter() bool {
	p.gate.RLock()
	defer p.gate.RUnlock()
	if !p.closed {
		p.forks.Add(1)
	}
	return !p.closed
}

// Close stops forking, and waits until every pair has reached the Recorder. If
// ctx ends first, it cancels the legs in flight, gives their pairs one more
// second, and returns ctx's error. Later requests go to production alone.
func (p *Proxy) Close(ctx context.Context) error {
	p.splits.Close()
	p.gate.Lock()
	p.closed = true
	p.gate.Unlock()
	defer func() {
		p.abandon()
		for _, l := range p.legs() {
			l.closeIdle()
		}
	}()

	ended := make(chan struct{})
	go func() {
		p.forks.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
	}
	p.abandon()
	select {
	case <-ended:
	case <-time.After(time.Second):
	}
	return ctx.Err()
}
