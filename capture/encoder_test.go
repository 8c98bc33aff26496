package capture

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/part"
	"github.com/darkfork/darkfork/internal/seeded"
)

var updateGolden = flag.Bool("update", false, "rewrite the golden files")

func gzippedLeg(body string) Leg {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(body))
	_ = w.Close()
	return okLeg(packed.String(), "Content-Encoding", "gzip")
}

// The golden file pins the format: lakes that users have stored look like this.
func TestRecordsAreWrittenAsVersion1(t *testing.T) {
	r := newRecorder(t, Options{Sink: &memorySink{}})
	defer closeRecorder(t, r)
	r.tallies.process = "process-1"
	at := time.Date(2026, 12, 25, 11, 0, 0, 123456789, time.FixedZone("CET", 3600))
	r.tallies.started = at.Add(-time.Hour)
	timed := func(leg Leg) Leg { leg.Duration = 12300 * time.Microsecond; return leg }
	control := okLeg(`{"total":100.00}`)

	var got []byte
	for _, p := range []Pair{
		{ID: "json", Client: "C10042", Request: Request{"GET", "/clients/C10042/portfolio", http.Header{"Accept": {"*/*"}}, nil},
			Prod: timed(okLeg(`{"total":100.00}`, "Content-Type", "application/json")),
			Test: timed(okLeg("{\n  \"total\": 106.00\n}\n", "Content-Type", "text/plain")), Control: &control},
		{ID: "text", Run: "release-7", Client: "C10042", Route: "POST /graphql", Name: "Quote",
			Request: Request{"POST", "/graphql", nil, []byte(`{"email":"a@example.com"}`)}, Prod: okLeg("a \"b\"\n"), Test: okLeg("")},
		{ID: "digest", Request: Request{Method: "GET", URL: "/logo"}, Prod: okLeg("\x89PNG\x00\x01"), Test: timed(Leg{Failure: Timeout})},
		{ID: "replayed", Run: "weekly", Source: Replay, Attempts: 2, Client: "C10042", Template: "/clients/{client}/at/{email}?k={key}", Secrets: []string{"tiny-key"},
			Request: Request{Method: "GET", URL: "/clients/C10042/at/mara?k=tiny-key"}, Prod: okLeg("1"), Test: okLeg("1")},
		grpcPair(),
		{ID: "hidden", Request: Request{Method: "GET", URL: "/a"}, Prod: okLeg("Ida at 10:01"), Test: okLeg("IDA at 10:01"), Control: new(okLeg("Ida at 10:02"))},
		{ID: "sent", Route: "POST /orders/{id}", Request: Request{"POST", "/orders/ord_1", http.Header{"Host": {"shop.example"}, "X-Debug": {"1"}}, []byte(`{"of":"ord_1"}`)},
			Prod: okLeg("1"), Test: Leg{Failure: Timeout}, Sent: [3]*Sent{{To: "http://10.0.0.5:8000"}, {
				To: "https://next.example/v2", ForwardsHost: true, Settings: map[string]string{"X-Debug": "", "X-Gate": "hush"}, URL: "/orders/ord_2", Body: []byte(`{"of":"ord_2"}`),
			}}},
	} {
		p.Time = at
		got = r.encoder.Load().appendPair(got, &p)
	}
	got = r.tallies.appendTally(got, "tally", at, Tally{Seen: 5, NotForked: 1, Recorded: 3, Dropped: 1}, true)
	got = r.encoder.Load().appendManifest(got, "manifest", at, "weekly", Manifest{
		Plan: "4f1c", Shard: 2, Shards: 8, Clients: 3, Due: []string{"C10042", ""}, Final: true,
		Done: []Replayed{{"C10042", 1, "step 1 found no account"}},
	})
	for line := range part.Split(got[:bytes.IndexByte(got, '\n')+1], 500) {
		got = append(got, line...)
	}

	checkGolden(t, "testdata/written-v1.ndjson", got)
}

func TestWhatTheFirstReleaseWroteIsRead(t *testing.T) {
	kinds := map[string]int{}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/released-v1.ndjson")))) {
		r, err := ParseRecord(line)
		if err != nil || r.Kind == "call" && r.Call == nil {
			t.Errorf("%v: %s", err, line)
		}
		kinds[r.Kind]++
	}
	checkEqual(t, "the records", fmt.Sprint(kinds), "map[call:3 manifest:1 pair:4 part:2 tally:2]")
}

