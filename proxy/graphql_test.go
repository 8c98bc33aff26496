package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
)

const (
	holdings       = `{"query":"query Holdings { holdings { value } }"}`
	charge         = `{"query":"mutation Charge { charge(cents: 5) }"}`
	subscription   = `{"query":"subscription Ticks { ticks }"}`
	persistedQuery = `{"operationName":"Home","documentId":"7"}`
	asJSON         = "Content-Type: application/json"
)

var chargeByGet = "GET /graphql?query=" + url.QueryEscape("mutation Charge { charge }")

func readsOnly(f *fixture) { f.options.ForkWrites = false }

func TestWhichLegsAGraphQLRequestReaches(t *testing.T) {
	t.Parallel()
	const urql = "Accept: application/json, text/event-stream"
	read, write := Route{Match: "/graphql", Read: new(true), NameBy: "body:operationName"}, Route{Match: "/graphql", Read: new(false)}
	none := Route{Match: "/other"}
	for _, c := range []struct {
		route              Route
		forkWrites         bool
		line, body, header string
		want               string // the route of its pair, and its legs
	}{
		{none, false, "POST /graphql", holdings, asJSON, "POST /graphql Holdings: test control"},
		{none, false, "POST /api/graphql/", gzipped(holdings), "Content-Encoding: gzip", "POST /api/graphql/ Holdings: test control"},
		{none, false, "GET /graphql?query={me}", "", asJSON, "GET /graphql query.me: test control"},
		{none, false, "POST /graphql", holdings, urql, "POST /graphql Holdings: test control"},
		{none, false, "POST /graphql", holdings, "Accept: text/event-stream", ""},
		{none, false, "GET /graphql", "", "Accept: text/html", "GET /graphql: test control"},
		{none, false, "DELETE /graphql?query={me}", "", asJSON, ""},
		{none, false, chargeByGet, "", asJSON, ""},
		{none, false, "GET /graphql?documentId=7", "", asJSON, ""},
		{none, false, "POST /graphql", persistedQuery, asJSON, ""},
		{none, true, "POST /graphql", charge, asJSON, "POST /graphql Charge: test"},
		{none, true, "POST /graphql", subscription, asJSON, ""},

		{read, false, "POST /graphql", persistedQuery, asJSON, "POST /graphql Home: test control"},
		{read, false, "POST /graphql", charge, asJSON, ""},
		{read, false, "POST /graphql", "[" + holdings + "," + charge + "]", asJSON, ""},
		{read, false, "POST /graphql", `{"query":"{"}`, asJSON, ""},
		{read, false, "POST /graphql", holdings + strings.Repeat(" ", 2000), asJSON, ""}, // over max_body
		{write, false, "POST /graphql", holdings, asJSON, ""},
		{write, true, "POST /graphql", holdings, asJSON, "POST /graphql Holdings: test"},

		{Route{Match: "/graphql", NameBy: "header:X-Page"}, false, "POST /graphql", holdings, "X-Page: home", "POST /graphql home: test control"},
		{Route{Match: "/gql", GraphQL: new(true)}, false, "POST /gql", holdings, asJSON, "POST /gql Holdings: test control"},
		{Route{Match: "/saved/{id}", GraphQL: new(true)}, false, "GET /saved/7", "", asJSON, ""},
		{Route{Match: "/topics/{topic}", GraphQL: new(false)}, false, "GET /topics/graphql?page=2", "", asJSON, "GET /topics/{topic}: test control"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, withControl, inMemory, func(f *fixture) {
				f.options.Routes, f.options.ForkWrites, f.maxBody = []Route{c.route}, c.forkWrites, 1024
			})
			equal(t, "the answer", f.ask(c.line, c.body, c.header).body, "prod")
			equal(t, "production's body", f.prod.got(t).body, c.body)
			f.stop()
			got := ""
			if len(f.pairs) > 0 {
				got = f.pair().Get("route").Str + ":"
			}
			got += strings.Repeat(" test", len(f.test.arrivals)) + strings.Repeat(" control", len(f.control.arrivals))
			equal(t, fmt.Sprintf("%s %.60q", c.line, c.body), got, c.want)
			equal(t, "requests seen", f.options.Recorder.Tally().Seen, 1)
		})
	}
}

