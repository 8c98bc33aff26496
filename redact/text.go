package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// scanAny adds the slots of source[start:end], whose format nothing declares.
func (p *pass) scanAny(d *document, start, end int, at place) {
	switch text := d.source[start:end]; {
	case isMarkup(text):
		p.scanMarkup(d, start, end, at, sniffsAsHTML(text))
	case isForm(text):
		p.scanForm(d, start, end, at, "")
	default:
		p.scanText(d, start, end, at)
	}
}

// scanText adds the slots of free text: those of the JSON, the URLs and the
// labelled values in it, and the prose between them. That one rule reads cut
// JSON, JSON lines, event streams, log lines and JSON inside a string.
func (p *pass) scanText(d *document, start, end int, at place) {
	source, prose, done := d.source[:end], at.prose(), start
	for i := start; i < end; i++ {
		if classOf[source[i]]&structure == 0 {
			continue
		}
		mark := len(d.slots)
		var to int
		switch from := urlStart(source, done, i); {
		case from >= 0:
			d.addTrimmed(done, from, verbatim, prose)
			to = urlEnd(source, i)
			p.scanURL(d, from, to, "")
		case opensJSON(source[i:]):
			d.addTrimmed(done, i, verbatim, prose)
			var ok bool
			if to, ok = p.scanEmbedded(d, i, end, at); !ok {
				d.slots, i = d.slots[:mark], to-1
				continue
			}
		case source[i] == '=' || source[i] == ':':
			value, ok := p.valueAfter(d, done, i, end, at)
			if !ok {
				continue
			}
			d.addTrimmed(done, value.start, verbatim, prose)
			d.addTrimmed(value.start, value.end, value.codec, value.place)
			to = value.end
		default:
			continue
		}
		done, i = to, to-1
	}
	d.addTrimmed(done, end, verbatim, prose)
}

// opensJSON reports whether text begins as an object, or an array of strings or
// objects, does. "[INFO]" and "{id}" do not, and "[1, 2]" is safer read as prose.
func opensJSON(text []byte) bool {
	if text[0] != '{' && text[0] != '[' {
		return false
	}
	i := skipSpace(text, 1)
	return i < len(text) && (text[i] == '"' || text[i] == '{' && text[0] == '[')
}

// scanEmbedded adds the slots of the JSON at source[start], and returns where
// it ends. If it breaks after a key, no field below that can be told from
// another, and the rest of the text is one token. If it breaks sooner it was
// not JSON, and the caller drops its slots.
func (p *pass) scanEmbedded(d *document, start, end int, at place) (to int, ok bool) {
	mark := len(d.slots)
	s := jsonScanner{pass: p, d: d, source: d.source[:end], i: start}
	if s.value(at) || s.i == end {
		return s.i, true
	}
	if s.keys == 0 && !s.deep {
		return s.i, false
	}
	d.slots = d.slots[:mark]
	d.addOpaque(start, end)
	return end, true
}

