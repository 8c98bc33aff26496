package proxy

import (
	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/tap"
)

// NewTap returns a Proxy that stands before the dependency at o.Prod. It forks
// nothing, and records each request that names a pair as a call to service, which
// if empty is the URL's host. o.Recorder must be OfCalls.
//
// Of the other options, Routes, ClientFrom, Proto, KeepForwardedFor, MaxHeld, Logger, Meter and
// Tracer apply. A route whose Fork is false is not recorded.
func NewTap(service string, o Options) (*Proxy, error) {
	o.MaxLegs, o.AdminToken = 1, "" // it has no legs, so it should not warn of the limit on files
	p, err := newProxy(&o)
	if err != nil {
		return nil, err
	}
	p.calls = capture.NewTapOn(o.Recorder, o.MaxHeld, o.Logger)
	badRefLog := logs.NewThrottle(o.Logger)
	p.configure = func(o Options, old *config) (*config, error) {
		o = Options{Prod: o.Prod, Routes: o.Routes, ClientFrom: o.ClientFrom, KeepForwardedFor: o.KeepForwardedFor}
		c, err := p.configureRelay(o, old, "to", service)
		if err != nil {
			return nil, err
		}
		c.handler = &tap.Handler{Server: c.server, To: c.prod, Calls: p.calls, Recorder: p.recorder, BadRefLog: badRefLog}
		return c, nil
	}
	if err := p.start(o); err != nil {
		return nil, err
	}
	return p, nil
}
