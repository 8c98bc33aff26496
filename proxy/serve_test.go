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

func (r *rig) adminStatus(path string) int {
	res, err := ownClient.Get(fmt.Sprint("http://", r.serve.Admin.Addr(), path))
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

func TestStoppingFinishesRequestsAndLegs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.prod.hangs()
	r.test.hangs()
	equal(t, "/readyz", r.adminStatus("/readyz"), 200)
	w := r.dial()
	w.start("GET /a")
	r.prod.got(t)

	r.signal()
	eventually(t, "it is unready", func() bool { return r.adminStatus("/readyz") == 503 })
	equal(t, "/healthz", r.adminStatus("/healthz"), 200)
	close(r.prod.release)
	got := w.reply("GET")
	equal(t, "the answer, and the end of its connection", fmt.Sprint(got.body, got.Close), "latetrue")
	close(r.test.release)
	r.stop()
	equal(t, "the test leg", r.outcome(), "200 200")
}

func TestRequestsThatArriveAfterTheSignalAreServed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, func(r *rig) { r.serve.Drain = 5 * time.Second })
		r.signal()
		eventually(t, "it is unready", r.proxy.draining.Load)
		equal(t, "the answer", r.ask("GET /a", "").body, "prod")
		equal(t, "the pair", r.outcome(), "200 200")
	})
}

func TestStoppingIsBoundedAndLosesNoPair(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, inMemory, func(r *rig) { r.serve.StopTimeout, r.options.TestTimeout = 50*time.Millisecond, time.Hour })
		r.prod.hangs()
		r.test.hangs()
		r.dial().start("POST /a")
		r.prod.got(t)
		r.test.got(t)
		r.stop()
		equal(t, "the pair", r.outcome(), "canceled canceled")
	})
}

func TestAClosedProxyStillServesProduction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	equal(t, "Close", r.proxy.Close(t.Context()), nil)
	equal(t, "the answer", r.ask("GET /a", "").body, "prod")
	equal(t, "not forked", r.options.Recorder.Tally().NotForked, 1)
}

func TestItWarnsAtStartAndServes(t *testing.T) {
	t.Parallel()
	r := newRig(t, deadTest)
	eventually(t, "it has warned", func() bool { return r.log.has("writes reach the test path") && r.log.has("the test path is down") })
	equal(t, "/readyz", r.adminStatus("/readyz"), 200)
	equal(t, "the answer", r.ask("GET /a", "").body, "prod")
}

func TestALegThatLeadsBackIsRefused(t *testing.T) {
	t.Parallel()
	traffic := listen()
	defer traffic.Close()
	o := newRig(t).options
	o.Test.URL = strings.Replace(fmt.Sprint("http://", traffic.Addr()), "127.0.0.1", "localhost", 1)
	err := must(New(o)).Serve(t.Context(), ServeOptions{Traffic: traffic})
	equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "would loop"), true)
}

func TestHeadersMeetALimitAndATimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	equal(t, "63 KiB", r.ask("GET /a", "", "X-Big: "+strings.Repeat("x", 63<<10)).StatusCode, 200)
	equal(t, "what the test path got", len(r.test.got(t).Header.Get("X-Big")), 63<<10)
	equal(t, "80 KiB", r.ask("GET /a", "", "X-Big: "+strings.Repeat("x", 80<<10)).StatusCode, 431)

	synctest.Test(t, func(t *testing.T) {
		w := newRig(t, inMemory, func(r *rig) { r.serve.HeaderTimeout = 50 * time.Millisecond }).dial()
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

func (r *rig) post(scheme string, transport *http.Transport) string {
	r.t.Helper()
	defer transport.CloseIdleConnections()
	res, err := (&http.Client{Transport: transport}).Post(fmt.Sprint(scheme, "://", r.serve.Traffic.Addr(), "/a%2Fb?c;d"), "text/plain", strings.NewReader("body"))
	if err != nil {
		r.t.Fatal(err)
	}
	defer res.Body.Close()
	return res.Proto + " " + string(must(io.ReadAll(res.Body)))
}

func TestHTTP2OverTLSOnBothSides(t *testing.T) {
	t.Parallel()
	certs, pool := certificate()
	r := newRig(t, func(r *rig) {
		r.serve.TLS = &tls.Config{Certificates: certs}
		for o, upstream := range map[*origin]*Upstream{r.prod: &r.options.Prod, r.test: &r.options.Test} {
			o.EnableHTTP2, o.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			o.StartTLS()
			*upstream = Upstream{URL: o.URL, TLS: &tls.Config{RootCAs: pool, Certificates: certs}}
		}
	})
	equal(t, "the answer", r.post("https", &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true}), "HTTP/2.0 prod")
	for _, o := range []*origin{r.prod, r.test} {
		got := o.got(t)
		equal(t, o.name, fmt.Sprint(got.Proto, got.RequestURI, got.body, len(got.TLS.PeerCertificates)), "HTTP/2.0/a%2Fb?c;dbody1")
	}
	equal(t, "the pair", r.outcome(), "200 200")
}

func TestHTTP2WithoutTLSOnBothSides(t *testing.T) {
	t.Parallel()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	r := newRig(t, func(r *rig) {
		r.test.Config.Protocols = &h2c
		r.options.Test.URL = "h2c://" + r.test.Listener.Addr().String()
	})
	equal(t, "the answer", r.post("http", &http.Transport{Protocols: &h2c}), "HTTP/2.0 prod")
	equal(t, "the legs", r.prod.got(t).Proto+" "+r.test.got(t).Proto, "HTTP/1.1 HTTP/2.0")
	equal(t, "the pair", r.outcome(), "200 200")
}

func TestATestPathThatTLSKeepsUsFromIsUnreachable(t *testing.T) {
	t.Parallel()
	_, pool := certificate()
	for name, own := range map[string]*tls.Config{"its CA is unknown": nil, "it wants our certificate": {RootCAs: pool}} {
		r := newRig(t, func(r *rig) {
			r.test.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
			r.test.StartTLS()
			r.options.Test = Upstream{URL: r.test.URL, TLS: own}
		})
		r.ask("GET /a", "")
		equal(t, name, r.outcome(), "200 unreachable")
		eventually(t, "the cause is logged", func() bool { return r.log.has("certificate") })
	}
}

func TestALegCanBeKeptToHTTP1(t *testing.T) {
	t.Parallel()
	_, pool := certificate()
	r := newRig(t, func(r *rig) {
		r.prod.EnableHTTP2 = true
		r.prod.StartTLS()
		r.options.Prod = Upstream{URL: r.prod.URL, TLS: &tls.Config{RootCAs: pool}, HTTP1Only: true}
	})
	r.ask("GET /a", "")
	equal(t, "production's protocol", r.prod.got(t).Proto, "HTTP/1.1")
}
