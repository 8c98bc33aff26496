package tap

import (
	"testing"
	"time"
)

func TestTheCallerGetsItsOwnIDsBack(t *testing.T) {
	const prodKey, testKey = "3f2b8c1e-6a41-4d7e-9b0a-52c7e1d4f803", "9d1c7a52-0e36-4b8f-a2d4-6f81b3c5e790"
	for _, c := range []struct{ why, prod, test, answer, want string }{
		{
			"JSON-RPC's id is not the result's", `POST /rpc {"jsonrpc":"2.0","id":1}`, `POST /rpc {"jsonrpc":"2.0","id":"x"}`,
			`{"id":1,"result":{"id":1,"n":1}}`, `{"id":"x","result":{"id":1,"n":1}}`,
		},
		{
			"a batch", `POST /rpc [{"jsonrpc":"2.0","id":1},{"jsonrpc":"2.0","id":2}]`, `POST /rpc [{"jsonrpc":"2.0","id":2},{"jsonrpc":"2.0","id":3}]`,
			`[{"id":2},{"id":1}]`, `[{"id":3},{"id":2}]`,
		},
		{
			"order 121 is no other 121", `POST /c {"orderId":121}`, `POST /c {"orderId":9001}`,
			`{"id":121,"order_id":"121","order":{"id":121},"amount":121,"productId":121,"self":"/orders/121/items/121"}`,
			`{"id":121,"order_id":"9001","order":{"id":9001},"amount":121,"productId":121,"self":"/orders/9001/items/121"}`,
		},
		{"what a path ends in", "GET /orders/121", "GET /orders/f1be", `{"id":121,"items":[{"id":121}]}`, `{"id":"f1be","items":[{"id":121}]}`},
		{"what it does not end in", "POST /orders/121/notes", "POST /orders/9001/notes", "{\"id\":121} \nLocation: /orders/121/notes/121", `{"id":121} /orders/9001/notes/121`},
		{"a long id anywhere", "POST /c\nIdempotency-Key: " + prodKey, "POST /c\nIdempotency-Key: " + testKey, `{"for":"key ` + prodKey + `"}`, `{"for":"key ` + testKey + `"}`},
		{"a header", "GET /p\nX-Request-Id: 1", "GET /p\nX-Request-Id: 2", "{\"requestId\":\"1\",\"id\":1}\nX-Request-Id: 1", `{"requestId":"2","id":1}2`},
		{"XML", "POST /c?orderId=1", "POST /c?orderId=2", "<c orderId=\"1\"><count>1</count></c>\nContent-Type: text/xml", `<c orderId="2"><count>1</count></c>`},
		{"never a quantity", `POST /c {"amount":5.00,"cents":50000,"n":1}`, `POST /c {"amount":50.00,"cents":500000,"n":2}`, `{"amount":5.00,"cents":50000,"n":1}`, `{"amount":5.00,"cents":50000,"n":1}`},
		{"nor a time", `POST /c {"timestamp":1700000000}`, `POST /c {"timestamp":1700000001}`, `{"timestamp":1700000000}`, `{"timestamp":1700000000}`},
	} {
		t.Run(c.why, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.prod(c.prod, c.answer)
				time.Sleep(wait)
				r.test(c.test, c.want, 0)
			})
		})
	}
}

func TestALaterAnswerOfThePairHasTheCallersIDsToo(t *testing.T) {
	withRig(t, func(r *rig) {
		r.prod("PUT /orders/1", "{}")
		r.prod("GET /charges/last", `{"id":1,"orderId":1}`)
		r.test("PUT /orders/2", "{}", settle)
		r.test("GET /charges/last", `{"id":1,"orderId":2}`, 0)
	})
}
