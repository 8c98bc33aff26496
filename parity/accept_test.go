package parity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/darkfork/darkfork/parity"
)

func acceptRule(cause string) string {
	return fmt.Sprintf("rules: [{cause: %s, accept: fees round per lot, until: 2027-03-01}]", cause)
}

func TestAnAcceptedCauseFailsNobodyAndStaysInTheResult(t *testing.T) {
	all := [][]string{
		bodies(`{"fee":10,"cash":100}`, `{"fee":20,"cash":102}`).clients(30),
		bodies(`{"fee":10,"cash":100}`, `{"fee":20,"cash":110}`).clients(1),
		bodies(`{"fee":10,"cash":100}`, `{"fee":10,"cash":100}`).clients(169),
	}
	before := run(t, parity.Options{}, all...)
	fee := before.Causes[0].ID

	o := options(t, acceptRule(fee))
	r := run(t, o, all...)
	checkEqual(t, []any{fail, pass, parity.ClientCounts{Total: 200, Pass: 199, Fail: 1, Accepted: 30}, "value $.cash"}, []any{before.Verdict, r.Verdict, r.Clients, causesIn(r)})
	a := r.Accepted[0]
	checkEqual(t, []any{1, fee, "fees round per lot", "2027-03-01", 31, "$.fee", "20"}, []any{a.Rule, a.Cause, a.Reason, a.Until, a.Clients, a.Field.Path, string(a.Field.Example.Test)})
	failing, accepted := r.Results[0], r.Results[1]
	checkEqual(t, []any{0.1, "$.cash", pass, 0.02, "$.cash", []string{fee}, "accepted: " + fee + " (fees round per lot)"},
		[]any{failing.Delta, failing.Worst.Path, accepted.Verdict, accepted.Delta, accepted.Worst.Path, accepted.Accepted, accepted.Reason})
	checkEqual(t, "99.5% of clients pass; 99% must; 30 clients would fail but for accepted causes", r.Reason)

	o.Client = accepted.Client
	differences := run(t, o, all...).Client.Pairs[0].Differences
	checkEqual(t, "rule 1 (accept of "+fee+")", differences[len(differences)-1].Excuse)

	o.Client, o.Now = "", time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	r = run(t, o, all...)
	checkEqual(t, []any{before.Clients, []parity.Accepted{}}, []any{r.Clients, r.Accepted})
	checkEqual(t, "rule 1 accepted the cause "+fee+" (fees round per lot). It ended on 2027-03-01, so its cause counts again: fix the cause, or give a later date", r.Warnings[0])
}

func TestAcceptingACauseExcusesNoOther(t *testing.T) {
	many := func(n int, value string) string {
		var members []string
		for i := range n {
			members = append(members, fmt.Sprintf(`"f%c%c":%s`, 'a'+i/26, 'a'+i%26, value))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for _, c := range []struct {
		why          string
		known, other pair
	}{
		{"another status", pair{test: `"status":404`}, pair{test: `"status":500`}},
		{"another kind", bodies(`{"a":1}`, `{"a":2}`), bodies(`{"a":1}`, `{}`)},
		{"another route", pair{test: differentLeg}, pair{route: "GET /y", test: differentLeg}},
		{"a value among reordered elements", bodies(`[{"s":"A","v":1},{"s":"B","v":20}]`, `[{"s":"B","v":20},{"s":"A","v":1}]`),
			bodies(`[{"s":"A","v":1},{"s":"B","v":20}]`, `[{"s":"B","v":30},{"s":"A","v":1}]`)},
		{"more causes than are kept", bodies(many(1, "1"), many(1, "2")), bodies(many(100, "1"), many(100, "2"))},
	} {
		for _, score := range []string{"worst", "mean"} {
			o := options(t, acceptRule(run(t, parity.Options{}, lines(c.known)).Causes[0].ID))
			o.Score = score
			if known, other := run(t, o, lines(c.known)).Verdict, run(t, o, lines(c.other)).Verdict; known != pass || other != fail {
				t.Errorf("%s, by the %s: the accepted cause gets %s, and the other %s", c.why, score, known, other)
			}
		}
	}
}

func TestAcceptingAnotherSuccessPointsToTheStatusRule(t *testing.T) {
	created := lines(pair{test: `"status":201,"json":2`})
	cause := run(t, parity.Options{}, created).Causes[0].ID
	warning := run(t, options(t, acceptRule(cause)), created).Warnings[0]
	_, rule, _ := strings.Cut(warning, "replace rule 1 with ")
	checkEqual(t, "value $", causesIn(run(t, options(t, "rules: ["+rule+"]"), created)))
}

func TestAnAcceptRuleIsChecked(t *testing.T) {
	for rule, want := range map[string]string{
		`{cause: 218aee41, accept: known}`:                                  `until "" is not a date`,
		`{cause: 218aee41, accept: known, until: 1 March}`:                  `until "1 March" is not a date`,
		`{cause: 218aee41, until: 2027-03-01}`:                              "add a reason",
		`{accept: known, until: 2027-03-01}`:                                "is not a cause's id",
		`{cause: 218aee4, accept: known, until: 2027-03-01}`:                "is not a cause's id",
		`{cause: 218aee41, accept: known, until: 2027-03-01, ignore: true}`: "a rule of their own",
	} {
		if _, err := tryRun(options(t, "rules: ["+rule+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
	for _, id := range []string{"00123456", "12345678", "218e4100"} { // YAML takes these for numbers
		r := run(t, options(t, acceptRule(id)), lines(pair{}))
		checkEqual(t, []string{"no client has the accepted cause " + id + ": remove rule 1, or check the id"}, r.Warnings)
	}
}
