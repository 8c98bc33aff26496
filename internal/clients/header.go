package clients

import (
	"slices"
	"strings"
)

const (
	maxTitleRows = 50
	maxSample    = 100 // rows that a header is compared with
)

// A sample is the top of a table, as one separator splits it.
type sample struct {
	separator rune
	rows      []row
	remarks   []bool // for each row
	width     int    // that half the rows reach
	first     int    // the first column that holds anything
	err       error  // that cut the sample short
}

func newSample(head []line, separator rune) sample {
	in := newRows(func() (next line, ok bool) {
		if ok = len(head) > 0; ok {
			next, head = head[0], head[1:]
		}
		return next, ok
	}, separator)
	s := sample{separator: separator, first: maxColumns}
	var extents []int
	for len(s.rows) < maxSample {
		r, err := in.next()
		if s.err = err; err != nil {
			break
		}
		if r.broken {
			continue
		}
		r.cells = slices.Clone(r.cells)
		s.rows = append(s.rows, r)
		if !comment(r.cell(0)) {
			extents = append(extents, r.extent())
		}
	}
	if slices.Sort(extents); len(extents) > 0 {
		s.width = extents[len(extents)/2]
	}
	for _, r := range s.rows {
		if r.extent() >= s.width {
			s.first = min(s.first, slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }))
		}
	}
	for _, r := range s.rows {
		s.remarks = append(s.remarks, comment(r.cell(s.first)) || isRemark(r.cell(s.first)))
	}
	return s
}

// below returns what a column holds under row i, but for totals and the like.
func (s sample) below(i, column int) (values []string) {
	for j, r := range s.rows[i+1:] {
		id := r.cell(s.first)
		remark := s.remarks[i+1+j] || slices.Equal(r.cells, s.rows[i].cells) ||
			len(values) > 0 && !spaced(values[0]) && r.afterBlank && spaced(id) && r.extent() == 1
		if value := r.cell(column); value != "" && !remark {
			values = append(values, value)
		}
	}
	return values
}

// isValue reports whether a cell is like those below it.
func (s sample) isValue(i, column int) bool {
	cell := s.rows[i].cell(column)
	return slices.ContainsFunc(s.below(i, column), func(value string) bool { return value == cell || alike(cell, value) })
}

// standsOut reports whether a cell is a word above values, such as numbers.
func (s sample) standsOut(i, column int) bool {
	cell, below := s.rows[i].cell(column), s.below(i, column)
	return !noValue.MatchString(cell) && !valueLike(cell) && len(below) > 0 &&
		!slices.ContainsFunc(below, func(value string) bool { return !valueLike(value) })
}

// names returns row i as a header, which some tools write as a comment.
func (s sample) names(i int) []string {
	names := make([]string, s.rows[i].extent())
	for column := range names {
		names[column] = s.rows[i].cell(column)
	}
	if name := trim(strings.TrimPrefix(names[0], "#")); name != "" {
		names[0] = name
	}
	return names
}

// givenName is the score of a name that the user gave; no other sign adds up to it.
const givenName = 1 << 24

// score weighs the signs that row i is the header. Above zero, they say it is.
func (s sample) score(i int, o Options) int {
	names := s.names(i)
	filled := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }))
	if s.separator != noSeparator && (len(s.rows[i].cells) < 2 || filled == 1 && s.width-s.first > 1 && len(names) < s.width) {
		return 0
	}
	score, given := 0, 0
	for column, name := range names {
		key := fold(name)
		if key == "" {
			continue
		}
		if key == fold(o.Column) {
			given = givenName
		}
		weight := 1
		if column == s.first {
			weight = 5
		}
		known := nameScore(name, column == s.first)
		if slices.ContainsFunc(o.Needed, func(needed string) bool { return fold(needed) == key }) {
			known = sureName
		}
		switch score += known; {
		case column > maxSample: // enough has been seen
		case s.standsOut(i, column):
			score += weight
		case known < likelyName && s.isValue(i, column):
			score -= weight
		}
	}
	if comment(s.rows[i].cell(0)) { // only if it has the table's shape and no plain row does better
		if score /= 2; score < likelyName/2 || len(names) != s.width {
			return 0
		}
	}
	return given + score
}

// header returns the row that is most like a header, and its score. It looks no
// further than the first row that is plainly a client, or plainly the header.
func (s sample) header(o Options) (best, most int) {
	for i := range min(len(s.rows), maxTitleRows) {
		score := s.score(i, o)
		if score > most {
			best, most = i, score
		}
		sure := score >= givenName || o.Column == "" && score >= sureName
		if score <= 0 && s.isClient(i) || sure && s.rows[i].extent() >= s.width && !comment(s.rows[i].cell(0)) {
			break
		}
	}
	return best, most
}

// startsWithWords reports whether nothing speaks against the first row as the header
// of several columns. Where the ids are words too, nothing may speak for it either.
func (s sample) startsWithWords() bool {
	if s.width < 2 || s.rows[0].extent() != s.width || comment(s.rows[0].cell(0)) {
		return false
	}
	for column, name := range s.names(0) {
		if valueLike(name) || noValue.MatchString(name) || s.isValue(0, column) {
			return false
		}
	}
	return true
}

func (s sample) isClient(i int) bool {
	id := s.rows[i].cell(s.first)
	return valueLike(id) && !spaced(id) && s.rows[i].extent() >= s.width && s.isValue(i, s.first)
}

// strays returns the rows above row i that are not plainly a title.
func (s sample) strays(i int) (strays []row) {
	for _, r := range s.rows[:i] {
		text := r.cell(s.first)
		title := spaced(text) || strings.HasPrefix(text, "#") || strings.HasSuffix(text, ":") || nameScore(text, true) == pluralName
		if r.extent() >= s.width && !title {
			strays = append(strays, r)
		}
	}
	return strays
}

// aligned reports whether what seems one column from row i on is several.
func (s sample) aligned(i int) bool {
	top, below := s.rows[i].cell(0), s.below(i, 0)
	word, _, more := strings.Cut(top, " ")
	shared := func(part string) bool {
		return mostly(below, func(id string) bool { return strings.Contains(id, part) })
	}
	return shared("  ") || more && nameScore(word, true) == sureName && shared(" ") ||
		(s.standsOut(i, 0) || !valueLike(top) && strings.ContainsAny(top, separators)) && strings.ContainsFunc(top, func(r rune) bool {
			return strings.ContainsRune(separators+"~^:!*¦§", r) && shared(string(r))
		})
}

func mostly(values []string, test func(string) bool) bool {
	passed := 0
	for _, value := range values {
		if test(value) {
			passed++
		}
	}
	return 2*passed > len(values)
}
