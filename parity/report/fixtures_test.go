package report_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

const (
	portfolio = "GET /clients/{id}/portfolio"
	activity  = "GET /clients/{id}/activity"
)

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func values(prod, test string) parity.Values {
	return parity.Values{Prod: json.RawMessage(prod), Test: json.RawMessage(test)}
}

func differing(route, path, kind string, delta float64, prod, test string) parity.Difference {
	return parity.Difference{ID: "01JFZ3K8Q0V7W2X9Y4B6C1D5EH", Route: route, Path: path, Kind: kind, Delta: delta, Values: values(prod, test)}
}

var (
	quote = parity.CallDifference{Service: "prices", Route: "GET /quotes/{id}", Part: "answer", Path: "$.price", Kind: "value", Values: values("25.50", "2550")}
	nonce = parity.CallDifference{Service: "prices", Route: "GET /quotes/{id}", Part: "request", Path: "query:nonce", Kind: "value", Values: values(`"a81f"`, `"07c2"`), Usual: true}
)

// richResult has something in every list, and few enough clients to read.
func richResult() *parity.Result {
	likely := &parity.LikelyCause{CallDifference: quote, Failing: 3, FailingSeen: 3, PassingSeen: 8}
	price := differing(portfolio, "$.holdings[1].price", "value", 1, "25.50", "2550")
	total := differing(portfolio, "$.total", "value", .06, "100.00", "106.00")
	note := differing(activity, "$.note", "missing", 1, "null", "")
	date := differing(activity, "$.settled", "value", 1, `"2026-12-24T23:00:00Z"`, `"2026-12-25T23:00:00Z"`)
	cash := differing(portfolio, "$.cash", "value", .0001, "-100.00", "-100.01")
	clock := differing(portfolio, "$.asOf", "value", 1, `"12:00:00.120"`, `"12:00:00.134"`)
	price.Size = 99
	price.Cause, total.Cause, note.Cause, date.Cause = "3fa91c07", "b27e5d10", "90c4e8aa", "5d1b7f32"

	cause := func(d parity.Difference, path string, clients, fixes int, after float64) parity.Cause {
		d.Client = "ada"
		return parity.Cause{ID: d.Cause, Route: d.Route, Path: path, Kind: d.Kind, FirstRun: "2026-W47", Clients: clients, Fixes: fixes,
			PassRateAfter: after, Delta: parity.Spread{Min: d.Delta, Median: d.Delta, Max: 1}, Examples: []parity.Difference{d}}
	}
	fails := func(client, change string, all ...parity.Difference) parity.ClientResult {
		c := parity.ClientResult{Client: client, Verdict: parity.Fail, Delta: all[0].Delta, Pairs: 4, Compared: 4, Failing: len(all), Change: change, Worst: &all[0], Differences: all}
		for _, d := range all {
			c.Causes = append(c.Causes, d.Cause)
		}
		return c
	}
	field := func(d parity.Difference, pairs int) []parity.Field {
		return []parity.Field{{Route: d.Route, Path: d.Path, Kind: d.Kind, Pairs: pairs, Example: d}}
	}

	r := &parity.Result{
		V: 1, Verdict: parity.Fail, Reason: "30% of clients pass; 99% must", Run: "2026-W52", Source: "live", First: noon.Add(-96 * time.Hour), Last: noon,
		Score: "worst", Threshold: .05, MinPassRate: .99, MaxFailingPairs: .01, PassRate: .3,
		Clients:  parity.ClientCounts{Total: 10, Pass: 3, Fail: 6, Inconclusive: 1},
		Pairs:    parity.PairCounts{Total: 236, Compared: 233, Uncompared: 3, Unreadable: 1},
		Coverage: &parity.Coverage{Seen: 237, Recorded: 237, Found: 236, Sidecars: 2, Unclosed: 1, UnclosedSidecars: []parity.Sidecar{{Process: "web-2", Last: noon}}},
		Results: []parity.ClientResult{
			fails("ada", "newly failing", price, total), fails("[client:2e7d2c03a9507ae2]", "newly failing", price),
			fails("[client:3e23e8160039594a]", "flaky", price), fails("[client:aaa9402664f1a41f]", "", note),
			fails("[client:18ac3e7343f01689]", "", date), fails("[client:ca978112ca1bbdca]", "", total),
			{Client: "[client:3f79bb7b435b0532]", Verdict: parity.Inconclusive, Pairs: 4, Compared: 1, Uncompared: 3, Reason: "most pairs are uncompared on " + portfolio},
			{Client: "[client:cd0aa9856147b6c5]", Verdict: parity.Pass, Delta: .06, Pairs: 200, Compared: 200, Failing: 1, Reason: "1 failing pair of 200 is forgiven", Worst: &total},
			{Client: "[client:de7d1b721a1e0632]", Verdict: parity.Pass, Delta: .0001, Pairs: 4, Compared: 4, Change: "newly fixed", Worst: &cash},
			{Client: "[client:189f40034be7a199]", Verdict: parity.Pass, Pairs: 4, Compared: 4},
		},
		Causes: []parity.Cause{
			cause(price, "$.holdings[*].price", 3, 2, .5), cause(total, total.Path, 2, 1, .7), cause(note, note.Path, 1, 1, .8), cause(date, date.Path, 1, 1, .9),
		},
		Changes:         &parity.Changes{Since: "2026-W51", NewlyFailing: 2, NewlyFixed: 1, Flaky: 1},
		WithinThreshold: field(cash, 12), Noise: field(noisy(clock), 96), Forgiven: field(total, 1),
		Rules: []parity.RuleEffect{
			{Rule: 1, Summary: "ignore on $.meta", Sentence: "rule 1 ignores $.meta", Matched: true, Pairs: 230, Hid: field(differing(portfolio, "$.meta.requestId", "value", 1, `"r-1"`, `"r-2"`), 230)},
			{Rule: 2, Summary: "tolerance on $.fees", Sentence: "rule 2 allows $.fees to differ by up to 0.01"},
		},
		Routes: []parity.Route{
			{Route: portfolio, Pairs: 200, Compared: 197, Failing: 6, Succeeded: 200, Prod: &parity.Latency{P50: 12.3, P95: 30, P99: 51}, Test: &parity.Latency{P50: 14.1, P95: 41, P99: 77}},
			{Route: activity, Pairs: 30, Compared: 30, Failing: 2, Succeeded: 30, Prod: &parity.Latency{P50: 8, P95: 19, P99: 22}, Test: &parity.Latency{P50: 90, P95: 410, P99: 1200}},
			{Route: "GET /clients/{id}/tax", Pairs: 6, Compared: 6},
		},
		By: []parity.Breakdown{{Column: "segment", Groups: []parity.Group{
			{Value: "retail", PassRate: .125, Clients: parity.ClientCounts{Total: 8, Pass: 1, Fail: 6, Inconclusive: 1}},
			{Value: "private", PassRate: 1, Clients: parity.ClientCounts{Total: 2, Pass: 2}},
		}}},
		Uncompared: []parity.Uncompared{{Reason: "test shed", Pairs: 3}},
		Damage:     []lake.Damage{{File: "lake/a.ndjson", Line: 17, Problem: "not whole JSON"}},
		Warnings:   []string{"rule 2 (tolerance on $.fees) matched nothing"},
	}
	r.Causes[0].Size, r.Causes[0].Pattern = &parity.Spread{Min: 99, Median: 99, Max: 99}, &parity.Pattern{Kind: "factor", Text: "×100", Clients: 3}
	r.Results[0].Token, r.Results[0].Calls = "[client:252f10c83610ebca]", []parity.CallDifference{quote, nonce}
	r.Causes[0].Traits = []parity.Trait{
		{In: "answer", Field: "$.type", Test: "is", Values: []string{"ira"}, Failing: 3, FailingSeen: 3, PassingSeen: 8},
		{In: "request", Route: activity, Field: "query:limit", Test: "is over", Values: []string{"1000"}, Failing: 3, FailingSeen: 3, PassingSeen: 7, Sampled: true},
	}
	for i, t := range r.Causes[0].Traits {
		r.Causes[0].Traits[i].Text = t.Sentence(func(text string) string { return "`" + text + "`" })
	}
	r.Causes[0].New, r.Causes[0].FirstRun, r.Causes[0].LikelyCause = true, r.Run, likely
	for i, rate := range []float64{.2, .3, .4, .6, .7, .3} {
		r.Trend = append(r.Trend, parity.TrendPoint{Run: fmt.Sprint("2026-W", 47+i), PassRate: rate, Clients: 10, Fail: 9 - int(rate*10+.5), Inconclusive: 1})
	}
	r.Trend[3].Changed = []string{"rules"}
	r.Trend[5].Anomaly, r.Trend[5].Since = true, r.Trend[4].Run
	r.Trend[5].NewCauses = []parity.NewCause{{ID: price.Cause, Route: portfolio, Path: r.Causes[0].Path, Kind: "value", Clients: 3, LikelyCause: likely}}
	return r
}

