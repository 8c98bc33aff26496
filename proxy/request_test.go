package proxy

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTargetsAndMethodsArriveVerbatim(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, line := range []string{
		"GET /a%2Fb/c%20d", "GET /a//b/../c/", "GET //a/%2f", "GET /metrics", "GET /healthz", "GET /a|b/%2F/{x}", "GET /caf\xc3\xa9/%7e",
		"GET /a?z=1;y=2&b=%zz&a=x+y&a", "GET /a?", "GET /a;v=1?q=[1]|2", "OPTIONS *",
		"PATCH /a", "PURGE /a", "QUERY /a", "MKCOL /a", "get /a",
	} {
		equal(t, line, f.ask(line, "").body, "prod")
		for _, o := range []*origin{f.prod, f.test} {
			got := o.got(t)
			equal(t, o.name, got.Method+" "+got.RequestURI, line)
		}
	}
}

func TestTargetsThatCannotGoVerbatimKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for line, want := range map[string]string{
		"GET //a|b/%2F":                 "//a%7Cb/%2F",
		"GET http://elsewhere.test/a?b": "/a?b",
	} {
		f.ask(line, "")
		equal(t, line, f.prod.got(t).RequestURI, want)
	}
}

func TestHeadersArriveAsSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.ask("GET /a", "", "X-Two: 1", "X-Two: 2", "X-Empty:", "Forwarded: for=x",
		"X-Forwarded-Proto: https", "X-Forwarded-For: 192.0.2.7", "X-Forwarded-For: 192.0.2.8",
		"Connection: keep-alive, X-Hop, X-Darkfork-Leg", "X-Hop: 1", "Keep-Alive: 5", "Proxy-Authorization: x", "TE: gzip, trailers",
		"X-Darkfork-Pair: mine", "X-Darkfork-Run: mine", "X_Darkfork_Leg: mine")
	id := f.pair().Get("id").Str
	for _, o := range []*origin{f.prod, f.test} {
		got := o.got(t)
		equal(t, "Host", got.Host, "shop.test")
		equal(t, o.name+" has the proxy's mark", got.Header.Get("X-Darkfork-Via") != "", o == f.test)
		got.Header.Del("X-Darkfork-Via")
		if diff := cmp.Diff(http.Header{
			"X-Two": {"1", "2"}, "X-Empty": {""}, "Forwarded": {"for=x"}, "Te": {"trailers"},
			"X-Forwarded-Proto": {"https"}, "X-Forwarded-For": {"192.0.2.7, 192.0.2.8, 127.0.0.1"},
			"X-Darkfork-Pair": {id}, "X-Darkfork-Leg": {o.name},
		}, got.Header); diff != "" || id == "mine" {
			t.Errorf("%s (-want +got):\n%s", o.name, diff)
		}
	}
}

func TestTheAdminTokenLetsARequestNameItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.AdminToken = "open sesame" })
	own := []string{"X-Darkfork-Pair: p1", "X-Darkfork-Run: weekly", "X-Darkfork-Client: c7", "X-Darkfork-Leg: control"}

	f.ask("GET /a", "", append(own, "X-Darkfork-Token: open sesame")...)
	pair, got := f.pair(), f.prod.got(t).Header
	equal(t, "the pair", pair.Get("[id,run,client]").Raw, `["p1","weekly","`+f.redactor.Client("c7")+`"]`)
	equal(t, "production's headers", got.Get("X-Darkfork-Pair")+got.Get("X-Darkfork-Leg")+got.Get("X-Darkfork-Token"), "p1prod")
	equal(t, "the token is stored", strings.Contains(pair.Raw, "darkfork-token"), false)

	f.ask("GET /a", "", append(own, "X-Darkfork-Token: guess")...)
	equal(t, "with a wrong token", f.pair().Get("[run,client]").Raw, `["(unidentified)"]`)
}

func TestEachLegHasItsOwnBasePathAndHeaders(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.Prod.URL += "/old%2Fapi/"
		f.options.Prod.Headers = map[string]string{"host": "old.test"}
		f.options.Test.URL += "/v2"
		f.options.Test.Headers = map[string]string{"Host": "", "authorization": "Bearer staging", "Cookie": "", "User-Agent": ""}
	})
	f.ask("GET /a?b", "", "Authorization: Bearer live", "Cookie: s=1", "User-Agent: curl")
	seen := func(a arrival) string {
		return fmt.Sprint(a.Host, a.RequestURI, a.Header["Authorization"], a.Header["Cookie"], a.Header["User-Agent"])
	}
	equal(t, "prod", seen(f.prod.got(t)), "old.test/old%2Fapi/a?b[Bearer live] [s=1] [curl]")
	equal(t, "test", seen(f.test.got(t)), f.test.Listener.Addr().String()+"/v2/a?b[Bearer staging] [] []")
	equal(t, "the stored URL", f.pair().Get("request.url").Str, "/a?b")
}

func TestBothLegsGetTheBody(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	body := strings.Repeat(rand.Text(), 10_000)
	for _, line := range []string{"POST /a", "GET /a"} {
		f.ask(line, body)
		for _, o := range []*origin{f.prod, f.test} {
			got := o.got(t)
			equal(t, o.name, got.body, body)
			equal(t, "its length", got.ContentLength, int64(len(body)))
		}
	}
}

