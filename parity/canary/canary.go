// Package canary judges each newly published version on production traffic, between a
// baseline and a canary cluster, and tells its publisher whether to go on.
//
// [Serve] is the orchestrator. It runs experiments through the admin ports of proxies,
// in which a [Scorer] does the dark work. A [Client] is a publisher's end.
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
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// Options configure an orchestrator. Store and Tenants are required.
type Options struct {
	// Store is a folder, or dynamodb://TABLE. Of the orchestrators that share it, one leads.
	Store string
	// Tenants are by name: lower-case letters, digits, dots, dashes and underscores.
	Tenants map[string]Tenant
	// Lease is how long proxies go on with no word from the leader, from 2 s to 30 s. Another
	// takes over in about half of it, and a call may take a quarter. Zero means 8 s.
	Lease time.Duration

	// AdminToken is the proxies', and allows every call to the orchestrator. Empty means
	// that experiments can only be looked at.
	AdminToken string
	// Logger hears of each election and each verdict. Nil means slog.Default.
	Logger *slog.Logger
	// Meter, unless nil, observes the orchestrator, and Metrics, unless nil, answers /metrics.
	Meter   metric.Meter
	Metrics http.Handler
}

type orchestrator struct {
	Options
	tenants map[string]*tenant
	store   store.Store
	leading atomic.Bool
}

const (
	minLease    = 2 * time.Second
	stopTimeout = 5 * time.Second
)

// Serve answers publishers on listener, and runs experiments whenever it leads, until ctx
// ends. It leaves those under way to the next leader, and closes listener.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	defer listener.Close()
	o, err := newOrchestrator(ctx, options)
	if err != nil {
		return err
	}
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
		err := o.stand(ctx)
		stop, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		_ = server.Shutdown(stop) // what is cut short can be asked again
		return err
	})
	return group.Wait()
}

func newOrchestrator(ctx context.Context, options Options) (o *orchestrator, err error) {
	o = &orchestrator{Options: options, tenants: map[string]*tenant{}}
	o.Logger, o.Lease = cmp.Or(o.Logger, slog.Default()), cmp.Or(o.Lease, 8*time.Second)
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
	if o.store, err = store.Open(ctx, o.Store, o.Lease/2); err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	if o.Meter != nil {
		err = o.measure()
	}
	return o, err
}

// poll is the time between two looks at an experiment.
func (o *orchestrator) poll() time.Duration { return min(time.Second, o.Lease/8) }

// callTimeout leaves a look, which is up to three rounds of calls, within a lease.
func (o *orchestrator) callTimeout() time.Duration { return o.Lease / 4 }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
