// Eight weeks of traffic take minutes under the race detector.
//go:build !race

package demo

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// affected says which accounts each cause should affect. It looks only at the accounts, so it is
// independent of both services.
func affected(week int) map[string]func(account) bool {
	holds := func(a account, symbol string) bool {
		return slices.ContainsFunc(a.positions, func(p position) bool { return p.fund.symbol == symbol })
	}
	// A 500 hides the portfolio's other bugs.
	served := func(a account) bool { return len(a.positions) > 0 }
	return map[string]func(account) bool{
		"order $.holdings":              func(a account) bool { return week < 2 && a.customOrder && served(a) },
		"value $.feeRate":               func(a account) bool { return week < 3 && a.premium && served(a) },
		"missing $.statement.costBasis": func(a account) bool { return week < 4 && a.transferredIn },
		"type $.risk":                   func(a account) bool { return week < 7 && a.advised && served(a) },
		"value $.statement.dividends":   func(a account) bool { return week < 8 && a.reinvests },
		"value $.holdings[*].shares":    func(a account) bool { return holds(a, splitFund.symbol) },
		"value $.cash":                  func(a account) bool { return a.currency != "USD" },
		"missing $.holdings[*]":         func(a account) bool { return len(a.positions) > 10 },
		"missing $.pending":             func(a account) bool { return week%2 == 0 && a.transferring },
		"status $":                      func(a account) bool { return !served(a) },
		"value $.total":                 func(a account) bool { return week == BrokenWeek && holds(a, brokenFund) },
		"value $.holdings[*].value":     func(a account) bool { return week == BrokenWeek && holds(a, brokenFund) },
	}
}

// checkWeek checks a week's verdicts and causes, and returns the planted causes, those with the
// most clients first.
func checkWeek(t *testing.T, week int, result *parity.Result) []string {
	t.Helper()
	redactor, err := redact.New(redact.Options{Key: []byte(key)})
	if err != nil {
		t.Fatal(err)
	}
	want, affectedClients := map[string]parity.Verdict{}, map[string]int{}
	for _, a := range newAccounts() {
		want[redactor.Client(a.id)] = parity.Pass
		for cause, hits := range affected(week) {
			if hits(a) {
				want[redactor.Client(a.id)] = parity.Fail
				affectedClients[cause]++
			}
		}
	}
	got, found := map[string]parity.Verdict{}, map[string]int{}
	for _, r := range result.Results {
		got[r.Client] = r.Verdict
	}
	for _, c := range result.Causes {
		found[c.Kind+" "+c.Path] = c.Clients
		if e := c.Examples[0]; payload.HasToken(string(e.Prod) + string(e.Test)) {
			t.Errorf("week %d: the example of %s is hidden: %s → %s", week, c.Path, e.Prod, e.Test)
		}
		if blamed := c.LikelyCause != nil; blamed != (c.Path == "$.total" || c.Path == "$.holdings[*].value") {
			t.Errorf("week %d: %s has the likely cause %+v", week, c.Path, c.LikelyCause)
		}
	}
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(found, affectedClients) {
		t.Errorf("week %d: the causes are %v, want %v; the clients are %+v", week, found, affectedClients, result.Clients)
	}
	return slices.SortedFunc(maps.Keys(affectedClients), func(a, b string) int { return cmp.Compare(affectedClients[b], affectedClients[a]) })
}

func checkCheckout(t *testing.T, c *Checkout) {
	t.Helper()
	const bulk = shoppers / bulkEvery
	if c.Charges != shoppers || c.PaidOnProd != shoppers || c.PaidOnTest != shoppers || c.Clients.Pass != shoppers-bulk || c.Clients.Fail != bulk {
		t.Errorf("%d charges for %d and %d paid orders; the clients are %+v", c.Charges, c.PaidOnProd, c.PaidOnTest, c.Clients)
	}
	if len(c.Causes) != 1 || !strings.HasSuffix(c.Causes[0].Path, "amount") || c.Pairs.Compared != shoppers*len(checkoutSteps) {
		t.Errorf("the checkout's causes are %+v, and its pairs %+v", c.Causes, c.Pairs)
	}
}

func TestTheReportFindsWhatWasPlanted(t *testing.T) {
	dir := t.TempDir()
	result, checkout, err := Run(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	checkCheckout(t, checkout)
	for i, planted := range checkWeek(t, Weeks, result) {
		if c := result.Causes[i]; c.Kind+" "+c.Path != planted {
			t.Errorf("cause %d is %s %s, want %s", i+1, c.Kind, c.Path, planted)
		}
	}
	if c := result.Changes; len(result.Trend) != Weeks || len(result.Warnings) > 0 || c.NewlyFixed == 0 || c.Flaky == 0 || c.NewlyFailing > 0 {
		t.Errorf("%d runs, warnings %q, changes %+v", len(result.Trend), result.Warnings, c)
	}
	if len(result.Noise) != 1 || result.Rules[0].Pairs == 0 || len(result.WithinThreshold) != 1 {
		t.Errorf("noise %+v, rules %+v, within the threshold %+v", result.Noise, result.Rules, result.WithinThreshold)
	}

	for i, point := range result.Trend {
		if point.Anomaly != (i+1 == BrokenWeek) || point.Anomaly && len(point.NewCauses) != 2 {
			t.Errorf("%+v", point)
		}
		for _, c := range point.NewCauses {
			if l := c.LikelyCause; l == nil || l.Service != "pricing" || l.Part != "answer" || l.Path != "$.prices[*]" || l.Passing > 0 || string(l.Test) != "12844" {
				t.Errorf("%s has the likely cause %+v", c.Path, l)
			}
		}
	}

	l, err := lake.Open(filepath.Join(dir, "lake"))
	if err != nil {
		t.Fatal(err)
	}
	for _, week := range []int{1, BrokenWeek} {
		result, err := parity.Run(t.Context(), l, parity.Options{Run: RunName(week), Rules: []parity.Rule{{Path: "$.meta.servedAt", Ignore: true}}})
		if err != nil {
			t.Fatal(err)
		}
		checkWeek(t, week, result)
	}
}
