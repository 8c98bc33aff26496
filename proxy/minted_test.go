package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darkfork/darkfork/internal/grpctest"
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(fmt.Fprint(w, text))
	must(0, w.Close())
	return b.String()
}

// placeOrder has production make the order 121, and the test path 9001.
func (f *fixture) placeOrder() {
	f.prod.answers(http.StatusCreated, zipped(`{"id":121}`), "Content-Encoding: gzip")
	f.test.answers(http.StatusCreated, zipped(`{"id":9001}`), "Content-Encoding: gzip")
	equal(f.t, "the client's answer", f.ask("POST /orders", "{}").body, zipped(`{"id":121}`))
	f.prod.got(f.t)
	f.test.got(f.t)
	pair := f.pair()
	equal(f.t, "the pair", pair.Get("[write,prod.json.id,test.same,test.headers.content-encoding]").Raw, `[true,121,true,["gzip"]]`)
	equal(f.t, "its minted ids", pair.Get("minted.[#,0.prod.0,0.test.0]").Raw, fmt.Sprintf("[1,%q,%q]", f.redactor.Digits("121")[0], f.redactor.Digits("9001")[0]))
	f.prod.says("")
	f.test.says("")
}

func TestOnlyTheTestLegIsTranslated(t *testing.T) {
	t.Parallel()
	m := newMetering(t, withControl, func(f *fixture) {
		f.options.Routes = []Route{{Match: "POST /orders/{n}/quote", TestURL: "/v2/purchases?n={n}", Read: new(true)}}
	})
	m.placeOrder()
	body := zipped(`{"orderId":121}`)
	m.ask("POST /orders/121/quote", body, "Content-Encoding: gzip")
	for o, want := range map[*origin]string{m.prod: "/orders/121/quote gzip " + body, m.control: "/orders/121/quote gzip " + body, m.test: `/v2/purchases?n=9001  {"orderId":9001}`} {
		got := o.got(t)
		equal(t, o.name+"'s request", got.RequestURI+" "+got.Header.Get("Content-Encoding")+" "+got.body, want)
	}
	equal(t, "the stored request", m.pair().Get("request.json.orderId").Raw, "121")
	equal(t, "the metrics", m.series("darkfork.minted.learned")+" "+m.series("darkfork.legs.translated"), "=1 =1")
}

func TestAnUnknownSessionIsCountedAndItsAnswerIsNotStored(t *testing.T) {
	t.Parallel()
	m := newMetering(t)
	m.test.answers(http.StatusUnauthorized, "who are you")
	m.ask("GET /a", "", "Cookie: sid=from-before-the-fork")
	equal(t, "the pair", m.outcome(), "200 unknown_session")
	equal(t, "the metric", m.series("darkfork.leg.failures"), "unknown_session test=1")
}

func TestARefusalOfTheLegsOwnCredentialsIsAFinding(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(f *fixture) { f.options.Test.Headers = map[string]string{"Authorization": "Bearer its-own"} })
	f.test.answers(http.StatusUnauthorized, "")
	f.ask("GET /a", "", "Authorization: Bearer from-before-the-fork")
	equal(t, "the pair", f.outcome(), "200 401")
}

func TestASlowTestPathGetsAClientsRequestsInOrder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, inMemory, func(f *fixture) { f.options.TestTimeout = 100 * time.Millisecond })
		f.test.takes(40 * time.Millisecond)
		start, requests := time.Now(), []string{"PUT /1", "GET /2", "DELETE /3", "PUT /4"}
		for _, request := range requests {
			f.ask(request, "")
		}
		equal(t, "how long production took", time.Since(start), 0)
		// The third leg waits for 80 ms, which is not held against it. The fourth would wait for 120.
		for i, request := range requests[:3] {
			got := f.test.got(t)
			equal(t, "what the test path got, and when", fmt.Sprint(got.Method, " ", got.URL, " ", time.Since(start)), fmt.Sprint(request, " ", time.Duration(i)*40*time.Millisecond))
		}
		outcomes := map[string]int{}
		for range requests {
			outcomes[f.outcome()]++
		}
		equal(t, "the pairs", fmt.Sprint(outcomes), "map[200 200:3 200 behind:1]")
	})
}

func TestAMintedValueIsFollowedInGRPC(t *testing.T) {
	prod, test := &grpctest.Server{Account: `{"ownerName":"owner-4711"}`}, &grpctest.Server{Account: `{"ownerName":"owner-of-the-test-path-7"}`}
	f := newGRPCFixture(t, prod, test, withProto, func(f *fixture) {
		f.options.Routes = []Route{{Match: "POST " + grpctest.Path + "Get", Mints: []string{"$.ownerName"}}}
	})
	for range 2 {
		must(0, f.client.Invoke(t.Context(), grpctest.Path+"Get", query(`{"clientId":"owner-4711"}`), anAccount()))
		equal(t, "the test path's answer is production's", f.pair().Get("test.same").Bool(), true)
	}
	asked := func(s *grpctest.Server) protoreflect.Value {
		return s.Last.Load().Get(s.Last.Load().Descriptor().Fields().ByJSONName("clientId"))
	}
	equal(t, "the requests", asked(prod).String()+" "+asked(test).String(), "owner-4711 owner-of-the-test-path-7")
}

func TestABadMintIsRefusedByName(t *testing.T) {
	for mint, want := range map[string]string{"quoteRef": "must start with $", "header:a b": "not a header's name"} {
		if err := (Route{Match: "POST /quotes", Mints: []string{mint}}).Validate(); err == nil || !strings.Contains(err.Error(), `"POST /quotes": mints: `) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", mint, err)
		}
	}
}
