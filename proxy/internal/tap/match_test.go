package tap

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func TestWhichCallsMatch(t *testing.T) {
	const form = "\nContent-Type: application/x-www-form-urlencoded"
	for _, c := range []struct {
		why, prod, test string
		waits           time.Duration // wait if it has no match
	}{
		{"a query's order", "GET /p?s=A&s=B&x=1", "GET /p?x=1&s=B&s=%41", 0},
		{"JSON's spelling", `POST /c {"a":5.0,"b":"x","c":null}`, `POST /c { "b":"x", "a":5.00 }`, 0},
		{"GraphQL's layout", `POST /graphql {"query":"{ a  b }"}`, `POST /graphql {"query":"{ a b }"}`, 0},
		{"how it travels", "GET /p\nUser-Agent: a\nX-Request-Id: 1\nX-Old: 1", "GET /p\nUser-Agent: b\nX-Request-Id: 2", 0},
		{"the time now", `POST /c {"at":"2000-01-01T00:00:00Z","nonce":"a"}`, `POST /c {"at":"2000-01-01T00:00:01Z","nonce":"b"}`, 0},
		{"JSON-RPC's id", `POST /rpc {"jsonrpc":"2.0","id":1,"method":"a"}`, `POST /rpc {"jsonrpc":"2.0","id":7,"method":"a"}`, 0},

		{"an id in a path", "GET /orders/121", "GET /orders/9001", settle},
		{"ids of two styles", "GET /orders/121/items", "GET /orders/f1be/items", settle},
		{"an id in a query", "GET /charges?orderId=1", "GET /charges?orderId=2", settle},
		{"a small one that is not named so", "GET /charges?order=1", "GET /charges?order=51", settle},
		{"and in a write", `POST /c {"order":121}`, `POST /c {"order":9001}`, settle},
		{"an id in a text", `POST /c {"note":"Order 121"}`, `POST /c {"note":"Order 9001"}`, settle},
		{"an idempotency key", "POST /c\nIdempotency-Key: a", "POST /c\nIdempotency-Key: b", settle},
		{"a time ago", "GET /p?since=1700000000", "GET /p?since=1700000002", settle},
		{"a write with another field", `POST /c {"a":"x"}`, `POST /c {"a":"x","b":"y"}`, settle},
		{"a write of another amount", "POST /c amount=5.00" + form, "POST /c amount=50.00" + form, 3 * settle},

		{"another word", "GET /prices/A", "GET /prices/C", wait},
		{"another word in a route", "GET /quotes/ACME", "GET /quotes/INIT", wait},
		{"a word for an id", "GET /orders/121", "GET /orders/summary", wait},
		{"another version", "GET /v1/p", "GET /v2/p", wait},
		{"another symbol", "GET /p?symbol=A", "GET /p?symbol=C", wait},
		{"one more symbol", "GET /p?symbol=A", "GET /p?symbol=A&symbol=C", wait},
		{"another product", "GET /p?sku=1001", "GET /p?sku=1002", wait},
		{"another page", "GET /p?page=1", "GET /p?page=2", wait},
		{"another day", "GET /rates/2026-01-01", "GET /rates/2026-01-02", wait},
		{"another hour", "GET /p?from=2026-01-01T10:00:00Z", "GET /p?from=2026-01-01T11:00:00Z", wait},
		{"another amount", "GET /convert?amount=5000", "GET /convert?amount=50000", wait},
		{"another offset", "GET /p?offset=20", "GET /p?offset=40", wait},
		{"another limit", "GET /p?limit=20", "GET /p?limit=40", wait},
		{"another period", "GET /p?days=7", "GET /p?days=30", wait},
		{"another client", "GET /p\nX-Client-Id: 1", "GET /p\nX-Client-Id: 2", wait},
		{"another range", "GET /p\nRange: bytes=0-1", "GET /p", wait},
		{"another flag", `POST /rpc {"all":true}`, `POST /rpc {"all":false}`, wait},
		{"other bytes", "POST /rpc \x00\x01", "POST /rpc \x00\x02", wait},
		{"another symbol in XML", "POST /rpc <q><s>A</s></q>\nContent-Type: text/xml", "POST /rpc <q><s>C</s></q>\nContent-Type: text/xml", wait},
		{"another method", "PUT /c", "DELETE /c", wait},
		{"another route", "POST /charges", "POST /refunds", wait},
		{"another procedure", `POST /c {"jsonrpc":"2.0","method":"charge"}`, `POST /c {"jsonrpc":"2.0","method":"refund"}`, wait},
		{"a mutation for a query", `POST /graphql {"query":"{ a }"}`, `POST /graphql {"query":"mutation { a }"}`, wait},
	} {
		t.Run(c.why, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.prod(c.prod, "yes")
				r.test(c.test, map[bool]string{true: "yes", false: "unmatched"}[c.waits < wait], c.waits)
			})
		})
	}
}

