package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A table turns the rows under a header into clients.
type table struct {
	layout
	*builder
	previous string // the last id taken
	cells    []cell
}

func readTable(in *lines, b *builder, o Options, txt bool) error {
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
	for _, line := range l.strays {
		b.skip(line, "the row stands above the header, and is taken for a title")
	}
	if l.assumed {
		b.doubt(fmt.Sprintf("line %d is taken for the header: if it is a client, add a header above it", l.header))
	}
	t := table{layout: l, builder: b}
	for rows := newRows(in.next, l.separator); err == nil; {
		var r row
		if r, err = rows.next(); err == nil && r.line > l.header {
			err = t.take(r)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(in.failure(), err)
}

// readPlain takes every line that is not blank for an id.
func readPlain(in *lines, b *builder) error {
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

func (t *table) take(r row) error {
	if r.broken {
		t.skip(r.line, "text follows a closing quote")
		return nil
	}
	if t.separator == noSeparator {
		r.cells[0] = bare(r.cells[0])
	}
	id := r.cell(t.id)
	if t.swallows(r) {
		return unclosed(r.line)
	}
	if again, err := t.isHeader(r); again || comment(r.cell(0)) && !t.hashIDs && (t.id == 0 || r.extent() == 1) {
		return err
	}
	if what := t.fault(r, id); what != "" {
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

// bare takes from a line of one id what it has when copied from code: a comma or a
// comment after it.
func bare(text string) string {
	if id, _, ok := strings.Cut(text, " # "); ok && valueLike(id) && !spaced(trim(id)) {
		text = id
	}
	return strings.TrimRight(text, ",; ")
}

// fault says why a row is no client. Empty cells at its end may be left out, as
// spreadsheets do, so long as the id cannot be a fragment, a remark or a neighbour.
func (t *table) fault(r row, id string) string {
	width, label := len(t.keys), r.cell(0)
	short, prose := len(r.cells) < width, spaced(id) && !spaced(t.previous) && t.previous != ""
	switch {
	case isRemark(id), t.id > 0 && isRemark(label) && (strings.Contains(fold(label), "total") || !alike(id, t.previous)):
		return "the row is a total or a footer"
	case prose && (short || r.extent() == 1 && (r.afterBlank || width > 1 && strings.Count(id, " ") > 1)):
		return "the row is a remark"
	case strings.HasPrefix(id, "#") && !t.hashIDs && !placeholder(id):
		return "the row starts with #, as a comment does"
	case r.extent() > width:
		return "the row has more cells than the header; a cell that holds the separator needs quotes"
	case short && (t.id > 0 || len(r.cells) == 1) && t.cutOff(id):
		return "the row has fewer cells than the header"
	case !valueLike(id) && idName.MatchString(fold(id)):
		return "the id is a column's name"
	}
	return ""
}

// cutOff reports whether the id of a short row is too unlike the last to be trusted.
func (t *table) cutOff(id string) bool {
	if t.previous == "" {
		return strings.ContainsAny(id, separators+" ")
	}
	return len(id) < len(t.previous) || !alike(id, t.previous)
}

// isHeader reports whether r repeats the header, as where files were joined.
func (t *table) isHeader(r row) (bool, error) {
	if id := r.cell(t.id); t.header == 0 || valueLike(id) && id != t.idColumn || !slices.Contains(t.keys, fold(id)) || id == "" {
		return false, nil
	}
	same := true
	for column := range max(r.extent(), len(t.keys)) {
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

// swallows reports whether a quoted cell of several lines is really several rows,
// between two stray quotes.
func (t *table) swallows(r row) bool {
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
		return alike(id, cmp.Or(t.previous, r.cell(t.id))) || len(cells) > 2 && !spaced(text)
	})
}
