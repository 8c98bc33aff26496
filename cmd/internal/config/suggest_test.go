package config_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/redact"
)

// These tests take the way that a user takes: record with default settings, print the suggestions,
// and read that text as a config.

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

type memorySink struct{ bytes.Buffer }

func (s *memorySink) Write(_ context.Context, lines []byte) error {
	_, err := s.Buffer.Write(lines)
	return err
}
func (*memorySink) WriteTally(context.Context, []byte) error { return nil }
func (*memorySink) Flush(context.Context) error              { return nil }
func (*memorySink) Close(context.Context) error              { return nil }

const asJSON = "application/json"

// pairOf returns a pair with the bodies of production, the test path and any control leg.
func pairOf(contentType string, bodies ...string) *capture.Pair {
	leg := func(i int) capture.Leg {
		return capture.Leg{Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(bodies[i])}
	}
	p := &capture.Pair{Request: capture.Request{Method: http.MethodGet, URL: "/items"}, Prod: leg(0), Test: leg(1)}
	if len(bodies) > 2 {
		p.Control = new(leg(2))
	}
	return p
}

// record returns the lake of some pairs, each of a client of its own.
func record(t fataler, pairs ...*capture.Pair) string {
	redactor, err := redact.New(redact.Options{Key: []byte("a key for these tests")})
	check(t, err)
	sink := new(memorySink)
	recorder, err := capture.NewRecorder(capture.Options{Sink: sink, Redactor: redactor})
	check(t, err)
	for i, p := range pairs {
		p.ID, p.Client, p.Time = fmt.Sprint("pair-", i), cmp.Or(p.Client, fmt.Sprint("client-", i)), time.Date(2026, 12, 25, 10, 0, i, 0, time.UTC)
		check(t, recorder.Submit(context.Background(), p))
	}
	check(t, recorder.Close(context.Background()))
	return sink.String()
}

func judge(t fataler, records string, o parity.Options) *parity.Result {
	r, err := parity.Run(context.Background(), lake.FromReader("records", strings.NewReader(records)), o)
	check(t, err)
	return r
}

// suggest returns the result with its suggestions, their text, and the rules that this text gives as a config.
func suggest(t fataler, records string, o parity.Options) (*parity.Result, string, []parity.Rule) {
	o.Suggest = true
	r := judge(t, records, o)
	var printed bytes.Buffer
	check(t, report.Write(&printed, "text", r))
	var pasted config.Config
	if err := strictyaml.Decode("rules.yaml", printed.Bytes(), &pasted); err != nil || len(pasted.Parity.Rules) != len(r.Suggestions) {
		t.Fatal(err, "\n", printed.String())
	}
	return r, printed.String(), pasted.Parity.Rules
}

