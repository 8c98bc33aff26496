package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/phrase"
)

const (
	screenWidth  = 100
	screenHeight = 40
	labelWidth   = 14
	itemWidth    = screenWidth - labelWidth
	gutter       = "  "
)

// A screen lays text out in lines of screenWidth characters.
type screen struct {
	lines []string
}

func width(text string) int { return utf8.RuneCountInString(text) }

// cut shortens text to at most size characters.
func cut(text string, size int) string {
	if width(text) <= size {
		return text
	}
	return string([]rune(text)[:size-1]) + "…"
}

// cutMiddle is cut for paths and routes, which often have the same start and
// differ at the end.
func cutMiddle(text string, size int) string {
	runes := []rune(text)
	if len(runes) <= size {
		return text
	}
	head := size / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(size-head-1):])
}

// paragraph leaves one empty line.
func (s *screen) paragraph() {
	if len(s.lines) > 0 && s.lines[len(s.lines)-1] != "" {
		s.lines = append(s.lines, "")
	}
}

func (s *screen) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimSpace(strings.Join(s.lines, "\n"))+"\n")
	return err
}

// wrap breaks text between words, and indents the lines after the first by
// the width of prefix.
func (s *screen) wrap(prefix, text string) {
	line, empty := prefix, true
	for word := range strings.FieldsSeq(text) {
		switch {
		case empty:
		case width(line)+1+width(word) > screenWidth:
			s.lines = append(s.lines, line)
			line = strings.Repeat(" ", width(prefix))
		default:
			line += " "
		}
		line, empty = line+word, false
	}
	s.lines = append(s.lines, line)
}

// item shows text beside a label, or nothing if there is no text.
func (s *screen) item(label, text string) {
	if text != "" {
		s.wrap(fmt.Sprintf("%-*s", labelWidth, label), text)
	}
}

// inlineList shows as many items as fit on one line. cut counts those that items already lacks.
func (s *screen) inlineList(label string, items []string, cut int) {
	line := ""
	for n := 1; n <= len(items); n++ {
		longer := strings.Join(items[:n], ", ")
		if total := len(items) + cut; n < total {
			longer += "; " + phrase.Number(n) + " of " + phrase.Number(total)
		}
		if n > 1 && width(longer) > itemWidth {
			break
		}
		line = longer
	}
	s.item(label, line)
}

// list shows the first items of a total under one label.
func (s *screen) list(label string, items []string, total int, noun string) {
	for _, text := range endWithPart(items, total, noun) {
		s.item(label, text)
		label = ""
	}
}

// table shows t under its title, if it has rows. To fit, it cuts the columns that
// are furthest over their preferred width.
func (s *screen) table(t table) {
	if len(t.Rows) == 0 {
		return
	}
	s.paragraph()
	s.wrap("", t.heading())

	t, below := t.withoutSentences()
	rows := append([][]string{mapSlice(t.Columns, func(c column) string { return strings.ToLower(c.Name) })}, t.Rows...)
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = min(max(widths[i], width(cell)), screenWidth)
		}
	}
	excess := len(widths)*len(gutter) - screenWidth
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0; excess-- {
		widest := 0
		for i := range widths {
			if widths[i]-t.Columns[i].preferredWidth > widths[widest]-t.Columns[widest].preferredWidth {
				widest = i
			}
		}
		widths[widest]--
	}
	for n, row := range rows {
		line := ""
		for i, cell := range row {
			switch size := widths[i]; t.Columns[i].Style {
			case numberStyle:
				line += fmt.Sprintf("%s%*s", gutter, size, cut(cell, size))
			case pathStyle:
				line += fmt.Sprintf("%s%-*s", gutter, size, cutMiddle(cell, size))
			default:
				line += fmt.Sprintf("%s%-*s", gutter, size, cut(cell, size))
			}
		}
		s.lines = append(s.lines, strings.TrimRight(line, " "))
		for _, sentence := range below[n-1] {
			s.wrap(gutter+gutter, sentence)
		}
	}
}

// withoutSentences takes the sentences out of t, and returns them by row. A column that had nothing else goes too.
func (t table) withoutSentences() (table, map[int][]string) {
	sentences := map[int][]string{}
	t.Columns, t.Rows = slices.Clone(t.Columns), mapSlice(t.Rows, slices.Clone)
	for at := len(t.Columns) - 1; at >= 0; at-- {
		if t.Columns[at].preferredWidth != sentenceWidth {
			continue
		}
		for i, row := range t.Rows {
			if width(row[at]) > sentenceWidth {
				sentences[i], row[at] = append(sentences[i], row[at]), ""
			}
		}
		t.Columns[at].preferredWidth = width(t.Columns[at].Name)
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[at] != "" }) {
			t.Columns = slices.Delete(t.Columns, at, at+1)
			t.Rows = mapSlice(t.Rows, func(row []string) []string { return slices.Delete(row, at, at+1) })
		}
	}
	return t, sentences
}
