package translate

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

var placeOrder = exchange{request: "POST /orders", prod: `201 | {"id":121}`, test: `201 | {"id":9001}`, stored: asProd}

func TestAShortIDIsReplacedWhereItNamesItsKind(t *testing.T) {
	cases := map[string][]exchange{}
	for _, request := range []string{
		"GET /orders/ID", "GET /v2/customers/121/orders/ID/items/121", "GET /order/edit/ID", "GET /orders/ID.json", "GET /Orders(ID)", "GET /orders/7,ID",
		"GET /orders?id=ID&limit=121", "GET /getOrder.php?id=ID", "GET /items?order=ID", "GET /items?filter%5Border_id%5D=ID", "GET /items?orderIds=7,ID",
		"GET /login?next=%2Forders%2FID", "GET /a | X-Order-Id: ID | X-Retries: 121", "GET /a | Referer: https://shop.test/orders/ID?page=121",
		"GET /a | Cookie: theme=121; last_order_id=ID",
		`POST /payments | {"orderId":ID,"quantity":121,"productId":121,"id":121}`, `POST /a | {"order":{"id":"ID","items":[{"id":121}]}}`,
		`POST /a | {"parent_order_id":ID,"orders":[7,ID],"sortOrder":121}`, `POST /a | {"orders":{"ID":{"count":121}}}`, `PUT /orders/ID | {"id":ID,"total":121}`,
		`POST /a | {"name":"orders/ID","note":"please order 121 pencils, as in order #ID"}`, `POST /a | {"data":{"type":"orders","id":"ID"}}`,
		"POST /a | order_id=ID&amount=121", "POST /a | Content-Type: text/xml | <pay order-id='ID'><order><id>ID</id><size>121</size></order></pay>",
		"POST /a | Content-Type: text/csv | order_id,count\nID,121\n",
		`POST /graphql | {"variables":{"id":ID},"query":"query($id: ID!) { order(id: $id) { total } }"}`, `POST /graphql | {"query":"{ order(id: ID) { total } }"}`,
		`POST /graphql | {"query":"mutation U($input: I!) {\n  payOrder(input: $input) { id } }","variables":{"input":{"id":"ID"}}}`,
	} {
		with := func(id string) string { return strings.ReplaceAll(strings.ReplaceAll(request, "ID!", "Int"), "ID", id) }
		cases[request] = []exchange{{request: with("121"), sent: with("9001")}}
	}
	cases["an operation's name"] = []exchange{{name: "order.get", request: `POST /rpc | {"params":{"id":121}}`, sent: `POST /rpc | {"params":{"id":9001}}`}}
	for _, request := range []string{
		"GET /products/121", "GET /work-orders/121", "GET /orders/1210", "GET /orders?page=121", "GET /121", `POST /a | {"orders":121,"orderCount":121,"ref":121}`,
	} {
		cases[request] = []exchange{{request: request}}
	}
	playEach(t, []exchange{placeOrder}, cases)
}

func TestAnswersGetProductionsIDsBack(t *testing.T) {
	cases := map[string][]exchange{}
	for target, answer := range map[string]string{
		"/orders":           `200 | {"items":[{"id":7},{"id":ID,"quantity":9001,"self":"/orders/ID","product":{"id":9001}}]}`,
		"/orders/recent":    `200 | [{"id":ID}]`,
		"/orders/mine":      `200 | {"id":ID,"items":[{"id":9001}]}`,
		"/payments":         `200 | [{"id":9001,"orderId":ID}]`,
		"/latest":           `302 | Location: /orders/ID?from=9001`,
		"/status":           `404 | {"error":"Order ID was not found."}`,
		"/labels":           `200 | {"label":"Order 9001","orderId":ID}`, // production has the same words
		"/orders/page.html": `200 | <a href="/orders/ID/edit" data-order-id="ID" id="order_ID">Order #ID</a><input name="order_id" value="ID"><td>9001</td>`,
	} {
		cases[target] = []exchange{{request: "GET " + target, prod: strings.ReplaceAll(answer, "ID", "121"), test: strings.ReplaceAll(answer, "ID", "9001"), stored: asProd}}
	}
	cases["a place in a list"] = []exchange{{request: "GET /menu", prod: `200 | [{"order":121},{"order":9001}]`, test: `200 | [{"order":121},{"order":9001}]`}}
	pay := exchange{request: "POST /orders/121/pay", sent: "POST /orders/9001/pay", prod: `200 | {"id":121}`, test: `200 | {"id":9001}`, stored: asProd}
	cases["an action answers with the thing"] = []exchange{pay}
	cases["an item that has the order's number on both paths"] = []exchange{{request: "GET /items?order=121", sent: "GET /items?order=9001", prod: `200 | [{"id":121},{"id":9001}] `, test: `200 | [{"id":121},{"id":9001}]`}}
	playEach(t, []exchange{placeOrder}, cases)
}

