package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	_ = w.Close()
	return packed.String()
}

func TestTheClientGetsProductionsAnswerAndNothingElse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.writes("HTTP/1.1 302 Found\r\nLocation: /b\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nDate: today\r\n" +
		"Connection: X-Hop\r\nX-Hop: 1\r\nContent-Length: 6\r\n\r\n<html>")
	f.test.answers(http.StatusFound, "test", "Location: /b", "Set-Cookie: leak=1")
	got := f.ask("GET /a", "")
	equal(t, "the answer", got.Status+got.body, "302 Found<html>")
	if diff := cmp.Diff(http.Header{"Location": {"/b"}, "Set-Cookie": {"a=1", "b=2"}, "Date": {"today"}, "Content-Length": {"6"}}, got.Header); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	equal(t, "the pair", f.outcome(), "302 302")
	equal(t, "requests, with no redirect followed", len(f.prod.arrivals)+len(f.test.arrivals), 2)
}

func TestACompressedAnswerPassesUntouchedAndIsStoredDecoded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	packed := gzipped(`{"total":1.50}`)
	f.prod.says(packed, "Content-Encoding: gzip")
	f.test.says(`{"total":1.50}`)
	equal(t, "the bytes", f.ask("GET /a", "", "Accept-Encoding: gzip").body, packed)
	equal(t, "the pair", f.pair().Get("[prod.json,test.same]").Raw, `[{"total":1.50},true]`)
}

func TestAnswersWithNoBodyKeepTheConnectionInStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.maxBody = 2 })
	w := f.dial()
	equal(t, "HEAD's length", w.ask("HEAD /a", "").Header.Get("Content-Length"), "4")
	equal(t, "a length over max_body with no body", f.outcome(), "200 200")
	for _, status := range []int{http.StatusNoContent, http.StatusNotModified} {
		f.prod.answers(status, "")
		equal(t, "the status", w.ask("GET /a", "").StatusCode, status)
	}
}

func TestEarlyHintsPassAndTheRealStatusFollows(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, legs func(*fixture)) {
		f := newFixture(t, legs)
		f.prod.writes("HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 404 Not Found\r\nContent-Length: 6\r\n\r\n<html>")
		w := f.dial()
		w.start("GET /a")
		equal(t, "the hint", w.head("GET").Header.Get("Link"), "</a.css>")
		got := w.reply("GET")
		equal(t, "the answer", fmt.Sprint(got.StatusCode, got.Header["Link"], got.Header["Content-Type"]), "404 [] []")
		equal(t, "the pair", f.outcome(), "404 200")
	})
}

func TestTrailersPass(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.writes("HTTP/1.1 200 OK\r\nTrailer: X-Sum\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX-Sum: 7\r\n\r\n")
	equal(t, "the trailer", f.ask("GET /a", "", "TE: trailers").Trailer.Get("X-Sum"), "7")
}

func TestPartOfAnAnswerArrivesBeforeTheRestIsWritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		accept, header, value string
		forked                int64
	}{
		"a known length":          {"*/*", "Content-Length", "9", 1},
		"chunks":                  {"*/*", "Content-Type", "text/plain", 1},
		"events":                  {"text/event-stream", "Content-Type", "text/event-stream", 0},
		"events nobody asked for": {"*/*", "Content-Type", "text/event-stream; charset=utf-8", 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.prod.does(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set(c.header, c.value)
				fmt.Fprint(w, "first")
				w.(http.Flusher).Flush()
				<-f.prod.release
				fmt.Fprint(w, "rest")
			})
			w := f.dial()
			w.start("GET /a", "Accept: "+c.accept)
			body := w.head("GET").Body
			equal(t, "at once", string(must(io.ReadAll(io.LimitReader(body, 5)))), "first")
			close(f.prod.release)
			equal(t, "later", string(must(io.ReadAll(body))), "rest")
			f.stop()
			equal(t, "pairs", f.options.Recorder.Tally().Recorded, c.forked)
			if c.accept != "*/*" {
				equal(t, "requests at the test path", len(f.test.arrivals), 0)
			}
		})
	}
}

func TestAnUpgradeGoesToProductionAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prod.does(func(w http.ResponseWriter, req *http.Request) {
		conn, in, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", req.Header.Get("Upgrade"))
		_, _ = io.CopyN(conn, in, 4)
	})
	w := f.dial()
	w.start("GET /a", "Connection: Upgrade", "Upgrade: websocket")
	equal(t, "the status", w.head("GET").StatusCode, 101)
	w.send("ping")
	equal(t, "the echo", string(must(io.ReadAll(io.LimitReader(w.in, 4)))), "ping")
	f.stop()
	equal(t, "not forked", f.options.Recorder.Tally().NotForked, 1)
	equal(t, "requests at the test path", len(f.test.arrivals), 0)
}

func TestAnOfferOfH2CIsDeclinedAndTheRequestForked(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.ask("GET /a", "", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")
	got := f.prod.got(t).Header
	equal(t, "what production was offered", got.Get("Upgrade")+got.Get("Http2-Settings"), "")
	equal(t, "the pair", f.outcome(), "200 200")
}

func TestACutAnswerLooksCut(t *testing.T) {
	t.Parallel()
	for _, wire := range []string{"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", "Content-Length: 8\r\n\r\nhalf"} {
		f := newFixture(t)
		f.prod.writes("HTTP/1.1 200 OK\r\n" + wire)
		res, err := ownClient.Get("http://" + f.serve.Traffic.Addr().String())
		if err == nil {
			_, err = io.ReadAll(res.Body)
			res.Body.Close()
		}
		equal(t, "the client saw an error", err != nil, true)
		equal(t, "the pair", f.outcome(), "broken 200")
	}
}

func TestNoAnswerFromProductionIsA502(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Prod.URL = "http://127.0.0.1:0" })
	equal(t, "when it is down", f.ask("GET /a?email=private", "").StatusCode, 502)
	equal(t, "the pair", f.outcome(), "unreachable 200")
	eventually(t, "the cause is logged", func() bool { return f.log.has("dial tcp") })
	equal(t, "the log has the URL", f.log.has("private"), false)

	f = newFixture(t)
	f.prod.writes("private bytes\r\n\r\n")
	equal(t, "when it does not speak HTTP", f.ask("GET /a", "").StatusCode, 502)
	equal(t, "the pair", f.outcome(), "broken 200")
	eventually(t, "it is logged", func() bool { return f.log.has("not HTTP") })
	equal(t, "the log has the bytes", f.log.has("private"), false)
}

func TestAnHTTP10ClientGetsNoInterimAnswer(t *testing.T) {
	t.Parallel()
	for _, request := range []string{"GET /a HTTP/1.0\r\n\r\n", "POST /a HTTP/1.0\r\nContent-Length: 1\r\n\r\nx"} {
		f := newFixture(t)
		f.prod.writes("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" +
			"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfine")
		w := f.dial()
		w.send(request)
		got := w.reply("GET")
		equal(t, "the first answer", fmt.Sprint(got.StatusCode, got.body, got.Header["Link"]), "200fine[]")
	}
}
