package parity_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// answering returns a pair whose answers have the given members, and differ at $.tax if it fails.
func answering(client int, fails bool, members string) pair {
	tax := map[bool]int{false: 100, true: 200}[fails]
	p := bodies(`{"tax":100,`+members+`}`, fmt.Sprintf(`{"tax":%d,%s}`, tax, members))
	p.client = fmt.Sprint("c", client)
	return p
}

func (p pair) asking(members string) pair { p.more = `,"request":{` + members + `}`; return p }

func (p pair) on(route string) pair { p.route = route; return p }

// population returns the pairs of n clients. Every tenth is special.
func population(n int, pairsOf func(i int, special bool) []pair) (all []string) {
	for i := range n {
		all = append(all, lines(pairsOf(i, i%10 == 0)...)...)
	}
	return all
}

func either(special bool, a, b string) string {
	if special {
		return a
	}
	return b
}

// traitsOf gives the traits of the cause at a path.
func traitsOf(t *testing.T, r *parity.Result, path string) string {
	t.Helper()
	i := slices.IndexFunc(r.Causes, func(c parity.Cause) bool { return c.Path == path })
	if i < 0 {
		t.Fatalf("no cause at %s: %s", path, causesIn(r))
	}
	var texts []string
	for _, trait := range r.Causes[i].Traits {
		texts = append(texts, trait.Text)
	}
	return strings.Join(texts, "\n")
}

func TestATraitIsInEveryFormat(t *testing.T) {
	all := population(600, func(i int, ira bool) []pair {
		p := answering(i, ira, fmt.Sprintf(`"type":%q,"region":"r%d","balance":%d.5`, either(ira, "ira", "taxable"), i%7, i*37%1000))
		return slices.Repeat([]pair{p}, 1+i%3)
	})
	const want = "`$.type` is `ira` for 60 of 60 failing clients, and 0 of 540 passing"
	plain := strings.NewReplacer("<code>", "", "</code>", "", "`", "")
	whole := run(t, parity.Options{}, all)
	for _, r := range []*parity.Result{whole, run(t, parity.Options{Client: "c0"}, all), run(t, parity.Options{Cause: whole.Causes[0].ID}, all)} {
		checkEqual(t, want, traitsOf(t, r, "$.tax"))
		for _, format := range []string{"text", "json", "html", "markdown", "junit", "csv"} {
			if out := plain.Replace(rendered(t, format, r)); !strings.Contains(out, plain.Replace(want)) {
				t.Errorf("%s lacks the trait:\n%.3000s", format, out)
			}
		}
	}
}

