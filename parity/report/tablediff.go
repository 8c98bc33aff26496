package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// This file builds the content of the report on migrated tables. tablediff_formats.go lays it out.

// A section is the report on one table or one job. Its texts have passed through inert.
type section struct {
	Name, Reason string
	Verdict      parity.Verdict
	Facts        []fact
	Lists        []table
	Notable      bool // it does not pass, or it has something that its row in the overview lacks
}

type fact struct{ Label, Text string }

func (s *section) addFact(label, text string) {
	if text != "" {
		s.Facts = append(s.Facts, fact{label, cut(inert(text), 2*maxTextSize)})
	}
}

var (
	verdictColumn = column{"Verdict", proseStyle, len(parity.Inconclusive)}
	keyColumn     = column{"Key", codeStyle, 24}
	sideColumn    = column{"Side", proseStyle, 4}
	nameColumn    = column{"Column", codeStyle, 20}
)

// overview lists the jobs and the tables, unless there is only one table.
func overview(r *parity.Tables, limit int) []table {
	jobs := newTable("Jobs", r.Jobs, limit, []column{verdictColumn, {"Job", codeStyle, 30}, numberColumn("Prod time"), numberColumn("Test time"), numberColumn("Attempts")},
		func(j parity.Job) []string {
			return []string{string(j.Verdict), j.Name, runTime(j.Prod), runTime(j.Test), fmt.Sprintf("%d and %d", j.Prod.Attempts, j.Test.Attempts)}
		})
	if r.Tags != nil {
		jobs.Subtitle = fmt.Sprintf("They cover %s of %s of tags", phrase.Number(r.Tags.Covered), phrase.Count(r.Tags.Total, "combination"))
	}
	columns := []column{verdictColumn, {"Table", codeStyle, 30}, numberColumn("Keys"), numberColumn("Different"), numberColumn("Only prod"), numberColumn("Only test"), numberColumn("Delta")}
	tables := newTable("Tables", r.Tables, limit, columns, func(t parity.Table) []string {
		if t.KeyCounts == nil {
			return []string{string(t.Verdict), t.Name, "", "", "", "", ""}
		}
		return []string{string(t.Verdict), t.Name, phrase.Number(t.Keys), phrase.Number(t.Different),
			phrase.Number(t.OnlyProd), phrase.Number(t.OnlyTest), phrase.Percent(t.Delta, t.Threshold)}
	})
	if isSingleTable(r) {
		tables.Rows = nil
	}
	skipped := newTable("Skipped", r.Skipped, limit, []column{{"Name", codeStyle, 30}, {"Reason", proseStyle, 60}},
		func(s parity.Skipped) []string { return []string{s.Name, s.Reason} })
	return filter([]table{jobs, tables, skipped}, func(t table) bool { return len(t.Rows) > 0 })
}

// isSingleTable reports whether r has one table and no jobs, so that its verdict is that table's.
func isSingleTable(r *parity.Tables) bool { return len(r.Tables) == 1 && len(r.Jobs) == 0 }

func runTime(leg parity.JobLeg) string {
	if leg.Attempts == 0 {
		return ""
	}
	return strconv.FormatFloat(leg.Seconds, 'f', 2, 64) + " s"
}

// sections returns the notable jobs and all tables, with each list cut to limit rows.
func sections(r *parity.Tables, limit int) []section {
	jobs := filter(mapSlice(r.Jobs, jobSection), func(s section) bool { return s.Notable })
	return append(jobs, mapSlice(r.Tables, func(t parity.Table) section { return tableSection(t, limit) })...)
}

// notableSections is sections for a format that leaves out what the overview has said.
func notableSections(r *parity.Tables, limit int) []section {
	return filter(sections(r, limit), func(s section) bool { return s.Notable || isSingleTable(r) })
}

// jobSection leaves out a job's output tables, which have sections of their own.
func jobSection(j parity.Job) section {
	s := section{Name: "job " + safeText(j.Name), Reason: inert(j.Reason), Verdict: j.Verdict}
	for _, death := range j.Prod.Deaths {
		s.addFact("Prod died", death)
	}
	for _, death := range j.Test.Deaths {
		s.addFact("Test died", death)
	}
	for _, line := range j.LogLines {
		s.addFact("Test's log", line)
	}
	s.Notable = len(s.Facts) > 0
	return s
}

