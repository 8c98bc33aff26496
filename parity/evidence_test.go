package parity_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
)

// balances returns a pair for each of n clients, whose balance the test path changes by a factor.
func balances(n int, factor func(client int) float64) []string {
	var all []string
	for i := range n {
		balance := float64(1000 + i)
		all = append(all, bodies(fmt.Sprintf(`{"balance":%.2f}`, balance), fmt.Sprintf(`{"balance":%.2f}`, balance*factor(i))).clients(1)...)
	}
	return all
}

func rightBalances(n int) []string { return balances(n, func(int) float64 { return 1 }) }

func TestAVerdictSaysWhenItsEvidenceIsThinOrOld(t *testing.T) {
	on := func(route, body string, n int) []string {
		p := bodies(body, body)
		p.route = route
		return p.clients(n)
	}
	for _, c := range []struct {
		why   string
		lines []string
		days  int
		want  []string
	}{
		{"enough evidence", rightBalances(20), 7, nil},
		{"an old run", rightBalances(20), 9, []string{"the run is old: it ended on 2026-12-25, over 8 days ago, and both paths may have changed since"}},
		{"one client", rightBalances(1), 0, []string{"the run has only one client, which says little about any other"}},
		{"empty answers", slices.Concat(rightBalances(20), on("GET /a", `[]`, 3), on("GET /a", `{}`, 1)), 0,
			[]string{`production's answers were all empty on "GET /a", so agreement there shows little`}},
		{"one that is not", slices.Concat(on("GET /a", `[]`, 30), on("GET /a", `[1]`, 1)), 0, nil},
		{"the same answer", slices.Concat(on("GET /a", `{"items":[]}`, 10), on("GET /b", `{"items":[]}`, 9)), 0,
			[]string{`production's answers were all alike on "GET /a", so agreement there shows little`}},
		{"answers that have no body", pair{prod: `"status":204`, test: `"status":204`}.clients(20), 0, nil},
		{"every balance is low", balances(20, func(int) float64 { return 0.951 }), 0, []string{`$.balance on "GET /x" leans one way: it is lower on the test path ` +
			`in 20 of the 20 pairs in which it differs within the threshold, by up to 4.9%. If that is wrong, give it exact: true`}},
		{"they are off both ways", balances(20, func(i int) float64 { return 0.98 + 0.04*float64(i%2) }), 0, nil},
		{"they are cut to cents", balances(20, func(int) float64 { return 0.99999 }), 0, nil},
	} {
		r, err := tryRun(parity.Options{Now: time.Date(2026, 12, 25+c.days, 11, 0, 0, 0, time.UTC)}, c.lines)
		if err != nil || r.Verdict != pass || !slices.Equal(r.Warnings, c.want) {
			t.Errorf("%s: got %s with %q (%v)", c.why, r.Verdict, r.Warnings, err)
		}
	}
}

func TestARouteThatFailsForEveryClientFailsTheRun(t *testing.T) {
	broken := pair{route: "GET /rare", test: `"status":500`}
	others := rightBalances(2000)
	r := run(t, parity.Options{}, others, broken.clients(10))
	checkEqual(t, []any{fail, `"GET /rare" fails for all 10 of its clients`}, []any{r.Verdict, r.Reason})

	r = run(t, parity.Options{}, others, pair{route: "GET /rare", test: differentLeg}.clients(9))
	checkEqual(t, []any{pass, []string{`"GET /rare" fails in 9 of the 9 compared pairs that production served`}}, []any{r.Verdict, r.Warnings})

	checkEqual(t, pass, run(t, parity.Options{}, others, broken.clients(10), pair{route: "GET /rare"}.clients(1)).Verdict)
	checkEqual(t, fail, run(t, parity.Options{}, others, broken.clients(10), pair{route: "GET /rare", prod: `"status":500`}.clients(1)).Verdict)

	notFound := pair{route: "GET /rare", prod: `"status":404`, test: `"status":404`}
	checkEqual(t, fail, run(t, parity.Options{}, others, broken.clients(10), notFound.clients(1)).Verdict)

	// Busy clients are forgiven a race on a route that works, and not a route that does not.
	var races, always []string
	for i := range 10 {
		client := fmt.Sprint("busy", i)
		busy := pair{client: client}.repeat(100)
		races = slices.Concat(races, busy, lines(pair{client: client, test: differentLeg}))
		always = slices.Concat(always, busy, lines(pair{client: client, route: "GET /rare", test: differentLeg}))
	}
	forgiving := parity.Options{MaxFailingPairs: "1%"}
	checkEqual(t, []any{pass, fail}, []any{run(t, forgiving, races).Verdict, run(t, forgiving, always).Verdict})
}

