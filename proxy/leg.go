package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy/internal/http1"
)

// An Upstream is the service at the end of a leg.
type Upstream struct {
	// URL is http://, https:// (HTTP/2 if the service offers it) or h2c:// (HTTP/2
	// without TLS). Its path, if any, goes before each request's.
	URL string
	// Headers replace the client's on this leg, and an empty value removes one.
	// Without its Host, a request carries the URL's.
	Headers map[string]string
	// TLS holds an own CA or a client certificate. Nil means the system's roots.
	TLS *tls.Config
	// HTTP1Only keeps an https:// leg from using HTTP/2.
	HTTP1Only bool
	// IdleTimeout is how long a connection is kept for reuse. It should be under
	// the service's own keep-alive, since a write that meets a closing connection
	// fails and cannot be sent again. Zero means 4 s.
	IdleTimeout time.Duration
}

const (
	connectTimeout = 10 * time.Second
	maxIdleConns   = 1024
	// maxShadowHeader bounds the head of a test or control answer, which is in
	// memory before it can be counted.
	maxShadowHeader = 256 << 10
	maxProdHeader   = 10 << 20 // as http.Transport has it
)

var dialer = net.Dialer{Timeout: connectTimeout}

type leg struct {
	name     string
	scheme   string
	h2c      bool
	host     string
	basePath string
	headers  map[string]string

	plain     *http1.Client // for HTTP/1.1 without TLS; if it is set, transport is idle
	transport *http.Transport
	upgrades  *http.Transport // production's only: HTTP/2 cannot switch protocols

	breaker     *gobreaker.TwoStepCircuitBreaker[struct{}] // the shadows' only
	unreachable *logs.Throttle

	attributes []attribute.KeyValue
	failures   failures
}

func newLegs(o Options) (prod *leg, shadows []*leg, err error) {
	if prod, err = newAnsweringLeg("prod", o.Prod); err != nil {
		return nil, nil, err
	}
	upstreams := []Upstream{o.Test}
	if o.Control.URL != "" {
		upstreams = append(upstreams, o.Control)
	}
	if o.MaxLegs < len(upstreams) {
		return nil, nil, errors.New("max_legs leaves no room for the control leg: make it at least 2")
	}
	for i, upstream := range upstreams {
		l, err := newLeg([]string{"test", "control"}[i], upstream)
		if err != nil {
			return nil, nil, err
		}
		l.breaker, l.unreachable, l.failures = newBreaker(l.name, o), logs.NewThrottle(o.Logger), newFailures(capture.BreakerOpen)
		// A dial outlives the leg that began it, so it needs a bound of its own.
		l.transport.MaxConnsPerHost, l.transport.MaxResponseHeaderBytes = o.MaxLegs, maxShadowHeader
		if l.plain != nil {
			l.plain.MaxHeaderBytes, l.plain.MaxIdle = maxShadowHeader, min(maxIdleConns, o.MaxLegs)
		}
		shadows = append(shadows, l)
	}
	return prod, shadows, nil
}

// newAnsweringLeg is for the leg whose answer the client gets.
func newAnsweringLeg(name string, upstream Upstream) (*leg, error) {
	l, err := newLeg(name, upstream)
	if err == nil {
		l.failures, l.upgrades = newFailures(), newTransport(upstream, func(p *http.Protocols) { p.SetHTTP1(true) })
	}
	return l, err
}

