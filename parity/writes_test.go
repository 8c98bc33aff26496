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

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
)

// A write describes a call at a tap that plays answers back. Empty fields get defaults.
type write struct {
	playback, route, url, sent, answer string
	alike                              string
	read                               bool
}

func (w write) line(pairID string) string {
	leg := "test"
	if w.playback == "kept" {
		leg = "prod"
	}
	body := `,"json":` + cmp.Or(w.sent, "{}")
	if w.sent == "none" {
		body = ""
	}
	return fmt.Sprintf(`{"v":1,"kind":"call","id":%q,"time":%q,"pair":%q,"leg":%q,"service":"payments","route":%q,"playback":%q,"write":%t,"request":{"method":"POST","url":%q%s},"response":{%s}%s}`,
		newID(), friday, pairID, leg, cmp.Or(w.route, "POST /charges"), w.playback, !w.read, cmp.Or(w.url, "/charges"), body, cmp.Or(w.answer, okLeg), w.alike)
}

func kept(sent string) write   { return write{playback: "kept", sent: sent} }
func played(sent string) write { return write{playback: "played", sent: sent} }
func unmatched(sent string) write {
	return write{playback: "unmatched", sent: sent, answer: `"status":502`}
}

func (w write) at(url string) write { w.url = url; return w }

func (w write) answered(leg string) write { w.answer = leg; return w }

func (p pair) withWrites(writes ...write) []string {
	p.id = newID()
	all := []string{p.line()}
	for _, w := range writes {
		all = append(all, w.line(p.id))
	}
	return all
}

func tokenNumbered(kind string, n int) string { return fmt.Sprintf("[%s:%016x]", kind, n) }

// mints returns a pair of another client, in which production made the id tokenNumbered(…, prod).
func mints(prod, test int) []string {
	return lines(pair{client: "other", route: "POST /orders", more: fmt.Sprintf(`,"minted":[{"prod":["%016x"],"test":["%016x"]}]`, prod, test)})
}

// outcomeOfWrites gives the verdict of client a, its causes, and the reasons of uncompared pairs.
func outcomeOfWrites(r *parity.Result) string {
	var parts []string
	for _, c := range r.Results {
		if c.Client == "a" {
			parts = append(parts, string(c.Verdict))
		}
	}
	for _, c := range r.Causes {
		parts = append(parts, strings.TrimSpace(c.Kind+" "+strings.TrimPrefix(strings.TrimPrefix(c.Path, "write:payments POST /charges"), " ")))
	}
	for _, u := range r.Uncompared {
		parts = append(parts, u.Reason)
	}
	return strings.Join(parts, "; ")
}

