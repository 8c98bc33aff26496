// Package upstream sends requests to the service at the end of a leg. It holds the leg's
// connections, decides what may be sent again, and has the breaker.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

// Options describe the service at the end of a leg.
type Options struct {
	// URL is http://, https:// (HTTP/2 if the service offers it) or h2c:// (HTTP/2
	// without TLS). An http:// leg speaks HTTP/2 for gRPC. Its path, if any, goes before each request's.
	URL string
	// Headers replace the client's on this leg, and an empty value removes one.
	// Without its Host, a request carries the URL's.
	Headers map[string]string
	// TLS holds a private CA or a client certificate. Nil means the system's roots.
	TLS *tls.Config
	// HTTP1Only keeps an http:// or https:// leg from using HTTP/2.
	HTTP1Only bool
	// IdleTimeout is the longest that an idle connection is kept. Zero means 4 s.
	IdleTimeout time.Duration
	// MaxAge is the longest that a connection gets new requests, so that a changed
	// DNS name is followed. Zero means 30 s.
	MaxAge time.Duration
}

// Shared is what all the upstreams of one proxy have in common.
type Shared struct {
	Files    *openfiles.Guard
	Observer *observe.Observer
	Logger   *slog.Logger
	Resolver Resolver
}

// An Upstream is the service at the end of a leg. Requests reach it through an Attempt.
type Upstream struct {
	Name     string // as metrics and the config have it: prod
	Title    string // as the log has it: production
	Observed *observe.Leg

	options Options
	endpoint
	headers     map[string]string // by canonical name
	sent        *capture.Sent
	connections *connections
	relayed     atomic.Int64 // the Attempts between Begin and End
}

// New returns an Upstream whose answers clients get. An empty title means the URL's host. It
// connects to nothing yet.
func New(name, title string, o Options, shared Shared) (*Upstream, error) {
	u, err := parse(name, o)
	if err != nil {
		return nil, err
	}
	u.Title, u.Observed = cmp.Or(title, u.host), shared.Observer.Leg(name, u.Address())
	u.connections = newConnections(u, shared.Files.Dial, connectionLimits{maxHeader: maxProdHeader})
	return u, nil
}

func parse(name string, o Options) (*Upstream, error) {
	e, err := parseEndpoint(o.URL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if o.IdleTimeout < 0 || o.MaxAge < 0 {
		return nil, errors.New(name + ": idle_timeout and max_age cannot be negative")
	}
	u := &Upstream{Name: name, options: o, endpoint: e, headers: map[string]string{}}
	u.options.Headers = maps.Clone(o.Headers)
	for header, value := range o.Headers {
		header = http.CanonicalHeaderKey(header)
		switch {
		case !httpguts.ValidHeaderFieldName(header):
			return nil, fmt.Errorf("%s: %q is not a header's name: use letters, digits and dashes", name, header)
		case !httpguts.ValidHeaderFieldValue(value) || header == "Host" && !httpguts.ValidHostHeader(value):
			return nil, fmt.Errorf("%s: the value for %s cannot stand in that header: remove line breaks and the like", name, header)
		case header == "Content-Length" || header != "Proxy-Authorization" && hop.Is(header):
			return nil, fmt.Errorf("%s: %s belongs to the connection, and cannot be set: remove it", name, header)
		}
		u.headers[header] = value
	}
	u.sent = &capture.Sent{To: u.baseURL, Settings: u.headers}
	if u.h2c {
		u.sent.To = "h2c://" + u.host + u.basePath
	}
	return u, nil
}

// Has reports whether u is what o describes, so that a reload can keep u and its connections.
func (u *Upstream) Has(o Options) bool {
	old := u.options
	return o.URL == old.URL && maps.Equal(o.Headers, old.Headers) && (o.TLS == old.TLS || u.scheme != "https") &&
		o.HTTP1Only == old.HTTP1Only && o.IdleTimeout == old.IdleTimeout && o.MaxAge == old.MaxAge
}

// SameAs reports whether u and other send a request to the same URL, with the same headers.
func (u *Upstream) SameAs(other *Upstream) bool {
	return u.Address() == other.Address() && u.basePath == other.basePath && maps.Equal(u.headers, other.headers)
}

// Header returns what the leg's options set a header to, if they do. name is canonical.
func (u *Upstream) Header(name string) (value string, set bool) {
	value, set = u.headers[name]
	return value, set
}

// Own returns the addresses that the service may take for its own: the leg's URL, and the Host that
// its options set, if any.
func (u *Upstream) Own() (url, host string) { return u.baseURL, u.headers["Host"] }

// Sent says where the leg's requests go, and what its options change in them. The caller must not modify it.
func (u *Upstream) Sent() *capture.Sent { return u.sent }

// NewRequest returns a request with no body for target, a path and a query. It takes over h,
// and applies the leg's own headers to it and to host. An empty host means the URL's.
func (u *Upstream) NewRequest(ctx context.Context, method, host, target string, h http.Header) *http.Request {
	for name, value := range u.headers {
		switch {
		case name == "Host":
			host = value
		case value == "":
			delete(h, name)
		default:
			h[name] = []string{value}
		}
	}
	if _, sent := h["User-Agent"]; !sent {
		h["User-Agent"] = []string{""} // or the transport would add its own
	}
	r := http.Request{Method: method, URL: u.url(target), Host: host, Header: h}
	return r.WithContext(ctx)
}

// CloseIdle closes the connections that are not in use. The others close once they have been
// idle for the IdleTimeout.
func (u *Upstream) CloseIdle() { u.connections.closeIdle() }
