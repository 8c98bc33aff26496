package parity_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func textLeg(contentType, text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`"status":200,"headers":{"content-type":[%q]},"text":%s`, contentType, quoted)
}

func texts(contentType, prod, test string) pair {
	return pair{prod: textLeg(contentType, prod), test: textLeg(contentType, test)}
}

func soap(prefix, body string) string {
	return fmt.Sprintf(`<%[1]s:Envelope xmlns:%[1]s="http://schemas.xmlsoap.org/soap/envelope/"><%[1]s:Body>%s</%[1]s:Body></%[1]s:Envelope>`, prefix, body)
}

func TestXMLAndFormsAreScoredLeafByLeaf(t *testing.T) {
	const (
		xml, form = "text/xml; charset=utf-8", "application/x-www-form-urlencoded"
		xsi       = ` xmlns:i="http://www.w3.org/2001/XMLSchema-instance"`
		a, b      = `<h s="A"><v>1</v></h>`, `<h s="B"><v>2</v></h>`
	)
	for _, c := range []struct {
		why, rules, contentType, prod, test, causes string
		delta                                       float64
	}{
		{"text is a quantity", "", xml, `<r><cash>1.00</cash></r>`, `<r><cash> 1.05 </cash></r>`, "", 0.05},
		{"and fails as one", "", xml, `<r><cash>100</cash></r>`, `<r><cash>106</cash></r>`, "value $.r.cash", 0.06},
		{"so is an attribute", "", xml, `<r cash="100"/>`, `<r cash="106"/>`, "value $.r['@cash']", 0.06},
		{"unless it names something", "", xml, `<r id="100"><zip>100</zip></r>`, `<r id="101"><zip>101</zip></r>`, "value $.r.zip, value $.r['@id']", 1},
		{"or is a code", "", xml, `<r><a>007</a><b>12e3</b></r>`, `<r><a>7</a><b>12000</b></r>`, "value $.r.a, value $.r.b", 1},
		{"or is declared a string", "", xml, `<r` + xsi + ` xmlns:x="urn:x" i:type="x:string">100</r>`, `<r` + xsi + ` xmlns:x="urn:x" i:type="x:string">101</r>`, "value $.r['#text']", 1},
		{"or is in a list of ids", "", xml, `<ids><long>100</long></ids>`, `<ids><long>101</long></ids>`, "value $.ids.long", 1},
		{"text beside an attribute", "", xml, `<cash c="USD">100</cash>`, `<cash c="USD">104</cash>`, "", 0.04},
		{"an attribute that only one side has", "", xml, `<cash>100</cash>`, `<cash c="USD">100</cash>`, "added $.cash['@c']", 1},
		{"spelling does not count", "", xml, "\ufeff<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<r b='2' a='1'>\r\n  <x>a &amp; b</x><!-- c -->\r\n  <y/>\r\n</r>",
			`<r a="1" b="2"><y></y><x><![CDATA[a & b]]></x></r>`, "", 0},
		{"space within text does", "", xml, `<r>a b</r>`, `<r>a  b</r>`, "value $.r", 1},
		{"prefixes do not", "", xml, soap("s", `<s:Fault><faultcode>s:Server</faultcode></s:Fault>`), soap("e", `<e:Fault><faultcode>e:Server</faultcode></e:Fault>`), "", 0},
		{"namespaces do", "", xml, `<r xmlns="urn:v1"><a>1</a></r>`, `<r xmlns="urn:v2"><a>1</a></r>`, "value $.r['@xmlns']", 1},
		{"SOAP", "", "application/soap+xml", soap("s", `<r xmlns="urn:x"><total>100</total></r>`), soap("e", `<x:r xmlns:x="urn:x"><x:total>110</x:total></x:r>`), "value $.Envelope.Body.r.total", 0.1},
		{"text is named by its element", "", xml, soap("s", `<id>100</id>`), soap("s", `<id>101</id>`), "value $.Envelope.Body.id['#text']", 1},
		{"nil is not empty", "", xml, `<r` + xsi + `><a i:nil="true"/></r>`, `<r><a/></r>`, "type $.r.a", 1},
		{"one element or many is one cause", "", xml, "<r>" + a + "</r>", "<r>" + a + b + "</r>", "added $.r.h", 1},
		{"repeated elements have an order", "", xml, "<r>" + a + b + "</r>", "<r>" + b + a + "</r>", "order $.r.h", 1},
		{"under any type", "", "text/plain", `<r>100</r>`, `<r>101</r>`, "", 0.01},
		{"a cut document is text", "", xml, `<r>100</r>`, `<r>100`, "value $", 1},
		{"so are two roots", "", xml, `<r>100</r><r>1</r>`, `<r>101</r><r>1</r>`, "value $[*]", 1},
		{"and entities, which are never expanded", "", xml, `<!DOCTYPE r [<!ENTITY e "1">]><r>&e;</r>`, `<!DOCTYPE r [<!ENTITY e "2">]><r>&e;</r>`, "value $[*]", 1},

		{"a key may be an attribute", "{path: $.r.h, key: [s]}", xml, "<r>" + a + b + "</r>", "<r>" + b + a + "</r>", "", 0},
		{"unordered", "{path: $..h, unordered: true}", xml, "<r>" + a + b + "</r>", "<r>" + b + a + "</r>", "", 0},
		{"a rule needs no [*]", "{path: $.r.h.v, ignore: true}", xml, "<r>" + a + a + "</r>", `<r>` + a + `<h s="A"><v>9</v></h></r>`, "", 0},
		{"and may have one for a lone element", "{path: '$.r.h[*].v', ignore: true}", xml, "<r>" + a + "</r>", `<r><h s="A"><v>9</v></h></r>`, "", 0},
		{"exact", "{path: $..v, exact: true}", xml, `<r><v>100</v></r>`, `<r><v>101</v></r>`, "value $.r.v", 1},
		{"within", "{path: $..at, within: 5s}", xml, `<r at="2026-12-25T10:00:00Z"/>`, `<r at="2026-12-25T10:00:04Z"/>`, "", 0},
		{"optional", "{path: $.r.a, optional: true}", xml, `<r` + xsi + `><a i:nil="true"/><b/></r>`, `<r><b/></r>`, "", 0},
		{"equal", "{path: $.r.t, equal: upper(prod) == upper(test)}", xml, `<r><t>gold</t></r>`, `<r><t>GOLD</t></r>`, "", 0},

		{"a form's spelling does not count", "", form, `a=x+y&b=1.0`, `b=1.00&a=x%20y`, "", 0},
		{"its fields do", "", form, `cash=100&gone=1`, `cash=106`, "missing $.gone, value $.cash", 1},
		{"and its repeats", "", form, `t=a&t=b`, `t=b&t=a`, "order $.t", 1},
		{"its rules", "{path: $.t, unordered: true}, {path: $.nonce, ignore: true}", form, `t=a&t=b&nonce=1`, `t=b&t=a&nonce=2`, "", 0},
		{"bytes that are not UTF-8 still differ", "", form, `a=%E9`, `a=%E8`, "value $.a", 1},
		{"text that looks like a form is text", "", "text/plain", `a=100`, `a=101`, "value $[*]", 1},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, "rules: ["+c.rules+"]"), lines(texts(c.contentType, c.prod, c.test)))
			checkEqual(t, []any{c.causes, c.delta, []string{}}, []any{causesIn(r), r.Results[0].Delta, r.Warnings})
		})
	}
}