func TestPlayedBackWritesDecideTheVerdict(t *testing.T) {
	both := func(prod, test string) []write { return []write{kept(prod), played(test)} }
	field := func(name, prod, test string) []write {
		return both(fmt.Sprintf(`{%q:%q}`, name, prod), fmt.Sprintf(`{%q:%q}`, name, test))
	}
	const busy = `"status":503`
	order, itsTwin, another := tokenNumbered("number", 121), tokenNumbered("word", 9001), tokenNumbered("word", 9002)
	for _, c := range []struct {
		why, rule string
		writes    []write
		want      string
	}{
		{"equal by meaning", "", both(`{"a":5.00,"b":1}`, `{"b":1,"a":5.0}`), "pass"},
		{"ten times the amount", "", both(`{"amount":5.00}`, `{"amount":50.00}`), "fail; value $.amount"},
		{"the threshold does not apply", "", both(`{"amount":5.00}`, `{"amount":5.10}`), "fail; value $.amount"},
		{"nor a rule for answers", "{path: $.amount, ignore: true}", both(`{"amount":5.00}`, `{"amount":5.10}`), "fail; value $.amount"},
		{"a tolerance", "{path: 'write:payments POST /charges $.amount', tolerance: 0.1}", both(`{"amount":5.00}`, `{"amount":5.10}`), "pass"},
		{"past it", "{path: 'write:$.amount', tolerance: 0.05}", both(`{"amount":5.00}`, `{"amount":5.10}`), "fail; value $.amount"},
		{"a rule for another service", "{path: 'write:pay $.amount', ignore: true}", both(`{"amount":5}`, `{"amount":6}`), "fail; value $.amount"},
		{"a rule for another route of pairs", "{route: GET /y, path: 'write:$.amount', ignore: true}", both(`{"amount":5}`, `{"amount":6}`), "fail; value $.amount"},
		{"the query", "", []write{kept("").at("/charges?a=1&ccy=USD"), played("").at("/charges?ccy=EUR&a=1")}, "fail; value query:ccy"},
		{"a rule on it", "{path: 'write:POST /charges query:ccy', ignore: true}", []write{kept("").at("/charges?ccy=USD"), played("").at("/charges?ccy=EUR")}, "pass"},
		{"missing", "", []write{kept("")}, "fail; missing"},
		{"a rule on a field does not excuse that", "{path: 'write:payments $', ignore: true}", []write{kept("")}, "fail; missing"},
		{"one on the write does", "{path: 'write:payments', ignore: true}", []write{kept("")}, "pass"},
		{"extra", "", []write{unmatched("")}, "fail; added"},
		{"made twice", "", []write{kept(""), played(""), unmatched("")}, "fail; added"},
		{"made once for twice", "", []write{kept(""), kept(""), played("")}, "fail; missing"},
		{"in another order", "", []write{kept("1"), kept("2"), played("2"), played("1")}, "pass"},
		{"the most alike match", "", []write{kept(`{"a":1,"b":1}`), kept(`{"a":2,"b":2,"c":1}`), played(`{"a":2,"b":2,"c":2}`)}, "fail; missing; value $.c"},
		{"the test path retries", "", []write{kept("").answered(busy), played("").answered(busy), unmatched(""), unmatched("")}, "pass"},
		{"production retries", "", []write{kept("").answered(`"error":"timeout"`), kept(""), played("")}, "pass"},
		{"a retry with another amount", "", []write{kept("1").answered(busy), played("1").answered(busy), unmatched("2")}, "fail; added"},
		{"an unmatched read", "", []write{{playback: "unmatched", read: true}, {playback: "kept", read: true, route: "GET /fx"}}, "pass"},
		{"a clock", "", field("at", "2026-12-25T10:00:00Z", "2026-12-25T10:00:02Z"), "pass"},
		{"an epoch clock", "", both(`{"ts":1767000000}`, `{"ts":1767000002}`), "pass"},
		{"an amount as large", "", both(`{"amount":1767000000}`, `{"amount":1767000002}`), "fail; value $.amount"},
		{"another time", "", field("at", "2026-12-25T10:00:00Z", "2026-12-25T10:03:00Z"), "fail; value $.at"},
		{"a clock under a rule", "{path: 'write:$.at', exact: true}", field("at", "2026-12-25T10:00:00Z", "2026-12-25T10:00:02Z"), "fail; value $.at"},
		{"an idempotency key", "", field("idempotency_key", tokenNumbered("uuid", 1), tokenNumbered("uuid", 2)), "pass"},
		{"an empty one", "", field("idempotency_key", tokenNumbered("uuid", 1), ""), "fail; value $.idempotency_key"},
		{"a nonce in the query", "", []write{kept("").at("/charges?nonce=" + order), played("").at("/charges?nonce=" + another)}, "pass"},
		{"an id that only ends alike", "", field("payment_request_id", tokenNumbered("uuid", 1), tokenNumbered("uuid", 2)), "fail; value $.payment_request_id"},
		{"another customer", "", field("customer", tokenNumbered("uuid", 1), tokenNumbered("uuid", 2)), "fail; value $.customer"},
		{"a JSON-RPC id", "", both(`{"jsonrpc":"2.0","id":1}`, `{"jsonrpc":"2.0","id":7}`), "pass"},
		{"an id among its params", "", both(`{"jsonrpc":"2.0","params":{"id":1}}`, `{"jsonrpc":"2.0","params":{"id":7}}`), "fail; value $.params.id"},
		{"a minted id", "", field("orderId", order, itsTwin), "pass"},
		{"another order's", "", field("orderId", order, another), "fail; type $.orderId"},
		{"the two the other way round", "", field("orderId", itsTwin, order), "fail; type $.orderId"},
		{"one in a text", "", field("note", "order "+order, "order "+itsTwin), "pass"},
		{"one as a key", "", both(`{"`+order+`":1}`, `{"`+itsTwin+`":1}`), "pass"},
		{"one in the URL", "", []write{kept("").at("/charges/" + order), played("").at("/charges/" + itsTwin)}, "pass"},
		{"another in the URL", "", []write{kept("").at("/charges/" + order), played("").at("/charges/" + another)}, "fail; value url"},
		{"a number that one side hides", "", both(`{"n":"`+order+`"}`, `{"n":4000.0}`), "inconclusive; a write's number is hidden on one side"},
		{"a body that was not kept", "", []write{kept("1"), played("none").answered(`"error":"too_large"`)}, "inconclusive; a write's body was not stored"},
		{"a lost answer", "", []write{kept(""), {playback: "lost", read: true}}, "inconclusive; the tap lost production's answer"},
		{"production called too late", "", []write{kept(""), unmatched("")}, "inconclusive; the tap refused a write that production made too"},
		{"production's record is missing", "", []write{played("")}, "inconclusive; the tap's calls have not arrived"},
		{"many reads hide no write", "", append(both("1", "2"), slices.Repeat([]write{{playback: "played", read: true}}, 1001)...), "fail; value $"},
		{"too many writes", "", slices.Repeat(both("1", "1"), 501), "inconclusive; too many writes to compare"},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, options(t, "rules: ["+c.rule+"]"), pair{}.withWrites(c.writes...), mints(121, 9001), mints(122, 9002))
			checkEqual(t, c.want, outcomeOfWrites(r))
		})
	}
}

