package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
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
	if r.Client != nil {
		d.bugReport(r)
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
	for _, line := range first(acceptedCauses(r), markdownItems) {
		facts = append(facts, bullet("Accepted", line))
	}
	drops := first(anomalies(r, last(upToThisRun(r), markdownRuns)), 2)
	for _, a := range drops {
		facts = append(facts, bullet("Anomaly", a.summary()))
	}
	d.block(append(facts, append([]string{bullet("Not compared", notCompared(r))}, warningBullets(r)...)...)...)

	d.table("###", causeTable(r, markdownRows))
	d.block(likelyBullets(first(r.Causes, markdownRows))...)
	d.defaults(first(r.Causes, markdownRows))
	folded := append([]table{worstTable(r, markdownItems)}, appendix(r, markdownRows)...)
	d.hidden(noteFor(r, slices.Values(append(shownIn(folded), likelyDifferences(first(r.Causes, markdownRows), drops)...))))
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

func (d *document) defaults(causes []parity.Cause) {
	for _, c := range withDefault(causes) {
		d.block(code(safeText(c.ID)) + " " + escapeProse(defaultAdvice(c.Default)) + "\n\n" + codeBlock("yaml", defaultConfig(c.Default)...))
	}
}

func runBullet(r *parity.Result) string {
	return bullet("Run", safeText(r.Run)+" ("+runOrigin(r)+")")
}

func warningBullets(r *parity.Result) []string {
	lines := mapSlice(first(r.Warnings, markdownItems), func(warning string) string { return bullet("Warning", warning) })
	if rest := len(r.Warnings) - len(lines); rest > 0 {
		lines = append(lines, "- and "+phrase.Count(rest, "other warning"))
	}
	return lines
}

func likelyBullets(causes []parity.Cause) []string {
	return mapSlice(causes, func(c parity.Cause) string {
		return bullet("Likely cause of "+code(safeText(c.ID)), likelyCause(c.LikelyCause))
	})
}

// bugReport shows the client's worst pair first, and then the others.
func (d *document) bugReport(r *parity.Result) {
	c := explainedClient(r)
	title := fmt.Sprintf("Client %s: %s", code(safeText(c.Client)), r.Verdict)
	if w := c.Worst; w != nil && r.Verdict == parity.Fail {
		title = fmt.Sprintf("%s differs on %s for client %s", code(safeText(fieldLabel(w.Path, w.Kind))), code(safeText(w.Route)), code(safeText(c.Client)))
	}
	d.block("# " + title)
	d.block("## Summary")
	d.block(append([]string{
		bullet("Verdict", string(r.Verdict)+": "+r.Reason),
		bullet("Pairs", clientStatus(c)),
		bullet("Token", c.Token),
		runBullet(r),
		bullet("Criterion", "a client fails when "+criterion(r)),
	}, warningBullets(r)...)...)
	d.table("###", sharedCauseTable(r, bugRows))
	d.defaults(first(r.Causes, bugRows))

	pairs := r.Client.Pairs
	if len(pairs) > 0 {
		d.block("## How to reproduce")
		d.block("Send this request to production and to the test path. It is shown as stored: put real values in place of any `[kind:…]` tokens.")
		d.pair(pairs[0])
		d.block("## Expected and actual")
		d.block(bullet("Expected (production)", answer(pairs[0].Prod)), bullet("Actual (test)", answer(pairs[0].Test)), bullet("Outcome", outcome(r, pairs[0])))
		d.table("###", expectedAndActual(differenceTable(r, pairs[0], bugRows)))
		d.hidden(noteFor(r, everyDifference(r)))

		likely := join("\n", append([]string{bullet("For this client", clientCause(c))}, likelyBullets(first(r.Causes, markdownRows))...)...)
		if r.Verdict == parity.Fail || len(pairs[0].Calls) > 0 {
			d.block("## Likely cause")
			d.block(cmp.Or(likely, "No recorded call to a dependency points to one."))
		}
		d.table("###", expectedAndActual(callDifferenceTable(pairs[0], bugRows)))
		d.table("###", callTable(pairs[0], bugRows))
		d.otherPairs(r, pairs[1:])
	}
	d.block("To see this again:\n\n" + codeBlock("sh", explainCommand(r)+" "+shellWord(cmp.Or(c.Token, c.Client))))
}

func (d *document) pair(p parity.PairDetail) {
	d.block(codeBlock("http", cut(request(p.Request), 5*maxTextSize)))
	if p.Request.Body != "" {
		d.block("With the body:\n\n" + codeBlock("", strings.Split(p.Request.Body, "\n")...))
	}
	d.block("Recorded at " + formatTime(p.Time) + " as pair " + code(safeText(p.ID)) + ".")
}

func (d *document) otherPairs(r *parity.Result, pairs []parity.PairDetail) {
	columns := []column{{"Pair", codeStyle, 26}, {"Request", pathStyle, 30}, {"Answers", proseStyle, 30}, {"Outcome", proseStyle, 30}}
	t := newTable("Other pairs", pairs, bugRows, columns, func(p parity.PairDetail) []string {
		return []string{p.ID, request(p.Request), answers(p), outcome(r, p)}
	})
	t.Total += r.Client.PairsCut
	d.table("##", t)
	differing := filter(pairs, func(p parity.PairDetail) bool { return len(p.Differences)+len(p.CallDifferences) > 0 })
	for _, p := range first(differing, markdownItems) {
		d.block("### Pair " + code(safeText(p.ID)))
		for _, t := range pairTables(r, p, markdownRows) {
			d.table("####", expectedAndActual(t))
		}
	}
}

func expectedAndActual(t table) table {
	if i := slices.Index(t.Columns, prodColumn); i >= 0 {
		t.Columns[i].Name, t.Columns[i+1].Name = "Expected (prod)", "Actual (test)"
	}
	return t
}
