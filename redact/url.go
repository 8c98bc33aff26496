package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// scanURL adds the slots of an absolute or relative URL. It splits the URL itself, because
// net/url rejects some URLs that clients send, and re-encodes the rest.
func (st *redactState) scanURL(d *document, start, end int, template string) {
	fragment := indexOrEnd(d.source, start, end, '#')
	query := indexOrEnd(d.source, start, fragment, '?')
	path := start
	if slash := indexOrEnd(d.source, start, query, '/'); slash > start && d.source[slash-1] == ':' && bytes.HasPrefix(d.source[slash:query], []byte("//")) {
		d.add(start, slash-1, body.Verbatim, valueContext{}.forKey())
		host := slash + 2
		path = indexOrEnd(d.source, host, query, '/')
		if i := bytes.LastIndexByte(d.source[host:path], '@'); i >= 0 {
			d.add(host, host+i, body.PathPart, valueContext{kind: kind.Secret})
			host += i + 1
		}
		d.add(host, path, body.PathPart, valueContext{mode: leaf})
	}
	pathTemplate, queryTemplate, _ := strings.Cut(template, "?")
	st.scanPath(d, path, query, pathTemplate)
	if query < fragment {
		st.scanForm(d, query+1, fragment, valueContext{}, queryTemplate)
	}
	if fragment < end {
		if isForm(d.source[fragment+1 : end]) { // #access_token=…
			st.scanForm(d, fragment+1, end, valueContext{}, "")
		} else {
			d.add(fragment+1, end, body.PathPart, valueContext{})
		}
	}
}

// scanPath adds a slot for each segment that is not a literal of template. The segment's
// field name is its placeholder. Without one, the previous segment serves as a hint.
func (st *redactState) scanPath(d *document, start, end int, template string) {
	var previous []byte
	for start <= end {
		stop := indexOrEnd(d.source, start, end, '/')
		text := d.source[start:stop]
		var pattern string
		pattern, template, _ = strings.Cut(template, "/")
		if strings.Contains(pattern, "{") {
			d.add(start, stop, body.PathPart, st.placeholderContext(d, d.newGroup(valueContext{role: st.classifyField(previous).Role}), pattern))
		} else if pattern != string(text) {
			vc := valueContext{mode: pathSegment}
			if countDigits(text) > 0 {
				vc.hint, vc.role = st.classifyField(previous).Kind, field.Container
			}
			d.add(start, stop, body.PathPart, vc)
		}
		previous = text
		if countDigits(text) > 2 {
			previous = nil // an id, which would only fill up the field cache
		}
		start = stop + 1
	}
}

// placeholderContext returns the context of the value that fills the {name} in pattern. A
// {client} is always a client id, even if the record's own client came from elsewhere.
func (st *redactState) placeholderContext(d *document, g int32, pattern string) valueContext {
	_, name, _ := strings.Cut(pattern, "{")
	name, _, _ = strings.Cut(name, "}")
	vc := st.memberContext(d, valueContext{}, g, []byte(name))
	if name == "client" {
		vc.kind = kind.Client
	}
	return vc
}

// scanForm adds the slots of a form or a query string. template is the query part of the
// route's template, if any.
func (st *redactState) scanForm(d *document, start, end int, parent valueContext, template string) {
	g := d.newGroup(parent)
	for key, value := range body.Fields(d.source, start, end) {
		if key.End == value.Start {
			d.add(key.Start, key.End, key.Codec, parent.forFreeText())
			continue
		}
		name := d.decode(key.Start, key.End, key.Codec)
		pattern := patternOf(template, name)
		vc := st.parameterContext(d, parent, g, name)
		if !vc.role.Has(field.InVocabulary) || bytes.ContainsAny(d.source[key.Start:key.End], "[%") {
			d.add(key.Start, key.End, key.Codec, parent.forKey())
		}
		if strings.Contains(pattern, "{") && vc.kind == kind.None && vc.mode&kept == 0 {
			if named := st.placeholderContext(d, g, pattern); named.kind != kind.None {
				vc = named
			}
		}
		d.add(value.Start, value.End, value.Codec, vc)
	}
}

// patternOf returns the value that a query template gives the parameter called name.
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

// parameterContext returns the context of a form field, whose name may be a path: user[address][city].
func (st *redactState) parameterContext(d *document, parent valueContext, g int32, name []byte) valueContext {
	const maxDepth = 16
	if bytes.IndexByte(name, '[') < 0 {
		return st.memberContext(d, parent, g, name)
	}
	vc := parent
	for step := range bytes.FieldsFuncSeq(name, func(r rune) bool { return r == '[' || r == ']' }) {
		if vc.depth-parent.depth >= maxDepth {
			return valueContext{kind: kind.Opaque}
		}
		if countDigits(step) == len(step) {
			vc = st.elementContext(vc, 0)
			continue
		}
		if vc.depth > parent.depth {
			g = d.newGroup(vc)
		}
		vc = st.memberContext(d, vc, g, step)
	}
	return vc
}

// isForm reports whether text is name=value pairs and nothing else.
func isForm(text []byte) bool {
	i := 0
	for i < len(text) && (isNameByte(text[i]) || text[i] == '[' || text[i] == ']' || text[i] == '%') {
		i++
	}
	return i > 0 && i+1 < len(text) && text[i] == '=' && text[i+1] != '=' && !bytes.ContainsAny(text, space+`"'`)
}

// urlStart returns the start of the URL whose first punctuation is text[i], or -1. That
// punctuation is the colon of ://, or a slash at the start of a word.
func urlStart(text []byte, from, i int) int {
	const maxSchemeLen = 16
	if text[i] == '/' && (i == from || strings.IndexByte(space+`<"'(=`, text[i-1]) >= 0) && i+1 < len(text) && isNameByte(text[i+1]) {
		return i
	}
	if !bytes.HasPrefix(text[i:], []byte("://")) {
		return -1
	}
	start := i
	for start > from && i-start < maxSchemeLen && ascii.IsLetter(text[start-1]) {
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

// indexOrEnd returns the index of the first b in text[start:end], or end.
func indexOrEnd(text []byte, start, end int, b byte) int {
	if i := bytes.IndexByte(text[start:end], b); i >= 0 {
		return start + i
	}
	return end
}
