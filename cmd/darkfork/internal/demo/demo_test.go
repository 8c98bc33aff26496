package demo

import (
	"reflect"
	"slices"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

func TestTheReportFindsExactlyThePlantedBugs(t *testing.T) {
	// Who is hurt follows from the accounts alone, not from either service.
	bugs := map[string]func(account) bool{
		"$.holdings[*].shares": func(a account) bool {
			return slices.ContainsFunc(a.positions, func(p position) bool { return p.fund.split != 1 })
		},
		"$.cash":        func(a account) bool { return a.currency != "USD" },
		"$.holdings[*]": func(a account) bool { return len(a.positions) > 10 },
		"$":             func(a account) bool { return len(a.positions) == 0 },
	}
	redactor, err := redact.New(redact.Options{Key: []byte(key)})
	if err != nil {
		t.Fatal(err)
	}
	want, reach := map[string]parity.Verdict{}, map[string]int{}
	for _, a := range newBook() {
		want[redactor.Client(a.id)] = parity.Pass
		for field, hits := range bugs {
			if hits(a) {
				want[redactor.Client(a.id)] = parity.Fail
				reach[field]++
			}
		}
	}

	result, err := Run(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Results) != clients || len(want) != clients {
		t.Fatalf("%d clients have a verdict", len(result.Results))
	}
	harmless := 0
	for _, r := range result.Results {
		if r.Verdict != want[r.Client] {
			t.Errorf("%s: got %s, want %s", r.Client, r.Verdict, want[r.Client])
		}
		if r.Verdict == parity.Pass && r.Delta > 0 {
			harmless++
		}
	}
	found := map[string]int{}
	for _, cause := range result.Causes {
		found[cause.Path] = cause.Clients
	}
	if len(reach) != len(bugs) || !reflect.DeepEqual(found, reach) || harmless == 0 {
		t.Errorf("the causes are %v, want %v; %d clients saw the harmless difference", found, reach, harmless)
	}
}
