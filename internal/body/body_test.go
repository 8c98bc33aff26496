package body_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/internal/body"
)

// decode returns the name of data's format and its tree, or "opaque".
func decode(contentType, data string) (format, tree string) {
	f := body.Decode(contentType, []byte(data), func(f *body.Format, text []byte) (err error) {
		tree, err = f.Tree(text)
		return err
	})
	if f == nil {
		return "opaque", ""
	}
	return f.Name, tree
}

func TestTrees(t *testing.T) {
	const form, lines = "application/x-www-form-urlencoded", "application/x-ndjson"
	for _, c := range []struct{ why, contentType, data, format, tree string }{
		{"valid JSON is JSON under any type", "text/csv", "\ufeff{\"a\":1.0}", "json", `{"a":1.0}`},
		{"also in UTF-16", "application/json; charset=utf-16le", "[\x001\x00]\x00", "json", `[1]`},
		{"cut JSON is text", "application/json", "{\"a\":\n1", "text", `["{\"a\":",1]`},
		{"binary", "image/png", "\x89PNG\x00", "opaque", ""},
		{"text in a binary type", "application/pdf", "%PDF", "opaque", ""},
		{"text that is not in its charset", "text/plain", "Jos\xe9", "opaque", ""},
		{"and text that is", "TEXT/PLAIN; charset=latin1", "Jos\xe9", "text", `["José"]`},

		{"lines", "text/plain", "a\r\n\n 1.50\n1001\n", "text", `["a","",1.50,1001]`},

		{"JSON lines", lines, "{\"a\":1}\r\n\n[2]\n", "json lines", `[{"a":1},[2]]`},
		{"one is still a list", lines, `{"a":1}`, "json lines", `[{"a":1}]`},
		{"sent as JSON", "application/json", "{\"a\":1}\n{\"a\":2}", "json lines", `[{"a":1},{"a":2}]`},
		{"one document that is not on one line", lines, "{\n}", "json", "{\n}"},
		{"a cut line", lines, "{\"a\":1}\n{\"a", "text", `["{\"a\":1}","{\"a"]`},

		{"CSV", "text/csv", "sku,total\r\n\"A \"\"1\"\",\r\nB\",1000.0\r\n\r\n007,\r\n", "csv", `[{"sku":"A \"1\",\nB","total":1000.0},{"sku":"007","total":""}]`},
		{"with semicolons", "text/csv", "a;b\n1,5;2", "csv with semicolons", `[{"a":"1,5","b":2}]`},
		{"with a short row", "text/csv", "a,b\n1", "csv", `[{"a":1}]`},
		{"below a title", "text/csv", "Export\nname,ssn\nIda,1", "opaque", ""},
		{"below Excel's hint", "text/csv", "sep=;\r\na;b\r\n1;2", "csv with semicolons", `[{"a":1,"b":2}]`},
		{"with a repeated name and a missing one", "text/csv", "a,,a\n1,2,3", "csv", `[{"a":[1,3],"":2}]`},
		{"with stray quotes", "text/csv", "a,b\n5\" nail,\"x\" y", "csv", `[{"a":"5\" nail","b":"\"x\" y"}]`},
		{"with no rows", "text/csv", "a,b\n", "csv", `[{"a":null,"b":null}]`},
		{"cut in a quote", "text/csv", "name\n\"Ida", "opaque", ""},
		{"TSV", "text/tab-separated-values", "a\tb\nx,y\t2", "tsv", `[{"a":"x,y","b":2}]`},

		{"a form", form, "a=x+y&&b=1&a=%zz&c", "form", `{"a":["x y","%zz"],"b":1,"c":""}`},
		{"XML sent as one", form, `<a b="1"/>`, "xhtml", `{"a":{"@b":1}}`},

		{"XML", "text/xml", `<r x="1"><a>1</a><b/><a><![CDATA[<]]>&amp;</a>t</r>`, "xml", `{"r":{"@x":1,"a":[1,"<&"],"b":"","#text":"t"}}`},
		{"with any letters in its names", "", `<_r><名前>x</名前></_r>`, "xml", `{"_r":{"名前":"x"}}`},
		{"a bare ampersand", "text/xml", "<r>a & b</r>", "ill-formed xml", `["<r>a & b</r>"]`},
		{"a warning before it", "text/xml", "Warning\n<r/>", "ill-formed xml", `["Warning","<r/>"]`},

		{"a page", "text/html", "<!doctype html><title>a<b</title><P Class='x  y' hidden>1 &amp;\n 2<!-- c --> 3<br>4.0</p>", "html",
			`{"html":{"head":{"title":"a<b"},"body":{"p":{"@class":"x y","@hidden":"","#text":["1 & 2 3",4.0],"br":"","#order":"#text br #text"}},"#order":"head body"}}`},
		{"a page with no type", "", "<p>a", "html", `{"html":{"head":"","body":{"p":"a"},"#order":"head body"}}`},
		{"a script by its lines, and text that keeps its space", "text/html", "<script>\n  a<b;\n\n  c()\n</script><pre>a  b</pre>", "html",
			`{"html":{"head":{"script":{"#text":["a<b;","c()"]}},"body":{"pre":"a  b"},"#order":"head body"}}`},
		{"a page that is cut in a tag", "text/html", `<p>a<a href="x`, "html", `{"html":{"head":"","body":{"p":"a<a href=\"x"},"#order":"head body"}}`},
	} {
		if format, tree := decode(c.contentType, c.data); format != c.format || tree != c.tree {
			t.Errorf("%s:\n got %s %s\nwant %s %s", c.why, format, tree, c.format, c.tree)
		}
	}
}

