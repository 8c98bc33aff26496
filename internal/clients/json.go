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

// holdsJSONLines looks past a title, a comment or a first line that was cut.
func holdsJSONLines(head []line) bool {
	var texts []string
	for _, l := range head[:min(len(head), maxSample)] {
		if text := trim(l.text); text != "" && !comment(text) {
			texts = append(texts, text)
		}
	}
	return len(texts) > 0 && (jsonLine.MatchString(texts[0]) || mostly(texts[1:], jsonLine.MatchString))
}

// objects turns JSON values into clients. The columns are their keys, in the order
// in which they first appear.
type objects struct {
	*builder
	want  string         // the id's key as the user gave it
	id    int            // -1 until it has been seen
	index map[string]int // of columns
	rowOf []int          // the last row that had each column
	rows  int
	cells []cell
}

func newObjects(b *builder, o Options) *objects {
	return &objects{builder: b, want: o.Column, id: -1, index: map[string]int{}}
}

func readJSONLines(in *lines, to *objects) error {
	for l, ok := in.next(); ok; l, ok = in.next() {
		text := strings.TrimSuffix(trim(l.text), ",")
		switch {
		case decoration(text) || comment(text):
		case !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)):
			to.skip(l.number, "the line is not a JSON object")
		default:
			if err := to.take(l.number, text); err != nil {
				return err
			}
		}
	}
	if err := in.failure(); err != nil {
		return err
	}
	return to.foundID()
}

// take reads a valid JSON value: an object, or a bare id.
func (o *objects) take(line int, text string) error {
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
		if o.rowOf[column] == o.rows {
			o.skip(line, "the object has a key twice")
			return nil
		}
		o.rowOf[column] = o.rows
		o.cells = append(o.cells, cell{column, value.Raw, true})
	}
	if err := o.findID(); err != nil {
		return err
	}
	at := slices.IndexFunc(o.cells, func(c cell) bool { return c.column == o.id })
	if at < 0 { // perhaps under another spelling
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

func (o *objects) column(key string) (int, error) {
	column, known := o.index[key]
	if !known {
		if column = len(o.columns); column == maxColumns || len(key) > maxID {
			return 0, errors.New("the list has over 16,384 keys, or one of over 1,024 bytes; write an object for each client, all with the same keys")
		}
		key = strings.Clone(key)
		o.index[key], o.rowOf = column, append(o.rowOf, 0)
		o.addColumn(key)
	}
	return column, nil
}

// findID settles the id's column at the first object that has it.
func (o *objects) findID() (err error) {
	if o.id >= 0 {
		return nil
	}
	if want := fold(o.want); slices.ContainsFunc(o.cells, func(c cell) bool { return o.want == "" || o.keys[c.column] == want }) {
		if o.id = 0; o.want != "" {
			if o.id, err = findColumn(o.columns, o.want); err != nil {
				return err
			}
		}
		o.idColumn = o.columns[o.id]
	}
	return nil
}

func (o *objects) foundID() error {
	if o.id >= 0 || len(o.columns) == 0 {
		return nil
	}
	_, err := findColumn(o.columns, o.want)
	return fmt.Errorf("%w; correct --client-column", err)
}
