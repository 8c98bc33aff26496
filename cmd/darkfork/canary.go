package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/telemetry"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/parity/canary"
)

const defaultOrchestrator = "127.0.0.1:9910"

func (a *app) canaryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "canary",
		Short: "Judge each newly published version on production traffic",
		Long: `Runs the orchestrator. A publisher announces a version that is on its canary
cluster. The orchestrator checks both clusters, runs an experiment through the
proxies, and posts the verdict to the tenant's callback.

Tenants stand in the config file, under canary.tenants. The orchestrator and the
proxies need the same DARKFORK_ADMIN_TOKEN. Of several that share a store, one
leads. On SIGTERM it leaves its experiments to the next, and exits with 0.`,
		Example: `  darkfork canary --config darkfork.yaml
  darkfork canary --config darkfork.yaml --listen :9910 --store dynamodb://darkfork-canary
  darkfork canary run --tenant catalog --version 2026-12-25.3`,
		Args: cli.KnownCommand,
		RunE: a.runOrchestrator,
	}
	c, f := &a.config.Canary, cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Listen, "listen", defaultOrchestrator, "the `address` for publishers, /healthz, /readyz and /metrics")
	f.StringVar(&c.Store, "store", "./experiments", "keep experiments, and elect a leader, in this `folder` or dynamodb://TABLE")
	cmd.AddCommand(a.canaryRunCommand(), a.canaryStatusCommand(), a.canaryAbortCommand())
	return cmd
}

func (a *app) runOrchestrator(cmd *cobra.Command, _ []string) error {
	var signaled shutdownClock
	hangups := catchHangups()
	ctx, release := a.untilTerminated(cmd.Context(), func() { signaled.Store(new(time.Now())) })
	defer release()
	go func() {
		for range hangups {
			a.logger.Warn("SIGHUP is ignored: an orchestrator reads its config only at its start")
		}
	}()

	c := &a.config.Canary
	o := canary.Options{Store: c.Store, Lease: c.Lease, Logger: a.logger}
	tlsConfig, err := c.TLS.Load(nil)
	errs := [3]error{err}
	o.Tenants, errs[1] = a.config.Tenants()
	o.AdminToken, errs[2] = a.config.AdminToken()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	observer, err := telemetry.Start(ctx, cli.Version(), a.logger)
	if err != nil {
		return err
	}
	defer a.stopTelemetry(observer, &signaled)
	o.Meter, o.Metrics = observer.Meter, observer.Metrics

	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("--listen %q: %w: give a free address, such as %s", c.Listen, err, defaultOrchestrator)
	}
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	a.warnUnknownVariables(cmd)
	return canary.Serve(ctx, listener, o)
}
