package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
)

func TestATestLegAtProductionsAddressIsNotSent(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"127.0.0.1", "localhost"} {
		f := newFixture(t, func(f *fixture) {
			f.options.Test.URL = strings.Replace(f.options.Prod.URL, "127.0.0.1", host, 1)
			f.options.BreakerFailures = 1
		})
		eventually(t, "the start's log says so", func() bool { return f.log.has("the test URL leads to production") })
		for _, line := range []string{"POST /debit", "GET /balance", "DELETE /account"} {
			equal(t, "the answer", f.ask(line, "").body, "prod")
			equal(t, line+" at "+host, f.outcome(), "200 same_as_prod")
		}
		equal(t, "requests at production", len(f.prod.arrivals), 3)
	}
}

func TestAnotherPathAtProductionsAddressGetsOnlyReads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Test.URL = f.options.Prod.URL + "/v2" })
	eventually(t, "the start's log says so", func() bool { return f.log.has("has production's address, so it gets only reads") })
	f.ask("GET /balance", "")
	equal(t, "a read", f.outcome(), "200 200")
	f.ask("POST /debit", "")
	equal(t, "a write", f.outcome(), "200 same_as_prod")
}

func TestTheControlMayBeProductionItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Control = f.options.Prod })
	f.ask("GET /a", "")
	equal(t, "the control leg", f.pair().Get("control.status").Int(), 200)
}

// ingress sends the Host shop.test to one URL, and any other to a second. It returns its own.
func ingress(t *testing.T, shop, other string) string {
	s := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		to := other
		if r.In.Host == "shop.test" {
			to = shop
		}
		r.SetURL(must(url.Parse(to)))
		r.Out.Host, r.Out.Header["X-Forwarded-Host"] = r.In.Host, r.In.Header["X-Forwarded-Host"]
	}})
	t.Cleanup(s.Close)
	return s.URL
}

func TestAnIngressGetsTheTestURLsHost(t *testing.T) {
	t.Parallel()
	var staging string
	f := newFixture(t, func(f *fixture) {
		address := strings.TrimPrefix(ingress(t, f.options.Prod.URL, f.options.Test.URL), "http://")
		staging = strings.Replace(address, "127.0.0.1", "staging.test", 1)
		f.options.Test.URL = "http://" + staging
		f.resolve(staging, address)
	})
	f.ask("POST /debit", "50")
	got := f.test.got(t)
	equal(t, "the test path's Host and X-Forwarded-Host", got.Host+" "+got.Header.Get("X-Forwarded-Host"), staging+" shop.test")
	equal(t, "the pair", f.outcome(), "200 200")
	got = f.prod.got(t)
	equal(t, "production's, and its other requests", fmt.Sprint(got.Host, got.Header["X-Forwarded-Host"], len(f.prod.arrivals)), "shop.test[] 0")

	f.ask("GET /a", "", "X-Forwarded-Host: www.shop.test")
	equal(t, "one that a load balancer has set", fmt.Sprint(f.test.got(t).Header["X-Forwarded-Host"]), "[www.shop.test]")
}

func TestALegThatALoadBalancerSendsBackIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		back := ingress(t, fmt.Sprint("http://", f.serve.Traffic.Addr()), f.options.Test.URL)
		f.options.Test.URL, f.options.Control.URL = back, back
	})
	equal(t, "the answer", f.ask("POST /debit", "50").body, "prod")
	equal(t, "a write", f.outcome(), "200 same_as_prod")
	f.ask("GET /balance", "")
	equal(t, "a read", f.pair().Get("[test.error,control.error]").Raw, `["same_as_prod","same_as_prod"]`)
	equal(t, "requests at production", len(f.prod.arrivals), 2)
	equal(t, "another proxy's leg is served", f.ask("GET /a", "", "X-Darkfork-Via: another", "X-Darkfork-Leg: test").body, "prod")

	f = newFixture(t)
	f.test.answers(http.StatusLoopDetected, "")
	f.ask("GET /a", "")
	equal(t, "the test path's own 508", f.outcome(), "200 508")
}