func TestKindsOfTraits(t *testing.T) {
	const counts = " for 20 of 20 failing clients, and 0 of 180 passing"
	of := func(i int, values ...string) string { return values[i/10%len(values)] }
	answer := func(members func(i int, special bool) string) func(int, bool) []pair {
		return func(i int, special bool) []pair { return []pair{answering(i, special, members(i, special))} }
	}
	field := func(special, other string) func(int, bool) []pair {
		return answer(func(_ int, s bool) string { return either(s, special, other) })
	}
	request := func(special, other string) func(int, bool) []pair {
		return func(i int, s bool) []pair {
			return []pair{answering(i, s, `"a":1`).on("GET /x/{kind}").asking(either(s, special, other))}
		}
	}
	text := func(contentType, template string) func(int, bool) []pair {
		return func(i int, s bool) []pair {
			kind := either(s, "ira", "taxable")
			p := texts(contentType, fmt.Sprintf(template, kind, "100"), fmt.Sprintf(template, kind, either(s, "200", "100")))
			p.client = fmt.Sprint("c", i)
			return []pair{p}
		}
	}
	for name, c := range map[string]struct {
		pairs func(int, bool) []pair
		want  string
	}{
		"an element":       {field(`"h":[{"s":"A"},{"s":"B"}]`, `"h":[{"s":"A"},{"s":"C"}]`), "`$.h[*].s` is `B`" + counts},
		"null":             {field(`"a":null`, `"a":"x"`), "`$.a` is null" + counts},
		"an empty list":    {field(`"h":[]`, `"h":[{"s":"A"}]`), "`$.h` is empty" + counts},
		"a missing object": {field(`"a":1`, `"a":1,"o":{"x":1,"y":2}`), "`$.o` is absent" + counts},
		"after a long list": {answer(func(i int, s bool) string {
			return either(i < 2, `"h":[`+strings.Repeat(`[`+strings.Repeat("1,", 20)+`1],`, 300)+`1],`, "") + `"type":` + either(s, `"ira"`, `"joint"`)
		}), "`$.type` is `ira`" + counts},
		"a map's keys fold": {answer(func(i int, s bool) string { return fmt.Sprintf(`"m":{"%d":%t}`, 1000000+i, s) }), "`$.m[*]` is `true`" + counts},
		"a number's spellings": {answer(func(i int, s bool) string { return `"n":` + either(s, of(i, "1.50", "1.5"), "2") }),
			"`$.n` is `1.5`" + counts},
		"a token's digits": {answer(func(i int, s bool) string {
			return fmt.Sprintf(`"k":%q`, either(s, tokenNumbered(of(i, "word", "text"), 1), tokenNumbered("word", 2)))
		}), "`$.k` is `[word:0000000000000001]`" + counts},
		"presence": {answer(func(i int, s bool) string { return either(s, fmt.Sprintf(`"ref":"r%d"`, i), `"x":1`) + `,"x":1` }), "`$.ref` is present" + counts},
		"a set": {answer(func(i int, s bool) string {
			return `"a":` + either(s, of(i, `"ira"`, `"roth"`), of(i, `"joint"`, `"trust"`))
		}),
			"`$.a` is `ira` or `roth`" + counts},
		"all but one": {answer(func(i int, s bool) string { return fmt.Sprintf(`"a":%q`, either(s, fmt.Sprint("v", i), "USD")) }), "`$.a` is not `USD`" + counts},
		"a sign":      {answer(func(i int, s bool) string { return fmt.Sprintf(`"n":%s%d.5`, either(s, "-", ""), i) }), "`$.n` is under 0" + counts},
		"a bound": {answer(func(i int, s bool) string { return `"n":` + either(s, fmt.Sprint(1013+i), fmt.Sprint(987-i)) }),
			"`$.n` is over 1,000" + counts},
		"a bound in a list": {answer(func(i int, s bool) string { return fmt.Sprintf(`"n":[1.5,%s%d.5,3.5]`, either(s, "-", ""), i) }), "`$.n[*]` is under 0" + counts},
		"a length": {answer(func(i int, s bool) string {
			return `"h":[` + strings.Repeat("1,", len(either(s, "ten or more", ""))-1+1+i%9) + `1]`
		}), "`$.h` is longer than 10 elements" + counts},
		"the plainest of equals": {answer(func(i int, s bool) string {
			return either(s, fmt.Sprintf(`"type":"ira","limit":%d,"ira":{"year":%[1]d}`, 7000+i), fmt.Sprintf(`"type":"taxable","limit":%d`, i))
		}), "`$.type` is `ira`" + counts},
		"both of two conditions": {func(i int, _ bool) []pair {
			return []pair{answering(i, i%20 == 0, fmt.Sprintf(`"a":%t,"b":%t`, i%4 == 0, i%5 == 0))}
		}, "`$.b` is `true` for 10 of 10 failing clients, and 30 of 190 passing\n`$.a` is `true` for 10 of 10 failing clients, and 40 of 190 passing"},

		"a query":   {request(`"url":"/x/a?as=c%20sv"`, `"url":"/x/a?as=json"`), "the request's `query:as` is `c sv`" + counts},
		"a segment": {request(`"url":"/x/ira"`, `"url":"/x/joint"`), "the request's `path:kind` is `ira`" + counts},
		"a header":  {request(`"headers":{"Accept-Language":["de"]}`, `"headers":{"accept-language":["en"]}`), "the request's `header:accept-language` is `de`" + counts},
		"a body":    {request(`"json":{"side":"sell"}`, `"json":{"side":"buy"}`), "the request's `$.side` is `sell`" + counts},
		"one request of many": {func(i int, s bool) []pair {
			usual := answering(i, false, `"a":1`).asking(`"url":"/x?as=json"`)
			return []pair{usual, usual, answering(i, s, `"a":1`).asking(`"url":"/x?as=` + either(s, "csv", "json") + `"`), usual}
		}, "the request's `query:as` is `csv`" + counts},
		"only the failing make a second request": {func(i int, s bool) []pair {
			return []pair{answering(i, false, `"a":"joint"`), answering(i, true, `"a":"ira"`)}[:len(either(s, "xx", "x"))]
		}, "`$.a` is `ira`" + counts},
		"another route": {func(i int, s bool) []pair {
			return []pair{answering(i, s, `"a":1`), answering(i, false, `"type":`+either(s, `"ira"`, `"joint"`)).on("GET /profile")}
		}, "`$.type` on `GET /profile` is `ira`" + counts},

		"XML":  {text("text/xml", "<a><type>%s</type><tax>%s</tax></a>"), "`$.a.type` is `ira`" + counts},
		"CSV":  {text(csv, "type,tax\n%s,%s\n"), "`$[*].type` is `ira`" + counts},
		"HTML": {text(html, `<html><body><p class="type">%s</p><p id="tax">%s</p></body></html>`), "`$..['p.type']` is `ira`" + counts},

		"clients that never came to the route": {func(i int, s bool) []pair {
			profile := answering(i, false, `"type":`+either(i%5 == 0, `"ira"`, `"joint"`)).on("GET /profile")
			return []pair{profile, answering(i, s, `"a":1`)}[:len(either(i%5 == 0, "xx", "x"))]
		}, ""},
		"the trait of another cause": {func(i int, s bool) []pair {
			ira := i%7 < 5
			p := bodies(fmt.Sprintf(`{"tax":1,"fee":1,"ira":%t}`, ira), fmt.Sprintf(`{"tax":%s,"fee":%s,"ira":%t}`, either(s, "2", "1"), either(ira, "2", "1"), ira))
			p.client = fmt.Sprint("c", i)
			return []pair{p}
		}, ""},
		"the differing field's own value": {func(i int, s bool) []pair {
			tax := either(s || i%4 == 1, "7", "0")
			p := bodies(`{"tax":`+tax+`}`, `{"tax":`+either(s, "9", tax)+`}`)
			p.client = fmt.Sprint("c", i)
			return []pair{p}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, parity.Options{}, population(200, c.pairs))
			i := max(slices.IndexFunc(r.Causes, func(c parity.Cause) bool { return c.Path == "$.tax" }), 0)
			checkEqual(t, c.want, strings.ReplaceAll(traitsOf(t, r, r.Causes[i].Path), "[text:", "[word:"))
		})
	}
}