func TestAShortIDInATextMustBeTheClientsOwn(t *testing.T) {
	prod, test := tokenNumbered("text", 7), tokenNumbered("text", 8)
	for _, c := range []struct {
		client string
		short  bool
		want   string
	}{{"a", false, "pass"}, {"a", true, "fail; value $"}, {"other", true, ""}} {
		w := played(`"` + test + `"`)
		w.alike = fmt.Sprintf(`,"alike":[{"prod":%q,"test":%q,"how":"parts","parts":[["0","%x"]],"short":%t}]`, prod, test, alike.Hash(fmt.Sprintf("%016x", 2), fmt.Sprintf("%016x", 3)), c.short)
		checkEqual(t, c.want, outcomeOfWrites(run(t, parity.Options{}, pair{client: c.client}.withWrites(kept(`"`+prod+`"`), w), mints(2, 3))))
	}
}

func TestAWriteIsAnOrdinaryCause(t *testing.T) {
	wrong := []write{kept(`{"amount":5.00}`), played(`{"amount":50.00}`)}
	all := slices.Concat(pair{}.repeat(60), pair{}.withWrites(wrong...), failing.withWrites(wrong...), pair{client: "b"}.withWrites(kept(""), played("")))
	r := run(t, parity.Options{}, all)
	cause := r.Causes[slices.IndexFunc(r.Causes, func(c parity.Cause) bool { return c.Path != "$" })]
	checkEqual(t, []any{"GET /x", "write:payments POST /charges $.amount", "5.00", "50.00"},
		[]any{cause.Route, cause.Path, string(cause.Examples[0].Prod), string(cause.Examples[0].Test)})
	checkEqual(t, []any{2, 62, 2, 63, 0.5}, []any{r.Results[0].Failing, r.Results[0].Compared, r.Routes[0].Failing, r.Routes[0].Compared, r.PassRate})
	checkEqual(t, true, strings.Contains(r.Warnings[0], `{path: "write:payments POST /charges $.amount", ignore: true}`))

	for _, p := range run(t, parity.Options{Client: "a"}, all).Client.Pairs[:2] {
		checkEqual(t, []any{"fail", cause.ID, 2}, []any{p.Outcome, p.Differences[len(p.Differences)-1].Cause, len(p.Calls)})
	}
	r = run(t, options(t, "rules: [{cause: '"+cause.ID+"', accept: known, until: 2027-03-01}]"), pair{}.withWrites(wrong...))
	checkEqual(t, []any{pass, 1, 1}, []any{r.Verdict, r.Clients.Accepted, r.Accepted[0].Field.Pairs})
	checkEqual(t, pass, run(t, options(t, "max_failing_pairs: 5%"), all).Verdict)

	r = run(t, parity.Options{Suggest: true}, pair{}.withWrites(kept(`{"fee":1.01}`), played(`{"fee":1.02}`)))
	r = run(t, options(t, "rules: ["+r.Suggestions[0].Rule+"]"), pair{}.withWrites(kept(`{"fee":1.01}`), played(`{"fee":1.02}`)))
	checkEqual(t, []any{pass, 1, []string{}}, []any{r.Verdict, r.Rules[0].Pairs, r.Warnings})
}

