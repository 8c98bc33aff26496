package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
)

func TestUncompared(t *testing.T) {
	const graphQL = "rules: [{route: GET /x, uncompared_if: 'prod.json.errors != nil'}]"
	type row struct{ options, prod, test, reason string }
	rows := []row{
		{"", okLeg, `"error":"gremlins"`, "test unknown error"},
		{"", `"error":"gremlins"`, okLeg, "prod unknown error"},
		{"", `"status":500`, `"status":500`, "prod 5xx"},
		{"", `"status":503`, `"error":"timeout"`, "prod 5xx"},
		{"", `"status":429`, okLeg, "prod 429"},
		{"", okLeg, `"error":"same_as_prod"`, "test same_as_prod"},
		{"", `"error":"timeout"`, `"error":"same_as_prod"`, "test same_as_prod"},
		{"", `"status":401,"json":1`, `"status":401,"json":2`, "both 401"},
		{"", `"status":403`, `"status":403`, "both 403"},
		{graphQL, `"status":200,"json":{"errors":[]}`, okLeg, "rule 1 (uncompared_if on GET /x)"},
		{`rules: [{uncompared_if: 'request.method == "PUT" && test.headers["x-cache"][0] == "miss"'}]`,
			okLeg, okLeg + `,"headers":{"x-cache":["miss"]}`, "rule 1 (uncompared_if on every route)"},

		{"", `"status":401`, `"status":403`, ""},
		{"", `"status":401`, okLeg, ""},
		{"", okLeg, `"status":429`, ""},
		{"", okLeg, `"status":500`, ""},
		{"", `"status":404`, `"status":404`, ""},
		{graphQL, `"status":200,"json":{}`, okLeg, ""},
	}
	for _, failure := range []string{"unreachable", "breaker_open", "shed", "too_large", "canceled"} {
		rows = append(rows, row{"", okLeg, `"error":"` + failure + `"`, "test " + failure}, row{"", `"error":"` + failure + `"`, okLeg, "prod " + failure})
	}
	for _, failure := range []string{"timeout", "broken"} {
		leg := `"error":"` + failure + `"`
		rows = append(rows, row{"", okLeg, leg, ""}, row{"", leg, leg, "prod " + failure})
	}
	for _, c := range rows {
		t.Run(c.prod+" "+c.test, func(t *testing.T) {
			r := run(t, options(t, c.options), lines(pair{prod: c.prod, test: c.test, more: `,"request":{"method":"PUT"}`}))
			pairs, reasons := parity.PairCounts{Total: 1, Compared: 1}, []parity.Uncompared{}
			if c.reason != "" {
				pairs, reasons = parity.PairCounts{Total: 1, Uncompared: 1}, []parity.Uncompared{{Reason: c.reason, Pairs: 1}}
			}
			if diff := cmp.Diff(pairs, r.Pairs) + cmp.Diff(reasons, r.Uncompared); diff != "" || r.Verdict == pass {
				t.Error(r.Verdict, diff)
			}
		})
	}
}

var (
	good = pair{}
	bad  = pair{test: differentLeg}
	shed = pair{test: `"error":"shed"`}
)

