package proxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/darkfork/darkfork/internal/grpctest"
)

// withPlayback has a short wait, so a test that needs production's call makes it first.
func withPlayback(f *fixture) {
	f.tap, f.options.Playback, f.serve.Playback = true, &Playback{Wait: 50 * time.Millisecond}, listen()
}

func forwardingReads(f *fixture) { f.options.Playback.ForwardReads = true }

func ofLeg(leg string, header ...string) []string {
	return append([]string{"X-Darkfork-Pair: p-1", "X-Darkfork-Leg: " + leg}, header...)
}

func (f *fixture) askPlayback(line, body string, header ...string) *reply {
	f.t.Helper()
	port := &fixture{t: f.t, serve: ServeOptions{Traffic: f.serve.Playback}}
	return port.ask(line, body, header...)
}

// nextCall is the next call record's leg, playback and write.
func (f *fixture) nextCall() string {
	f.t.Helper()
	call := f.pair()
	equal(f.t, "the service", call.Get("service").Str, "pricing")
	return fmt.Sprint(call.Get("leg").Str, " ", call.Get("playback").Str, " ", call.Get("write").Bool())
}

func (r *reply) refusal() string {
	return fmt.Sprint(r.StatusCode, " ", r.Header.Get("X-Darkfork-Playback"))
}

func TestAWriteIsMadeOnceAndPlayedAsItCame(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withPlayback)
	f.prod.writes("HTTP/1.1 201 Created\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nDate: then\r\nConnection: close\r\nTrailer: Sum\r\n" +
		"Transfer-Encoding: chunked\r\n\r\n4\r\nch_1\r\n0\r\nSum: 7\r\n\r\n")
	f.ask("POST /charges", `{"amount":5.00}`, ofLeg("prod", "X-Darkfork-Recorded: 1")...)
	equal(t, "production's call", f.nextCall(), "prod kept true")

	got := f.askPlayback("POST /charges", `{"amount":50.00}`, ofLeg("test")...)
	equal(t, "the answer", fmt.Sprint(got.StatusCode, got.Header, got.body, got.Trailer, got.Close), "201 map[Date:[then] Set-Cookie:[a=1 b=2]]ch_1map[Sum:[7]] false")
	equal(t, "its record", f.pair().Get("[playback,write,request.json.amount,response.status]").Raw, `["played",true,50.00,201]`)

	got = f.askPlayback("POST /charges", `{"amount":5.00}`, ofLeg("test")...)
	equal(t, "a second write", got.refusal(), "501 unmatched")
	equal(t, "it says why", strings.Contains(got.body, "no matching call"), true)
	equal(t, "its record", f.nextCall(), "test unmatched true")
	eventually(t, "the log has the fix", func() bool { return f.log.has("--forward-reads") })

	equal(t, "the control leg, on production's port", f.ask("POST /charges", `{"amount":5.00}`, ofLeg("control")...).body, "ch_1")
	equal(t, "its record", f.nextCall(), "control played true")
	equal(t, "charges", len(f.prod.arrivals), 1)
}

func TestOnlyProductionWritesOrStreamsThroughATapWithPlayback(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withPlayback, forwardingReads, func(f *fixture) {
		f.options.Routes = []Route{{Match: "GET /send", Read: new(false)}, {Match: "POST /search", Read: new(true)}, {Match: "/quiet", Fork: new(false)}}
	})
	const asJSON = "Content-Type: application/json"
	for _, c := range []struct {
		line, body string
		header     []string
	}{
		{"POST /charges", "{}", nil},
		{"DELETE /quiet", "", nil},
		{"GET /send", "", nil},
		{"GET /charges/1", "", []string{"X-HTTP-Method-Override: DELETE"}},
		{"GET /charges/1?_method=delete", "", nil},
		{"POST /graphql", `{"query":"mutation { pay }"}`, []string{asJSON}},
		{"GET /graphql?query=mutation%7Bpay%7D", "", nil},
		{"GET /socket", "", []string{"Connection: Upgrade", "Upgrade: websocket"}},
		{"GET /events", "", []string{"Accept: text/event-stream"}},
	} {
		for _, ref := range [][]string{nil, ofLeg("prod"), ofLeg("test"), ofLeg("control"), ofLeg("other")} {
			equal(t, fmt.Sprint(c.line, ref), f.askPlayback(c.line, c.body, append(ref, c.header...)...).StatusCode, http.StatusNotImplemented)
		}
		for _, ref := range [][]string{ofLeg("test"), ofLeg("control"), {"X-Darkfork-Leg: test"}, {"Baggage: darkfork.pair=p-1,darkfork.leg=test"}} {
			equal(t, fmt.Sprint("on production's port, ", c.line, ref), f.ask(c.line, c.body, append(ref, c.header...)...).StatusCode, http.StatusNotImplemented)
		}
	}
	equal(t, "requests at the dependency", len(f.prod.arrivals), 0)

	for line, body := range map[string]string{"GET /prices": "", "POST /search": "{}", "POST /graphql": `{"query":"{ price }"}`} {
		for _, ask := range []func(string, string, ...string) *reply{f.askPlayback, f.ask} {
			for _, ref := range [][]string{nil, ofLeg("test")} {
				equal(t, line, ask(line, body, append(ref, asJSON)...).body, "prod")
				equal(t, "its body", f.prod.got(t).body, body)
			}
		}
	}
	f.prod.says("data: 1\n\n", "Content-Type: text/event-stream")
	equal(t, "a read that turns out to be a stream", f.askPlayback("GET /feed", "").StatusCode, http.StatusBadGateway)
}

func TestPlaybackSettingsAreReloaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withPlayback)
	equal(t, "with no pair", f.askPlayback("GET /a", "").refusal(), "501 no_pair")
	equal(t, "with production's leg", f.askPlayback("GET /a", "", ofLeg("prod")...).refusal(), "501 wrong_port")
	equal(t, "a write on the wrong port", f.ask("PUT /a", "", ofLeg("test")...).refusal(), "501 wrong_port")
	equal(t, "its record", f.nextCall(), "test unmatched true")
	o := f.options
	o.Playback = &Playback{Wait: time.Millisecond, ForwardReads: true}
	equal(t, "the reload", f.proxy.Reload(o), nil)
	equal(t, "a read", f.askPlayback("GET /a", "", ofLeg("test")...).body, "prod")
	equal(t, "its record", f.nextCall(), "test forwarded false")

	o.Prod.URL = "http://" + f.serve.Playback.Addr().String()
	equal(t, "a loop", strings.Contains(fmt.Sprint(f.proxy.Reload(o)), "own address"), true)
	o.Playback = nil
	equal(t, "switching it off", strings.Contains(fmt.Sprint(f.proxy.Reload(o)), "restart"), true)
}

func TestPlaybackRepeatsProductionsFailuresAndOwnsUpToItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withPlayback, func(f *fixture) { f.maxBody = 10 })
	both := func(line, body string) *reply {
		f.ask(line, body, ofLeg("prod")...)
		equal(t, line+": production's record", f.pair().Get("playback").Str, "kept")
		return f.askPlayback(line, body, ofLeg("test")...)
	}
	f.prod.writes("not HTTP\r\n")
	equal(t, "no answer", both("POST /none", "a").StatusCode, http.StatusBadGateway)
	equal(t, "its record", f.pair().Get("[playback,response.error]").Raw, `["played","broken"]`)
	f.prod.writes("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n")
	got := both("GET /cut", "")
	equal(t, "a cut answer", fmt.Sprint(got.body, " ", got.cut), "ab unexpected EOF")
	equal(t, "its record", f.nextCall(), "test played false")

	f.prod.says("more than ten bytes")
	equal(t, "a large answer", both("POST /large", "").refusal(), "501 not_held")
	equal(t, "its record", f.nextCall(), "test lost true")
	f.prod.says("ok")
	equal(t, "a large request", both("POST /upload", "more than ten bytes").refusal(), "501 not_held")
	equal(t, "its record", f.nextCall(), "test lost true")
	f.prod.answers(http.StatusNotModified, "")
	equal(t, "production's cache", both("GET /cached", "").refusal(), "501 not_held")
	equal(t, "its record", f.nextCall(), "test lost false")
}

func TestACompressedAnswerIsPlayedInAnEncodingThatTheCallerAccepts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withPlayback)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Name = "kept"
	fmt.Fprint(w, `{"id":121}`)
	must(0, w.Close())
	f.prod.says(packed.String(), "Content-Encoding: gzip", "Content-Type: application/json")
	const accepts = "Accept-Encoding: gzip"
	f.ask("GET /orders/121", "", ofLeg("prod", accepts)...)
	f.pair()
	got := f.askPlayback("GET /orders/9001", "", ofLeg("test", accepts)...)
	equal(t, "with its own id", string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(got.body)))))), `{"id":9001}`)
	equal(t, "as it came", f.askPlayback("GET /orders/121", "", ofLeg("test", accepts)...).body, packed.String())
	got = f.askPlayback("GET /orders/121", "", ofLeg("test")...)
	equal(t, "decoded", got.Header.Get("Content-Encoding")+got.body, `{"id":121}`)
}

func TestUnaryGRPCIsPlayedBack(t *testing.T) {
	t.Parallel()
	const account = `{"ownerName":"order-a7c3f0e9","balance":"100"}`
	bank := (&grpctest.Server{Account: account, Reflection: "v1"}).Start(t)
	f := newFixture(t, withPlayback, func(f *fixture) { f.options.Prod.URL, f.options.ClientFrom = bank.URL, "header:who" })
	ports := map[string]*grpc.ClientConn{"prod": grpctest.Dial(t, f.serve.Traffic.Addr().String()), "test": grpctest.Dial(t, f.serve.Playback.Addr().String())}
	of := func(leg string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "x-darkfork-pair", "p-1", "x-darkfork-leg", leg)
	}
	call := func(leg, method, request, record string) (proto.Message, codes.Code) {
		t.Helper()
		answer := anAccount()
		err := ports[leg].Invoke(of(leg), grpctest.Path+method, query(request), answer)
		equal(t, "the record of "+method, f.nextCall(), leg+" "+record)
		return answer, status.Code(err)
	}
	call("prod", "Get", `{"page":1}`, "kept false")
	call("prod", "Close", `{"clientId":"order-a7c3f0e9"}`, "kept true")

	got, code := call("test", "Get", `{"page":1}`, "played false")
	equal(t, "the answer", code == codes.OK && proto.Equal(got, grpctest.Message("Account", account)), true)
	_, code = call("test", "Get", `{"page":2}`, "unmatched false")
	equal(t, "another page", code, codes.FailedPrecondition)
	got, _ = call("test", "Close", `{"clientId":"order-11b2c4d8"}`, "played true")
	equal(t, "its own id", proto.Equal(got, grpctest.Message("Account", `{"ownerName":"order-11b2c4d8","balance":"100"}`)), true)
	_, code = call("test", "Chat", `{}`, "lost true")
	equal(t, "a stream", code, codes.FailedPrecondition)
	equal(t, "calls at the dependency", bank.Calls.Load(), 2)
}