func checkGolden(t *testing.T, golden string, got []byte) {
	t.Helper()
	if *updateGolden {
		if err := os.WriteFile(golden, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestBodiesAndLimits(t *testing.T) {
	r := newRecorder(t, Options{Redactor: allReadable, Sink: &memorySink{}, MaxBody: 100})
	defer closeRecorder(t, r)
	large := strings.Repeat("x", 101)
	cutOff := Leg{Status: 200, Failure: TooLarge} // what the proxy passes for a response that it stopped reading
	for _, c := range []struct {
		why        string
		request    Leg
		prod, test Leg
		want       string
	}{
		{"bodies are compared decoded", Leg{}, gzippedLeg("[1]"), okLeg("[1]"), `{"json":[1]} {"same":true}`},
		{"two empty bodies have no field", Leg{}, okLeg(""), okLeg(""), `{} {}`},
		{"exactly the limit fits", Leg{}, gzippedLeg(large[1:]), okLeg("y"), `{"text":"` + large[1:] + `"} {"text":"y"}`},
		{"a body that lies about its encoding is not production's", Leg{}, okLeg("[1]"), okLeg("[1]", "Content-Encoding", "gzip"), `{"json":[1]} {"size":3}`},
		{"production's answer inflates past the limit", Leg{}, gzippedLeg(large), okLeg("1"), `{"error":"too_large"} {"error":"too_large"}`},
		{"the request inflates past the limit", gzippedLeg(large), okLeg("1"), okLeg("2"), `{"json":1} {"error":"too_large"}`},
		{"the request was too large to send", Leg{}, okLeg("1"), Leg{Failure: TooLarge}, `{"json":1} {"error":"too_large"}`},
		{"the test answer alone inflates past it", Leg{}, okLeg("1"), gzippedLeg(large), `{"json":1} {"error":"broken"}`},
		{"the test answer alone is over it", Leg{}, okLeg("1"), cutOff, `{"json":1} {"error":"broken"}`},
		{"both are over it, though only one showed on the wire", Leg{}, gzippedLeg(large), cutOff, `{"error":"too_large"} {"error":"too_large"}`},
		{"production's answer found no room", Leg{}, Leg{Status: 200, Failure: Shed}, okLeg("1"), `{"error":"shed"} {"error":"shed"}`},
		{"no limit hides a test leg that leads to production", Leg{}, cutOff, Leg{Failure: SameAsProd}, `{"error":"too_large"} {"error":"same_as_prod"}`},
	} {
		p := newPair(c.prod, c.test)
		p.Request.Header, p.Request.Body = c.request.Header, c.request.Body
		record := gjson.ParseBytes(r.encoder.Load().appendPair(nil, p))
		const fields = ".{error,json,text,size,same}"
		if got := record.Get("prod"+fields).Raw + " " + record.Get("test"+fields).Raw; got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestAnyPairIsOneLineOfJSON(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	defer closeRecorder(t, r)
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"{\r\n\"a\":\t1}", "\"\xff\"", "[1,", "\u2028"}))
	seeded.Check(t, func(rt *rapid.T) {
		draw := func() string { return text.Draw(rt, "text") }
		line := r.encoder.Load().appendPair(nil, &Pair{ID: draw(), Run: draw(), Client: draw(), Name: draw(),
			Request: Request{draw(), draw(), http.Header{draw(): {draw(), draw()}}, []byte(draw())}, Prod: okLeg(draw()), Test: okLeg(draw())})
		if !gjson.ValidBytes(line) || bytes.IndexAny(line, "\r\n") != len(line)-1 || !bytes.Equal(line, bytes.ToValidUTF8(line, nil)) {
			rt.Fatalf("got %q", line)
		}
	})
}

func TestRoutesFoldIdsAndKeepWords(t *testing.T) {
	for url, want := range map[string]string{
		"/":                      "/",
		"/orders/7?page=2":       "/orders/{id}",
		"/orders/12.json":        "/orders/{id}",
		"/orders/ORD-2024-0001/": "/orders/{id}/",
		"/a/3f2504e0-4f89-11d3-9a0c-0305e82c3301/b":         "/a/{id}/b",
		"/clients/[client:abcdefabcdefabcd]/portfolio":      "/clients/{id}/portfolio",
		"/customers/cus_NffrFeUfNV2Hib":                     "/customers/{id}",
		"/commits/9fceb02":                                  "/commits/{id}",
		"/prices/2026-12-25":                                "/prices/{id}",
		"/get.do;jsessionid=A1":                             "/get.do",
		"/v2/oauth2/sha256/s3/v1beta1/2fa/order-history-v2": "/v2/oauth2/sha256/s3/v1beta1/2fa/order-history-v2",
		"/PortfolioSvc/GetAccountHoldingsByID/caf%C3%A9":    "/PortfolioSvc/GetAccountHoldingsByID/{id}",
		"/api/chat.postMessage/eleni.papadakis/app.js":      "/api/chat.postMessage/{id}/app.js",
	} {
		if got := routeName("", "", "GET", url); got != "GET "+want {
			t.Errorf("%s gives %s, want GET %s", url, got, want)
		}
	}
	if got := routeName("", strings.Repeat("é", 500), "GET", strings.Repeat("/a", 500)); len(got) > 2*maxRoutePart+10 {
		t.Errorf("a route of %d bytes", len(got))
	}
}

func BenchmarkEncode(b *testing.B) {
	body, err := os.ReadFile("../redact/testdata/portfolio.json")
	if err != nil {
		b.Fatal(err)
	}
	r := newRecorder(b, Options{Sink: &memorySink{}})
	defer closeRecorder(b, r)
	header := []string{"Content-Type", "application/json", "Date", "Fri, 25 Dec 2026 10:00:00 GMT"}
	p := newPair(okLeg(string(body), header...), okLeg(strings.Replace(string(body), "412870", "412871", 1), header...))
	p.Client, p.Request.URL, p.Request.Header = "C10042", "/clients/C10042/portfolio", http.Header{"X-Client-Id": {"C10042"}}
	var line []byte
	b.ReportAllocs()
	for b.Loop() {
		line = r.encoder.Load().appendPair(line[:0], p)
	}
}
