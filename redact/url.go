package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// scanURL adds the slots of a URL, whole or relative. It is cut up in place,
// because net/url refuses some that clients send and respells the rest.
func (p *pass) scanURL(d *document, start, end int, template string) {
	fragment := until(d.source, start, end, '#')
	query := until(d.source, start, fragment, '?')
	path := start
	if slash := until(d.source, start, query, '/'); slash > start && d.source[slash-1] == ':' && bytes.HasPrefix(d.source[slash:query], []byte("//")) {
		d.add(start, slash-1, verbatim, place{}.name())
		host := slash + 2
		path = until(d.source, host, query, '/')
		if i := bytes.LastIndexByte(d.source[host:path], '@'); i >= 0 {
			d.add(host, host+i, pathPart, place{kind: kind.Secret})
			host += i + 1
		}
		d.add(host, path, pathPart, place{mode: leaf})
	}
	pathTemplate, queryTemplate, _ := strings.Cut(template, "?")
	p.scanPath(d, path, query, pathTemplate)
	if query < fragment {
		p.scanForm(d, query+1, fragment, place{}, queryTemplate)
	}
	if fragment < end {
		if isForm(d.source[fragment+1 : end]) { // #access_token=…
			p.scanForm(d, fragment+1, end, place{}, "")
		} else {
			d.add(fragment+1, end, pathPart, place{})
		}
	}
}

// scanPath adds a slot for each segment that is not a literal of template. Its
// field is its placeholder, or else is hinted at by the segment before it.
func (p *pass) scanPath(d *document, start, end int, template string) {
	var previous []byte
	for start <= end {
		stop := until(d.source, start, end, '/')
		text := d.source[start:stop]
		var pattern string
		pattern, template, _ = strings.Cut(template, "/")
		if strings.Contains(pattern, "{") {
			d.add(start, stop, pathPart, p.placeholder(d, d.newGroup(place{role: p.meaning(previous).Role}), pattern))
		} else if pattern != string(text) {
			at := place{mode: segment}
			if countDigits(text) > 0 {
				at.hint, at.role = p.meaning(previous).Kind, field.Holder
			}
			d.add(start, stop, pathPart, at)
		}
		if previous = text; countDigits(text) > 2 {
			previous = nil // an id, which would only crowd the cache of names
		}
		start = stop + 1
	}
}

// placeholder returns the place of what stands for the {name} in pattern. A
// {client} is one even where the record's own client was named elsewhere.
func (p *pass) placeholder(d *document, g int32, pattern string) place {
	_, name, _ := strings.Cut(pattern, "{")
	name, _, _ = strings.Cut(name, "}")
	at := p.member(d, place{}, g, []byte(name))
	if name == "client" {
		at.kind = kind.Client
	}
	return at
}

// scanForm adds the slots of a form, or of a query with its route's template.
func (p *pass) scanForm(d *document, start, end int, parent place, template string) {
	g := d.newGroup(parent)
	for start < end {
		stop := until(d.source, start, end, '&')
		equals := until(d.source, start, stop, '=')
		if equals == stop {
			d.add(start, stop, queryPart, parent.prose())
		} else {
			name := d.decode(start, equals, queryPart)
			pattern := patternOf(template, name)
			at := p.parameter(d, parent, g, name)
			if !at.role.Has(field.Common) || bytes.ContainsAny(d.source[start:equals], "[%") {
				d.add(start, equals, queryPart, parent.name())
			}
			if strings.Contains(pattern, "{") && at.kind == kind.None && at.mode&kept == 0 {
				if named := p.placeholder(d, g, pattern); named.kind != kind.None {
					at = named
				}
			}
			d.add(equals+1, stop, queryPart, at)
		}
		start = stop + 1
	}
}

// patternOf returns what a query's template has for the field called name.
func patternOf(template string, name []byte) string {
	for template != "" {
		var pair string
		pair, template, _ = strings.Cut(template, "&")
		if key, pattern, _ := strings.Cut(pair, "="); key == string(name) {
			return pattern
		}
	}
	return ""
}

// parameter returns the place of a form's field, which may be written as a path:
// user[address][city].
func (p *pass) parameter(d *document, parent place, g int32, name []byte) place {
	const deepest = 16
	if bytes.IndexByte(name, '[') < 0 {
		return p.member(d, parent, g, name)
	}
	at := parent
	for step := range bytes.FieldsFuncSeq(name, func(r rune) bool { return r == '[' || r == ']' }) {
		if at.depth-parent.depth >= deepest {
			return place{kind: kind.Opaque}
		}
		if countDigits(step) == len(step) {
			at = p.element(at, 0)
			continue
		}
		if at.depth > parent.depth {
			g = d.newGroup(at)
		}
		at = p.member(d, at, g, step)
	}
	return at
}

// isForm reports whether text is name=value pairs and nothing else.
func isForm(text []byte) bool {
	i := 0
	for i < len(text) && (isNameByte(text[i]) || text[i] == '[' || text[i] == ']' || text[i] == '%') {
		i++
	}
	return i > 0 && i+1 < len(text) && text[i] == '=' && text[i+1] != '=' && !bytes.ContainsAny(text, space+`"'`)
}

// urlStart returns where the URL starts that text[i] is the first mark of, or
// -1. That is the colon of ://, or the slash that begins a word.
func urlStart(text []byte, from, i int) int {
	const longestScheme = 16
	if text[i] == '/' && (i == from || strings.IndexByte(space+`<"'(=`, text[i-1]) >= 0) && i+1 < len(text) && isNameByte(text[i+1]) {
		return i
	}
	if !bytes.HasPrefix(text[i:], []byte("://")) {
		return -1
	}
	start := i
	for start > from && i-start < longestScheme && ascii.IsLetter(text[start-1]) {
		start--
	}
	return start
}

func urlEnd(text []byte, i int) int {
	if n := bytes.IndexAny(text[i:], space+`"<>\`); n >= 0 {
		return i + n
	}
	return len(text)
}

// until returns the index of the first b in text[start:end], or end.
func until(text []byte, start, end int, b byte) int {
	if i := bytes.IndexByte(text[start:end], b); i >= 0 {
		return start + i
	}
	return end
}
