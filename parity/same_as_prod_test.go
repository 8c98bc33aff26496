package parity_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

const (
	sameAsProdLeg     = `"error":"same_as_prod"`
	leadsToProduction = "the test URL leads to production: give the new version's own address, or its own Host"
)

func TestOneTestLegThatLedToProductionKeepsARunFromPassing(t *testing.T) {
	const lenient = "{min_pass_rate: 0%, max_missing: 100%, max_failing_pairs: 50%, rules: [{route: GET /ping, ignore: true}]}"
	const replayed = `,"source":"replay"`
	for why, held := range map[string][]string{
		"among agreeing pairs":       slices.Concat(good.clients(200), lines(good, good, pair{test: sameAsProdLeg})),
		"where production failed":    lines(good, good, pair{prod: `"error":"timeout"`, test: sameAsProdLeg}),
		"on an ignored route":        lines(good, pair{route: "GET /ping", test: sameAsProdLeg}),
		"in a replay's second try":   lines(pair{id: "1", more: replayed}, pair{id: "1", test: sameAsProdLeg, more: replayed}),
		"where nothing was compared": lines(pair{test: sameAsProdLeg}),
	} {
		t.Run(why, func(t *testing.T) {
			r := run(t, options(t, lenient), held)
			if r.Verdict != inconclusive || r.Reason != leadsToProduction || r.Clients.Pass > 0 {
				t.Errorf("got %s (%s), with %+v", r.Verdict, r.Reason, r.Clients)
			}

			file := filepath.Join(t.TempDir(), "lake")
			if err := os.WriteFile(file, []byte(strings.Join(held, "\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			r, err := engine{machineOf: lastByte}.run(file, options(t, lenient))
			if err != nil || r.Verdict != inconclusive || r.Reason != leadsToProduction {
				t.Errorf("in steps, got %+v, %v", r, err)
			}
		})
	}
}

func TestALegThatLedToProductionSparesWhatItDoesNotTouch(t *testing.T) {
	for why, other := range map[string]pair{
		"it is the control leg": {more: `,"control":{` + sameAsProdLeg + `}`},
		"it is in another run":  {test: sameAsProdLeg, time: lastWeek},
	} {
		if r := run(t, parity.Options{}, lines(good, other)); r.Verdict != pass || len(r.Warnings) > 0 {
			t.Errorf("%s: got %s (%s), with %q", why, r.Verdict, r.Reason, r.Warnings)
		}
	}
}

func TestEveryFormatSaysThatTheTestURLLeadsToProduction(t *testing.T) {
	unsent := lines(pair{test: sameAsProdLeg})
	for verdict, others := range map[parity.Verdict][]string{inconclusive: good.clients(1), fail: bad.clients(1)} {
		r := run(t, parity.Options{}, unsent, others)
		checkEqual(t, verdict, r.Verdict)
		for _, format := range report.Formats() {
			var out strings.Builder
			if err := report.Write(&out, format, r); err != nil {
				t.Fatal(err)
			}
			if words := strings.Join(strings.Fields(out.String()), " "); !strings.Contains(words, "test URL leads to production: give the new version") {
				t.Errorf("the %s report of a run that is %s does not say so:\n%.2000s", format, verdict, out.String())
			}
		}
	}
}
