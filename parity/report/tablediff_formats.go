package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

const (
	screenRows   = 12 // the rows that a terminal shows of each list
	listedTables = 1000
	pageCells    = 40_000 // of all whole rows on a page
)

func writeTablesText(w io.Writer, r *parity.Tables) error {
	var s screen
	s.wrap(strings.ToUpper(string(r.Verdict))+"  ", inert(r.Reason))
	for _, t := range overview(r, listedTables) {
		s.table(t)
	}
	s.paragraph()
	for _, warning := range r.Infrastructure {
		s.wrap("Infrastructure  ", inert(warning))
	}
	shown := notableSections(r, screenRows)
	for _, part := range shown {
		s.paragraph()
		if !isSingleTable(r) {
			s.wrap(strings.ToUpper(string(part.Verdict))+"  ", part.Name+": "+part.Reason)
		}
		s.section(part)
	}
	s.paragraph()
	for _, note := range valueNotes(r, shown) {
		s.item(note.Label, note.Text)
	}
	return s.writeTo(w)
}

func (s *screen) section(part section) {
	for _, f := range part.Facts {
		s.item(f.Label, briefTokens(f.Text))
	}
	for _, t := range part.allLists() {
		t.Title = briefTokens(t.Title)
		t.Rows = mapSlice(t.Rows, func(row []string) []string { return mapSlice(row, briefTokens) })
		if i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == "Test" && c.Style == valueStyle }) - 1; i >= 0 && t.Columns[i].Name == "Prod" {
			for _, row := range t.Rows {
				if row[i] != row[i+1] && max(width(row[i]), width(row[i+1])) > t.Columns[i].preferredWidth {
					row[i], row[i+1] = trimCommonPrefix(row[i], row[i+1])
				}
			}
		}
		s.table(t)
	}
}

func writeTablesJSON(w io.Writer, r *parity.Tables) error {
	text, err := json.Marshal(r)
	if err == nil {
		_, err = fmt.Fprintln(w, inert(string(text)))
	}
	return err
}

func writeTablesHTML(w io.Writer, r *parity.Tables) error {
	shown := first(sections(r, pageRows), listedTables)
	for limit := pageRows / 2; limit >= limitPerRow && countCells(shown) > pageCells; limit /= 2 {
		shown = first(sections(r, limit), listedTables)
	}
	return pageTemplate().ExecuteTemplate(w, "tablediff.html", map[string]any{
		"R": r, "Overview": overview(r, listedTables), "Sections": shown, "Notes": valueNotes(r, shown), "IsSingleTable": isSingleTable(r),
	})
}

// writeTablesCSV has a row for each job and each table, skipped ones included.
func writeTablesCSV(w io.Writer, r *parity.Tables) error {
	rows := [][]string{{"kind", "name", "verdict", "reason", "partial", "keys", "matching", "different", "only_prod", "only_test", "delta",
		"columns", "prod_seconds", "test_seconds", "tolerated", "tolerances", "threshold", "excluded", "revealed"}}
	add := func(kind, name string, verdict parity.Verdict, reason string, from int, rest ...string) {
		row := make([]string, len(rows[0]))
		copy(row, []string{kind, name, string(verdict), reason, strconv.FormatBool(r.Partial)})
		copy(row[from:], rest)
		row[len(row)-1] = strconv.FormatBool(r.Revealed)
		rows = append(rows, mapSlice(row, phrase.Cell))
	}
	decimal := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	for _, j := range r.Jobs {
		add("job", j.Name, j.Verdict, j.Reason, slices.Index(rows[0], "prod_seconds"), decimal(j.Prod.Seconds), decimal(j.Test.Seconds))
	}
	for _, t := range r.Tables {
		counts, tolerated := make([]string, 7), ""
		if t.KeyCounts != nil {
			tolerated = strconv.Itoa(t.Tolerated)
			counts = append(mapSlice([]int{t.Keys, t.Matching, t.Different, t.OnlyProd, t.OnlyTest}, strconv.Itoa), decimal(t.Delta),
				strings.Join(mapSlice(t.Columns, func(c parity.ColumnDiff) string { return c.Name }), ", "))
		}
		tolerances := mapSlice(t.Tolerances, func(tolerance parity.Tolerance) string { return toleranceSentence(t, tolerance) })
		add("table", t.Name, t.Verdict, t.Reason, slices.Index(rows[0], "keys"), append(counts, "", "", tolerated,
			strings.Join(tolerances, " "), decimal(t.Threshold), strings.Join(t.Excluded, ", "))...)
	}
	for _, s := range r.Skipped {
		add("skipped", s.Name, "", s.Reason, 0)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func writeTablesMarkdown(w io.Writer, r *parity.Tables) error {
	var d document
	d.block("## Table parity " + strings.ToUpper(string(r.Verdict)) + ": " + escapeProse(r.Reason))
	d.block(mapSlice(r.Infrastructure, func(warning string) string { return bullet("Infrastructure", warning) })...)
	shown := notableSections(r, markdownRows)
	d.block(mapSlice(valueNotes(r, shown), func(note fact) string { return bullet(note.Label, note.Text) })...)
	for _, t := range overview(r, pageRows) {
		d.table("###", t)
	}
	for _, part := range shown {
		if !isSingleTable(r) {
			d.block("### " + code(part.Name) + " " + strings.ToUpper(string(part.Verdict)) + ": " + escapeProse(part.Reason))
		}
		d.block(mapSlice(part.Facts, func(f fact) string { return bullet(f.Label, f.Text) })...)
		for _, t := range part.allLists() {
			d.table("####", t)
		}
	}
	return d.writeTo(w)
}

func writeTablesJUnit(w io.Writer, r *parity.Tables) error {
	sectionCase := func(class, name string, part section) testcase {
		var s screen
		s.section(part)
		t, f := testcase{Class: class, Name: inert(name)}, &junitMessage{part.Reason, strings.Join(s.lines, "\n")}
		switch part.Verdict {
		case parity.Fail:
			t.Failure = f
		case parity.Inconclusive:
			t.Skipped = f
		default:
			t.Output = join("\n", part.Reason, f.Text)
		}
		return t
	}
	cases := slices.Concat(
		mapSlice(r.Jobs, func(j parity.Job) testcase { return sectionCase("darkfork.jobs", j.Name, jobSection(j)) }),
		mapSlice(r.Tables, func(t parity.Table) testcase {
			return sectionCase("darkfork.tables", t.Name, tableSection(t, screenRows))
		}),
		mapSlice(r.Skipped, func(s parity.Skipped) testcase {
			return testcase{Class: "darkfork.skipped", Name: inert(s.Name), Skipped: &junitMessage{Message: inert(s.Reason)}}
		}))
	notes := mapSlice(valueNotes(r, notableSections(r, screenRows)), func(note fact) string { return note.Label + ": " + note.Text })
	run := runCase(r.Verdict, r.Reason, slices.Concat(r.Infrastructure, notes))
	if run.Failure == nil {
		run.Output = join("\n", append([]string{"pass: " + inert(r.Reason)}, notes...)...)
	}
	if r.Partial {
		run.Name += " of a partial run"
	}
	return junitSuite{
		name: "darkfork tables", run: run, size: len(cases), at: func(i int) testcase { return cases[i] },
		failures: len(filter(cases, func(t testcase) bool { return t.Failure != nil })),
		skipped:  len(filter(cases, func(t testcase) bool { return t.Skipped != nil })),
	}.writeTo(w)
}