func TestAPageMayLeaveOutTags(t *testing.T) {
	for short, full := range map[string]string{
		"<p>a<p>b<div>c</div>":                                                      "<html><head></head><body><p>a</p><p>b</p><div>c</div></body></html>",
		"<meta charset=utf-8>a":                                                     `<html> <head> <meta charset="utf-8"/> </head> <body> a </body> </html> `,
		"<ul><li>a<ul><li>b</ul><li><p>c<li>d</ul>":                                 "<ul><li>a<ul><li>b</li></ul></li><li><p>c</p></li><li>d</li></ul>",
		`<a hidden href="?a=1&copy=2">a</a><svg><g/>b</svg>`:                        `<a hidden="hidden" href="?a=1&amp;copy=2">a</a><svg><g></g>b</svg>`,
		"<dl><dt>a<dd>b<dt>c</dl>":                                                  "<dl><dt>a</dt><dd>b</dd><dt>c</dt></dl>",
		"<select><optgroup><option>a<option>b<optgroup><option selected>c</select>": `<select><optgroup><option>a</option><option>b</option></optgroup><optgroup><option selected="selected">c</option></optgroup></select>`,
		"<table><caption>a<thead><tr><th>b<tbody><tr><td>c<td>d<tr><td>e</table>":   "<table><caption>a</caption><thead><tr><th>b</th></tr></thead><tbody><tr><td>c</td><td>d</td></tr><tr><td>e</td></tr></tbody></table>",
		"<table><tr><td><table><tr><td>a</table><td>b</table>":                      "<table><tbody><tr><td><table><tbody><tr><td>a</td></tr></tbody></table></td><td>b</td></tr></tbody></table>",
	} {
		_, got := decode("text/html", short)
		if _, want := decode("text/html", full); got != want {
			t.Errorf("%s:\n got %s\nwant %s", short, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("<b>", n) + strings.Repeat("</b>", n) }
	list := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, c := range []struct {
		why    string
		format *body.Format
		limit  int
		text   func(n int) string
	}{
		{"JSON's depth", body.JSON, 1000, list},
		{"a line's depth", body.JSONLines, 999, list},
		{"XML's depth", body.XML, 499, nested},
		{"a page's depth, below html and body", body.HTML, 497, nested},
		{"attributes", body.HTML, 4096, func(n int) string { return "<p" + strings.Repeat(" a", n) + ">" }},
		{"XML's attributes", body.XML, 4096, func(n int) string { return "<p" + strings.Repeat(` a=">'"`, n) + "/>" }},
		{"a namespace", body.XML, 512, func(n int) string { return `<r xmlns:a="` + strings.Repeat("u", n) + `"/>` }},
		{"fields", body.Text, 1 << 20, func(n int) string { return strings.Repeat("\n", n) }},
		{"columns", body.CSV, 16384, func(n int) string { return strings.Repeat(",", n-1) }},
		{"a column's name", body.CSV, 1024, func(n int) string { return strings.Repeat("a", n) + "\n1" }},
	} {
		if _, err := c.format.Tree([]byte(c.text(c.limit))); err != nil {
			t.Errorf("%s, at the limit: %v", c.why, err)
		}
		if _, err := c.format.Tree([]byte(c.text(c.limit + 1))); !errors.Is(err, body.ErrOpaque) {
			t.Errorf("%s, past the limit: %v", c.why, err)
		}
	}
	if _, err := body.CSV.Tree([]byte(strings.Repeat("a", 1000) + strings.Repeat("\n1", 70_000))); !errors.Is(err, body.ErrOpaque) {
		t.Errorf("a tree that is 70 MB larger than its table: %v", err)
	}
}
