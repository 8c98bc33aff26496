package parity_test

import (
	"fmt"
	"net/http"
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
		{"a page is opened by names", `path: "$..['p.note']", equal: 'len(toJSON(test)) > 1'`, recorded(t, html, `<p class="note">ab</p>`, `<p class="note">cd</p>`), "value ", `readable: ["note"]`},
		{"hidden keys match by their digits", `path: $, exact: true`, bodies(`{"<a>":1,"<b>":2}`, `{"<b>":2,"<A>":1}`), "success", ""},
		{"a rule may name a hidden key", `path: "$['acct-100234']", exact: true`, bodies(`{"<a>":100}`, `{"<a>":101}`), "value ", `["$['acct-100234']"]`},
		{"a field's name is none", `path: $..total, exact: true`, bodies(`{"<a>":100}`, `{"<a>":101}`), "success", ""},
		{"control may be close enough", `path: $, numeric: true`, recorded(t, "application/json", `{"v":"-1000"}`, `{"v":"-2000"}`, `{"v":"-1001"}`), "value $.v ", "name the field"},
		{"whatever the kind, if the rule names the leaf", `path: $.v, numeric: true`, withControl(a, b, `{"v":"<c>"}`), "value $.v ", openV},
		{"but a word below a rule is noise", `path: $, numeric: true`, withControl(a, b, `{"v":"<c>"}`), "success", ""},
		{"numeric cannot match hidden keys", `path: $, key: [id], numeric: true`, recorded(t, "application/json", `[{"id":"1001"}]`, `[{"id":1001}]`), "missing ", "name the field"},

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
			if fate != c.fate && (!strings.HasSuffix(c.fate, " ") || !strings.HasPrefix(fate, c.fate)) {
				t.Errorf("got %q, want %q", fate, c.fate)
			}
			if !strings.Contains(warnings, c.advice) || strings.Contains(warnings, "hidden value") != (c.advice != "") ||
				c.advice != "" && strings.Contains(warnings, "matched nothing") {
				t.Errorf("got warnings %q, want %q", warnings, c.advice)
			}
		})
	}
}

func TestWhatPassesRedactedPassesUnredacted(t *testing.T) {
	t.Parallel()
	rules := []string{
		`path: $.msg, equal: test != "error"`, `path: $.msg, equal: not (test contains "x")`, `path: $.msg, equal: test == lower(prod)`,
		`path: $.msg, equal: upper(prod) == upper(test)`, `path: $.msg, equal: 'test not in ["error", "Bad"]'`, `path: $.msg, equal: 'test matches "[0-9a-f]{4}"'`,
		`path: $.msg, equal: prod <= test`, `path: $.msg, equal: 'test != "" && lower(prod) == lower(test)'`, `path: $.name, equal: len(test) > 12`,
		`path: $, equal: len(prod.name) == len(test.name)`, `path: $, equal: test.msg != "error"`, `path: $, equal: prod.msg != test.name`,
		`path: $, equal: len(toJSON(prod)) == len(toJSON(test))`, `path: $, equal: 'type(test.ref) == "string"'`, `path: $, equal: test.ref != nil`,
		`path: $.tags, equal: sort(prod) == test`, `path: $.tags, equal: 'none(test, # == "error")'`, `path: $.tags, equal: 'all(prod, # in test)'`,
		`path: $.owed, equal: '"ann@example.com" not in test'`, `path: $.tags, unordered: true`, `path: $, optional: true`,
		`path: $.ref, numeric: true`, `path: $.ref, tolerance: 5`, `path: $.day, within: 48h`, `path: "$.owed['ann@example.com']", exact: true`,
		`path: "$.owed['ann@example.com']", equal: test > prod`,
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
	config := "rules:"
	for i, rule := range rules {
		config += fmt.Sprintf("\n- {route: GET /%d, %s}", i, rule)
	}
	o := options(t, config)
	var redactors []*redact.Redactor
	for _, strict := range []bool{false, true} {
		redactor, err := redact.New(redact.Options{Key: []byte("0123456789abcdef"), Strict: strict})
		if err != nil {
			t.Fatal(err)
		}
		redactors = append(redactors, redactor)
	}
	passed := 0
	seeded.Check(t, func(t *rapid.T) {
		// Each rule has a route and a client of its own, and all get the same bodies.
		legs, varying := make([]string, 3), rapid.IntRange(0, len(fields)).Draw(t, "varying field")
		for i, f := range fields {
			var value string
			for leg := range legs {
				if leg == 0 || i == varying {
					value = rapid.SampledFrom(f.values).Draw(t, "value")
				}
				legs[leg] += fmt.Sprintf(f.format, value)
			}
		}
		// To the control leg all names have one shape, which is their token's kind.
		if rapid.Bool().Draw(t, "control is production") || varying == 1 {
			legs[2] = legs[0]
		}
		var x redact.Exchange
		for _, body := range legs {
			x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)})
		}
		rapid.SampledFrom(redactors).Draw(t, "redactor").Redact(&x)
		hidden := withControl(string(x.Messages[0].Body), string(x.Messages[1].Body), string(x.Messages[2].Body))

		verdicts := map[string]parity.Verdict{}
		var all []string
		for i := range rules {
			for name, p := range map[string]pair{"hidden": hidden, "plain": withControl(legs[0], legs[1], legs[2])} {
				p.route, p.client = fmt.Sprint("GET /", i), fmt.Sprint(name, i)
				all = append(all, p.line())
			}
		}
		for _, c := range run(t, o, all).Results {
			verdicts[c.Client] = c.Verdict
		}
		for i, rule := range rules {
			if verdicts[fmt.Sprint("hidden", i)] != pass {
				continue
			}
			passed++
			if verdicts[fmt.Sprint("plain", i)] != pass {
				t.Errorf("under %s, %q passes only when redacted", rule, legs)
			}
		}
	})
	if passed < 100 {
		t.Errorf("only %d clients passed, which shows little", passed)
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
		{differing("x", "digits"), ""}, // it may as well be a count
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
