package proxy

import (
	"crypto/subtle"
	"net"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

// endToEnd copies the headers of r that every leg gets, with its Host.
func endToEnd(r *http.Request) http.Header {
	h := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header {
		if !propagation.IsDarkforkHeader(name) {
			h[name] = values
		}
	}
	hop.Remove(h)
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		h["Te"] = []string{"trailers"} // trailers do pass, and gRPC insists on hearing so
	}
	if r.Host != "" {
		h["Host"] = []string{r.Host}
	}
	return h
}

// nameLeg tells a leg's service which pair it serves. A tap makes no pairs, and
// passes on what it was told.
func (x *exchange) nameLeg(l *leg, h http.Header) {
	if x.proxy.isTap() {
		for _, name := range [...]string{propagation.PairHeader, propagation.LegHeader} {
			if values := x.in.Header[name]; values != nil {
				h[name] = values
			}
		}
		return
	}
	if x.proxy.baggage {
		propagation.DropBaggage(h)
	}
	if x.forked && !x.prodOnly {
		mark := propagation.LegRef{Pair: x.pair.ID, Leg: l.name}
		if mark.Set(h); x.proxy.baggage {
			mark.AddBaggage(h)
		}
	}
}

func (p *Proxy) holdsToken(r *http.Request) bool {
	return p.adminToken != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get(replayapi.TokenHeader)), []byte(p.adminToken)) == 1
}

func peer(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