func TestTraitsOfAListShowNothingPersonal(t *testing.T) {
	redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef"), Fields: []string{"cohort"}})
	if err != nil {
		t.Fatal(err)
	}
	all := population(200, func(i int, special bool) []pair {
		p := answering(i, special, `"a":1`)
		p.client = redactor.Client(fmt.Sprint(i))
		return []pair{p}
	})
	for _, c := range []struct {
		column, value string
		by, shown     bool
	}{
		{"segment", "premium", false, true},
		{"account_type", "ira", false, true},
		{"Account Type", "Roth IRA", false, true},
		{"plan", "gold", false, true},
		{"region", "west", false, true},
		{"country", "DE", false, true},
		{"branch", "Leeds", false, true},
		{"last_name", "Dunmore", false, false},
		{"advisor", "Dunmore", false, false},
		{"betreuer", "Eleni Dunmore", false, false},
		{"betreuer", "ELENI DUNMORE", false, false},
		{"betreuer", "eleni.dunmore", false, false},
		{"betreuer", "Ελένη Ν.", false, false},
		{"religion", "none", false, false},
		{"zip", "19355", false, false},
		{"notes", "eleni@example.com", false, false},
		{"cohort", "b", false, false}, // by the user's settings
		{"cohort", "b", true, true},
	} {
		var rows []string
		for i := range 200 {
			rows = append(rows, fmt.Sprintf("%d,%s", i, either(i%10 == 0, c.value, fmt.Sprint("v", i%3))))
		}
		o := parity.Options{Redactor: redactor, Clients: listOf(rows...), Columns: []string{c.column}}
		if c.by {
			o.By, o.Columns = o.Columns, nil
		}
		want := fmt.Sprintf("the list's `%s` is `%s` for 20 of 20 failing clients, and 0 of 180 passing", c.column, c.value)
		if got := traitsOf(t, run(t, o, all), "$.tax"); got != either(c.shown, want, "") {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestARareCauseOfALargeRunHasItsTraitOnAnyMachines(t *testing.T) {
	all := population(3000, func(i int, _ bool) []pair {
		return []pair{answering(i, i%500 == 0, `"type":`+either(i%500 == 0, `"ira"`, `"joint"`))}
	})
	o := parity.Options{Now: time.Date(2026, 12, 25, 10, 1, 0, 0, time.UTC)}
	want, wantErr := tryRun(o, all)
	dir := t.TempDir()
	if err := cmp.Or(wantErr, os.WriteFile(filepath.Join(dir, "records.jsonl"), []byte(strings.Join(all, "\n")), 0o600)); err != nil {
		t.Fatal(err)
	}
	got, err := engine{machineOf: lastByte}.run(dir, o)
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, want.Causes, got.Causes)
	checkEqual(t, "`$.type` is `ira` for 6 of 6 failing clients, and 0 of 2,044 passing, in a sample", traitsOf(t, got, "$.tax"))
}

func TestAPlayedBackWriteHasTraits(t *testing.T) {
	var all []string
	for i := range 100 {
		large := i%10 == 0
		all = append(all, answering(i, false, `"size":`+either(large, `"large"`, `"small"`)).withWrites(kept(`{"amount":5}`), played(`{"amount":`+either(large, "50", "5")+`}`))...)
	}
	r := run(t, parity.Options{}, all)
	checkEqual(t, "`$.size` is `large` for 10 of 10 failing clients, and 0 of 90 passing", traitsOf(t, r, r.Causes[0].Path))
}

func TestAFieldThatWasNotReadIsNotAbsent(t *testing.T) {
	long := sequence(600, func(i int) string { return fmt.Sprintf(`"field_%c%c":"value"`, 'a'+i/26, 'a'+i%26) })
	r := run(t, parity.Options{}, population(50, func(i int, special bool) []pair {
		return []pair{answering(i, special, either(special, `"wide":{`+long+`},`, "")+`"z":1`)}
	}))
	checkEqual(t, "`$.wide` is present for 5 of 5 failing clients, and 0 of 45 passing, in a sample", traitsOf(t, r, "$.tax"))
}
