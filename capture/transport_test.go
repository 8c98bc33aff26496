package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallFollowsItsRequestAndIsRecordedOnce(t *testing.T) {
	f := newTapFixture(t)
	dependency := f.serve(f.Handler("far end", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["X-Darkfork-Leg"], r.Header["X-Darkfork-Recorded"], r.Header["X-Client-Id"], string(must(io.ReadAll(r.Body))))
	})))
	service := f.serve(Follow(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := must(http.NewRequestWithContext(r.Context(), http.MethodPost, dependency+"/p/K77", strings.NewReader("[1]")))
		body := call.Body
		fmt.Fprint(w, fetch(f.Transport("pricing", nil), call))
		checkEqual(t, "the caller's request is as it was", len(call.Header) == 0 && call.Body == body, true)
	})))
	r := must(http.NewRequest(http.MethodGet, service, nil))
	checkEqual(t, "with no pair", fetch(http.DefaultTransport, r), "[] [] [][1]")
	r.Header = http.Header{"Baggage": {"darkfork.pair=" + testPairID + ",darkfork.leg=control"}, "X-Client-Id": {"K77"}}
	checkEqual(t, "with one", fetch(http.DefaultTransport, r), "[control] [] [][1]")
	checkEqual(t, "calls", f.calls("[pair,leg,service,route,request.url,request.json,response.status]"), `["`+testPairID+`","control","pricing","POST /p/{id}","/p/client",[1],200]`)
	checkEqual(t, "tally", f.Tally(), Tally{Seen: 4, NotForked: 3, Recorded: 1})
}

func TestACallerThatStopsReadingIsNotKeptWaiting(t *testing.T) {
	for sent, want := range map[string]string{
		`{"a":1}`: `{"status":200,"json":{"a":1}}`,
		`12,`:     `{"status":200,"unread":true}`,
		`{"a":1]`: `{"status":200,"unread":true}`,
	} {
		f := newTapFixture(t)
		url := f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, sent)
			w.(http.Flusher).Flush()
			<-r.Context().Done() // the last chunk never comes
		}))
		res := must(f.Transport("", nil).RoundTrip(forkedRequest(t.Context(), http.MethodGet, url, ""))) //nolint:bodyclose // closed below
		_ = json.NewDecoder(res.Body).Decode(new(any))
		checkEqual(t, "the error of Close", res.Body.Close(), nil)
		checkEqual(t, sent, f.calls(outcomePath), want)
		checkEqual(t, "the service", f.calls("service"), `"`+strings.TrimPrefix(url, "http://")+`"`)
	}
}

func TestFailedCallsSayWhy(t *testing.T) {
	f := newTapFixture(t)
	url := f.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }))
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	late, cancel := context.WithDeadline(t.Context(), time.Unix(1, 0))
	defer cancel()
	via := f.Transport("s", nil)
	for _, r := range []*http.Request{
		forkedRequest(t.Context(), "POST", "http://127.0.0.1:0", "x"), forkedRequest(t.Context(), "GET", url, ""), forkedRequest(canceled, "GET", url, ""), forkedRequest(late, "GET", url, ""),
	} {
		checkEqual(t, "the caller's answer", fetch(via, r), "cut")
	}
	checkEqual(t, "calls", f.calls("response.error"), `"unreachable" "broken" "canceled" "timeout"`)
}

func TestBodiesOverABoundStillPass(t *testing.T) {
	f, large := newTapFixture(t), strings.Repeat("x", 1001)
	echo := f.Transport("s", roundTripFunc(func(r *http.Request) (*http.Response, error) {
		return respondWith(fmt.Sprint(len(must(io.ReadAll(r.Body)))))(r)
	}))
	checkEqual(t, "a large answer", fetch(f.Transport("s", respondWith(large)), forkedRequest(t.Context(), "GET", "/", "")), large)
	checkEqual(t, "a large request", fetch(echo, forkedRequest(t.Context(), "POST", "/", large)), "1001")
	full := f.Transport("s", roundTripFunc(func(r *http.Request) (*http.Response, error) {
		budget := f.recorder.budget
		budget.Charge(budget.Max())
		defer budget.Charge(-budget.Max())
		return respondWith(fmt.Sprint(len(must(io.ReadAll(r.Body)))))(r)
	}))
	checkEqual(t, "with no room", fetch(full, forkedRequest(t.Context(), "POST", "/", "abc")), "3")
	checkEqual(t, "calls", f.calls("response.error"), `"too_large" "too_large" "shed"`)
}

func TestARequestThatIsSentAgainIsStoredOnce(t *testing.T) {
	f := newTapFixture(t)
	fetch(f.Transport("s", roundTripFunc(func(r *http.Request) (*http.Response, error) {
		_, _ = r.Body.Read(make([]byte, 2))
		return respondWith(string(must(io.ReadAll(must(r.GetBody())))))(r)
	})), forkedRequest(t.Context(), "POST", "/", "abcd"))
	checkEqual(t, "calls", f.calls("[request.text,response.text]"), `["abcd","abcd"]`)
}

func TestAGraphQLCallIsNamedByItsOperation(t *testing.T) {
	f := newTapFixture(t)
	dependency := f.serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { must(io.ReadAll(r.Body)) }))
	fetch(f.Transport("s", nil), forkedRequest(t.Context(), "POST", dependency+"/graphql", `{"query":"query Prices { prices }"}`))
	checkEqual(t, "calls", f.calls("[route]"), `["POST /graphql Prices"]`)
}

func TestABodyThatIsNeverClosedIsLetGo(t *testing.T) {
	f := newTapFixture(t)
	must(f.Transport("s", respondWith("x")).RoundTrip(forkedRequest(t.Context(), "GET", "/", ""))) //nolint:bodyclose // the test is about an unclosed body
	for range 1000 {
		runtime.GC()
		if f.Tally().Seen > 0 {
			break
		}
	}
	checkEqual(t, "calls", f.calls(outcomePath), `{"status":200,"unread":true}`)
}

func TestCloseCountsTheCallsThatItLeaves(t *testing.T) {
	var res *http.Response
	synctest.Test(t, func(t *testing.T) {
		f := newTapFixture(t)
		via := f.Transport("s", respondWith("x"))
		res = must(via.RoundTrip(forkedRequest(t.Context(), "GET", "/", ""))) //nolint:bodyclose // closed below
		checkEqual(t, "Close's error", f.Close(t.Context()), nil)
		checkEqual(t, "the answer", string(must(io.ReadAll(res.Body))), "x")
		checkEqual(t, "the error of Close", res.Body.Close(), nil)
		checkEqual(t, "a later answer", fetch(via, forkedRequest(t.Context(), "GET", "/", "")), "x")
		checkEqual(t, "the last tally", f.sink.lastTally(t), "[1,0,0,1,true]")
	})
}
