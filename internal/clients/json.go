package clients

import (
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
)

var jsonStart = regexp.MustCompile(`^\{\s*["}]`)

func looksLikeJSON(start string) bool { return jsonStart.MatchString(start) }

func readJSON(in *lines, b *builder, o Options) error {
	index := map[string]int{}
	for l, ok := in.next(); ok; l, ok = in.next() {
		if trim(l.text) == "" {
			continue
		}
		if !json.Valid([]byte(l.text)) {
			b.skip(l.number, "the line is not JSON")
			continue
		}
		var cells []cell
		at := -1
		for key, value := range gjson.Parse(l.text).ForEach {
			column, known := index[key.Str]
			if !known {
				if column = len(index); column == maxColumns {
					return fmt.Errorf("line %d: the list has too many keys", l.number)
				}
				index[key.Str] = column
				b.addColumn(key.Str)
			}
			if o.Column == "" && column == 0 || o.Column != "" && b.keys[column] == fold(o.Column) {
				at, b.idColumn = len(cells), key.Str
			}
			cells = append(cells, cell{column, value.Raw, true})
		}
		if at < 0 {
			b.skip(l.number, "the id is missing")
		} else if err := b.add(l.number, cells, at); err != nil {
			return err
		}
	}
	return in.failure()
}