func TestWhatIsWrongStaysADifference(t *testing.T) {
	read := func(test, stored string) []exchange {
		return []exchange{{request: "GET /orders/121", sent: "GET /orders/9001", prod: `200 | {"id":121,"total":121}`, test: test, stored: stored}}
	}
	create := func(request, prod, test string) []exchange {
		return []exchange{{request: request, prod: prod, test: test}}
	}
	playEach(t, []exchange{placeOrder}, map[string][]exchange{
		"another order":             read(`200 | {"id":9002,"total":121}`, ""),
		"the id as a total":         read(`200 | {"id":9001,"total":9001}`, `200 | {"id":121,"total":9001}`),
		"the test path's own 121":   read(`200 | {"id":121,"total":121}`, `200 | {"id":9001,"total":121}`),
		"a string for a number":     read(`200 | {"id":"9001","total":121}`, `200 | {"id":"121","total":121}`),
		"an id in a 200":            create("POST /orders", `200 | {"id":122}`, `200 | {"id":9002}`),
		"a null id":                 create("POST /orders", `201 | {"id":122}`, `201 | {"id":null}`),
		"an undefined id":           create("POST /orders", `201 | {"id":"a1"}`, `201 | {"id":"undefined"}`),
		"a number for a word":       create("POST /orders", `201 | {"id":"f1be"}`, `201 | {"id":9002}`),
		"the customer's id":         create("POST /orders", `201 | {"customer":{"id":5},"userId":1}`, `201 | {"customer":{"id":6},"userId":2}`),
		"an id that was given":      create(`POST /orders | {"id":5}`, `201 | {"id":5}`, `201 | {"id":6}`),
		"an id that was put":        create("PUT /orders/5", `201 | Location: /orders/5 | {"id":5}`, `201 | Location: /orders/6 | {"id":6}`),
		"lists of two lengths":      create("POST /orders", `201 | [{"id":5},{"id":6}]`, `201 | [{"id":7}]`),
		"a redirect's id":           create("POST /orders", "303 | Location: /orders/5", "303 | Location: /orders/6"),
		"the owner in the Location": {{request: "POST /orders", prod: "201 | Location: /users/1/orders/5", test: "201 | Location: /users/2/orders/6", stored: "201 | Location: /users/2/orders/5"}},
		"a body that disagrees with its Location": {{
			request: "POST /orders", prod: `201 | Location: /orders/5 | {"id":5}`, test: `201 | Location: /orders/6 | {"id":7}`, stored: `201 | Location: /orders/5 | {"id":7}`,
		}},
		"production's id in a list":              {{request: "GET /orders", prod: `200 | [{"id":121}]`, test: `200 | [{"id":121}]`, stored: `200 | [{"id":9001}]`}},
		"the same id again":                      {{request: "POST /orders", prod: `201 | {"id":122}`, test: `201 | {"id":9001}`, stored: `201 | {"id":121}`}},
		"but not after it was deleted":           {{request: "DELETE /orders/121", sent: "DELETE /orders/9001"}, {request: "POST /orders", prod: `201 | {"id":122}`, test: `201 | {"id":9001}`, stored: asProd}},
		"an id that was never set":               create("POST /orders", `201 | {"id":122}`, `201 | {"id":0}`),
		"a write that would reach another order": {{request: "GET /orders/9001"}, {request: "DELETE /orders/9001", sent: "forgotten_id"}},
		"one id for two things":                  {{request: "POST /orders", prod: `201 | [{"id":5},{"id":6}]`, test: `201 | [{"id":7},{"id":7}]`, stored: `201 | [{"id":5},{"id":5}]`}},
		"a second order for a request that was repeated": {
			{request: "POST /orders | Idempotency-Key: k", prod: `201 | {"id":122}`, test: `201 | {"id":9002}`, stored: asProd},
			{request: "POST /orders | Idempotency-Key: k", prod: `201 | {"id":122}`, test: `201 | {"id":9003}`},
			{request: "GET /orders/122", sent: "GET /orders/9002"},
		},
	})
}