func TestXMLHasNoiseToo(t *testing.T) {
	for _, c := range []struct {
		prod, control, test string
		want                parity.Verdict
	}{
		{"a", "b", "c", pass},
		{"100", "120", "150", pass},
		{"100", "120", "900", fail},
		{"1234", "12ab", "34cd", pass}, // an id can be all digits by chance
		{"100", "100", "900", fail},
		{"100", "120", "ERROR", fail},
		{"a", "b", "", fail},
		{"100", "", "900", fail},
	} {
		p := texts("text/xml", "<p>"+c.prod+"</p>", "<p>"+c.test+"</p>")
		p.more = `,"control":{` + textLeg("text/xml", "<p>"+c.control+"</p>") + `}`
		if got := run(t, parity.Options{}, lines(p)).Verdict; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNamedHeadersAreCompared(t *testing.T) {
	leg := func(headers string) string { return okLeg + `,"headers":{` + headers + `}` }
	p := pair{
		prod: leg(`"cache-control":["private"],"vary":["a","b"],"date":["1"],"x-total":["100"],"x-old":["1"],"etag":["a"]`),
		test: leg(`"Cache-Control":["public"],"vary":["a, b"],"date":["2"],"x-total":["101"],"etag":["b"]`),
		more: `,"control":{` + leg(`"etag":["c"]`) + `}`,
	}
	checkEqual(t, "value header:cache-control", causesIn(run(t, parity.Options{}, lines(p))))

	r := run(t, options(t, "headers: [Cache-Control, Vary, X-Total, X-Old, ETag, X-Tpyo]"), lines(p))
	checkEqual(t, "missing header:x-old, value header:cache-control, value header:x-total", causesIn(r))
	checkEqual(t, "value header:etag 1", fieldsIn(r.Noise))
	checkEqual(t, []string{"no compared answer has the header x-tpyo: check its spelling in parity.headers"}, r.Warnings)

	if _, err := tryRun(options(t, `headers: ["ETag, Vary"]`), lines(p)); err == nil || !strings.Contains(err.Error(), "list each by itself") {
		t.Errorf("two names in one: %v", err)
	}
}
