package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/proxy/internal/fork"
	"github.com/darkfork/darkfork/proxy/internal/relay"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/schema"
	"github.com/darkfork/darkfork/proxy/internal/split"
	"github.com/darkfork/darkfork/proxy/internal/tap"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// A config is all that a reload can replace. It never changes, and a request keeps the one that
// it began with.
type config struct {
	handler http.Handler
	server  *relay.Server
	prod    *upstream.Upstream
	schemas *schema.Source // those of prod

	tap *tap.Handler // nil unless it is a tap

	// A tap has none of these.
	fork       *fork.Fork
	shadows    []*upstream.Shadow // the test leg, then any control leg
	arms       *split.Arms        // nil unless LiveCanary is on
	forkWrites bool
}

func (c *config) upstreams() []*upstream.Upstream {
	all := []*upstream.Upstream{c.prod}
	for _, shadow := range c.shadows {
		all = append(all, shadow.Upstream)
	}
	if c.arms != nil {
		all = append(all, c.arms.Baseline, c.arms.Canary)
	}
	return all
}

// Reload applies o to the requests that arrive from now on; those under way end as they began.
// After an error nothing has changed. Recorder, Proto, MaxLegs, MaxHeld, MintedStore, MintedTTL,
// MaxMinted, AdminToken, Logger, Meter and Tracer stay as New had them.
//
// A leg keeps its connections and its breaker unless it or Prod has changed; an https:// leg
// counts as changed if its TLS is another pointer. A live experiment ends if LiveCanary,
// ClientFrom, Test or Control has changed.
func (p *Proxy) Reload(o Options) error {
	if err := o.validate(); err != nil {
		return err
	}
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old := p.config.Load()
	c, err := p.configure(o, old)
	if err != nil {
		return err
	}
	if err := p.checkNoLoop(c); err != nil {
		return err
	}
	p.config.Store(c)

	if !c.arms.SameAs(old.arms) {
		p.splits.Abort("the experiment has ended, since live_canary, client_from or a leg has changed")
	}
	for _, u := range old.upstreams() {
		if !slices.Contains(c.upstreams(), u) {
			u.CloseIdle()
		}
	}
	if p.listeners != nil && c.fork != nil {
		go p.logChanges(c, old)
	}
	return nil
}

// checkNoLoop refuses a leg with the address that Serve listens on. The caller holds reloading.
func (p *Proxy) checkNoLoop(c *config) error {
	for _, u := range c.upstreams() {
		if slices.ContainsFunc(p.listeners, u.LeadsTo) {
			return fmt.Errorf("%s: %s is the proxy's own address, so requests would loop: give the service's, or listen on another port", u.Name, u.Host())
		}
	}
	return nil
}

// configureRelay makes the part of a config that a fork and a tap both have. name and title are
// those of the upstream that answers.
func (p *Proxy) configureRelay(o Options, old *config, name, title string) (*config, error) {
	c := &config{prod: old.prod, schemas: old.schemas}
	if c.prod == nil || !c.prod.Has(o.Prod) {
		var err error
		c.prod, err = upstream.New(name, title, o.Prod, p.shared)
		if err != nil {
			return nil, err
		}
		c.schemas = schema.NewSource(p.protos, schema.ReflectionOf(c.prod), p.logger)
	}
	maxBody := p.recorder.MaxBody()
	policy, err := route.NewPolicy(route.Options{Schemas: c.schemas, Routes: o.Routes, ClientFrom: o.ClientFrom, ForkWrites: o.ForkWrites, Share: o.Share, MaxBody: maxBody, Budget: p.recorder.Budget()})
	if err != nil {
		return nil, err
	}
	c.server = &relay.Server{
		Policy: policy, Observer: p.shared.Observer, MaxBody: maxBody, KeepForwardedFor: o.KeepForwardedFor, Baggage: o.Baggage,
		Draining: &p.draining, NoAnswerLog: p.noAnswerLog,
	}
	return c, nil
}

// configureFork makes a config from o, with the legs of old that have not changed.
func (p *Proxy) configureFork(o Options, old *config) (*config, error) {
	c, err := p.configureRelay(o, old, "prod", "production")
	if err != nil {
		return nil, err
	}
	c.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serveFork(c, w, r) })
	c.forkWrites = o.ForkWrites
	c.fork = &fork.Fork{Group: p.group, Prod: c.prod, Timeout: o.TestTimeout, Unforked: p.unforked, Translator: p.translator, ForksWrites: o.ForkWrites}

	so := upstream.ShadowOptions{Prod: c.prod, MaxConns: p.maxLegs, BreakerFailures: o.BreakerFailures, BreakerCooldown: o.BreakerCooldown}
	c.fork.Test, err = p.shadow("test", o.Test, so, old)
	if err != nil {
		return nil, err
	}
	c.shadows = []*upstream.Shadow{c.fork.Test}
	if o.Control.URL != "" {
		if p.maxLegs < 2 {
			return nil, errors.New("max_legs leaves no room for the control leg: make it at least 2")
		}
		so.MayBeProd = true
		c.fork.Control, err = p.shadow("control", o.Control, so, old)
		if err != nil {
			return nil, err
		}
		c.shadows = append(c.shadows, c.fork.Control)
	}
	if o.LiveCanary != (LiveCanary{}) {
		c.arms, err = p.arms(o, c)
		if err != nil {
			return nil, fmt.Errorf("live_canary: %w", err)
		}
	}
	return c, nil
}

// shadow returns old's leg of that name if it has not changed, and else a new one.
func (p *Proxy) shadow(name string, o Upstream, so upstream.ShadowOptions, old *config) (*upstream.Shadow, error) {
	for _, s := range old.shadows {
		if s.Name == name && s.Has(o, so) {
			return s, nil
		}
	}
	return upstream.NewShadow(name, o, so, p.shared)
}

func (p *Proxy) arms(o Options, c *config) (*split.Arms, error) {
	switch {
	case o.Control.URL == "":
		return nil, errors.New("the baseline is the control leg: set control to its URL")
	case o.ForkWrites:
		return nil, errors.New("a cluster that answers real clients works on real data, where a forked write would be done twice: set reads_only")
	case !c.server.Policy.HasEarlyClient():
		return nil, errors.New("a client keeps to its arm by an id that comes before the body: set client_from to a header, query, cookie, jwt or route")
	}
	baseline, err := upstream.New("baseline", "the baseline", o.Control, p.shared)
	if err != nil {
		return nil, err
	}
	canary, err := upstream.New("canary", "the canary", o.Test, p.shared)
	if err != nil {
		return nil, err
	}
	return split.NewArms(o.LiveCanary, o.ClientFrom, c.prod, baseline, canary)
}