func newLeg(name string, upstream Upstream) (*leg, error) {
	u, err := parseUpstream(upstream.URL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l := &leg{name: name, scheme: u.Scheme, host: u.Host, basePath: strings.TrimRight(u.EscapedPath(), "/"), headers: map[string]string{}}
	if l.h2c = u.Scheme == "h2c"; l.h2c {
		l.scheme = "http"
	}
	l.attributes = l.describe()
	for header, value := range upstream.Headers {
		header = http.CanonicalHeaderKey(header)
		switch {
		case !httpguts.ValidHeaderFieldName(header):
			return nil, fmt.Errorf("%s: %q is not a header's name: use letters, digits and dashes", name, header)
		case !httpguts.ValidHeaderFieldValue(value) || header == "Host" && !httpguts.ValidHostHeader(value):
			return nil, fmt.Errorf("%s: the value for %s cannot stand in that header: remove line breaks and the like", name, header)
		case header == "Content-Length" || header != "Proxy-Authorization" && hop.Is(header):
			return nil, fmt.Errorf("%s: %s belongs to the connection, and cannot be set: remove it", name, header)
		}
		l.headers[header] = value
	}
	l.transport = newTransport(upstream, func(p *http.Protocols) {
		p.SetHTTP1(!l.h2c)
		p.SetHTTP2(l.scheme == "https" && !upstream.HTTP1Only)
		p.SetUnencryptedHTTP2(l.h2c)
	})
	if u.Scheme == "http" && http1.Supported {
		l.plain = &http1.Client{
			Dial:        func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", l.address()) },
			IdleTimeout: l.transport.IdleConnTimeout, MaxIdle: maxIdleConns, MaxHeaderBytes: maxProdHeader, WriteErrorGrace: answerGrace,
		}
	}
	return l, nil
}

func parseUpstream(text string) (*url.URL, error) {
	const example = "http://127.0.0.1:8000"
	u, err := url.Parse(text)
	switch {
	case text == "":
		return nil, errors.New("no URL is set: give one such as " + example)
	case strings.Contains(text, "@") && (err != nil || u.User != nil || u.Host == ""):
		return nil, errors.New("the URL holds credentials: remove them, and set an Authorization header for the leg from a variable")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "h2c":
		return nil, fmt.Errorf("%q is not a service's URL: write one such as %s (or https://, h2c://)", text, example)
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the URL has a query or a fragment: keep only the host and any base path")
	}
	if _, err := net.LookupPort("tcp", u.Port()); err != nil {
		return nil, fmt.Errorf("%q has no valid port: write one such as %s", text, example)
	}
	return u, nil
}

func newTransport(upstream Upstream, choose func(*http.Protocols)) *http.Transport {
	t := &http.Transport{
		Proxy:               limitResends,
		DialContext:         dialService,
		TLSClientConfig:     upstream.TLS.Clone(),
		TLSHandshakeTimeout: connectTimeout,
		DisableCompression:  true,
		MaxIdleConnsPerHost: maxIdleConns,
		IdleConnTimeout:     cmp.Or(upstream.IdleTimeout, 4*time.Second),
		Protocols:           new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			// Pings find a dead connection, which would swallow every request. gRPC
			// servers hang up on more than one in five minutes.
			SendPingTimeout: 6 * time.Minute,
			// This is what a client that reads slowly costs; the default is 4 MiB.
			MaxReceiveBufferPerStream: 256 << 10,
		},
	}
	choose(t.Protocols)
	return t
}

func (l *leg) closeIdle() {
	l.transport.CloseIdleConnections()
	if l.plain != nil {
		l.plain.CloseIdle()
	}
	if l.upgrades != nil {
		l.upgrades.CloseIdleConnections()
	}
}

// address is where the leg connects to.
func (l *leg) address() string {
	u := url.URL{Host: l.host}
	host := u.Hostname()
	if ascii, err := idna.Lookup.ToASCII(host); err == nil { // it refuses IPv6, and underscores
		host = ascii
	}
	return net.JoinHostPort(host, cmp.Or(u.Port(), l.scheme))
}

// leadsTo reports whether the leg plainly connects to a listener of this process.
func (l *leg) leadsTo(listener net.Addr) bool {
	own, isTCP := listener.(*net.TCPAddr)
	host, service, _ := net.SplitHostPort(l.address())
	if port, _ := net.LookupPort("tcp", service); !isTCP || port != own.Port {
		return false
	}
	ip := net.ParseIP(strings.Replace(host, "localhost", "127.0.0.1", 1))
	return ip.Equal(own.IP) || own.IP.IsUnspecified() && ip.IsLoopback()
}

// request is what the client sent, as it goes down o's leg, less its body's bytes.
func (x *exchange) request(ctx context.Context, o observation, target string) *http.Request {
	l, h := o.leg, make(http.Header, len(x.pair.Request.Header)+4)
	maps.Copy(h, x.pair.Request.Header)
	if x.peer != "" {
		h["X-Forwarded-For"] = []string{strings.Join(append(slices.Clip(h["X-Forwarded-For"]), x.peer), ", ")}
	}
	x.passOn(o.span, h)
	x.nameLeg(l, h)
	if x.upgrade != "" {
		h["Connection"], h["Upgrade"] = []string{"Upgrade"}, []string{x.upgrade}
	}
	for name, value := range l.headers {
		if h[name] = []string{value}; value == "" {
			delete(h, name)
		}
	}
	if _, sent := h["User-Agent"]; !sent {
		h["User-Agent"] = []string{""} // or the transport would add its own
	}
	r := http.Request{Method: x.pair.Request.Method, URL: l.url(target), Host: h.Get("Host"), Header: h}
	delete(h, "Host")
	if x.upload != nil {
		r.ContentLength, r.Trailer = x.upload.length, x.upload.trailer
	}
	return r.WithContext(ctx)
}
