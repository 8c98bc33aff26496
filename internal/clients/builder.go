package clients

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// The limits of a list.
const (
	maxClients  = 25_000_000
	maxStored   = 1 << 30 // compressed
	maxRow      = 1 << 20
	maxID       = 1024
	maxColumns  = 16384 // as in a spreadsheet
	maxProblems = 10    // reported by line, for repeats and for malformed rows each
)

const gcInterval = 1 << 14 // rows

// These match an id that a spreadsheet or a data frame has reformatted as a number. Without
// a point or a sign, as in 12e345, it could be hex digits, and does not match.
var (
	roundedNumber   = regexp.MustCompile(`^\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{1,3}$`)
	formattedNumber = regexp.MustCompile(`^(?:\d+[.,]0+|\d{1,3}(?:,\d{3})+(?:\.0+)?)$`)
)

// A builder builds a List from rows of any format.
type builder struct {
	List
	keys           []string // the folded column names
	idNamed        bool     // the user gave Options.Column
	seen           idSet
	hash           hash.Hash
	record, hashed []byte
}

func newBuilder(o Options) *builder { return &builder{idNamed: o.Column != "", hash: sha256.New()} }

func (b *builder) addColumn(name string) {
	b.columns = append(b.columns, name)
	b.keys = append(b.keys, fold(name))
}

// add adds a row whose id is in cells[at]. It skips a null id, and returns an error for an
// id that was reformatted as a number. It reorders cells.
func (b *builder) add(line int, cells []cell, at int) error {
	id := trim(cells[at].value().Text)
	numeric := id != "" && id[0] <= '9' && strings.ContainsAny(id, ".,+")
	switch {
	case isNullValue(id):
		b.skip(line, "the id is a null or a spreadsheet's error value")
		return nil
	case numeric && roundedNumber.MatchString(id):
		return errRounded(line)
	case numeric && formattedNumber.MatchString(id):
		return fmt.Errorf("line %d: the id is formatted as a number, like 1001.0 or 1,001, so zeros or digits may be lost; %s", line, exportAsText)
	}
	return b.addID(line, id, cells[at].column, cells)
}

const exportAsText = "export the column as text, or name another with --client-column"

func errRounded(line int) error {
	return fmt.Errorf("line %d: the id is rounded, like 1.23457E+11, so digits are lost; %s", line, exportAsText)
}

func (b *builder) addID(line int, id string, idColumn int, cells []cell) error {
	// By default the garbage collector lets parsed rows pile up to the size of the live
	// heap, which doubles peak memory. The stored data has no pointers, so collecting is
	// cheap.
	if (b.size+b.repeated+b.malformed+1)%gcInterval == 0 {
		runtime.GC()
	}
	switch {
	case id == "":
		b.skip(line, "the id is empty")
	case len(id) > maxID:
		b.skip(line, "the id is over 1,024 bytes")
	case strings.ContainsFunc(id, unprintable):
		b.skip(line, "the id holds a control character, or the mark of a lost one")
	case !b.seen.add(id):
		b.repeated++
		if b.repeated <= maxProblems {
			b.problems = append(b.problems, Problem{line, "the id repeats an earlier one"})
		}
	case b.size == maxClients || b.store.size > maxStored:
		return fmt.Errorf("line %d: the list is over 25,000,000 clients or 1 GiB compressed; split it, or drop columns", line)
	default:
		b.storeClient(line, id, idColumn, cells)
	}
	return nil
}

func (b *builder) storeClient(line int, id string, idColumn int, cells []cell) {
	slices.SortStableFunc(cells, func(x, y cell) int { return strings.Compare(b.keys[x.column], b.keys[y.column]) })
	b.record, b.hashed = appendSized(b.record[:0], id), appendSized(b.hashed[:0], id)
	for _, c := range cells {
		if c.text == "" || c.column != idColumn && b.keys[c.column] == "" {
			continue
		}
		if c.column == idColumn {
			if !c.json || c.text == `"`+id+`"` {
				c.text = ""
			}
		} else if v := c.value(); !v.Missing {
			b.hashed = appendSized(appendSized(b.hashed, b.keys[c.column]), v.Text)
		}
		b.record = appendCell(b.record, c)
	}
	b.hashed = append(b.hashed, 0) // no key is empty, so this ends the client
	b.hash.Write(b.hashed)
	b.store.add(line, b.record)
	b.size++
}

// skip counts a malformed row.
func (b *builder) skip(line int, what string) {
	b.malformed++
	if b.malformed <= maxProblems {
		b.problems = append(b.problems, Problem{line, what})
	}
}

func (b *builder) warn(what string) { b.warnings = append(b.warnings, what) }

func (b *builder) finish() (*List, error) {
	if b.size == 0 && b.malformed > 0 {
		first := b.problems[0]
		return nil, fmt.Errorf("the list has no clients, as every row is malformed (line %d: %s); check --client-column and --client-separator",
			first.Line, first.What)
	}
	if b.size == 0 {
		return nil, errors.New("the list has no clients")
	}
	if better := slices.IndexFunc(b.keys, idName.MatchString); better >= 0 && !b.idNamed && nameScore(b.idColumn, true) < sureName && !clientName.MatchString(fold(b.idColumn)) {
		b.warn(fmt.Sprintf("the ids are read from the first column, and not from %q: choose with --client-column", b.columns[better]))
	}
	b.store.flush()
	list := b.List // a copy, so that the set of ids can be freed
	b.hash.Sum(list.sum[:0])
	return &list, nil
}

// unprintable reports whether r is invalid in an id. A line feed is allowed, since it can
// only come from a quoted cell.
func unprintable(r rune) bool {
	return unicode.IsControl(r) && r != '\n' || r == unicode.ReplacementChar
}

// isNullValue reports whether id is what a tool writes for a missing value or an error.
func isNullValue(id string) bool {
	switch id {
	case "NULL", "null", `\N`, "NaN", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!":
		return true
	}
	return false
}
