package payload

import (
	"strings"

	"github.com/tidwall/gjson"
)

// First returns the first value in a JSON document that p matches. Each level rescans
// everything below it, so the search goes no deeper than the longest possible Path.
func (p Path) First(document gjson.Result) gjson.Result {
	return p.first(document, Root, maxSteps)
}

func (p Path) first(value gjson.Result, c Cursor, depth int) (found gjson.Result) {
	if p.At(c) {
		return value
	}
	if c == 0 || depth == 0 || value.Type != gjson.JSON {
		return found
	}
	value.ForEach(func(key, child gjson.Result) bool {
		if key.Type == gjson.String {
			found = p.first(child, p.Key(c, key.Str), depth-1)
		} else {
			found = p.first(child, p.Index(c, int(key.Num)), depth-1)
		}
		return !found.Exists()
	})
	return found
}

// ParseField is like ParsePath, but the leading "$." is optional. It is for settings that
// name one field.
func ParseField(text string) (Path, error) {
	if !strings.HasPrefix(text, "$") {
		text = "$." + text
	}
	return ParsePath(text)
}

// Scalar returns a string's text or a number's digits, and "" for any other value.
func Scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw // a float would round a long id
	}
	return value.Str
}
