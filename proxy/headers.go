package proxy

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/proxy/internal/via"
)

const legHeader = via.Prefix + "Leg"

var hopByHop = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

func removeHopByHop(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			h.Del(textproto.TrimString(name))
		}
	}
	for _, name := range hopByHop {
		delete(h, name)
	}
}

// ownHeader also takes X_Darkfork_Leg, which some servers read as X-Darkfork-Leg.
func ownHeader(name string) bool {
	return len(name) >= len(via.Prefix) && strings.EqualFold(strings.ReplaceAll(name[:len(via.Prefix)], "_", "-"), via.Prefix)
}

// endToEnd copies the headers of r that every leg gets, with its Host.
func endToEnd(r *http.Request) http.Header {
	h := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header {
		if !ownHeader(name) {
			h[name] = values
		}
	}
	removeHopByHop(h)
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