func TestASlowRouteFailsTheRun(t *testing.T) {
	timed := func(prod, test, n int) []string {
		return pair{prod: fmt.Sprint(okLeg, `,"ms":`, prod), test: fmt.Sprint(okLeg, `,"ms":`, test)}.clients(n)
	}
	r := run(t, parity.Options{}, timed(1, 8000, 20))
	checkEqual(t, []any{fail, `the median of "GET /x" goes from 1 ms to 8,000 ms; --max-slowdown allows a factor of 10`}, []any{r.Verdict, r.Reason})
	for why, r := range map[string]*parity.Result{
		"within a second":   run(t, parity.Options{}, timed(1, 1000, 20)),
		"within the factor": run(t, parity.Options{}, timed(800, 8000, 20)),
		"a cold start":      run(t, parity.Options{}, rightBalances(200), timed(20, 1200, 1)),
		"a slow few":        run(t, parity.Options{}, timed(1, 1, 20), timed(1, 8000, 19)),
		"allowed":           run(t, options(t, "max_slowdown: 8000"), timed(1, 8000, 20)),
	} {
		if r.Verdict != pass {
			t.Errorf("%s: got %s: %s", why, r.Verdict, r.Reason)
		}
	}
}

func TestAScannerNeitherBlocksARunNorHidesARoute(t *testing.T) {
	var guesses []string
	for i := range 9000 {
		route := fmt.Sprintf("GET /%c%c%c", 'a'+i%26, 'a'+i/26%26, 'a'+i/676)
		status := []string{`"status":404`, `"status":403`}[i%2]
		guesses = append(guesses, pair{client: "(unidentified)", route: route, prod: status + `,"ms":1`, test: status + `,"ms":2000`}.line())
	}
	healthy := rightBalances(1000)
	broken := pair{route: "GET /clients/{id}/export", test: `"status":500`}.clients(5)
	slow := pair{route: "GET /clients/{id}/export", prod: okLeg + `,"ms":1`, test: okLeg + `,"ms":8000`}.clients(5)
	verdict := func(more ...[]string) parity.Verdict {
		return run(t, parity.Options{}, append(more, healthy)...).Verdict
	}
	checkEqual(t, []parity.Verdict{pass, pass, parity.Inconclusive, fail}, []parity.Verdict{verdict(guesses[1:2]), verdict(guesses), verdict(guesses, broken), verdict(guesses, slow)})
}

func TestASecondSmallRunIsNoMoreAPassThanTheFirst(t *testing.T) {
	named := func(name, day string, n int) []string {
		return pair{time: "2026-12-" + day + "T10:00:00Z", more: fmt.Sprintf(`,"run":%q`, name)}.clients(n)
	}
	checkEqual(t, []parity.Verdict{parity.Inconclusive, pass}, []parity.Verdict{
		run(t, parity.Options{}, named("all", "23", 200), named("a", "24", 1), named("b", "25", 1)).Verdict,
		run(t, parity.Options{}, named("all", "11", 200), named("a", "18", 1), named("b", "25", 1)).Verdict, // the service has shrunk
	})
}

func TestAPassNamesALargeUncomparedShare(t *testing.T) {
	half := func(failure string) *parity.Result {
		return run(t, parity.Options{}, pair{}.repeat(20), pair{test: `"error":"` + failure + `"`}.repeat(20))
	}
	checkEqual(t, []any{"20 of 40 pairs could not be compared; 100% of clients pass; 99% must", parity.Inconclusive}, []any{half("too_large").Reason, half("canceled").Verdict})
}

