package clients

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
)

// noSeparator stands in where a line is one cell. No id can hold it.
const noSeparator = '\x1f'

// A row is a record of a table. Its cells are valid until the next is read.
type row struct {
	line       int
	cells      []string
	spans      []string // its lines, if a quoted cell has more than one
	broken     bool     // text follows a closing quote, so there are no cells
	afterBlank bool
}

// extent is the number of cells, less the empty ones at the end.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return trim(r.cells[i])
}

// rows reads records with encoding/csv. That refuses padding around quotes, and
// lets an unclosed quote take the rest of the file, so it is fed one tidied record
// at a time.
type rows struct {
	lines     func() (line, bool)
	separator string
	record    strings.Reader
	csv       *csv.Reader
}

func newRows(lines func() (line, bool), separator rune) *rows {
	r := &rows{lines: lines, separator: string(separator)}
	r.csv = csv.NewReader(&r.record)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord = separator, -1, true
	r.csv.LazyQuotes = true // for 5" disk; tidy has checked the quotes that open a cell
	return r
}

// next returns the next row that holds anything, or io.EOF.
func (r *rows) next() (row, error) {
	for afterBlank := false; ; afterBlank = true {
		first, ok := r.lines()
		if !ok {
			return row{}, io.EOF
		}
		if decoration(first.text) {
			continue
		}
		next := row{line: first.number, afterBlank: afterBlank}
		text, quoted, err := r.tidy(first.text, &next)
		if err != nil || next.broken {
			return next, err
		}
		r.record.Reset(text)
		if next.cells, err = r.csv.Read(); err != nil && text != "" {
			return next, fmt.Errorf("line %d: %w", next.line, err)
		}
		for i, cell := range next.cells {
			if !quoted {
				next.cells[i] = trim(cell)
			}
			next.cells[i] = unguard(next.cells[i])
		}
		if next.extent() > 0 {
			return next, nil
		}
	}
}

// tidy gathers the record that starts with text. If it has quotes, tidy takes away
// the padding outside them; what is inside was meant.
func (r *rows) tidy(text string, into *row) (record string, quoted bool, err error) {
	if !strings.Contains(text, `"`) || comment(text) && strings.Count(text, `"`)%2 == 1 {
		return text, false, nil
	}
	pad := func(c rune) bool { return padding(c) && string(c) != r.separator }
	var out strings.Builder
	out.Grow(len(text))
	spans := []string{text}
	for more := true; more; {
		var cell string
		if text = strings.TrimLeftFunc(text, pad); !strings.HasPrefix(text, `"`) {
			cell, text, more = strings.Cut(text, r.separator)
			out.WriteString(trim(cell))
		} else {
			out.WriteByte('"')
			end := closingQuote(text[1:])
			for text = text[1:]; end < 0; end = closingQuote(text) {
				next, ok := r.lines()
				if !ok || out.Len() > maxRow {
					return "", true, unclosed(into.line)
				}
				out.WriteString(text + "\n")
				text, spans = next.text, append(spans, next.text)
			}
			out.WriteString(text[:end+1])
			if cell, text, more = strings.Cut(text[end+1:], r.separator); trim(cell) != "" {
				if into.broken = true; len(spans) > 1 {
					return "", true, unclosed(into.line)
				}
				return "", true, nil
			}
		}
		if more {
			out.WriteString(r.separator)
		}
	}
	if len(spans) > 1 {
		into.spans = slices.Clone(spans)
	}
	return out.String(), true, nil
}

// closingQuote finds the first quote that is not doubled.
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if !strings.HasPrefix(text[i+1:], `"`) {
				return i
			}
			i++
		}
	}
	return -1
}

func unclosed(line int) error {
	return fmt.Errorf("line %d: a quote is not closed, and would take in the rows below; close it or remove it", line)
}

// unguard undoes ="007" and '007, which keep a spreadsheet from seeing a number.
func unguard(cell string) string {
	if inner, ok := strings.CutPrefix(cell, `="`); ok && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
		return inner[:len(inner)-1]
	}
	if digits, ok := strings.CutPrefix(cell, "'"); ok && digits != "" && withoutDigits(digits) == "" {
		return digits
	}
	return cell
}
