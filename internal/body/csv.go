package body

import (
	"bytes"
	"slices"
	"strings"
)

// A table is an array of its rows, each an object by the header's names. Each separator makes a
// format of its own, since a client that reads one cannot read another.
var (
	CSV          = tableFormat("csv", ',')
	SemicolonCSV = tableFormat("csv with semicolons", ';')
	TSV          = tableFormat("tsv", '\t')
)

func tableFormat(name string, separator byte) *Format {
	return &Format{
		Name: name, Shape: Rows,
		accepts: func(media string, text []byte) bool { return separatorOf(media, text) == separator },
		walk:    func(text []byte, v Visitor) error { return walkRows(text, separator, v) },
	}
}

// separatorOf returns 0 for a body that is no table. CSV has the separator that its header has
// most of.
func separatorOf(media string, text []byte) byte {
	switch {
	case media == "text/tab-separated-values" || media == "text/tsv":
		return '\t'
	case strings.HasSuffix(media, "csv") || media == "text/comma-separated-values":
		header, _, _ := bytes.Cut(text, []byte("\n"))
		return slices.MaxFunc([]byte(",;\t"), func(a, b byte) int { return bytes.Count(header, []byte{a}) - bytes.Count(header, []byte{b}) })
	}
	return 0
}

const (
	maxColumns    = 1 << 14 // as in a spreadsheet
	maxColumnName = 1024    // bytes; each cell is read under it
)

// walkRows reads the cells itself, since encoding/csv does not say where one ends. A table with
// no rows gets one of nulls, so that its columns can still be compared.
func walkRows(text []byte, separator byte, v Visitor) error {
	r := rowReader{text: text, separator: separator}
	if bytes.HasPrefix(text, []byte{'s', 'e', 'p', '=', separator}) { // a hint for Excel
		r.i = len("sep=,")
	}
	if err := r.next(maxColumns); err != nil {
		return err
	}
	header := slices.Clone(r.cells)
	for _, name := range header {
		if len(name.Text) > maxColumnName {
			return ErrOpaque
		}
		v.Aside(name.Span, true)
	}
	var row, cell Node
	for first := true; ; first = false {
		if err := r.next(len(header)); err != nil {
			return err
		}
		if len(r.cells) == 0 && first {
			r.cells, cell.Null = make([]Value, len(header)), true
		}
		if len(r.cells) == 0 {
			return nil
		}
		v.Open(&row)
		for i, value := range r.cells {
			cell.Name = header[i].Text
			visitLeaf(v, &cell, value)
		}
		v.Close()
	}
}

// HasNoRows reports whether the tree of a table holds only the names of its columns.
func HasNoRows(tree string) bool { return strings.HasSuffix(strings.TrimRight(tree, "]}"), "null") }

type rowReader struct {
	text      []byte
	separator byte
	i         int
	cells     []Value // of the last row; none at the end
}

// next reads the next row that is not a blank line. A quote that is never closed makes the table
// opaque, and so does a row that is wider than the header, as one below a title is: cells would be
// redacted without their columns' names.
func (r *rowReader) next(columns int) error {
	r.cells = r.cells[:0]
	for r.i < len(r.text) && isLineEnd(r.text[r.i]) {
		r.i++
	}
	for more := r.i < len(r.text); more; {
		cell, ok := r.cell()
		if !ok || len(r.cells) == columns {
			return ErrOpaque
		}
		r.cells = append(r.cells, cell)
		more = r.i < len(r.text) && r.text[r.i] == r.separator
		if more {
			r.i++
		}
	}
	return nil
}

func (r *rowReader) cell() (Value, bool) {
	start := r.i
	if start < len(r.text) && r.text[start] == '"' {
		for {
			quote := bytes.IndexByte(r.text[r.i+1:], '"')
			if quote < 0 {
				return Value{}, false
			}
			r.i += quote + 2
			if r.atCellEnd() {
				return valueAt(r.text, start+1, r.i-1, QuotedCell), true
			}
			if r.text[r.i] != '"' { // "a" b is a cell that only starts with a quote
				break
			}
		}
	}
	for !r.atCellEnd() {
		r.i++
	}
	return valueAt(r.text, start, r.i, Verbatim), true
}

func (r *rowReader) atCellEnd() bool {
	return r.i == len(r.text) || r.text[r.i] == r.separator || isLineEnd(r.text[r.i])
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }
