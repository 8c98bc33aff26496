package ordering_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/ordering"
)

func TestAsked(t *testing.T) {
	for want, requests := range map[ordering.Answer][]string{
		ordering.Yes: {
			"/a?sort=-price", "/a?x=1&order=price", "/a?order_by=a", "/a?orderBy=a", "/a?%24orderby=a", "/a?ordering=-a", "/a?_sort=a", "/a?sort-by=a",
			"/a?sort%5Bprice%5D=1", "/a?order[0][column]=1", "/a?iSortCol_0=1", "/a?SORT=a", "/a?sort.field=a", "/a?sorted", "/a?dir=desc", "/a?priceSort=up",
			"/a?q=go+sort:stars", "/a?filter=%7B%22order%22:%22a%22%7D", "/a?sort(+a)", "/a?sort=[word:0123456789abcdef]", "/a/sorted", "/a/orderby/price",
			`/a {"sort": [{"price": 1}]}`, `/a {"page":{"OrderBy":"a"}}`, `/a {"sql":"select a from b ORDER BY a"}`, `/a {"f":"{\"sortKey\":\"a\"}"}`,
			"/a <q><s:SortBy>a</s:SortBy></q>", `/a <q sort="a"/>`, "/a b=1&sort%5B%5D=a", "/a --b\r\nContent-Disposition: form-data; name=\"sort\"\r\n\r\na",
			`/graphql {"query":"{ pets(orderBy: $o) { id } }"}`, `/graphql {"query":"{ pets(by: NAME_ASC) { id } }"}`,
		},
		ordering.No: {
			"/orders/7", "/order/7?order=7", "/a?order=[number:0123456789abcdef]", "/a?order_id=a&orderNumber=b&purchase_order=c&border=1", "/resorts?resort=a",
			"/a?sort=&b=1", "/a?sort_code=1", `/a {"sort":null,"desc":"a sort of order"}`, `/a {"query":"shoes"}`,
			`/graphql {"query":"{\n order(id: 7) { id } }","variables":{}}`, "/graphql?query=%7Bpets%7Bid%7D%7D",
		},
		ordering.Unknown: {
			`/graphql {"query":"[text:0123456789abcdef]"}`, "/graphql?query=[text:0123456789abcdef]", `/graphql {"documentId":"a"}`,
			`/api {"query":"[text:0123456789abcdef]","variables":{}}`, `/api {"extensions":{"persistedQuery":{}}}`,
		},
	} {
		for _, request := range requests {
			target, body, _ := strings.Cut(request, " ")
			if got := ordering.Asked(target, []byte(body)); got != want {
				t.Errorf("%s: got %d, want %d", request, got, want)
			}
		}
	}
}
