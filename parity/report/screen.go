package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/parity/internal/phrase"
)

const (
	screenWidth  = 100
	screenHeight = 30
	labelWidth   = 14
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

// abridge is cut for paths and routes, which share their starts and are told
// apart by their ends.
func abridge(text string, size int) string {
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

func (s *screen) heading(title string, shown, total int) {
	if shown < total {
		title += fmt.Sprintf(" (%d of %s)", shown, phrase.Number(total))
	}
	s.paragraph()
	s.lines = append(s.lines, title)
}

// wrap breaks text between words, and indents what follows the first line as
// far as prefix reaches.
func (s *screen) wrap(prefix, text string) {
	line, empty := prefix, true
	for word := range strings.FieldsSeq(text) {
		switch {
		case empty:
		case width(line)+1+width(word) > screenWidth:
			s.lines, line = append(s.lines, line), strings.Repeat(" ", width(prefix))
		default:
			line += " "
		}
		line, empty = line+word, false
	}
	s.lines = append(s.lines, line)
}

func (s *screen) item(label, text string) { s.wrap(fmt.Sprintf("%-*s", labelWidth, label), text) }

// list shows the first items of a total under one label, and counts the rest.
func (s *screen) list(label string, items []string, total int, noun string) {
	for i, text := range items {
		if rest := total - len(items); rest > 0 && i == len(items)-1 {
			text += " (and " + phrase.Count(rest, noun) + ")"
		}
		s.item(label, text)
		label = ""
	}
}

// A column says how much of a crowded table it is due, and how its cells are shortened.
type column struct {
	due     int
	shorten func(text string, size int) string
}

// table aligns the first column, a number, to the right and the others to the
// left. To fit, it cuts the columns that are furthest over their due.
func (s *screen) table(rows [][]string, columns ...column) {
	widths := make([]int, len(rows[0]))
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
			if widths[i]-columns[i].due > widths[widest]-columns[widest].due {
				widest = i
			}
		}
		widths[widest]--
	}
	for _, row := range rows {
		line := fmt.Sprintf("%s%*s", gutter, widths[0], columns[0].shorten(row[0], widths[0]))
		for i := 1; i < len(row); i++ {
			line += fmt.Sprintf("%s%-*s", gutter, widths[i], columns[i].shorten(row[i], widths[i]))
		}
		s.lines = append(s.lines, strings.TrimRight(line, " "))
	}
}
