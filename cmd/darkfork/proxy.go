package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/telemetry"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity/canary"
	"github.com/darkfork/darkfork/proxy"
)

const defaultAdmin = "127.0.0.1:9901"

const (
	// After the signal, the recorder has what is left of shutdownTimeout to store the last pairs,
	// but at least minFlushTimeout.
	shutdownTimeout = 22 * time.Second
	minFlushTimeout = 2 * time.Second
	// The final telemetry export then has what is still left, within these limits.
	minExportTimeout = time.Second
	maxExportTimeout = 5 * time.Second
)

func (a *app) proxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy --prod URL --test URL",
		Short: "Fork live traffic to production and the test path, and store the pairs",
		Long: `Sends each request to production and to the test path at once, answers from
production alone, and stores the redacted pair in the lake.

Writes go to production alone, unless --reads-only=false is given. It reads
--config again when that changes, and on SIGHUP. On SIGTERM it turns unready,
finishes what is under way, and exits with 0.`,
		Example: `  darkfork proxy --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001
  darkfork proxy --config darkfork.yaml --client-from jwt:sub --share 10%`,
		Args:              cli.AtMost(0),
		PersistentPreRunE: a.loadsItsOwnConfig,
		RunE:              a.runProxy,
	}
	c, f := &a.config, cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Prod.URL, "prod", "", "production's `URL`, whose answer the client gets")
	f.StringVar(&c.Test.URL, "test", "", "the new version's `URL`")
	f.StringVar(&c.Control.URL, "control", "", "the `URL` of a second instance of production's code, which gets reads only")
	f.StringVar(&c.Listen, "listen", ":8080", "the `address` for traffic")
	f.StringVar(&c.Admin, "admin", defaultAdmin, "the `address` for /healthz, /readyz, /metrics and the canary's orchestrator")
	a.sinkFlags(f)
	f.StringVar(&c.ClientFrom, "client-from", "header:X-Client-Id",
		"the `source` of a client's id: header:NAME, query:NAME, cookie:NAME, body:PATH, jwt:CLAIM, route or request")
	c.ReadsOnlyFlag(f, "fork only GET, HEAD, OPTIONS and routes marked read; --reads-only=false forks writes too")
	f.StringVar(&c.MintedStore, "minted-store", "", "share sessions and ids with other sidecars in the Redis or Valkey at this `URL` (default in memory)")
	f.StringVar(&c.Share, "share", "100%", "fork this `share` of the clients, the same ones every time")
	a.openAPIFlag(f, "name requests by the operations of")
	protoFlag(f, &c.Proto)
	a.baggageFlag(f)
	keepForwardedForFlag(f, &c.KeepForwardedFor)
	f.StringVar(&c.Run, "run", "", "the run's `name` (default the ISO week)")
	f.DurationVar(&c.TestTimeout, "test-timeout", 10*time.Second, "give up on the test leg this long after production's answer")
	f.Var(&c.MaxBody, "max-body", "compare bodies up to this size, decoded (default 4MiB)")
	return cmd
}

func (a *app) runProxy(cmd *cobra.Command, _ []string) error {
	s := &sidecar{
		app: a, scope: config.ProxyScope, command: (*app).proxyCommand, options: forkOptions,
		serverTLS: func(c *config.Config) config.ServerTLS { return c.TLS },
	}
	options, err := s.load(cmd)
	if err != nil {
		return err
	}
	options.AdminToken, err = a.config.AdminToken()
	if err != nil {
		return err
	}
	// Only a sidecar has one: a replay's process sees all of a client's steps.
	options.MintedStore, err = a.config.MintedStoreURL()
	if err != nil {
		return err
	}
	return s.run(cmd, options, sinkOptions{}, proxy.New)
}

// run builds a proxy or a tap from the options, and serves it until a signal.
func (s *sidecar) run(cmd *cobra.Command, options proxy.Options, sink sinkOptions, build func(proxy.Options) (*proxy.Proxy, error)) error {
	a := s.app
	var signaled shutdownClock
	ctx, release := a.untilTerminated(cmd.Context(), func() { signaled.Store(new(time.Now())) })
	defer release()
	defer sidecarGC.apply()()

	serve, err := s.serveOptions()
	if err != nil {
		return err
	}
	tel, err := telemetry.Start(ctx, cli.Version(), a.logger)
	if err != nil {
		return err
	}
	options.Logger, options.Meter, options.Tracer = a.logger, tel.Meter, tel.Tracer
	serve.Metrics = tel.Metrics
	defer a.stopTelemetry(tel, &signaled) // runs after closeRecorder, to export the recorder's final counts
	sink.meter = options.Meter
	recorderOptions, err := a.recorderOptions(ctx, sink)
	if err != nil {
		return err
	}
	if !sink.calls {
		s.scorer = canary.NewScorer(canary.ScorerOptions{
			Sink: recorderOptions.Sink, Tally: func() capture.Tally { return options.Recorder.Tally() },
			Watch:      func(since, until time.Time) *capture.Window { return options.Recorder.Watch(since, until) },
			AdminToken: options.AdminToken, TestTimeout: options.TestTimeout, Logger: a.logger,
		})
		recorderOptions.Sink, serve.Scorer = s.scorer, s.scorer
	}
	options.Recorder, err = capture.NewRecorder(recorderOptions)
	if err != nil {
		return err
	}
	defer a.closeRecorder(options.Recorder, &signaled)
	s.recorder = options.Recorder
	s.proxy, err = build(options)
	if err != nil {
		return err
	}
	s.recorder.Budget().OnLarge = spareThreads()
	limitMemory(cmd.Context(), s.recorder.Budget(), a.logger)
	serve.Traffic, serve.Admin, err = a.listen()
	if err != nil {
		return err
	}
	serve.Playback, err = a.listenForPlayback(options)
	if err != nil {
		return err
	}
	a.warnUnknownVariables(cmd)
	if err := s.reloader.Start(ctx, tel.Meter); err != nil {
		return err
	}
	return s.proxy.Serve(ctx, serve)
}

