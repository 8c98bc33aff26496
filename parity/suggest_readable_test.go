package parity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// hidden returns a token for a value, as a JSON string.
func hidden(kind string, value any) string {
	return fmt.Sprintf(`"[%s:%016x]"`, kind, xxhash.Sum64String(fmt.Sprint(value)))
}

func product(client int) string { return hidden("text", client%4) }

// eachClient returns a line for each of n clients, whose two legs both answer with body.
func eachClient(n int, route string, body func(client int) string) []string {
	all := make([]string, n)
	for i := range all {
		p := bodies(body(i), body(i))
		p.client, p.route = fmt.Sprint("c", i), route
		all[i] = p.line()
	}
	return all
}

func offered(r *parity.Result) (paths []string) {
	if r.Readable != nil {
		for _, f := range r.Readable.Fields {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func TestReadableNeedsSharedValues(t *testing.T) {
	rarely := func(value string) func(int) string {
		return func(i int) string { return map[bool]string{true: value, false: product(i)}[i < 4] }
	}
	for _, c := range []struct {
		why     string
		clients int
		value   func(int) string
		want    bool
	}{
		{"four values of five clients each", 20, product, true},
		{"too few clients", 19, func(i int) string { return hidden("text", i%3) }, false},
		{"a value for each client", 300, func(i int) string { return hidden("word", i) }, false},
		{"one test account under every id", 40, func(int) string { return hidden("text", 0) }, false},
		{"that account, or a placeholder", 40, func(i int) string { return hidden("text", i%2) }, false},
		{"mostly a placeholder, and otherwise unique", 100, func(i int) string { return hidden("text", max(i, 95)) }, false},
		{"a small town of four clients", 100, rarely(hidden("word", "Dunmore")), false},
		{"it was personal once", 100, rarely(hidden("email", 0)), false},
		{"a text had something personal in it", 100, rarely(`"Dear [name:0123456789abcdef]"`), false},
		{"personal, however many share it", 100, func(i int) string { return hidden("name", i%4) }, false},
		{"too many values", 1005, func(i int) string { return hidden("text", i%201) }, false},
	} {
		r := run(t, parity.Options{Suggest: true}, eachClient(c.clients, "", func(i int) string { return `{"item":` + c.value(i) + `}` }))
		if got := offered(r); slices.Equal(got, []string{"$.item"}) != c.want {
			t.Errorf("%s: got %q", c.why, got)
		}
	}

	var busy []string
	for range 10 {
		busy = append(busy, eachClient(4, "", func(int) string { return `{"item":` + hidden("text", "rare") + `}` })...)
	}
	catalog := eachClient(40, "", func(i int) string { return `{"item":` + product(i) + `}` })
	checkEqual(t, []string(nil), offered(run(t, parity.Options{Suggest: true}, catalog, busy))) // many pairs are not many clients
	checkEqual(t, []string(nil), offered(run(t, parity.Options{}, catalog)))
}

func TestReadableIsNeverOfferedUnderAPersonalName(t *testing.T) {
	r := run(t, parity.Options{Suggest: true}, eachClient(40, "", func(i int) string {
		return strings.NewReplacer("V", product(i), "K", hidden("uuid", 1)).Replace(
			`{"city":V,"gender":V,"sexe":V,"drug":V,"code":{"text":V},"conditions":[{"description":V}],"religion":V,"advisor":V,"card":V,"email_subject":V,"address":{"area":V},"manager":{"handle":V},` +
				`"byId":{K:{"label":V}},"customer":{"plan":V},"accounts":[{"product":V}]}`)
	}))
	checkEqual(t, []string{"$.accounts[*].product", "$.customer.plan"}, offered(r))
}

func TestReadableMustBeSafeWhereverItApplies(t *testing.T) {
	catalog := eachClient(40, "GET /catalog", func(i int) string { return `{"items":[{"label":` + product(i) + `}],"title":` + product(i) + `}` })
	rare := hidden("text", "rare")
	answer := func(body string) []string { return lines(bodies(body, body)) }
	request := func(members string) []string {
		return lines(pair{more: `,"request":{"method":"POST","url":"/x",` + members + `}`})
	}
	text := func(format, text string) string {
		return fmt.Sprintf(`"format":%q,"text":%q`, format, strings.ReplaceAll(text, "V", strings.Trim(rare, `"`)))
	}
	both, label, title := []string{"$.items[*].label", "$.title"}, []string{"$.items[*].label"}, []string{"$.title"}
	for _, c := range []struct {
		why   string
		other []string
		want  []string
	}{
		{"another route has one of the shared values", answer(`{"title":` + product(0) + `}`), both},
		{"a rare value is at another path", answer(`{"page":{"title":` + rare + `}}`), both},
		{"another route has a rare value", answer(`{"title":` + rare + `}`), label},
		{"another route has a test account", eachClient(40, "GET /me", func(int) string { return `{"title":` + rare + `}` }), label},
		{"it has an object there", answer(`{"title":{"de":` + rare + `}}`), label},
		{"it has keys that are data there", answer(`{"title":{` + rare + `:1}}`), label},
		{"it has something very deep there", answer(`{"title":` + strings.Repeat("[", 99) + rare + strings.Repeat("]", 99) + `}`), label},
		{"[*] matches a member too", answer(`{"items":{"first":{"label":` + rare + `}}}`), title},
		{"the test path has a rare value", lines(bodies(`{}`, `{"title":`+rare+`}`)), both},
		{"the test path has a personal one", lines(bodies(`{}`, `{"title":`+hidden("email", 1)+`}`)), label},
		{"a request", request(`"json":{"title":` + rare + `}`), label},
		{"a form", request(text("form", "items[0][label]=V")), title},
		{"a multipart form", request(text("text", "--part\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nV\r\n--part--\r\n")), label},
		{"a table's column", request(text("csv", "id,title\n1,V\n")), label},
		{"an attribute in XML", request(text("xml", `<items><one x:label="V"/></items>`)), title},
		{"a call", []string{call{leg: "prod", answer: `"status":200,"json":{"title":` + rare + `}`}.line("1")}, label},
	} {
		got := offered(run(t, parity.Options{Suggest: true}, catalog, c.other))
		if !slices.Equal(slices.Sorted(slices.Values(got)), c.want) {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestReadableListsCausesFirstAndSurvivesTheSteps(t *testing.T) {
	var all []string
	for i := range 60 {
		body := func(last string) string {
			text := "{"
			for n := range 25 {
				text += fmt.Sprintf(`"plan%02d":%s,`, n, product(i))
			}
			return text + `"own":` + hidden("text", i) + `,"z":[{"fund":` + last + `}]}`
		}
		p := bodies(body(product(i)), body(product(max(i, 7))))
		p.client = fmt.Sprint("c", i)
		all = append(all, p.line())
	}
	o := parity.Options{Suggest: true}
	r := run(t, o, all)
	checkEqual(t, 20, len(r.Readable.Fields))
	checkEqual(t, parity.ReadableField{
		Path: "$.z[*].fund", Values: 4, Clients: 60, Failing: 6,
		Evidence: "4 distinct values over 60 clients on GET /x, and each value is shared by 5 clients or more",
	}, r.Readable.Fields[0])

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.ndjson"), []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	spread, err := engine{machineOf: lastByte}.run(dir, o)
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, r.Readable, spread.Readable)
	checkEqual(t, r.Results, spread.Results)
}

func TestReadableIsNotOfferedFromAPartOfTheFields(t *testing.T) {
	var wide strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&wide, `"f%d":"[text:0123456789abcdef]",`, i)
	}
	body := `{` + wide.String() + `"title":` + hidden("email", 1) + `}`
	r := run(t, parity.Options{Suggest: true}, eachClient(40, "", func(i int) string { return `{"title":` + product(i) + `}` }), lines(bodies(body, body)))
	if r.Readable != nil || !strings.Contains(strings.Join(r.Warnings, "\n"), "over 20,000 hidden fields") {
		t.Error(r.Readable, r.Warnings)
	}
}

func TestHiddenDifferencesSayHowAndWhatOpensThem(t *testing.T) {
	const a, b = "aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb"
	const says = `,"differ":[{"prod":"` + a + `","test":"` + b + `","how":"case"}]`
	for _, c := range []struct {
		leg, kind, more, options string
		how                      redact.How
		readable                 string
	}{
		{`"json":{"funds":[{"title":"V"}]}`, "text", says, "", redact.Case, "$.funds[*].title"},
		{`"json":{"funds":[{"title":"V"}]}`, "text", "", "", "", "$.funds[*].title"},
		{`"json":{"title":"V"}`, "name", says, "", redact.Case, ""},
		{`"json":{"gender":"V"}`, "word", says, "", redact.Case, ""},
		{`"json":"V"`, "word", says, "", redact.Case, ""},
		{`"json":{"title":"V"}`, "text", says, "rules: [{path: $.a, test_path: $.b}]", redact.Case, ""},
		{`"headers":{"x-plan":"V"}`, "word", says, "headers: [x-plan]", redact.Case, "x-plan"},
		{`"format":"xml","text":"<a><b id=\"1\">V</b><b id=\"2\"/></a>"`, "text", says, "", redact.Case, "$.a.b"},
		{`"format":"xml","text":"<a title=\"V\"/>"`, "text", says, "", redact.Case, "$.a.title"},
		{`"format":"csv","text":"id,fund\n1,V\n"`, "text", says, "", redact.Case, "$[*].fund"},
		{`"format":"form","text":"funds[0][title]=V"`, "text", says, "", redact.Case, "$.funds[*].title"},
		{`"format":"html","text":"<html><body><p class=\"fund\">V</p></body></html>"`, "text", says, "", redact.Case, "fund"},
		{`"format":"html","text":"<html><body><p>V</p></body></html>"`, "text", says, "", redact.Case, ""},
		{`"format":"text","text":"V\n"`, "text", says, "", redact.Case, ""},
	} {
		leg := func(digits string) string {
			return `"status":200,` + strings.ReplaceAll(c.leg, "V", "["+c.kind+":"+digits+"]")
		}
		d := run(t, options(t, c.options), lines(pair{prod: leg(a), test: leg(b), more: c.more})).Results[0].Worst
		if d == nil || d.How != c.how || d.Readable != c.readable {
			t.Errorf("%s of kind %s: got %+v, want %q and %q", c.leg, c.kind, d, c.how, c.readable)
		}
	}
}