func TestALostAnswerTakesBackOnlyItsOwnPairsCauses(t *testing.T) {
	lost := write{playback: "lost"}
	broke := pair{test: `"status":500`}
	r := run(t, parity.Options{}, broke.withWrites(kept(""), lost), pair{}.repeat(200))
	checkEqual(t, []any{"pass; the tap lost production's answer", pass, 0.0, 0, []parity.Field{}},
		[]any{outcomeOfWrites(r), r.Verdict, r.Results[0].Delta, r.Routes[0].Failing, r.Forgiven})

	r = run(t, parity.Options{}, broke.withWrites(lost), bodies("100", "120").withWrites(lost), lines(bodies("100", "110")))
	checkEqual(t, []any{"fail; value $; the tap lost production's answer", 1, "value"}, []any{outcomeOfWrites(r), r.Results[0].Failing, r.Results[0].Worst.Kind})
}

func TestPairsThatAreNotComparedStaySo(t *testing.T) {
	r := run(t, options(t, "rules: [{route: GET /ping, ignore: true}]"),
		pair{test: `"error":"shed"`}.withWrites(kept("")), pair{route: "GET /ping"}.withWrites(unmatched("")))
	checkEqual(t, "inconclusive; test shed", outcomeOfWrites(r))
}

func TestGapsInATapsRecordsGiveNoFalseVerdict(t *testing.T) {
	const before, after, later = "2026-12-25T09:59:50Z", "2026-12-25T10:00:30Z", "2026-12-25T10:30:00Z"
	tap := func(time string, recorded, dropped int, final bool) string {
		return tally(time, fmt.Sprintf(`"counts":"calls","playback":true,"process":"tap","seen":%d,"recorded":%d,"dropped":%d,"final":%t`, recorded+dropped, recorded, dropped, final))
	}
	whole := pair{client: "b"}.withWrites(kept(""), played(""))
	missing := slices.Concat(whole, pair{}.withWrites(kept("")), pair{}.repeat(1))
	for _, c := range []struct {
		why     string
		records []string
		tallies []string
		want    string
		run     parity.Verdict
	}{
		{"all arrived", missing, []string{tap(after, 3, 0, true)}, "fail; missing", parity.Fail},
		{"it still runs, and has tallied since", missing, []string{tap(after, 3, 0, false)}, "fail; missing", parity.Fail},
		{"it dropped one", missing, []string{tap(after, 3, 1, true)}, "inconclusive; the tap dropped calls", parity.Inconclusive},
		{"but long after", missing, []string{tap("2026-12-25T10:05:00Z", 3, 0, false), tap(later, 3, 1, true)}, "fail; missing", parity.Fail},
		{"one is on its way", missing, []string{tap(after, 4, 0, true)}, "inconclusive; the tap's calls have not arrived", parity.Inconclusive},
		{"it was killed", missing, []string{tap(before, 0, 0, false)}, "inconclusive; the tap's calls have not arrived", parity.Inconclusive},
		{"and both calls of a pair are gone", slices.Concat(whole, pair{}.repeat(1)), []string{tap(before, 0, 0, false)}, "inconclusive; the tap's calls have not arrived", parity.Inconclusive},
		{"a route that makes no writes", slices.Concat(whole, pair{route: "GET /y"}.repeat(1)), []string{tap(before, 0, 0, false)}, "pass", pass},
		{"no call has arrived", pair{}.repeat(1), []string{tap(after, 2, 0, true)}, "pass", parity.Inconclusive},
		{"a difference is one all the same", pair{}.withWrites(kept("1"), played("2")), []string{tap(after, 2, 9, true)}, "fail; value $", parity.Fail},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, parity.Options{}, c.records, c.tallies)
			checkEqual(t, []any{c.want, c.run}, []any{outcomeOfWrites(r), r.Verdict})
		})
	}
}

