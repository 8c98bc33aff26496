package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
)

// causesIn lists a result's causes as "kind path", sorted.
func causesIn(r *parity.Result) string {
	var all []string
	for _, c := range r.Causes {
		all = append(all, c.Kind+" "+c.Path)
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestCausesAreNamedByFoldedPathAndKind(t *testing.T) {
	members := func(format string, names ...string) string {
		return "{" + sequence(len(names), func(i int) string { return fmt.Sprintf(format, names[i]) }) + "}"
	}
	cities := []string{"paris", "rome", "oslo", "lima", "kyiv"}
	const a, b, c = `{"s":"A","v":10}`, `{"s":"B","v":20}`, `{"s":"C","v":30}`
	for _, c := range []struct{ why, options, prod, test, want string }{
		{"indexes fold", "", `{"h":[{"v":1},{"v":1}],"near":100}`, `{"h":[{"v":2},{"v":2}],"near":101}`, "value $.h[*].v"},
		{"each kind of leaf", "", `{"a":1,"b":1}`, `{"b":"1","c":1}`, "added $.c, missing $.a, type $.b"},
		{"numbers and dates are map keys", "", `{"n":1,"17":1,"2026-12-25":1}`, `{"n":2,"17":2,"2026-12-25":2}`, "value $.n, value $[*]"},
		{"so are UUIDs", "", `{"m":{"0b9e7c1a-5d2f-4e8b-9a3c-7f6d5e4c3b2a":{"v":1}}}`, `{"m":{}}`, "missing $.m[*]"},
		{"and tokens", "", `{"[email:abcdefabcdefabcd]":1}`, `{"[email:abcdefabcdefabcd]":2}`, "value $[*]"},
		{"and codes", "", `{"held":{"AAPL":{"v":1},"BRK.B":{"v":1}}}`, `{"held":{"AAPL":{"v":2},"BRK.B":{"v":2}}}`, "value $.held[*].v"},
		{"even one alone", "", `{"cash":{"EUR":1}}`, `{"cash":{"EUR":2}}`, "value $.cash[*]"},
		{"and the names of many objects of one layout", "", members(`%q:{"v":1}`, cities...), members(`%q:{"v":2}`, cities...), "value $[*].v"},
		{"two objects of one layout are fields", "", members(`%q:{"v":1}`, "cash", "total"), members(`%q:{"v":2}`, "cash", "total"), "value $.cash.v, value $.total.v"},
		{"a legacy service's capitals are fields", "", `{"CASH":1,"ACCT":{"BAL":1}}`, `{"CASH":2,"ACCT":{"BAL":2}}`, "value $.ACCT.BAL, value $.CASH"},
		{"a digit makes no map key", "", `{"ms":{"p95":1,"line1":1}}`, `{"ms":{"p95":2,"line1":2}}`, "value $.ms.line1, value $.ms.p95"},
		{"a rule says what a name cannot", "rules: [{path: $.by, map: true}]", `{"by":{"rome":{"v":1}}}`, `{"by":{"rome":{"v":2}}}`, "value $.by[*].v"},

		{"another order is one cause", "", "[" + a + "," + b + "," + c + "]", "[" + c + "," + a + "," + b + "]", "order $"},
		{"of numbers too", "", `{"n":[1,2.0,3]}`, `{"n":[3,2,1]}`, "order $.n"},
		{"and hides no other", "", "[" + a + "," + b + "," + c + "]", "[" + c + "," + a + `,{"s":"B","v":29}]`, "order $, value $[*].v"},
		{"order within order", "", `[{"s":"A","t":["x","y"]},{"s":"B","t":["z"]}]`, `[{"s":"B","t":["z"]},{"s":"A","t":["y","x"]}]`, "order $, order $[*].t"},
		{"an element lost at the front shifts nothing", "", "[" + a + "," + b + "," + c + "]", "[" + b + "," + c + "]", "missing $[*]"},
		{"nor does one gained", "", `["b","c"]`, `["a","b","c"]`, "added $[*]"},
		{"a series that is 10% off has not moved", "", `[100,110,121]`, `[110,121,133.1]`, "value $[*]"},
		{"other strings have not either", "", `["a","b"]`, `["c","d"]`, "value $[*]"},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, c.options), lines(bodies(c.prod, c.test)))
			if got := causesIn(r); got != c.want || r.Verdict != fail {
				t.Errorf("got %s with %q, want %q", r.Verdict, got, c.want)
			}
		})
	}
}

// differingIn returns n clients whose answers differ in the named fields.
func differingIn(n int, fields ...string) []string {
	object := func(value string) string {
		return "{" + sequence(len(fields), func(i int) string { return fmt.Sprintf("%q:%s", fields[i], value) }) + "}"
	}
	return bodies(object("100"), object("150")).clients(n)
}

func TestCausesRankByWhatFixingThemGains(t *testing.T) {
	partlyShed := bodies(`{"small":1}`, `{"small":2}`)
	partlyShed.client = "doubtful"
	r := run(t, parity.Options{}, differingIn(9), differingIn(30, "shares", "value"), differingIn(20, "cash"), differingIn(5, "small"),
		differingIn(2, "cash", "small"), differingIn(3, "wide", "x"), differingIn(30, "wide", "y", "z", "shares", "value", "a", "b", "c", "d", "e", "f"),
		lines(partlyShed, pair{client: "doubtful", route: "GET /y", test: `"error":"shed"`}))
	var got []string
	for _, c := range r.Causes {
		if c.Clients != 30 {
			got = append(got, fmt.Sprintf("%s: %d clients, %d alone, %.2f", c.Path, c.Clients, c.FixesAlone, c.PassRateAfter))
		}
	}
	checkEqual(t, []string{
		"$.shares: 60 clients, 0 alone, 0.39", // one bug, two causes
		"$.value: 60 clients, 0 alone, 0.39",
		"$.wide: 33 clients, 0 alone, 0.69", // the first of a bug that frees 30 more
		"$.cash: 22 clients, 20 alone, 0.89",
		"$.small: 8 clients, 5 alone, 0.96", // one of the clients would still be inconclusive
		"$.x: 3 clients, 0 alone, 0.99",
	}, got)
	checkEqual(t, 0.99, r.Causes[len(r.Causes)-1].PassRateAfter)
}