func TestTheIDOfA201IsFoundInItsUsualPlaces(t *testing.T) {
	cases := map[string][]exchange{}
	for answer, request := range map[string]string{
		`{"_id":ID}`: "/orders", `{"data":{"id":ID}}`: "/api/v1/orders/", `{"order":{"id":ID}}`: "/orders", `{"order_id":ID}`: "/orders/create", `[{"id":1},{"id":ID}]`: "/orders/bulk",
		`{"order":{"id":ID},"ok":true}`: "/checkout", `{"id":ID,"self":"/orders/ID"}`: "/checkout", `Location: /orders/ID | {"id":ID}`: "/checkout",
		"Location: https://shop.test/orders/ID/status": "/orders", "Location: /orders?id=ID": "/orders", "Location: ID": "/orders/",
		"Content-Type: application/xml | <order><id>ID</id></order>": "/orders",
	} {
		cases[answer] = []exchange{
			{request: "POST " + request, prod: "201 | " + strings.ReplaceAll(answer, "ID", "121"), test: "201 | " + strings.ReplaceAll(answer, "ID", "9001"), stored: asProd},
			{request: "GET /orders/121", sent: "GET /orders/9001"},
		}
	}
	playEach(t, nil, cases)
}

func TestALongListIsTranslatedToItsEnd(t *testing.T) {
	var list strings.Builder
	for id := range maxKeys / 2 {
		fmt.Fprintf(&list, `{"id":%d},`, 100000+id)
	}
	read := exchange{client: "a", request: "GET /orders", prod: "200 | [" + list.String() + `{"id":121}]`, test: "200 | [" + list.String() + `{"id":9001}]`, stored: asProd}
	play(t, newTranslator(), placeOrder, read)
	read.stored = "shed" // and never half translated
	play(t, newTranslator(func(o *Options) { o.Shared = newFakeShared() }), placeOrder, read)
}

func TestKindsGoByTheirUsualNames(t *testing.T) {
	cases := map[string][]exchange{}
	for path, body := range map[string]string{
		"/lists": `{"listId":ID}`, "/todo-lists": `{"todoListId":ID,"todoId":121}`, "/batches": `{"batch_id":ID}`, "/places": `{"place":{"id":ID}}`,
		"/pull-requests": `{"pullRequestId":ID,"pull_request":ID}`, "/categories": `{"category":ID}`, "/people": `{"personId":ID}`, "/statuses": `{"status_id":ID}`,
		"/auth/register": `{"userId":ID,"author":{"id":ID},"created_by":ID}`,
	} {
		cases[path] = []exchange{
			{request: "POST " + path, prod: placeOrder.prod, test: placeOrder.test, stored: asProd},
			{request: "POST /a | " + strings.ReplaceAll(body, "ID", "121"), sent: "POST /a | " + strings.ReplaceAll(body, "ID", "9001")},
		}
	}
	cases["/me"] = []exchange{
		{request: "POST /users", prod: placeOrder.prod, test: placeOrder.test, stored: asProd},
		{request: "GET /me", prod: `200 | {"id":121}`, test: `200 | {"id":9001}`, stored: asProd},
	}
	playEach(t, nil, cases)
}

