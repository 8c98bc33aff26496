package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/relay"
)

// ServeOptions say where and how Serve listens. Traffic is required.
type ServeOptions struct {
	// Traffic takes the clients' requests, in HTTP/1.1 or HTTP/2. Serve closes it.
	Traffic net.Listener
	// Playback takes the test path's calls to a tap that has Options.Playback. Serve closes it.
	Playback net.Listener
	// TLS, unless nil, is spoken on Traffic and Playback.
	TLS *tls.Config
	// Admin, unless nil, serves /healthz, /readyz, /metrics and /canary. Serve closes it.
	Admin net.Listener
	// Metrics answers /metrics. Nil leaves it out.
	Metrics http.Handler
	// Scorer, a canary.Scorer, takes the requests for dark experiments. Nil leaves them out.
	Scorer http.Handler

	// HeaderTimeout is how long a client may take over a request's headers. Zero
	// means 10 s.
	HeaderTimeout time.Duration
	// IdleTimeout is how long a client's connection is kept between requests. It
	// must outlast the load balancer's, or that will now and then send a request
	// into a closing connection. Zero means 620 s; the common ones use 60 to 600.
	IdleTimeout time.Duration
	// Drain is how long Serve goes on accepting once it is told to stop, since a
	// load balancer learns of that late. It moves on sooner, after a fifth of this
	// time with no new request. Zero means 5 s.
	Drain time.Duration
	// StopTimeout bounds the whole stop, Drain included. Zero means 20 s, which
	// leaves time to close the Recorder within an orchestrator's usual 30.
	StopTimeout time.Duration
}

const (
	maxHeaderBytes = 64 << 10
	// maxStreams bounds the requests under way on one HTTP/2 connection. A gRPC client keeps to one
	// connection, and its watches would soon fill the default of 250.
	maxStreams = 4096
	// streamWindow is how much of an upload is taken before production reads it. A connection's window
	// holds that of all its streams, so that those which production does not read stall no other.
	streamWindow = 64 << 10
)

// Serve serves until ctx ends. Then it turns unready, drains, finishes requests
// and legs, and closes the Proxy. It returns an error only if it cannot serve.
func (p *Proxy) Serve(ctx context.Context, o ServeOptions) error {
	if o.Playback != nil && p.playback == nil {
		return errors.New("a Playback listener needs a tap with Options.Playback")
	}
	p.reloading.Lock()
	p.listeners = []net.Addr{o.Traffic.Addr()}
	if o.Playback != nil {
		p.listeners = append(p.listeners, o.Playback.Addr())
	}
	first := p.config.Load()
	err := p.checkNoLoop(first)
	p.reloading.Unlock()
	if err != nil {
		return err
	}

	var arrivals atomic.Int64
	failed := make(chan error, 3)
	servers := []*http.Server{p.servePort(o.Traffic, p, o, &arrivals, failed)}
	if o.Playback != nil {
		servers = append(servers, p.servePort(o.Playback, http.HandlerFunc(p.ServePlayback), o, &arrivals, failed))
		p.logger.Info("playing production's answers back to the test path", "playback", o.Playback.Addr())
	}
	if o.Admin != nil {
		admin := p.newServer(p.adminHandler(o), o)
		defer admin.Close()
		go func() { failed <- admin.Serve(o.Admin) }()
		p.logger.Info("serving health and metrics", "admin", o.Admin.Addr())
	}
	if first.fork == nil {
		p.logger.Info("serving", "listen", o.Traffic.Addr(), "to", first.prod.Host(), "service", first.prod.Title)
	} else {
		p.logger.Info("serving", "listen", o.Traffic.Addr(), "prod", first.prod.Host(), "test", first.fork.Test.Host())
		go p.logChanges(first, &config{})
	}

	select {
	case <-ctx.Done():
	case err = <-failed:
		err = fmt.Errorf("cannot serve: %w", err)
	}

	stop, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(o.StopTimeout, 20*time.Second))
	defer cancel()
	p.draining.Store(true)
	awaitQuiet(stop, &arrivals, cmp.Or(o.Drain, 5*time.Second))
	if late := errors.Join(shutDown(stop, servers), p.Close(stop)); late != nil {
		p.logger.Warn("out of time to stop: what was still under way is canceled")
	}
	return err
}

// servePort serves handler on l in the background, and counts its requests in arrivals.
func (p *Proxy) servePort(l net.Listener, handler http.Handler, o ServeOptions, arrivals *atomic.Int64, failed chan<- error) *http.Server {
	e := echo.New()
	// Pre sees every method and path, where a route would not. Echo's own writer
	// takes a 1xx for the final status, so the handler gets the one beneath it.
	e.Pre(func(echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			arrivals.Add(1)
			handler.ServeHTTP(c.Response().Writer, c.Request())
			return nil
		}
	})
	s := p.newServer(e, o)
	s.TLSConfig, s.ConnContext = o.TLS.Clone(), relay.ConnContext
	clients := relay.Listener{Listener: l, Files: p.shared.Files}
	go func() {
		if o.TLS != nil {
			failed <- s.ServeTLS(clients, "", "")
		} else {
			failed <- s.Serve(clients)
		}
	}()
	return s
}

// shutDown stops the servers together, and cuts what is still under way when ctx ends.
func shutDown(ctx context.Context, servers []*http.Server) error {
	errs := make([]error, len(servers))
	var all sync.WaitGroup
	for i, s := range servers {
		all.Go(func() { errs[i] = errors.Join(s.Shutdown(ctx), s.Close()) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func (p *Proxy) newServer(handler http.Handler, o ServeOptions) *http.Server {
	s := &http.Server{
		Handler:                      handler,
		ReadHeaderTimeout:            cmp.Or(o.HeaderTimeout, 10*time.Second),
		IdleTimeout:                  cmp.Or(o.IdleTimeout, 620*time.Second),
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(logs.HTTPErrorWriter(p.logger), "", 0),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          maxStreams,
			MaxReceiveBufferPerStream:     streamWindow,
			MaxReceiveBufferPerConnection: maxStreams * streamWindow,
		},
		Protocols: new(http.Protocols),
	}
	s.Protocols.SetHTTP1(true)
	s.Protocols.SetHTTP2(true)
	s.Protocols.SetUnencryptedHTTP2(true)
	return s
}

// logChanges logs what the user should know of a fork's config, where it differs from the old one.
// At the start, old is empty.
func (p *Proxy) logChanges(c, old *config) {
	switch {
	case old.fork != nil && c.forkWrites == old.forkWrites:
	case c.forkWrites:
		p.logger.Warn("writes reach the test path too: keep it off production's data, or set --reads-only")
	default:
		p.logger.Info("writes are not forked: " + howToForkWrites + "; if a route only reads, give it read: true")
	}
	if c.arms != nil && old.arms == nil && p.adminToken == "" {
		p.logger.Warn("live_canary is set, but stays off without an admin token")
	}
	for _, shadow := range c.shadows {
		if !slices.Contains(old.shadows, shadow) {
			shadow.Probe()
		}
	}
}

// awaitQuiet returns after a fifth of drain with no arrival, or all of it.
func awaitQuiet(ctx context.Context, arrivals *atomic.Int64, drain time.Duration) {
	for range 5 {
		before := arrivals.Load()
		select {
		case <-time.After(drain / 5):
		case <-ctx.Done():
		}
		if arrivals.Load() == before {
			return
		}
	}
}
