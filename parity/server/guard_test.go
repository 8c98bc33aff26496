package server_test

import (
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/server"
)

const tryRoute = "/api/v1/try?rule=%7Bpath:+$.total,+ignore:+true%7D"

var (
	everyRoute = []string{"/", "/page/clients", "/api/v1/report", "/api/v1/runs", "/api/v1/status", tryRoute, "/metrics"}
	noMetrics  = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
)

// A publicListener is on loopback, and claims to be on every address.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 9920} }

func password(text string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+text))
}

// expectStatus checks the status of each route, and that a refusal is JSON.
func (s site) expectStatus(routes []string, want int, header ...string) {
	s.t.Helper()
	for _, route := range routes {
		if r := s.get(route, header...); r.status != want || want >= 400 && r.field("error").Str == "" {
			s.t.Errorf("%s with %q: got %d %.200s, want %d", route, header, r.status, r.body, want)
		}
	}
}

func TestLoopbackAnswersOnlyToItsOwnHost(t *testing.T) {
	s := startSite(t, threeClients, server.Options{Metrics: noMetrics})
	for _, host := range []string{"localhost:9920", "LocalHost", "127.0.0.1:1", "[::1]:9920", "[::1]"} {
		s.expectStatus(everyRoute, http.StatusOK, "Host: "+host)
	}
	for _, host := range []string{"site.example", "localhost.site.example:9920", "127.0.0.1.site.example", "192.0.2.1:9920"} {
		s.expectStatus(everyRoute, http.StatusForbidden, "Host: "+host, "X-Forwarded-Host: localhost")
	}
}

func TestAnotherAddressNeedsAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", ""} {
		if _, err := server.Listen(address, ""); !errors.Is(err, server.ErrNeedsToken) {
			t.Errorf("%q: got %v", address, err)
		}
	}
	err := server.Serve(t.Context(), publicListener{must(server.Listen("localhost:0", ""))}, must(lake.Open(t.TempDir())), server.Options{})
	if !errors.Is(err, server.ErrNeedsToken) {
		t.Errorf("got %v", err)
	}
}

func TestATokenGuardsEveryRoute(t *testing.T) {
	o := server.Options{Token: "open:sesame", Metrics: noMetrics}
	listener := must(server.Listen("127.0.0.1:0", ""))
	public := startSiteOn(t, publicListener{listener}, threeClients, o)
	public.url = "http://" + listener.Addr().String()
	local := startSite(t, threeClients, o)
	for _, s := range []site{public, local} {
		for _, wrong := range []string{"Accept: */*", "Authorization: Bearer open", "Authorization: Bearer ", "Authorization: open:sesame", password(""), password("open:sesame!")} {
			s.expectStatus(append(everyRoute, "/nothing", "/?token=open:sesame"), http.StatusUnauthorized, wrong)
		}
		s.expectStatus(everyRoute, http.StatusOK, "Authorization: Bearer open:sesame")
		s.expectStatus(everyRoute, http.StatusOK, password("open:sesame"), "X-Requested-With: the page")
		// Another site's image would come so over plain HTTP.
		s.expectStatus([]string{tryRoute}, http.StatusForbidden, password("open:sesame"))
		if got := s.get("/").header.Get("WWW-Authenticate"); !strings.HasPrefix(got, "Basic ") {
			t.Errorf("a browser would not ask for the token on %q", got)
		}
	}
	public.expectStatus(everyRoute, http.StatusOK, "Authorization: Bearer open:sesame", "Host: reports.example")
	local.expectStatus(everyRoute, http.StatusForbidden, "Authorization: Bearer open:sesame", "Host: reports.example")
}

func TestAnotherSiteMayOnlyLink(t *testing.T) {
	s := startSite(t, threeClients, server.Options{Metrics: noMetrics})
	for _, foreign := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://site.example", "Origin: null"} {
		s.expectStatus(everyRoute, http.StatusForbidden, foreign)
	}
	for _, own := range []string{"Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none", "Origin: " + s.url} {
		s.expectStatus(everyRoute, http.StatusOK, own)
	}
	link := []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}
	s.expectStatus([]string{"/", "/api/v1/report"}, http.StatusOK, link...)
	s.expectStatus([]string{tryRoute, "/page/try"}, http.StatusForbidden, link...)
}

func TestEveryRouteOnlyReadsAndIsInert(t *testing.T) {
	s := startSite(t, threeClients, server.Options{Metrics: noMetrics})
	for _, route := range append(everyRoute, "/api/v1/report?format=html", "/api/v1/report?format=junit", "/nothing") {
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions} {
			if r := s.send(method, route); r.status != http.StatusMethodNotAllowed || r.header.Get("Allow") != "GET, HEAD" {
				t.Errorf("%s %s: got %d", method, route, r.status)
			}
		}
		r := s.get(route)
		if head := s.send(http.MethodHead, route); head.status != r.status || head.header.Get("Content-Type") != r.header.Get("Content-Type") {
			t.Errorf("%s: HEAD gives %d %v, and GET %d %v", route, head.status, head.header, r.status, r.header)
		}
		policy := r.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", route, policy)
		}
		for name, want := range map[string]string{
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store", "Access-Control-Allow-Origin": "",
		} {
			if got := r.header.Get(name); got != want {
				t.Errorf("%s has %s: %q", route, name, got)
			}
		}
	}
}
