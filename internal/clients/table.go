package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A tableReader turns the rows under a header into clients.
type tableReader struct {
	layout
	*builder
	previous string // the id of the last row added
	cells    []cell
}

func readTable(in *lineReader, b *builder, o Options, txt bool) error {
	if head := in.peek(); len(head) > 0 {
		if hint := excelSeparator.FindStringSubmatch(head[0].text); hint != nil {
			o.Separator = cmp.Or(o.Separator, hint[1])
			in.next()
		}
	}
	l, err := findLayout(in.peek(), o, txt)
	if err != nil {
		return cmp.Or(in.failure(), err)
	}
	for _, name := range l.columns {
		b.addColumn(name)
	}
	b.idColumn = l.columns[l.id]
	for _, line := range l.strayLines {
		b.skip(line, "the row stands above the header, and is taken for a title")
	}
	if l.headerAssumed {
		b.warn(fmt.Sprintf("line %d is taken for the header: if it is a client, add a header above it", l.header))
	}
	t := tableReader{layout: l, builder: b}
	for rows := newRowReader(in.next, l.separator); err == nil; {
		var r row
		if r, err = rows.next(); err == nil && r.line > l.header {
			err = t.addRow(r)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(in.failure(), err)
}

// readPlain treats every line that is not blank as an id.
func readPlain(in *lineReader, b *builder) error {
	b.addColumn("")
	for l, ok := in.next(); ok; l, ok = in.next() {
		if id := trim(l.text); id != "" {
			if err := b.addID(l.number, id, 0, nil); err != nil {
				return err
			}
		}
	}
	return in.failure()
}

func (t *tableReader) addRow(r row) error {
	if r.malformed {
		t.skip(r.line, "text follows a closing quote")
		return nil
	}
	if t.separator == noSeparator {
		r.cells[0] = stripCodeSuffix(r.cells[0])
	}
	id := r.cell(t.id)
	if t.hasStrayQuotes(r) {
		return errUnclosedQuote(r.line)
	}
	if again, err := t.isHeader(r); again || isComment(r.cell(0)) && !t.hashIDs && (t.id == 0 || r.width() == 1) {
		return err
	}
	if what := t.skipReason(r, id); what != "" {
		t.skip(r.line, what)
		return nil
	}
	t.cells = t.cells[:0]
	for column := range t.keys {
		c := cell{column: column}
		if column < len(r.cells) {
			c.text = r.cells[column]
		}
		t.cells = append(t.cells, c)
	}
	t.previous = cmp.Or(id, t.previous)
	return t.add(r.line, t.cells, t.id)
}

// stripCodeSuffix removes the trailing comma or comment that an id has when it is copied
// from source code.
func stripCodeSuffix(text string) string {
	if id, _, ok := strings.Cut(text, " # "); ok && looksLikeValue(id) && !hasSpace(trim(id)) {
		text = id
	}
	return strings.TrimRight(text, ",; ")
}

// skipReason returns why a row is not a client, or "" if it is one. A row may omit empty
// cells at its end, as spreadsheets do, unless its id could be truncated, a remark, or
// another column's value.
func (t *tableReader) skipReason(r row, id string) string {
	width := len(t.keys)
	label := r.cell(0)
	short := len(r.cells) < width
	isSentence := hasSpace(id) && !hasSpace(t.previous) && t.previous != ""
	switch {
	case isFooter(id), t.id > 0 && isFooter(label) && (strings.Contains(fold(label), "total") || !similar(id, t.previous)):
		return "the row is a total or a footer"
	case isSentence && (short || r.width() == 1 && (r.afterBlank || width > 1 && strings.Count(id, " ") > 1)):
		return "the row is a remark"
	case strings.HasPrefix(id, "#") && !t.hashIDs && !isNullValue(id):
		return "the row starts with #, as a comment does"
	case r.width() > width:
		return "the row has more cells than the header; a cell that holds the separator needs quotes"
	case short && (t.id > 0 || len(r.cells) == 1) && t.mayBeTruncated(id):
		return "the row has fewer cells than the header"
	case !looksLikeValue(id) && idName.MatchString(fold(id)):
		return "the id is a column's name"
	}
	return ""
}

// mayBeTruncated reports whether the id of a short row is too unlike the previous id to be trusted.
func (t *tableReader) mayBeTruncated(id string) bool {
	if t.previous == "" {
		return strings.ContainsAny(id, separators+" ")
	}
	return len(id) < len(t.previous) || !similar(id, t.previous)
}

// isHeader reports whether r repeats the header, as in concatenated files.
func (t *tableReader) isHeader(r row) (bool, error) {
	if id := r.cell(t.id); t.header == 0 || looksLikeValue(id) && id != t.idColumn || !slices.Contains(t.keys, fold(id)) || id == "" {
		return false, nil
	}
	same := true
	for column := range max(r.width(), len(t.keys)) {
		key := fold(r.cell(column))
		if !slices.Contains(t.keys, key) {
			return false, nil
		}
		same = same && column < len(t.keys) && key == t.keys[column]
	}
	if !same {
		return true, fmt.Errorf("line %d repeats the header with the columns in another order; give every part of the list the same order", r.line)
	}
	return true, nil
}

// hasStrayQuotes reports whether a quoted cell of several lines is really several rows
// between two stray quotes.
func (t *tableReader) hasStrayQuotes(r row) bool {
	if r.spans == nil {
		return false
	}
	opensInFullRow := strings.Count(r.spans[0], string(t.separator)) >= len(t.keys)-1
	return len(t.keys) == 1 || opensInFullRow && mostly(r.spans[1:], func(text string) bool {
		cells := strings.Split(text, string(t.separator))
		if len(cells) != len(t.keys) {
			return false
		}
		id := strings.Trim(cells[t.id], `" `)
		return similar(id, cmp.Or(t.previous, r.cell(t.id))) || len(cells) > 2 && !hasSpace(text)
	})
}