// Each change has production's value, the test path's and the control leg's, as JSON. "" is no value.
// Those of a family look alike, and one rule removes some of them.
var changeFamilies = [][][3]string{
	{{`0.10`, `0.11`, `0.10`}, {`0.002`, `0.003`, `0.002`}, {`100.00`, `108.00`, `100.00`}, {`50.25`, `50.26`, `50.25`}, {`7.5`, `7.5`, `7.5`}, {`0.30000000000000004`, `0.3`, `0.3`}},
	{{`"0.10"`, `"0.11"`, `"0.10"`}, {`"100.00"`, `"100.01"`, `"100.00"`}, {`"1.10"`, `"1.11"`, `"1.10"`}, {`"+0.10"`, `"+0.11"`, `"+0.10"`}, {`"20.00"`, `"21.50"`, `"20.00"`}},
	{{`11`, `"11"`, `11`}, {`"482113"`, `482113`, `"482113"`}, {`100`, `"104"`, `100`}, {`2.5`, `"2.50"`, `2.5`}, {`"150"`, `"1.5e2"`, `"150"`}, {`7`, `"007"`, `7`}},
	{
		{`"2026-12-25T10:07:00Z"`, `"2026-12-25T10:07:02Z"`, `"2026-12-25T10:07:01Z"`}, {`"2026-12-25T10:07:00Z"`, `"2026-12-25T10:09:00Z"`, `"2026-12-25T10:07:00Z"`},
		{`"2026-12-25T10:07:00Z"`, `"2026-12-25T11:07:00Z"`, `"2026-12-25T10:07:00Z"`}, {`"2026-12-25T10:07:00Z"`, `"2026-12-25T11:07:00+01:00"`, `"2026-12-25T10:07:00Z"`},
	},
	{{`1798192801`, `1798192803`, `1798192802`}, {`1798192801000`, `1798192841120`, `1798192801000`}, {`"1798192801"`, `"1798192803"`, `"1798192801"`}, {`1798192801.25`, `1798192802.5`, `1798192801.25`}},
	{{`null`, ``, `null`}, {``, `null`, ``}, {`5`, ``, `5`}, {``, `5`, ``}},
	{{``, `"new"`, ``}, {``, `{"a":1}`, ``}},
	{{`"9f2c41d0-7be3-4a51-8c1d-0a5869f2c411"`, `"1be3a586-9f2c-4111-9d07-be3a59f2c410"`, `"77b1a586-0000-4111-9d07-be3a59f2c410"`}, {`"ab12cd34"`, `"ef56ab78"`, `"ab12cd34"`}},
	{
		{`["a","b","c"]`, `["c","a","b"]`, `["b","a","c"]`},
		{`[{"sku":"A","n":1},{"sku":"B","n":2}]`, `[{"sku":"B","n":2},{"sku":"A","n":1}]`, `[{"sku":"A","n":1},{"sku":"B","n":2}]`},
		{`[{"sku":"A","n":1},{"sku":"A","n":2}]`, `[{"sku":"A","n":2},{"sku":"A","n":1}]`, `[{"sku":"A","n":1},{"sku":"A","n":2}]`},
		{`[{"":"A","$.a":"C"},{"":"B","$.a":"D"}]`, `[{"":"B","$.a":"D"},{"":"A","$.a":"C"}]`, `[]`},
	},
}

var oddKeys = []string{
	"total", "fee", "id", "ref", "version", "account", "created", "requestId", "items", "n", "Order Total", "Foo", "a.b", "it's", `a"b`, `a\b`, "*", "", "#x", "@id",
	"a: b", "größe", "合計", "a\nb", "a\u2028b", "a\u0085b", "a\x7fb", "😀", "2026", "USD", "[0]", "$", "{a}", "…", "null",
}

// A cell is a key with its value as JSON.
type cell struct{ key, value string }

func (c cell) text() string {
	var text string
	if json.Unmarshal([]byte(c.value), &text) != nil {
		return c.value
	}
	return text
}

func join(rows [][]cell, around, betweenRows, betweenCells string, write func(cell) string) string {
	var all []string
	for _, row := range rows {
		var cells []string
		for _, c := range row {
			if c.value != "" {
				cells = append(cells, write(c))
			}
		}
		all = append(all, fmt.Sprintf(around, strings.Join(cells, betweenCells)))
	}
	return strings.Join(all, betweenRows)
}

func member(c cell) string {
	key, _ := json.Marshal(c.key)
	return string(key) + ":" + c.value
}

func element(c cell) string {
	tag := strings.Map(func(r rune) rune {
		if r < 'A' || r > 'z' || r > 'Z' && r < 'a' {
			return '_'
		}
		return r
	}, cmp.Or(c.key, "_"))
	return fmt.Sprintf("<%s>%s</%[1]s>", tag, html.EscapeString(c.text()))
}

