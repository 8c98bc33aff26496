package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/darkfork/darkfork/internal/rest"
)

// ErrNeedsToken is the error for an address other than loopback with no token.
var ErrNeedsToken = errors.New("other machines could read the report there, so it needs a token")

const (
	noFraming = "frame-ancestors 'none'"
	// dataPolicy is the content security policy of all but the page.
	dataPolicy = "default-src 'none'; base-uri 'none'; form-action 'none'"
)

var safetyHeaders = map[string]string{
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// setPolicy sets an answer's content security policy, and adds that no page may frame it.
func setPolicy(w http.ResponseWriter, policy string) {
	w.Header().Set("Content-Security-Policy", policy+"; "+noFraming)
}

func isLoopback(address net.Addr) bool {
	parsed, err := netip.ParseAddrPort(address.String())
	return err == nil && parsed.Addr().IsLoopback()
}

func checkAddress(address net.Addr, token string) error {
	if token == "" && !isLoopback(address) {
		return ErrNeedsToken
	}
	return nil
}

// A guard stands before every route.
type guard struct {
	token    string
	loopback bool
	next     http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w = newDeadlineWriter(w)
	for name, value := range safetyHeaders {
		w.Header().Set(name, value)
	}
	if !isLoopbackHost(r.Host) && r.Header.Get("Sec-Fetch-Site") == "" {
		w.Header().Del("Cross-Origin-Opener-Policy") // on plain http from another machine, a browser ignores it and logs an error
	}
	setPolicy(w, dataPolicy)
	if err := g.check(w.Header(), r); err != nil {
		writeError(w, err)
		return
	}
	g.next.ServeHTTP(w, r)
}

func (g guard) check(answer http.Header, r *http.Request) error {
	switch {
	// A site can point its own name at loopback, and a browser then takes this server for that site.
	// On other addresses the server cannot know its names, and the token keeps such a site out.
	case g.loopback && !isLoopbackHost(r.Host):
		return rest.Errorf(http.StatusForbidden, "this server answers only to its own Host: use localhost, 127.0.0.1 or [::1]")
	case isCrossSite(r) && !opensTab(r):
		return rest.Errorf(http.StatusForbidden, "another site's page may link to the report, but not call it")
	case g.token != "" && !hasToken(r, g.token):
		answer["Www-Authenticate"] = []string{`Basic realm="darkfork: the token is the password", charset="UTF-8"`, "Bearer"}
		return rest.Errorf(http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN, or in a browser as the password, with any user name")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		answer.Set("Allow", "GET, HEAD")
		return rest.Errorf(http.StatusMethodNotAllowed, "this server only reads: use GET or HEAD")
	}
	return nil
}

// isLoopbackHost takes any port, since a tunnel may have another than the server's.
func isLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	ip, err := netip.ParseAddr(name)
	return err == nil && ip.IsLoopback() || strings.EqualFold(name, "localhost")
}

// isCrossSite reports whether a browser says that another origin's page made r.
func isCrossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

func opensTab(r *http.Request) bool { return r.Header.Get("Sec-Fetch-Dest") == "document" }

// hasToken takes the token as a bearer's, or as the password that a browser asks for. So it is
// never in an address, and never in a cookie, which the host's other ports would get too.
func hasToken(r *http.Request, token string) bool {
	if _, password, isBasic := r.BasicAuth(); isBasic {
		sent, want := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(token))
		return subtle.ConstantTimeCompare(sent[:], want[:]) == 1
	}
	return rest.HasToken(r, token)
}
