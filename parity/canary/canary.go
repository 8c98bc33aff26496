// Package canary judges each newly published version on production traffic, by comparing a
// canary cluster with a baseline cluster, and tells the publisher whether to roll it out.
//
// [Serve] runs the orchestrator, which drives experiments through the proxies' admin ports. A
// [Scorer] scores pairs inside a proxy during a dark experiment. Publishers use a [Client].
// docs/canary.md is the manual.
package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sync/errgroup"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// Options configure an orchestrator. Store and Tenants are required.
type Options struct {
	// Store is a folder, or dynamodb://TABLE. Orchestrators that share it elect one leader.
	Store string
	// Tenants are keyed by name: lower-case letters, digits, dots, dashes and underscores.
	Tenants map[string]Tenant
	// Lease is how long proxies continue an experiment without hearing from the leader, from 2 s
	// to 30 s. A standby takes over in about half of it, and a call times out after a quarter.
	// Zero means 8 s.
	Lease time.Duration

	// AdminToken is the proxies' admin token, and also authorizes every call to the
	// orchestrator. Empty makes the API read-only.
	AdminToken string
	// Logger logs each election and each verdict. Nil means slog.Default.
	Logger *slog.Logger
	// Meter, unless nil, records the orchestrator's metrics. Metrics, unless nil, serves
	// /metrics.
	Meter   metric.Meter
	Metrics http.Handler
}

type orchestrator struct {
	Options
	tenants map[string]*tenant
	store   store.Store
	client  rest.Client // calls proxies, clusters and callbacks
	leading atomic.Bool
}

const (
	minLease    = 2 * time.Second
	stopTimeout = 5 * time.Second
)

// Serve serves the API on listener, and runs experiments whenever it is the leader, until ctx
// ends. It leaves running experiments to the next leader, and closes listener.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	defer listener.Close()
	o, err := newOrchestrator(ctx, options)
	if err != nil {
		return err
	}
	return o.serve(ctx, listener)
}

func (o *orchestrator) serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: o.api(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 620 * time.Second, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(logs.HTTPErrorWriter(o.Logger), "", 0),
	}
	o.Logger.Info("serving", "listen", listener.Addr(), "store", o.Store, "tenants", len(o.tenants))
	if o.AdminToken == "" {
		o.Logger.Warn("no version can be announced without an admin token: set DARKFORK_ADMIN_TOKEN, here and in the proxies")
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("cannot serve: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		defer server.Close()
		err := o.campaign(ctx)
		stop, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		_ = server.Shutdown(stop) // a call that is cut off can safely be retried
		return err
	})
	return group.Wait()
}

func newOrchestrator(ctx context.Context, options Options) (o *orchestrator, err error) {
	o = &orchestrator{Options: options, tenants: map[string]*tenant{}}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Lease = cmp.Or(o.Lease, 8*time.Second)
	switch {
	case len(o.Tenants) == 0:
		return nil, errors.New("there is no tenant: name each under canary.tenants in a --config file, with its proxies, baseline and canary")
	case o.Store == "":
		return nil, errors.New("store: give a folder, or dynamodb://TABLE")
	case o.Lease < minLease || o.Lease > canaryapi.MaxLease:
		return nil, fmt.Errorf("lease: give one from %v to %v", minLease, canaryapi.MaxLease)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Tenants)) {
		t, err := newTenant(name, o.Tenants[name], o.AdminToken)
		if err != nil {
			return nil, fmt.Errorf("tenant %q: %w", name, err)
		}
		for _, proxy := range t.Proxies {
			if owner := owners[proxy]; owner != "" && owner != name {
				return nil, fmt.Errorf("the tenants %s and %s share the proxy %s, which has only one canary: give each its own", owner, name, proxy)
			}
			owners[proxy] = name
		}
		o.tenants[name] = t
	}
	o.store, err = store.Open(ctx, o.Store, o.Lease/2)
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	if o.Meter != nil {
		err = o.registerMetrics()
	}
	return o, err
}

// pollInterval is the time between two checks of an experiment, and between retries.
func (o *orchestrator) pollInterval() time.Duration { return min(time.Second, o.Lease/8) }

// callTimeout is short enough for one poll, which makes up to three rounds of calls, to fit in a
// lease.
func (o *orchestrator) callTimeout() time.Duration { return o.Lease / 4 }
