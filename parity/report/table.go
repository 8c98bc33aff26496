package report

import (
	"fmt"

	"github.com/darkfork/darkfork/internal/phrase"
)

// A table is rows of text that the terminal, Markdown and HTML reports each lay out
// in their own way. Its cells have passed through safeText.
type table struct {
	Title, Note string
	Subtitle    string // follows the title
	Columns     []column
	Rows        [][]string
	Total       int // the length of the whole list, of which Rows may be only the start
}

// A style is what a column holds. The page uses it as a class.
type style string

const (
	numberStyle style = "n"
	proseStyle  style = "prose"
	codeStyle   style = "code"
	pathStyle   style = "path" // shortened in the middle, since such texts differ at their ends
	valueStyle  style = "value"
)

type column struct {
	Name           string
	Style          style
	preferredWidth int // in characters, for when the table is wider than the terminal
}

func numberColumn(name string) column { return column{name, numberStyle, 30} }

var (
	causeColumn  = column{"Cause", codeStyle, 30}
	clientColumn = column{"Client", codeStyle, len("[client:0123456789abcdef]")} // a truncated token cannot be looked up
	kindColumn   = column{"Kind", proseStyle, 20}
	fieldColumn  = column{"Field", pathStyle, 24}
	routeColumn  = column{"Route", pathStyle, 20}
	prodColumn   = column{"Prod", valueStyle, 9}
	testColumn   = column{"Test", valueStyle, 9}
)

// newTable makes a row of each of the first limit items.
func newTable[T any](title string, list []T, limit int, columns []column, row func(T) []string) table {
	rows := mapSlice(first(list, limit), func(item T) []string { return mapSlice(row(item), safeText) })
	return table{Title: title, Columns: columns, Rows: rows, Total: len(list)}
}

func (t table) withNote(note string) table {
	t.Note = note
	return t
}

func (t table) heading() string {
	title := t.Title
	if part := t.Part(); part != "" {
		title += " (" + part + ")"
	}
	return join(". ", title, t.Subtitle)
}

// Part returns "5 of 120" if the rows are only part of the list, and otherwise "".
func (t table) Part() string {
	if len(t.Rows) == t.Total {
		return ""
	}
	return fmt.Sprintf("%s of %s", phrase.Number(len(t.Rows)), phrase.Number(t.Total))
}
