package proxy

import (
	"crypto/subtle"
	"net"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/proxy/internal/hop"
	"github.com/darkfork/darkfork/proxy/internal/via"
)

const legHeader = via.Prefix + "Leg"

// endToEnd copies the headers of r that every leg gets, with its Host.
func endToEnd(r *http.Request) http.Header {
	h := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header {
		if !via.IsOwn(name) {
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

func (p *Proxy) holdsToken(r *http.Request) bool {
	return p.adminToken != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get(via.Token)), []byte(p.adminToken)) == 1
}

func peer(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// upgrade returns the protocol that a request asks to switch to. An offer of h2c
// is declined: Java's client makes it on every plain request, and none would be
// forked.
func upgrade(h http.Header) string {
	if !httpguts.HeaderValuesContainsToken(h["Connection"], "Upgrade") || httpguts.HeaderValuesContainsToken(h["Upgrade"], "h2c") {
		return ""
	}
	return h.Get("Upgrade")
}

func asksForEvents(h http.Header) bool { return slices.ContainsFunc(h["Accept"], namesEvents) }
func isEventStream(h http.Header) bool { return namesEvents(h.Get("Content-Type")) }

func namesEvents(value string) bool {
	return strings.Contains(strings.ToLower(value), "text/event-stream")
}