func (a *app) warnUnknownVariables(cmd *cobra.Command) {
	for _, name := range config.UnknownVariables(allFlagNames(cmd.Root())) {
		a.logger.Warn("this variable sets nothing: only flags and secrets have one", "variable", name)
	}
}

// A shutdownClock holds the time of the stop signal, or nil before it.
type shutdownClock struct{ atomic.Pointer[time.Time] }

// left returns what remains of shutdownTimeout, or zero if there was no signal.
func (c *shutdownClock) left() time.Duration {
	if at := c.Load(); at != nil {
		return shutdownTimeout - time.Since(*at)
	}
	return 0
}

// stopTelemetry exports the final telemetry after a signal. If the command failed instead, it
// exports nothing, so that the error is printed at once and is the only output.
func (a *app) stopTelemetry(t *telemetry.Telemetry, signaled *shutdownClock) {
	if signaled.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), min(max(minExportTimeout, signaled.left()), maxExportTimeout))
	defer cancel()
	if err := t.Stop(ctx); err != nil {
		a.logger.Warn("the last telemetry is lost", "error", err)
	}
}

// closeRecorder closes r, and logs what could not be stored. That does not change the exit code,
// since the sidecar did serve production.
func (a *app) closeRecorder(r *capture.Recorder, signaled *shutdownClock) {
	ctx, cancel := context.WithTimeout(context.Background(), max(minFlushTimeout, signaled.left()))
	defer cancel()
	if err := r.Close(ctx); err != nil {
		a.logger.Error("the lake is incomplete", "error", err)
	}
	if t := r.Tally(); t.Seen > 0 {
		a.logger.Info("stopped", "lake", a.destination(), "seen", t.Seen, "not_forked", t.NotForked, "recorded", t.Recorded, "dropped", t.Dropped)
	}
}

// proxyOptions returns forkOptions, with the logger and the admin token.
func (a *app) proxyOptions() (proxy.Options, error) {
	o, err := forkOptions(&a.config, nil)
	if err != nil {
		return o, err
	}
	o.Logger = a.logger
	o.AdminToken, err = a.config.AdminToken()
	return o, err
}

// forkOptions returns the options of a proxy that c sets, and loads the legs' TLS files.
func forkOptions(c *config.Config, certs *config.Certificates) (proxy.Options, error) {
	o := proxy.Options{
		Routes: c.AllRoutes(), Proto: c.Proto, ClientFrom: c.ClientFrom, ForkWrites: c.ForksWrites(), Share: c.Share, Baggage: c.Baggage, KeepForwardedFor: c.KeepForwardedFor,
		TestTimeout: c.TestTimeout, MaxLegs: c.MaxLegs, MaxHeld: int64(c.MaxHeld), MintedTTL: time.Duration(c.MintedTTL), MaxMinted: int64(c.MaxMinted),
		BreakerFailures: c.Breaker.Failures, BreakerCooldown: c.Breaker.Cooldown, LiveCanary: c.LiveCanary,
	}
	if c.Prod.URL == "" || c.Test.URL == "" {
		return o, errors.New("proxy needs both --prod and --test, as in --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001")
	}
	if c.TestTimeout <= 0 {
		return o, errors.New("test_timeout: it must be above zero, as in 10s")
	}
	var errs [3]error
	o.Prod, errs[0] = c.Prod.Upstream("prod", certs)
	o.Test, errs[1] = c.Test.Upstream("test", certs)
	o.Control, errs[2] = c.Control.Upstream("control", certs)
	return o, errors.Join(errs[:]...)
}

func (s *sidecar) serveOptions() (proxy.ServeOptions, error) {
	c := &s.app.config
	o := proxy.ServeOptions{HeaderTimeout: c.HeaderTimeout, IdleTimeout: c.IdleTimeout, Drain: c.Drain, StopTimeout: c.StopTimeout}
	first, err := s.loadTLS(c)
	if first != nil {
		s.tls.Store(first)
		o.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.tls.Load(), nil }}
	}
	return o, err
}

func (a *app) listen() (traffic, admin net.Listener, err error) {
	c := &a.config
	if traffic, err = net.Listen("tcp", c.Listen); err != nil {
		return nil, nil, fmt.Errorf("--listen %q: %w: give a free address, such as :8080", c.Listen, err)
	}
	if admin, err = net.Listen("tcp", c.Admin); err != nil {
		return nil, nil, fmt.Errorf("--admin %q: %w: give a free address, such as 127.0.0.1:9901", c.Admin, err)
	}
	return traffic, admin, nil
}