func TestAChunkedUploadStreamsAndKeepsItsTrailer(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		first, rest := make(chan string, 1), make(chan string, 1)
		f.prod.doesAtOnce(func(_ http.ResponseWriter, req *http.Request) {
			first <- string(must(io.ReadAll(io.LimitReader(req.Body, 4))))
			rest <- string(must(io.ReadAll(req.Body))) + req.Trailer.Get("X-Sum")
		})
		w := f.dial()
		w.start("PUT /a", "Transfer-Encoding: chunked", "Trailer: X-Sum")
		w.send("4\r\none,\r\n")
		equal(t, "before the upload ends, production has", take(t, first, "the first chunk"), "one,")
		equal(t, "requests at the test path", len(f.test.arrivals), 0)
		w.send("3\r\ntwo\r\n0\r\nX-Sum: 7\r\nX-Darkfork-Leg: mine\r\n\r\n")
		equal(t, "the rest", take(t, rest, "the rest"), "two7")
		got := f.test.got(t)
		equal(t, "the test leg", got.body+fmt.Sprint(got.Trailer), "one,twomap[X-Sum:[7]]")
	})
}

func TestExpectContinueIsProductionsToAnswer(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		w := f.dial()
		w.start("POST /a", "Expect: 100-continue", "Content-Length: 4")
		equal(t, "first", w.head("POST").StatusCode, 100)
		w.send("body")
		equal(t, "then, with no second 100", w.reply("POST").body, "prod")
		equal(t, "the test leg", f.test.got(t).body, "body")
		f.pair()

		f.prod.doesAtOnce(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
		w.start("POST /a", "Expect: 100-continue", "Content-Length: 4")
		equal(t, "a refusal", w.reply("POST").StatusCode, 413)
		equal(t, "its pair", f.outcome(), "413 canceled")
	})
}

func TestAnAnswerMayOvertakeItsRequest(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		f.prod.doesAtOnce(func(w http.ResponseWriter, req *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			fmt.Fprint(w, "got ")
			w.(http.Flusher).Flush()
			_, _ = io.Copy(w, req.Body)
		})
		w := f.dial()
		w.start("POST /a", "Content-Length: 6")
		w.send("abc")
		early := w.head("POST")
		w.send("def")
		equal(t, "the answer", string(must(io.ReadAll(early.Body))), "got abcdef")
		equal(t, "the connection ends", early.Close, true)
		equal(t, "the test leg", f.test.got(t).body, "abcdef")
	})
}

func TestAGarbledUploadIsTheClientsFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	w := f.dial()
	w.start("POST /a", "Transfer-Encoding: chunked")
	w.send("3\r\nabc\r\nnot a size\r\nGET /smuggled HTTP/1.1\r\nHost: x\r\n\r\n")
	got := w.reply("POST")
	equal(t, "the status", got.StatusCode, 400)
	equal(t, "the connection ends", got.Close, true)
	equal(t, "the pair", f.outcome(), "canceled canceled")
	equal(t, "requests at the test path", len(f.test.arrivals), 0)
}

// refuse answers before it has read the body, and resets the connection.
func refuse(w http.ResponseWriter, _ *http.Request) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno")
}

func TestARefusedUploadGetsItsRefusal(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs, func(f *fixture) { f.maxBody = 32 << 20 })
		body := strings.Repeat("x", 16<<20)
		f.prod.doesAtOnce(refuse)
		w := f.dial()
		w.start("POST /a", fmt.Sprint("Content-Length: ", len(body)))
		_, err := io.WriteString(w, body)
		equal(t, "a client that sends all before it reads", err, nil)
		equal(t, "its answer", w.reply("POST").body, "no")
		f.pair()

		f.prod.says("prod")
		f.test.doesAtOnce(refuse)
		for range 3 {
			f.ask("POST /a", body[:1<<20])
			equal(t, "the test path's refusal", f.pair().Get("test.status").Int(), 413)
		}
	})
}

func TestARequestThatCannotBePassedOnIsTheClientsFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	equal(t, "the status", f.ask("GET /a", "", "Connection: Upgrade", "Upgrade: priv\xe9").StatusCode, 400)
	f.stop()
	equal(t, "it is logged", f.log.has("priv"), false)
}

func TestAHostOutsideASCIIIsReached(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) {
		f.options.Prod.URL = "http://１２７" + strings.TrimPrefix(f.prod.Listener.Addr().String(), "127")
	})
	equal(t, "the answer", f.ask("GET /a", "").body, "prod")
}

func TestXForwardedForCanPassUnchanged(t *testing.T) {
	t.Parallel()
	keep := func(f *fixture) { f.options.KeepForwardedFor = true }
	f, tap := newFixture(t, keep), newFixture(t, keep, asTap)
	for _, sent := range [][]string{{"X-Forwarded-For: 192.0.2.7", "X-Forwarded-For: 192.0.2.8,192.0.2.9"}, nil} {
		f.ask("GET /a", "", sent...)
		tap.ask("GET /a", "", sent...)
		for _, o := range []*origin{f.prod, f.test, tap.prod} {
			var got []string
			for _, value := range o.got(t).Header["X-Forwarded-For"] {
				got = append(got, "X-Forwarded-For: "+value)
			}
			equal(t, o.name, fmt.Sprint(got), fmt.Sprint(sent))
		}
	}
}
