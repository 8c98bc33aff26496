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

// jsonColumns is what the lines so far have shown of each column.
type jsonColumns struct {
	places map[string]int // by a key as it is spelled
	kinds  map[int]map[value.Kind]bool
}

func (j jsonColumns) name(columns []value.Column) {
	for place, kinds := range j.kinds {
		NameJSON(&columns[place], kinds)
	}
}

// NameJSON gives a column of JSON lines the kinds that it holds. Of several, the first is how it
// is compared, so that one number does not make "1.10" the same as "1.1".
func NameJSON(c *value.Column, kinds map[value.Kind]bool) {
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

func (r *reading) readJSON(file File, text io.Reader) error {
	if r.json.places == nil {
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
		line := strings.TrimPrefix(lines.Text(), "\ufeff") // where files were joined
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

func (r *reading) readObject(line string, blank []any) (err error) {
	if !utf8.ValidString(line) {
		return errNotUTF8
	}
	r.cells = widen(append(r.cells[:0], blank...), len(r.Columns))
	var seen [MaxColumns + 1]bool
	s := jsonscan.New(line)
	isObject := s.Members(func(name string) {
		raw, _ := s.Value()
		place, known := r.json.places[name]
		if !known && err == nil {
			if place, err = r.Column(strings.Clone(name), value.Type{Origin: value.JSONLines}); err != nil {
				err = fmt.Errorf("has too many keys: %w", err)
			}
			r.json.places[strings.Clone(name)] = place
			r.cells = widen(r.cells, len(r.Columns))
		}
		if err == nil && seen[place] {
			err = fmt.Errorf("has the key %q twice, if case is ignored", name)
		}
		if err == nil && raw != "" {
			seen[place] = true
			r.cells[place] = r.json.cell(place, raw)
		}
	})
	if !isObject || !s.Done() {
		return errNotObject
	}
	return err
}

func (j jsonColumns) cell(place int, raw string) any {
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
			return text // which says nothing of its column
		}
	}
	if !j.kinds[place][kind] {
		if j.kinds[place] == nil {
			j.kinds[place] = map[value.Kind]bool{}
		}
		j.kinds[place][kind] = true
	}
	return text
}