func quoted(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

var formats = []struct {
	contentType string
	write       func(rows [][]cell) string
}{
	{asJSON, func(rows [][]cell) string { return join(rows[:1], "{%s}", "", ",", member) }},
	{asJSON, func(rows [][]cell) string { return `{"rows":[` + join(rows, "{%s}", ",", ",", member) + "]}" }},
	{asJSON, func(rows [][]cell) string { return "[" + join(rows, `{"data":{%s}}`, ",", ",", member) + "]" }},
	{"application/x-ndjson", func(rows [][]cell) string { return join(rows, "{%s}\n", "", ",", member) }},
	{"text/xml", func(rows [][]cell) string { return "<rows>" + join(rows, "<row>%s</row>", "", "", element) + "</rows>" }},
	{"text/csv", func(rows [][]cell) string {
		return join(rows[:1], "%s\n", "", ",", func(c cell) string { return quoted(c.key) }) + join(rows, "%s\n", "", ",", func(c cell) string { return quoted(c.text()) })
	}},
	{"text/html", func(rows [][]cell) string {
		return "<table>" + join(rows, "<tr>%s", "", "", func(c cell) string {
			return `<td class="` + html.EscapeString(c.key) + `">` + html.EscapeString(c.text())
		})
	}},
	{"application/x-www-form-urlencoded", func(rows [][]cell) string {
		return join(rows, "%s", "&", "&", func(c cell) string { return url.QueryEscape(c.key) + "=" + url.QueryEscape(c.text()) })
	}},
	{"text/plain", func(rows [][]cell) string { return "lines\n" + join(rows, "%s", "\n", "\n", cell.text) }},
}

// drawPairs returns pairs of one route that mostly differ alike.
func drawPairs(t *rapid.T) (pairs []*capture.Pair) {
	format := formats[rapid.IntRange(0, 99).Draw(t, "format")%len(formats)]
	keys := rapid.SliceOfNDistinct(rapid.SampledFrom(oddKeys), 2, 3, rapid.ID).Draw(t, "keys")
	legs, numRows, shape := rapid.IntRange(2, 3).Draw(t, "legs"), rapid.IntRange(1, 3).Draw(t, "rows"), rapid.IntRange(0, 11).Draw(t, "shape")
	target := rapid.SampledFrom([]string{"/items", "/items/7/a.b", "/", "/it's"}).Draw(t, "path")
	var columns [][][3]string
	for range keys {
		family := changeFamilies[rapid.IntRange(0, 99).Draw(t, "family")%len(changeFamilies)]
		columns = append(columns, rapid.SliceOfN(rapid.SampledFrom(family), 1, 2).Draw(t, "changes"))
	}
	for range rapid.IntRange(1, 3).Draw(t, "pairs") {
		tables := make([][][]cell, legs)
		for row := range numRows {
			for leg := range tables {
				tables[leg] = append(tables[leg], []cell{{"symbol", `"` + "ABC"[row:row+1] + `"`}})
			}
			for i, key := range keys {
				change := rapid.SampledFrom(columns[i]).Draw(t, "change")
				if shape == 11 || shape == 10 && i > 0 { // only the order or a name differs
					change[1] = change[0]
				}
				for leg := range tables {
					c := cell{key, change[leg]}
					if shape >= 9 && shape <= 10 && leg == 1 && i == 0 {
						c = cell{"renamed", change[0]}
					}
					tables[leg][row] = append(tables[leg][row], c)
				}
			}
		}
		if shape == 11 || shape == 8 {
			slices.Reverse(tables[1])
		}
		var bodies []string
		for _, rows := range tables {
			bodies = append(bodies, format.write(rows))
		}
		p := pairOf(format.contentType, bodies...)
		p.Request.URL = target
		switch shape {
		case 7:
			p.Test.Status = http.StatusCreated
		case 6:
			for i, l := range []*capture.Leg{&p.Prod, &p.Test} {
				l.Header.Set("X-Request-Id", fmt.Sprint("9f2c41d07be3a5", i))
				l.Header.Set("Cache-Control", fmt.Sprint("max-age=1798192", i, "00"))
			}
			p.Test.Header.Set("Link", "</next>; rel=next")
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// differing counts the pairs that differ at a place. A numeric rule may only turn a difference of type
// into one of value, so those count as one kind.
func differing(r *parity.Result, place parity.Field) (pairs int) {
	for _, f := range fieldsOf(r) {
		if f.Path == place.Path && strings.Replace(f.Kind, "type", "value", 1) == strings.Replace(place.Kind, "type", "value", 1) {
			pairs += f.Pairs
		}
	}
	return pairs
}

// fieldsOf returns each place that differs. A cause has a client for each pair.
func fieldsOf(r *parity.Result) []parity.Field {
	all := slices.Concat(r.WithinThreshold, r.Noise)
	for _, c := range r.Causes {
		all = append(all, parity.Field{Path: c.Path, Kind: c.Kind, Pairs: c.Clients, Example: c.Examples[0]})
	}
	return all
}

func TestEachSuggestionRemovesWhatItSays(t *testing.T) {
	o := parity.Options{Headers: []string{"X-Request-Id", "Cache-Control", "Link"}}
	kinds := map[string]int{}
	seeded.Check(t, func(t *rapid.T) {
		for range 8 {
			records := record(t, drawPairs(t)...)
			before, printed, rules := suggest(t, records, o)
			for i, s := range before.Suggestions {
				fields := fieldsOf(before)
				at := slices.IndexFunc(fields, func(f parity.Field) bool {
					return f.Kind == s.Example.Kind && (f.Path == rules[i].Path || f.Example.Path == s.Example.Path)
				})
				if at < 0 {
					t.Fatalf("%s is for no difference that the report has:\n%s\n%s", s.Rule, printed, records)
				}
				with := o
				with.Rules = rules[i : i+1]
				after := judge(t, records, with)
				if removed := differing(before, fields[at]) - differing(after, fields[at]); removed < s.Pairs {
					t.Fatalf("%s removes the difference from %d pairs, and says %d:\n%s\n%s", s.Rule, removed, s.Pairs, printed, records)
				}
				kinds[s.Kind]++
			}
		}
	})
	t.Log(kinds)
	for _, kind := range []string{"rounding", "clock", "order", "spelling", "null", "request id", "noise", "moved", "status", "new field"} {
		if !t.Failed() && kinds[kind] < 3 {
			t.Errorf("too few cases get a suggestion of the kind %s: %v", kind, kinds)
		}
	}
}

func TestToleranceWorksOnDecimalsInStrings(t *testing.T) {
	records := record(t, pairOf(asJSON, `{"fee":"0.10","version":"1.10"}`, `{"fee":"0.11","version":"1.10"}`))
	r, printed, rules := suggest(t, records, parity.Options{})
	if r.Verdict != parity.Fail || !strings.Contains(printed, `path: "$.fee", tolerance: 0.01}`) || judge(t, records, parity.Options{Rules: rules}).Verdict != parity.Pass {
		t.Errorf("the rule does not turn a fail into a pass:\n%s", printed)
	}
	if _, printed, rules := suggest(t, record(t, pairOf(asJSON, `{"version":"1.10"}`, `{"version":"1.11"}`)), parity.Options{}); len(rules) > 0 {
		t.Errorf("another version is taken for rounding:\n%s", printed)
	}
}

func TestARuleForANumberAndItsStringPassesNoOtherID(t *testing.T) {
	list := func(format string, from, step int) string {
		var all []string
		for i := range 300 {
			all = append(all, fmt.Sprintf(format, from+i*step))
		}
		return "[" + strings.Join(all, ",") + "]"
	}
	// These are stored as tokens of a shape, of a personal kind, readable, and readable on one side.
	for _, key := range []string{"id", "userId", "accountNumber", "page", "n"} {
		object := func(value string) string { return fmt.Sprintf(`{%q:%s}`, key, value) }
		_, printed, rules := suggest(t, record(t, pairOf(asJSON, object(`11`), object(`"11"`))), parity.Options{})
		if !strings.Contains(printed, "numeric: true, exact: true}") {
			t.Errorf("%s: no rule is offered:\n%s", key, printed)
			continue
		}
		for _, c := range []struct {
			prod, test string
			want       parity.Verdict
		}{
			{`11`, `"11"`, parity.Pass}, {`"80200112349876"`, `80200112349876`, parity.Pass}, {list("%d", 5000, 1), list(`"%d"`, 5000, 1), parity.Pass},
			{`100`, `"104"`, parity.Fail}, {`100`, `104`, parity.Fail}, {`[11,12]`, `["12","11"]`, parity.Fail}, {`"11"`, `"%31%31"`, parity.Fail}, {`"Zoé7"`, `"Zoe7"`, parity.Fail},
		} {
			records := record(t, pairOf(asJSON, object(c.prod), object(c.test)))
			if with, without := judge(t, records, parity.Options{Rules: rules}), judge(t, records, parity.Options{}); with.Verdict != c.want || c.want == parity.Pass && without.Verdict != parity.Fail {
				t.Errorf("%s: %.30s against %.30s: %s with the rule, and %s without", key, c.prod, c.test, with.Verdict, without.Verdict)
			}
		}
	}

	records := record(t, pairOf(asJSON, list(`{"id":%d}`, 5000, 1), list(`{"id":"%d"}`, 5299, -1)))
	for _, order := range []parity.Rule{{Path: "$", Key: []string{"id"}}, {Path: "$", Unordered: true}} {
		if r := judge(t, records, parity.Options{Rules: []parity.Rule{order, {Path: "$[*].id", Numeric: true, Exact: true}}}); r.Verdict != parity.Pass {
			t.Errorf("%+v does not match hidden ids with their strings", order)
		}
	}
	if _, printed, _ := suggest(t, record(t, pairOf(asJSON, `{"total":11}`, `{"total":"11"}`)), parity.Options{}); !strings.Contains(printed, "numeric: true}") {
		t.Errorf("a quantity should keep its threshold:\n%s", printed)
	}
}

func TestNoRuleHidesAnOrderThatWasAskedFor(t *testing.T) {
	const asked, unknown = "asked for an order, so the rule would hide a bug in sorting", "may have asked for an order, in a GraphQL document"
	const a, b = `{"sku":"A","price":1.5}`, `{"sku":"B","price":2.5}`
	pair := func(request, test string) *capture.Pair {
		p := pairOf(asJSON, `{"items":[`+a+","+b+`]}`, `{"items":[`+test+`]}`)
		target, body, _ := strings.Cut(request, " ")
		p.Request.URL, p.Request.Body = target, []byte(body)
		return p
	}
	oldBuild := strings.NewReplacer(`,"ordered":true`, "", `,"ordered":false`, "").Replace
	for _, c := range []struct {
		request, want, wantOld string // the reason; wantOld is for a record that does not say
	}{
		{"/items?page=2", "", ""},
		{"/items?order=482113", "", ""},
		{"/items?sort=price", asked, asked},
		{"/items?%24orderby=price%20desc", asked, asked},
		{"/items?q=shoes+sort:price", asked, ""},
		{`/items {"page":{"order_by":"price"}}`, asked, asked},
		{`/items <find><sortBy>price</sortBy></find>`, asked, asked},
		{`/graphql {"query":"{ items { sku } }"}`, "", unknown},
		{`/graphql {"query":"{ items(orderBy: PRICE) { sku } }"}`, asked, unknown},
		{`/graphql {"query":"query ($o: O) { items(by: $o) { sku } }","variables":{"sort":"PRICE"}}`, asked, asked},
		{`/graphql {"extensions":{"persistedQuery":{"version":1,"sha256Hash":"ab12"}}}`, unknown, unknown},
	} {
		records := record(t, pair(c.request, b+","+a))
		for _, lake := range [][2]string{{records, c.want}, {oldBuild(records), c.wantOld}} {
			_, printed, rules := suggest(t, lake[0], parity.Options{})
			if text := strings.ReplaceAll(printed, "\n# ", " "); (len(rules) == 1) != (lake[1] == "") || !strings.Contains(text, lake[1]) {
				t.Errorf("%s: want the reason %q:\n%s\n%s", c.request, lake[1], printed, lake[0])
			}
		}
	}
	// The rule would be for the whole route, and so for its sorted requests too.
	if _, printed, rules := suggest(t, record(t, pair("/items", b+","+a), pair("/items?sort=price", a+","+b)), parity.Options{}); len(rules) > 0 {
		t.Errorf("a rule is offered:\n%s", printed)
	}
}

func TestOnlyARequestIDAmongHeadersGetsARule(t *testing.T) {
	p := pairOf(asJSON, `{"a":1}`, `{"a":1,"b":"new"}`, `{"a":1}`)
	for i, leg := range []*capture.Leg{&p.Prod, &p.Test, p.Control} {
		leg.Header.Set("X-Request-Id", fmt.Sprint("9f2c41d07be3a5", i))
		leg.Header.Set("Location", fmt.Sprint("/orders/48211", i))
		leg.Header.Set("X-Rate", fmt.Sprint("0.1", i))
		leg.Header.Set("Expires", fmt.Sprintf("Fri, 25 Dec 2026 10:07:0%d GMT", i))
	}
	p.Prod.Header.Set("Link", "</next>; rel=next")
	p.Test.Header.Set("Allow", "GET")
	_, printed, rules := suggest(t, record(t, p), parity.Options{Headers: []string{"X-Request-Id", "X-Rate", "Expires"}})
	var paths []string
	for _, r := range rules {
		paths = append(paths, r.Path)
	}
	if slices.Sort(paths); !slices.Equal(paths, []string{"$.b", "header:x-request-id"}) {
		t.Errorf("got rules for %q:\n%s", paths, printed)
	}
}
