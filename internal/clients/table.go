package clients

import (
	"encoding/csv"
	"strings"
)

func readTable(in *lines, b *builder, o Options, txt bool) error {
	comma, at := ',', 0
	if head := in.peek(); o.Separator != "" {
		comma = []rune(o.Separator)[0]
	} else if len(head) > 0 {
		if i := strings.IndexAny(head[0].text, ",;\t"); i >= 0 {
			comma = rune(head[0].text[i])
		}
	}
	if txt {
		b.addColumn("")
	}
	for l, ok := in.next(); ok; l, ok = in.next() {
		if trim(l.text) == "" {
			continue
		}
		r := csv.NewReader(strings.NewReader(l.text))
		r.Comma = comma
		row, err := r.Read()
		switch {
		case err == nil && b.columns == nil:
			for _, name := range row {
				b.addColumn(trim(name))
			}
			if o.Column != "" {
				if at, err = findColumn(b.columns, o.Column); err != nil {
					return err
				}
			}
			b.idColumn = b.columns[at]
		case err != nil || len(row) != len(b.columns):
			b.skip(l.number, "the row does not match the header")
		default:
			cells := make([]cell, len(row))
			for i, text := range row {
				cells[i] = cell{column: i, text: trim(text)}
			}
			if err := b.add(l.number, cells, at); err != nil {
				return err
			}
		}
	}
	return in.failure()
}