// scopedResult passes, and has all that can limit a pass.
func scopedResult() *parity.Result {
	serial := differing(activity, "$.serial", "value", 1, `"[number:2e7d2c03a9507ae2]"`, `"[number:3e23e8160039594a]"`)
	status := differing(activity, "$", "status", 1, "200", "500")
	fee := differing(portfolio, "$.fee", "value", .5, "0.10", "0.15")
	serial.Client, serial.Readable, status.Client = "ada", "$.serial", "ada"
	cause := parity.Cause{Route: activity, FirstRun: "2026-W52", Clients: 1, PassRateAfter: .995, Delta: parity.Spread{Min: 1, Median: 1, Max: 1}}
	exact, broken := cause, cause
	exact.ID, exact.Path, exact.Kind, exact.Examples = "3fa91c07", serial.Path, serial.Kind, []parity.Difference{serial}
	exact.Default = &parity.Default{Reason: "it is named as an id or a code", Rule: `{path: "$.serial", numeric: true}`, Hidden: true, Readable: "$.serial"}
	broken.ID, broken.Path, broken.Kind, broken.Statuses, broken.Examples = "b27e5d10", "$", "status", "200 → 500", []parity.Difference{status}
	broken.PassRateAfter = 1
	return &parity.Result{
		V: 1, Verdict: parity.Pass, Covers: parity.CoversReads, Reason: "1 route with writes was not forked; 99.5% of clients pass; 99% must",
		Run: "2026-W52", Source: "live", First: noon, Last: noon, Score: "worst", Threshold: .05, MinPassRate: .99, PassRate: .995,
		Clients: parity.ClientCounts{Total: 200, Pass: 199, Fail: 1, Accepted: 34},
		Pairs:   parity.PairCounts{Total: 400, Compared: 400, Revalidated: 12},
		Results: []parity.ClientResult{
			{Client: "ada", Verdict: parity.Fail, Delta: 1, Pairs: 2, Compared: 2, Failing: 2, Worst: &serial, Causes: []string{exact.ID, broken.ID}},
			{Client: "[client:189f40034be7a199]", Verdict: parity.Pass, Pairs: 2, Compared: 2, Accepted: []string{"218aee41"}, Reason: "accepted: 218aee41"},
		},
		Causes: []parity.Cause{exact, broken},
		Accepted: []parity.Accepted{{Rule: 1, Cause: "218aee41", Reason: "fees round per lot", Until: "2027-03-01", Clients: 34,
			Field: &parity.Field{Route: portfolio, Path: fee.Path, Kind: fee.Kind, Pairs: 34, Example: fee}}},
		Rules:    []parity.RuleEffect{{Rule: 1, Summary: "accept of 218aee41", Sentence: "rule 1 accepts the cause 218aee41 until 2027-03-01: fees round per lot", Matched: true, Pairs: 34}},
		Untested: []parity.Untested{{Route: "POST /orders", Requests: 57, State: parity.StateNotForked, Reason: "write"}},
		Operations: []parity.Operation{
			{Route: portfolio, State: parity.StateCompared, Requests: 200}, {Route: "POST /orders", State: parity.StateNotForked, Requests: 57, Reason: "write"},
			{Route: "GET /tax", State: parity.StateNeverCalled},
		},
		Trend: []parity.TrendPoint{
			{Run: "2026-W51", PassRate: 1, Clients: 200}, {Run: "2026-W52", PassRate: .995, Clients: 200, Fail: 1, Since: "2026-W51", Changed: []string{"scoring"}},
		},
		Changes: &parity.Changes{Since: "2026-W51", Changed: []string{"scoring"}},
	}
}

