package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/propagation"
)

// This file finds out whether a shadow leg leads to production: to its address, or back to a
// proxy in front of it. Production would then do each write twice, and be compared with itself.

var (
	errSameAsProd = errors.New("it has production's address")
	errLeadsBack  = errors.New("something sends its requests back to this proxy, or to one with the same legs")
)

// checkNotProd returns errSameAsProd if a request must not be sent. clientHost is the Host that
// the client sent, and host is the leg's, or "" for its URL's.
//
// At production's address, only another Host can stand for another service. Another path or
// header is enough for a read, but the service behind it probably has production's data.
func (s *Shadow) checkNotProd(ctx context.Context, clientHost, host string, write, sameTarget bool) error {
	prod := s.options.Prod
	if s.options.MayBeProd || s.port != prod.port || s.hasOwnHost(clientHost, host) {
		return nil
	}
	if !write && (!sameTarget || s.basePath != prod.basePath || s.hasOwnHeaders()) {
		return nil
	}
	return s.overlap.check(ctx, &s.endpoint, &prod.endpoint)
}

// hasOwnHost reports whether an ingress could tell the leg's request from production's.
func (s *Shadow) hasOwnHost(clientHost, host string) bool {
	prod := s.options.Prod
	prodHost, set := prod.headers["Host"]
	if !set {
		prodHost = clientHost
	}
	if plainName(cmp.Or(host, s.host)) == plainName(cmp.Or(prodHost, prod.host)) {
		return false
	}
	if s.headers["Host"] != "" {
		return true
	}
	// The Host is the URL's by default. That tells the legs apart only if both go by names, and
	// one is not short for the other, as shop is for shop.default.svc. Otherwise the name is more
	// likely production's own machine.
	a, b := plainName(s.hostname)+".", plainName(prod.hostname)+"."
	return s.isNamed() && prod.isNamed() && !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a)
}

// hasOwnHeaders reports whether the leg sets a header by which a router could tell it from
// production's. Credentials do not count.
func (s *Shadow) hasOwnHeaders() bool {
	own := maps.Clone(s.headers)
	maps.DeleteFunc(own, func(name, value string) bool {
		return name == "Host" || name == "Authorization" || name == "Cookie" || value == s.options.Prod.headers[name]
	})
	return len(own) > 0
}

// plainName returns a host without its port, its capitals and its final dot.
func plainName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// isNamed reports whether the URL has a name other than localhost.
func (e *endpoint) isNamed() bool { return !e.isIP && !e.isLocalhost }

// overlapTTL is how long the result of looking up both legs is kept.
const overlapTTL = 5 * time.Second

// An overlap caches whether two endpoints have an IP address in common.
type overlap struct {
	resolver Resolver
	last     atomic.Pointer[overlapResult]
}

// A Resolver looks up names, as a net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

type overlapResult struct {
	err error // errSameAsProd, or nil
	at  time.Time
}

// check returns errSameAsProd if a and b overlap. If a name cannot be looked up, the last result
// stands. With none, it returns the lookup's error.
func (o *overlap) check(ctx context.Context, a, b *endpoint) error {
	last := o.last.Load()
	if last != nil && time.Since(last.at) < overlapTTL {
		return last.err
	}
	ofA, errA := o.lookUp(ctx, a)
	ofB, errB := o.lookUp(ctx, b)
	result := &overlapResult{at: time.Now()}
	switch err := cmp.Or(errA, errB); {
	case err != nil && last == nil:
		return err
	case err != nil:
		result.err = last.err
	case slices.ContainsFunc(ofA, func(ip netip.Addr) bool { return slices.Contains(ofB, ip) }):
		result.err = errSameAsProd
	}
	o.last.Store(result)
	return result.err
}

// thisMachine stands for all the addresses at which one server of this machine may listen.
var thisMachine = netip.IPv4Unspecified()

// lookUp returns the endpoint's IP addresses, with thisMachine for those of this machine. A URL
// that spells out another loopback address than the usual one means a server of its own.
func (o *overlap) lookUp(ctx context.Context, e *endpoint) ([]netip.Addr, error) {
	ips, err := o.resolver.LookupNetIP(ctx, "ip", e.hostname)
	own, _ := net.InterfaceAddrs() // without them, loopback is still known
	for i, ip := range ips {
		ips[i] = ip.Unmap().WithZone("")
		isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
		if isOwn || ips[i].IsUnspecified() || ip.IsLoopback() && (!e.isIP || ips[i].Is6() || ips[i].String() == "127.0.0.1") {
			ips[i] = thisMachine
		}
	}
	return ips, err
}

// LeadsTo reports whether the leg plainly connects to a listener of this process.
func (e *endpoint) LeadsTo(listener net.Addr) bool {
	own, isTCP := listener.(*net.TCPAddr)
	if !isTCP || e.port != own.Port {
		return false
	}
	ip := e.ip()
	return ip.Equal(own.IP) || own.IP.IsUnspecified() && ip.IsLoopback()
}

// ip returns the URL's IP address, or nil if it has a name other than localhost.
func (e *endpoint) ip() net.IP {
	if e.isLocalhost {
		return net.IPv4(127, 0, 0, 1)
	}
	return net.ParseIP(e.hostname)
}

var processID = rand.Text()

// viaMark is the same in all the proxies of a fleet, since a load balancer may send a leg back to
// any of them. But the sidecars of unrelated services have the same loopback URLs, so the mark of
// such a leg is this process's own.
func viaMark(prod, shadow *Upstream) string {
	text := prod.BaseURL() + " " + shadow.BaseURL()
	if shadow.ip().IsLoopback() {
		text += processID
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// SentBy reports whether h has the mark of the requests that s sends.
func (s *Shadow) SentBy(h http.Header) bool {
	return slices.Contains(h[propagation.ViaHeader], s.via[0])
}

// RefuseLoop answers a request that s sent, and that has come back to the proxy.
func (s *Shadow) RefuseLoop(w http.ResponseWriter) {
	w.Header()[propagation.ViaHeader] = slices.Clone(s.via)
	http.Error(w, "darkfork: the "+s.Name+" URL leads back to the proxy", http.StatusLoopDetected)
}
