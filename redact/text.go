package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// scanAny adds the slots of source[start:end], and detects its format from its content.
func (st *redactState) scanAny(d *document, start, end int, vc valueContext) {
	text := d.source[start:end]
	switch markup := body.Markup(text); {
	case markup != nil:
		if st.scanTree(d, markup, start, end, vc) != nil {
			d.addOpaque(start, end)
		}
	case isForm(text) && len(shape.FindBlocks(nil, text)) == 0:
		st.scanForm(d, start, end, vc, "")
	default:
		st.scanText(d, start, end, vc)
	}
}

// scanText adds the slots of unstructured text: those of the JSON, URLs and labelled values
// in it, and of the free text between them. This covers truncated JSON, event
// streams, log lines and JSON inside a string.
func (st *redactState) scanText(d *document, start, end int, vc valueContext) {
	source := d.source[:end]
	freeText := vc.forFreeText()
	done := start
	blocks := shape.FindBlocks(nil, source[start:])
	for i := start; i < end; i++ {
		for len(blocks) > 0 && start+blocks[0].End <= i { // it was in embedded JSON
			blocks = blocks[1:]
		}
		limit := end // URLs and labelled values end before the next block
		if len(blocks) > 0 {
			limit = start + blocks[0].Start
		}
		if i >= limit {
			d.addTrimmed(done, i, body.Verbatim, freeText)
			done = start + blocks[0].End
			d.add(i, done, body.Verbatim, valueContext{kind: blocks[0].Kind})
			i = done - 1
			continue
		}
		if classOfByte[source[i]]&structural == 0 {
			continue
		}
		firstSlot := len(d.slots)
		var to int
		switch from := urlStart(source, done, i); {
		case from >= 0:
			d.addTrimmed(done, from, body.Verbatim, freeText)
			to = urlEnd(source[:limit], i)
			st.scanURL(d, from, to, "")
		case startsJSON(source[i:]):
			d.addTrimmed(done, i, body.Verbatim, freeText)
			var ok bool
			if to, ok = st.scanEmbeddedJSON(d, i, end, vc); !ok {
				d.slots = d.slots[:firstSlot]
				i = to - 1
				continue
			}
		case source[i] == '=' || source[i] == ':':
			value, ok := st.labelledValue(d, done, i, limit, vc)
			if !ok {
				continue
			}
			d.addTrimmed(done, value.start, body.Verbatim, freeText)
			d.addTrimmed(value.start, value.end, value.codec, value.valueContext)
			to = value.end
		default:
			continue
		}
		done = to
		i = to - 1
	}
	d.addTrimmed(done, end, body.Verbatim, freeText)
}

// startsJSON reports whether text starts like a JSON object, or an array of strings or
// objects. "[INFO]" and "{id}" do not, and "[1, 2]" is safer to treat as free text.
func startsJSON(text []byte) bool {
	if text[0] != '{' && text[0] != '[' {
		return false
	}
	i := skipSpace(text, 1)
	return i < len(text) && (text[i] == '"' || text[i] == '{' && text[0] == '[')
}

// scanEmbeddedJSON adds the slots of the JSON at source[start], and returns where it ends.
// After a syntax error that follows a key, values can no longer be matched to fields, so
// everything from start on becomes one token. An earlier error means that the text was not
// JSON: ok is false, and the caller drops the slots.
func (st *redactState) scanEmbeddedJSON(d *document, start, end int, vc valueContext) (to int, ok bool) {
	firstSlot := len(d.slots)
	s := jsonScanner{redactState: st, d: d, source: d.source[:end], i: start}
	if s.value(vc) || s.i == end {
		return s.i, true
	}
	if s.keys == 0 && !s.tooDeep {
		return s.i, false
	}
	d.slots = d.slots[:firstSlot]
	d.addOpaque(start, end)
	return end, true
}