func TestIDsOfOtherShapes(t *testing.T) {
	const a, b = "0b9e6c2e-6a3f-4f0e-9d57-0c1a2b3c4d5e", "7c1d7e0a-52b4-4a8c-8e21-ffeeddccbbaa"
	playEach(t, nil, map[string][]exchange{
		"a unique one needs no kind": {
			{request: "POST /orders", prod: `201 | {"id":"` + a + `"}`, test: `201 | {"id":"` + b + `"}`, stored: asProd},
			{
				request: "POST /files/invoice-" + a + `.pdf | X-Any: ` + a + ` | {"ref":"` + a + `","note":"see ` + a + `."}`,
				sent:    "POST /files/invoice-" + b + `.pdf | X-Any: ` + b + ` | {"ref":"` + b + `","note":"see ` + b + `."}`,
				prod:    `200 | {"` + a + `":"urn:order:` + a + `"}`, test: `200 | {"` + b + `":"urn:order:` + b + `"}`, stored: asProd,
			},
		},
		"the test path gets its own type, and the pair shows it": {
			{request: "POST /posts", prod: `201 | {"id":121}`, test: `201 | {"id":"f1be"}`, stored: `201 | {"id":"121"}`},
			{request: `POST /comments | {"postId":121}`, sent: `POST /comments | {"postId":"f1be"}`},
		},
		"hex digits that spell a word": {
			{request: "POST /posts", prod: `201 | {"id":"face"}`, test: `201 | {"id":"dead"}`, stored: asProd},
			{request: "GET /posts/face", sent: "GET /posts/dead", prod: `200 | {"id":"face"}`, test: `200 | {"id":"dead"}`, stored: asProd},
		},
		"one that would change a URL's structure": {
			{request: "POST /posts", prod: `201 | {"id":"1"}`, test: `201 | {"id":"a/b?c\r\n"}`, stored: asProd},
			{request: "GET /posts/1?postId=1 | Post-Id: 1", sent: "GET /posts/a%2Fb%3Fc%0D%0A?postId=a%2Fb%3Fc%0D%0A | Post-Id: 1"},
		},
		"each client counts for itself, and others see the last": {
			{client: "a", request: "POST /orders", prod: `201 | {"id":1}`, test: `201 | {"id":11}`, stored: asProd},
			{client: "b", request: "POST /orders", prod: `201 | {"id":1}`, test: `201 | {"id":21}`, stored: asProd},
			{client: "a", request: "GET /orders/1", sent: "GET /orders/11"},
			{client: "c", request: "GET /orders/1", sent: "GET /orders/21"},
		},
		"one that is used again means the new thing": {
			{request: "POST /orders", prod: `201 | {"id":1}`, test: `201 | {"id":2}`, stored: asProd},
			{request: "POST /orders", prod: `201 | {"id":1}`, test: `201 | {"id":1}`},
			{request: "GET /orders/1"},
		},
	})
}

func TestRoutesNameMore(t *testing.T) {
	playEach(t, nil, map[string][]exchange{
		"a reference": {
			{mints: []string{"$.quoteRef"}, request: "POST /quotes", prod: `200 | {"quoteRef":"Q1","price":1}`, test: `200 | {"quoteRef":"Q2","price":2}`, stored: `200 | {"quoteRef":"Q1","price":2}`},
			{request: `POST /quotes/Q1 | {"quoteRef":"Q1","seat":"Q1"}`, sent: `POST /quotes/Q2 | {"quoteRef":"Q2","seat":"Q1"}`},
		},
		"a short cursor holds for its list": {
			{mints: []string{"$.next"}, request: "GET /orders", prod: `200 | {"next":"c1"}`, test: `200 | {"next":"d1"}`, stored: asProd},
			{request: "GET /orders?after=c1", sent: "GET /orders?after=d1"},
			{request: "GET /products?after=c1"},
		},
		"base64, escaped or not": {
			{
				mints: []string{"$.page.cursor"}, request: "GET /orders", stored: asProd,
				prod: `200 | Link: </orders?c=b2Zmc2V0%2BOjE%3D>; rel=next | {"page":{"cursor":"b2Zmc2V0+OjE="},"next":"/orders?c=b2Zmc2V0+OjE="}`,
				test: `200 | Link: </orders?c=b2Zmc2V0%2BOjE%3D>; rel=next | {"page":{"cursor":"dGVzdDoyMjIy"},"next":"/orders?c=dGVzdDoyMjIy"}`,
			},
			{request: "GET /orders?c=b2Zmc2V0%2BOjE%3D", sent: "GET /orders?c=dGVzdDoyMjIy"},
			{request: "GET /orders?c=b2Zmc2V0+OjE=", sent: "GET /orders?c=dGVzdDoyMjIy"},
		},
		"a link to the next page": {
			{
				mints: []string{"$.next", "header:Link"}, request: "GET /orders",
				prod:   `200 | Link: </orders?after=a1&limit=2>; rel=next | {"next":"/orders?cursor=cD0y"}`,
				test:   `200 | Link: </orders?after=a2&limit=3>; rel=next | {"next":"/orders?cursor=cD0z"}`,
				stored: `200 | Link: </orders?after=a1&limit=3>; rel=next | {"next":"/orders?cursor=cD0y"}`,
			},
			{request: "GET /orders?cursor=cD0y&after=a1&limit=2", sent: "GET /orders?cursor=cD0z&after=a2&limit=2"},
		},
		"each of a list": {
			{mints: []string{"$.seats[*].id"}, request: "POST /book", prod: `200 | {"seats":[{"id":1},{"id":2}]}`, test: `200 | {"seats":[{"id":2},{"id":3}]}`, stored: asProd},
			{request: "GET /seats/1,2", sent: "GET /seats/2,3"},
		},
		"a header": {
			{mints: []string{"header:x-job-id"}, request: "POST /run", prod: "202 | X-Job-Id: 4", test: "202 | X-Job-Id: 8", stored: "202 | X-Job-Id: 4"},
			{request: "GET /jobs/4", sent: "GET /jobs/8"},
		},
		"a redirect": {
			{mints: []string{"header:Location"}, request: "POST /orders", prod: "303 | Location: /orders/5", test: "303 | Location: /orders/6", stored: asProd},
			{request: "GET /orders/5", sent: "GET /orders/6"},
		},
		"a mutation": {
			{mints: []string{"$.data.createOrder.id"}, request: "POST /graphql", prod: `200 | {"data":{"createOrder":{"id":5}}}`, test: `200 | {"data":{"createOrder":{"id":6}}}`, stored: asProd},
			{request: "POST /graphql", prod: `200 | {"data":{"orders":{"edges":[{"node":{"id":5}}]}}}`, test: `200 | {"data":{"orders":{"edges":[{"node":{"id":6}}]}}}`, stored: asProd},
		},
		"a page's field": {
			{mints: []string{"$..['input[name=flow]']['@value']"}, request: "GET /a", prod: `200 | <input name="flow" value="e1">`, test: `200 | <input name="flow" value="e2">`, stored: asProd},
			{request: "POST /a | flow=e1", sent: "POST /a | flow=e2"},
		},
	})
}

