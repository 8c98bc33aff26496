package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// This file shows a table's rows whole: those that differ, and those on one side only.

// A list's limit, which is a format's room, also sets how many whole rows and cells are shown.
const (
	limitPerRow   = 3 // four rows on a terminal
	cellsPerLimit = 4 // of 48 cells each
)

// A rowGroup is the rows of one kind. Its texts have passed through safeText.
type rowGroup struct {
	Title string
	Rows  []shownRow
	total int
	noun  string // for one of its rows
}

type shownRow struct {
	Key     string // with the names of its columns
	Summary string
	Sides   []string // Prod, Test or both
	Cells   []shownCell
}

type shownCell struct {
	Column string
	Values []string // one for each side
	State  string   // differs, tolerated or empty. The page uses it as a class
	Mark   string
	Remark string
}

// Part returns "3 of 120" if there are more such rows, and otherwise "".
func (g rowGroup) Part() string {
	if len(g.Rows) == g.total {
		return ""
	}
	return fmt.Sprintf("%d of %s", len(g.Rows), phrase.Number(g.total))
}

func rowGroups(t parity.Table, limit int) []rowGroup {
	if t.KeyCounts == nil {
		return nil
	}
	group := func(title, noun string, rows []parity.WholeRow, total int, sides ...string) rowGroup {
		return rowGroup{Title: title, noun: noun, total: total, Rows: mapSlice(first(rows, limit/limitPerRow), func(row parity.WholeRow) shownRow {
			return showRow(row.Shortened(limit*cellsPerLimit), sides)
		})}
	}
	return filter([]rowGroup{
		group("Rows that differ", "Differing row", t.DifferentRows, t.Different, "Prod", "Test"),
		group("Rows only in prod", "Only in prod: row", t.Prod.UnmatchedRows, t.OnlyProd, "Prod"),
		group("Rows only in test", "Only in test: row", t.Test.UnmatchedRows, t.OnlyTest, "Test"),
	}, func(g rowGroup) bool { return len(g.Rows) > 0 })
}

func showRow(row parity.WholeRow, sides []string) shownRow {
	var key, differing []string
	gjson.ParseBytes(row.Key).ForEach(func(name, v gjson.Result) bool {
		key = append(key, name.Str+" "+value([]byte(v.Raw)))
		return true
	})
	shown := shownRow{Key: safeText(strings.Join(key, ", ")), Sides: sides}
	for _, c := range row.Cells {
		cell := shownCell{Column: safeText(c.Column), Values: mapSlice(sides, func(side string) string {
			if side == "Prod" {
				return safeText(value(c.Prod))
			}
			return safeText(value(c.Test))
		})}
		switch {
		case c.Differs:
			cell.State, cell.Mark, cell.Remark = "differs", "≠", cmp.Or(cellChange(c.Values), "differs")
			differing = append(differing, cell.Column)
		case c.Tolerated:
			cell.State, cell.Mark, cell.Remark = "tolerated", "≈", "within tolerance"
		case len(sides) == 2 && cell.Values[0] != cell.Values[1]:
			cell.Remark = "same value"
		}
		shown.Cells = append(shown.Cells, cell)
	}
	switch {
	case len(differing) == len(row.Cells) && len(row.Cells) < row.Columns:
		shown.Summary = "Differs in at least " + phrase.Count(len(differing), "column")
	case len(differing) > 3:
		shown.Summary = "Differs in " + phrase.Count(len(differing), "column")
	case len(differing) > 0:
		shown.Summary = "Differs in " + strings.Join(differing, ", ")
	}
	if len(row.Cells) < row.Columns {
		shown.Summary = join(". ", shown.Summary, fmt.Sprintf("Shown: %d of %s", len(row.Cells), phrase.Count(row.Columns, "column")))
	}
	return shown
}

func countCells(sections []section) (n int) {
	for _, s := range sections {
		for _, g := range s.Rows {
			for _, row := range g.Rows {
				n += len(row.Cells)
			}
		}
	}
	return n
}

// allLists returns the section's lists, and then each whole row as a list of its cells.
func (s section) allLists() []table {
	lists := slices.Clone(s.Lists)
	for _, g := range s.Rows {
		for i, row := range g.Rows {
			lists = append(lists, row.asList(fmt.Sprintf("%s %d of %s, at %s", g.noun, i+1, phrase.Number(g.total), row.Key)))
		}
	}
	return lists
}

func (r shownRow) asList(title string) table {
	list := table{Title: title, Subtitle: r.Summary, Columns: []column{nameColumn}}
	for _, side := range r.Sides {
		list.Columns = append(list.Columns, column{side, valueStyle, 26})
	}
	both := len(r.Sides) == 2
	if both {
		list.Columns = slices.Concat([]column{{"", proseStyle, 1}}, list.Columns, []column{{"", proseStyle, 18}})
	}
	for _, c := range r.Cells {
		row := append([]string{c.Column}, c.Values...)
		if both {
			row = slices.Concat([]string{c.Mark}, row, []string{c.Remark})
		}
		list.Rows = append(list.Rows, row)
	}
	if len(list.Rows) == 0 { // a list without rows is not shown, and its key would be lost
		list.Rows = [][]string{{"(only the key)", ""}}
	}
	list.Total = len(list.Rows)
	return list
}
