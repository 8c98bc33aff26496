package proxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

func TestRoutesNameAndRedirect(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.Routes = []Route{
			{Match: "GET /PortfolioSvc/get.do?op=list&cid={client}", TestURL: "/v2/clients/{client}/portfolio"},
			{Match: "GET /funds/{fund}.json", TestURL: "/v2/quote?symbol={fund}"},
			{Match: "get /café/{page...}", TestURL: "/v2/{page}"},
			{Match: "GET /me", TestURL: "/v2/clients/{client}"},
			{Match: "POST /graphql", NameBy: "body:operationName"},
			{Match: "/soap", NameBy: "header:SOAPAction"},
		}
	})
	for _, c := range []struct{ line, body, route, test string }{
		{"GET /PortfolioSvc/get.do?asOf=1;2&cid=77&op=list", "", "GET /PortfolioSvc/get.do?op=list&cid={client}", "/v2/clients/77/portfolio?asOf=1;2"},
		{"GET /PortfolioSvc/get.do?op=list&cid=a/../b%3Fc+d", "", "GET /PortfolioSvc/get.do?op=list&cid={client}", "/v2/clients/a%2F..%2Fb%3Fc%20d/portfolio"},
		{"GET /PortfolioSvc/get.do?op=list&cid=..", "", "GET /PortfolioSvc/get.do?op=list&cid={client}", "/v2/clients/%2E%2E/portfolio"},
		{"GET /PortfolioSvc/get.do?op=sell&cid=77", "", "GET /PortfolioSvc/get.do", "/PortfolioSvc/get.do?op=sell&cid=77"},
		{"GET /funds/S&P%2F500.json?x=1", "", "GET /funds/{fund}.json", "/v2/quote?symbol=S%26P%2F500&x=1"},
		{"GET /funds/a.json/more", "", "GET /funds/a.json/more", "/funds/a.json/more"},
		{"PUT /funds/a.json", "", "PUT /funds/a.json", "/funds/a.json"},
		{"GET /caf%C3%A9/a/b%2Fc", "", "GET /café/{page...}", "/v2/a/b%2Fc"},
		{"GET /me", "", "GET /me", "/v2/clients/C10042"},
		{"POST /graphql", `{"operationName":"Holdings"}`, "POST /graphql Holdings", "/graphql"},
		{"POST /graphql", `{}`, "POST /graphql", "/graphql"},
		{"POST /soap", "", "POST /soap GetQuote", "/soap"},
		{"GET /clients/C10042/orders/981", "", "GET /clients/{id}/orders/{id}", "/clients/C10042/orders/981"},
	} {
		f.ask(c.line, c.body, "X-Client-Id: C10042", `SOAPAction: "GetQuote"`)
		equal(t, "production's target", f.prod.got(t).RequestURI, strings.Fields(c.line)[1])
		equal(t, "the test leg's target", f.test.got(t).RequestURI, c.test)
		equal(t, "the route of "+c.line, f.pair().Get("route").Str, c.route)
	}
	f.ask("GET /me", "")
	equal(t, "a test_url that needs a client, with none", f.outcome(), "200 unreachable")
}

func TestEveryClientSource(t *testing.T) {
	t.Parallel()
	jwt := "Authorization: Bearer e30." + base64.RawURLEncoding.EncodeToString(
		[]byte(`{"sub":"u1","https://example.com/tenant":"t1","org":{"id":90071992547409931}}`)) + ".sig"
	options := newFixture(t).options
	options.Routes = []Route{{Match: "/clients/{client}"}}
	for _, c := range []struct{ source, target, header, body, want string }{
		{"", "/", "X-Client-Id: 007", "", "007"},
		{"header:x-account", "/", "X-Account: a b", "", "a b"},
		{"query:cid", "/?x=%zz;&cid=a%2Fb+c&cid=2", "", "", "a/b c"},
		{"cookie:uid", "/", "Cookie: a=1; uid=u%401", "", "u@1"},
		{"body:client.id", "/", "", `{"client":{"id":"caf\u00e9"}}`, "café"},
		{"body:$.ids[1]", "/", "Content-Encoding: gzip", gzipped(`{"ids":[1,90071992547409931]}`), "90071992547409931"},
		{"body:cid", "/", "Content-Type: application/x-www-form-urlencoded", "a=1&cid=7", "7"},
		{"jwt:sub", "/", jwt, "", "u1"},
		{"jwt:https://example.com/tenant", "/", jwt, "", "t1"},
		{"jwt:org.id", "/", jwt, "", "90071992547409931"},
		{"route", "/clients/a%2Fb", "", "", "a/b"},

		{"", "/", "X-Client-Id:", "", ""},
		{"body:client", "/", "", `{"client":{"id":1}}`, ""},
		{"jwt:sub", "/", "Authorization: Bearer a.%%%.c", "", ""},
		{"route", "/other", "", "", ""},
	} {
		options.ClientFrom = c.source
		p := must(New(options))
		req := httptest.NewRequest(http.MethodPost, c.target, strings.NewReader(c.body))
		if name, value, ok := strings.Cut(c.header, ":"); ok {
			req.Header.Set(name, value)
		}
		equal(t, c.source, must(p.Fork(req)).Client, c.want)
	}
}

