package parity_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// withTokens lets a case write <a> and <b> for tokens, and <A> for <a> under a personal name.
var withTokens = strings.NewReplacer("<a>", "[word:aaaaaaaaaaaaaaaa]", "<A>", "[name:aaaaaaaaaaaaaaaa]", "<b>", "[word:bbbbbbbbbbbbbbbb]", "<c>", "[word:cccccccccccccccc]").Replace

func TestRulesOnHiddenValues(t *testing.T) {
	const (
		a, b    = `{"v":"<a>"}`, `{"v":"<b>"}`
		unknown = "rule 1 (uncompared_if on every route) needs a hidden value"
		openV   = `add redact.readable: ["$.v"], which takes effect for new traffic`
	)
	request := func(members string) pair { return pair{more: `,"request":{` + members + `}`} }
	for _, c := range []struct {
		why, rule    string
		pair         pair
		fate, advice string
	}{
		{"all tokens are as long", `path: $.v, equal: len(prod.n) == len(test.n)`, bodies(`{"v":{"n":"<a>"}}`, `{"v":{"n":"<b>"}}`), "value $.v ", openV},
		{"a token is no error", `path: $.v, equal: test != "error"`, bodies(a, a), "value $.v ", openV},
		{"and is in lower case", `path: $.v, equal: test == lower(prod)`, bodies(a, a), "value $.v ", openV},
		{"equal values are equal in upper case", `path: $, equal: upper(prod) == upper(test)`, bodies(a, `{"v":"<A>"}`), "success", ""},
		{"kinds do not count", `path: $, equal: prod.v == test.w`, bodies(a, `{"w":"<A>"}`), "success", ""},
		{"control may agree under the rule", `path: $.v, equal: 'test != "" && lower(prod) == lower(test)'`, withControl(a, `{"v":""}`, b), "value $.v ", ""},
		{"a personal value needs keep", `path: $.v, equal: len(test) > 1`, bodies(a, `{"v":"<A>"}`), "value $.v ", `may be stored, add redact.keep: ["$.v"]`},
		{"which is never offered for a whole body", `route: GET /x, equal: len(test.v) > 1`, bodies(a, `{"v":"<A>"}`), "value $ ", "name the field that it needs in redact.keep"},
		{"nor for the client's id", `path: $, equal: len(test) > 1`, bodies(`1`, `"[client:aaaaaaaaaaaaaaaa]"`), "value $ ", "no setting opens"},
		{"a moved value has two places", `path: $.v, test_path: $.w, equal: prod < test`, bodies(a, `{"w":"<b>"}`), "value $.v ", `["$.v", "$.w"]`},
		{"a page is opened by names", `path: "$..['p.note']", equal: len(test) > 1`, texts("text/html", withTokens(`<p class="note"><a></p>`), withTokens(`<p class="note"><b></p>`)), "value ", `readable: ["note"]`},
		{"hidden keys match by their digits", `path: $, exact: true`, bodies(`{"<a>":1,"<b>":2}`, `{"<b>":2,"<A>":1}`), "success", ""},

		{"a pair that agrees", `uncompared_if: prod.json.v == "demo"`, bodies(a, a), unknown, `redact.readable: ["v"]`},
		{"a pair that differs", `uncompared_if: prod.json.v != "live"`, bodies(a, b), "value $.v ", "none of those can pass"},
		{"in a closure", `uncompared_if: 'any(prod.json, .v == "demo")'`, bodies("["+a+"]", "["+a+"]"), unknown, `redact.readable: ["v"]`},
		{"in a header", `uncompared_if: 'request.headers["x-mode"][0] == "demo"'`, request(`"headers":{"x-mode":["<a>"]}`), unknown, `["x-mode"]`},
		{"in the URL", `uncompared_if: request.url contains "mode=demo"`, request(`"url":"/x?mode=<a>"`), unknown, "name the field"},
		{"in text", `uncompared_if: request.text matches "demo"`, request(`"text":"<a>"`), unknown, "name the field"},
		{"the URL's readable start decides", `uncompared_if: request.url startsWith "/admin"`, request(`"url":"/x?mode=<a>"`), "success", ""},
		{"so do two tokens", `uncompared_if: prod.json.v != test.json.v`, bodies(a, b), "rule 1 (uncompared_if on every route)", ""},
		{"and nil", `uncompared_if: prod.json.v == nil`, bodies(a, a), "success", ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, "rules: [{"+c.rule+"}]"), []string{withTokens(c.pair.line())})
			fate, warnings := fateOf(r), strings.Join(r.Warnings, "\n")
			if fate != c.fate && !(strings.HasSuffix(c.fate, " ") && strings.HasPrefix(fate, c.fate)) {
				t.Errorf("got %q, want %q", fate, c.fate)
			}
			if !strings.Contains(warnings, c.advice) || strings.Contains(warnings, "hidden value") != (c.advice != "") {
				t.Errorf("got warnings %q, want %q", warnings, c.advice)
			}
		})
	}
}

