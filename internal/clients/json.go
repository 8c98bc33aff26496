package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// An id such as {6F9619FF-8B86} or a header such as [id] matches neither.
	jsonLine     = regexp.MustCompile(`^\s*\{\s*["'}]`)
	jsonDocument = regexp.MustCompile(`^(?:\[\s*(?:[{\["\]]|-?\d+\s*[,\]]|$)|\{[ \t]*[\r\n])`)
)

// isJSONLines reports whether head looks like JSON lines. It tolerates a title, comments or
// a truncated first line.
func isJSONLines(head []line) bool {
	var texts []string
	for _, l := range head[:min(len(head), maxSample)] {
		if text := trim(l.text); text != "" && !isComment(text) {
			texts = append(texts, text)
		}
	}
	return len(texts) > 0 && (jsonLine.MatchString(texts[0]) || mostly(texts[1:], jsonLine.MatchString))
}

// An objectReader turns JSON values into clients. The columns are their keys, in order of
// first appearance.
type objectReader struct {
	*builder
	idKey   string         // the id's key as the user gave it
	id      int            // the id's column; -1 until it has been seen
	index   map[string]int // column by key
	lastRow []int          // the last row that had each column
	rows    int
	cells   []cell
}

func newObjectReader(b *builder, o Options) *objectReader {
	return &objectReader{builder: b, idKey: o.Column, id: -1, index: map[string]int{}}
}

func readJSONLines(in *lineReader, to *objectReader) error {
	for l, ok := in.next(); ok; l, ok = in.next() {
		text := strings.TrimSuffix(trim(l.text), ",")
		switch {
		case isDecoration(text) || isComment(text):
		case !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)):
			to.skip(l.number, "the line is not a JSON object")
		default:
			if err := to.addValue(l.number, text); err != nil {
				return err
			}
		}
	}
	if err := in.failure(); err != nil {
		return err
	}
	return to.checkIDFound()
}

// addValue adds the client of a valid JSON value: an object, or a bare id.
func (o *objectReader) addValue(line int, text string) error {
	members := gjson.Parse(text).ForEach
	if text[0] != '{' {
		members = func(yield func(key, value gjson.Result) bool) { yield(gjson.Result{}, gjson.Result{Raw: text}) }
	}
	o.cells = o.cells[:0]
	o.rows++
	for key, value := range members {
		column, err := o.column(key.Str)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if o.lastRow[column] == o.rows {
			o.skip(line, "the object has a key twice")
			return nil
		}
		o.lastRow[column] = o.rows
		o.cells = append(o.cells, cell{column, value.Raw, true})
	}
	if err := o.findID(); err != nil {
		return err
	}
	at := slices.IndexFunc(o.cells, func(c cell) bool { return c.column == o.id })
	if at < 0 { // the key may have another case or separator here
		at = slices.IndexFunc(o.cells, func(c cell) bool { return o.id >= 0 && o.keys[c.column] == o.keys[o.id] })
	}
	switch {
	case at < 0:
		o.skip(line, "the object has no id")
	case strings.IndexByte("{[tf", o.cells[at].text[0]) >= 0:
		o.skip(line, "the id is neither a string nor a number")
	case o.cells[at].text[0] != '"' && strings.ContainsAny(o.cells[at].text, "eE"):
		return errRounded(line)
	default:
		o.cells[at].column = o.id
		return o.add(line, o.cells, at)
	}
	return nil
}

func (o *objectReader) column(key string) (int, error) {
	column, known := o.index[key]
	if !known {
		column = len(o.columns)
		if column == maxColumns || len(key) > maxID {
			return 0, errors.New("the list has over 16,384 keys, or one of over 1,024 bytes; write an object for each client, all with the same keys")
		}
		key = strings.Clone(key)
		o.index[key] = column
		o.lastRow = append(o.lastRow, 0)
		o.addColumn(key)
	}
	return column, nil
}

// findID sets the id's column from the first object that has it.
func (o *objectReader) findID() (err error) {
	if o.id >= 0 {
		return nil
	}
	if want := fold(o.idKey); slices.ContainsFunc(o.cells, func(c cell) bool { return o.idKey == "" || o.keys[c.column] == want }) {
		o.id = 0
		if o.idKey != "" {
			o.id, err = findColumn(o.columns, o.idKey)
			if err != nil {
				return err
			}
		}
		o.idColumn = o.columns[o.id]
	}
	return nil
}

// checkIDFound returns an error if no object had the id's key.
func (o *objectReader) checkIDFound() error {
	if o.id >= 0 || len(o.columns) == 0 {
		return nil
	}
	_, err := findColumn(o.columns, o.idKey)
	return fmt.Errorf("%w; correct --client-column", err)
}
