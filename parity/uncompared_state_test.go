package parity_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestFailuresOfStateFailNobodyAndSayWhatToDo(t *testing.T) {
	for failure, c := range map[string]struct {
		advice string
		some   parity.Verdict // if a fifth of each client's pairs have it
	}{
		"unknown_session": {"--reads-only=false; several sidecars need minted_store", parity.Pass},
		"forgotten_id":    {"raise max_minted or minted_ttl", parity.Inconclusive},
		"behind":          {"too slow to keep a client's order", parity.Inconclusive},
		"store_down":      {"check the server that minted_store names", parity.Inconclusive},
	} {
		t.Run(failure, func(t *testing.T) {
			failed := pair{test: `"error":"` + failure + `"`}
			r := run(t, parity.Options{}, visit{failed, {}, {}, {}, {}}.by("c", 12))
			checkEqual(t, c.some, r.Verdict)
			checkEqual(t, parity.ClientCounts{Total: 12, Pass: 12}, r.Clients)
			checkEqual(t, []parity.Uncompared{{Reason: "test " + failure, Pairs: 12}}, r.Uncompared)
			checkEqual(t, c.some != parity.Pass, strings.Contains(r.Reason, "12 pairs that never reached the test path"))
			for _, format := range []string{"text", "markdown", "html", "junit", "json"} {
				if text := strings.ReplaceAll(rendered(t, format, r), "&#39;", "'"); !strings.Contains(text, c.advice) {
					t.Errorf("%s lacks %q", format, c.advice)
				}
			}

			// No limit lets a run pass that compared nothing.
			r = run(t, options(t, "{min_pass_rate: 0%, max_missing: 100%}"), failed.clients(12))
			checkEqual(t, parity.Inconclusive, r.Verdict)
			checkEqual(t, parity.ClientCounts{Total: 12, Inconclusive: 12}, r.Clients)
			if !strings.Contains(r.Reason, "was never compared (test "+failure+")") || strings.Contains(r.Reason, "ignore the route") {
				t.Error(r.Reason)
			}
			if !strings.Contains(rendered(t, "csv", r), failure) {
				t.Errorf("the CSV does not say why: %s", r.Results[0].Reason)
			}
		})
	}
}
