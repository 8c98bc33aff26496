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
	// plainIDs is the Options.Separator that makes every line an id, whatever it looks like.
	plainIDs = "none"
)

// A layout says how to read a table.
type layout struct {
	separator     rune
	header        int      // its line number, or 0 if there is none
	columns       []string // a single one with no name if there is no header
	id            int
	strayLines    []int // lines above the header that may be clients
	hashIDs       bool  // ids start with #, so # does not start a comment
	headerAssumed bool  // the header was chosen only because it is the first row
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

// findLayout tries each separator, and picks the one that gives the best header. txt means
// that the file name ends in .txt, which suggests that there is no header.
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
	var quoteErr error // with some separator, a quote in the first row is never closed
	headerRow, bestScore := 0, 0
	consider := func(s sample) {
		if i, score := s.header(o); score > bestScore || score == bestScore && score > 0 && s.width > best.width {
			best, headerRow, bestScore = s, i, score
		}
	}
	for _, separator := range tried {
		s := newSample(head, separator)
		if len(s.rows) == 0 && s.err != nil && !errors.Is(s.err, io.EOF) {
			quoteErr = s.err
		}
		consider(s)
		// A single | is common inside an id, as in auth0|42.
		if s.width > widest.width && (separator != '|' || s.width > 2 || o.Separator != "") {
			widest = s
		}
	}
	single := newSample(head, noSeparator)
	if widest.width <= 1 {
		consider(single)
	}
	switch {
	case bestScore > 0 && best.separator == noSeparator && quoteErr != nil:
		return layout{}, quoteErr
	case bestScore <= 1 && headerRow == 0 && !txt && widest.startsWithWords():
		l, err := widest.withHeader(0, likelyName, o, txt)
		l.headerAssumed = true
		return l, err
	case bestScore > 0:
		l, err := best.withHeader(headerRow, bestScore, o, txt)
		if l.separator == noSeparator && (!txt || o.Separator != "") {
			l.separator, _ = utf8.DecodeRuneInString(tried)
		}
		return l, err
	case widest.width > 1:
		i := slices.IndexFunc(widest.rows, func(r row) bool { return r.width() >= widest.width })
		return layout{}, fmt.Errorf("line %d has several cells, and does not look like a header; add a header row, or name its id column with --client-column, or give --client-separator none if each line is one id", widest.rows[i].line)
	}
	// A quoted id followed by a comma, as in source code, parses only with a separator.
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
	if len(l.columns) == 1 && s.looksUnsplit(i) {
		return l, errUnsplit(l.header)
	}
	// With one column, a plain word at the top may be the first client, or a title.
	ambiguous := len(l.columns) == 1 && (score < likelyName && i > 0 || txt && (score < likelyName || !s.isWordAboveValues(i, s.first)) && !isComment(s.rows[i].cell(0)))
	// One word above numbers, in a column other than the first, may be a value too.
	ambiguous = ambiguous || len(l.columns) > 1 && score == 1
	strays := s.strayRows(i)
	if score < sureName && (ambiguous || len(strays) > 0 && (score < likelyName || !s.isWordAboveValues(i, s.first))) {
		return l, errAmbiguous(l.header)
	}
	if o.Column != "" {
		var err error
		l.id, err = findColumn(l.columns, strings.TrimPrefix(o.Column, "#"))
		if err != nil {
			l.id, err = findColumn(l.columns, o.Column)
		}
		if err != nil {
			return l, fmt.Errorf("%w; correct --client-column", err)
		}
	} else if l.id >= len(l.columns) || slices.Contains([]string{"", "#", "Unnamed: 0"}, l.columns[l.id]) {
		return l, fmt.Errorf("line %d: the first column has no name, and may be row numbers; name the id column with --client-column (%s)", l.header, describeColumns(l.columns))
	}
	for _, r := range strays {
		if slices.ContainsFunc(s.below(i, l.id), func(id string) bool { return similar(r.cell(l.id), id) }) {
			return l, fmt.Errorf("line %d looks like a client, but stands above the header on line %d; move the header to the top", r.line, l.header)
		}
		l.strayLines = append(l.strayLines, r.line)
	}
	l.hashIDs = mostly(s.below(i, l.id), func(id string) bool { return strings.HasPrefix(id, "#") })
	return l, nil
}

func (s sample) withoutHeader(o Options, txt bool) (layout, error) {
	l := layout{separator: s.separator, columns: []string{""}}
	i := slices.IndexFunc(s.rows, func(r row) bool { return !isComment(r.cell(0)) })
	if i < 0 {
		if errors.Is(s.err, io.EOF) {
			return l, nil
		}
		return l, s.err
	}
	first, below := s.rows[i].cell(0), s.below(i, 0)
	// A data frame names an unnamed column 0.
	sure := s.isValue(i, 0) && (first != "0" || below[0] == "1") || len(below) == 0 && looksLikeValue(first)
	title := hasSpace(first) && len(below) > 0 && !slices.ContainsFunc(below, hasSpace) &&
		(mostly(below, looksLikeValue) || s.rows[i+1].afterBlank || slices.ContainsFunc(strings.Fields(first), func(word string) bool { return nameScore(word, true) > 0 }))
	switch {
	case s.looksUnsplit(i):
		return l, errUnsplit(s.rows[i].line)
	case title || !txt && !sure:
		return l, errAmbiguous(s.rows[i].line)
	case o.Column != "":
		return l, fmt.Errorf("the list has no header, so no column %q; leave out --client-column", o.Column)
	}
	l.hashIDs = mostly(append(below, first), func(id string) bool { return strings.HasPrefix(id, "#") })
	return l, nil
}

func errUnsplit(line int) error {
	return fmt.Errorf("line %d is one cell that seems to hold several, set apart by spaces or another character; save the list as CSV, or check --client-separator", line)
}

func errAmbiguous(line int) error {
	return fmt.Errorf("line %d may be a client, a title or the header; name the header's id column with --client-column, or give --client-separator none if each line is one id", line)
}