func tableSection(t parity.Table, limit int) section {
	s := section{Name: safeText(t.Name), Reason: cut(inert(t.Reason), 4*maxTextSize), Verdict: t.Verdict}
	s.Notable = t.Verdict != parity.Pass || len(t.Schema)+len(t.Warnings) > 0
	s.addFact("Prod", describeSide(t, t.Prod))
	s.addFact("Test", describeSide(t, t.Test))
	s.addFact("Key", strings.Join(t.Key, ", "))
	s.addFact("Where", t.Where)
	s.addFact("Excluded", strings.Join(t.Excluded, ", "))
	if w := t.Window; w != nil {
		s.addFact("Window", formatTime(w.Start)+" to "+formatTime(w.End))
		if !w.SoftCutoff.IsZero() {
			s.addFact("Cutoffs", "soft "+formatTime(w.SoftCutoff)+", hard "+formatTime(w.HardCutoff))
		}
	}
	if t.Prod.Late+t.Test.Late > 0 {
		s.addFact("Late", fmt.Sprintf("%s of prod and %s of test, which need no match", phrase.Count(t.Prod.Late, "row"), phrase.Number(t.Test.Late)))
	}
	if c := t.KeyCounts; c != nil && c.Keys > 0 {
		s.addFact("Keys", fmt.Sprintf("%s: %s matching, %s different, %s only in prod, %s only in test", phrase.Number(c.Keys),
			phrase.Number(c.Matching), phrase.Number(c.Different), phrase.Number(c.OnlyProd), phrase.Number(c.OnlyTest)))
	}
	if !strings.Contains(t.Reason, t.Error) {
		s.addFact("Error", t.Error)
	}
	for _, warning := range first(t.Warnings, limit) {
		s.addFact("Warning", warning)
	}
	schema := newTable("Changes of schema", t.Schema, limit, []column{nameColumn, {"Change", proseStyle, 7}, {"Prod", codeStyle, 20}, {"Test", codeStyle, 20}},
		func(c parity.SchemaChange) []string { return []string{c.Column, c.Change, c.Prod, c.Test} })
	duplicates := bySide("Duplicate keys", t.Prod.Duplicates, t.Test.Duplicates, t.Prod.DuplicateKeys+t.Test.DuplicateKeys,
		numberColumn("Rows"), func(e parity.RowExample) string { return phrase.Number(e.Rows) })
	s.Lists = []table{schema, duplicates, columnTable(t, limit)}
	if t.KeyCounts != nil {
		s.Lists = append(s.Lists, bySide("Rows on one side only", t.Prod.Unmatched, t.Test.Unmatched, t.OnlyProd+t.OnlyTest,
			column{"Row", valueStyle, 40}, func(e parity.RowExample) string { return string(e.Prod) + string(e.Test) }))
	}
	s.Lists = filter(s.Lists, func(t table) bool { return len(t.Rows) > 0 })
	return s
}

// describeSide gives a row count only if the checks got far enough to count.
func describeSide(t parity.Table, side parity.TableSide) string {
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
			t.Rows = append(t.Rows, []string{[]string{"prod", "test"}[i], keyValues(e), safeText(cell(e))})
		}
	}
	return t
}

// keyValues leaves out the names of the key's columns, which the section has stated.
func keyValues(e parity.RowExample) string {
	var values []string
	gjson.ParseBytes(e.Key).ForEach(func(_, v gjson.Result) bool {
		values = append(values, value([]byte(v.Raw)))
		return true
	})
	return safeText(strings.Join(values, ", "))
}

// columnTable gives each column one example before it gives any a second.
func columnTable(t parity.Table, limit int) table {
	list := table{Title: "Columns that differ", Columns: []column{nameColumn, numberColumn("Rows"), keyColumn, {"Prod", valueStyle, 24}, {"Test", valueStyle, 24}, hiddenColumn}}
	for _, c := range first(t.Columns, limit) {
		label := []string{safeText(c.Name), phrase.Number(c.Rows)}
		if len(c.Examples) == 0 {
			list.Rows = append(list.Rows, append(label, "", "", "", ""))
		}
		for _, e := range first(c.Examples, max(1, limit/len(t.Columns))) {
			list.Rows = append(list.Rows, append(label, keyValues(e), safeText(value(e.Prod)), safeText(value(e.Test)), cmp.Or(howWords(e.How), hiddenWords(e.Values))))
			label = []string{"", ""}
		}
	}
	if last := len(list.Columns) - 1; !slices.ContainsFunc(list.Rows, func(row []string) bool { return row[last] != "" }) {
		list.Columns = list.Columns[:last]
		list.Rows = mapSlice(list.Rows, func(row []string) []string { return row[:last] })
	}
	list.Total = len(list.Rows)
	if len(t.Columns) > limit {
		list.Total = len(t.Columns)
	}
	return list
}