func TestACauseHasItsDeltasAndExamples(t *testing.T) {
	var all []string
	for i, test := range []string{"110", "110", "120", "130", "190"} {
		p := bodies(`{"h":[{"v":100},{"v":100}]}`, `{"h":[{"v":107},{"v":`+test+`}]}`)
		p.client, p.route = fmt.Sprint("c", i), "GET /clients/{client}"
		all = append(all, p.repeat(2)...)
	}
	r := run(t, parity.Options{}, all)
	c := r.Causes[0]
	var examples []string
	for _, e := range c.Examples {
		examples = append(examples, fmt.Sprintf("%s %s %s", e.Client, e.Path, e.Test))
	}
	checkEqual(t, []string{"c4 $.h[1].v 190", "c2 $.h[1].v 120", "c1 $.h[1].v 110"}, examples)
	checkEqual(t, parity.Spread{Min: 0.1, Median: 0.2, Max: 0.9}, c.Delta)
	checkEqual(t, []any{5, []string{c.ID}, 2}, []any{c.Clients, r.Results[0].Causes, r.Results[0].Failing})

	// Histories and bug reports hold this id.
	renamed := bodies(`{"h":[{"v":1}]}`, `{"h":[{"v":2}]}`)
	renamed.route = "GET /clients/{id}"
	checkEqual(t, []string{"a26b9976", "a26b9976"}, []string{c.ID, run(t, parity.Options{}, lines(renamed)).Causes[0].ID})
}

func TestWhatPassedIsListed(t *testing.T) {
	timed := func(route string, status int, prod, test string) pair {
		return pair{route: route, prod: fmt.Sprintf(`"status":%d,"ms":%s`, status, prod), test: test}
	}
	all := lines(bodies(`{"w":[1.00,2.00]}`, `{"w":[1.01,2.08]}`), bodies(`{"w":[1.00]}`, `{"w":[1.02]}`),
		timed("GET /gone", 404, "1", `"status":404`), timed("GET /down", 200, "1", `"error":"unreachable","ms":9`))
	for i := range 99 {
		all = append(all, timed("GET /timed", 200, fmt.Sprint(i+1, ".04"), fmt.Sprintf(`"status":200,"ms":%d`, 100*(i+1)+1)).line())
	}
	slow := timed("GET /timed", 200, "0.25", `"error":"timeout","ms":10000`)
	r := run(t, parity.Options{}, all, lines(slow))

	within := r.WithinThreshold[0]
	checkEqual(t, []any{1, "$.w[*]", 2, "$.w[1]", 0.04}, []any{len(r.WithinThreshold), within.Path, within.Pairs, within.Example.Path, within.Example.Delta})
	checkEqual(t, []parity.Route{
		{Route: "GET /timed", Pairs: 100, Compared: 100, Failing: 1, Succeeded: 100, Answers: "empty",
			Prod: &parity.Latency{P50: 49, P95: 94, P99: 98}, Test: &parity.Latency{P50: 5000, P95: 9500, P99: 9900}},
		{Route: "GET /x", Pairs: 2, Compared: 2, Succeeded: 2},
		{Route: "GET /down", Pairs: 1, Succeeded: 1},
		{Route: "GET /gone", Pairs: 1, Compared: 1},
	}, r.Routes)
}

func TestMaxFailingPairsForgivesARareFailure(t *testing.T) {
	race := bodies(`{"n":1}`, `{"n":2}`)
	busy := slices.Concat(pair{}.repeat(99), lines(race))
	r := run(t, options(t, "max_failing_pairs: 1%"), busy)
	c := r.Results[0]
	checkEqual(t, []any{pass, 1, 100, "--max-failing-pairs forgives 1 of its 100 compared pairs", "", "$.n", 1},
		[]any{c.Verdict, c.Failing, c.Compared, c.Reason, causesIn(r), r.Forgiven[0].Path, len(r.Warnings)})

	checkEqual(t, fail, run(t, parity.Options{}, busy).Verdict)
	checkEqual(t, fail, run(t, options(t, "max_failing_pairs: 1%"), busy[1:]).Verdict)
	if _, err := tryRun(options(t, "max_failing_pairs: 100%"), busy); err == nil {
		t.Error("a share that forgives everything was taken")
	}
}

func TestCausesAreBounded(t *testing.T) {
	var all []string
	for client := range 20 {
		p := bodies("{"+sequence(100, func(i int) string { return fmt.Sprintf(`"k%d_%d":1`, client, i) })+"}", "{}")
		p.client = fmt.Sprint(client)
		all = append(all, p.line())
	}
	r := run(t, parity.Options{}, all)
	want := []string{"only 64 causes are counted for each client, and 20 clients had more"}
	if len(r.Causes) != 1000 || r.CausesCut != 20*64-1000 || !cmp.Equal(r.Warnings, want) {
		t.Errorf("got %d causes, %d cut, warnings %q", len(r.Causes), r.CausesCut, r.Warnings)
	}
}
