package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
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

// A difference is what sets a leg's request apart from production's, other than its address.
type difference int

const (
	noDifference difference = iota
	// otherName and otherTarget may mean another service, or the same one with the same data.
	otherName   // its Host is its URL's, and production's URL has another name
	otherTarget // it has another path, or a header to route by
	// ownHost is a Host that the user has set. It is trusted to mean another service.
	ownHost
)

// differenceOf takes the Host that the client sent, and the leg's, which is "" for its URL's.
func (s *Shadow) differenceOf(clientHost, host string, sameTarget bool) difference {
	prod := s.options.Prod
	prodHost, set := prod.headers["Host"]
	if !set {
		prodHost = clientHost
	}
	sameHost := plainName(cmp.Or(host, s.host)) == plainName(cmp.Or(prodHost, prod.host))
	a, b := plainName(s.hostname)+".", plainName(prod.hostname)+"."
	switch {
	case !sameHost && s.headers["Host"] != "":
		return ownHost
	case !sameTarget || s.basePath != prod.basePath || s.hasOwnHeaders():
		return otherTarget
	case !sameHost && s.isNamed() && prod.isNamed() && !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a): // shop is short for shop.default.svc
		return otherName
	}
	return noDifference
}

// checkNotProd returns errSameAsProd if a request must not be sent. At production's address, a
// read needs some difference, and a write its own Host.
func (s *Shadow) checkNotProd(ctx context.Context, d difference, write bool) error {
	if d == ownHost || d != noDifference && !write {
		return nil
	}
	return s.checkAddress(ctx)
}

// mayShareAddress is false if the ports alone show that the leg does not have production's
// address. A server that has one of 80 and 443 usually has the other.
func (s *Shadow) mayShareAddress() bool {
	a, b := s.port, s.options.Prod.port
	return !s.options.MayBeProd && (a == b || min(a, b) == 80 && max(a, b) == 443)
}

// checkAddress returns errSameAsProd if the leg has production's address.
func (s *Shadow) checkAddress(ctx context.Context) error {
	prod := s.options.Prod
	switch {
	case !s.mayShareAddress():
		return nil
	case plainName(s.hostname) == plainName(prod.hostname): // two lookups of one name may differ
		return errSameAsProd
	}
	return s.overlap.check(ctx, &s.endpoint, &prod.endpoint)
}

// configuredDifference is the difference of a request that no route or client changes.
func (s *Shadow) configuredDifference() difference {
	return s.differenceOf("", s.headers["Host"], true)
}

// IsProd reports whether even a read would reach production. keepsHost is for a request that
// keeps the client's Host whatever the URL names, as one that a live canary moves does.
func (s *Shadow) IsProd(keepsHost bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	d := s.configuredDifference()
	return (d == noDifference || keepsHost && d == otherName) && errors.Is(s.checkAddress(ctx), errSameAsProd)
}

// CheckWrites returns an error if writes to test would be held back, since it leads to prod. It
// leaves any other mistake in them to New and NewShadow.
func CheckWrites(ctx context.Context, prod, test Options) error {
	p, errProd := parse("prod", prod)
	t, errTest := parse("test", test)
	if errProd == nil && errTest == nil {
		s := &Shadow{Upstream: t, options: ShadowOptions{Prod: p}, overlap: overlap{resolver: net.DefaultResolver}}
		if err := s.checkNotProd(ctx, s.configuredDifference(), true); errors.Is(err, errSameAsProd) {
			return fmt.Errorf("test: %w, which would get each write twice: give the new version's own address, or its own Host", err)
		}
	}
	return nil
}

// hasOwnHeaders reports whether the leg sets a header by which a router could tell it from
// production's. Credentials do not count.
func (s *Shadow) hasOwnHeaders() bool {
	for name, value := range s.headers {
		if name != "Host" && name != "Authorization" && name != "Cookie" && value != s.options.Prod.headers[name] {
			return true
		}
	}
	return false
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
