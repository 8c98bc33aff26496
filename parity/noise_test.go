package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
)

func withControl(prod, test, control string) pair {
	p := bodies(prod, test)
	p.more = `,"control":{"status":200,"json":` + control + `}`
	return p
}

// fieldsIn lists fields as "kind path pairs".
func fieldsIn(fields []parity.Field) string {
	var all []string
	for _, f := range fields {
		all = append(all, fmt.Sprintf("%s %s %d", f.Kind, f.Path, f.Pairs))
	}
	return strings.Join(all, ", ")
}

func TestTheControlLegExcusesNoise(t *testing.T) {
	withControlLeg := func(members string) pair {
		p := bodies(`{"n":100}`, `{"n":200}`)
		p.more = `,"control":{` + members + `}`
		return p
	}
	for _, c := range []struct {
		why           string
		pair          pair
		causes, noise string
	}{
		{"production differs from itself", withControl(`{"n":100}`, `{"n":118}`, `{"n":106}`), "", "value $.n 1"},
		{"by no more than the threshold", withControl(`{"n":100}`, `{"n":106}`, `{"n":105}`), "value $.n", ""},
		{"in another leaf", withControl(`{"id":"a","n":1}`, `{"id":"b","n":2}`, `{"id":"c","n":1}`), "value $.n", "value $.id 1"},
		{"in another element", withControl(`[1,1]`, `[1,2]`, `[2,1]`), "value $[*]", ""},
		{"in its order", withControl(`["a","b","c"]`, `["c","a","b"]`, `["b","c","a"]`), "", "order $ 1, value $[*] 1"},
		{"which excuses no other elements", withControl(`["a","b","c"]`, `["x","y","z"]`, `["b","c","a"]`), "value $[*]", ""},
		{"and no other values in them", withControl(`[{"s":"A","v":1},{"s":"B","v":2}]`, `[{"s":"B","v":200},{"s":"A","v":100}]`, `[{"s":"B","v":2},{"s":"A","v":1}]`), "value $[*].v", ""},
		{"a missing field always counts", withControl(`{"id":"a","n":1}`, `{"n":1}`, `{"n":1}`), "missing $.id", ""},
		{"so does an added one", withControl(`{"n":1}`, `{"n":1,"id":"a"}`, `{"n":1,"id":"b"}`), "added $.id", ""},
		{"and a changed type", withControl(`{"id":"a"}`, `{"id":7}`, `{"id":"b"}`), "type $.id", ""},
		{"a control that lacks the leaf excuses nothing", withControl(`{"n":100}`, `{"n":200}`, `{"error":"busy"}`), "value $.n", ""},
		{"nor does one with null", withControl(`{"n":100}`, `{"n":200}`, `{"n":null}`), "value $.n", ""},
		{"nor one with another status", withControlLeg(`"status":500,"json":{"n":0}`), "value $.n", ""},
		{"nor one with no answer", withControlLeg(`"error":"timeout"`), "value $.n", ""},
		{"nor one that is the same", withControlLeg(`"status":200,"same":true`), "value $.n", ""},
		{"a status always counts", pair{test: `"status":404`, more: `,"control":{"status":404}`}, "status $", ""},
		{"so does a digest", pair{
			prod: `"status":200,"digest":"a"`, test: `"status":200,"digest":"b"`, more: `,"control":{"status":200,"digest":"c"}`,
		}, "value $", ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, parity.Options{}, lines(c.pair))
			checkEqual(t, []any{c.causes, c.noise, c.causes == ""}, []any{causesIn(r), fieldsIn(r.Noise), r.Verdict == pass})
		})
	}
}

