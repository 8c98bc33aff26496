package proxy

import (
	"crypto/tls"
	"net/http"
	"testing"
	"time"
)

func TestAConnectionPastItsAgeGetsNoRequest(t *testing.T) {
	t.Parallel()
	_, pool := certificate()
	for name, start := range map[string]func(*origin) Upstream{
		"HTTP/1.1": func(o *origin) Upstream { o.Start(); return Upstream{URL: o.URL} },
		"TLS":      func(o *origin) Upstream { o.StartTLS(); return Upstream{URL: o.URL} },
		"HTTP/2":   func(o *origin) Upstream { o.EnableHTTP2 = true; o.StartTLS(); return Upstream{URL: o.URL} },
		"h2c": func(o *origin) Upstream {
			o.Config.Protocols = new(http.Protocols)
			o.Config.Protocols.SetUnencryptedHTTP2(true)
			return Upstream{URL: "h2c://" + o.Listener.Addr().String()}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for maxAge, reused := range map[time.Duration]bool{time.Hour: true, time.Nanosecond: false} {
				f := newFixture(t, func(f *fixture) {
					for o, leg := range map[*origin]*Upstream{f.prod: &f.options.Prod, f.test: &f.options.Test} {
						*leg = start(o)
						leg.TLS, leg.IdleTimeout, leg.MaxAge = &tls.Config{RootCAs: pool}, time.Hour, maxAge
					}
				})
				f.warm()
				for range 2 {
					f.ask("GET /a", "")
					equal(t, "the pair", f.outcome(), "200 200")
				}
				for _, o := range []*origin{f.prod, f.test} {
					first, second := o.got(t), o.got(t)
					equal(t, o.name+" reuses a connection, with a max_age of "+maxAge.String(), first.RemoteAddr == second.RemoteAddr, reused)
				}
			}
		})
	}
}

func TestAChangedNameIsFollowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.Prod = Upstream{URL: "http://shop.test:1", IdleTimeout: time.Hour, MaxAge: 50 * time.Millisecond}
		f.options.Share = "0%"
		f.resolve("shop.test:1", f.prod.Listener.Addr().String())
	})
	equal(t, "before", f.ask("GET /a", "").body, "prod")
	f.resolve("shop.test:1", f.control.Listener.Addr().String())
	eventually(t, "steady traffic reaches the new address", func() bool {
		<-f.prod.arrivals
		return f.ask("GET /a", "").body == "control"
	})
}
