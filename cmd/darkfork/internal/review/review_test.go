package review

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/redact"
)

const (
	csv       = "text/csv"
	html      = "text/html"
	form      = "application/x-www-form-urlencoded"
	jsonLines = "application/x-ndjson"
	multipart = "multipart/form-data; boundary=x"
)

func listOf(t *testing.T, o redact.Options, contentType, text string) *List {
	t.Helper()
	o.Key = []byte("0123456789abcdef")
	redactor, err := redact.New(o)
	if err != nil {
		t.Fatal(err)
	}
	x := redact.Exchange{Messages: []redact.Message{{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(text)}}}
	redactor.Redact(&x)
	l := New(o)
	if err := l.Add(x.Messages[0]); err != nil {
		t.Fatalf("%v\n%s", err, x.Messages[0].Body)
	}
	return l
}

var spaces = regexp.MustCompile(` +`)

func checkRows(t *testing.T, l *List, rows ...string) {
	t.Helper()
	got := spaces.ReplaceAllString(l.Text(true), " ")
	for _, row := range rows {
		if !strings.Contains(got, " "+row+"\n") {
			t.Errorf("no row %s in\n%s", row, got)
		}
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct {
		why, contentType, body string
		options                redact.Options
		rows                   []string
	}{
		{why: "each row of the table", body: `{"total":12000,"at":"2026-01-05T10:11:12Z","status":"paid","ok":true,"x":null,"y":"","z":"Mara"}`,
			rows: []string{`$.total 1 quantity 12000`, `$.at 1 instant "2026-01-05T10:11:12Z"`, `$.status 1 descriptor "paid"`, `$.ok 1 true/false true`,
				`$.x 1 null null`, `$.y 1 empty ""`, `$.z 1 word`, `whole: 1 field`}},
		{why: "readable in some values only", body: `[{"status":null},{"status":"due"},{"status":"paid"},{"status":"ask Mara"}]`,
			rows: []string{`$[*].status 3 descriptor, null "paid" (1 more hidden)`}},
		{why: "a map's keys are folded, and listed if they are readable", body: `{"rates":{"USD":1.5,"EUR":1.25},"by":{"a@example.com":1,"7":2}}`,
			rows: []string{`$.rates[*] 2 quantity 1.25`, `key "USD" at $.rates`, `$.by[*] 2 quantity 1`, `key "7" at $.by`}},
		{why: "so are those of like objects", body: `{"eleni":{"n":1},"b":{"n":1},"c":{"n":1},"d":{"n":1},"e":{"n":1}}`,
			rows: []string{`$[*].n 5 quantity 1`, `key "eleni" at $`}},
		{why: "a setting is named even where the value needs none", body: `{"a":[{"b":null,"c":{"d":"x y"}}],"FundTitle":"kg"}`,
			options: redact.Options{Readable: []string{"$.a[*]", "fund_title"}, Keep: []string{"c"}},
			rows:    []string{`$.a[*].b 1 readable: $.a[*] null`, `$.a[*].c.d 1 keep: c "x y"`, `$.FundTitle 1 readable: fund_title "kg"`}},
		{why: "a path may leave out the row", contentType: jsonLines, body: "{\"memo\":\"a b\"}\n{\"memo\":\"c\"}", options: redact.Options{Readable: []string{"$.memo"}},
			rows: []string{`$[*].memo 2 readable: $.memo "a b"`}},
		{why: "a first row of words is taken for a header", contentType: csv, body: "eleni,total\n,1.50\n",
			rows: []string{`key "eleni" at $[*]`, `$[*].eleni 1 empty ""`, `$[*].total 1 quantity 1.50`}},
		{why: "a table with no rows has no values", contentType: csv, body: "eleni,total\n", rows: []string{"0 fields\n\nHidden whole: 0 fields", `key "eleni" at $[*]`}},
		{why: "XML stores more than its tree", body: `<!-- by Mara --><r xmlns:p="urn:eleni"><h currency="USD">1.5</h><C123456789>2</C123456789></r>`,
			rows: []string{`(comments) 1 text`, `namespace "urn:eleni" at $.r`, `$.r.h 1 quantity 1.5`, `$.r.h.currency 1 descriptor "USD"`, `$.r[*] 1 quantity 2`}},
		{why: "an open comment", body: `<r><!-- draft one --></r>`, options: redact.Options{Readable: []string{"$"}},
			rows: []string{`(comments) 1 readable: $ "draft one"`}},
		{why: "a page's paths start at an id", contentType: html, options: redact.Options{Readable: []string{"fund"}},
			body: `<p>2.5</p><table id="eleni" class="a b"><tr><td>Mara<td>1.5<td class="fund">Big Fund<td><input type="text"></table>`,
			rows: []string{`$.html.body.p 1 quantity 2.5`, `$..['table#eleni'].tbody.tr.td[1] 1 quantity 1.5`, `$..['table#eleni'].tbody.tr['td.fund'] 1 readable: fund "Big Fund"`,
				`$..['table#eleni'].tbody.tr.td[3].input['@type'] 1 descriptor "text"`, `id "eleni" at $..['table#eleni']`, `class "b" at $..['table#eleni']`}},
		{why: "a part is a field", contentType: multipart,
			body: "--x\r\nContent-Disposition: form-data; name=total\r\n\r\n5\r\n--x\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a\"\r\nContent-Type: a/b\r\n\r\nc\r\n--x--",
			rows: []string{`$.total 1 quantity 5`, `$.f 1 file`, `header "Content-Type: a/b" at $`}},
		{why: "text stays text", body: `{"a\u202e":"\u001b[2J\u009b"}`, options: redact.Options{Keep: []string{"$"}},
			rows: []string{`$['a\u202e'] 1 keep: $ "\u001b[2J\u009b"`}},
	} {
		t.Run(c.why, func(t *testing.T) { checkRows(t, listOf(t, c.options, c.contentType, c.body), c.rows...) })
	}
}

func TestWhatTheRedactorMissedIsListed(t *testing.T) {
	l := New(redact.Options{})
	if err := l.Add(redact.Message{Form: redact.JSON, Body: []byte(`{"name":"Mara","note":"[name:0123456789abcdef] Lindqvist","type":"a.[name:0123456789abcdef]"}`)}); err != nil {
		t.Fatal(err)
	}
	checkRows(t, l, `$.name 1 UNEXPLAINED "Mara"`, `$.note 1 UNEXPLAINED "[name] Lindqvist"`, `$.type 1 descriptor "a.[name]"`)
}

func TestABodyThatNoLongerParsesIsListedByItsLines(t *testing.T) {
	l := New(redact.Options{})
	if err := l.Add(redact.Message{Form: redact.Text, Format: "xml", Body: []byte("<a><![x]>Mara</a>")}); err != nil {
		t.Fatal(err)
	}
	checkRows(t, l, `$[*] 1 UNEXPLAINED "<a><![x]>Mara</a>"`)
}

func TestAListedPathCanBePasted(t *testing.T) {
	for _, c := range [][2]string{
		{"", `{"a":[{"Unit Price":"x y"}],"m":{"USD":"x y"}}`},
		{jsonLines, `{"a":"x y"}`},
		{csv, "a,Unit Price\nx y,x y"},
		{"", `<s:r xmlns:s="urn:a"><h s:a="x y">x y</h><h>x y</h><k value="x y"/></s:r>`},
		{form, "a=x+y&a=x+y&order[memo][0]=x+y"},
		{multipart, "--x\r\nContent-Disposition: form-data; name=\"b[c]\"\r\n\r\nx y\r\n--x--"},
	} {
		fields := listOf(t, redact.Options{}, c[0], c[1]).fields
		if len(fields) == 0 {
			t.Errorf("%s has no fields", c[1])
		}
		for path, f := range fields {
			for key, o := range map[string]redact.Options{"readable": {Readable: []string{path}}, "keep": {Keep: []string{path}}} {
				checkRows(t, listOf(t, o, c[0], c[1]), fmt.Sprintf(`%s %d %s: %[1]s "x y"`, path, f.hidden, key))
			}
			checkRows(t, listOf(t, redact.Options{Paths: []string{path}}, c[0], c[1]), fmt.Sprint(path, " ", f.hidden, " custom"))
		}
	}
}

func TestAListThatIsFullIsAnError(t *testing.T) {
	l := New(redact.Options{})
	for i := range maxRows {
		l.fields[fmt.Sprint(i)] = nil
	}
	if err := l.Add(redact.Message{Form: redact.JSON, Body: []byte(`{"total":1}`)}); err == nil || len(l.fields) > maxRows {
		t.Errorf("got %v with %d fields", err, len(l.fields))
	}
}

// FuzzList checks that whatever is stored can be listed, as printable text.
func FuzzList(f *testing.F) {
	types := []string{"", csv, html, form, jsonLines, multipart}
	for i, text := range []string{`<a b="1"><!--c--><![CDATA[d]]></a>`, "a,b\n1,\"2\"", `<td id=a>1<script>b`, "a[b]=1&c", `{"a":[1]}`, "--x\r\nA: b\r\n\r\nc\r\n--x--"} {
		f.Add(uint8(i), i%2 == 0, text)
	}
	f.Fuzz(func(t *testing.T, i uint8, open bool, text string) {
		var o redact.Options
		if open {
			o.Readable = []string{"$"}
		}
		if got := listOf(t, o, types[int(i)%len(types)], text).Text(true); strings.ContainsAny(got, "\x1b\r\u202e") {
			t.Errorf("%q", got)
		}
	})
}
