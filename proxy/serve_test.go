package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func (f *fixture) adminStatus(path string) int {
	res, err := ownClient.Get(fmt.Sprint("http://", f.serve.Admin.Addr(), path))
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

func TestStoppingFinishesRequestsAndLegs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.hangs()
	f.test.hangs()
	equal(t, "/readyz", f.adminStatus("/readyz"), 200)
	w := f.dial()
	w.start("GET /a")
	f.prod.got(t)

	f.signal()
	eventually(t, "it is unready", func() bool { return f.adminStatus("/readyz") == 503 })
	equal(t, "/healthz", f.adminStatus("/healthz"), 200)
	close(f.prod.release)
	got := w.reply("GET")
	equal(t, "the answer, and the end of its connection", fmt.Sprint(got.body, got.Close), "latetrue")
	close(f.test.release)
	f.stop()
	equal(t, "the test leg", f.outcome(), "200 200")
}

func TestRequestsThatArriveAfterTheSignalAreServed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) { f.serve.Drain = 5 * time.Second })
		f.signal()
		eventually(t, "it is unready", f.proxy.draining.Load)
		equal(t, "the answer", f.ask("GET /a", "").body, "prod")
		equal(t, "the pair", f.outcome(), "200 200")
	})
}

func TestStoppingIsBoundedAndLosesNoPair(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) { f.serve.StopTimeout, f.options.TestTimeout = 50*time.Millisecond, time.Hour })
		f.prod.hangs()
		f.test.hangs()
		f.dial().start("POST /a")
		f.prod.got(t)
		f.test.got(t)
		f.stop()
		equal(t, "the pair", f.outcome(), "canceled canceled")
	})
}

func TestAClosedProxyStillServesProduction(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	equal(t, "Close", f.proxy.Close(t.Context()), nil)
	equal(t, "the answer", f.ask("GET /a", "").body, "prod")
	equal(t, "not forked", f.options.Recorder.Tally().NotForked, 1)
}

func TestItWarnsAtStartAndServes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, deadTest)
	eventually(t, "it has warned", func() bool { return f.log.has("writes reach the test path") && f.log.has("the test path is down") })
	equal(t, "/readyz", f.adminStatus("/readyz"), 200)
	equal(t, "the answer", f.ask("GET /a", "").body, "prod")
}

func TestALegThatLeadsBackIsRefused(t *testing.T) {
	t.Parallel()
	traffic := listen()
	defer traffic.Close()
	o := newFixture(t).options
	o.Test.URL = strings.Replace(fmt.Sprint("http://", traffic.Addr()), "127.0.0.1", "localhost", 1)
	err := must(New(o)).Serve(t.Context(), ServeOptions{Traffic: traffic})
	equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "would loop"), true)
}

func TestHeadersMeetALimitAndATimeout(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	equal(t, "63 KiB", f.ask("GET /a", "", "X-Big: "+strings.Repeat("x", 63<<10)).StatusCode, 200)
	equal(t, "what the test path got", len(f.test.got(t).Header.Get("X-Big")), 63<<10)
	equal(t, "80 KiB", f.ask("GET /a", "", "X-Big: "+strings.Repeat("x", 80<<10)).StatusCode, 431)

	synctest.Test(t, func(t *testing.T) {
		w := newFixture(t, inMemory, func(f *fixture) { f.serve.HeaderTimeout = 50 * time.Millisecond }).dial()
		w.send("GET /a HTTP/1.1\r\nHost: slow\r\n")
		_, err := io.ReadAll(w.in)
		equal(t, "the proxy closes the connection before the client gives up", err, nil)
	})
}

// certificate returns httptest's, which is its own authority and good for loopback.
func certificate() ([]tls.Certificate, *x509.CertPool) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	pool := x509.NewCertPool()
	pool.AddCert(s.Certificate())
	return s.TLS.Certificates, pool
}

func (f *fixture) post(scheme string, transport *http.Transport) string {
	f.t.Helper()
	defer transport.CloseIdleConnections()
	res, err := (&http.Client{Transport: transport}).Post(fmt.Sprint(scheme, "://", f.serve.Traffic.Addr(), "/a%2Fb?c;d"), "text/plain", strings.NewReader("body"))
	if err != nil {
		f.t.Fatal(err)
	}
	defer res.Body.Close()
	return res.Proto + " " + string(must(io.ReadAll(res.Body)))
}

func TestHTTP2OverTLSOnBothSides(t *testing.T) {
	t.Parallel()
	certs, pool := certificate()
	f := newFixture(t, func(f *fixture) {
		f.serve.TLS = &tls.Config{Certificates: certs}
		for o, upstream := range map[*origin]*Upstream{f.prod: &f.options.Prod, f.test: &f.options.Test} {
			o.EnableHTTP2, o.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			o.StartTLS()
			*upstream = Upstream{URL: o.URL, TLS: &tls.Config{RootCAs: pool, Certificates: certs}}
		}
	})
	equal(t, "the answer", f.post("https", &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true}), "HTTP/2.0 prod")
	for _, o := range []*origin{f.prod, f.test} {
		got := o.got(t)
		equal(t, o.name, fmt.Sprint(got.Proto, got.RequestURI, got.body, len(got.TLS.PeerCertificates)), "HTTP/2.0/a%2Fb?c;dbody1")
	}
	equal(t, "the pair", f.outcome(), "200 200")
}

func TestHTTP2WithoutTLSOnBothSides(t *testing.T) {
	t.Parallel()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	f := newFixture(t, func(f *fixture) {
		f.test.Config.Protocols = &h2c
		f.options.Test.URL = "h2c://" + f.test.Listener.Addr().String()
	})
	equal(t, "the answer", f.post("http", &http.Transport{Protocols: &h2c}), "HTTP/2.0 prod")
	equal(t, "the legs", f.prod.got(t).Proto+" "+f.test.got(t).Proto, "HTTP/1.1 HTTP/2.0")
	equal(t, "the pair", f.outcome(), "200 200")
}

func TestATestPathThatTLSKeepsUsFromIsUnreachable(t *testing.T) {
	t.Parallel()
	_, pool := certificate()
	for name, own := range map[string]*tls.Config{"its CA is unknown": nil, "it wants our certificate": {RootCAs: pool}} {
		f := newFixture(t, func(f *fixture) {
			f.test.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			f.test.StartTLS()
			f.options.Test = Upstream{URL: f.test.URL, TLS: own}
		})
		f.ask("GET /a", "")
		equal(t, name, f.outcome(), "200 unreachable")
		eventually(t, "the cause is logged", func() bool { return f.log.has("certificate") })
	}
}

func TestALegCanBeKeptToHTTP1(t *testing.T) {
	t.Parallel()
	_, pool := certificate()
	f := newFixture(t, func(f *fixture) {
		f.prod.EnableHTTP2 = true
		f.prod.StartTLS()
		f.options.Prod = Upstream{URL: f.prod.URL, TLS: &tls.Config{RootCAs: pool}, HTTP1Only: true}
	})
	f.ask("GET /a", "")
	equal(t, "production's protocol", f.prod.got(t).Proto, "HTTP/1.1")
}