func TestTheControlLegExcusesOnlyADifferenceLikeItsOwn(t *testing.T) {
	const (
		uuidA, uuidB, uuidC = `"0b9f6c1e-7a52-4f0d-9c3e-5d1a2b3c4d5e"`, `"7c1d2e3f-0a1b-4c2d-8e3f-4a5b6c7d8e9f"`, `"e4f5a6b7-c8d9-4e0f-a1b2-c3d4e5f6a7b8"`
		urlA, urlB, urlC    = `"https://x.test/a1"`, `"https://x.test/b2"`, `"https://x.test/c3"`
		at, soon            = `"2026-12-24T21:00:07Z"`, `"2026-12-24T21:00:08Z"`
	)
	for _, c := range []struct {
		key, prod, control string
		like, unlike       []string
	}{
		{"quote", `100.0`, `106.0`, []string{`93.0`, `118`, `82`}, []string{`-1`, `118.01`, `0`, `4000`, `"106.0"`, `null`}},
		{"price", `"100.00"`, `"106.00"`, []string{`"93.00"`}, []string{`"0.00"`, `"NaN"`, `"free"`, `""`}},
		{"took", `990`, `1100`, []string{`1200`}, []string{`-1`, `1400`, `90000`}},
		{"seq", `482113`, `482977`, []string{`917001`}, []string{`-1`, `0`, `"482977"`}},
		{"asOf", at, soon, []string{`"2026-12-24T21:05:08Z"`, `"2026-12-24T22:00:09+01:00"`}, []string{`"2026-12-24T21:05:09Z"`, `"2026-12-24T22:00:08Z"`, `"1970-01-01T00:00:00Z"`, `"2026-12-24"`, `"Invalid Date"`}},
		{"time", `1798500001`, `1798500002`, []string{`1798500290`}, []string{`1861572001`, `1798500002000`, `0`}},
		{"href", urlA, urlB, []string{urlC}, []string{`"undefined"`, `"error"`, `"[object Object]"`, uuidC, `""`}},
		{"trace", uuidA, uuidB, []string{uuidC}, []string{`"None"`, `"unknown"`, urlC, `"00"`}},
		{"nonce", `"9f2c41d0"`, `"1be3a586"`, []string{`"77b100cc"`, `"17720455"`, `"/8Qk+Zp3"`}, []string{`"undefined"`, `"null"`, `"no nonce left"`, `"ann@example.com"`}},
		{"token", `"9f2c41d0"`, `"1be3a586"`, []string{`"77b100cc"`}, []string{`"undefined"`, `""`}},
		{"firstName", `"Ida"`, `"Bo"`, []string{`"Eleni"`}, []string{`"undefined"`, `"[object Object]"`}},
		{"lucky", `true`, `false`, []string{`false`}, []string{`null`, `"false"`}},
	} {
		for _, test := range slices.Concat(c.like, c.unlike) {
			body := func(value string) string { return fmt.Sprintf(`{%q:%s}`, c.key, value) }
			stored := recorded(t, "application/json", body(c.prod), body(test), body(c.control))
			if got := run(t, parity.Options{}, lines(stored)).Verdict; (got == pass) != slices.Contains(c.like, test) {
				t.Errorf("%s is %s on production and %s on control, and %s gets %s", c.key, c.prod, c.control, test, got)
			}
		}
	}
}

