package trait

import (
	"cmp"
	"slices"
	"strconv"
)

// A Table indexes facts by field and value. A row is one pair of one client.
type Table struct {
	rows       int
	byName     map[string]*field
	fields     []*field
	incomplete []int32 // the rows that may lack fields
}

type field struct {
	name     string
	rows     []int32
	byValue  map[string]*holders
	values   []*holders
	repeated bool    // some row has several values
	more     []int32 // the rows that have more values than these

	numbers, lengths scale
}

// holders are the rows that have one value.
type holders struct {
	value
	rows []int32
}

// A scale has the least and the greatest number of each row.
type scale struct {
	lows, highs []point
	spread      bool // the two differ in some row
}

type point struct {
	x   float64
	row int32
}

func (s *scale) add(row int32, low, high float64) {
	if n := len(s.lows) - 1; n >= 0 && s.lows[n].row == row { // a range follows the values that it covers
		s.lows, s.highs = s.lows[:n], s.highs[:n]
	}
	s.lows, s.highs = append(s.lows, point{low, row}), append(s.highs, point{high, row})
	s.spread = s.spread || low != high
}

// sort puts lows in rising order and highs in falling order, so that those beyond a bound come first.
func (s *scale) sort() {
	slices.SortFunc(s.lows, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	if s.spread {
		slices.SortFunc(s.highs, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	} else {
		copy(s.highs, s.lows)
	}
	slices.Reverse(s.highs)
}

func (s *scale) varies() bool {
	return len(s.lows) > 0 && s.lows[0].x != s.highs[0].x
}

// NewTable indexes the facts of each row.
func NewTable(rows int, facts func(row int) string) *Table {
	t := &Table{rows: rows, byName: map[string]*field{}}
	for row := range rows {
		t.add(int32(row), facts(row))
	}
	t.prune()
	return t
}

func (t *Table) add(row int32, facts string) {
	var f *field
	var values int
	for facts != "" {
		var v value
		v, facts = cutEntry(facts)
		switch {
		case v.tag == fieldTag:
			f, values = t.field(v.text), 0
			if len(f.rows) == commonAfter {
				f.reserve((t.rows - int(row)) * commonAfter / int(row))
			}
			f.rows = append(f.rows, row)
		case f == nil:
			t.incomplete = append(t.incomplete, row)
		case v.tag == moreTag:
			f.more, f.repeated = append(f.more, row), true
		case v.tag == rangeTag:
			low, high := readSpan(v.text)
			f.numbers.add(row, low, high)
			f.repeated = true
		case v.tag == lengthTag:
			low, high := readSpan(v.text)
			f.lengths.add(row, low, high)
		default:
			f.add(row, v)
			values++
			f.repeated = f.repeated || values > 1
		}
	}
}

func (t *Table) field(name string) *field {
	f := t.byName[name]
	if f == nil {
		f = &field{name: name, byValue: map[string]*holders{}}
		t.byName[name] = f
		t.fields = append(t.fields, f)
	}
	return f
}

// commonAfter is the number of rows from which a field's share of all rows is estimated.
const commonAfter = 16

func (f *field) reserve(rows int) {
	f.rows = slices.Grow(f.rows, rows)
	for _, s := range []*scale{&f.numbers, &f.lengths} {
		if len(s.lows) > 0 {
			s.lows, s.highs = slices.Grow(s.lows, rows), slices.Grow(s.highs, rows)
		}
	}
}

func (f *field) add(row int32, v value) {
	if v.tag == numberTag {
		x, _ := strconv.ParseFloat(v.text, 64)
		f.numbers.add(row, x, x)
	}
	key := v.key()
	h := f.byValue[key]
	if h == nil {
		h = &holders{value: v}
		f.byValue[key] = h
		f.values = append(f.values, h)
	}
	if n := len(h.rows); n == 0 || h.rows[n-1] != row {
		h.rows = append(h.rows, row)
	}
}

// prune drops what could tell no clients apart: the values that only one
// row has, and the fields that are alike in all rows.
func (t *Table) prune() {
	t.fields = slices.DeleteFunc(t.fields, func(f *field) bool {
		f.numbers.sort()
		f.lengths.sort()
		f.values = slices.DeleteFunc(f.values, func(h *holders) bool { return len(h.rows) < 2 || len(h.rows) == t.rows })
		f.byValue = nil
		return len(f.rows) < 2 || len(f.rows) == t.rows && len(f.values) == 0 && !f.numbers.varies() && !f.lengths.varies()
	})
	t.byName = nil
}
