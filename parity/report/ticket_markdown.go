package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// ticket shows the worst pair of an explanation first, and then the others.
func (d *document) ticket(r *parity.Result) {
	d.block("# " + ticketTitle(r))
	d.block("## Summary")
	d.block(slices.Concat(
		[]string{bullet("Verdict", string(r.Verdict)+": "+r.Reason)},
		mapSlice(subjectFacts(r), func(f fact) string { return bullet(f.Label, f.Text) }),
		[]string{runBullet(r), bullet("Criterion", "a client fails when "+criterion(r))},
		warningBullets(r))...)
	d.block("To see this again:\n\n" + codeBlock("sh", againCommand(r))) // early, since the end may not fit
	d.table("###", sharedCauseTable(r, bugRows))
	d.causeNotes(r, first(r.Causes, bugRows))
	d.block(traitBullets(first(r.Causes, bugRows))...)
	d.defaults(first(r.Causes, bugRows))

	pairs := r.Explanation().Pairs
	if len(pairs) == 0 {
		d.withoutPairs(r)
	} else {
		d.reproduction(pairs[0])
		d.expectedAndActual(r, pairs[0])
	}
	d.hidden(noteFor(r, everyDifference(r)))

	likely := likelyBullets(first(r.Causes, bugRows))
	if r.Cause == nil {
		likely = slices.Insert(likely, 0, bullet("For this client", clientCause(explainedClient(r))))
	}
	if r.Verdict == parity.Fail || len(pairs) > 0 && len(pairs[0].Calls) > 0 {
		d.block("## Likely cause")
		d.block(cmp.Or(join("\n", likely...), withoutLikelyCause(r)))
	}
	if len(pairs) > 0 {
		d.table("###", expectedAndActual(callDifferenceTable(pairs[0], bugRows)))
		d.table("###", callTable(pairs[0], bugRows))
	}
	d.table("##", causeClientTable(r, markdownRows))
	if len(pairs) > 0 {
		d.otherPairs(r, pairs[1:])
	}
}

func withoutLikelyCause(r *parity.Result) string {
	if slices.ContainsFunc(r.Causes, func(c parity.Cause) bool { return strings.HasPrefix(c.Path, "write:") }) {
		return "The test path does not write to a dependency what production does."
	}
	return "No recorded call to a dependency points to one."
}

func ticketTitle(r *parity.Result) string {
	name := func(text string) string { return code(safeText(text)) }
	differs := func(d *parity.Difference) string {
		return fmt.Sprintf("%s differs on %s", name(fieldLabel(d.Path, d.Kind)), name(d.Route))
	}
	c := explainedClient(r)
	switch {
	case r.Cause != nil:
		cause := explainedCause(r)
		return fmt.Sprintf("%s differs on %s for %s", name(causeLabel(cause.Path, cause.Kind, cause.Statuses)), name(cause.Route), phrase.Count(cause.Clients, "client"))
	case r.Pair != nil:
		p := explainedPair(r)
		if len(p.Differences) > 0 && r.Verdict == parity.Fail {
			worst := &p.Differences[0]
			for i, d := range p.Differences {
				if d.Excuse == "" && max(d.Delta, d.Size) > max(worst.Delta, worst.Size) {
					worst = &p.Differences[i]
				}
			}
			return differs(worst) + " in pair " + name(p.ID)
		}
		return fmt.Sprintf("Pair %s: %s", name(p.ID), r.Verdict)
	case c.Worst != nil && r.Verdict == parity.Fail:
		return differs(c.Worst) + " for client " + name(c.Client)
	}
	return fmt.Sprintf("Client %s: %s", name(c.Client), r.Verdict)
}

// withoutPairs shows what a whole result knows of a subject none of whose pairs were kept.
func (d *document) withoutPairs(r *parity.Result) {
	known := differencesOf(explainedClient(r))
	if r.Cause != nil {
		known = explainedCause(r).Examples
	}
	if len(known) == 0 {
		return
	}
	d.block("## Expected and actual")
	columns := []column{{"Pair", codeStyle, 26}, routeColumn, fieldColumn, numberColumn("Delta"), prodColumn, testColumn}
	d.table("###", expectedAndActual(newValueTable("Differences", known, bugRows, columns, func(d parity.Difference) (parity.Difference, []string) {
		return d, []string{d.ID, d.Route, differenceLabel(d), differenceDelta(r, d)}
	})))
	d.block("The report that this was copied from does not hold these pairs. The command above gives their requests and bodies.")
}

