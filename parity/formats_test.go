package parity_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

const html, csv, jsonLines, plain = "text/html", "text/csv", "application/x-ndjson", "text/plain"

func redacted(t testing.TB, contentType string, bodies ...string) redact.Exchange {
	t.Helper()
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef")})
	if err != nil {
		t.Fatal(err)
	}
	var x redact.Exchange
	for _, text := range bodies {
		x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(text)})
	}
	redactor.Redact(&x)
	return x
}

// recorded returns the pair that the proxy would store of production's body, the test path's, and
// the control leg's if there is one.
func recorded(t testing.TB, contentType string, bodies ...string) pair {
	t.Helper()
	x := redacted(t, contentType, bodies...)
	leg := func(m redact.Message) string {
		if m.Form == redact.JSON {
			return fmt.Sprintf(`"status":200,"headers":{"content-type":[%q]},"json":%s`, contentType, m.Body)
		}
		return textLeg(contentType, string(m.Body)) + `,"format":"` + m.Format + `"`
	}
	p := pair{prod: leg(x.Messages[0]), test: leg(x.Messages[1])}
	if len(bodies) > 2 {
		words, _ := json.Marshal(x.Words)
		p.more = `,"control":{` + leg(x.Messages[2]) + `},"words":` + string(words)
	}
	return p
}

