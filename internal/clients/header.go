package clients

import (
	"slices"
	"strings"
)

const (
	maxTitleRows = 50
	maxSample    = 100 // rows that a candidate header is compared with
)

// A sample is the first rows of a table, split by one separator.
type sample struct {
	separator rune
	rows      []row
	isNote    []bool // for each row: it is a comment, a total or a footer
	width     int    // the median number of cells
	first     int    // the first column that is not empty
	err       error  // the error that ended the sample, if any
}

func newSample(head []line, separator rune) sample {
	in := newRowReader(func() (next line, ok bool) {
		ok = len(head) > 0
		if ok {
			next, head = head[0], head[1:]
		}
		return next, ok
	}, separator)
	s := sample{separator: separator, first: maxColumns}
	var widths []int
	for len(s.rows) < maxSample {
		r, err := in.next()
		s.err = err
		if err != nil {
			break
		}
		if r.malformed {
			continue
		}
		r.cells = slices.Clone(r.cells)
		s.rows = append(s.rows, r)
		if !isComment(r.cell(0)) {
			widths = append(widths, r.width())
		}
	}
	slices.Sort(widths)
	if len(widths) > 0 {
		s.width = widths[len(widths)/2]
	}
	for _, r := range s.rows {
		if r.width() >= s.width {
			s.first = min(s.first, slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }))
		}
	}
	for _, r := range s.rows {
		s.isNote = append(s.isNote, isComment(r.cell(s.first)) || isFooter(r.cell(s.first)))
	}
	return s
}

// below returns a column's values under row i, without totals, footers and repeats of row i.
func (s sample) below(i, column int) (values []string) {
	for j, r := range s.rows[i+1:] {
		id := r.cell(s.first)
		isNote := s.isNote[i+1+j] || slices.Equal(r.cells, s.rows[i].cells) ||
			len(values) > 0 && !hasSpace(values[0]) && r.afterBlank && hasSpace(id) && r.width() == 1
		if value := r.cell(column); value != "" && !isNote {
			values = append(values, value)
		}
	}
	return values
}

// isValue reports whether a cell resembles a value below it.
func (s sample) isValue(i, column int) bool {
	cell := s.rows[i].cell(column)
	return slices.ContainsFunc(s.below(i, column), func(value string) bool { return value == cell || similar(cell, value) })
}

// isWordAboveValues reports whether a cell is a word, and all cells below it look like
// values, such as numbers.
func (s sample) isWordAboveValues(i, column int) bool {
	cell, below := s.rows[i].cell(column), s.below(i, column)
	return !noValue.MatchString(cell) && !looksLikeValue(cell) && len(below) > 0 &&
		!slices.ContainsFunc(below, func(value string) bool { return !looksLikeValue(value) })
}

// names returns row i as column names. It removes a leading #, since some tools write the
// header as a comment.
func (s sample) names(i int) []string {
	names := make([]string, s.rows[i].width())
	for column := range names {
		names[column] = s.rows[i].cell(column)
	}
	if name := trim(strings.TrimPrefix(names[0], "#")); name != "" {
		names[0] = name
	}
	return names
}

// givenName is the score of a column name that the user gave. It is more than all other
// evidence can add up to.
const givenName = 1 << 24

// score weighs the evidence that row i is the header. A positive score means that it probably is.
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
		score += known
		switch {
		case column > maxSample: // the earlier columns are evidence enough
		case s.isWordAboveValues(i, column):
			score += weight
		case known < likelyName && s.isValue(i, column):
			score -= weight
		}
	}
	if isComment(s.rows[i].cell(0)) { // a comment counts only if it has the table's width, and then only half
		score /= 2
		if score < likelyName/2 || len(names) != s.width {
			return 0
		}
	}
	return given + score
}

// header returns the row that looks most like a header, and its score. It stops at the
// first row that is clearly a client or clearly the header.
func (s sample) header(o Options) (best, bestScore int) {
	for i := range min(len(s.rows), maxTitleRows) {
		score := s.score(i, o)
		if score > bestScore {
			best, bestScore = i, score
		}
		sure := score >= givenName || o.Column == "" && score >= sureName
		if score <= 0 && s.isClient(i) || sure && s.rows[i].width() >= s.width && !isComment(s.rows[i].cell(0)) {
			break
		}
	}
	return best, bestScore
}

// startsWithWords reports whether the first row could be a header of several columns: no
// cell of it looks like a value. If the ids are words too, there may be no better evidence.
func (s sample) startsWithWords() bool {
	if s.width < 2 || s.rows[0].width() != s.width || isComment(s.rows[0].cell(0)) {
		return false
	}
	for column, name := range s.names(0) {
		if looksLikeValue(name) || noValue.MatchString(name) || s.isValue(0, column) {
			return false
		}
	}
	return true
}

func (s sample) isClient(i int) bool {
	id := s.rows[i].cell(s.first)
	return looksLikeValue(id) && !hasSpace(id) && s.rows[i].width() >= s.width && s.isValue(i, s.first)
}

// strayRows returns the rows above row i that are not clearly a title.
func (s sample) strayRows(i int) (strays []row) {
	for _, r := range s.rows[:i] {
		text := r.cell(s.first)
		title := hasSpace(text) || strings.HasPrefix(text, "#") || strings.HasSuffix(text, ":") || nameScore(text, true) == pluralName
		if r.width() >= s.width && !title {
			strays = append(strays, r)
		}
	}
	return strays
}

// looksUnsplit reports whether the single column from row i on is really several, separated
// by spaces or by a separator that was not used.
func (s sample) looksUnsplit(i int) bool {
	top, below := s.rows[i].cell(0), s.below(i, 0)
	word, _, more := strings.Cut(top, " ")
	shared := func(part string) bool {
		return mostly(below, func(id string) bool { return strings.Contains(id, part) })
	}
	return shared("  ") || more && nameScore(word, true) == sureName && shared(" ") ||
		(s.isWordAboveValues(i, 0) || !looksLikeValue(top) && strings.ContainsAny(top, separators)) && strings.ContainsFunc(top, func(r rune) bool {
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
