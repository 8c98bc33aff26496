package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// causeTable shows up to limit bugs, and always the few that the headline names. Each has a row for up to
// perBug of its causes, which it also returns.
func causeTable(r *parity.Result, limit, perBug int) (t table, shown []parity.Cause) {
	columns := []column{causeColumn, numberColumn("Clients"), numberColumn("Fixes"), numberColumn("After"), kindColumn, fieldColumn, routeColumn}
	t = table{Title: "Top causes", Subtitle: headline(r), Columns: columns, Total: len(r.Causes) + r.CausesCut,
		Note: "Fixes counts the clients that pass if that cause alone is fixed. After is the pass rate once it and all above it are."}
	for _, b := range first(bugsOf(r), max(limit, min(len(bugsToFix(r)), maxFixes))) {
		for i, c := range first(b.Listed, perBug) {
			row := []string{causeID(c, r.Run), phrase.Number(b.Clients), phrase.Number(b.Fixes), phrase.Percent(b.PassRateAfter, r.MinPassRate)}
			if i > 0 {
				row = []string{"+ " + row[0], "", "", ""}
				t.Note = "A cause with + is one bug with the one above. Fixes counts the clients that pass if that bug alone is fixed. After is the pass rate once it and all above it are."
			}
			t.Rows = append(t.Rows, mapSlice(append(row, c.Kind, causeLabel(c.Path, c.Kind, c.Statuses), c.Route), safeText))
			shown = append(shown, c)
		}
	}
	return t, shown
}

func causeID(c parity.Cause, run string) string {
	return strings.TrimSpace(c.ID + " " + causeNovelty(c, run))
}

// causeNovelty is "new" or "back" for a cause that the run before did not have.
func causeNovelty(c parity.Cause, run string) string {
	switch {
	case !c.New:
		return ""
	case c.FirstRun == run:
		return "new"
	}
	return "back"
}

func trendTable(r *parity.Result, limit int) table {
	runs := recent(r, limit)
	columns := []column{{"Run", codeStyle, 24}, numberColumn("Pass rate"), numberColumn("Clients"), numberColumn("Fail"), numberColumn("Inconclusive"), {"Note", proseStyle, 20}}
	t := newTable("The trend as a table", runs, limit, columns, func(t parity.TrendPoint) []string {
		note := trendNotes(t)
		if t.Run == r.Run {
			note = join("; ", "this run", note)
		}
		return []string{t.Run, phrase.Percent(t.PassRate, r.MinPassRate), phrase.Number(t.Clients), phrase.Number(t.Fail), phrase.Number(t.Inconclusive), note}
	})
	t.Total = len(r.Trend)
	return t
}

func groupTables(r *parity.Result, limit int) []table {
	columns := []column{{"Group", codeStyle, 24}, numberColumn("Pass rate"), numberColumn("Clients"), numberColumn("Pass"), numberColumn("Fail"), numberColumn("Inconclusive")}
	return tablesOf(r.By, limit, "column", func(b parity.Breakdown) table {
		t := newTable("Pass rate by "+safeText(b.Column), b.Groups, limit, columns, func(g parity.Group) []string {
			c := g.Clients
			return []string{g.Value, phrase.Percent(g.PassRate, r.MinPassRate),
				phrase.Number(c.Total), phrase.Number(c.Pass), phrase.Number(c.Fail), phrase.Number(c.Inconclusive)}
		})
		t.Total += b.GroupsCut
		return t
	})
}

func timedRoutes(r *parity.Result) []parity.Route {
	return filter(r.Routes, func(route parity.Route) bool { return route.Prod != nil && route.Test != nil })
}

func milliseconds(ms float64) string { return strconv.FormatFloat(ms, 'f', -1, 64) }

// percentiles gives p50, p95 and p99, each as prod → test.
func percentiles(route parity.Route) []string {
	both := func(prod, test float64) string { return milliseconds(prod) + " → " + milliseconds(test) }
	p, t := route.Prod, route.Test
	return []string{both(p.P50, t.P50), both(p.P95, t.P95), both(p.P99, t.P99)}
}