// labelledValue returns the value after the = or : at source[i], if the word before it is a
// personal field name: password=hunter2, firstName: "Mara". Colons are common in sentences,
// so an unquoted value after one counts only if it is a secret or an id, or if the label is
// in snake or camel case: last_name, homeAddress.
func (st *redactState) labelledValue(d *document, from, i, end int, parent valueContext) (value slot, ok bool) {
	source := d.source[:end]
	name := labelBefore(source[from:i])
	if name == nil || isGraphQLVariable(source, i) {
		return value, false
	}
	if st.classifyField(name).Role.Has(field.Number) { // account number: 12345678
		end := from + bytes.LastIndex(source[from:i], name)
		if owner := labelBefore(source[from:end]); owner != nil {
			name = slices.Concat(owner, []byte(" "), name)
		}
	}
	if fc := st.classifyField(name); fc.Kind == kind.None && fc.override != redactField && !fc.Role.Has(field.Name) {
		return value, false
	}
	value.valueContext = st.memberContext(d, parent, d.newGroup(valueContext{}), name)
	value.mode |= flat
	value.start = i + 1
	for value.start < end && (source[value.start] == ' ' || source[value.start] == '>') { // => in Ruby and PHP
		value.start++
	}
	if value.start == end || value.mode&kept != 0 || source[value.start] == source[i] { // a::b, a == b
		return value, false
	}
	if bytes.HasPrefix(source[value.start:], []byte(`\"`)) { // JSON that was escaped to be logged
		value.start += 2
		value.end = value.start + len(bytes.TrimSuffix(source[value.start:indexOrEnd(source, value.start, end, '"')], []byte(`\`)))
		return value, true
	}
	if quote := source[value.start]; quote == '"' || quote == '\'' {
		value.start++
		value.end = closingQuote(source, value.start, quote)
		return value, true
	}
	if value.hint == kind.Account && countDigits(source[value.start:min(end, value.start+minSerialDigits)]) == minSerialDigits &&
		!dateOrAmount.Match(firstWord(source[value.start:min(end, value.start+maxNameLen)])) {
		value.kind = kind.Account
	}
	if source[i] == ':' && (value.kind == kind.None || !snakeOrCamelCase.Match(name)) {
		switch kind.Preferred(value.kind, value.hint) {
		case kind.Secret, kind.SSN, kind.ID, kind.Account, kind.Birth, kind.Custom:
		default:
			return value, false
		}
	}
	// Leave a value that may well be harmless in its sentence, because the shape finders
	// depend on the words around it.
	if value.kind == kind.None && value.hint != kind.None && value.hint != kind.Secret {
		return value, false
	}
	numeric := slices.Contains([]kind.Kind{kind.SSN, kind.ID, kind.Account, kind.Card, kind.Phone, kind.IP}, value.kind)
	value.end = unquotedEnd(source, value.start, numeric)
	return value, true
}

var (
	snakeOrCamelCase = regexp.MustCompile(`_|[a-z][A-Z]`)
	graphQLOperation = regexp.MustCompile(`^\s{0,64}(?:query|mutation|subscription)\b`)
)

// isGraphQLVariable reports whether source[i] is the colon that declares or passes a
// GraphQL variable: $pin: String, pin: $pin.
func isGraphQLVariable(source []byte, i int) bool {
	start := i - len(labelBefore(source[:i]))
	passes := bytes.HasPrefix(source[i:], []byte(":$")) || bytes.HasPrefix(source[i:], []byte(": $"))
	return (passes || source[i] == ':' && start > 0 && source[start-1] == '$') && graphQLOperation.Match(source[:min(len(source), maxNameLen)])
}

// labelBefore returns the name that text ends with, quoted or not, or nil.
func labelBefore(text []byte) []byte {
	const maxLen = 64
	end := len(text)
	for _, closers := range [...]string{" ", `"'`, `\`} {
		if end > 0 && strings.IndexByte(closers, text[end-1]) >= 0 {
			end--
		}
	}
	start := end
	for start > 0 && end-start < maxLen && isNameByte(text[start-1]) {
		start--
	}
	if start == end || ascii.IsDigit(text[start]) {
		return nil
	}
	return text[start:end]
}

func firstWord(text []byte) []byte {
	if i := bytes.IndexAny(text, space+",;)"); i >= 0 {
		return text[:i]
	}
	return text
}

func isNameByte(b byte) bool {
	return ascii.IsLetter(b) || ascii.IsDigit(b) || b == '_' || b == '-' || b == '.'
}

func closingQuote(text []byte, i int, quote byte) int {
	for ; i < len(text) && text[i] != quote && text[i] != '\n'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i, len(text))
}

// unquotedEnd returns where an unquoted value ends: at a delimiter, or before the next
// label. It may contain spaces, as "Bearer x" and "Mara Lindqvist" do. A numeric value also
// ends at a full stop, or before a word in lower case.
func unquotedEnd(text []byte, start int, numeric bool) int {
	lastSpace := -1
	for i := start; i < len(text); i++ {
		switch b := text[i]; {
		case numeric && i > start && ascii.IsDigit(text[i-1]) && endsNumber(text[i:]):
			return i
		case b == '(' && lastSpace == i-1 && i+1 < len(text) && !ascii.IsDigit(text[i+1]): // a comment in brackets, not an area code
			return lastSpace
		case b == ' ':
			lastSpace = i
		case b == '=' && lastSpace >= 0 && i+1 < len(text) && (isNameByte(text[i+1]) || text[i+1] == '"' || text[i+1] == '\''):
			return lastSpace
		case strings.IndexByte(",;&\r\n", b) >= 0:
			return i
		}
	}
	return len(bytes.TrimRight(text, ")}"))
}

func endsNumber(text []byte) bool {
	if text[0] == '.' {
		return len(text) == 1 || isSpace(text[1])
	}
	return len(text) > 1 && text[0] == ' ' && 'a' <= text[1] && text[1] <= 'z'
}
