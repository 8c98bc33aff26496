package source

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/parity/table/internal/value"
)

// jsonColumns records the columns, and the kinds of their values, in the lines read so far.
type jsonColumns struct {
	indexes map[string]int // the column of each key, as the key is written
	kinds   map[int]map[value.Kind]bool
}

func (j jsonColumns) setTypes(columns []value.Column) {
	for index, kinds := range j.kinds {
		SetJSONType(&columns[index], kinds)
	}
}

// SetJSONType sets a column's type from the kinds of value found in it. If there are several, the first in the
// list below decides how it is compared, so that one stray number does not make "1.10" equal to "1.1".
func SetJSONType(c *value.Column, kinds map[value.Kind]bool) {
	var names []string
	for _, kind := range []value.Kind{value.JSON, value.Text, value.Number, value.Bool} {
		if kinds[kind] {
			names = append(names, string(kind))
			c.Kind, c.Label = value.Kind(names[0]), strings.Join(names, " or ")
		}
	}
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// QuoteNonFinite turns the bare NaN and Infinity that Python and DuckDB write into strings,
// as Spark writes them.
func QuoteNonFinite(text string) string {
	return stringOrNonFinite.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return `"` + found + `"`
	})
}

var errNotObject = errors.New("is not one JSON object: each line must hold a whole one, as jq -c '.[]' writes them from an array")

func (r *fileReader) readJSON(file File, text io.Reader) error {
	if r.json.indexes == nil {
		r.json = jsonColumns{map[string]int{}, map[int]map[value.Kind]bool{}}
	}
	blank, err := r.blankRow(file)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxRow)
	number := 1
	for ; lines.Scan(); number++ {
		line := strings.TrimPrefix(lines.Text(), "\ufeff") // a byte order mark, where files were concatenated
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err = r.readObject(line, blank); errors.Is(err, errNotObject) {
			err = r.readObject(QuoteNonFinite(line), blank)
		}
		if err != nil {
			lines.Scan()
			if lines.Err() != nil { // a read error cut the line short, so report that error
				return lines.Err()
			}
			return fmt.Errorf("line %d %w", number, err)
		}
		if err := r.sink(r.cells); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over %d MiB", number, maxRow>>20)
	}
	return lines.Err()
}

func (r *fileReader) readObject(line string, blank []any) (err error) {
	if !utf8.ValidString(line) {
		return errNotUTF8
	}
	r.cells = widen(append(r.cells[:0], blank...), len(r.Columns))
	var seen [MaxColumns + 1]bool
	s := jsonscan.New(line)
	isObject := s.Members(func(name string) {
		raw, _ := s.Value()
		index, known := r.json.indexes[name]
		if !known && err == nil {
			if index, err = r.FindOrAdd(strings.Clone(name), value.Type{Origin: value.JSONLines}); err != nil {
				err = fmt.Errorf("has too many keys: %w", err)
			}
			r.json.indexes[strings.Clone(name)] = index
			r.cells = widen(r.cells, len(r.Columns))
		}
		if err == nil && seen[index] {
			err = fmt.Errorf("has the key %q twice, if case is ignored", name)
		}
		if err == nil && raw != "" {
			seen[index] = true
			r.cells[index] = r.json.cell(index, raw)
		}
	})
	if !isObject || !s.Done() {
		return errNotObject
	}
	return err
}

func (j jsonColumns) cell(index int, raw string) any {
	text, kind := raw, value.Number
	switch raw[0] {
	case 'n':
		return nil
	case '{', '[':
		kind = value.JSON
	case 't', 'f':
		kind = value.Bool
	case '"':
		text, kind = gjson.Parse(raw).Str, value.Text
		if text == "NaN" || text == "Infinity" || text == "-Infinity" {
			return text // it may be a float or text, so it does not decide the column's kind
		}
	}
	if !j.kinds[index][kind] {
		if j.kinds[index] == nil {
			j.kinds[index] = map[value.Kind]bool{}
		}
		j.kinds[index][kind] = true
	}
	return text
}