func TestEveryFormatIsScoredByItsFields(t *testing.T) {
	const rows = "sku,total\nA,100.00\nB,5\n"
	deep := func(text string) string { return strings.Repeat("<div>", 40) + "<b>" + text }
	for _, c := range []struct {
		why, rules, contentType, prod, test, causes string
		delta                                       float64
	}{
		{"lines: key order", "", jsonLines, "{\"a\":1,\"b\":2}\n{\"a\":3}\n", "{\"b\":2,\"a\":1}\r\n{\"a\":3}", "", 0},
		{"lines: a field", "", jsonLines, "{\"total\":100}\n", "{\"total\":110}\n", "value $[*].total", 0.1},
		{"lines: one that is lost, sent as JSON", "", "application/json", "{\"a\":1}\n{\"a\":2}", `{"a":1}`, "missing $[*]", 1},
		{"lines: a rule", "{path: $..took, ignore: true}", jsonLines, "{\"took\":3}\n{}", "{\"took\":9}\n{}", "", 0},

		{"CSV: spelling", "", csv, rows, "\ufeff\"total\",\"sku\"\r\n100,\"A\"\r\n5.0,B", "", 0},
		{"CSV: another separator", "", csv, rows, "sku;total\nA;100.00\nB;5\n", "type $", 1},
		{"CSV: the threshold", "", csv, rows, "sku,total\nA,101.00\nB,5\n", "", 0.01},
		{"CSV: a column", "", csv, rows, "sku,total\nA,110.00\nB,5\n", "value $[*].total", 0.1},
		{"CSV: an id", "", csv, "item,order_id\nA,100", "item,order_id\nA,101", "value $[*].order_id", 1},
		{"CSV: a lost column", "", csv, rows, "sku\nA\nB\n", "missing $[*].total", 1},
		{"CSV: rows in another order", "", csv, rows, "sku,total\nB,5\nA,100.00\n", "order $", 1},
		{"CSV: which a key allows", "{path: $, key: [sku]}", csv, rows, "sku,total\nB,5\nA,100.00\n", "", 0},
		{"CSV: no rows", "", csv, "a,b\n", "b,a\n", "", 0},
		{"CSV: no rows, and a lost column", "", csv, "a,b\n", "a\n", "missing $[*].b", 1},
		{"CSV: no rows on one side", "", csv, rows, "sku,total\n", "missing $[*]", 1},
		{"CSV: a hidden cell", "", csv, "last_name\nLee\n", "last_name\nLeigh\n", "value $[*].last_name", 1},
		{"CSV: a rule that equal cells fail", "{path: $..total, equal: test == prod * 100}", csv, rows, rows, "value $[*].total", 1},

		{"text: line ends", "", plain, "a\nb\n", "a\r\nb", "", 0},
		{"text: a line that is added is one cause", "", plain, "a\nb\nc\nd", "a\nx\nb\nc\nd", "added $[*]", 1},
		{"text: a number", "", plain, "total\n100.0", "total\n103.0", "", 0.03},
		{"text: one that may be an id", "", plain, "order\n1001", "order\n1002", "value $[*]", 1},
		{"text: a rule", "{path: '$[0]', ignore: true}", plain, "at 1\nb", "at 2\nb", "", 0},

		{"XML: the prefix of a hidden type", "", "text/xml", `<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance" xmlns:a="u" i:type="a:GetHoldingsV2ResponseType"/>`,
			`<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance" xmlns:b="u" i:type="b:GetHoldingsV2ResponseType"/>`, "", 0},
		{"XML: a break inside a hidden value", "", "text/xml", "<c><name>Ann &amp; Bo Lee</name></c>", "<c><name>Ann & Bo Lee</name></c>", "type $", 1},

		{"XML: a namespace is no new field", "{path: $, allow_added: true}", "text/xml", "<r><n/></r>", `<r xmlns="urn:x"><n/></r>`, "added $.r['@xmlns']", 1},

		{"page: layout", "", html, `<ul id=a class="b c"><li>Hi  you<li><input checked></ul>`, "<UL class='b\tc' id=\"a\">\n <li>\n Hi\n you</li><!-- x --><li><input checked=checked /></li></UL>", "", 0},
		{"page: a number", "", html, "<p>100.00", "<p>104.00", "", 0.04},
		{"page: one that may be an id", "", html, "<p>1001", "<p>1002", "value $.html.body.p", 1},
		{"page: a path starts at an id", "", html, `<div id=main><p class="sum big">a</p><p>b`, `<div id=main><p class="sum big">c</p><p>b`, "value $..['div#main']['p.sum']", 1},
		{"page: but not at a row's", "", html, `<p id=row17>a`, `<p id=row17>b`, "value $.html.body.p", 1},
		{"page: a long one loses its start", "", html, deep("a"), deep("b"), "value $..div.div.div.div.div.div.div.b", 1},
		{"page: a cell keeps its column", "", html, "<table><tr><td>a<td>b<tr><td>c<td>d", "<table><tr><td>a<td>x<tr><td>c<td>d", "value $.html.body.table.tbody.tr.td[1]", 1},
		{"page: a small id in a form", "", html, "<input name=order value=512>", "<input name=order value=513>", "value $.html.body['input[name=order]']['@value']", 1},
		{"page: or under a class that says so", "", html, "<p class=order-id>512", "<p class=order-id>513", "value $.html.body['p.order-id']", 1},
		{"page: a script that swallows the rest", "", html, "<p>a</p><script src=a></script>b", "<p>a</p><script src=a />b", "added $.html.body.script, missing $.html.body['#text']", 1},
		{"page: text that a browser hides", "", html, "<p>a</p>", "<p><![CDATA[a]]></p>", "type $.html.body.p", 1},
		{"page: a link", "", html, `<a href="/a">x</a>`, `<a href="/b">x</a>`, "value $.html.body.a['@href']", 1},
		{"page: a row under another heading", "", html, "<h2>a</h2><p>b<p>c<h2>d</h2>", "<h2>a</h2><p>b<h2>d</h2><p>c", "order $.html.body", 1},
		{"page: which unordered allows", "{path: $..body, unordered: true}", html, "<h2>a</h2><p>b", "<p>b<h2>a</h2>", "", 0},
		{"page: an element that is added shifts no other", "", html, "<div>a</div><div>b</div>", "<div id=ad>x</div><div>a</div><div>b</div>", "added $..['div#ad']", 1},
		{"page: so a rule can leave it out", `{path: "$..['div#ad']", ignore: true}`, html, "<div>a</div><h1>b</h1>", "<div id=ad>x</div><div>a</div><h1>b</h1>", "", 0},
		{"page: a rule on one input spares no other", `{path: "$..['input[name=a]']", ignore: true}`, html,
			"<input name=a value=x><input name=b value=x>", "<input name=a value=y><input name=b value=y>", "value $.html.body['input[name=b]']['@value']", 1},
		{"page: a rule by tag, and another style", "{path: $..p.class, ignore: true}", html, "<p class=a>x<p>y", "<p>x<p class=b>y", "", 0},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, "rules: ["+c.rules+"]"), lines(recorded(t, c.contentType, c.prod, c.test)))
			checkEqual(t, []any{c.causes, c.delta, []string{}}, []any{causesIn(r), r.Results[0].Delta, r.Warnings})
			if len(r.Causes) == 1 && c.rules == "" && r.Causes[0].Path != "$" {
				ignoring := parity.Options{Rules: []parity.Rule{{Path: r.Causes[0].Path, Ignore: true}}}
				checkEqual(t, pass, run(t, ignoring, lines(recorded(t, c.contentType, c.prod, c.test))).Verdict)
			}
		})
	}
}

func TestAFieldsNumberIsNotFolded(t *testing.T) {
	p := bodies(`{"1":{"2":"a"},"byAccount":{"70012":"a"}}`, `{"1":{"2":"b"},"byAccount":{"70012":"b"},"9":"c"}`)
	p.prod += `,"format":"protobuf"`
	checkEqual(t, "added $['9'], value $.byAccount[*], value $['1']['2']", causesIn(run(t, parity.Options{}, lines(p))))
}