func TestClientVerdict(t *testing.T) {
	notFound := pair{prod: `"status":404`, test: `"status":404`}
	var manyRoutes []string
	for i := range 100 {
		manyRoutes = append(manyRoutes, pair{route: fmt.Sprint("GET /", i)}.line())
	}
	for _, c := range []struct {
		why, options string
		lines        []string
		verdict      parity.Verdict
		reason       string
	}{
		{"the worst pair decides", "", lines(good, bad, good), fail, ""},
		{"a failure outranks doubt", "", lines(shed, shed, bad), fail, ""},
		{"half uncompared is not most", "", lines(good, shed), pass, ""},
		{"most uncompared", "", lines(good, shed, shed), inconclusive, "most pairs are uncompared on GET /x"},
		{"one route is enough", "", append(manyRoutes, shed.line()), inconclusive, "most pairs are uncompared on GET /x"},
		{"agreeing on a 404 proves nothing", "", lines(notFound), inconclusive, "production answered no compared pair with a 2xx that holds no error"},
		{"nor does an uncompared 2xx", "", lines(notFound, shed), inconclusive, "production answered no compared pair with a 2xx that holds no error"},
		{"but a 404 does no harm", "", lines(notFound, good), pass, ""},
		{"an ignored route counts neither way", "rules: [{route: GET /x, ignore: true}]", lines(bad, shed, pair{route: "GET /y"}), pass, ""},
		{"and proves nothing", "rules: [{route: GET /x, ignore: true}]", lines(good), inconclusive, "all of its pairs are on ignored routes"},
		{"a condition that errors is a difference", "rules: [{uncompared_if: 'prod.json.a.b'}]", lines(good), fail, ""},
		{"also where it gives nil", "rules: [{uncompared_if: 'prod.json.a'}]", lines(bodies("{}", "{}")), fail, ""},
	} {
		t.Run(c.why, func(t *testing.T) {
			if got := run(t, options(t, c.options), c.lines).Results[0]; got.Verdict != c.verdict || got.Reason != c.reason {
				t.Errorf("got %s (%s), want %s (%s)", got.Verdict, got.Reason, c.verdict, c.reason)
			}
		})
	}
}

func TestRunVerdict(t *testing.T) {
	type lake = [][]string
	unidentified := pair{client: "(unidentified)"}
	unidentifiedBad := pair{client: "(unidentified)", test: differentLeg}
	const noPing = "rules: [{route: GET /ping, ignore: true}]"
	ping := pair{client: "(unidentified)", route: "GET /ping", test: differentLeg}
	for _, c := range []struct {
		why, options string
		lake         lake
		verdict      parity.Verdict
		reason       string
	}{
		{"an empty lake", "", nil, inconclusive, "the lake holds no pairs"},
		{"nothing but damage", "", lake{{"x"}}, inconclusive, "no pair that can be read"},
		{"exactly the rate", "", lake{good.clients(99), bad.clients(1)}, pass, "99% of clients pass; 99% must"},
		{"just short of it", "", lake{good.clients(98), bad.clients(1)}, fail, "98.99% of clients pass; 99% must"},
		{"short by less than a float can hold", "min_pass_rate: 0.500000000000000000001", lake{good.clients(1), bad.clients(1)}, fail, "50%"},
		{"doubt that could decide", "min_pass_rate: 60%", lake{good.clients(1), bad.clients(1), shed.clients(1)}, inconclusive, "1 inconclusive client could go either way"},
		{"doubt that could not", "min_pass_rate: 70%", lake{good.clients(1), bad.clients(1), shed.clients(1)}, fail, "33.33% of clients pass"},
		{"doubt that does not matter", "", lake{good.clients(99), shed.clients(1)}, pass, "99%"},
		{"too few clients", "min_clients: 3", lake{good.clients(2)}, inconclusive, "--min-clients asks for 3"},
		{"too few can still fail", "min_clients: 3", lake{bad.clients(2)}, fail, "0%"},
		{"exactly 1% missing", "", lake{good.repeat(198), {"x", tally(friday, `"dropped":1`)}}, pass, "100%"},
		{"more missing", "", lake{good.repeat(197), {"x", tally(friday, `"dropped":1`)}}, inconclusive, "2 records dropped, missing or unreadable, or 1.01%"},
		{"missing records do not excuse a failure", "", lake{bad.repeat(1), {"x"}}, fail, "0%"},
		{"a pair with one leg is not equal", "", lake{good.repeat(1), {strings.Replace(good.line(), `"test"`, `"tset"`, 1)}}, inconclusive, "1 record dropped, missing or unreadable"},
		{"half unidentified", "", lake{good.repeat(2), unidentified.repeat(2)}, pass, "100%"},
		{"mostly unidentified", "", lake{good.repeat(2), unidentified.repeat(3)}, inconclusive, "holds most of the pairs: set the proxy's --client-from"},
		{"no client is no id", "", lake{{strings.Replace(good.line(), `"client":"a",`, "", 1)}}, inconclusive, "holds most of the pairs"},
		{"the unidentified fail", "", lake{good.clients(99), unidentifiedBad.repeat(1)}, inconclusive, "fails, and may be many clients: set the proxy's --client-from"},
		{"and fail the run", "", lake{unidentifiedBad.repeat(1)}, fail, "0%"},
		{"ignored health checks are nobody's", noPing, lake{good.repeat(1), ping.repeat(9)}, pass, "100%"},
		{"and prove nothing", noPing, lake{ping.repeat(9)}, inconclusive, "every pair of the run is on an ignored route"},
	} {
		t.Run(c.why, func(t *testing.T) {
			if r := run(t, options(t, c.options), c.lake...); r.Verdict != c.verdict || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("got %s (%s), want %s (%s)", r.Verdict, r.Reason, c.verdict, c.reason)
			}
		})
	}
}

