package report

import (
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
	Rows         []rowGroup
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
	changeColumn  = column{"Difference", proseStyle, 20}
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
	if slices.ContainsFunc(r.Tables, func(t parity.Table) bool { return len(t.Tolerances) > 0 }) {
		columns = append(columns, numberColumn("Tolerated"))
	}
	tables := newTable("Tables", r.Tables, limit, columns, func(t parity.Table) []string {
		if t.KeyCounts == nil {
			return append([]string{string(t.Verdict), t.Name}, make([]string, len(columns)-2)...)
		}
		return []string{string(t.Verdict), t.Name, phrase.Number(t.Keys), phrase.Number(t.Different),
			phrase.Number(t.OnlyProd), phrase.Number(t.OnlyTest), phrase.Percent(t.Delta, t.Threshold), phrase.Number(t.Tolerated)}[:len(columns)]
	})
	if isSingleTable(r) {
		tables.Rows = nil
	}
	skipped := newTable("Skipped", r.Skipped, limit, []column{{"Name", codeStyle, 30}, {"Reason", proseStyle, 60}},
		func(s parity.Skipped) []string { return []string{s.Name, s.Reason} })
	return filter([]table{jobs, tables, excludedTable(r, limit), skipped}, func(t table) bool { return len(t.Rows) > 0 })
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
	if len(j.LogLines) > 0 && j.LogErrors > len(j.LogLines) {
		s.addFact("Test's log", fmt.Sprintf("These are %d of %s.", len(j.LogLines), phrase.Count(j.LogErrors, "error line")))
	}
	if j.LogIgnored > 0 {
		s.addFact("Ignored", "log_ignore forgave "+phrase.Count(j.LogIgnored, "error line")+" in the test's log.")
	}
	s.Notable = len(s.Facts) > 0
	return s
}

// isNotable reports whether a table does not pass, or its row in the overview leaves out what helped it to pass.
func isNotable(t parity.Table) bool {
	return t.Verdict != parity.Pass || len(t.Schema)+len(t.Warnings)+len(t.Tolerances)+len(t.Types)+len(t.Nulls) > 0 ||
		t.Where != "" || t.Prod.Late+t.Test.Late > 0 || t.KeyCounts != nil && t.Matching < t.Keys
}

func tableSection(t parity.Table, limit int) section {
	s := section{Name: safeText(t.Name), Reason: cut(inert(t.Reason), 4*maxTextSize), Verdict: t.Verdict}
	s.Notable = isNotable(t)
	s.addFact("Prod", describeSide(t, t.Prod))
	s.addFact("Test", describeSide(t, t.Test))
	s.addFact("Key", strings.Join(t.Key, ", "))
	s.addFact("Where", t.Where)
	s.addFact("Excluded", nameList(t.Excluded))
	s.addReadingFacts(t)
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
		matching := phrase.Number(c.Matching-c.Tolerated) + " matching"
		if c.Tolerated > 0 {
			matching += ", " + phrase.Number(c.Tolerated) + " within a tolerance"
		}
		s.addFact("Keys", fmt.Sprintf("%s: %s, %s different, %s only in prod, %s only in test", phrase.Number(c.Keys),
			matching, phrase.Number(c.Different), phrase.Number(c.OnlyProd), phrase.Number(c.OnlyTest)))
	}
	s.addFact("Threshold", thresholdSentence(t))
	for _, tolerance := range t.Tolerances {
		s.addFact("Tolerance", toleranceSentence(t, tolerance))
	}
	if !strings.Contains(t.Reason, t.Error) {
		s.addFact("Error", t.Error)
	}
	for _, warning := range first(t.Warnings, limit) {
		s.addFact("Warning", warning)
	}
	if len(t.Warnings) > limit {
		s.addFact("Warning", fmt.Sprintf("These are %d of %s.", limit, phrase.Count(len(t.Warnings), "warning")))
	}
	schema := newTable("Changes of schema", t.Schema, limit, []column{nameColumn, {"Change", proseStyle, 7}, {"Prod", codeStyle, 20}, {"Test", codeStyle, 20}},
		func(c parity.SchemaChange) []string { return []string{c.Column, c.Change, c.Prod, c.Test} })
	differing := exampleList("Columns that differ", "differing cell", t.Columns, limit)
	s.Lists = filter([]table{schema, duplicateTable(t), differing, toleratedList(t, limit)}, func(t table) bool { return len(t.Rows) > 0 })
	s.Rows = rowGroups(t, limit)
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

func duplicateTable(t parity.Table) table {
	list := table{Title: "Duplicate keys", Columns: []column{sideColumn, keyColumn, numberColumn("Rows")}, Total: t.Prod.DuplicateKeys + t.Test.DuplicateKeys}
	for i, examples := range [][]parity.RowExample{t.Prod.Duplicates, t.Test.Duplicates} {
		for _, e := range examples {
			list.Rows = append(list.Rows, []string{[]string{"prod", "test"}[i], keyValues(e.Key), phrase.Number(e.Rows)})
		}
	}
	return list
}

// keyValues leaves out the names of the key's columns, which the section has stated.
func keyValues(key []byte) string {
	var values []string
	gjson.ParseBytes(key).ForEach(func(_, v gjson.Result) bool {
		values = append(values, value([]byte(v.Raw)))
		return true
	})
	return safeText(strings.Join(values, ", "))
}

// exampleList gives each column one example before it gives any a second. noun is what a column's Rows count.
func exampleList(title, noun string, columns []parity.ColumnDiff, limit int) table {
	list := table{Title: title, Columns: []column{nameColumn, numberColumn("Rows"), keyColumn, {"Prod", valueStyle, 24}, {"Test", valueStyle, 24}, changeColumn}}
	shown, total := 0, 0
	for _, c := range first(columns, limit) {
		label := []string{safeText(c.Name), phrase.Number(c.Rows)}
		if len(c.Examples) == 0 {
			list.Rows = append(list.Rows, append(label, "", "", "", ""))
		}
		for _, e := range first(c.Examples, max(1, limit/len(columns))) {
			list.Rows = append(list.Rows, append(label, keyValues(e.Key), safeText(value(e.Prod)), safeText(value(e.Test)), cellChange(e.Values)))
			label = []string{"", ""}
			shown++
		}
	}
	for _, c := range columns {
		total += c.Rows
	}
	if shown < total {
		list.Subtitle = fmt.Sprintf("Shown: %s of %s", phrase.Number(shown), phrase.Count(total, noun))
	}
	if last := len(list.Columns) - 1; !slices.ContainsFunc(list.Rows, func(row []string) bool { return row[last] != "" }) {
		list.Columns = list.Columns[:last]
		list.Rows = mapSlice(list.Rows, func(row []string) []string { return row[:last] })
	}
	list.Total = len(list.Rows)
	if len(columns) > limit {
		list.Total = len(columns)
	}
	return list
}
