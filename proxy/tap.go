package proxy

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/tap"
)

// Playback has a tap answer the test path's calls with what production's calls got. Its fields are
// Wait and ForwardReads, and its zero value works. See docs/playback.md.
type Playback = tap.Playback

// NewTap returns a Proxy that stands before the dependency at o.Prod. It forks
// nothing, and records each request that names a pair as a call to service, which
// if empty is the URL's host. o.Recorder must be OfCalls.
//
// Of the other options, Playback, Routes, ClientFrom, Proto, KeepForwardedFor, MaxHeld, Logger, Meter
// and Tracer apply. Without Playback, a route whose Fork is false is not recorded. Reload can change
// Playback's fields, but cannot switch it on or off.
func NewTap(service string, o Options) (*Proxy, error) {
	o.MaxLegs, o.AdminToken = 1, "" // it has no legs, so it should not warn of the limit on files
	p, err := newProxy(&o)
	if err != nil {
		return nil, err
	}
	p.calls = capture.NewTapOn(o.Recorder, o.MaxHeld, o.Logger)
	if o.Playback != nil {
		p.calls.MarkPlayback()
		p.playback, err = tap.NewPlayer(o.Recorder, o.Logger, o.Meter)
		if err != nil {
			return nil, err
		}
	}
	badRefLog := logs.NewThrottle(o.Logger)
	p.configure = func(o Options, old *config) (*config, error) {
		playback := *cmp.Or(o.Playback, &Playback{})
		switch {
		case (o.Playback == nil) != (p.playback == nil):
			return nil, errors.New("playback cannot be switched on or off while the tap runs: restart it")
		case playback.Wait < 0:
			return nil, errors.New("playback_wait cannot be negative")
		}
		o = Options{Prod: o.Prod, Routes: o.Routes, ClientFrom: o.ClientFrom, KeepForwardedFor: o.KeepForwardedFor}
		c, err := p.configureRelay(o, old, "to", service)
		if err != nil {
			return nil, err
		}
		c.tap = &tap.Handler{Server: c.server, To: c.prod, Calls: p.calls, Recorder: p.recorder, BadRefLog: badRefLog, Player: p.playback, Playback: playback}
		c.handler = c.tap
		return c, nil
	}
	if err := p.start(o); err != nil {
		return nil, err
	}
	return p, nil
}

// ServePlayback answers a call of the test path with what production's matching call got from
// ServeHTTP. It never forwards a write. Serve runs it on ServeOptions.Playback.
func (p *Proxy) ServePlayback(w http.ResponseWriter, r *http.Request) {
	if p.playback == nil {
		http.Error(w, "darkfork: playback needs a tap with Options.Playback", http.StatusNotImplemented)
		return
	}
	p.config.Load().tap.ServePlayback(w, r)
}
