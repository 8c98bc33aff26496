package parity_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func checkDelta(t *testing.T, r *parity.Result, delta float64, verdict parity.Verdict) {
	t.Helper()
	if len(r.Results) != 1 {
		t.Fatalf("got %d clients, and damage %v", len(r.Results), r.Damage)
	}
	if got := r.Results[0]; math.Abs(got.Delta-delta) > 1e-9 || got.Verdict != verdict || r.Verdict != verdict {
		worst, _ := json.Marshal(got.Worst)
		t.Errorf("got delta %v, client %s, run %s; want %v, %s; worst: %s", got.Delta, got.Verdict, r.Verdict, delta, verdict, worst)
	}
}

func TestDeltaCases(t *testing.T) {
	file, err := os.ReadFile("testdata/delta.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	loneKey := regexp.MustCompile(`"key": ("\w+")`)
	for line := range strings.Lines(string(file)) {
		var c struct {
			Why, Prod, Test string
			Delta           float64
			Verdict         parity.Verdict
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Why, func(t *testing.T) {
			o := options(t, loneKey.ReplaceAllString(line, `"key": [$1]`))
			checkDelta(t, run(t, o, lines(bodies(c.Prod, c.Test))), c.Delta, c.Verdict)
		})
	}
}

const (
	pass         = parity.Pass
	fail         = parity.Fail
	inconclusive = parity.Inconclusive

	tokenA = `"[name:0123456789abcdef]"`
	tokenB = `"[name:fedcba9876543210]"`
)

func nested(depth int, leaf string) string {
	return strings.Repeat("[", depth) + leaf + strings.Repeat("]", depth)
}

func TestDeltaOfBodies(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("7", 1<<20)
	for _, c := range []struct {
		why, options, prod, test string
		delta                    float64
		verdict                  parity.Verdict
	}{
		{"over by less than a float can hold", "", `1.0`, `1.05000000000000000000000001`, 0.05, fail},
		{"under by less than a float can hold", "", `1.0`, `1.04999999999999999999999999`, 0.05, pass},
		{"a threshold can be finer than a float", "threshold: 0.04999999999999999999999", `100`, `105`, 0.05, fail},
		{"at 0% a difference too small for a float fails", "threshold: 0%", `1.0`, `1.` + strings.Repeat("0", 500) + `1`, 0, fail},
		{"at 100% nothing fails", "threshold: 100%", `"a"`, `"b"`, 1, pass},
		{"an exponent of 400 is measured", "", `1e400`, `1.01e400`, 0.01, pass},
		{"an exponent of 401 is not", "", `1e401`, `1.01e401`, 1, fail},
		{"nor is one of -401", "", `1e-401`, `1.01e-401`, 1, fail},
		{"huge exponents can still be equal", "", `10e999999998`, `1e999999999`, 0, pass},
		{"or differ, at no cost", "", `1e99999999999999999999`, `2e99999999999999999999`, 1, fail},
		{"a megabyte of digits is equal in value", "", long + ".0", long + ".00", 0, pass},
		{"or differs", "", long + ".1", long + ".2", 1, fail},
		{"three digits are a quantity, whatever is beside them", "", `990`, `1023`, 1.0 / 30, pass},
		{"a sign is not a digit", "", `-500`, `-505`, 0.01, pass},
		{"four are not", "", `1000`, `1001`, 1, fail},
		{"but beside a fraction they are", "", `1000`, `1000.5`, 0.0005, pass},
		{"and under a quantity's name", "", `{"amount_cents":10000000000}`, `{"amount_cents":10000000001}`, 1e-10, pass},
		{"which a value takes from its parent", "", `{"amount":{"value":1000}}`, `{"amount":{"value":1001}}`, 0.001, pass},
		{"decimals in strings are quantities", "", `{"x":"100.00"}`, `{"x":"101.00"}`, 0.01, pass},
		{"but not versions", "", `{"version":"1.10"}`, `{"version":"1.1"}`, 1, fail},
		{"nor under exact", "rules: [{path: $, exact: true}]", `{"x":"100.00"}`, `{"x":"100.0"}`, 1, fail},
		{"a coordinate is equal or not", "", `{"lat":51.5074}`, `{"lat":51.5075}`, 1, fail},
		{"as is all below a personal name", "", `{"address":{"floor":100}}`, `{"address":{"floor":101}}`, 1, fail},
		{"and a list of people", "", `{"members":[101]}`, `{"members":[102]}`, 1, fail},
		{"whose count is a quantity", "", `{"members":100}`, `{"members":101}`, 0.01, pass},
		{"an id is equal however it is spelled", "", `{"id":100}`, `{"id":1e2}`, 0, pass},
		{"only the nearest key names", "", `{"id":{"total":100}}`, `{"id":{"total":101}}`, 0.01, pass},
		{"repeated keys match in order", "", `{"a":1,"b":0,"a":100}`, `{"b":0,"a":1,"a":102}`, 0.02, pass},
		{"and not out of it", "", `{"a":1,"a":2}`, `{"a":2,"a":1}`, 1, fail},
		{"a repeat on one side is missing", "", `{"a":1,"a":1}`, `{"a":1}`, 1, fail},
		{"lone surrogates differ", "", `"\ud800"`, `"\ud801"`, 1, fail},
		{"but not by their case", "", `"\ud83d\ude00\udABC"`, `"😀\uDabc"`, 0, pass},
		{"null is not false", "", `null`, `false`, 1, fail},
		{"1,000 levels are walked", "", nested(1000, "100"), nested(1000, "101"), 0.01, pass},
		{"1,001 have no structure", "", nested(1001, "100"), nested(1001, "101"), 1, fail},
		{"a million can still be equal", "", nested(1e6, `"\""`), nested(1e6, `"\""`), 0, pass},

		{"a mean of exactly 5% passes", "score: mean", `[100,100,100]`, `[101,107,107]`, 0.05, pass},
		{"also from thirds", "{score: mean, threshold: 50%}", `[3,3]`, `[4,5]`, 0.5, pass},
		{"a hair over fails", "score: mean", `[100,100,100]`, `[101,107,107.00000000000000000001]`, 0.05, fail},
		{"equal subtrees count each leaf", "score: mean", `{"a":[1,2,{},[]],"b":1}`, `{"a":[1,2,{},[]],"b":9}`, 0.2, fail},
		{"an emptied array has a path of its own", "score: mean", `{"a":[1,2],"b":1}`, `{"a":[],"b":1}`, 0.75, fail},
		{"a changed type has the paths of both", "score: mean", `{"a":{"x":1,"y":2},"b":1}`, `{"a":1,"b":1}`, 0.75, fail},
		{"two leaves of different types share one", "score: mean", `{"a":{},"b":1}`, `{"a":[],"b":1}`, 0.5, fail},
		{"ignored leaves do not thin a mean", "{score: mean, rules: [{path: $.a, ignore: true}]}", `{"a":[1,2,3],"b":1}`, `{"a":[1,2,3],"b":2}`, 1, fail},

		{"what is ignored may be missing, with its parent", "rules: [{path: $.m.id, ignore: true}]", `{"m":{"id":1},"n":1}`, `{"n":1}`, 0, pass},
		{"its siblings may not", "rules: [{path: $.m.id, ignore: true}]", `{"m":{"id":1,"x":1}}`, `{}`, 1, fail},
		{"an index names one element", "rules: [{path: '$[0]', ignore: true}]", `[1,100]`, `[9,110]`, 0.1, fail},
		{"optional may empty an object", "rules: [{path: $.a, optional: true}]", `{}`, `{"a":null}`, 0, pass},
		{"optional does not make null a value", "rules: [{path: $.a, optional: true}]", `{"a":0}`, `{"a":null}`, 1, fail},
		{"numeric reads across types", "rules: [{path: $, numeric: true}]", `[100,"+.50","007"]`, `["101",0.5,7]`, 0.01, pass},
		{"numeric reads no octal", "rules: [{path: $, numeric: true, tolerance: 0.}]", `["010e0","5.e1","-.5e1"]`, `[10,50,-5]`, 0, pass},
		{"numeric unnames", "rules: [{path: $.id, numeric: true}]", `{"id":10000000000}`, `{"id":10100000000}`, 0.01, pass},
		{"numeric reads decimals only", "rules: [{path: $, numeric: true}]", `"16"`, `"0x10"`, 1, fail},
		{"numeric and exact compare by value", "rules: [{path: $, numeric: true, exact: true}]", `"1.50"`, `"1.5"`, 0, pass},
		{"tolerance is exact", "rules: [{path: $, tolerance: 0.1}]", `0.3`, `0.4`, 0, pass},
		{"the deeper rule wins", "rules: [{path: $.a, exact: true}, {path: $, tolerance: 5}]", `{"a":100}`, `{"a":101}`, 1, fail},
		{"a route alone means the whole body", "rules: [{route: GET /x, exact: true}]", `[100]`, `[101]`, 1, fail},
		{"within has a bound", "rules: [{path: $, within: 5s}]", `"2026-12-25T10:00:00Z"`, `"2026-12-25T10:00:05.001Z"`, 1, fail},
		{"within 0s is the same instant", "rules: [{path: $, within: 0s}]", `"2026-12-25T10:00:00Z"`, `"2026-12-25T11:00:00.000+01:00"`, 0, pass},
		{"within does not guess a zone", "rules: [{path: $, within: 5s}]", `"2026-12-25T10:00:00Z"`, `"2026-12-25T10:00:00"`, 1, fail},
		{"within reads epochs in any unit", "rules: [{path: $, within: 5s}]", `[1766656800,1766656800000]`, `[1766656805,1766656795000]`, 0, pass},
		{"a time is never nearly right", "rules: [{path: $, within: 5s}]", `1766656800.5`, `1766656806.5`, 1, fail},
		{"a count beside a time is no time", "rules: [{path: $, within: 1m}]", `{"at":1766656800,"qty":10}`, `{"at":1766656830,"qty":15}`, 0.5, fail},
		{"nor is a date in digits", "rules: [{path: $, within: 1m}]", `{"date":20261225}`, `{"date":20261226}`, 1, fail},
		{"and an amount there can be nearly right", "rules: [{path: $, within: 5s}]", `{"total":10000}`, `{"total":10100}`, 0.01, pass},
		{"a number that within names is a time at any size", "rules: [{path: $.at, within: 5s}]", `{"at":0}`, `{"at":3}`, 0, pass},
		{"equal judges equal bytes too", "rules: [{path: $.a.cents, equal: test == prod * 100}]", `{"a":{"cents":5}}`, `{"a":{"cents":5}}`, 1, fail},
		{"equal takes a container", "rules: [{path: $, equal: prod.a + prod.b == test.sum}]", `{"a":1,"b":2}`, `{"sum":3}`, 0, pass},
		{"or the leaves below one", "rules: [{path: $, equal: upper(prod) == upper(test)}]", `{"a":["x"]}`, `{"a":["X"]}`, 0, pass},
		{"an expression that errors is a difference", "rules: [{path: $, equal: upper(prod) == upper(test)}]", `1`, `1`, 1, fail},
		{"as is one that gives no bool", "rules: [{path: $, equal: prod}]", `null`, `null`, 1, fail},
		{"equal does not excuse a missing value", "rules: [{path: $.a, equal: 'true'}]", `{"a":1}`, `{}`, 1, fail},
		{"equal keeps every digit of an id", "rules: [{path: $, equal: prod == test}]", `90071992547409931000`, `90071992547409931001`, 1, fail},
		{"equal cannot make two tokens one", "rules: [{path: $, equal: len(prod) == len(test)}]", tokenA, tokenB, 1, fail},

		{"a key can have several fields", "rules: [{path: $, key: [a, b]}]", `[{"a":1,"b":"x","v":100},{"a":1,"b":"y","v":1}]`, `[{"a":1.0,"b":"y","v":1},{"b":"x","a":1,"v":101}]`, 0.01, pass},
		{"a key is never nearly right", "rules: [{path: $, key: [n]}]", `[{"n":100}]`, `[{"n":101}]`, 1, fail},
		{"a key is read as numeric says", "rules: [{path: $, key: [id]}, {path: $..id, numeric: true}]", `[{"id":"1"},{"id":"2"}]`, `[{"id":2},{"id":1}]`, 0, pass},
		{"and as optional does", "rules: [{path: $, key: [a, b], optional: true}]", `[{"a":1,"b":null},{"a":2}]`, `[{"a":2,"b":null},{"a":1}]`, 0, pass},
		{"elements without the key match in order", "rules: [{path: $, key: [k]}]", `[100,{"k":1},7]`, `[{"k":1},101,7]`, 0.01, pass},
		{"and in any order if unordered too", "rules: [{path: $, key: [k], unordered: true}]", `[{"k":1,"t":[1,2]},"a","b"]`, `["b","a",{"k":1,"t":[2,1]}]`, 0, pass},
		{"unordered keeps the threshold", "rules: [{path: $, unordered: true}]", `[100,104]`, `[108,104]`, 0.04, pass},
		{"and is not led astray by close values", "rules: [{path: $, unordered: true}]",
			`[{"x":100,"y":1,"z":100},{"x":101,"y":50,"z":101}]`, `[{"x":100,"y":50,"z":100},{"x":101,"y":1,"z":101}]`, 0.01, pass},
		{"and sees past what is ignored", "rules: [{path: $, unordered: true}, {path: '$[*].at', ignore: true}]",
			`[{"s":"a","at":"1"},{"s":"b","at":"2"}]`, `[{"s":"b","at":"1"},{"s":"a"}]`, 0, pass},
		{"and past a tolerance", "{threshold: 0%, rules: [{path: $, unordered: true, tolerance: 0.01}]}", `[0,5]`, `[5.01,0.01]`, 0, pass},
		{"and past an expression", "rules: [{path: $, unordered: true}, {path: '$[*]', equal: 'prod == trim(test, \"-\")'}]", `["a","b","c"]`, `["c-","-a","b"]`, 0, pass},
		{"and measures the element that changed", "rules: [{path: $, unordered: true}]", `[{"s":"a","v":100},{"s":"b","v":50}]`, `[{"s":"b","v":50},{"s":"a","v":110}]`, 0.1, fail},
		{"and tells a number from its string", "rules: [{path: $, unordered: true}]", `[{"id":1},{"id":"1"}]`, `[{"id":"1"},{"id":1}]`, 0, pass},
		{"but does not swap fields between elements", "rules: [{path: $, unordered: true}]", `[{"s":"a","v":100},{"s":"b","v":50}]`, `[{"s":"b","v":100},{"s":"a","v":50}]`, 1, fail},
	} {
		t.Run(c.why, func(t *testing.T) {
			checkDelta(t, run(t, options(t, c.options), lines(bodies(c.prod, c.test))), c.delta, c.verdict)
		})
	}
}

func TestWorstDifference(t *testing.T) {
	shared := strings.Repeat("é", 200)
	for _, c := range []struct {
		why, options string
		pair         pair
		want         string // kind, path, prod and test; empty if the answers agree
	}{
		{"numbers keep their spelling", "", bodies(`{"a":[1,1.00]}`, `{"a":[1,12e-1]}`), `value $.a[1] 1.00 12e-1`},
		{"an odd key is quoted", "", bodies(`{"a.b":"x"}`, `{"a.b":"y"}`), `value $['a.b'] "x" "y"`},
		{"a missing subtree is named at its top", "", bodies(`{"a":{"b":1}}`, `{}`), `missing $.a {"b":1} `},
		{"null is a value", "", bodies(`[]`, `[null]`), `added $[0]  null`},
		{"types", "", bodies(`1`, `"1"`), `type $ 1 "1"`},
		{"a moved element has production's index", "rules: [{path: $, unordered: true}]",
			bodies(`[{"n":"a","t":"x"},{"n":"b","t":"y"},{"n":"c","t":"z"}]`, `[{"n":"c","t":"Z"},{"n":"b","t":"Y"},{"n":"a","t":"x"}]`), `value $[1].t "y" "Y"`},
		{"long values are shown where they part", "", bodies(`"`+shared+`a"`, `"`+shared+`b"`), `value $ "…ééééééa" "…ééééééb"`},
		{"statuses", "", pair{test: `"status":201,"same":true`}, `status $ 200 201`},
		{"a timeout", "", pair{test: `"error":"timeout"`}, `no answer $ 200 "timeout"`},
		{"a broken answer", "", pair{test: `"error":"broken"`}, `no answer $ 200 "broken"`},
		{"same", "", pair{test: `"status":200,"same":true`}, ``},
		{"same, where a rule wants a change", "rules: [{path: $, equal: test > prod}]", pair{test: `"status":200,"same":true`}, `value $ 1 1`},
		{"empty bodies", "", pair{prod: `"status":204`, test: `"status":204,"text":""`}, ``},
		{"an emptied body", "", pair{test: `"status":200`}, `missing $ 1 `},
		{"a null body is not an empty one", "", pair{prod: `"status":200`, test: `"status":200,"json":null`}, `added $  null`},
		{"equal text", "", pair{prod: `"status":200,"text":"a/b"`, test: `"status":200,"text":"a\/b"`}, ``},
		{"other text", "", pair{prod: `"status":200,"text":"a 100"`, test: `"status":200,"text":"a 101"`}, `value $[0] "a 100" "a 101"`},
		{"text is not a JSON string", "", pair{prod: `"status":200,"text":"a"`, test: `"status":200,"json":"a"`}, `type $ "a" "a"`},
		{"equal digests", "", pair{prod: `"status":200,"digest":"ab","size":9`, test: `"status":200,"digest":"ab","size":9`}, ``},
		{"other digests", "", pair{prod: `"status":200,"digest":"ab","size":9`, test: `"status":200,"digest":"cd","size":9`}, `value $ "ab" "cd"`},
		{"other sizes", "", pair{prod: `"status":200,"digest":"ab","size":9`, test: `"status":200,"digest":"ab","size":8`}, `value $ "ab" "ab"`},
		{"$ ignores any body", "rules: [{path: $, ignore: true}]", pair{test: `"status":200,"text":"x"`}, ``},
		{"but not the status", "rules: [{path: $, ignore: true}]", pair{test: `"status":500`}, `status $ 200 500`},
	} {
		t.Run(c.why, func(t *testing.T) {
			client := run(t, options(t, c.options), lines(c.pair)).Results[0]
			got := ""
			if d := client.Worst; d != nil {
				got = fmt.Sprintf("%s %s %s %s", d.Kind, d.Path, d.Prod, d.Test)
			}
			if got != c.want || (client.Verdict == pass) != (c.want == "") {
				t.Errorf("got %s with %q, want %q", client.Verdict, got, c.want)
			}
		})
	}
}

// sequence returns the elements of a JSON container, joined by commas.
func sequence(n int, element func(i int) string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = element(i)
	}
	return strings.Join(all, ",")
}
