package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// This file words the verdict on migrated tables, for a screen, Markdown, the page and JUnit alike.

// A section is all that is said of one table, or of one job. Its texts are inert.
type section struct {
	Name, Reason string
	Verdict      parity.Verdict
	Facts        []fact
	Lists        []table
	Notable      bool // it does not pass, or it has something that its row in the overview lacks
}

type fact struct{ Label, Text string }

func (s *section) state(label, text string) {
	if text != "" {
		s.Facts = append(s.Facts, fact{label, cut(inert(text), 2*nameSize)})
	}
}

var (
	verdictColumn = column{"Verdict", proseStyle, len(parity.Inconclusive)}
	keyColumn     = column{"Key", codeStyle, 24}
	sideColumn    = column{"Side", proseStyle, 4}
	nameColumn    = column{"Column", codeStyle, 20}
)

// overview lists the jobs and the tables, where there is more than one table to tell of.
func overview(r *parity.Tables, most int) []table {
	jobs := tabulate("Jobs", r.Jobs, most, []column{verdictColumn, {"Job", codeStyle, 30}, figure("Prod time"), figure("Test time"), figure("Attempts")},
		func(j parity.Job) []string {
			return []string{string(j.Verdict), j.Name, runTime(j.Prod), runTime(j.Test), fmt.Sprintf("%d and %d", j.Prod.Attempts, j.Test.Attempts)}
		})
	if r.Tags != nil {
		jobs.Upshot = fmt.Sprintf("They cover %s of %s of tags", phrase.Number(r.Tags.Covered), phrase.Count(r.Tags.Total, "combination"))
	}
	columns := []column{verdictColumn, {"Table", codeStyle, 30}, figure("Keys"), figure("Different"), figure("Only prod"), figure("Only test"), figure("Delta")}
	tables := tabulate("Tables", r.Tables, most, columns, func(t parity.Table) []string {
		if t.KeyCounts == nil {
			return []string{string(t.Verdict), t.Name, "", "", "", "", ""}
		}
		return []string{string(t.Verdict), t.Name, phrase.Number(t.Keys), phrase.Number(t.Different),
			phrase.Number(t.OnlyProd), phrase.Number(t.OnlyTest), phrase.Percent(t.Delta, t.Threshold)}
	})
	if lone(r) {
		tables.Rows = nil
	}
	skipped := tabulate("Skipped", r.Skipped, most, []column{{"Name", codeStyle, 30}, {"Reason", proseStyle, 60}},
		func(s parity.Skipped) []string { return []string{s.Name, s.Reason} })
	return those([]table{jobs, tables, skipped}, func(t table) bool { return len(t.Rows) > 0 })
}

// lone reports whether the verdict on the whole is that on its one table.
func lone(r *parity.Tables) bool { return len(r.Tables) == 1 && len(r.Jobs) == 0 }

func runTime(leg parity.JobLeg) string {
	if leg.Attempts == 0 {
		return ""
	}
	return strconv.FormatFloat(leg.Seconds, 'f', 2, 64) + " s"
}

// sections has each list cut to most rows.
func sections(r *parity.Tables, most int) []section {
	jobs := those(each(r.Jobs, jobSection), func(s section) bool { return s.Notable })
	return append(jobs, each(r.Tables, func(t parity.Table) section { return tableSection(t, most) })...)
}

// jobSection leaves what a job wrote to the sections of its tables.
func jobSection(j parity.Job) section {
	s := section{Name: "job " + name(j.Name), Reason: inert(j.Reason), Verdict: j.Verdict}
	for _, death := range j.Prod.Deaths {
		s.state("Prod died", death)
	}
	for _, death := range j.Test.Deaths {
		s.state("Test died", death)
	}
	for _, line := range j.LogLines {
		s.state("Test's log", line)
	}
	s.Notable = len(s.Facts) > 0
	return s
}