func TestMovedElementsOnTheControlLegExcuseOnlyTheirOrder(t *testing.T) {
	noisy := func(n, turn, leg int, qty string) string {
		var all []string
		for i := range n {
			all = append(all, fmt.Sprintf(`{"rank":"r%d","sym":"S%d","qty":%[2]d%s,"a":"%d-%[2]d","b":"b%[4]d","c":"c%[4]d"}`, i, 1+(i+turn)%n, qty, leg))
		}
		return "[" + strings.Join(all, ",") + "]"
	}
	for _, c := range []struct{ why, prod, control, right, wrong string }{
		{"a feed has moved on", `["a","b","c","d"]`, `["n","a","b","c"]`, `["n","a","b","c"]`, `["x","x","x","x"]`},
		{"both levels are shuffled", `[{"k":"x","h":[1,20]},{"k":"y","h":[300,4000]}]`, `[{"k":"y","h":[4000,300]},{"k":"x","h":[20,1]}]`,
			`[{"k":"y","h":[300,4000]},{"k":"x","h":[20,1]}]`, `[{"k":"x","h":[300,4000]},{"k":"y","h":[1,20]}]`},
		{"and have no key", `[[1,20],[300,4000]]`, `[[300,4000],[1,20]]`, `[[300,4000],[1,20]]`, `[[0,0],[0,0]]`},
		{"at either level", `[[1,20],[300,4000]]`, `[[4000,300],[20,1]]`, `[[300,4000],[20,1]]`, `[[0,0],[0,0]]`},
		{"or have one within only", `[[{"s":"A","v":1},{"s":"B","v":20}],[{"s":"A","v":300},{"s":"B","v":4000}]]`,
			`[[{"s":"B","v":4000},{"s":"A","v":300}],[{"s":"B","v":20},{"s":"A","v":1}]]`,
			`[[{"s":"A","v":300},{"s":"B","v":4000}],[{"s":"B","v":20},{"s":"A","v":1}]]`,
			`[[{"s":"A","v":0},{"s":"B","v":0}],[{"s":"A","v":0},{"s":"B","v":0}]]`},
		{"most fields are noise", noisy(3, 0, 0, ""), noisy(3, 1, 1, ""), noisy(3, 2, 2, ""), noisy(3, 2, 2, "0")},
		{"in a long list", noisy(99, 0, 0, ""), noisy(99, 50, 1, ""), noisy(99, 50, 2, ""), noisy(99, 50, 2, "0")},
		{"nothing has moved, though a noisy field looks so", `[{"k":"x","at":"a"},{"k":"y","at":"b"}]`, `[{"k":"x","at":"b"},{"k":"y","at":"c"}]`,
			`[{"k":"x","at":"d"},{"k":"y","at":"e"}]`, `[{"k":"x","at":"a"},{"k":"z","at":"b"}]`},
	} {
		verdict := func(test string) parity.Verdict {
			return run(t, parity.Options{}, lines(withControl(c.prod, test, c.control))).Verdict
		}
		if right, wrong := verdict(c.right), verdict(c.wrong); right != pass || wrong != fail {
			t.Errorf("%s: the right answer gets %s, and the wrong one %s", c.why, right, wrong)
		}
	}
}

func TestNoiseHoldsInItsPairOnly(t *testing.T) {
	r := run(t, parity.Options{}, withControl(`{"n":1}`, `{"n":2}`, `{"n":3}`).clients(20), withControl(`{"n":1}`, `{"n":2}`, `{"n":1}`).clients(1))
	checkEqual(t, []any{1, "value $.n", "value $.n 20"}, []any{r.Clients.Fail, causesIn(r), fieldsIn(r.Noise)})
}

func TestTheControlLegFollowsTheRules(t *testing.T) {
	const rule = "rules: [{path: $, key: [s]}]"
	p := withControl(`[{"s":"A","v":1},{"s":"B","v":5}]`, `[{"s":"B","v":9},{"s":"A","v":2}]`, `[{"s":"B","v":5},{"s":"A","v":3}]`)
	r := run(t, options(t, rule), lines(p))
	checkEqual(t, []string{"9", "2"}, []string{string(r.Results[0].Worst.Test), string(r.Noise[0].Example.Test)})
}

// noisyClients returns n clients of a service whose every answer has a request id, a
// clock, and a price that is a cent off.
func noisyClients(n int, testPrice float64) []string {
	var all []string
	for i := range n {
		answer := func(leg int, price float64) string {
			at := time.Date(2026, 12, 25, 10, 0, i, 1+leg*1234567, time.UTC)
			return fmt.Sprintf(`{"requestId":"%016x","at":%q,"nanos":%d,"price":%.2f}`,
				uint64(3*i+leg+1)*0x9e3779b97f4a7c15, at.Format(time.RFC3339Nano), at.UnixNano(), price+float64((i+leg)%2)/100)
		}
		all = append(all, withControl(answer(0, 100), answer(1, testPrice), answer(3, 100)).clients(1)...)
	}
	return all
}

