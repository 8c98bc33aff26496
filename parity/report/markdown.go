package report

import (
	"io"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity"
)

const (
	markdownRows  = 10
	markdownRuns  = 6
	markdownItems = 5 // clients, warnings, or pairs shown in full
	bugRows       = 25
)

func writeMarkdown(w io.Writer, r *parity.Result) error {
	var d document
	if r.Explanation() != nil {
		d.ticket(r)
	} else {
		d.summary(r)
	}
	return d.writeTo(w)
}

func (d *document) summary(r *parity.Result) {
	d.block("## Parity " + join(" ", strings.ToUpper(string(r.Verdict)), escapeProse(passScope(r))) + ": " + escapeProse(r.Reason))
	var facts []string
	if r.Run != "" {
		facts = []string{
			runBullet(r),
			bullet("Clients", clientCounts(r.Clients)+"; one fails when "+criterion(r)),
			bullet("Pairs", pairCounts(r.Pairs)),
			bullet("Coverage", coverage(r)),
			bullet("Pass rate", passRates(r, markdownRuns)),
			bullet("Changes", verdictChanges(r.Changes)),
		}
	}
	for _, line := range endWithPart(first(acceptedCauses(r), markdownItems), len(r.Accepted), "cause") {
		facts = append(facts, bullet("Accepted", line))
	}
	drops := first(anomalies(r, last(upToThisRun(r), markdownRuns)), 2)
	for _, line := range endWithPart(mapSlice(drops, anomaly.summary), countAnomalies(r), "anomalous run") {
		facts = append(facts, bullet("Anomaly", line))
	}
	d.block(append(facts, append([]string{bullet("Not compared", notCompared(r))}, warningBullets(r)...)...)...)

	t, causes := causeTable(r, markdownRows, markdownItems)
	d.table("###", t)
	d.causeNotes(r, causes)
	d.block(traitBullets(causes)...)
	d.block(likelyBullets(causes)...)
	d.defaults(causes)
	if r.Verdict == parity.Fail && len(r.Causes) > 0 {
		d.block("For a ticket on the first cause:\n\n" + codeBlock("sh", command(r, "--cause", r.Causes[0].ID, "--format", "markdown")))
	}
	folded := append([]table{worstTable(r, markdownItems)}, appendix(r, markdownRows)...)
	d.hidden(noteFor(r, slices.Values(append(shownIn(folded), likelyDifferences(causes, drops)...))))
	for _, t := range folded {
		if len(t.Rows) > 0 {
			// A code span escapes nothing within <summary>, so a title that needs one goes in the body.
			title, inside := escapeProse(t.heading()), ""
			if strings.Contains(title, "`") {
				title, inside = "More", "#### "+title+"\n\n"
			}
			d.block("<details><summary>" + title + "</summary>\n\n" + inside + markdownTable(t) + "\n\n</details>")
		}
	}
}

func (d *document) causeNotes(r *parity.Result, causes []parity.Cause) {
	d.block(append(mapSlice(bugNotes(r, causes), func(text string) string { return bullet("Bug", text) }),
		mapSlice(patternNotes(causes), func(n causeNote) string { return bullet("Pattern of "+n.label(), n.text) })...)...)
}

func (d *document) defaults(causes []parity.Cause) {
	for _, c := range withDefault(causes) {
		d.block(code(safeText(c.ID)) + " " + escapeProse(defaultAdvice(c.Default)) + "\n\n" + codeBlock("yaml", defaultConfig(c.Default)...))
	}
}

func runBullet(r *parity.Result) string {
	return bullet("Run", safeText(r.Run)+" ("+runOrigin(r)+")")
}

func warningBullets(r *parity.Result) []string {
	return mapSlice(endWithPart(first(r.Warnings, markdownItems), len(r.Warnings), "warning"), func(warning string) string { return bullet("Warning", warning) })
}

func likelyBullets(causes []parity.Cause) []string {
	return mapSlice(causes, func(c parity.Cause) string {
		return bullet("Likely cause of "+code(safeText(c.ID)), likelyCause(c.LikelyCause))
	})
}