func TestEachRequestCanBeAClient(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.ClientFrom = "request" })
	f.ask("GET /a", "")
	pair := f.pair()
	equal(t, "the client", pair.Get("client").Str, f.redactor.Client(pair.Get("id").Str))
}

func TestOnlyClientsWithinTheShareAreForked(t *testing.T) {
	t.Parallel()
	policy := must(route.NewPolicy(route.Options{Share: "50%"}))
	decision := policy.Decide(httptest.NewRequest(http.MethodGet, "/", nil))
	for _, source := range []string{"query:c", "body:c"} {
		f := newFixture(t, func(f *fixture) { f.options.Share, f.options.ClientFrom = "50%", source })
		var want capture.Tally
		for i := range 20 {
			equal(t, "the answer", f.ask(fmt.Sprint("POST /a?c=", i), fmt.Sprint("c=", i)).body, "prod")
			want.Seen++
			if decision.InShare(&capture.Pair{Client: fmt.Sprint(i)}) {
				want.Recorded++
				equal(t, "forked", f.test.got(t).body, fmt.Sprint("c=", i))
			} else {
				want.NotForked++
			}
		}
		f.stop()
		equal(t, source, f.options.Recorder.Tally(), want)
	}
}

func TestBadOptionsAreNamedWithTheirFix(t *testing.T) {
	t.Parallel()
	withRoute := func(r Route) func(*Options) { return func(o *Options) { o.Routes = []Route{r} } }
	url := func(u string) func(*Options) { return func(o *Options) { o.Test.URL = u } }
	header := func(k, v string) func(*Options) { return func(o *Options) { o.Prod.Headers = map[string]string{k: v} } }
	good := newFixture(t).options
	for want, spoil := range map[string]func(*Options){
		"test: no URL":                   url(""),
		`"localhost:8001" is not a serv`: url("localhost:8001"),
		`"ftp://a" is not a service`:     url("ftp://a"),
		"has no valid port":              url("http://a:99999"),
		"holds credentials":              url("http://me:hunter2@a"),
		"has a query":                    url("http://a/?key=hunter2"),
		"not a header's name":            header("a b", "c"),
		"remove line breaks":             header("A", "hunter2\r\nB: c"),
		"belongs to the connection":      header("content-length", "1"),
		"needs a method and a path":      withRoute(Route{Match: "GET clients"}),
		"some text between two":          withRoute(Route{Match: "GET /{a}{b}"}),
		":id is not a placeholder":       withRoute(Route{Match: "GET /a/:id"}),
		"whole last segment":             withRoute(Route{Match: "GET /{a...}/b"}),
		"two placeholders have one name": withRoute(Route{Match: "GET /{a}?x={a}"}),
		"test_url uses {b}":              withRoute(Route{Match: "GET /{a}", TestURL: "/{b}"}),
		"must be a path":                 withRoute(Route{Match: "GET /a", TestURL: "http://elsewhere/a"}),
		"a route of each client":         withRoute(Route{Match: "GET /a", NameBy: "jwt:sub"}),
		`"X-Id" is not a source`:         func(o *Options) { o.ClientFrom = "X-Id" },
		"no route has a {client}":        func(o *Options) { o.ClientFrom = "route" },
		`share: "5" is ambiguous`:        func(o *Options) { o.Share = "5" },
		"cannot be negative":             func(o *Options) { o.TestTimeout = -1 },
		"no room for the control leg":    func(o *Options) { o.MaxLegs, o.Control = 1, o.Prod },
	} {
		o := good
		spoil(&o)
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no secret", err, want)
		}
	}
}