func TestANoisyServiceNeedsNoRules(t *testing.T) {
	r := run(t, parity.Options{}, noisyClients(50, 100))
	checkEqual(t, []any{pass, "value $.at 50, value $.nanos 50, value $.requestId 50", "value $.price 50"},
		[]any{r.Verdict, fieldsIn(r.Noise), fieldsIn(r.WithinThreshold)})

	r = run(t, parity.Options{}, noisyClients(50, 106))
	checkEqual(t, []any{50, "value $.price"}, []any{r.Clients.Fail, causesIn(r)})
}

func TestSuggestions(t *testing.T) {
	each := func(prod, test string) []string {
		var all []string
		for i := range 20 {
			fill := strings.NewReplacer("#", fmt.Sprintf("%02d", i)).Replace
			all = append(all, bodies(fill(prod), fill(test)).clients(1)...)
		}
		return all
	}
	const a, b = `{"name":"x","sku":"A","v":1}`, `{"name":"y","sku":"B","v":2}`
	for _, c := range []struct {
		why   string
		lines []string
		want  string // the rule, after its route
	}{
		{"a request id", each(`{"traceId":"9f2c#aa"}`, `{"traceId":"77b1#cc"}`), `path: "$.traceId", ignore: true`},
		{"a nonce by any name", each(`{"x":"9f2c41d07be3a5#aa"}`, `{"x":"1be3a5869f2c41#bb"}`), `path: "$.x", ignore: true`},
		{"a clock", each(`{"at":"2026-12-25T10:#:00Z"}`, `{"at":"2026-12-25T10:#:02Z"}`), `path: "$.at", within: 5s`},
		{"an epoch clock", each(`{"t":17981928#000}`, `{"t":17981928#120}`), `path: "$.t", within: 1s`},
		{"objects in another order", each(`{"l":[`+a+","+b+"]}", `{"l":[`+b+","+a+"]}"), `path: "$.l", key: "sku"`},
		{"scalars in another order", each(`{"l":["a","b"]}`, `{"l":["b","a"]}`), `path: "$.l", unordered: true`},
		{"rounding", each(`{"fee":0.10}`, `{"fee":0.11}`), `path: "$.fee", tolerance: 0.01`},
		{"a number's spelling", each(`{"n":"150"}`, `{"n":"1.5e2"}`), `path: "$.n", numeric: true, exact: true`},
		{"null for nothing", each(`{"a":1,"n":null}`, `{"a":1}`), `path: "$.n", optional: true`},
		{"an odd name", each(`{"a\"'b":{"nonce":"9f2c#aa"}}`, `{"a\"'b":{"nonce":"77b1#cc"}}`), `path: "$['a\"\\'b'].nonce", ignore: true`},

		{"a wrong amount is real", each(`{"cash":100.00}`, `{"cash":110.00}`), ""},
		{"so is another account", each(`{"accountId":"9f2c41d07be3a5#aa"}`, `{"accountId":"1be3a5869f2c41#bb"}`), ""},
		{"and another person", each(`{"x":"[name:9f2c41d07be3a5#]"}`, `{"x":"[name:1be3a5869f2c41#]"}`), ""},
		{"and a time zone", each(`{"at":"2026-12-25T10:#:00Z"}`, `{"at":"2026-12-25T11:#:00Z"}`), ""},
		{"and a ZIP that lost its zero", each(`{"zip":"02134"}`, `{"zip":"2134"}`), ""},
		{"and a message", each(`{"message":"E1001:ok"}`, `{"message":"E5000:failed"}`), ""},
		{"and a reference of another year", each(`{"ref":"INV-2026-0000000#"}`, `{"ref":"INV-2025-0000000#"}`), ""},
		{"and a doubled rate", each(`{"feeRate":0.01}`, `{"feeRate":0.02}`), ""},
		{"and a sum as large as a time", each(`{"balanceCents":1500000000}`, `{"balanceCents":1700000100}`), ""},
		{"and an element beside a noisy one", withControl(`[1,8]`, `[2,80]`, `[3,8]`).clients(20), ""},
		{"and an id that production repeats", withControl(`{"traceId":"9f2c00aa"}`, `{"traceId":"77b100cc"}`, `{"traceId":"9f2c00aa"}`).clients(20), ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, parity.Options{Suggest: true}, c.lines)
			var rules []string
			for _, s := range r.Suggestions {
				rules = append(rules, s.Rule)
			}
			checkEqual(t, 20, r.Clients.Fail) // a suggestion is never applied automatically
			if c.want == "" {
				checkEqual(t, []string(nil), rules)
				return
			}
			checkEqual(t, []string{`{route: "GET /x", ` + c.want + "}"}, rules)
			pasted := strings.Replace(strings.Join(rules, ","), `key: "sku"`, `key: ["sku"]`, 1) // only the config file accepts a key that is not in a list
			checkEqual(t, pass, run(t, options(t, "rules: ["+pasted+"]"), c.lines).Verdict)
		})
	}
}

