package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/telemetry"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/parity/server"
)

const defaultReportAddress = "127.0.0.1:9920"

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve LAKE",
		Short: "Watch a lake's report in a browser while the lake grows",
		Long: `Follows a lake, and serves its report as a page, as JSON at /api/v1/report and as
metrics at /metrics. LAKE is a folder or s3://bucket/prefix. Without it, the
config's lake is served. It judges as parity does, and writes nothing.

On any address but loopback it needs a token: DARKFORK_SERVE_TOKEN or --token-file.
Programs send that as a bearer token, and a browser asks for it as the password.

In the config file, its own settings stand under serve. On SIGTERM it exits with 0.`,
		Example: `  darkfork serve ./lake
  darkfork serve s3://bucket/pairs --config darkfork.yaml --clients clients.csv --by segment
  darkfork serve ./lake --listen :9920 --token-file token.txt`,
		Args: cli.AtMost(1),
	}
	a.reportPortFlags(cmd)
	prepare := a.judgingFlags(cmd)
	cmd.Flag("run").Usage = "show the run of this `name`, or the newest live or replay one, until another is chosen (default the newest)"
	cmd.Flag("history").Usage = "take the trend from the history that parity keeps in this `folder` or s3://bucket/prefix"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer scoringGC.apply()()
		limitReportMemory(cmd.Context())
		l, err := a.lakeToFollow(args)
		if err != nil {
			return err
		}
		if err := prepare(); err != nil {
			return err
		}
		port, err := a.openReportPort(cmd)
		if err != nil {
			return err
		}
		defer port.Close()
		return a.serveReport(cmd, port, l, func() { fmt.Printf("The report is at %s\n", port.url) })
	}
	return cmd
}

// lakeToFollow is openLake, but also takes a folder that is still to be made, as a proxy does at its first
// record. If the folder's parent is missing too, the name is more likely a mistake.
func (a *app) lakeToFollow(args []string) (*lake.Lake, error) {
	location := a.lakeLocation(args)
	if location == "-" {
		return nil, errors.New("standard input cannot be followed: name a folder or s3://bucket/prefix, or use parity")
	}
	l, err := a.openLake(args)
	if errors.Is(err, lakeread.ErrNoLake) {
		if parent, statErr := os.Stat(filepath.Dir(filepath.Clean(location))); statErr == nil && parent.IsDir() {
			a.logger.Warn("there is no lake there yet: the report is empty until its folder is made", "lake", location)
			return (*lake.Lake)(lakeread.Folder(location)), nil
		}
	}
	return l, err
}

// reportPortFlags registers the flags of the live report's port.
func (a *app) reportPortFlags(cmd *cobra.Command) {
	c, f := &a.config.Serve, cmd.Flags()
	f.StringVar(&c.Listen, "listen", defaultReportAddress, "the live report's `address`, also set by DARKFORK_SERVE_LISTEN")
	f.StringVar(&c.TokenFile, "token-file", "", "ask every request for the token in this `file` (default "+config.ServeToken+")")
	// DARKFORK_LISTEN is the proxy's port, and DARKFORK_TOKEN_FILE a publisher's token.
	config.OwnVariable(f.Lookup("listen"), "serve")
	config.OwnVariable(f.Lookup("token-file"), "serve")
}

// A reportPort is where the live report is served.
type reportPort struct {
	net.Listener
	url, token string
}

func (a *app) openReportPort(cmd *cobra.Command) (*reportPort, error) {
	c := a.config.Serve
	token, tokenErr := c.Token(cmd.Flags())
	tlsConfig, tlsErr := c.TLS.Load(nil)
	if err := errors.Join(tokenErr, tlsErr); err != nil {
		return nil, err
	}
	address := cmp.Or(c.Listen, defaultReportAddress)
	listener, err := server.Listen(address, token)
	if errors.Is(err, server.ErrNeedsToken) {
		return nil, fmt.Errorf("--listen %q: %w: set %s or --token-file, or listen on %s", address, err, config.ServeToken, defaultReportAddress)
	} else if err != nil {
		return nil, fmt.Errorf("--listen %q: %w: give a free address, such as 127.0.0.1:9921", address, err)
	}
	page := url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/"}
	if bound := listener.Addr().(*net.TCPAddr); bound.IP.IsUnspecified() {
		page.Host = fmt.Sprint("localhost:", bound.Port)
	}
	if tlsConfig != nil {
		listener, page.Scheme = tls.NewListener(listener, tlsConfig), "https"
	}
	return &reportPort{listener, page.String(), token}, nil
}

// serveReport serves l by a.config.Parity until a signal comes.
func (a *app) serveReport(cmd *cobra.Command, port *reportPort, l *lake.Lake, ready func()) error {
	var signaled shutdownClock
	ctx, release := a.untilSignal(cmd.Context(), func() { signaled.Store(new(time.Now())) })
	defer release()
	observer, err := telemetry.Start(ctx, cli.Version(), a.logger)
	if err != nil {
		return err
	}
	defer a.stopTelemetry(observer, &signaled)
	return server.Serve(ctx, port, l, server.Options{
		Parity: a.config.Parity, Token: port.token, Meter: observer.Meter, Metrics: observer.Metrics, Logger: a.logger,
		Ready: func() { a.warnUnknownVariables(cmd); ready() },
	})
}
