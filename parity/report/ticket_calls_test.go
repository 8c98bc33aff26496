package report_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestTheTicketOfAWriteShowsWhatWasWritten(t *testing.T) {
	const rule = `{path: "write:payments POST /charges/{id} $.amount", ignore: true}`
	r := scoreBodies(t, parity.Options{Pair: "p0"}, [2]string{`{"total":1.5}`, `{"total":3}`})
	r.Causes[0].Path, r.Warnings = "write:payments POST /charges/{id} $.amount", []string{"give its path a rule, as in " + rule}
	r.Pair.Pairs[0].Calls = []parity.Call{{Leg: "test", Service: "payments", Request: parity.Request{Method: "POST", URL: "/charges/7", Body: `{"amount":30}`}}}
	got := render(t, "markdown", r)
	for _, want := range []string{"as in `" + rule + "`\n", "| `{\"amount\":30}` |", "does not write to a dependency what production does"} {
		if !strings.Contains(got, want) {
			t.Errorf("the ticket lacks %q:\n%s", want, got)
		}
	}
}

func TestAPairsTicketIsNamedForItsLargestDifference(t *testing.T) {
	r := scoreBodies(t, parity.Options{Pair: "p0"}, [2]string{`{"cash":1.5,"total":1.5}`, `{"cash":18,"total":150}`})
	checkSays(t, "markdown", r, "# $.total differs")
}

func TestALongReorderedArrayIsPutInWords(t *testing.T) {
	long := strings.Repeat(`{"id":2,"open":true},`, 20)
	r := scoreBodies(t, parity.Options{Pair: "p0", Rules: []parity.Rule{{Path: "$", Unordered: true}}}, [2]string{`[` + long + `{"id":1}]`, `[{"id":1},` + strings.TrimSuffix(long, ",") + `]`})
	checkSays(t, "markdown", r, "| (elements) | (elements in another order) |")
}