// Two paths count from near one another, in two collections, so that most numbers mean several things.
func TestEveryIDLeadsToItsOwnThing(t *testing.T) {
	seeded.Check(t, func(r *rapid.T) {
		type thing struct {
			kind       string
			prod, test int
		}
		next := map[string]*thing{}
		for _, kind := range []string{"order", "address"} {
			next[kind] = &thing{kind, rapid.IntRange(1, 4).Draw(r, "first"), rapid.IntRange(1, 4).Draw(r, "first")}
		}
		path := map[string]string{"order": "/orders", "address": "/addresses"}
		var made []thing
		var exchanges []exchange
		for range rapid.IntRange(2, 12).Draw(r, "requests") {
			n := rapid.IntRange(1, 8).Draw(r, "quantity")
			if len(made) == 0 || rapid.Bool().Draw(r, "creates") {
				it := next[rapid.SampledFrom([]string{"order", "address"}).Draw(r, "kind")]
				answer := func(id int) string {
					return fmt.Sprintf(`201 | Location: %s/%d | {"id":%[2]d,"quantity":%d}`, path[it.kind], id, n)
				}
				exchanges, made = append(exchanges, exchange{request: "POST " + path[it.kind], prod: answer(it.prod), test: answer(it.test), stored: asProd}), append(made, *it)
				it.prod, it.test = it.prod+1, it.test+1
				continue
			}
			a, b := rapid.SampledFrom(made).Draw(r, "one"), rapid.SampledFrom(made).Draw(r, "another")
			body := func(id, other int) string {
				return fmt.Sprintf(`{"id":%d,"%s_id":%d,"quantity":%d}`, id, b.kind, other, n)
			}
			exchanges = append(exchanges, exchange{
				request: fmt.Sprintf("PATCH %s/%d | %s", path[a.kind], a.prod, body(a.prod, b.prod)), sent: fmt.Sprintf("PATCH %s/%d | %s", path[a.kind], a.test, body(a.test, b.test)),
				prod: "200 | " + body(a.prod, b.prod), test: "200 | " + body(a.test, b.test), stored: asProd,
			})
		}
		play(t, newTranslator(), exchanges...)
	})
}