func TestTheLogNamesEachMutationThatIsNotForked(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, readsOnly, func(f *fixture) { f.options.Routes = []Route{{Match: "POST /graphql"}} })
		for _, body := range []string{charge, charge, `{"query":"mutation { refund }"}`, subscription, `{"operationName":"Card_4012888888881881"}`, `{"query":"{"}`} {
			f.ask("POST /graphql", body, asJSON)
		}
		synctest.Wait()
		for text, want := range map[string]int{
			`it is a GraphQL mutation" route="POST /graphql Charge"`: 1, `route="POST /graphql mutation.refund"`: 1,
			"may be a persisted GraphQL query": 1, "is not valid GraphQL": 1, "Ticks": 0, "4012888888881881": 0,
		} {
			equal(t, text, strings.Count(f.log.String(), text), want)
		}
		equal(t, "the tally", f.options.Recorder.Tally(), capture.Tally{Seen: 6, NotForked: 6})
	})
}

func TestAGraphQLRequestThatFindsNoRoomIsShedAndNotSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, readsOnly, func(f *fixture) { f.options.MaxHeld = 1 })
	f.ask("POST /graphql", charge, asJSON)
	equal(t, "the test leg", f.pair().Get("test.error").Str, "shed")
	equal(t, "requests at the test path", len(f.test.arrivals), 0)
}

func TestAHangUpCancelsAQueryAndNotAMutation(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{holdings: "canceled canceled", charge: "canceled 200"} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, inMemory)
			f.prod.hangs()
			f.test.hangs()
			w := f.dial()
			w.start("POST /graphql", asJSON, fmt.Sprint("Content-Length: ", len(body)))
			w.send(body)
			f.test.got(t)
			w.Close()
			synctest.Wait()
			close(f.test.release)
			equal(t, body, f.outcome(), want)
		})
	}
}

func TestATestLegAtProductionsAddressGetsQueriesAndNoMutation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Test.URL = f.options.Prod.URL + "/v2" })
	f.ask("POST /graphql", holdings, asJSON)
	equal(t, "a query", f.outcome(), "200 200")
	f.ask(chargeByGet, "")
	equal(t, "a mutation", f.outcome(), "200 same_as_prod")
}

func TestForkAndAReplayKnowAMutationBeforehand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withControl, readsOnly, func(f *fixture) { f.options.AdminToken = adminToken })
	_, err := f.proxy.Fork(httptest.NewRequest(http.MethodPost, "/graphql", strings.NewReader(charge)))
	equal(t, "Fork refuses a mutation", errors.Is(err, ErrNotForked), true)
	equal(t, "requests at production", len(f.prod.arrivals), 0)
	pair := must(f.proxy.Fork(httptest.NewRequest(http.MethodPost, "/graphql", strings.NewReader(holdings))))
	equal(t, "a query's name and control leg", fmt.Sprint(pair.Name, pair.Control.Status), "Holdings200")

	for body, forked := range map[string]bool{holdings: true, charge: false} {
		reply := f.ask("POST /graphql", body, replayapi.TokenHeader+": "+adminToken, replayapi.ReplayHeader+": "+replayapi.RequestInfo{}.String())
		equal(t, "the answer names a pair", reply.Header.Get(replayapi.PairHeader) != "", forked)
	}
	eventually(t, "the log names the mutation", func() bool { return f.log.has(`route="POST /graphql Charge"`) })
}

func TestALiveCanaryMovesQueriesAndNoMutation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withLive, func(f *fixture) { f.options.Routes = []Route{{Match: "/graphql", Read: new(true)}} })
	client := f.onCanary()
	for body, to := range map[string]*origin{holdings: f.test, charge: f.prod, subscription: f.prod, holdings + strings.Repeat(" ", 70_000): f.prod} {
		w := f.dial()
		w.start("POST /graphql", client, asJSON, "Transfer-Encoding: chunked")
		w.send(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body))
		equal(t, "who answers "+body, w.reply(http.MethodPost).body, to.name)
		equal(t, "the body that it got", to.got(t).body, body)
	}
	equal(t, "a mutation by GET", f.ask(chargeByGet, "", client).body, "prod")

	w := f.dial()
	w.start("POST /graphql", client, asJSON, "Transfer-Encoding: chunked")
	w.send(fmt.Sprintf("%x\r\n%s\r\nnot a chunk\r\n", len(holdings), holdings))
	equal(t, "a garbled body", w.reply(http.MethodPost).StatusCode, http.StatusBadRequest)
}

func TestATapNamesACallByItsOperation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.tap = true })
	f.ask("POST /graphql", charge, asJSON, "X-Darkfork-Pair: p1", "X-Darkfork-Leg: prod")
	equal(t, "the call's route", f.pair().Get("route").Str, "POST /graphql Charge")
}