// valueAfter returns the value after the = or : at source[i], if the word before
// it makes it personal: password=hunter2, firstName: "Mara". Prose is full of
// colons, so after one a bare value counts only if it is a secret or an id, or
// if a program wrote the label: last_name, homeAddress.
func (p *pass) valueAfter(d *document, from, i, end int, parent place) (value slot, ok bool) {
	source := d.source[:end]
	name := labelBefore(source[from:i])
	if name == nil || isVariable(source, i) {
		return value, false
	}
	if p.meaning(name).Role.Has(field.Number) { // account number: 12345678
		end := from + bytes.LastIndex(source[from:i], name)
		if owner := labelBefore(source[from:end]); owner != nil {
			name = slices.Concat(owner, []byte(" "), name)
		}
	}
	if m := p.meaning(name); m.Kind == kind.None && m.choice != redactField && !m.Role.Has(field.Name) {
		return value, false
	}
	value.place = p.member(d, parent, d.newGroup(place{}), name)
	value.mode |= leaf
	value.start = i + 1
	for value.start < end && (source[value.start] == ' ' || source[value.start] == '>') { // => in Ruby and PHP
		value.start++
	}
	if value.start == end || value.mode&kept != 0 || source[value.start] == source[i] { // a::b, a == b
		return value, false
	}
	if bytes.HasPrefix(source[value.start:], []byte(`\"`)) { // JSON that was escaped to be logged
		value.start += 2
		value.end = value.start + len(bytes.TrimSuffix(source[value.start:until(source, value.start, end, '"')], []byte(`\`)))
		return value, true
	}
	if quote := source[value.start]; quote == '"' || quote == '\'' {
		value.start++
		value.end = closingQuote(source, value.start, quote)
		return value, true
	}
	if value.hint == kind.Account && countDigits(source[value.start:min(end, value.start+shortestSerial)]) == shortestSerial &&
		!dateOrAmount.Match(source[value.start:skipUntil(source[:min(end, value.start+longestName)], value.start, space+",;)")]) {
		value.kind = kind.Account
	}
	if source[i] == ':' && (value.kind == kind.None || !programmatic.Match(name)) {
		switch kind.First(value.kind, value.hint) {
		case kind.Secret, kind.SSN, kind.ID, kind.Account, kind.Birth, kind.Custom:
		default:
			return value, false
		}
	}
	// A value that may well prove ordinary stays in its sentence, whose other
	// words the shapes depend on.
	if value.kind == kind.None && value.hint != kind.None && value.hint != kind.Secret {
		return value, false
	}
	numeral := slices.Contains([]kind.Kind{kind.SSN, kind.ID, kind.Account, kind.Card, kind.Phone, kind.IP}, value.kind)
	value.end = bareEnd(source, value.start, numeral)
	return value, true
}

var (
	programmatic = regexp.MustCompile(`_|[a-z][A-Z]`)
	operation    = regexp.MustCompile(`^\s{0,64}(?:query|mutation|subscription)\b`)
)

// isVariable reports whether source[i] is a colon of GraphQL's that declares a
// variable or passes one: $pin: String, pin: $pin.
func isVariable(source []byte, i int) bool {
	start := i - len(labelBefore(source[:i]))
	passes := bytes.HasPrefix(source[i:], []byte(":$")) || bytes.HasPrefix(source[i:], []byte(": $"))
	return (passes || source[i] == ':' && start > 0 && source[start-1] == '$') && operation.Match(source[:min(len(source), longestName)])
}

// labelBefore returns the name that text ends with, quoted or not, or nil.
func labelBefore(text []byte) []byte {
	const longest = 64
	end := len(text)
	for _, closers := range [...]string{" ", `"'`, `\`} {
		if end > 0 && strings.IndexByte(closers, text[end-1]) >= 0 {
			end--
		}
	}
	start := end
	for start > 0 && end-start < longest && isNameByte(text[start-1]) {
		start--
	}
	if start == end || ascii.IsDigit(text[start]) {
		return nil
	}
	return text[start:end]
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

// bareEnd returns where a value without quotes ends: at a delimiter, or before
// the next label. It may have spaces, as "Bearer x" and "Mara Lindqvist" do.
// A numeral also ends where its sentence goes on or stops.
func bareEnd(text []byte, start int, numeral bool) int {
	lastSpace := -1
	for i := start; i < len(text); i++ {
		switch b := text[i]; {
		case numeral && i > start && ascii.IsDigit(text[i-1]) && endsNumeral(text[i:]):
			return i
		case b == '(' && lastSpace == i-1 && i+1 < len(text) && !ascii.IsDigit(text[i+1]): // a remark, not an area code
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

func endsNumeral(text []byte) bool {
	if text[0] == '.' {
		return len(text) == 1 || isSpace(text[1])
	}
	return len(text) > 1 && text[0] == ' ' && 'a' <= text[1] && text[1] <= 'z'
}
