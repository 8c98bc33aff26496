package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// explainedClient returns the client of a result that has an Explanation.
func explainedClient(r *parity.Result) parity.ClientResult {
	if len(r.Results) == 0 {
		return parity.ClientResult{Verdict: r.Verdict}
	}
	return r.Results[0]
}

func formatTime(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func request(q parity.Request) string { return inert(q.Method + " " + q.URL) }

func answer(a parity.Answer) string {
	text := inert(cmp.Or(a.Error, a.Outcome))
	if text == "" {
		text = strconv.Itoa(a.Status)
	}
	if a.MS > 0 {
		text += " in " + milliseconds(a.MS) + " ms"
	}
	return text
}

func answers(p parity.PairDetail) string {
	return "prod " + answer(p.Prod) + ", test " + answer(p.Test)
}

func outcome(r *parity.Result, p parity.PairDetail) string {
	if size := pairDelta(r, p); p.Delta > 0 && p.Reason == "" && size != "" {
		return inert(p.Outcome) + ", delta " + size
	}
	return inert(join(": ", p.Outcome, ruleInWords(r, p.Reason)))
}

// shownOf says how many of a list are shown, if there are others.
func shownOf(shown, others int, noun string) string {
	if others == 0 {
		return ""
	}
	return "Shown: " + phrase.Part(shown, shown+others, noun) + "."
}

func shownPairs(shown, others int) string { return shownOf(shown, others, "pair") }

func sharedCauseTable(r *parity.Result, limit int) table {
	columns := []column{causeColumn, numberColumn("Clients"), kindColumn, fieldColumn, routeColumn}
	t := newTable("Causes, and the clients that share each", r.Causes, limit, columns, func(c parity.Cause) []string {
		return []string{causeID(c, r.Run), phrase.Number(c.Clients), c.Kind, causeLabel(c.Path, c.Kind, c.Statuses), c.Route}
	})
	if r.Client != nil { // the run may list only some of its causes
		t.Total = max(t.Total, len(explainedClient(r).Causes))
	}
	return t
}

func exampleTable(r *parity.Result, c parity.Cause) table {
	columns := []column{clientColumn, {"Pair", codeStyle, 26}, fieldColumn, numberColumn("Delta"), prodColumn, testColumn}
	return newValueTable(withPart("Examples", len(c.Examples), c.Clients, "client"), c.Examples, len(c.Examples), columns, func(d parity.Difference) (parity.Difference, []string) {
		return d, []string{d.Client, d.ID, differenceLabel(d), differenceDelta(r, d)}
	})
}

func differenceTable(r *parity.Result, p parity.PairDetail, limit int) table {
	columns := []column{fieldColumn, kindColumn, numberColumn("Delta"), prodColumn, testColumn, {"Cause or excuse", proseStyle, sentenceWidth}}
	t := newValueTable("Differences", p.Differences, limit, columns, func(d parity.Difference) (parity.Difference, []string) {
		return d, []string{fieldLabel(d.Path, d.Kind), d.Kind, differenceDelta(r, d), cmp.Or(excuse(d), d.Cause)}
	})
	t.Total += p.DifferencesCut
	return t
}

func callTable(p parity.PairDetail, limit int) table {
	columns := []column{{"Leg", proseStyle, 20}, {"Service", codeStyle, 20}, {"Request", pathStyle, 30}, {"Answer", proseStyle, 30}}
	if slices.ContainsFunc(first(p.Calls, limit), func(c parity.Call) bool { return c.Request.Body != "" }) {
		columns = append(columns, column{"Request's body", codeStyle, 40})
	}
	return newTable("Calls", p.Calls, limit, columns, func(c parity.Call) []string {
		return []string{c.Leg, c.Service, request(c.Request), answer(c.Answer), c.Request.Body}[:len(columns)]
	})
}

const usualNote = "usual, so unlikely to be the cause"

func callDifferenceTable(p parity.PairDetail, limit int) table {
	columns := []column{{"Difference", proseStyle, 40}, prodColumn, testColumn}
	return newValueTable("Differences between the calls", p.CallDifferences, limit, columns, func(d parity.CallDifference) (parity.Difference, []string) {
		text := callChange(d)
		if d.Usual {
			text += " (" + usualNote + ")"
		}
		return parity.Difference{Values: d.Values}, []string{text}
	}).withCut(p.CallDifferencesCut)
}

func pairTables(r *parity.Result, p parity.PairDetail, limit int) []table {
	all := []table{differenceTable(r, p, limit), callTable(p, limit), callDifferenceTable(p, limit)}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}
