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
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/logs"
)

// ServeOptions say where and how Serve listens. Traffic is required.
type ServeOptions struct {
	// Traffic takes the clients' requests, in HTTP/1.1 or HTTP/2. Serve closes it.
	Traffic net.Listener
	// TLS, unless nil, is spoken on Traffic.
	TLS *tls.Config
	// Admin, unless nil, serves /healthz, /readyz, /metrics and /canary. Serve closes it.
	Admin net.Listener
	// Metrics answers /metrics. Nil leaves it out.
	Metrics http.Handler
	// Scorer, a canary.Scorer, takes the orders for dark experiments. Nil leaves them out.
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

const maxHeaderBytes = 64 << 10

// Serve serves until ctx ends. Then it turns unready, drains, finishes requests
// and legs, and closes the Proxy. It returns an error only if it cannot serve.
func (p *Proxy) Serve(ctx context.Context, o ServeOptions) error {
	for _, l := range p.legs() {
		if l.leadsTo(o.Traffic.Addr()) {
			return fmt.Errorf("%s: %s is the proxy's own address, so requests would loop: give the service's, or listen on another port", l.name, l.host)
		}
	}

	var arrivals atomic.Int64
	e := echo.New()
	// Pre sees every method and path, where a route would not. Echo's own writer
	// takes a 1xx for the final status, so the Proxy gets the one beneath it.
	e.Pre(func(echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			arrivals.Add(1)
			p.ServeHTTP(c.Response().Writer, c.Request())
			return nil
		}
	})
	traffic := p.newServer(e, o)
	traffic.TLSConfig, traffic.ConnContext = o.TLS.Clone(), withClientConn

	failed := make(chan error, 2)
	go func() {
		if o.TLS != nil {
			failed <- traffic.ServeTLS(clientListener{o.Traffic}, "", "")
		} else {
			failed <- traffic.Serve(clientListener{o.Traffic})
		}
	}()
	if o.Admin != nil {
		admin := p.newServer(p.adminHandler(o), o)
		defer admin.Close()
		go func() { failed <- admin.Serve(o.Admin) }()
		p.logger.Info("serving health and metrics", "admin", o.Admin.Addr())
	}
	if p.isTap() {
		p.logger.Info("serving", "listen", o.Traffic.Addr(), "to", p.prod.host, "service", p.service)
	} else {
		p.logger.Info("serving", "listen", o.Traffic.Addr(), "prod", p.prod.host, "test", p.shadows[0].host)
		go p.warnAtStart(ctx)
	}

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
		err = fmt.Errorf("cannot serve: %w", err)
	}

	stop, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(o.StopTimeout, 20*time.Second))
	defer cancel()
	p.draining.Store(true)
	awaitQuiet(stop, &arrivals, cmp.Or(o.Drain, 5*time.Second))
	if late := errors.Join(traffic.Shutdown(stop), traffic.Close(), p.Close(stop)); late != nil {
		p.logger.Warn("out of time to stop: what was still under way is canceled")
	}
	return err
}

func (p *Proxy) newServer(handler http.Handler, o ServeOptions) *http.Server {
	s := &http.Server{
		Handler:                      handler,
		ReadHeaderTimeout:            cmp.Or(o.HeaderTimeout, 10*time.Second),
		IdleTimeout:                  cmp.Or(o.IdleTimeout, 620*time.Second),
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(logs.HTTPErrorWriter(p.logger), "", 0),
		Protocols:                    new(http.Protocols),
	}
	s.Protocols.SetHTTP1(true)
	s.Protocols.SetHTTP2(true)
	s.Protocols.SetUnencryptedHTTP2(true)
	return s
}

// adminHandler stays ready whatever the test path and the disk do, since
// production ranks first.
func (p *Proxy) adminHandler(o ServeOptions) http.Handler {
	e := echo.New()
	reads := []string{http.MethodGet, http.MethodHead}
	e.Match(reads, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(reads, "/readyz", func(c echo.Context) error {
		if p.draining.Load() {
			return c.String(http.StatusServiceUnavailable, "stopping\n")
		}
		return c.String(http.StatusOK, "ready\n")
	})
	if o.Metrics != nil {
		e.GET("/metrics", echo.WrapHandler(o.Metrics))
	}
	if p.isTap() {
		return e
	}
	e.GET(canaryapi.InfoPath, func(c echo.Context) error { return c.JSON(http.StatusOK, p.about()) })
	if o.Scorer != nil {
		e.Any(canaryapi.Path(canaryapi.Dark, ":id"), echo.WrapHandler(o.Scorer))
	}
	e.Any(canaryapi.Path(canaryapi.Live, ":id"), echo.WrapHandler(p.splits))
	return e
}

func (p *Proxy) warnAtStart(ctx context.Context) {
	if p.live != nil && p.adminToken == "" {
		p.logger.Warn("live_canary is set, but stays off without an admin token")
	}
	if !p.readsOnly {
		p.logger.Warn("writes reach the test path too: keep it off production's data, or set --reads-only")
	}
	if test := p.shadows[0]; test.address() == p.prod.address() && test.basePath == p.prod.basePath {
		p.logger.Warn("--test is the same as --prod: unless something routes by header, production gets each forked request twice")
	}
	for _, l := range p.shadows {
		conn, err := dialer.DialContext(ctx, "tcp", l.address())
		if err == nil {
			_ = conn.Close() // nothing was sent
		} else if ctx.Err() == nil {
			p.logger.Warn("the "+l.name+" path is down: production is served all the same", "error", err)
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