func latencyTable(r *parity.Result, limit int) table {
	columns := []column{routeColumn, numberColumn("Pairs"), numberColumn("Failing"), numberColumn("p50"), numberColumn("p95"), numberColumn("p99")}
	return newTable("Latency by route", timedRoutes(r), limit, columns, func(route parity.Route) []string {
		return append([]string{route.Route, phrase.Number(route.Pairs), phrase.Number(route.Failing)}, percentiles(route)...)
	}).withCut(r.RoutesCut).withNote("Milliseconds, prod → test, over the same pairs.")
}

func neverSucceededRoutes(r *parity.Result) []parity.Route {
	return filter(r.Routes, func(route parity.Route) bool { return route.Succeeded == 0 })
}

func neverSucceededTable(r *parity.Result, limit int) table {
	columns := []column{routeColumn, numberColumn("Pairs"), numberColumn("Compared"), numberColumn("Failing")}
	return newTable("Routes on which production never succeeded", neverSucceededRoutes(r), limit, columns, func(route parity.Route) []string {
		return []string{route.Route, phrase.Number(route.Pairs), phrase.Number(route.Compared), phrase.Number(route.Failing)}
	}).withNote("On these, the two paths have at most been seen to fail alike.")
}

func fieldTable(r *parity.Result, title string, fields []parity.Field, cut, limit int) table {
	columns := []column{fieldColumn, kindColumn, routeColumn, numberColumn("Pairs"), numberColumn("Largest delta"), prodColumn, testColumn}
	return newValueTable(title, fields, limit, columns, func(f parity.Field) (parity.Difference, []string) {
		return f.Example, []string{fieldLabel(f.Path, f.Kind), f.Kind, f.Route, phrase.Number(f.Pairs), differenceDelta(r, f.Example)}
	}).withCut(cut)
}

// excusedTables list the differences that failed no client.
func excusedTables(r *parity.Result, limit int) []table {
	return []table{
		fieldTable(r, "Fields within the threshold", r.WithinThreshold, r.WithinThresholdCut, limit).
			withNote("These differed by no more than " + phrase.Limit(r.Threshold) + "."),
		noiseTable(r, limit),
		fieldTable(r, "Forgiven", r.Forgiven, r.ForgivenCut, limit).
			withNote("These failed in no more than " + phrase.Limit(r.MaxFailingPairs) + " of a client's compared pairs."),
	}
}

func noiseTable(r *parity.Result, limit int) table {
	t := fieldTable(r, "Noise set aside", r.Noise, r.NoiseCut, limit)
	at := slices.Index(t.Columns, testColumn)
	t.Columns = slices.Insert(t.Columns, at, column{"Prod, asked again", valueStyle, 9})
	for i, d := range t.differences {
		again := "(another order)"
		if len(d.Control) > 0 {
			again = safeText(value(d.Control))
		}
		t.Rows[i] = slices.Insert(t.Rows[i], at, again)
	}
	return t.withNote("The control leg asks production a second time. In these pairs it gave something else when asked again, " +
		"so the field varies by itself, and a like difference on the test path does not count.")
}

func ruleEffect(e parity.RuleEffect) string {
	switch {
	case !e.Matched:
		return "matched nothing"
	case e.Pairs == 0:
		return "hid nothing"
	case e.WholePairs:
		return "left out " + phrase.Count(e.Pairs, "pair")
	}
	return "hid a difference in " + phrase.Count(e.Pairs, "pair")
}

func ruleTable(r *parity.Result, limit int) table {
	columns := []column{numberColumn("Rule"), {"Says", proseStyle, 40}, {"Effect", proseStyle, 40}}
	return newTable("Rules", r.Rules, limit, columns, func(e parity.RuleEffect) []string {
		return []string{strconv.Itoa(e.Rule), ruleSentence(e), ruleEffect(e)}
	})
}

func hiddenTables(r *parity.Result, limit int) []table {
	hiding := filter(r.Rules, func(e parity.RuleEffect) bool { return len(e.Hid) > 0 })
	return tablesOf(hiding, limit, "such rule", func(e parity.RuleEffect) table {
		return fieldTable(r, fmt.Sprintf("What rule %d hid", e.Rule), e.Hid, e.HidCut, limit).withNote(safeText(ruleSentence(e)) + "; deltas are as under no rule.")
	})
}