func TestATestPathThatPassesOnNoPairIsNamed(t *testing.T) {
	r := run(t, parity.Options{}, pair{}.withWrites(kept("")))
	checkEqual(t, true, strings.Contains(r.Warnings[0], "none of the test path that names a pair"))
}

func TestWritesAreJudgedFromATemporaryFileOrNotAtAll(t *testing.T) {
	long := pair{route: "GET /" + strings.Repeat("x", 100<<10)}.repeat(30)
	wrong := pair{}.withWrites(kept("1"), played("2"))
	t.Setenv("TMPDIR", t.TempDir())
	checkEqual(t, "fail; value $", outcomeOfWrites(run(t, parity.Options{}, wrong[:1], long, wrong[1:])))

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	r := run(t, parity.Options{}, wrong[:1], long, wrong[1:])
	checkEqual(t, []any{"inconclusive", true}, []any{outcomeOfWrites(r), strings.Contains(r.Reason, "set TMPDIR")})
	checkEqual(t, pass, run(t, parity.Options{}, long).Verdict) // with no playback, nothing needs the file
}

func TestABadRuleOnWritesSaysWhy(t *testing.T) {
	for rule, want := range map[string]string{
		"{path: 'write:', ignore: true}":                    "names no write",
		"{path: 'write:payments$.a', ignore: true}":         "names no write",
		"{path: 'write:payments url', tolerance: 1}":        "equal or not",
		"{path: 'write:$.a', exact: true, status: {1: 20}}": "status does not apply",
	} {
		if err := options(t, "rules: ["+rule+"]").Rules[0].Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", rule, err)
		}
	}
}

// lakesOfWrites draws n pairs with their writes, in any order, and a pair that mints an id in them.
func lakesOfWrites(n int) *rapid.Generator[[]string] {
	kinds := []write{kept(`"` + tokenNumbered("word", 1) + `"`), played(`"` + tokenNumbered("word", 2) + `"`), played("2"), unmatched("3"), {playback: "lost"}}
	return rapid.Custom(func(t *rapid.T) []string {
		all := mints(1, 2)
		for range n {
			p := pair{client: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "client"), test: rapid.SampledFrom([]string{okLeg, okLeg, differentLeg}).Draw(t, "answer")}
			all = append(all, p.withWrites(rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 3).Draw(t, "writes")...)...)
		}
		return rapid.Permutation(all).Draw(t, "order")
	})
}

func TestWritesGiveOneConsistentResultInAnyOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		all := lakesOfWrites(6).Draw(t, "lake")
		r := run(t, parity.Options{}, all)
		failing, compared := 0, 0
		for _, c := range r.Results {
			failing, compared = failing+c.Failing, compared+c.Compared
			if (c.Failing > 0) != (len(c.Causes) > 0) {
				t.Fatal("failing pairs and causes disagree:", c)
			}
		}
		if failing != r.Routes[0].Failing || compared != r.Pairs.Compared || compared != r.Routes[0].Compared+1 || r.Pairs.Total != 7 {
			t.Fatal("the counts disagree:", r.Results, r.Routes, r.Pairs)
		}
		slices.Reverse(all)
		if diff := gocmp.Diff(r, run(t, parity.Options{}, all)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestStepsJudgeWritesAsOneMachineDoes(t *testing.T) {
	all, dir := lakesOfWrites(30).Example(1), t.TempDir()
	for i := range 9 { // some are on another machine than the pair that made their id
		all = append(all, pair{client: "minted"}.withWrites(kept(`"`+tokenNumbered("word", 10+i)+`"`), played(`"`+tokenNumbered("word", 20+i)+`"`))...)
		all = append(all, mints(10+i, 20+i)...)
	}
	if err := os.WriteFile(filepath.Join(dir, "records.jsonl"), []byte(strings.Join(all, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	o := parity.Options{Now: time.Date(2026, 12, 25, 10, 1, 0, 0, time.UTC), Command: []string{"darkfork", "parity", dir}}
	want, wantErr := tryRun(o, all)
	got, err := engine{machineOf: lastByte}.run(dir, o)
	if err := cmp.Or(wantErr, err); err != nil {
		t.Fatal(err)
	}
	checkEqual(t, want, got)
	checkEqual(t, []int{3, 2}, []int{got.Clients.Fail, got.Clients.Pass})
}
