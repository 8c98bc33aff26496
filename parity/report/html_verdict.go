package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// A hiddenAmount is one kind of thing that the verdict does not count or the page cannot show.
type hiddenAmount struct {
	Text string
	Part string // the id of the part of the page that lists them, if there is one
}

// partID is the id in the page of the table with this title.
func partID(title string) string {
	return "part-" + strings.Join(strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
}

// hiddenAmounts says how much was hidden, and by what. A difference is one field in one pair.
func hiddenAmounts(r *parity.Result) []hiddenAmount {
	var all []hiddenAmount
	add := func(n int, noun, by string, listed table) {
		if n > 0 {
			all = append(all, hiddenAmount{phrase.Count(n, noun) + " " + by, partID(listed.Title)})
		}
	}
	differences := func(fields []parity.Field) (n int) {
		for _, f := range fields {
			n += f.Pairs
		}
		return n
	}
	var byRules, leftOut, accepted int
	for _, e := range r.Rules {
		switch {
		case slices.ContainsFunc(r.Accepted, func(a parity.Accepted) bool { return a.Rule == e.Rule }):
			accepted += e.Pairs
		case e.WholePairs:
			leftOut += e.Pairs
		default:
			byRules += max(e.Pairs, differences(e.Hid)) // Hid has only the commonest fields
		}
	}
	excused := excusedTables(r, 0)
	add(byRules, "difference", "by rules", ruleTable(r, 0))
	add(leftOut, "whole pair", "by rules", ruleTable(r, 0))
	add(differences(r.Noise), "difference", "as noise", excused[1])
	add(differences(r.WithinThreshold), "difference", "within the threshold", excused[0])
	add(differences(r.Forgiven), "difference", "forgiven", excused[2])
	add(accepted, "difference", "accepted", acceptedTable(r, 0))

	redacted := filter(r.Causes, func(c parity.Cause) bool {
		return slices.ContainsFunc(c.Examples, func(d parity.Difference) bool {
			return payload.HasToken(string(d.Prod)) || payload.HasToken(string(d.Test))
		})
	})
	if len(redacted) > 0 {
		all = append(all, hiddenAmount{fmt.Sprintf("the values of %s by redaction", phrase.Count(len(redacted), "cause")), "hidden-values"})
	}
	return all
}

// anomalyOfRun says how the pass rate fell, if it is this run that is an anomaly.
func anomalyOfRun(r *parity.Result) string {
	for _, a := range anomalies(r, last(upToThisRun(r), 1)) {
		return a.Drop
	}
	return ""
}
