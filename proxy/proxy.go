// Package proxy forks each request to production and to a test path, answers
// from production alone, and hands the pair to a capture.Recorder.
//
// Nothing on the way of production's answer waits for the test path or for the
// Recorder. The one exception to production's answer is a [LiveCanary].
//
// This package only puts its internal packages together:
//
//   - route decides what to do with a request.
//   - schema finds protobuf schemas, in files and by reflection.
//   - upstream holds the connections and the breaker of one leg.
//   - relay streams a request to one upstream, and copies the bodies aside.
//   - fork adds the test and control legs to a relay, and makes a pair.
//   - translate follows ids and sessions from production to the test path, and back.
//   - split (the live canary) and tap are each built on a relay.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/oklog/ulid/v2"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/protofile"
	"github.com/darkfork/darkfork/proxy/internal/fork"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/internal/split"
	"github.com/darkfork/darkfork/proxy/internal/tap"
	"github.com/darkfork/darkfork/proxy/internal/translate"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// A Proxy is an http.Handler that forks requests. Serve runs it as a sidecar.
type Proxy struct {
	config    atomic.Pointer[config]
	configure func(o Options, old *config) (*config, error) // for a fork, or for a tap
	reloading sync.Mutex
	listeners []net.Addr // guarded by reloading; nil until Serve

	// The rest lasts as long as the Proxy.
	recorder    *capture.Recorder
	adminToken  string
	maxLegs     int
	protos      *protoregistry.Files // nil without Options.Proto
	shared      upstream.Shared
	group       *fork.Group
	translator  *translate.Translator // nil in a tap
	mintedStore io.Closer             // nil unless it is shared
	calls       *capture.Tap          // nil unless it is a tap
	playback    *tap.Player           // nil unless it is a tap with Options.Playback
	splitter    split.Splitter
	splits      *canaryapi.LeaseManager
	draining    atomic.Bool // Serve is stopping, so connections should not be reused

	logger      *slog.Logger
	noAnswerLog *logs.Throttle
	unforked    *unforkedLog
}

const maxReservedFiles = 1 << 16 // each takes 8 bytes of the kernel's

// New checks the options and returns a Proxy. It connects to nothing yet.
func New(o Options) (*Proxy, error) {
	p, err := newProxy(&o)
	if err != nil {
		return nil, err
	}
	if err := p.openTranslator(&o); err != nil {
		return nil, err
	}
	p.configure = p.configureFork
	if err := p.start(o); err != nil {
		return nil, err
	}
	return p, nil
}

// newProxy fills in o's defaults, and makes the parts that no reload changes.
func newProxy(o *Options) (*Proxy, error) {
	if o.Recorder == nil {
		return nil, errors.New("a proxy needs a Recorder")
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MaxLegs = cmp.Or(o.MaxLegs, 1024)
	if o.MaxHeld > 0 {
		o.Recorder.Budget().SetMax(o.MaxHeld)
	}
	// The test and control legs, and each arm of a live canary, may keep this many connections.
	if room := openfiles.Limit() / 4; o.MaxLegs > room {
		o.Logger.Warn("max_legs is lowered to a quarter of the limit on open files: raise that with ulimit -n", "max_legs", room)
		o.MaxLegs = room
	}
	openfiles.Reserve(min(4*o.MaxLegs, maxReservedFiles))
	observer, err := observe.New(o.Meter, o.Tracer)
	if err != nil {
		return nil, err
	}
	protos, err := protofile.Load(o.Proto)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		recorder: o.Recorder, adminToken: o.AdminToken, maxLegs: o.MaxLegs, protos: protos,
		shared:   upstream.Shared{Files: openfiles.NewGuard(openfiles.Limit()), Observer: observer, Logger: o.Logger, Resolver: net.DefaultResolver},
		group:    fork.NewGroup(o.MaxLegs, o.Recorder.Budget(), o.Logger),
		splitter: split.Splitter{Key: o.AdminToken, MaxInFlight: int64(o.MaxLegs)},
		logger:   o.Logger, noAnswerLog: logs.NewThrottle(o.Logger), unforked: newUnforkedLog(o.Recorder, o.Logger),
	}
	p.splits = canaryapi.NewLeaseManager(canaryapi.Live, o.AdminToken, p.prepareSplit, o.Logger)
	return p, nil
}

