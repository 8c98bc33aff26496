package parity_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

const headersURL = "/shop/users/eleni?tab=all"

// headerFrom reads lines such as "Allow: GET". Each answer is made on friday.
func headerFrom(text string) http.Header {
	h := http.Header{"Date": {"Fri, 25 Dec 2026 10:00:00 GMT"}}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		h.Add(name, value)
	}
	return h
}

// withHeaders returns a record that has these headers on its legs, as they are.
func withHeaders(aligned bool, texts ...string) pair {
	var legs []string
	for _, text := range texts {
		stored := map[string][]string{}
		for name, values := range headerFrom(text) {
			stored[strings.ToLower(name)] = values
		}
		object, _ := json.Marshal(stored)
		legs = append(legs, okLeg+`,"headers":`+string(object))
	}
	p := pair{prod: legs[0], test: legs[1], more: fmt.Sprintf(`,"aligned":%t,"request":{"method":"GET","url":%q}`, aligned, headersURL)}
	if len(legs) > 2 {
		p.more += `,"control":{` + legs[2] + `}`
	}
	return p
}

// pairWithHeaders returns what the proxy hands to the recorder.
func pairWithHeaders(texts ...string) *capture.Pair {
	p := &capture.Pair{ID: newID(), Time: time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC), Client: "C1001", Route: "GET /x"}
	p.Request = capture.Request{Method: http.MethodGet, URL: headersURL, Header: http.Header{"Host": {"shop.example"}}}
	if len(texts) > 2 {
		p.Control = new(capture.Leg)
	}
	for i, leg := range []*capture.Leg{&p.Prod, &p.Test, p.Control}[:len(texts)] {
		*leg = capture.Leg{Status: http.StatusOK, Header: headerFrom(texts[i]), Body: []byte("1"), URL: fmt.Sprint("http://10.0.0.5:800", i)}
	}
	return p
}

type pairSink struct{ lines []string }

func (s *pairSink) Write(_ context.Context, lines []byte) error {
	s.lines = append(s.lines, strings.TrimSpace(string(lines)))
	return nil
}
func (*pairSink) WriteTally(context.Context, []byte) error { return nil }
func (*pairSink) Flush(context.Context) error              { return nil }
func (*pairSink) Close(context.Context) error              { return nil }