func TestSuggestionsGiveTheirEvidence(t *testing.T) {
	var got []string
	for _, s := range run(t, parity.Options{Suggest: true}, noisyClients(50, 100)).Suggestions {
		got = append(got, s.Kind+": "+s.Evidence)
	}
	const all = "in 50 of the route's 50 compared pairs, "
	checkEqual(t, []string{
		"clock: " + all + "the times are at most 1.235ms apart; the control leg differs too",
		"clock: " + all + "the times are at most 1.235ms apart; the control leg differs too",
		"rounding: " + all + "the numbers differ in their last digit, by 0.01 at most",
		"request id: " + all + "each side has a generated id of its own; the control leg differs too",
	}, got)
}

func TestARouteThatAlwaysFailsIsNoRace(t *testing.T) {
	r := run(t, parity.Options{MaxFailingPairs: "1%"}, pair{}.repeat(100), lines(pair{route: "POST /transfer", test: differentLeg}))
	checkEqual(t, []string{`--max-failing-pairs forgave 1 client with pairs over the threshold; most pairs of "POST /transfer" fail, which is no rare race`}, r.Warnings[:1])
}

func TestTheReportShowsWhatEachRuleHid(t *testing.T) {
	o := options(t, `rules:
  - {path: $.meta, ignore: true}
  - {path: $.cash, tolerance: 0.5}
  - {path: $.tags, unordered: true}
  - {path: $.steady, ignore: true}
  - {route: GET /ping, ignore: true}
  - {path: $.mtea, ignore: true}
  - {route: GET /pnig, ignore: true}`)
	p := bodies(`{"meta":{"id":"a","old":1},"cash":1.0,"tags":["a","b"],"steady":1}`, `{"meta":{"id":"b"},"cash":1.4,"tags":["b","a"],"steady":1}`)
	r := run(t, o, p.repeat(3), lines(pair{route: "GET /ping", test: differentLeg}))
	var got []string
	for _, e := range r.Rules {
		got = append(got, fmt.Sprintf("%t %d: %s", e.Matched, e.Pairs, fieldsIn(e.Hid)))
	}
	checkEqual(t, []string{
		"true 3: value $.meta.id 3, missing $.meta.old 3", "true 3: value $.cash 3", "true 3: order $.tags 3",
		"true 0: ", "true 1: ", "false 0: ", "false 0: ",
	}, got)
	unmatched := slices.DeleteFunc(r.Warnings, func(w string) bool { return !strings.Contains(w, "matched nothing") })
	if len(unmatched) != 2 || !strings.Contains(unmatched[0], "$.mtea") || !strings.Contains(unmatched[1], "/pnig") || r.Verdict != pass {
		t.Errorf("got %s with %q", r.Verdict, unmatched)
	}
}
