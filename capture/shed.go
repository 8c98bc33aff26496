package capture

import (
	"net/http"
	"strings"
)

// shed returns what is kept of p when there is no room for it: enough to name its client and route.
func (p *Pair) shed() *Pair {
	bare := *p
	path, _, _ := strings.Cut(p.Request.URL, "?")
	bare.Request = Request{Method: p.Request.Method, URL: strings.Clone(path), Header: http.Header{}}
	for _, name := range [...]string{"Content-Type", "Connect-Protocol-Version"} { // they say that the path is a gRPC method
		if values := p.Request.Header[name]; values != nil {
			bare.Request.Header[name] = values
		}
	}
	bare.Prod, bare.Test, bare.Control = Leg{Failure: Shed}, Leg{Failure: Shed}, nil
	bare.Minted, bare.Sent = nil, [3]*Sent{}
	if p.Test.Failure == SameAsProd { // it decides the run's verdict
		bare.Test.Failure = SameAsProd
	}
	return &bare
}

func (p *Pair) isShed() bool { return p.Prod.Failure == Shed }