// throughRecorder returns the line that is stored for p.
func throughRecorder(t *testing.T, o redact.Options, p *capture.Pair) []string {
	t.Helper()
	o.Key = []byte("0123456789abcdef")
	redactor, err := redact.New(o)
	if err != nil {
		t.Fatal(err)
	}
	var sink pairSink
	recorder, err := capture.NewRecorder(capture.Options{Sink: &sink, Redactor: redactor})
	if err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(recorder.Submit(t.Context(), p), recorder.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	return sink.lines
}

func checkCauses(t *testing.T, o parity.Options, want string, stored []string) *parity.Result {
	t.Helper()
	r := run(t, o, stored)
	if got := causesIn(r); got != want || (r.Verdict == pass) != (want == "") {
		t.Errorf("%s with %q, want %q, of\n%s", r.Verdict, got, want, stored)
	}
	return r
}

func TestHeadersAreComparedByMeaningRedactedOrNot(t *testing.T) {
	t.Parallel()
	const none = "(none)"
	for name, cases := range map[string][][3]string{ // prod, test, and the kind of the cause
		"Content-Type": {
			{"application/json", `Application/JSON;charset="UTF-8"`},
			{"text/xml", "application/xml; charset=us-ascii"},
			{"application/javascript", "text/javascript; charset=iso-8859-1"},
			{"application/vnd.a+json; v=2; x=y", `application/vnd.a+json;X=y;v="2"`},
			{"application/vnd.a+json; v=2", "application/vnd.a+json; v=3", "value"},
			{"application/json", "text/html", "value"},
			{"application/json", none, "missing"},
		},
		"Location": {
			{"/account", "/login", "value"},
			{"/shop/users/ida", "ida"},
			{"/shop/orders/", "../orders/."},
			{"/shop/users/eleni?page=2", "?page=2"},
			{"/a?x=Ida+Quill&y=2", "/a?y=2&x=Ida%20Quill"},
			{"/a?x=1&x=2", "/a?x=2&x=1", "value"},
			{"/a?x=1%26y%3D2", "/a?x=1&y=2", "value"},
			{"/a/b", "/a%2Fb", "value"},
			{"/a", "/a/", "value"},
			{"/a#top", "/a#end", "value"},
			{"/orders/48211", "/orders/48212", "value"},
			{"https://sso.example", "HTTPS://SSO.example:443/"},
			{"https://sso.example/a", "http://sso.example/a", "value"},
			{"https://sso.example/a", "https://old.example/a", "value"},
			{"/a", "https://old.example/a", "value"},
			{"mailto:ida@example.com", "mailto:bo@example.com", "value"},
		},
		"Link": {
			{`</a?p=2>; rel="next", </a?p=9>; rel="last"`, "</a?p=9>;REL=Last\n</a?p=2>;rel=next"},
			{`</a?p=2,3>; rel="next last"`, `</a?p=2,3>; rel=last, </a?p=2,3>; rel=next`},
			{`</a>; rel=author; title="Ida, Quill"`, `</a>; title*=UTF-8''Ida%2C%20Quill; rel=author`},
			{`</a>; rel="https://Rel.example/x"; Foo="bar"`, `</a>; foo=bar; rel="https://rel.example/x"`},
			{`</a?p=2>; rel=next, </a?p=9>; rel=last`, `</a?p=2>; rel=next`, "value"},
			{`</a?p=2>; rel=next, </a?p=9>; rel=last`, `</a?p=9>; rel=next, </a?p=2>; rel=last`, "value"},
			{`</a?p=2>; rel=next`, `</a?p=2>`, "value"},
			{`</a?p=2>; rel=next`, `</a?p=3>; rel=next`, "value"},
			{`</a?p=2>; rel=next`, `/a?p=2; rel=next`, "value"},
			{`</a?p=2>; rel=next`, none, "missing"},
		},
		"Cache-Control": {
			{"private, max-age=60", "MAX-AGE=\"60\"\nPrivate"},
			{"no-store", "no-cache, no-store, max-age=0, must-revalidate"},
			{"no-cache", "max-age=0, must-revalidate"},
			{"max-age=3600", "max-age=3599"},
			{"max-age=1", "max-age=0"},
			{"max-age=0", "max-age=5", "value"},
			{"max-age=60", "max-age=86400", "value"},
			{"no-store", "public", "value"},
			{"private, max-age=60", "max-age=60", "value"},
			{"no-cache", `no-cache="Set-Cookie"`, "value"},
			{none, "public", "added"},
		},
		"Content-Disposition": {
			{`attachment; filename="a.pdf"`, "Attachment;FILENAME=a.pdf"},
			{`attachment; filename="Ida Quill.pdf"`, `attachment; filename="?"; filename*=UTF-8''Ida%20Quill.pdf; size=12`},
			{"inline", none},
			{`attachment; filename="a.pdf"`, `inline; filename="a.pdf"`, "value"},
			{`attachment; filename="a.pdf"`, `attachment; filename="b.pdf"`, "value"},
			{"attachment", none, "missing"},
		},
		"Access-Control-Allow-Origin":      {{"https://a.example", "*", "value"}, {"*", none, "missing"}},
		"Access-Control-Allow-Headers":     {{"Authorization, X-Id", "x-id,authorization"}, {"Authorization, X-Id", "X-Id", "value"}},
		"Access-Control-Allow-Credentials": {{"false", none}, {"true", "True", "missing"}},
		"Allow":                            {{"GET,HEAD", "HEAD\nGET"}, {"GET, PUT", "GET", "value"}},
		"WWW-Authenticate": {
			{`Bearer realm="a, Basic b", error="x"`, "bearer"},
			{`Basic realm=a, charset=UTF-8, Hawk`, "HAWK ts=1\nBasic"},
			{"Bearer", `Basic realm="a"`, "value"},
			{"Hawk", "Mac", "value"},
		},
		"Set-Cookie": {
			{"sid=a1; Secure; HttpOnly; SameSite=Lax; Path=/", "sid=b2;path=/ ;samesite=lax;httponly;secure"},
			{"sid=a\ntheme=b", "theme=c\nsid=d"},
			{"sid=a; Domain=.Other.example", "sid=a; Domain=other.example"},
			{"sid=a; Path=/shop/users", "sid=a"},
			{"sid=a; Max-Age=3600", "sid=a; Expires=Fri, 25 Dec 2026 11:00:01 GMT"},
			{"sid=a; Max-Age=3600; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "sid=a; expires=Fri, 25-Dec-26 10:59:59 GMT"},
			{"sid=a; Max-Age=2592000", "sid=a; Max-Age=2678400"},
			{"sid=a; Max-Age=63072000", "sid=a; Expires=Fri, 31 Dec 9999 23:59:59 GMT"},
			{"sid=; Max-Age=-1", "sid=x; Expires=Thu, 01 Jan 1970 00:00:00 GMT; HttpOnly"},
			{"sid=a; Max-Age=3600", "sid=a; Max-Age=3600000", "value"},
			{"sid=a; Max-Age=3600", "sid=a", "value"},
			{"sid=a; Max-Age=1", "sid=a; Max-Age=0", "value"},
			{"sid=a; Secure; HttpOnly", "sid=a; HttpOnly", "value"},
			{"sid=a; SameSite=Strict", "sid=a; SameSite=None", "value"},
			{"sid=a; Path=/", "sid=a; Path=/shop", "value"},
			{"sid=a; Domain=other.example", "sid=a", "value"},
			{"sid=a; Path=/a\nsid=a; Path=/b", "sid=a; Path=/b", "value"},
			{"sid=a\ntheme=b", "theme=b", "missing"},
			{none, "sid=a", "added"},
		},
		"Server": {{"old", "new"}},
	} {
		lineOf := func(values string) string {
			if values == none {
				return ""
			}
			return name + ": " + strings.ReplaceAll(values, "\n", "\n"+name+": ")
		}
		for _, c := range cases {
			prod, test, want := lineOf(c[0]), lineOf(c[1]), c[2]
			if want != "" {
				want += " header:" + strings.Replace(strings.ToLower(name), "set-cookie", "set-cookie.sid", 1)
			}
			t.Run(prod+" and "+c[1], func(t *testing.T) {
				checkCauses(t, parity.Options{}, want, lines(withHeaders(true, prod, test)))
				for _, o := range []redact.Options{{}, {Strict: true}, {Readable: []string{"$"}}} {
					checkCauses(t, parity.Options{}, want, throughRecorder(t, o, pairWithHeaders(prod, test)))
				}
			})
		}
	}
}

func TestCookieLifetimesHaveNoCliff(t *testing.T) {
	var pairs []pair
	for age := 1; age < 1e9; age += 1 + age/20 {
		pairs = append(pairs, withHeaders(true, fmt.Sprint("Set-Cookie: a=1; Max-Age=", age), fmt.Sprint("Set-Cookie: a=1; Max-Age=", age+1+age/20)))
	}
	checkCauses(t, parity.Options{}, "", lines(pairs...))
}

func TestComparedHeadersStoreNothingPersonal(t *testing.T) {
	const sent = `Link: <https://quill.example/users/quill?q=Quill>; rel="https://a.example/quill"; title="Ida Quill"; quill, Ida Quill
Location: quill
Content-Disposition: quill; filename*=UTF-8''Quill.pdf; owner=Quill; filename="a; Quill
WWW-Authenticate: Quill realm="Quill", Bearer quill==, error="no Quill"
WWW-Authenticate: user=Quill
Set-Cookie: sid=Quill; Domain=quill.example; Path=/users/quill; Secure=Quill`
	if stored := throughRecorder(t, redact.Options{}, pairWithHeaders(sent, ""))[0]; strings.Contains(strings.ToLower(stored), "quill") {
		t.Error(stored)
	}
}

func TestARelativeLinkShowsNothingThatTheRouteHides(t *testing.T) {
	p := pairWithHeaders("Location: edit\nLink: <?page=2>; rel=next", "")
	p.Route, p.Request.URL = "GET /blog/{slug}/posts", "/blog/quill/posts"
	if stored := throughRecorder(t, redact.Options{}, p)[0]; strings.Contains(stored, "quill") || !strings.Contains(stored, "]/edit") {
		t.Error(stored)
	}
}

func TestControlExcusesOnlyThePartOfAHeaderThatVaries(t *testing.T) {
	for _, c := range []struct{ header, prod, test, control, causes string }{
		{"Location: ", "/login?state=kq7Zp1", "/login?state=Xw3nB9", "/login?state=m5TtR2", ""},
		{"Location: ", "/login?state=kq7Zp1", "/login?state=Xw3nB9", "/login?state=kq7Zp1", "value header:location"},
		{"Location: ", "/login?state=kq7Zp1", "/logout?state=Xw3nB9", "/login?state=m5TtR2", "value header:location"},
		{"Location: ", "/login?state=kq7Zp1", "/login", "/login?state=m5TtR2", "value header:location"},
		{"Cache-Control: ", "private, max-age=300", "private, max-age=150", "private, max-age=200", ""},
		{"Cache-Control: ", "private, max-age=300", "public, max-age=150", "private, max-age=200", "value header:cache-control"},
		{"Set-Cookie: a=1; Max-Age=", "300; Secure", "150; Secure", "200; Secure", ""},
		{"Set-Cookie: a=1; Max-Age=", "300; Secure", "150", "200; Secure", "value header:set-cookie.a"},
		{"Set-Cookie: nonce.", "9f2c41d07be3a586=1", "51aafa10e7c2b9d4=1", "c71e5e63a0b14d92=1", ""},
	} {
		texts := []string{c.header + c.prod, c.header + c.test, c.header + c.control}
		checkCauses(t, parity.Options{}, c.causes, lines(withHeaders(true, texts...)))
		checkCauses(t, parity.Options{}, c.causes, throughRecorder(t, redact.Options{}, pairWithHeaders(texts...)))
	}
}

func TestHeadersDependOnTheRestOfTheAnswer(t *testing.T) {
	status := func(prod, test int) func(*capture.Pair) {
		return func(p *capture.Pair) { p.Prod.Status, p.Test.Status = prod, test }
	}
	body := func(method, prod, test string) func(*capture.Pair) {
		return func(p *capture.Pair) { p.Request.Method, p.Prod.Body, p.Test.Body = method, []byte(prod), []byte(test) }
	}
	const utf8, latin1 = "Content-Type: text/plain; charset=utf-8", "Content-Type: text/plain; charset=iso-8859-1"
	for _, c := range []struct {
		why, prod, test string
		prepare         func(*capture.Pair)
		causes          string
	}{
		{"each path makes up the id of what it creates", "Location: /orders/7", "Location: /orders/ord_81aa7c2", status(201, 201), ""},
		{"but it must make one up", "Location: /orders/7", "Location: /orders/undefined", status(201, 201), "value header:location"},
		{"and in the same place", "Location: /orders/7", "Location: /carts/7", status(201, 201), "value header:location"},
		{"an intended 201 brings its Location", "", "Location: /orders/7", status(200, 201), ""},
		{"no body has no type", "Content-Type: text/html", "", body("GET", "", ""), ""},
		{"but for HEAD", "Content-Type: text/html", "", body("HEAD", "", ""), "missing header:content-type"},
		{"a charset that changes nothing", utf8, latin1, body("GET", "cafe", "cafe"), ""},
		{"one that the body follows", utf8, latin1, body("GET", "café", "caf\xe9"), ""},
		{"one that garbles it", utf8, latin1, body("GET", "café", "café"), "value $[*]"},
	} {
		t.Run(c.why, func(t *testing.T) {
			p := pairWithHeaders(c.prod, c.test)
			c.prepare(p)
			checkCauses(t, options(t, "rules: [{status: {200: 201}}]"), c.causes, throughRecorder(t, redact.Options{}, p))
		})
	}
}

func TestGRPCContentTypesAreOne(t *testing.T) {
	checkCauses(t, parity.Options{}, "", lines(withHeaders(false, "Content-Type: application/grpc\nGrpc-Status: 0", "Content-Type: application/grpc+proto\nGrpc-Status: 0")))
}

func TestHeadersOfEarlierRecords(t *testing.T) {
	for _, c := range [][3]string{
		{"Location: http://[ip:0123456789abcdef]:8000/a", "Location: http://[ip:0123456789abcdef]:8001/a"},
		{"Link: <http://old.internal/a>; rel=next", "Link: </a>; rel=next"},
		{"Location: [text:0123456789abcdef]", "Location: [text:fedcba9876543210]"},
		{"WWW-Authenticate: [secret:0123456789abcdef]", "WWW-Authenticate: Bearer"},
		{"Set-Cookie: a=1; Expires=[text:0123456789abcdef]; Domain=a", "Set-Cookie: a=2; Max-Age=60; Domain=b"},
		{"Set-Cookie: a=1; SameSite=[text:0123456789abcdef]", "Set-Cookie: a=2; samesite=[text:fedcba9876543210]"},
		{"Location: http://old.internal/a", "Location: http://new.internal/b", "value header:location"},
		{"Link: [text:0123456789abcdef]", "", "missing header:link"},
		{"Set-Cookie: a=1; Secure", "Set-Cookie: a=1", "value header:set-cookie.a"},
	} {
		checkCauses(t, parity.Options{}, c[2], lines(withHeaders(false, c[0], c[1])))
	}
}

func TestHeaderRules(t *testing.T) {
	const cookies = "Set-Cookie: connect.sid=1\nSet-Cookie: AWSALB=1"
	for _, c := range []struct{ rule, prod, test, causes string }{
		{"path: 'header:Cache-Control', ignore: true", "Cache-Control: no-store", "", ""},
		{"path: 'header:cache-control', ignore: true", "Cache-Control: no-store", "Cache-Control: no-store", ""},
		{"path: 'header:cache-control', ignore: true", "Cache-Control: no-store\nAllow: GET", "", "missing header:allow"},
		{"path: 'header:set-cookie', ignore: true", cookies + "\nAllow: GET", "", "missing header:allow"},
		{"path: 'header:set-cookie.AWSALB', ignore: true", cookies, "", "missing header:set-cookie.connect.sid"},
		{"path: 'header:set-cookie.connect.sid', ignore: true", cookies, "", "missing header:set-cookie.AWSALB"},
		{"path: 'header:set-cookie.(unnamed)', ignore: true", cookies + "\nSet-Cookie: n-48211300=1", "Set-Cookie: AWSALB=1", "missing header:set-cookie.connect.sid"},
		{"path: 'header:set-cookie', allow_added: true", "", cookies, ""},
		{"path: 'header:set-cookie', allow_added: true", "Set-Cookie: a=1", cookies, "missing header:set-cookie.a"},
		{`path: 'header:allow', equal: 'test == prod + ", PUT"'`, "Allow: GET", "Allow: put,get", ""},
		{`path: 'header:allow', equal: 'test == prod + ", PUT"'`, "Allow: GET", "Allow: GET", "value header:allow"},
		{"path: 'header:x-total', numeric: true", "X-Total: 100", "X-Total: 101", ""},
		{"path: 'header:x-total', numeric: true", "X-Total: 100", "X-Total: 150", "value header:x-total"},
	} {
		r := checkCauses(t, options(t, "rules: [{"+c.rule+"}]"), c.causes, lines(withHeaders(true, c.prod, c.test)))
		if len(r.Warnings) > 0 && strings.Contains(strings.Join(r.Warnings, ""), "matched nothing") {
			t.Errorf("%s: %q", c.rule, r.Warnings)
		}
	}
	r := run(t, options(t, "rules: [{path: 'header:cache-contrl', ignore: true}, {path: 'header:set-cookie.b', ignore: true}]"), lines(withHeaders(true, cookies, cookies)))
	checkEqual(t, 2, strings.Count(strings.Join(r.Warnings, ""), "matched nothing"))

	for rule, want := range map[string]string{
		"path: 'header:', ignore: true":                 "names no header",
		"path: 'header: allow', ignore: true":           "names no header",
		"path: 'header:access-control-*', ignore: true": "names no header",
		"path: 'header:set-cookie.', ignore: true":      "names no header",
		"path: 'header:link', unordered: true":          "unordered does not apply to the header link",
		"path: 'header:link', test_path: $.link":        "test_path does not apply",
	} {
		if _, err := tryRun(options(t, "rules: [{"+rule+"}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", rule, err)
		}
	}
}

func TestATimeoutProvesNothingIfProductionWasAsSlow(t *testing.T) {
	for prodMS, want := range map[int]int{3: 1, 7000: 1, 9500: 0, 11000: 0} {
		r := run(t, parity.Options{}, lines(pair{prod: fmt.Sprint(okLeg, `,"ms":`, prodMS), test: `"error":"timeout","ms":10001`}))
		report, _ := json.Marshal(r)
		if len(r.Causes) != want || strings.Contains(string(report), "test timeout, prod as slow") != (want == 0) {
			t.Errorf("production took %d ms: %s", prodMS, report)
		}
	}
}

func BenchmarkHeaders(b *testing.B) {
	const usual = "Content-Type: application/json\nCache-Control: private, max-age=60\nServer: a\nContent-Length: 1\n"
	for name, p := range map[string]pair{
		"none":      {},
		"equal":     withHeaders(true, usual, usual),
		"respelled": withHeaders(true, usual, strings.Replace(usual, "json", "json; charset=utf-8", 1)),
		"a cookie":  withHeaders(true, usual+"Set-Cookie: sid=a; Path=/; Secure", usual+"Set-Cookie: sid=b; Path=/; Secure"),
	} {
		stored := p.repeat(10000)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b, parity.Options{}, stored)
			}
		})
	}
}

