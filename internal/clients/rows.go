package clients

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
)

// noSeparator is the separator used when each line is one cell. No valid id contains it.
const noSeparator = '\x1f'

// A row is a record of a table. Its cells are valid until the next is read.
type row struct {
	line       int
	cells      []string
	spans      []string // its lines, if a quoted cell spans more than one
	malformed  bool     // text follows a closing quote, so there are no cells
	afterBlank bool
}

// width returns the number of cells, not counting empty ones at the end.
func (r row) width() int {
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

// A rowReader reads records with encoding/csv. That package rejects padding around quotes,
// and lets an unclosed quote consume the rest of the file, so it is given one cleaned
// record at a time.
type rowReader struct {
	nextLine  func() (line, bool)
	separator string
	record    strings.Reader
	csv       *csv.Reader
}

func newRowReader(nextLine func() (line, bool), separator rune) *rowReader {
	r := &rowReader{nextLine: nextLine, separator: string(separator)}
	r.csv = csv.NewReader(&r.record)
	r.csv.Comma = separator
	r.csv.FieldsPerRecord = -1
	r.csv.ReuseRecord = true
	r.csv.LazyQuotes = true // for 5" disk; cleanRecord has checked the quotes that open a cell
	return r
}

// next returns the next row that is not empty, or io.EOF.
func (r *rowReader) next() (row, error) {
	for afterBlank := false; ; afterBlank = true {
		first, ok := r.nextLine()
		if !ok {
			return row{}, io.EOF
		}
		if isDecoration(first.text) {
			continue
		}
		next := row{line: first.number, afterBlank: afterBlank}
		text, quoted, err := r.cleanRecord(first.text, &next)
		if err != nil || next.malformed {
			return next, err
		}
		r.record.Reset(text)
		next.cells, err = r.csv.Read()
		if err != nil && text != "" {
			return next, fmt.Errorf("line %d: %w", next.line, err)
		}
		for i, cell := range next.cells {
			if !quoted {
				next.cells[i] = trim(cell)
			}
			next.cells[i] = unwrapTextCell(next.cells[i])
		}
		if next.width() > 0 {
			return next, nil
		}
	}
}

// cleanRecord returns the record that starts with text, reading more lines if a quoted cell
// continues. If the record has quotes, it removes the padding outside them and keeps the
// padding inside.
func (r *rowReader) cleanRecord(text string, into *row) (record string, quoted bool, err error) {
	if !strings.Contains(text, `"`) || isComment(text) && strings.Count(text, `"`)%2 == 1 {
		return text, false, nil
	}
	pad := func(c rune) bool { return isPadding(c) && string(c) != r.separator }
	var out strings.Builder
	out.Grow(len(text))
	spans := []string{text}
	for more := true; more; {
		var cell string
		text = strings.TrimLeftFunc(text, pad)
		if !strings.HasPrefix(text, `"`) {
			cell, text, more = strings.Cut(text, r.separator)
			out.WriteString(trim(cell))
		} else {
			out.WriteByte('"')
			end := closingQuote(text[1:])
			for text = text[1:]; end < 0; end = closingQuote(text) {
				next, ok := r.nextLine()
				if !ok || out.Len() > maxRow {
					return "", true, errUnclosedQuote(into.line)
				}
				out.WriteString(text + "\n")
				text = next.text
				spans = append(spans, next.text)
			}
			out.WriteString(text[:end+1])
			cell, text, more = strings.Cut(text[end+1:], r.separator)
			if trim(cell) != "" {
				into.malformed = true
				if len(spans) > 1 {
					return "", true, errUnclosedQuote(into.line)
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

func errUnclosedQuote(line int) error {
	return fmt.Errorf("line %d: a quote is not closed, and would take in the rows below; close it or remove it", line)
}

// unwrapTextCell turns ="007" and '007 into 007. Both forms stop a spreadsheet from reading
// the cell as a number.
func unwrapTextCell(cell string) string {
	if inner, ok := strings.CutPrefix(cell, `="`); ok && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
		return inner[:len(inner)-1]
	}
	if digits, ok := strings.CutPrefix(cell, "'"); ok && digits != "" && withoutDigits(digits) == "" {
		return digits
	}
	return cell
}
