package edit

import (
	"bytes"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/jsonscan"
)

// editJSON shows the value at text[i], which the decoder has found valid and not too deep. It
// returns where the next token starts.
func (e *editor) editJSON(i int) int {
	i = e.skipSpace(i)
	switch e.text[i] {
	case '{':
		for i = e.skipSpace(i + 1); e.text[i] != '}'; i = e.skipComma(i) {
			key, end := e.jsonString(i)
			if name, ok := e.Open(Step{Name: e.names.get("", key), Index: -1}); ok && name != string(key) {
				e.replaceString(i, end, name)
			}
			i = e.editJSON(e.skipSpace(end) + len(":"))
			e.Close()
		}
		i++
	case '[':
		i = e.skipSpace(i + 1)
		for index := 0; e.text[i] != ']'; index++ {
			e.Open(Step{Index: index})
			i = e.skipComma(e.editJSON(i))
			e.Close()
		}
		i++
	case '"':
		text, end := e.jsonString(i)
		e.editScalar(i, end, text, String)
		i = end
	case 't', 'n':
		i += len("true")
	case 'f':
		i += len("false")
	default:
		end, _ := jsonscan.Number(e.text, i)
		e.editScalar(i, end, e.text[i:end], Number)
		i = end
	}
	return e.skipSpace(i)
}

func (e *editor) editScalar(start, end int, text []byte, old Type) {
	if isBlank(text) {
		return
	}
	r, ok := e.Leaf(Value{view(text), old})
	if !ok {
		return
	}
	t := String
	if (r.Type == Number || r.Type == Untyped && old == Number) && isJSONNumber(r.Text) {
		t = Number
	}
	switch {
	case t == old && r.Text == view(text):
	case t == Number:
		e.replace(start, end, []byte(r.Text))
	default:
		e.replaceString(start, end, r.Text)
	}
}

func isJSONNumber(text string) bool {
	end, ok := jsonscan.Number(text, 0)
	return ok && end == len(text)
}

// replaceString puts a JSON string in the place of text[start:end]. Where that was ASCII it stays
// so, and thus means the same in any charset that the body may declare.
func (e *editor) replaceString(start, end int, text string) {
	if !utf8.ValidString(text) {
		return
	}
	raw := append(jsonscan.AppendEscaped([]byte{'"'}, text), '"')
	if !isASCII(view(raw)) && isASCII(view(e.text[start:end])) {
		units := utf16.Encode(bytes.Runes(raw))
		raw = raw[:0]
		for _, unit := range units {
			if unit < utf8.RuneSelf {
				raw = append(raw, byte(unit))
			} else {
				raw = fmt.Appendf(raw, `\u%04x`, unit)
			}
		}
	}
	e.replace(start, end, raw)
}

// jsonString decodes the string whose opening quote is text[start].
func (e *editor) jsonString(start int) (text []byte, end int) {
	rest := e.text[start+1:]
	size := bytes.IndexByte(rest, '"')
	escape := bytes.IndexByte(rest[:size], '\\')
	if escape < 0 {
		return rest[:size], start + size + 2
	}
	for size = escape; rest[size] != '"'; size++ {
		if rest[size] == '\\' {
			size++
		}
	}
	return body.JSONString.Decode(make([]byte, 0, size), rest[:size]), start + size + 2
}

func (e *editor) skipSpace(i int) int {
	for i < len(e.text) && jsonscan.IsSpace(e.text[i]) {
		i++
	}
	return i
}

func (e *editor) skipComma(i int) int {
	if e.text[i] == ',' {
		return e.skipSpace(i + 1)
	}
	return i
}