func TestStatusCausesAreToldApart(t *testing.T) {
	r := run(t, parity.Options{}, pair{test: `"status":500`}.clients(3), pair{test: `"status":404`}.clients(2), pair{prod: `"status":404`}.clients(1))
	var got, ids []string
	for _, c := range r.Causes {
		got, ids = append(got, fmt.Sprint(c.Statuses, ": ", c.Clients)), append(ids, c.ID)
	}
	checkEqual(t, []any{[]string{"200 → 500: 3", "200 → 404: 2", "404 → 200: 1"}, 3}, []any{got, len(slices.Compact(slices.Sorted(slices.Values(ids))))})
}

func TestACauseThatRestsOnADefaultSaysSo(t *testing.T) {
	for _, c := range []struct{ prod, test, reason, readable string }{
		{`{"account":482113}`, `{"account":482977}`, "it is named as an id or a code", ""}, // it may be personal
		{`{"serial":482113}`, `{"serial":482977}`, "it is named as an id or a code", "$.serial"},
		{`{"page":100}`, `{"page":101}`, "it is named as an id or a code", ""},
		{`{"points2":48211}`, `{"points2":48297}`, "it is a long number that is not named as an amount", "$.points2"},
		{`{"stock":"100"}`, `{"stock":"101"}`, "it is a whole number in a string", "$.stock"},
		{`{"page":1}`, `{"page":2}`, "", ""},
		{`{"total":100}`, `{"total":900}`, "", ""},
		{`{"title":"a"}`, `{"title":"b"}`, "", ""},
		{`{"phone":"4155550123"}`, `{"phone":"4155550124"}`, "", ""},
	} {
		d := run(t, parity.Options{}, recorded(t, "application/json", c.prod, c.test).clients(3)).Causes[0].Default
		if d == nil {
			d = new(parity.Default)
		} else if r := run(t, options(t, "rules: ["+d.Rule+"]"), lines(bodies(c.prod, c.test))); r.Verdict != pass {
			t.Errorf("%s: under %s it gets %s", c.prod, d.Rule, r.Verdict)
		}
		checkEqual(t, []string{c.prod, c.reason, c.readable}, []string{c.prod, d.Reason, d.Readable})
	}
}

func TestWhichNumbersGetTheThreshold(t *testing.T) {
	for _, c := range []struct {
		key, prod, test string
		want            parity.Verdict
	}{
		{"account", `482113`, `482977`, fail},
		{"members", `[1001,1002]`, `[1004,1005]`, fail},
		{"assignees", `[101,102]`, `[103,104]`, fail},
		{"maturity", `20260131`, `20991231`, fail},
		{"lastLogin", `1798500000.25`, `1861572000.25`, fail},
		{"lat", `51.5074`, `53.4808`, fail},
		{"price", `"100.00"`, `"100.01"`, pass},
		{"amount_cents", `12345678901`, `12345678902`, pass},
		{"net", `0`, `1e-17`, pass},
		{"net", `-5.55e-17`, `0.0`, pass},
		{"net", `0`, `1e-12`, fail},
		{"net", `1e-17`, `9e-17`, fail},
	} {
		body := func(value string) string { return fmt.Sprintf(`{%q:%s}`, c.key, value) }
		for _, p := range []pair{bodies(body(c.prod), body(c.test)), recorded(t, "application/json", body(c.prod), body(c.test))} {
			if got := run(t, parity.Options{}, lines(p)).Verdict; got != c.want {
				t.Errorf("%s: got %s", p.line(), got)
			}
		}
	}
	checkEqual(t, fail, run(t, options(t, "rules: [{path: $, exact: true}]"), lines(bodies(`0`, `1e-17`))).Verdict)
}

func TestARevalidationIsPassedOver(t *testing.T) {
	const notModified = `"status":304`
	r := run(t, parity.Options{}, lines(pair{}, pair{prod: notModified}, pair{prod: notModified}, pair{client: "b", prod: notModified}))
	checkEqual(t, []any{pass, parity.ClientCounts{Total: 1, Pass: 1}, 3}, []any{r.Verdict, r.Clients, r.Pairs.Revalidated})
	checkEqual(t, fail, run(t, parity.Options{}, lines(pair{}, pair{prod: notModified, test: `"status":500`})).Verdict)
	checkEqual(t, fail, run(t, parity.Options{}, lines(pair{}, pair{test: notModified})).Verdict)
}