func suggestingResult() *parity.Result {
	r := richResult()
	r.Suggestions = []parity.Suggestion{
		{Rule: `{path: "$.asOf", within: 5s}`, Kind: "clock", Evidence: "the two times are never more than 2 s apart", Pairs: 96, Clients: 4, Example: r.Noise[0].Example},
		{Rule: `{path: "$.cash", tolerance: 0.01}`, Kind: "rounding", Evidence: "it differs by at most 0.01", Pairs: 12, Example: r.WithinThreshold[0].Example},
	}
	return r
}

func explainedResult() *parity.Result {
	r := richResult()
	r.Results, r.Causes, r.Reason = r.Results[:1], r.Causes[:2], "2 of its 4 compared pairs fail"
	clock := r.Noise[0].Example
	call := func(leg string) parity.Call {
		return parity.Call{Leg: leg, Service: "prices", Request: parity.Request{Method: "GET", URL: "/quotes/17"}, Answer: parity.Answer{Status: 200, MS: 3.2}}
	}
	failing := parity.PairDetail{
		ID: clock.ID, Time: noon, Route: portfolio, Request: parity.Request{Method: "POST", URL: "/clients/[client:252f10c83610ebca]/portfolio", Body: `{"currency":"EUR"}`},
		Prod: parity.Answer{Status: 200, MS: 12.3}, Test: parity.Answer{Status: 200, MS: 14.1}, Outcome: "fail", Delta: 1,
		Differences: append(r.Results[0].Differences, clock), Calls: []parity.Call{call("prod"), call("test")}, CallDifferences: r.Results[0].Calls,
	}
	second := failing
	second.ID, second.Delta, second.Differences, second.Calls, second.CallDifferences = "01JFZ3M2", .06, failing.Differences[1:2], nil, nil
	r.Client = &parity.Explanation{PairsCut: 1, Pairs: []parity.PairDetail{failing, second, {
		ID: "01JFZ3P9", Time: noon, Route: activity, Request: parity.Request{Method: "GET", URL: "/activity"},
		Prod: parity.Answer{Status: 200}, Test: parity.Answer{Error: "shed"}, Outcome: "uncompared", Reason: "test shed",
	}}}
	return r
}

