package upstream

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/darkfork/darkfork/proxy/internal/observe"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

// A hosts is a Resolver that knows these names, each with its addresses separated by spaces.
type hosts map[string]string

var errNoSuchHost = errors.New("no such host")

func (h hosts) LookupNetIP(_ context.Context, _, host string) (ips []netip.Addr, err error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	for ip := range strings.FieldsSeq(h[strings.TrimSuffix(host, ".")]) {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	if ips == nil {
		return nil, errNoSuchHost
	}
	return ips, nil
}

func newTestLeg(t *testing.T, resolver hosts, prod string, test Options) *Shadow {
	t.Helper()
	observer, _ := observe.New(nil, nil)
	shared := Shared{Files: openfiles.NewGuard(1024), Observer: observer, Logger: slog.New(slog.DiscardHandler), Resolver: resolver}
	p, err := New("prod", "production", Options{URL: prod}, shared)
	if err != nil {
		t.Fatal(err)
	}
	s, err := NewShadow("test", test, ShadowOptions{Prod: p}, shared)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *Shadow) check(write bool) error {
	r := s.NewRequest(context.Background(), http.MethodGet, "shop.test", "/", http.Header{})
	return s.checkNotProd(r.Context(), s.differenceOf("shop.test", r.Host, true), write)
}

func TestWhichLegsLeadToProduction(t *testing.T) {
	resolver := hosts{
		"localhost": "::1 127.0.0.1", "this-machine": "127.0.1.1", "elsewhere": "192.0.2.9",
		"shop": "192.0.2.1", "shop.default.svc": "192.0.2.1", "shop.test": "192.0.2.1 192.0.2.2", "staging.test": "192.0.2.2",
	}
	const all, reads, none = "all", "reads", "none"
	for _, c := range []struct{ why, prod, test, header, sent string }{
		{"the same URL", "http://127.0.0.1:80", "http://127.0.0.1:80/", "", none},
		{"another port", "http://127.0.0.1:80", "http://127.0.0.1:81", "", all},
		{"the default port", "http://192.0.2.1", "h2c://192.0.2.1:80", "", none},
		{"localhost", "http://127.0.0.1", "http://LocalHost.", "", none},
		{"IPv6 loopback", "http://localhost", "http://[::1]", "", none},
		{"a mapped address", "http://127.0.0.1", "http://[::ffff:127.0.0.1]", "", none},
		{"the unspecified address", "http://127.0.0.1", "http://0.0.0.0", "", none},
		{"this machine's name", "http://127.0.0.1", "http://this-machine", "", none},
		{"a loopback address of its own", "http://127.0.0.1", "http://127.0.0.2", "", all},
		{"another machine", "http://127.0.0.1", "http://elsewhere", "", all},
		{"a name for production's address", "http://192.0.2.1", "http://shop", "", none},
		{"one of production's addresses", "http://shop.test", "http://192.0.2.2", "", none},
		{"a short and a long name", "http://shop", "http://shop.default.svc", "", none},
		{"the name that the client used", "http://staging.test", "http://shop.test", "", none},
		{"two names at one ingress", "http://shop.test", "http://staging.test", "", reads},
		{"and the second spelled out as its Host", "http://shop.test", "http://staging.test", "Host: staging.test", all},
		{"HTTPS for HTTP", "http://shop.test", "https://shop.test", "", none},
		{"one name, whatever it resolves to", "http://weighted", "http://weighted", "", none},
		{"a Host of its own", "http://127.0.0.1", "http://127.0.0.1", "Host: staging.test", all},
		{"the client's Host, spelled out", "http://127.0.0.1", "http://127.0.0.1", "Host: SHOP.test:80", none},
		{"another path", "http://127.0.0.1", "http://127.0.0.1/v2", "", reads},
		{"a header to route by", "http://127.0.0.1", "http://127.0.0.1", "X-Route: canary", reads},
		{"other credentials", "http://127.0.0.1", "http://127.0.0.1", "Authorization: Bearer x", none},
	} {
		test := Options{URL: c.test}
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			test.Headers = map[string]string{name: value}
		}
		s := newTestLeg(t, resolver, c.prod, test)
		read, write := s.check(false), s.check(true)
		if (read == nil) != (c.sent != none) || (write == nil) != (c.sent == all) || errors.Is(write, errNoSuchHost) {
			t.Errorf("%s: a read gets %v and a write %v, but %s should be sent", c.why, read, write, c.sent)
		}
	}
}

func TestANameThatComesToLeadToProductionIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resolver := hosts{}
		s := newTestLeg(t, resolver, "http://192.0.2.1", Options{URL: "http://new"})
		for _, step := range []struct {
			address string
			want    error
		}{{"", errNoSuchHost}, {"192.0.2.2", nil}, {"", nil}, {"192.0.2.1", errSameAsProd}, {"", errSameAsProd}, {"192.0.2.2", nil}} {
			resolver["new"] = step.address
			time.Sleep(overlapTTL)
			if err := s.check(true); !errors.Is(err, step.want) {
				t.Errorf("with the address %q, got %v, want %v", step.address, err, step.want)
			}
		}
	})
}

func TestOnlyProxiesOfOneServiceShareAMark(t *testing.T) {
	mark := func(process, test string) string {
		defer func(own string) { processID = own }(processID)
		processID = process
		return newTestLeg(t, nil, "http://127.0.0.1:8000", Options{URL: test}).via[0]
	}
	if mark("a", "https://shop.test") != mark("b", "https://shop.test") {
		t.Error("one proxy of a fleet would not know another's leg")
	}
	if mark("a", "https://shop.test") == mark("a", "https://pay.test") || mark("a", "http://localhost:8001") == mark("b", "http://localhost:8001") {
		t.Error("the proxy of another service would refuse the leg")
	}
}
