package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// worstVerdict returns the worst verdict among parts, and the reasons of the parts that have it. With no parts,
// the verdict is inconclusive.
func worstVerdict(parts []finding) (verdict parity.Verdict, reasons []string) {
	for _, verdict := range []parity.Verdict{parity.Fail, parity.Inconclusive, parity.Pass} {
		if slices.ContainsFunc(parts, func(f finding) bool { return f.verdict == verdict }) {
			for _, f := range parts {
				if f.verdict == verdict && f.reason != "" {
					reasons = append(reasons, f.reason)
				}
			}
			return verdict, reasons
		}
	}
	return parity.Inconclusive, nil
}

// setTableVerdict sets a table's verdict and reason from its checks and its error.
func setTableVerdict(t *parity.Table) {
	var parts []finding
	for _, c := range t.Checks {
		if c.Name != "counts" || t.KeyCounts == nil || t.Keys == 0 { // if keys were compared, the content check says the same in more detail
			parts = append(parts, finding{c.Verdict, c.Reason})
		}
	}
	if t.Error != "" {
		parts = append(parts, finding{parity.Inconclusive, t.Error})
	}
	verdict, reasons := worstVerdict(parts)
	t.Verdict, t.Reason = verdict, strings.Join(reasons, "; ")
}

const maxNamesInReason = 3

// forgivenKeys ends the sentence of a run that passes with what it took for that, if anything.
func forgivenKeys(tables []parity.Table) string {
	var tolerated, unmatched int
	for _, t := range tables {
		if t.KeyCounts != nil {
			tolerated += t.Tolerated
			unmatched += t.Keys - t.Matching
		}
	}
	var parts []string
	if tolerated > 0 {
		parts = append(parts, "a tolerance forgave "+phrase.Count(tolerated, "key"))
	}
	if unmatched > 0 {
		parts = append(parts, "a threshold forgave "+phrase.Count(unmatched, "key"))
	}
	if parts == nil {
		return ""
	}
	return ", but " + strings.Join(parts, " and ")
}

// setRunVerdict sets a run's verdict and reason from its jobs, or from its tables if it ran no jobs.
func setRunVerdict(r *parity.Tables) {
	noun := "table"
	var parts []finding
	var soleReason string // used if there is just one part
	for _, t := range r.Tables {
		parts = append(parts, finding{t.Verdict, t.Name})
		soleReason = t.Name + ": " + t.Reason
	}
	if r.Jobs != nil {
		noun, parts = "job", nil
		for _, job := range r.Jobs {
			parts = append(parts, finding{job.Verdict, job.Name})
			soleReason = job.Name + ": " + job.Reason
		}
	}
	verdict, names := worstVerdict(parts)
	r.Verdict = verdict
	switch {
	case len(parts) == 0:
		r.Reason = "nothing was run"
	case len(parts) == 1:
		r.Reason = soleReason
	case verdict == parity.Pass:
		r.Reason = "all " + phrase.Count(len(parts), noun) + " pass" + forgivenKeys(r.Tables)
	default:
		verbs := map[parity.Verdict][2]string{parity.Fail: {"fails", "fail"}, parity.Inconclusive: {"is inconclusive", "are inconclusive"}}
		r.Reason = fmt.Sprintf("%d of %s %s: %s", len(names), phrase.Count(len(parts), noun), verbs[verdict][min(len(names)-1, 1)],
			strings.Join(names[:min(len(names), maxNamesInReason)], ", "))
		if len(names) > maxNamesInReason {
			r.Reason += " and more"
		}
	}
	var notes []string
	if r.Sample > 0 {
		notes = append(notes, "a "+phrase.Limit(r.Sample)+" sample of keys")
	}
	if len(r.Skipped) > 0 {
		notes = append(notes, phrase.Count(len(r.Skipped), noun)+" skipped")
	}
	if r.Partial {
		r.Reason += " (a partial run: " + strings.Join(notes, ", ") + ")"
	} else if notes != nil {
		r.Reason += " (" + notes[0] + ")"
	}
}
