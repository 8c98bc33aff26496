package report

import (
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// A table is rows of text that the terminal, Markdown and HTML reports each lay out
// in their own way. Its cells have passed through safeText.
type table struct {
	Title, Note string
	Subtitle    string // follows the title
	Config      string // YAML to paste, which follows the rows
	Columns     []column
	Rows        [][]string
	Total       int // the length of the whole list, of which Rows may be only the start

	differences []parity.Difference // one for each row, if it shows values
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
	hiddenColumn = column{"Hidden difference", proseStyle, 20}
	whereColumn  = column{"Matched element", proseStyle, sentenceWidth}
)

// sentenceWidth is the preferredWidth of a column of sentences. A terminal shows a longer cell whole, below its row.
const sentenceWidth = 11

// newTable makes a row of each of the first limit items.
func newTable[T any](title string, list []T, limit int, columns []column, row func(T) []string) table {
	rows := mapSlice(first(list, limit), func(item T) []string { return mapSlice(row(item), safeText) })
	return table{Title: title, Columns: columns, Rows: rows, Total: len(list)}
}

// newValueTable is newTable for rows that each show a difference. row leaves out the cells of
// prodColumn and testColumn. If a value is hidden, a column after those says what is known of it. If an
// element was matched out of place, the last column says where it stood.
func newValueTable[T any](title string, list []T, limit int, columns []column, row func(T) (parity.Difference, []string)) table {
	t := table{Title: title, Columns: columns, Total: len(list)}
	at := slices.Index(columns, prodColumn)
	for _, item := range first(list, limit) {
		d, cells := row(item)
		t.differences = append(t.differences, d)
		prod, test := sides(d)
		t.Rows = append(t.Rows, mapSlice(slices.Insert(cells, at, prod, test), safeText))
	}
	if slices.ContainsFunc(t.differences, func(d parity.Difference) bool { return hiddenWords(d.Values) != "" }) {
		t.Columns = slices.Insert(t.Columns, at+2, hiddenColumn)
		for i, d := range t.differences {
			t.Rows[i] = slices.Insert(t.Rows[i], at+2, hiddenWords(d.Values))
		}
	}
	// A row that folds its indexes has no one element.
	where := make([]string, len(t.Rows))
	for i, d := range t.differences {
		if slices.Contains(t.Rows[i], safeText(fieldLabel(d.Path, d.Kind))) || slices.Contains(t.Rows[i], safeText(differenceLabel(d))) {
			where[i] = safeText(rematch(d))
		}
	}
	if slices.ContainsFunc(where, func(text string) bool { return text != "" }) {
		t.Columns = append(slices.Clip(t.Columns), whereColumn)
		for i := range t.Rows {
			t.Rows[i] = append(t.Rows[i], where[i])
		}
	}
	return t
}

// tablesOf makes a table of each of the first limit items. The last says if there are more.
func tablesOf[T any](list []T, limit int, noun string, of func(T) table) []table {
	all := mapSlice(first(list, limit), of)
	if n := len(all); 0 < n && n < len(list) {
		all[n-1].Note = join(" ", all[n-1].Note, "The report has a table for "+phrase.Part(n, len(list), noun)+".")
	}
	return all
}

// withCut counts the items that the result has already left out.
func (t table) withCut(cut int) table {
	t.Total += cut
	return t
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