// redactLegs returns the bodies of one pair's legs as a record would hold them.
func redactLegs(redactor *redact.Redactor, bodies []string) (stored []string) {
	x := &redact.Exchange{Messages: []redact.Message{{URL: "/x"}}}
	for _, body := range bodies {
		x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)})
	}
	redactor.Redact(x)
	for _, m := range x.Messages[1:] {
		stored = append(stored, string(m.Body))
	}
	return stored
}

func TestWhatPassesRedactedPassesUnredacted(t *testing.T) {
	t.Parallel()
	rules := []string{
		`path: $.msg, equal: test != "error"`, `path: $.msg, equal: not (test contains "x")`, `path: $.msg, equal: test == lower(prod)`,
		`path: $.msg, equal: upper(prod) == upper(test)`, `path: $.msg, equal: 'test not in ["error", "Bad"]'`, `path: $.msg, equal: test matches "[0-9a-f]{4}"`,
		`path: $.msg, equal: prod <= test`, `path: $.msg, equal: 'test != "" && lower(prod) == lower(test)'`, `path: $.name, equal: len(test) > 12`,
		`path: $, equal: len(prod.name) == len(test.name)`, `path: $, equal: test.msg != "error"`, `path: $, equal: prod.msg != test.name`,
		`path: $, equal: len(toJSON(prod)) == len(toJSON(test))`, `path: $, equal: 'type(test.ref) == "string"'`, `path: $, equal: test.ref != nil`,
		`path: $.tags, equal: sort(prod) == test`, `path: $.tags, equal: 'none(test, # == "error")'`, `path: $.tags, equal: 'all(prod, # in test)'`,
		`path: $.owed, equal: '"ann@example.com" not in test'`, `path: $.tags, unordered: true`, `path: $, optional: true`,
		`path: $.msg, test_path: $.name`, `path: $.ref, ignore: true`,
		`uncompared_if: prod.json.msg == "error"`, `uncompared_if: 'any(test.json.tags, # startsWith "B")'`, `uncompared_if: prod.json.msg == prod.json.name`,
		`uncompared_if: 'prod.json.owed["ann@example.com"] != nil'`, `uncompared_if: len(prod.json.name) < 5`,
	}
	words := []string{`"error"`, `"Bad"`, `"bad"`, `"box of tea"`, `""`, `"mail ann@example.com now"`}
	fields := []struct {
		format string
		values []string
	}{
		{`{"msg":%s`, words}, {`,"name":%s`, words}, {`,"tags":[%s`, words}, {`,%s]`, words},
		{`,"ref":%s`, []string{`"10000"`, `"10001"`, `"20000"`, `10000`, `10001`, `20000`, `null`}},
		{`,"day":%s`, []string{`"2026-12-01"`, `"2026-12-02"`, `"2026-12-25"`}},
		{`,"owed":{%s}}`, []string{`"ann@example.com":100.0`, `"ann@example.com":101.0`, `"bob@example.com":100.0`}},
	}
	for _, strict := range []bool{false, true} {
		redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef"), Strict: strict})
		if err != nil {
			t.Fatal(err)
		}
		passed := 0
		seeded.Check(t, func(t *rapid.T) {
			chosen := rapid.SliceOfN(rapid.SampledFrom(rules), 1, 2).Draw(t, "rules")
			var plain, hidden []string
			for client := range 12 {
				legs, varying := make([]string, 3), rapid.IntRange(0, len(fields)).Draw(t, "varying")
				for i, f := range fields {
					value := ""
					for leg := range legs {
						if leg == 0 || i == varying {
							value = rapid.SampledFrom(f.values).Draw(t, "value")
						}
						legs[leg] += fmt.Sprintf(f.format, value)
					}
				}
				line := func(legs []string) string {
					p := withControl(legs[0], legs[1], legs[2*(client%2)])
					p.client = fmt.Sprint(client)
					return p.line()
				}
				plain, hidden = append(plain, line(legs)), append(hidden, line(redactLegs(redactor, legs)))
			}
			o := options(t, "rules: [{"+strings.Join(chosen, "}, {")+"}]")
			truth := run(t, o, plain).Results
			for _, got := range run(t, o, hidden).Results {
				want := truth[slices.IndexFunc(truth, func(c parity.ClientResult) bool { return c.Client == got.Client })]
				if got.Verdict == pass {
					passed++
				}
				if got.Verdict == pass && want.Verdict != pass {
					t.Fatalf("client %s passes only when redacted:\n%s", got.Client, strings.Join(plain, "\n"))
				}
			}
		})
		if passed < 100 {
			t.Errorf("only %d clients passed, which shows little", passed)
		}
	}
}

