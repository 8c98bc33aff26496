package clients

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	separators = ",;\t|"
	// plainIDs, as a separator, means that every line is an id, whatever it looks like.
	plainIDs = "none"
)

// A layout says how to read a table.
type layout struct {
	separator rune
	header    int      // its line, or 0 if there is none
	columns   []string // a single one with no name if there is no header
	id        int
	strays    []int // lines above the header that may be clients
	hashIDs   bool  // ids start with #, so that marks no comment
	assumed   bool  // the header is known by its place alone
}

var (
	excelSeparator = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t ]*$`)
	separatorNames = map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
)

func parseSeparator(text string) (rune, error) {
	if named, ok := separatorNames[strings.ToLower(text)]; ok {
		text = named
	}
	separator, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\"\r\n\x00\ufffd", separator) {
		return 0, fmt.Errorf("%q cannot separate cells; give --client-separator one character, tab, or none for one id a line", text)
	}
	return separator, nil
}

// findLayout tries each separator, and takes the one that shows the best header.
// txt says that the file's name promises no header.
func findLayout(head []line, o Options, txt bool) (layout, error) {
	tried := separators
	if o.Separator != "" {
		separator, err := parseSeparator(o.Separator)
		if err != nil {
			return layout{}, err
		}
		tried = string(separator)
	}
	var best, widest sample
	var torn error // with some separator, a quote in the first row is never closed
	at, most := 0, 0
	consider := func(s sample) {
		if i, score := s.header(o); score > most || score == most && score > 0 && s.width > best.width {
			best, at, most = s, i, score
		}
	}
	for _, separator := range tried {
		s := newSample(head, separator)
		if len(s.rows) == 0 && s.err != nil && !errors.Is(s.err, io.EOF) {
			torn = s.err
		}
		consider(s)
		// One bar is common inside an id, as in auth0|42.
		if s.width > widest.width && (separator != '|' || s.width > 2 || o.Separator != "") {
			widest = s
		}
	}
	single := newSample(head, noSeparator)
	if widest.width <= 1 {
		consider(single)
	}
	switch {
	case most > 0 && best.separator == noSeparator && torn != nil:
		return layout{}, torn
	case most <= 1 && at == 0 && !txt && widest.startsWithWords():
		l, err := widest.withHeader(0, likelyName, o, txt)
		l.assumed = true
		return l, err
	case most > 0:
		l, err := best.withHeader(at, most, o, txt)
		if l.separator == noSeparator && (!txt || o.Separator != "") {
			l.separator, _ = utf8.DecodeRuneInString(tried)
		}
		return l, err
	case widest.width > 1:
		i := slices.IndexFunc(widest.rows, func(r row) bool { return r.extent() >= widest.width })
		return layout{}, fmt.Errorf("line %d has several cells, and does not look like a header; add a header row, or name its id column with --client-column, or give --client-separator none if each line is one id", widest.rows[i].line)
	}
	// A quoted id with a comma after it, as in code, is a row only to the comma.
	if len(widest.rows) > len(single.rows) {
		return widest.withoutHeader(o, txt)
	}
	return single.withoutHeader(o, txt)
}

func (s sample) withHeader(i, score int, o Options, txt bool) (layout, error) {
	l := layout{separator: s.separator, header: s.rows[i].line, columns: s.names(i), id: s.first}
	if len(l.columns) > maxColumns {
		return l, fmt.Errorf("line %d has over 16,384 cells; a list has one client a line", l.header)
	}
	if len(l.columns) == 1 && s.aligned(i) {
		return l, unsplit(l.header)
	}
	// With one column, a mere word on top may be the first client, or a title.
	doubtful := len(l.columns) == 1 && (score < likelyName && i > 0 || txt && (score < likelyName || !s.standsOut(i, s.first)) && !comment(s.rows[i].cell(0)))
	// One word above numbers, in a column other than the first, may be a value too.
	doubtful = doubtful || len(l.columns) > 1 && score == 1
	strays := s.strays(i)
	if score < sureName && (doubtful || len(strays) > 0 && (score < likelyName || !s.standsOut(i, s.first))) {
		return l, ambiguous(l.header)
	}
	if o.Column != "" {
		var err error
		if l.id, err = findColumn(l.columns, strings.TrimPrefix(o.Column, "#")); err != nil {
			if l.id, err = findColumn(l.columns, o.Column); err != nil {
				return l, fmt.Errorf("%w; correct --client-column", err)
			}
		}
	} else if l.id >= len(l.columns) || slices.Contains([]string{"", "#", "Unnamed: 0"}, l.columns[l.id]) {
		return l, fmt.Errorf("line %d: the first column has no name, and may be row numbers; name the id column with --client-column (%s)", l.header, describe(l.columns))
	}
	for _, r := range strays {
		if slices.ContainsFunc(s.below(i, l.id), func(id string) bool { return alike(r.cell(l.id), id) }) {
			return l, fmt.Errorf("line %d looks like a client, but stands above the header on line %d; move the header to the top", r.line, l.header)
		}
		l.strays = append(l.strays, r.line)
	}
	l.hashIDs = mostly(s.below(i, l.id), func(id string) bool { return strings.HasPrefix(id, "#") })
	return l, nil
}

func (s sample) withoutHeader(o Options, txt bool) (layout, error) {
	l := layout{separator: s.separator, columns: []string{""}}
	i := slices.IndexFunc(s.rows, func(r row) bool { return !comment(r.cell(0)) })
	if i < 0 {
		if errors.Is(s.err, io.EOF) {
			return l, nil
		}
		return l, s.err
	}
	first, below := s.rows[i].cell(0), s.below(i, 0)
	// A data frame calls a column with no name 0.
	sure := s.isValue(i, 0) && (first != "0" || below[0] == "1") || len(below) == 0 && valueLike(first)
	title := spaced(first) && len(below) > 0 && !slices.ContainsFunc(below, spaced) &&
		(mostly(below, valueLike) || s.rows[i+1].afterBlank || slices.ContainsFunc(strings.Fields(first), func(word string) bool { return nameScore(word, true) > 0 }))
	switch {
	case s.aligned(i):
		return l, unsplit(s.rows[i].line)
	case title || !txt && !sure:
		return l, ambiguous(s.rows[i].line)
	case o.Column != "":
		return l, fmt.Errorf("the list has no header, so no column %q; leave out --client-column", o.Column)
	}
	l.hashIDs = mostly(append(below, first), func(id string) bool { return strings.HasPrefix(id, "#") })
	return l, nil
}

func unsplit(line int) error {
	return fmt.Errorf("line %d is one cell that seems to hold several, set apart by spaces or another character; save the list as CSV, or check --client-separator", line)
}

func ambiguous(line int) error {
	return fmt.Errorf("line %d may be a client, a title or the header; name the header's id column with --client-column, or give --client-separator none if each line is one id", line)
}