func suggestionEvidence(s parity.Suggestion) string {
	if s.Under == parity.UnderRoutes && s.Clients == 0 { // the later requests may fail though the field fails nobody
		return inert(s.Kind) + ": " + inert(s.Evidence)
	}
	return fmt.Sprintf("%s: %s; it now fails %s", inert(s.Kind), inert(s.Evidence), phrase.Count(s.Clients, "client"))
}

func suggestionTables(r *parity.Result, limit int) []table {
	list := func(title, subject string, all []parity.Suggestion) table {
		columns := []column{{subject, pathStyle, 40}, {"Evidence", proseStyle, 40}, prodColumn, testColumn}
		return newValueTable(title, all, limit, columns, func(s parity.Suggestion) (parity.Difference, []string) {
			return s.Example, []string{s.Rule, suggestionEvidence(s)}
		})
	}
	mints, rules := splitSuggestions(r)
	return []table{
		list("Suggested mints", "Route", mints).withNote(mintsAdvice),
		list("Suggested rules", "Rule", rules).withNote("None of these is in force. The text report gives them ready to paste."),
	}
}

func readableEvidence(f parity.ReadableField) string {
	return fmt.Sprintf("%s; it now fails %s", inert(f.Evidence), phrase.Count(f.Failing, "client"))
}

const readableAdvice = "Hidden fields whose values many clients share. Keep only those that hold nothing personal: the proxy or replay then stores them readable, on every route."

// readableTable always lists all the fields that its config opens.
func readableTable(r *parity.Result) table {
	offer := cmp.Or(r.Readable, &parity.ReadableOffer{})
	t := newTable("Suggested readable fields", offer.Fields, len(offer.Fields), []column{fieldColumn, {"Evidence", proseStyle, 40}}, func(f parity.ReadableField) []string {
		return []string{f.Path, readableEvidence(f)}
	})
	t.Config = inertYAML(offer.Config)
	return t.withNote(readableAdvice)
}

func reasonTable(title, counted string, all []reasonCount, limit int) table {
	return newTable(title, all, limit, []column{numberColumn(counted), {"Reason", proseStyle, 40}}, func(g reasonCount) []string {
		return []string{phrase.Number(g.Count), g.Reason}
	})
}

func damageTable(r *parity.Result, limit int) table {
	t := newTable("Damage", r.Damage, limit, []column{{"Where", pathStyle, 40}, {"Problem", proseStyle, 40}}, func(d lake.Damage) []string {
		return []string{damageLocation(d), d.Problem}
	})
	t.Total = max(t.Total, r.Pairs.Unreadable)
	return t
}

func sidecarTable(r *parity.Result, limit int) table {
	c := cmp.Or(r.Coverage, &parity.Coverage{})
	columns := []column{{"Process", codeStyle, 40}, {"Last tally", codeStyle, 40}}
	t := newTable("Sidecars with no final tally", c.UnclosedSidecars, limit, columns, func(s parity.Sidecar) []string {
		return []string{s.Process, formatTime(s.Last)}
	})
	t.Total = c.Unclosed
	return t.withNote("These still run, or have crashed.")
}

// appendix returns the tables that follow the causes and the clients, with up to limit rows each.
func appendix(r *parity.Result, limit int) []table {
	all := append([]table{acceptedTable(r, limit), untestedTable(r, limit), operationTable(r, limit)}, groupTables(r, limit)...)
	all = append(all, latencyTable(r, limit), neverSucceededTable(r, limit))
	all = append(all, excusedTables(r, limit)...)
	all = append(all, ruleTable(r, limit))
	all = append(all, hiddenTables(r, limit)...)
	all = append(all, suggestionTables(r, limit)...)
	all = append(all, readableTable(r), reasonTable("Not compared", "Records", notComparedReasons(r), limit),
		reasonTable("Why clients are inconclusive", "Clients", inconclusiveReasons(r), limit), damageTable(r, limit), sidecarTable(r, limit))
	return filter(all, func(t table) bool { return len(t.Rows) > 0 })
}