func TestResultsComeWorstFirst(t *testing.T) {
	moved := func(client, to string) pair {
		p := bodies("100", to)
		p.client = client
		return p
	}
	r := run(t, parity.Options{}, lines(moved("g", "100"), moved("f", "100"), moved("e", "101"),
		pair{client: "d", test: shed.test}, moved("c", "110"), moved("b", "110"), moved("z", "150")))
	var got []string
	for _, c := range r.Results {
		got = append(got, c.Client)
	}
	if want := []string{"z", "b", "c", "d", "e", "f", "g"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWarnings(t *testing.T) {
	tokens := bodies(`{"a":`+tokenA+`}`, `{"a":`+tokenB+`}`)
	huge := func(shift int) string {
		return "[" + sequence(300, func(i int) string { return fmt.Sprint(i + shift) }) + "]"
	}
	for _, c := range []struct {
		options string
		lines   []string
		want    string
	}{
		{"", lines(pair{more: `,"key":"k1"`}, pair{more: `,"key":"k1"`}, good), ""},
		{"", lines(pair{more: `,"key":"k1"`}, pair{more: `,"key":"k2"`}), "the run mixes 2 redaction keys (k1, k2)"},
		{"", lines(pair{more: `,"key":"k1"`, time: lastWeek}, pair{more: `,"key":"k2"`}), ""},
		{"", lines(pair{client: "(unidentified)", test: differentLeg}), "--client-from"},
		{"rules: [{path: $.a, tolerance: 1}]", lines(tokens, tokens), "rule 1 (allows $.a to differ by up to 1) needed a hidden value in 2 pairs"},
		{"rules: [{path: $.a, numeric: true}]", lines(tokens), "rule 1 (compares $.a as a quantity) needed a hidden value"},
		{"rules: [{path: $.a, within: 1s}]", lines(tokens), "rule 1 (allows $.a to differ in time by up to 1s) needed a hidden value"},
		{"rules: [{path: $.a, equal: lower(prod) == lower(test)}]", lines(tokens), "rule 1 (takes $.a as equal if its expression holds) needed a hidden value"},
		{`rules: [{uncompared_if: 'prod.json.a == "Test User"'}]`, lines(tokens), "rule 1 (leaves a pair uncompared if its expression holds) needed a hidden value"},
		{`rules: [{uncompared_if: 'prod.json?.a == "Test User"'}]`, lines(tokens), "rule 1 (leaves a pair uncompared if its expression holds) needed a hidden value"},
		{`rules: [{uncompared_if: 'prod.json.b != nil'}]`, lines(tokens), ""},
		{"rules: [{path: $.a, exact: true}]", lines(tokens), ""},
		{"rules: [{path: $, equal: upper(prod) == test}]", lines(good), "rule 1 (takes the body as equal if its expression holds) failed on a value in 1 pair"},
		{"rules: [{path: $, unordered: true}]", lines(bodies(huge(0), huge(1000))), "rule 1 (allows the elements in the body to come in any order) stopped looking"},
		{"rules: [{path: $, ignore: true}]", lines(bad), "leaves only the statuses and headers to compare"},
	} {
		got := strings.Join(run(t, options(t, c.options), c.lines).Warnings, "\n")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.options, got, c.want)
		}
	}
}