func TestTwoRefusalsMustAgreeOnTheHeadersThatAClientActsOn(t *testing.T) {
	const asked = "WWW-Authenticate: Bearer realm=a\nAccess-Control-Allow-Origin: *\nCache-Control: no-store"
	for test, want := range map[string]string{
		"WWW-Authenticate: bearer realm=b\nAccess-Control-Allow-Origin: *": "",
		"WWW-Authenticate: Basic\nAccess-Control-Allow-Origin: *":          "value header:www-authenticate",
		"WWW-Authenticate: Bearer":                                         "missing header:access-control-allow-origin",
	} {
		p := pairWithHeaders(asked, test)
		p.Prod.Status, p.Test.Status, p.Test.Body = http.StatusUnauthorized, http.StatusUnauthorized, []byte("2")
		r := run(t, parity.Options{}, throughRecorder(t, redact.Options{}, p))
		checkEqual(t, []any{want, want == ""}, []any{causesIn(r), r.Pairs.Uncompared == 1})
	}
}

func TestAnyIDOfANewMemberEqualsAnother(t *testing.T) {
	for id, want := range map[string]parity.Verdict{"qkxwbtza": pass, "f1be": pass, "121": pass, "undefined": fail} {
		p := pairWithHeaders("Location: /orders/mvhzplre", "Location: /orders/"+id)
		p.Request.URL, p.Prod.Status, p.Test.Status = "/orders", http.StatusCreated, http.StatusCreated
		checkEqual(t, []any{id, want}, []any{id, run(t, parity.Options{}, throughRecorder(t, redact.Options{}, p)).Verdict})
	}
}

func TestControlExcusesAnIDInAURLThatIsAllDigitsByChance(t *testing.T) {
	p := pairWithHeaders("Location: /a?state=12345678", "Location: /a?state=9f2c41d0", "Location: /a?state=1be3a586")
	checkEqual(t, pass, run(t, parity.Options{}, throughRecorder(t, redact.Options{}, p)).Verdict)
}

func TestToleranceReadsAHeaderAsANumber(t *testing.T) {
	o := options(t, "rules: [{path: 'header:x-total-count', tolerance: 2}]")
	checkEqual(t, pass, run(t, o, lines(withHeaders(true, "X-Total-Count: 10", "X-Total-Count: 12"))).Verdict)
	checkEqual(t, fail, run(t, o, lines(withHeaders(true, "X-Total-Count: 10", "X-Total-Count: 13"))).Verdict)
}