func tableSection(t parity.Table, most int) section {
	s := section{Name: name(t.Name), Reason: cut(inert(t.Reason), 4*nameSize), Verdict: t.Verdict}
	s.Notable = t.Verdict != parity.Pass || len(t.Schema)+len(t.Warnings) > 0
	s.state("Prod", sideOf(t, t.Prod))
	s.state("Test", sideOf(t, t.Test))
	s.state("Key", strings.Join(t.Key, ", "))
	s.state("Where", t.Where)
	s.state("Excluded", strings.Join(t.Excluded, ", "))
	if w := t.Window; w != nil {
		s.state("Window", instant(w.Start)+" to "+instant(w.End))
		if !w.SoftCutoff.IsZero() {
			s.state("Cutoffs", "soft "+instant(w.SoftCutoff)+", hard "+instant(w.HardCutoff))
		}
	}
	if t.Prod.Late+t.Test.Late > 0 {
		s.state("Late", fmt.Sprintf("%s of prod and %s of test, which need no match", phrase.Count(t.Prod.Late, "row"), phrase.Number(t.Test.Late)))
	}
	if c := t.KeyCounts; c != nil && c.Keys > 0 {
		s.state("Keys", fmt.Sprintf("%s: %s matching, %s different, %s only in prod, %s only in test", phrase.Number(c.Keys),
			phrase.Number(c.Matching), phrase.Number(c.Different), phrase.Number(c.OnlyProd), phrase.Number(c.OnlyTest)))
	}
	if !strings.Contains(t.Reason, t.Error) {
		s.state("Error", t.Error)
	}
	for _, warning := range first(t.Warnings, most) {
		s.state("Warning", warning)
	}
	schema := tabulate("Changes of schema", t.Schema, most, []column{nameColumn, {"Change", proseStyle, 7}, {"Prod", codeStyle, 20}, {"Test", codeStyle, 20}},
		func(c parity.SchemaChange) []string { return []string{c.Column, c.Change, c.Prod, c.Test} })
	duplicates := bySide("Duplicate keys", t.Prod.Duplicates, t.Test.Duplicates, t.Prod.DuplicateKeys+t.Test.DuplicateKeys,
		figure("Rows"), func(e parity.RowExample) string { return phrase.Number(e.Rows) })
	s.Lists = []table{schema, duplicates, columnTable(t, most)}
	if t.KeyCounts != nil {
		s.Lists = append(s.Lists, bySide("Rows on one side only", t.Prod.Unmatched, t.Test.Unmatched, t.OnlyProd+t.OnlyTest,
			column{"Row", valueStyle, 40}, func(e parity.RowExample) string { return string(e.Prod) + string(e.Test) }))
	}
	s.Lists = those(s.Lists, func(t table) bool { return len(t.Rows) > 0 })
	return s
}

// sideOf gives no count that no check got to.
func sideOf(t parity.Table, side parity.TableSide) string {
	switch {
	case len(t.Checks) == 0 || len(t.Checks) == 1 && t.KeyCounts == nil:
		return side.Location
	case t.KeyCounts != nil && side.Selected != side.Rows:
		return fmt.Sprintf("%s (%s of its %s)", side.Location, phrase.Number(side.Selected), phrase.Count(side.Rows, "row"))
	}
	return fmt.Sprintf("%s (%s)", side.Location, phrase.Count(side.Rows, "row"))
}

func bySide(title string, prod, test []parity.RowExample, total int, last column, cell func(parity.RowExample) string) table {
	t := table{Title: title, Columns: []column{sideColumn, keyColumn, last}, Total: total}
	for i, examples := range [][]parity.RowExample{prod, test} {
		for _, e := range examples {
			t.Rows = append(t.Rows, []string{[]string{"prod", "test"}[i], keyValues(e), name(cell(e))})
		}
	}
	return t
}

// keyValues leaves out the names of the key's columns, which the section has stated.
func keyValues(e parity.RowExample) string {
	var values []string
	gjson.ParseBytes(e.Key).ForEach(func(_, v gjson.Result) bool {
		values = append(values, v.Raw)
		return true
	})
	return name(strings.Join(values, ", "))
}

// columnTable names each column before it gives any a second example.
func columnTable(t parity.Table, most int) table {
	list := table{Title: "Columns that differ", Columns: []column{nameColumn, figure("Rows"), keyColumn, {"Prod", valueStyle, 24}, {"Test", valueStyle, 24}}}
	for _, c := range first(t.Columns, most) {
		label := []string{name(c.Name), phrase.Number(c.Rows)}
		if len(c.Examples) == 0 {
			list.Rows = append(list.Rows, append(label, "", "", ""))
		}
		for _, e := range first(c.Examples, max(1, most/len(t.Columns))) {
			list.Rows, label = append(list.Rows, append(label, keyValues(e), name(string(e.Prod)), name(string(e.Test)))), []string{"", ""}
		}
	}
	if list.Total = len(list.Rows); len(t.Columns) > most {
		list.Total = len(t.Columns)
	}
	return list
}