func (d *document) reproduction(p parity.PairDetail) {
	p.Sent = fitting(p.Sent)
	d.block("## How to reproduce")
	d.block("Recorded at " + formatTime(p.Time) + " as pair " + code(safeText(p.ID)) + ":\n\n" + codeBlock("http", cut(request(p.Request), 5*maxTextSize)))
	if p.Request.Body != "" && !slices.ContainsFunc(p.Sent, showsBody) {
		d.block("With the body:\n\n" + codeBlock("", strings.Split(p.Request.Body, "\n")...))
	}
	d.block(mapSlice(sendNotes(p), func(note string) string { return "- " + note })...)
	for _, q := range filter(p.Sent, canSend) {
		d.block("To " + legTitle(q.Leg) + ":\n\n" + codeBlock("sh", strings.Split(curl(q), "\n")...))
	}
	d.table("###", hiddenValueTable(p, bugRows))
}

// fitting shortens the legs' commands so that they leave room for the rest of a document. A body can take
// four times its size in one.
func fitting(sent []parity.LegRequest) (fit []parity.LegRequest) {
	const room, roomForControl = 18_000, 4000
	for _, q := range sent {
		if len(curl(q)) > room {
			q.Inexact = parity.BodyCut
		}
		if len(curl(q)) > room {
			q.Inexact = parity.HeadCut
		}
		if q.Leg != "control" || len(curl(q)) <= roomForControl {
			fit = append(fit, q)
		}
	}
	return fit
}

func (d *document) expectedAndActual(r *parity.Result, p parity.PairDetail) {
	d.block("## Expected and actual")
	d.block(bullet("Expected (production)", answer(p.Prod)), bullet("Actual (test)", answer(p.Test)), bullet("Outcome", outcome(r, p)))
	d.table("###", expectedAndActual(differenceTable(r, p, bugRows)))
	d.bodies("###", p)
}

func (d *document) bodies(level string, p parity.PairDetail) {
	for _, b := range answerBodies(p) {
		d.block(level + " " + b.title + "\n\n" + codeBlock("", b.lines()...))
	}
	if lines := around(p); len(lines) > 0 {
		d.block(level + " " + aroundTitle + "\n\n" + codeBlock("diff", lines...))
	}
}

func (d *document) otherPairs(r *parity.Result, pairs []parity.PairDetail) {
	columns := []column{{"Pair", codeStyle, 26}, {"Request", pathStyle, 30}, {"Answers", proseStyle, 30}, {"Outcome", proseStyle, 30}}
	t := newTable("Other pairs", pairs, bugRows, columns, func(p parity.PairDetail) []string {
		return []string{p.ID, request(p.Request), answers(p), outcome(r, p)}
	})
	t.Total += r.Explanation().PairsCut
	d.table("##", t)
	differing := filter(pairs, func(p parity.PairDetail) bool { return len(p.Differences)+len(p.CallDifferences) > 0 })
	if len(differing) > markdownItems {
		d.block("Shown in full below: " + phrase.Part(markdownItems, len(differing), "other pair") + " that differ.")
	}
	for _, p := range first(differing, markdownItems) {
		d.block("### Pair " + code(safeText(p.ID)))
		for _, t := range pairTables(r, p, markdownRows) {
			d.table("####", expectedAndActual(t))
		}
		if p.Test.Body != "" {
			d.bodies("####", p)
		}
		if r.Client != nil && r.Verdict == parity.Fail && p.Outcome == string(parity.Fail) {
			d.block("For its own ticket:\n\n" + codeBlock("sh", command(r, "--pair", p.ID, "--format", "markdown")))
		}
	}
}

func expectedAndActual(t table) table {
	if i := slices.Index(t.Columns, prodColumn); i >= 0 {
		t.Columns[i].Name, t.Columns[i+1].Name = "Expected (prod)", "Actual (test)"
	}
	return t
}