func TestEachParallelCallGetsItsOwnAnswerInAnyOrder(t *testing.T) {
	shapes := []string{"GET /prices/%d", "GET /quotes/S%dX", `POST /charges {"amount":%d}`, `POST /holds {"productId":%d,"orderId":ORDER}`, "POST /c\nIdempotency-Key: %d"}
	seeded.Check(t, func(rt *rapid.T) {
		shape := rapid.SampledFrom(shapes).Draw(rt, "shape")
		moments := rapid.SliceOfN(rapid.IntRange(0, 350), 9, 9).Draw(rt, "milliseconds")
		pause := func(i int) { time.Sleep(time.Duration(moments[i]) * time.Millisecond) }
		var got [3]string
		withRig(t, func(r *rig) {
			var legs sync.WaitGroup
			for i := range got {
				request := fmt.Sprintf(shape, i)
				legs.Go(func() {
					pause(3 * i)
					end := r.begin(strings.Replace(request, "ORDER", "121", 1))
					pause(3*i + 1)
					end(http.StatusOK, fmt.Sprint("a", i))
				})
				legs.Go(func() {
					pause(3*i + 2)
					got[i], _, _ = strings.Cut(r.call(strings.Replace(request, "ORDER", "9001", 1)), " ")
				})
			}
			legs.Wait()
		})
		if got != [3]string{"a0", "a1", "a2"} {
			rt.Errorf("got %q", got)
		}
	})
}

func TestCallsThatCannotBeToldApartMatchInOrder(t *testing.T) {
	withRig(t, func(r *rig) {
		first, second := r.start("GET /orders/9001"), r.start("GET /orders/9002")
		endFirst := r.begin("GET /orders/121")
		r.prod("GET /orders/122", "b")
		time.Sleep(time.Second)
		endFirst(http.StatusOK, "a")
		r.expect(first, "a", time.Second+settle)
		r.expect(second, "b", time.Second+settle)

		// Now it is known which is which.
		r.prod("DELETE /orders/121", "c")
		r.prod("DELETE /orders/122", "d")
		r.test("DELETE /orders/9002", "d", 0)
		r.test("GET /orders/9001", "a", settle)
		r.prod("GET /invoices?orderId=121", "e")
		r.test("GET /invoices?orderId=9002", "unmatched", wait)
		r.test("GET /orders/9003", "unmatched", 0)
	})
}

func TestTheNearerOfTwoWritesGetsTheAnswer(t *testing.T) {
	withRig(t, func(r *rig) {
		extra, own := r.start(`POST /c {"orderId":2,"to":"b"}`), r.start(`POST /c {"orderId":2,"to":"a"}`)
		r.prod(`POST /c {"orderId":1,"to":"a"}`, "yes")
		r.expect(own, "yes", settle)
		r.expect(extra, "unmatched", wait)
	})
}

func TestRetriesArePlayedInOrderAndReadsAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.begin("GET /p")(http.StatusServiceUnavailable, "busy")
		r.test("GET /p", "busy", 0)
		retry := r.start("GET /p")
		time.Sleep(3 * time.Second) // production backs off for longer
		r.prod("GET /p", "10")
		r.expect(retry, "10", 3*time.Second)
		r.test("GET /p", "10", settle)
		r.test("GET /p", "10", 0)

		time.Sleep(10 * time.Second) // a replay sends the request again
		r.prod("GET /p", "11")
		r.test("GET /p", "11", 0)

		r.begin("POST /c")(http.StatusServiceUnavailable, "busy")
		r.prod("POST /c", "done")
		r.test("POST /c", "busy", 0)
		r.test("POST /c", "done", 0)
		r.test("POST /c", "unmatched", wait)
		r.test("POST /c", "unmatched", 0)
	})
}

func TestARouteThatAlwaysDiffersInOnePlaceStopsWaiting(t *testing.T) {
	withRig(t, func(r *rig) {
		pair := func(test string, waits time.Duration) {
			t.Helper()
			r.pair += "1"
			r.prod(`POST /c {"orderId":1,"productId":1}`, "yes")
			r.test("POST /c "+test, "yes", waits)
		}
		pair(`{"orderId":2,"productId":1}`, settle)
		pair(`{"orderId":2,"productId":1}`, 0)
		pair(`{"orderId":1,"productId":1}`, 0)
		pair(`{"orderId":2,"productId":1}`, 0)
		pair(`{"orderId":2,"productId":2}`, settle)
		pair(`{"orderId":2,"productId":1}`, settle)
	})
}

func TestARouteThatProductionRepeatsWaitsUntilManyMatchesAgree(t *testing.T) {
	withRig(t, func(r *rig) {
		r.prod("GET /orders/1", "a")
		r.prod("GET /orders/2", "b")
		r.test("GET /orders/2", "b", 0)
		for i := range usualAfter + 1 {
			r.pair += "1"
			r.prod("GET /orders/1", "a")
			r.test("GET /orders/2", "a", map[bool]time.Duration{true: settle}[i < usualAfter])
		}
	})
}

func TestALateCallDoesNotWaitForABetterMatch(t *testing.T) {
	withRig(t, func(r *rig) {
		r.prod("GET /orders/121", "yes")
		time.Sleep(70 * time.Second)
		r.test("GET /orders/9001", "yes", 0)
	})
}
