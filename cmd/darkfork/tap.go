package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/proxy"
)

func (a *app) tapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tap --to URL",
		Short: "Record the calls that a dependency receives from production and the test path",
		Long: `Stands before a dependency and passes every request on. Those that name a pair,
in X-Darkfork-Pair and X-Darkfork-Leg or in W3C baggage, are stored as redacted
calls. Give it the proxy's lake or stream, and the same redaction key.

With --playback, the test path calls a port of its own, and gets the answers that
production's calls of the same pair got. None of its writes reaches the dependency.

In the config file, its own settings stand under tap. It reads the file again
when that changes, and on SIGHUP. On SIGTERM it turns unready, finishes what is
under way, and exits with 0.`,
		Example: `  darkfork tap --to http://127.0.0.1:7000 --service pricing
  darkfork tap --to http://127.0.0.1:7000 --listen :7001 --playback :7002
  darkfork tap --config darkfork.yaml --listen :7001 --client-from query:cid`,
		Args:              cli.AtMost(0),
		PersistentPreRunE: a.loadsItsOwnConfig,
		RunE:              a.runTap,
	}
	t, f := &a.config.Tap, cmd.Flags()
	f.SortFlags = false
	f.StringVar(&t.To.URL, "to", "", "the dependency's `URL`")
	f.StringVar(&t.Service, "service", "", "the dependency's `name` in records and reports (default the URL's host)")
	// The defaults differ from the proxy's, so that both can run on one machine.
	f.StringVar(&t.Listen, "listen", ":8081", "the `address` for traffic")
	f.StringVar(&t.Playback, "playback", "", "the `address` for the test path, which is played production's answers")
	f.DurationVar(&t.PlaybackWait, "playback-wait", 0, "how long a call there waits for production's answer (default 5s)")
	f.BoolVar(&t.ForwardReads, "forward-reads", false, "let a read there through to the dependency if it has no match")
	f.StringVar(&t.Admin, "admin", "127.0.0.1:9902", "the `address` for /healthz, /readyz and /metrics")
	a.sinkFlagsFor(f, "calls", &t.Spool, defaultSpool+"-tap")
	f.StringVar(&t.ClientFrom, "client-from", "header:X-Client-Id",
		"the `source` of a client's id, to redact it: header:NAME, query:NAME, cookie:NAME, body:PATH, jwt:CLAIM or route")
	protoFlag(f, &t.Proto)
	keepForwardedForFlag(f, &t.KeepForwardedFor)
	f.Var(&a.config.MaxBody, "max-body", "store bodies up to this size, decoded (default 4MiB)")
	return cmd
}

func (a *app) runTap(cmd *cobra.Command, _ []string) error {
	s := &sidecar{
		app: a, scope: config.TapScope, command: (*app).tapCommand, options: tapOptions,
		serverTLS: func(c *config.Config) config.ServerTLS { return c.Tap.TLS },
	}
	options, err := s.load(cmd)
	if err != nil {
		return err
	}
	c, t := &a.config, a.config.Tap
	c.Listen, c.Admin, c.Spool = t.Listen, t.Admin, t.Spool
	return s.run(cmd, options, sinkOptions{calls: true}, func(o proxy.Options) (*proxy.Proxy, error) { return proxy.NewTap(t.Service, o) })
}

func tapOptions(c *config.Config, certs *config.Certificates) (o proxy.Options, err error) {
	t := &c.Tap
	o = proxy.Options{Routes: t.Routes, Proto: t.Proto, ClientFrom: t.ClientFrom, KeepForwardedFor: t.KeepForwardedFor, MaxHeld: int64(c.MaxHeld)}
	if t.To.URL == "" {
		return o, errors.New("tap needs the dependency's URL, as in --to http://127.0.0.1:7000")
	}
	switch {
	case t.Playback != "":
		o.Playback = &proxy.Playback{Wait: t.PlaybackWait, ForwardReads: t.ForwardReads}
	case t.PlaybackWait != 0 || t.ForwardReads:
		return o, errors.New("playback_wait and forward_reads are for the test path's port: give that too, as in --playback :8082")
	}
	o.Prod, err = t.To.Upstream("to", certs)
	return o, err
}

// listenForPlayback returns nil unless o has playback.
func (a *app) listenForPlayback(o proxy.Options) (net.Listener, error) {
	if o.Playback == nil {
		return nil, nil
	}
	l, err := net.Listen("tcp", a.config.Tap.Playback)
	if err != nil {
		return nil, fmt.Errorf("--playback %q: %w: give a free address other than --listen, such as :8082", a.config.Tap.Playback, err)
	}
	return l, nil
}
