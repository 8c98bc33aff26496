package redact_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

func benchmarkBody(b *testing.B, client string, body []byte) {
	r := newRedactor(b, redact.Options{})
	messages := make([]redact.Message, 1)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		messages[0] = redact.Message{Body: body}
		r.Redact(&redact.Exchange{Client: client, Messages: messages})
	}
}

func BenchmarkPortfolio(b *testing.B) { benchmarkBody(b, "", portfolio(b)) }

// BenchmarkProse measures an answer that is mostly text, and that differs from all before it.
func BenchmarkProse(b *testing.B) {
	r := newRedactor(b, redact.Options{})
	var rows []string
	for i := range 10 {
		rows = append(rows, fmt.Sprintf(`{"id":"tk_0000000%d","author":"Mara Lindqvist","link":"https://example.com/tickets/0000000%[1]d?tab=all",`+
			`"body":"0000000: order 1234 came on 12 May, but 2 of the 3 parts were missing. Please call back after 10:30."}`, i))
	}
	template := []byte("[" + strings.Join(rows, ",") + "]")
	b.SetBytes(int64(len(template)))
	for n := 1_000_000; b.Loop(); n++ {
		r.Redact(&redact.Exchange{Messages: []redact.Message{{Body: bytes.ReplaceAll(template, []byte("0000000"), fmt.Append(nil, n))}}})
	}
}

// BenchmarkPair measures one record: a request, and two responses that differ.
func BenchmarkPair(b *testing.B) {
	r := newRedactor(b, redact.Options{})
	prod := portfolio(b)
	test := []byte(strings.Replace(string(prod), "412870.55", "412870.56", 1))
	request := http.Header{"Accept": {"*/*"}, "User-Agent": {"curl/8.5.0"}, "X-Client-Id": {"c-104729"}, "X-Forwarded-For": {"192.0.2.7"}}
	answer := http.Header{"Content-Type": {"application/json"}, "Content-Length": {"1948"}, "Date": {"Fri, 25 Dec 2026 10:00:00 GMT"}}
	messages := make([]redact.Message, 3)
	b.SetBytes(int64(len(prod) + len(test)))
	b.ReportAllocs()
	for b.Loop() {
		messages[0] = redact.Message{URL: "/clients/c-104729/portfolio", Header: request}
		messages[1] = redact.Message{Header: answer, Body: prod}
		messages[2] = redact.Message{Header: answer, Body: test}
		r.Redact(&redact.Exchange{Client: "c-104729", Messages: messages})
	}
}

// worstCaseBodies returns bodies of about size bytes. Each targets a loop that could take
// quadratic time by looking back or ahead without a limit.
func worstCaseBodies(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	var names, keys strings.Builder
	for i := 0; names.Len() < size; i++ {
		name := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		fmt.Fprintf(&names, `{"fullName":"Mara X%s","note":"Dear Mara X%[1]s, and not Mara Y%[1]s"},`, name)
	}
	for i := 0; keys.Len() < size; i++ {
		fmt.Fprintf(&keys, `"key%d":1,`, i)
	}
	return map[string]string{
		"digits":        `"` + fill("7") + `"`,
		"digit-groups":  `"` + fill("1 ") + `"`,
		"at-signs":      `"` + fill("@") + `"`,
		"half-emails":   `"` + fill("a.b@") + `"`,
		"colons":        `"` + fill("a:") + `"`,
		"half-ibans":    `"` + fill("GB00 ") + `"`,
		"half-jwts":     `"` + fill("eyJ1-") + `"`,
		"names":         "[" + names.String() + "{}]",
		"distinct-keys": "{" + keys.String() + `"":1}`,
		"nested":        strings.Repeat(`{"a":`, 999) + "[" + fill(`"x",`) + "1]" + strings.Repeat("}", 999),
		"too-deep":      fill("["),
		"json-in-json":  "[" + fill(`"{\"ssn\":1}",`) + "1]",
		"half-json":     fill("[{ "),
		"labels":        fill("a password="),
		"stray-tags":    strings.Repeat("<a>", 490) + fill("</b>"),
		"form":          fill("a=1&"),
	}
}

// BenchmarkWorstCase shows linear time: MB/s is the same at both sizes.
func BenchmarkWorstCase(b *testing.B) {
	small, large := worstCaseBodies(512<<10), worstCaseBodies(4<<20)
	for _, name := range slices.Sorted(maps.Keys(small)) {
		b.Run(name+"/512KiB", func(b *testing.B) { benchmarkBody(b, "c-104729", []byte(small[name])) })
		b.Run(name+"/4MiB", func(b *testing.B) { benchmarkBody(b, "c-104729", []byte(large[name])) })
	}
}
