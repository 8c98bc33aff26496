package ownlink

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/alloc"
)

func legsAt(prod, other string) *Legs {
	asked := []string{"shop.example", "www.example"}
	return &Legs{NewAddress(cmp.Or(prod, "http://old:8000"), "", asked...), NewAddress(cmp.Or(other, "http://new:8001"), givenHost(other), asked...)}
}

// givenHost is the Host that a test leg with a name gets.
func givenHost(testURL string) string {
	_, address, _ := strings.Cut(cmp.Or(testURL, "http://new:8001"), "://")
	host, _, _ := strings.Cut(address, "/")
	return host
}

func TestATestPathThatIgnoresAPublicHostDiffers(t *testing.T) {
	const private = "http://10.0.0.2:8001/a"
	for asked, differs := range map[string]bool{"shop.example": true, "localhost:8080": false, "10.0.0.1:8000": false} {
		legs := Legs{NewAddress("http://10.0.0.1:8000", "", asked), NewAddress("http://10.0.0.2:8001", "", asked)}
		for prod, differs := range map[string]bool{"/a": differs, "http://" + asked + "/a": differs, "http://10.0.0.1:8000/a": false} {
			if got := legs.Header(http.Header{"Location": {prod}}, http.Header{"Location": {private}}).Get("Location"); (got != prod) != differs {
				t.Errorf("for Host %s and production's %s, the test path's link became %s", asked, prod, got)
			}
		}
	}
}

func TestText(t *testing.T) {
	const asProd, unchanged = "as production's", "unchanged"
	for _, c := range []struct{ why, prodURL, testURL, prod, test, want string }{
		{"a link", "", "", `"http://old:8000/a?p=2"`, `"http://new:8001/a?p=2"`, asProd},
		{"JSON's escapes", "", "", `http://old:8000/a`, `http:\/\/new:8001\/a`, `http:\/\/old:8000\/a`},
		{"in a query", "", "http://new", `?to=http%3A%2F%2Fold%3A8000%2Fa`, `?to=http%3a%2f%2fnew%2fa`, `?to=http%3a%2f%2fold%3a8000%2fa`},
		{"twice encoded", "", "", `http%253A%252F%252Fold%253A8000`, `http%253A%252F%252Fnew%253A8001`, asProd},
		{"other schemes", "", "", `ws://old:8000/a //old:8000/b`, `ws://new:8001/a //new:8001/b`, asProd},
		{"the client's host", "", "", `http://shop.example/a`, `http://new:8001/a`, asProd},
		{"on the test path", "", "", `http://old:8000/a`, `http://shop.example/a`, asProd},
		{"two hosts", "", "", `http://shop.example/a http://old:8000/b`, `http://new:8001/b http://new:8001/a`, `http://old:8000/b http://shop.example/a`},
		{"two for one path", "", "", `//shop.example/ //old:8000/ old:8000 shop.example`, `//shop.example/ //new:8001/ new:8001 shop.example`, asProd},
		{"the wrong one of the client's", "", "", `http://www.example/a old`, `http://shop.example/a`, unchanged},
		{"a wrong path stays wrong", "", "", `http://old:8000/a`, `http://new:8001/b`, `http://old:8000/b`},
		{"the legs' schemes", "https://old", "", `https://old/a`, `http://new:8001/a`, asProd},
		{"a lost https", "", "", `https://shop.example/a`, `http://new:8001/a`, `http://shop.example/a`},
		{"a default port", "", "http://new", `http://old:8000/a`, `http://new:80/a`, asProd},
		{"loopback", "http://127.0.0.1:80", "http://127.0.0.1:8001", `http://127.0.0.1/a`, `http://localhost:8001/a`, asProd},
		{"IPv6", "http://[fd00::1]:80", "http://[fd00::2]:81", `http://[fd00::1]/a`, `http://[fd00::2]:81/a`, asProd},
		{"a base path", "", "http://new:8001/v2/", `http://old:8000/a http://old:8000/v2/b`, `http://new:8001/v2/a http://new:8001/v2/b`, asProd},
		{"production's", "http://old:8000/api", "", `http:\/\/old:8000\/api\/a http://old:8000/b`, `http:\/\/new:8001\/a http://new:8001/b`, asProd},
		{"a host and its port", "", "", `at old:8000.`, `at new:8001.`, asProd},
		{"a word", "http://old", "http://new", `http://old/a old /old/`, `http://new/a new /new/`, `http://old/a new /new/`},
		{"a part of another name", "", "http://new.example", `//old:8000 old:8000`, `//new.example.org //renew.example a.new.example bo@new.example //new.example@x`, unchanged},
		{"another port", "", "", `http://old:8000/a`, `http://new:80011/a http://new/a`, unchanged},
		{"production's private address", "", "", `http://shop.example/a`, `http://old:8000/a`, unchanged},
		{"production names the test path", "", "", `http://new:8001/a http://old:8000/b`, `http://new:8001/a http://new:8001/b`, asProd},
		{"production names neither", "", "", `http://cdn.example/a`, `http://new:8001/a`, unchanged},
	} {
		want := cmp.Or(map[string]string{asProd: c.prod, unchanged: c.test}[c.want], c.want)
		if got := legsAt(c.prodURL, c.testURL).Text(alloc.Unmetered, []byte(c.prod), []byte(c.test)); string(got) != want {
			t.Errorf("%s: got %s, want %s", c.why, got, want)
		}
	}
}

