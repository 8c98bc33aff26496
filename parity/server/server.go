// Package server serves the report of a lake while the lake grows: as a page, as JSON and as
// metrics. It only reads.
//
// docs/serve.md lists the routes, and says who may call them.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/semaphore"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/parity"
)

const (
	// maxHeaderBytes bounds a request's URL too, and so the YAML of a rule to try.
	maxHeaderBytes = 64 << 10
	readTimeout    = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	stopTimeout    = 5 * time.Second
	statusPause    = 500 * time.Millisecond
)

// Options say how a lake is judged, and who may see the result. The zero value judges by the
// defaults, and serves on loopback only.
type Options struct {
	// Parity says how to judge. Its Run is the one that a request gets if it names none. Its History
	// is read, and never written.
	Parity parity.Options

	// Token, unless empty, must come with every request. An address other than loopback needs one.
	Token string

	// Meter, unless nil, gets the metrics of the newest runs. Metrics, unless nil, serves /metrics.
	Meter   metric.Meter
	Metrics http.Handler

	// Logger logs the start, and a lake that cannot be read. Nil means slog.Default.
	Logger *slog.Logger

	// Ready, unless nil, is called once the options are known to be good, before the first request.
	Ready func()
}

type server struct {
	Options
	live                          *parity.Live
	mux                           *http.ServeMux
	instance                      string // keeps the ETags of two processes apart
	reports, clientTables, trials *semaphore.Weighted
	renderer                      renderer
}

// Listen listens on a TCP address. Unless there is a token, it refuses any but loopback.
func Listen(address, token string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := checkAddress(resolved, token); err != nil {
		return nil, err
	}
	return net.Listen("tcp", resolved.String())
}

// Serve follows l, and serves its report on listener until ctx ends. It closes listener.
func Serve(ctx context.Context, listener net.Listener, l *lake.Lake, o Options) error {
	defer listener.Close()
	if err := checkAddress(listener.Addr(), o.Token); err != nil {
		return err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Parity.Logger = cmp.Or(o.Parity.Logger, o.Logger)
	live, err := parity.Follow(l, o.Parity)
	if err != nil {
		return err
	}
	s := &server{
		Options: o, live: live, mux: http.NewServeMux(), instance: rand.Text(),
		reports: semaphore.NewWeighted(maxReports), clientTables: semaphore.NewWeighted(maxClientTables), trials: semaphore.NewWeighted(maxTrials),
		renderer: renderer{turn: semaphore.NewWeighted(1)},
	}
	s.routes()
	if o.Meter != nil {
		registered, err := s.registerMetrics()
		if err != nil {
			return err
		}
		defer registered.Unregister() //nolint:errcheck // the meter outlives the server
	}

	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	following.Go(func() { live.Run(ctx) })
	following.Go(func() { s.logReadErrors(ctx) })
	web := &http.Server{
		Handler:     guard{token: o.Token, loopback: isLoopback(listener.Addr()), next: s.mux},
		BaseContext: func(net.Listener) context.Context { return ctx }, // so that a stop ends the requests that wait
		ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, DisableGeneralOptionsHandler: true,
		ErrorLog: log.New(logs.HTTPErrorWriter(o.Logger), "", 0),
	}
	defer web.Close()
	o.Logger.Info("serving", "listen", listener.Addr())
	if o.Ready != nil {
		o.Ready()
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot serve: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := web.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) { // an answer that is cut off can be asked for again
		return err
	}
	return nil
}

// logReadErrors logs when the lake can no longer be read, and when it can again, until ctx ends.
func (s *server) logReadErrors(ctx context.Context) {
	failing := false
	for pause.For(ctx, statusPause) == nil {
		switch status := s.live.Status(); {
		case ctx.Err() != nil:
		case status.Error != "" && !failing:
			s.Logger.Warn("cannot read the lake, so there is no verdict: it is tried again", "error", status.Error)
			failing = true
		case status.Error == "" && failing:
			s.Logger.Info("the lake can be read again")
			failing = false
		}
	}
}

func (s *server) routes() {
	s.handle("/", notFound)
	s.handle("/api/v1/report", s.serveReport)
	s.handle("/api/v1/runs", s.serveRuns)
	s.handle("/api/v1/status", s.serveStatus)
	s.handle("/api/v1/try", s.serveTry)
	s.handle("/page/try", s.serveTryForPage)
	s.handle("/page/drafts", s.serveDrafts)
	s.pageRoutes()
	if s.Metrics != nil {
		s.mux.Handle("/metrics", s.Metrics)
	}
}
