package translate

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkPair is a read of one of many orders, whose answer lists 20 of them in 2 KB.
func BenchmarkPair(b *testing.B) {
	translator := newTranslator()
	list := func(first int) string {
		var orders []string
		for id := first; id < first+20; id++ {
			orders = append(orders, fmt.Sprintf(`{"id":%d,"status":"open","total":12.5,"currency":"EUR","self":"/orders/%[1]d","note":"by the door"}`, id))
		}
		return "[" + strings.Join(orders, ",") + "]"
	}
	cookie := func(name string) string { return "Cookie: sid=" + random(name) }
	play(b, translator, exchange{request: "POST /orders", prod: "201 | Set-" + cookie("p") + " | " + list(100), test: "201 | Set-" + cookie("t") + " | " + list(900), stored: asProd})
	read := exchange{client: "a", request: "GET /orders?id=100 | " + cookie("p"), prod: "200 | " + list(100), test: "200 | " + list(900)}
	b.ReportAllocs()
	for b.Loop() {
		r := begin(b, translator, read).answerProd()
		r.send()
		r.finish()
	}
}