func TestSuggestionsOnHiddenValues(t *testing.T) {
	differing := func(name, kind string) pair {
		return bodies(fmt.Sprintf(`{%q:"[%s:aaaaaaaaaaaaaaaa]"}`, name, kind), fmt.Sprintf(`{%q:"[%s:bbbbbbbbbbbbbbbb]"}`, name, kind))
	}
	const x, y = `{"note":"<c>","sku":"<a>"}`, `{"note":"<a>","sku":"<b>"}`
	for _, c := range []struct {
		pair pair
		want string // the rule, after its route
	}{
		{differing("requestId", "uuid"), `path: "$.requestId", ignore: true`},
		{differing("requestId", "number"), `path: "$.requestId", ignore: true`},
		{differing("traceId", "word"), `path: "$.traceId", ignore: true`},
		{differing("nonce", "text"), `path: "$.nonce", ignore: true`},
		{differing("salt", "word"), `path: "$.salt", ignore: true`},
		{differing("x", "uuid"), `path: "$.x", ignore: true`},
		{differing("x", "digits"), `path: "$.x", ignore: true`},
		{differing("x", "secret"), `path: "$.x", ignore: true`},
		{withControl(`{"x":"<a>"}`, `{"x":"<b>"}`, `{"x":"<c>"}`), `path: "$.x", ignore: true`},
		{bodies("["+x+","+y+"]", "["+y+","+x+"]"), `path: "$", key: "sku"`},
		{bodies(`[{"<a>":"<b>"},{"<a>":"<c>"}]`, `[{"<a>":"<c>"},{"<a>":"<b>"}]`), `path: "$", unordered: true`},
		{bodies(`["<a>","<b>"]`, `["<b>","<A>"]`), `path: "$", unordered: true`},
		{bodies(`{"label":"<a>"}`, `{"name":"<A>","x":"<b>"}`), `path: "$.label", test_path: "$.name"`},

		{differing("accountId", "uuid"), ""},
		{differing("title", "word"), ""},
		{differing("title", "text"), ""},
		{differing("points", "number"), ""},
		{differing("x", "date"), ""},
		{differing("x", "url"), ""},
		{differing("requestId", "email"), ""},
	} {
		c.pair.prod, c.pair.test, c.pair.more = withTokens(c.pair.prod), withTokens(c.pair.test), withTokens(c.pair.more)
		var rules []string
		for _, s := range run(t, parity.Options{Suggest: true}, c.pair.clients(20)).Suggestions {
			if s.Kind != "readable" {
				rules = append(rules, strings.TrimSuffix(strings.TrimPrefix(s.Rule, `{route: "GET /x", `), "}"))
			}
		}
		if got := strings.Join(rules, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.pair.prod, got, c.want)
		}
	}
}
