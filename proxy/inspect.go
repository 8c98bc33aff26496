package proxy

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
)

// An Inspection is what a Proxy would make of a request.
type Inspection struct {
	Client string // the real id, or empty if the request has none
	Read   bool   // it is free of side effects
	Forked bool   // it may reach the test path
}

// Inspector returns a function that inspects a request with the given body, by
// o's Routes, ClientFrom and ForkWrites. It sends nothing, and needs no other option.
func Inspector(o Options) (func(r *http.Request, body []byte) Inspection, error) {
	p := &Proxy{limits: newLimits(0, 0)}
	if err := p.setRouting(o); err != nil {
		return nil, err
	}
	return func(r *http.Request, body []byte) Inspection {
		x := p.newExchange(r, true)
		x.requestBody.Data = body
		x.pair.Client = p.client.read(x)
		return Inspection{Client: x.pair.Client, Read: x.read, Forked: p.mayFork(x)}
	}, nil
}

// setRouting takes the options that say whose a request is, and where it may go.
func (p *Proxy) setRouting(o Options) (err error) {
	if p.readsOnly, p.maxBody = !o.ForkWrites, payload.DefaultMaxBody; o.Recorder != nil {
		p.maxBody = o.Recorder.MaxBody()
	}
	if p.routes, err = compileRoutes(o.Routes); err != nil {
		return err
	}
	if p.client, err = clientSource(cmp.Or(o.ClientFrom, "header:"+propagation.ClientHeader), p.routes); err != nil {
		return fmt.Errorf("client_from: %w", err)
	}
	return nil
}
