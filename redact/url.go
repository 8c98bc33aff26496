package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// scanURL adds the slots of an absolute or relative URL. It splits the URL itself, because
// net/url rejects some URLs that clients send, and re-encodes the rest.
func (st *redactState) scanURL(d *document, start, end int, template string) {
	fragment := indexOrEnd(d.source, start, end, '#')
	query := indexOrEnd(d.source, start, fragment, '?')
	path := start
	if slash := indexOrEnd(d.source, start, query, '/'); slash > start && d.source[slash-1] == ':' && bytes.HasPrefix(d.source[slash:query], []byte("//")) {
		d.add(start, slash-1, body.Verbatim, valueContext{mode: open | fixed | flat})
		host := slash + 2
		path = indexOrEnd(d.source, host, query, '/')
		if i := bytes.LastIndexByte(d.source[host:path], '@'); i >= 0 {
			d.add(host, host+i, body.PathPart, valueContext{kind: kind.Secret})
			host += i + 1
		}
		d.add(host, path, body.PathPart, valueContext{mode: flat | isString})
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

// scanPath adds a slot for each segment that is not a literal of template. The segment's field name
// is its placeholder.
func (st *redactState) scanPath(d *document, start, end int, template string) {
	var previous fieldClass
	for start <= end {
		stop := indexOrEnd(d.source, start, end, '/')
		text := d.source[start:stop]
		var pattern string
		pattern, template, _ = strings.Cut(template, "/")
		var own fieldClass
		word := indexOrEnd(d.source, start, stop, ';') // what follows are parameters, such as a session id
		if countDigits(d.source[start:word]) <= 3 {    // an id would only fill up the field cache
			own = st.classifyField(d.source[start:word])
		}
		switch {
		case strings.Contains(pattern, "{"):
			vc := st.placeholderContext(d, d.newGroup(valueContext{role: previous.Role}), pattern)
			vc.mode |= isString
			d.add(start, stop, body.PathPart, vc)
		case pattern != string(text) && start < stop:
			d.add(start, word, body.PathPart, st.segmentContext(d, d.source[start:word], own, previous))
			d.add(word+1, stop, body.PathPart, valueContext{mode: isString})
		}
		previous.Key, previous.namesClient = own.After(previous.Key), own.namesClient
		start = stop + 1
	}
}

// segmentContext returns the context of a segment that no route declares. Plain words make up a
// route's name, so whether one stays depends on the path alone.
func (st *redactState) segmentContext(d *document, text []byte, own, previous fieldClass) valueContext {
	vc := valueContext{mode: pathSegment | isString}
	if countDigits(text) > 0 {
		vc.hint, vc.role = previous.Kind, field.Container
	}
	switch {
	case d.level > 0:
	case st.strict || own.override != named && leaf.NamesSomeone(previous.Key, own.Key, string(text)):
		vc.mode |= closed
		if previous.namesClient {
			vc.mode |= namesClient
		}
	case string(text) == "*" || leaf.IsPlainWord(string(text)):
		vc.mode |= open | fixed | flat
	case !st.allReadable:
		vc.mode |= closed
	}
	return vc
}

// placeholderContext returns the context of the value that fills the {name} in pattern. A
// {client} is always a client id, even if the record's own client came from elsewhere.
func (st *redactState) placeholderContext(d *document, g int32, pattern string) valueContext {
	_, name, _ := strings.Cut(pattern, "{")
	name, after, _ := strings.Cut(name, "}")
	if strings.Contains(after, "{") { // no one name says what all of it is
		name = "id"
	}
	vc := st.memberContext(d, valueContext{}, g, []byte(name))
	if strings.Contains(pattern, "{client}") {
		vc.kind = kind.Client
	}
	return vc
}

// scanForm adds the slots of a form or a query string. template is the query part of the
// route's template, if any.
func (st *redactState) scanForm(d *document, start, end int, parent valueContext, template string) {
	g := d.newGroup(parent)
	for key, value := range body.Fields(d.source, start, end) {
		name := d.decode(key.Start, key.End, key.Codec)
		fc := st.classifyField(name)
		if key.End == value.Start { // a flag, or a search
			vc := valueContext{mode: parent.mode | strictKeys}.forKey(fc)
			if st.isOpen(d, parent.mode) {
				vc = parent.forFreeText()
			}
			d.add(key.Start, key.End, key.Codec, vc)
			continue
		}
		pattern := patternOf(template, name)
		vc := st.parameterContext(d, parent, g, name)
		if !fc.Plain || bytes.ContainsAny(d.source[key.Start:key.End], "[%") {
			keyContext := parent.forKey(fc)
			keyContext.mode |= vc.mode & (open | isData)
			d.add(key.Start, key.End, key.Codec, keyContext)
		}
		vc.mode &^= isData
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
// It has the mode isData if a step of that path is data.
func (st *redactState) parameterContext(d *document, parent valueContext, g int32, name []byte) valueContext {
	const maxDepth = 16
	if bytes.IndexByte(name, '[') < 0 {
		return st.memberContext(d, parent, g, name)
	}
	vc, data := parent, mode(0)
	for step := range bytes.FieldsFuncSeq(name, func(r rune) bool { return r == '[' || r == ']' }) {
		if vc.depth-parent.depth >= maxDepth {
			return valueContext{kind: kind.Opaque}
		}
		if countDigits(step) == len(step) {
			vc = st.elementContext(vc, 0)
			vc.mode &^= inArray
			continue
		}
		if vc.depth > parent.depth {
			g = d.newGroup(vc)
		}
		data |= vc.forKey(st.classifyField(step)).mode & isData
		vc = st.memberContext(d, vc, g, step)
	}
	vc.mode |= data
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