func TestHeader(t *testing.T) {
	for _, c := range []struct{ testURL, name, prod, test, want string }{
		{"", "Location", "/a", "http://new:8001/a?x", "/a?x"},
		{"", "Location", "https://shop.example/a", "a", "https://shop.example/a"},
		{"", "Location", "/a", "http://old:8000/a", "http://old:8000/a"},
		{"", "Location", "https://sso.example/a", "/a", "/a"},
		{"", "Location", "https://sso.example/?to=http%3A%2F%2Fold%3A8000", "https://sso.example/?to=http%3A%2F%2Fnew%3A8001", "https://sso.example/?to=http%3A%2F%2Fold%3A8000"},
		{"http://new:8001/v2", "Location", "/a", "/v2/a", "/a"},
		{"", "Link", "</a>; rel=a, <http://old:8000/b>; rel=b", "</b>; rel=b, <HTTP://NEW:8001/a>; rel=a", "<http://old:8000/b>; rel=b, </a>; rel=a"},
		{"", "Content-Location", "http://old:8000/a", "http://new:8001/a", "http://old:8000/a"},
		{"", "Set-Cookie", "a=1; Domain=.old", "a=2; domain=New; Secure", "a=2; domain=old; Secure"},
		{"http://app.stage.test", "Set-Cookie", "a=1; Domain=example", "a=2; Domain=stage.test", "a=2; Domain=example"},
		{"http://app.stage.test", "Set-Cookie", "a=1; Domain=shop.example", "a=2; Domain=stage.test", "a=2; Domain=stage.test"},
	} {
		sent := http.Header{c.name: {c.test}}
		got := legsAt("", c.testURL).Header(Resolve(http.Header{c.name: {c.prod}}, "/x"), Resolve(sent, "/x")).Get(c.name)
		if got != c.want || sent.Get(c.name) != c.test {
			t.Errorf("%s: %s became %s, want %s; the original is now %s", c.name, c.test, got, c.want, sent.Get(c.name))
		}
	}
}

func TestAClientsHostCannotBreakABody(t *testing.T) {
	const host = `a.b","x`
	legs := Legs{NewAddress("http://old:8000", "", host), NewAddress("http://new:8001", "", host)}
	if got := legs.Text(alloc.Unmetered, []byte(`["http://`+host+`"]`), []byte(`"http://new:8001"`)); strings.Contains(string(got), host) {
		t.Errorf("got %s", got)
	}
}

func FuzzRespelling(f *testing.F) {
	f.Add(`<http://old:8000/a>; rel=a`, `<http:\/\/new:8001/v2/a>, <../b>; Domain=new`)
	f.Add(`old:8000 //old:8000`, `/\/new:8001//new:8001/v2//shop.example`)
	legs := legsAt("", "https://new:8001/v2")
	f.Fuzz(func(t *testing.T, prod, test string) {
		got := legs.Text(alloc.Unmetered, []byte(prod), []byte(test))
		if !strings.Contains(test, "new") && !strings.Contains(test, ".example") && string(got) != test {
			t.Errorf("a text with no link became %q", got)
		}
		header := func(line string) http.Header {
			return Resolve(http.Header{"Location": {line}, "Link": {line}, "Set-Cookie": {line}}, "/a/b")
		}
		legs.Header(header(prod), header(test))
	})
}
