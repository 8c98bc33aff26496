package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/demo"
)

// demoPort opens the port before the demo's work, so that a port in use is reported at once. It
// returns nil unless serve is set.
func (a *app) demoPort(cmd *cobra.Command, serve bool) (*reportPort, error) {
	if serve {
		return a.openReportPort(cmd)
	}
	if a.onCommandLine["listen"] || a.onCommandLine["token-file"] {
		return nil, errors.New("--listen and --token-file are for the live report: add --serve")
	}
	return nil, nil
}

// serveDemo serves the lake that the demo has made in dir, and adds live traffic to it.
func (a *app) serveDemo(cmd *cobra.Command, port *reportPort, dir string) error {
	l, err := lake.Open(filepath.Join(dir, "lake"))
	if err != nil {
		return err
	}
	a.config.Parity, err = demo.Scoring(dir)
	if err != nil {
		return err
	}
	a.config.Parity.Run = demo.LiveRun

	var traffic sync.WaitGroup
	defer traffic.Wait()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	started := make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	traffic.Go(func() {
		defer start()
		if err := demo.Traffic(ctx, dir, start); ctx.Err() == nil {
			a.logger.Warn("the demo's traffic has ended", "reason", cmp.Or(err, errors.New("all its requests are sent")))
		}
	})
	<-started
	return a.serveReport(cmd, port, l, func() {
		fmt.Printf(`Replayed eight weeks of a migration from an old portfolio service to a new one with planted bugs.
Now clients call through a proxy, as the run %s, and the new service's pricing is broken again.

The report is at %s

Open a cause, follow it to a pair, try a rule on it, or choose one of the weeks. Ctrl-C stops.
`, demo.LiveRun, port.url)
	})
}