// start loads the first config, and registers the metrics.
func (p *Proxy) start(o Options) error {
	c, err := p.configure(o, &config{})
	if err != nil {
		return err
	}
	p.config.Store(c)
	if o.Meter == nil {
		return nil
	}
	return p.observeCounts(o.Meter)
}

// ServeHTTP answers r from production. If r is forked, its pair is recorded when
// the last leg ends, which may be after ServeHTTP returns.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.config.Load().handler.ServeHTTP(w, r)
}

// serveFork serves a request for a Proxy that is not a tap.
func (p *Proxy) serveFork(c *config, w http.ResponseWriter, in *http.Request) {
	for _, shadow := range c.shadows {
		if shadow.SentBy(in.Header) {
			p.recorder.Skip()
			shadow.RefuseLoop(w)
			return
		}
	}
	trusted := p.hasToken(in)
	if trusted && isManifest(in) {
		p.storeManifest(w, in)
		return
	}
	if trusted && in.Header[replayapi.ReplayHeader] != nil {
		c.server.Policy.AwaitSchema(in)
	}
	d := c.server.Policy.Decide(in)
	var pair capture.Pair
	if trusted {
		pair, _ = trust(in.Header, &d)
	}
	if pair.ID == "" {
		pair.ID = ulid.Make().String()
	}
	r := c.server.NewRequest(in, d, trace.SpanKindServer)

	forkedWriter := w
	if pair.Source == capture.Replay {
		r.ResolveAhead(c.server.MaxBody) // its answer must say whether it is forked
		forkedWriter, w = replayWriter{w, pair.ID}, replayWriter{w, ""}
	} else if s := p.splitter.Active(); s != nil && c.arms != nil {
		p.recorder.Skip()
		s.Serve(w, r, cmp.Or(pair.Client, r.Client(pair.ID, nil)), c.arms)
		return
	}
	mayFork := r.Fork && r.MayBeInShare(&pair)
	if mayFork && c.fork.Serve(forkedWriter, r, pair, fork.Shed{}, p.recorder) == nil {
		return
	}
	p.recorder.Skip()
	if !r.Read && !r.Pending && !r.Fork && in.Header["Cookie"] != nil {
		p.translator.WriteNotForked(r.Request, cmp.Or(pair.Client, r.Client("", nil)))
	}
	prod := &relay.Relay{Request: r, To: c.prod}
	switch {
	case mayFork || pair.Source == capture.Replay && (r.Stream || r.ProdOnly): // the proxy is closed, or a replay logs in
		prod.Serve(w)
	case r.Stream:
		p.unforked.serve(w, prod, capture.SkipStream)
	case r.ProdOnly:
		p.unforked.serve(w, prod, capture.SkipRoute)
	case r.Fork:
		p.unforked.serve(w, prod, capture.SkipShare)
	default:
		p.unforked.serve(w, prod, capture.SkipWrite)
	}
}

func (p *Proxy) prepareSplit(id string, req canaryapi.StartRequest, clock canaryapi.Clock) (canaryapi.Experiment, error) {
	c := p.config.Load()
	if c.arms != nil && c.fork.Test.IsProd(true) {
		return nil, errors.New("its test URL leads to production, which would answer for the canary: give the canary's own address, or its own Host")
	}
	return p.splitter.Prepare(c.arms, c.fork.Timeout, id, req, clock)
}

// Close stops forking, and waits until every pair has reached the Recorder. If
// ctx ends first, it cancels the legs in flight, gives their pairs one more
// second, and returns ctx's error. Later requests go to production alone.
//
// A tap waits a second for its calls, and counts those that have not ended as dropped.
func (p *Proxy) Close(ctx context.Context) error {
	p.splits.Close()
	err := p.group.Close(ctx)
	p.unforked.wait(ctx)
	if p.mintedStore != nil {
		_ = p.mintedStore.Close() // it holds nothing that is not sent
	}
	if p.playback != nil {
		p.playback.Close()
	}
	if p.calls != nil {
		err = p.calls.Close(context.WithoutCancel(ctx))
	}
	for _, u := range p.config.Load().upstreams() {
		u.CloseIdle()
	}
	return err
}