func TestTheControlLegExcusesOnlyTheWordsThatVary(t *testing.T) {
	for _, c := range []struct {
		contentType, prod, control, test string
		want                             parity.Verdict
	}{
		{plain, "owes 100 at 10:01", "owes 100 at 10:02", "owes 100 at 10:03", pass},
		{plain, "owes 100 at 10:01", "owes 100 at 10:02", "owes 900 at 10:03", fail},
		{plain, "owes 100 at 10:01", "owes 100 at 10:02", "Internal error", fail},
		{plain, "owes 100 just now", "owes 100 a minute ago", "owes 100 two minutes ago", pass},
		{plain, "owes 100 just now", "owes 100 a minute ago", "owes 900 a minute ago", fail},
		{html, "<script>go({nonce:'a',n:1})</script>", "<script>go({nonce:'b',n:1})</script>", "<script>go({nonce:'c',n:1})</script>", pass},
		{html, "<script>go({nonce:'a',n:1})</script>", "<script>go({nonce:'b',n:1})</script>", "<script>go({nonce:'c',n:2})</script>", fail},
		{plain, `if(a<b&&t=="x1")`, `if(a<b&&t=="x2")`, `if(a>b||t=="x3")`, fail},
		{html, "<h1>a</h1><p>b", "<p>b<h1>a</h1>", "<p>b<h1>a</h1>", pass},
		{csv, "ref,n\na,1", "ref,n\nb,1", "ref,n\nc,1", pass},
		{csv, "ref,n\na,1", "ref,n\nb,1", "ref,n\nc,2", fail},
		{jsonLines, `{"ref":"a"}`, `{"ref":"b"}`, `{"ref":"c"}`, pass},
	} {
		if got := run(t, parity.Options{}, lines(recorded(t, c.contentType, c.prod, c.test, c.control))).Verdict; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// The first release wrote this lake. Its records name no format.
func TestRecordsWithNoFormatAreScoredByTheirFields(t *testing.T) {
	stored, err := os.ReadFile("testdata/formats-v1.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	causes := map[string]string{}
	for _, c := range run(t, parity.Options{}, []string{string(stored)}).Causes {
		causes[c.Route] += c.Kind + " " + c.Path
	}
	checkEqual(t, map[string]string{
		"GET /xml": "value $.r.total", "GET /latin": "value $.r.total", "GET /form": "value $.total", "GET /csv": "value $[*].total",
		"GET /lines": "value $[*].total", "GET /html": "value $.html.body.p", "GET /text": "value $[*]", "GET /binary": "value $",
	}, causes)
}

// BenchmarkFormats shows linear time and memory: MB/s, and bytes allocated for each byte of a
// body, are about the same at both sizes. The two bodies differ in every row.
func BenchmarkFormats(b *testing.B) {
	for _, c := range []struct{ name, contentType, head, row, tail string }{
		{"json", "application/json", "[", `{"sku":"A-%d","email":"a%[1]d@example.org","total":%s},`, "{}]"},
		{"lines", jsonLines, "", `{"sku":"A-%d","email":"a%[1]d@example.org","total":%s}` + "\n", ""},
		{"csv", csv, "sku,email,total\n", "A-%d,a%[1]d@example.org,%s\n", ""},
		{"xml", "text/xml", "<r>", `<o sku="A-%d"><email>a%[1]d@example.org</email><total>%s</total></o>`, "</r>"},
		{"html", html, "<table id=orders>", "<tr><td>A-%d</td><td class=email>a%[1]d@example.org</td><td>%s</td></tr>\n", "</table>"},
		{"form", "application/x-www-form-urlencoded", "", "sku=A-%d&email=a%[1]d%%40example.org&total=%s&", ""},
		{"text", plain, "", "A-%d for a%[1]d@example.org\n%s\n", ""},
	} {
		for _, size := range []int{400_000, 4 << 20} {
			var prod, test strings.Builder
			for i := 0; prod.Len() < size; i++ {
				fmt.Fprintf(&prod, c.row, i, "100.00")
				fmt.Fprintf(&test, c.row, i, "101.00")
			}
			bodies := []string{c.head + prod.String() + c.tail, c.head + test.String() + c.tail}
			measure := func(step string, once func(b *testing.B)) {
				b.Run(fmt.Sprintf("%s/%s/%d", c.name, step, size), func(b *testing.B) {
					b.SetBytes(int64(2 * size))
					b.ReportAllocs()
					for b.Loop() {
						once(b)
					}
				})
			}
			measure("redact", func(b *testing.B) { redacted(b, c.contentType, bodies...) })
			stored := lines(recorded(b, c.contentType, bodies...))
			measure("score", func(b *testing.B) {
				if r := run(b, parity.Options{}, stored); r.Results[0].Delta != 0.01 {
					b.Fatalf("the delta is %v", r.Results[0].Delta)
				}
			})
		}
	}
}
