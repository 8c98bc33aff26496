package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// An endpoint is a leg's URL.
type endpoint struct {
	scheme   string // http or https
	h2c      bool
	host     string // as the URL spells it, with any port
	hostname string // in ASCII
	port     int
	basePath string
	baseURL  string

	isIP, isLocalhost bool
}

func parseEndpoint(text string) (endpoint, error) {
	const example = "http://127.0.0.1:8000"
	u, err := url.Parse(text)
	switch {
	case text == "":
		return endpoint{}, errors.New("no URL is set: give one such as " + example)
	case strings.Contains(text, "@") && (err != nil || u.User != nil || u.Host == ""):
		return endpoint{}, errors.New("the URL holds credentials: remove them, and set an Authorization header for the leg from a variable")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "h2c":
		return endpoint{}, fmt.Errorf("%q is not a service's URL: write one such as %s (or https://, h2c://)", text, example)
	case u.RawQuery != "" || u.Fragment != "":
		return endpoint{}, errors.New("the URL has a query or a fragment: keep only the host and any base path")
	}
	e := endpoint{scheme: u.Scheme, h2c: u.Scheme == "h2c", host: u.Host, hostname: u.Hostname(), basePath: strings.TrimRight(u.EscapedPath(), "/")}
	if e.h2c {
		e.scheme = "http"
	}
	e.baseURL = e.scheme + "://" + e.host + e.basePath
	if ascii, err := idna.Lookup.ToASCII(e.hostname); err == nil { // it refuses IPv6, and underscores
		e.hostname = ascii
	}
	_, err = netip.ParseAddr(e.hostname)
	e.isIP, e.isLocalhost = err == nil, plainName(e.hostname) == "localhost"
	e.port, err = net.LookupPort("tcp", cmp.Or(u.Port(), e.scheme))
	if err != nil {
		return endpoint{}, fmt.Errorf("%q has no valid port: write one such as %s", text, example)
	}
	return e, nil
}

// Host returns the URL's host, with its port if it has one.
func (e *endpoint) Host() string { return e.host }

// Address returns the host and port that the leg connects to.
func (e *endpoint) Address() string { return net.JoinHostPort(e.hostname, strconv.Itoa(e.port)) }

// BaseURL returns the URL that goes before each request's path.
func (e *endpoint) BaseURL() string { return e.baseURL }

// url makes the transport send target byte for byte, after any base path.
func (e *endpoint) url(target string) *url.URL {
	path, query, hasQuery := strings.Cut(target, "?")
	if path != "*" {
		path = e.basePath + path
	}
	u := &url.URL{Scheme: e.scheme, Host: e.host, RawQuery: query, ForceQuery: hasQuery}
	if !strings.HasPrefix(path, "//") {
		u.Opaque = path
		return u
	}
	// An opaque path that starts with // would go out as a host. RawPath is sent
	// as it is only if nothing in it needs escaping, so escape just that.
	var raw strings.Builder
	for i := range len(path) {
		if c := path[i : i+1]; strings.ContainsAny(c, "%/!$&'()*+,;=:@[]") {
			raw.WriteString(c)
		} else {
			raw.WriteString(url.PathEscape(c))
		}
	}
	u.RawPath, u.Path = raw.String(), path
	if plain, err := url.PathUnescape(path); err == nil {
		u.Path = plain
	}
	return u
}
