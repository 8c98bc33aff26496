package source

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// A Header describes the first line of a CSV file.
type Header struct {
	Separator rune
	Names     []string
	Spaced    bool // a space follows each separator
	Hint      bool // a spreadsheet's sep= line comes before it
}

var separatorHint = regexp.MustCompile(`^"?(?i:sep)=(.)"?\r?\n`)

// ReadHeader parses the header at the start of head. Unless spec or a sep= line gives the separator, it picks the
// one that yields the most key columns, and then the most columns.
func ReadHeader(head []byte, spec Spec) (best Header, err error) {
	separators := []rune{',', ';', '\t', '|'}
	hint := separatorHint.FindSubmatch(head)
	if hint != nil {
		separators, head = bytes.Runes(hint[1]), head[len(hint[0]):]
	}
	if spec.Separator != 0 {
		separators = []rune{spec.Separator}
	}
	var bestScore int
	for _, separator := range separators {
		h := Header{Separator: separator, Hint: hint != nil}
		names, readErr := h.reader(bytes.NewReader(head)).Read()
		h.Spaced = separator != '\t' && separator != ' ' && spaceFollowsSeparators(head, separator)
		if h.Spaced {
			names, readErr = h.reader(bytes.NewReader(head)).Read()
		}
		if readErr != nil {
			err = cmp.Or(err, readErr)
			continue
		}
		score := len(names)
		for _, key := range spec.Keys {
			if slices.ContainsFunc(names, func(name string) bool { return FoldName(name) == FoldName(key) }) {
				score += MaxColumns
			}
		}
		h.Names = names
		if score > bestScore {
			best, bestScore = h, score
		}
	}
	switch {
	case best.Names == nil:
		return best, fmt.Errorf("cannot read the header: %w", err)
	case slices.ContainsFunc(best.Names, func(name string) bool { return strings.Contains(name, "\r") }):
		return best, errors.New("its lines end in CR alone: save it with LF or CRLF")
	case !utf8.ValidString(strings.Join(best.Names, "")):
		return best, fmt.Errorf("the header %w", errNotUTF8)
	}
	return best, nil
}

func spaceFollowsSeparators(head []byte, separator rune) bool {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	n := bytes.Count(line, []byte(string(separator)))
	return n > 0 && bytes.Count(line, []byte(string(separator)+" ")) == n && !bytes.HasPrefix(line, []byte(`"`))
}

func (h Header) reader(in io.Reader) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma = h.Separator
	r.TrimLeadingSpace = h.Spaced
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	return r
}

// AddColumns adds those of the header's columns that t lacks, and returns the index in t of every one.
func (h Header) AddColumns(t *Table) ([]int, error) {
	indexes := make([]int, len(h.Names))
	for i, name := range h.Names {
		unnamed := strings.TrimSpace(name) == ""
		if unnamed {
			name = fmt.Sprintf("(column %d)", i+1)
		}
		index, err := t.FindOrAdd(name, value.Type{Origin: value.CSV, DecimalComma: h.Separator != ','})
		if err != nil {
			return nil, err
		}
		if duplicate := slices.Index(indexes[:i], index); duplicate >= 0 {
			return nil, fmt.Errorf("columns %d and %d of the header have one name, if case is ignored: rename one of them", duplicate+1, i+1)
		}
		indexes[i] = index
		t.Columns[index].Unnamed = unnamed
	}
	return indexes, nil
}

var errNotUTF8 = errors.New("is not UTF-8: save the file as UTF-8")

func (r *fileReader) warnOfNulls(file File, line int) {
	if len(r.Warnings) == 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: line %d has only empty cells, and counts as a row of nulls", file.Location, line))
	}
}

func (r *fileReader) readCSV(file File, head []byte, text io.Reader) error {
	header, err := ReadHeader(head, r.spec)
	if err != nil {
		return err
	}
	indexes, err := header.AddColumns(&r.Table)
	if err != nil {
		return err
	}
	blank, err := r.blankRow(file)
	if err != nil {
		return err
	}
	if r.spec.Backslash {
		text = transform.NewReader(text, &backslashUnescaper{})
	}
	bounded := &io.LimitedReader{R: text, N: maxRow}
	in := header.reader(bounded)
	in.LazyQuotes = header.Hint
	_, err = in.Read()
	if header.Hint && err == nil { // that was the sep= line, and the header follows
		in.LazyQuotes = false
		_, err = in.Read()
	}
	var record []string
	var last, next int // the line on which the last row began, and the line after its end
	if err == nil {
		next, _ = in.FieldPos(0)
		next += 1 + strings.Count(header.Names[0], "\n")
	}
	for err == nil {
		bounded.N = maxRow
		record, err = in.Read()
		if bounded.N == 0 {
			return fmt.Errorf("the row after line %d is over %d MiB: look for a quote that is never closed", last, maxRow>>20)
		} else if err != nil {
			break
		}
		last, _ = in.FieldPos(0)
		if len(record) != len(indexes) {
			return fmt.Errorf("line %d has %s, but the header has %d, with %q as the separator: the header must come first, and a cell that holds the separator needs quotes",
				last, phrase.Count(len(record), "cell"), len(indexes), header.Separator)
		}
		r.cells = append(r.cells[:0], blank...)
		for ; len(indexes) == 1 && next < last && err == nil; next++ { // csv.Reader skipped an empty line, which in one column is a null
			r.warnOfNulls(file, next)
			err = r.sink(r.cells)
		}
		next = last + 1 + strings.Count(record[0], "\n")
		empty := true
		for i, cell := range record {
			if !utf8.ValidString(cell) {
				return fmt.Errorf("line %d %w", last, errNotUTF8)
			}
			r.cells[indexes[i]] = nil
			if cell != "" && !slices.Contains(r.spec.Nulls, cell) {
				r.cells[indexes[i]] = cell
				empty = false
			}
		}
		if empty && len(indexes) > 1 {
			r.warnOfNulls(file, last)
		}
		err = cmp.Or(err, r.sink(r.cells))
	}
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf(`line %d: %w: a cell that holds a quote must be in quotes, with each of its own written "", or \" if escape says so`, malformed.StartLine, malformed.Err)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