// largeResult has n clients, of which half fail with 3 to 8 differences each.
// Tokens, pair ids and amounts are random, and so compress no better than real ones.
func largeResult(n int) *parity.Result {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	r := richResult()
	r.Clients, r.Results, r.Causes = parity.ClientCounts{Total: n, Fail: n / 2, Pass: n - n/2}, nil, nil
	for i := range 40 {
		r.Causes = append(r.Causes, parity.Cause{ID: fmt.Sprintf("%08x", random.Uint32()), Route: portfolio, Path: fmt.Sprintf("$.holdings[*].field%02d", i), Kind: "value"})
	}
	for i := range n {
		c := parity.ClientResult{Client: fmt.Sprintf("[client:%016x]", random.Uint64()), Verdict: parity.Pass, Pairs: 3 + random.IntN(20)}
		c.Compared = c.Pairs
		if i < n/2 {
			c.Verdict, c.Delta, c.Failing = parity.Fail, 1-.9*float64(i)/float64(n/2), 1+random.IntN(3)
			for _, k := range random.Perm(len(r.Causes))[:3+random.IntN(6)] {
				amount := func() string { return fmt.Sprintf("%.2f", random.Float64()*1e5) }
				d := differing(portfolio, fmt.Sprintf("$.holdings[%d].field%02d", random.IntN(30), k), "value", c.Delta*random.Float64(), amount(), amount())
				d.ID, d.Cause = ulid.MustNew(ulid.Timestamp(noon)-random.Uint64N(6e8), source).String(), r.Causes[k].ID
				c.Causes, c.Differences = append(c.Causes, d.Cause), append(c.Differences, d)
			}
			c.Worst = &c.Differences[0]
		}
		r.Results = append(r.Results, c)
	}
	return r
}

func noisy(d parity.Difference) parity.Difference {
	d.Control, d.Excuse = []byte(`"12:00:00.127"`), parity.ExcuseNoise
	d.ExcuseText = `production gave "12:00:00.127" when asked again (the control leg), so it varies by itself`
	return d
}
