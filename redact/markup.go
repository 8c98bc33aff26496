package redact

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/html"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A markupScanner adds the slots of XML or HTML. One tokenizer serves both, as
// it never fails and never expands an entity.
//
// In XML an element is a field. In HTML it is mostly layout, and a field through
// an attribute that labels it: <input name="ssn">, <td class="address">.
type markupScanner struct {
	*pass
	d    *document
	html bool
	open []element // the root, then at most payload.MaxDepth
}

type element struct {
	name     []byte
	place    place
	children int32 // their group
}

// An attribute is offsets into the source. Without a value, start equals end.
type attribute struct{ nameStart, nameEnd, start, end int }

func (p *pass) scanMarkup(d *document, start, end int, at place, isHTML bool) {
	s := markupScanner{pass: p, d: d, html: isHTML, open: []element{{place: at, children: d.newGroup(at)}}}
	mark := len(d.slots)
	tokens := html.NewTokenizer(bytes.NewReader(d.source[start:end]))
	tokens.AllowCDATA(!isHTML)
	script := false
	for from := start; from < end; {
		token := tokens.Next()
		to := from + len(tokens.Raw())
		inside := s.open[len(s.open)-1].place
		switch raw := d.source[from:to]; {
		case token == html.ErrorToken: // the text ends inside a tag
			to = end
			d.addOpaque(from, to)
		case token == html.TextToken && !isHTML && bytes.HasPrefix(raw, []byte("<![CDATA[")):
			d.addTrimmed(from+len("<![CDATA["), from+len(bytes.TrimSuffix(raw, []byte("]]>"))), verbatim, inside)
		case token == html.TextToken && script:
			d.addTrimmed(from, to, verbatim, inside)
		case token == html.TextToken:
			d.addTrimmed(from, to, markupText, inside)
		case token == html.CommentToken || token == html.DoctypeToken:
			inner := from + len(raw) - len(bytes.TrimLeft(raw, "<!?-"))
			d.addTrimmed(inner, max(inner, from+len(bytes.TrimRight(raw, "->?"))), verbatim, place{})
		default:
			name := s.tag(token, from, to)
			if len(s.open) > payload.MaxDepth {
				d.slots = d.slots[:mark]
				d.addOpaque(start, end)
				return
			}
			// Only a script's text is free of tags and entities.
			if script = isHTML && token == html.StartTagToken && isOneOf(name, "script", "style"); !script {
				tokens.NextIsNotRawText()
			}
		}
		from = to
	}
}

// tag adds the slots of the tag at source[start:end], opens or closes its
// element, and returns its name.
func (s *markupScanner) tag(token html.TokenType, start, end int) []byte {
	source := s.d.source[:end-1] // less the >
	if start++; token == html.EndTagToken {
		start++
	}
	nameEnd := skipUntil(source, start, space+"/")
	name := source[start:nameEnd]
	s.d.add(start, nameEnd, verbatim, place{}.name())
	attributes := readAttributes(source, nameEnd)

	parent := s.open[len(s.open)-1]
	e := element{name: name, place: parent.place}
	if token != html.EndTagToken && s.isField(name) {
		e.place = s.member(s.d, parent.place, parent.children, localName(name))
	}
	own := e.place
	for _, a := range attributes {
		e.place = s.label(e.place, localName(source[a.nameStart:a.nameEnd]), source[a.start:a.end])
	}
	e.children = s.d.newGroup(e.place)
	for _, a := range attributes {
		s.d.add(a.nameStart, a.nameEnd, verbatim, place{}.name())
		s.d.add(a.start, a.end, markupText, s.attributePlace(e, own, source[a.nameStart:a.nameEnd]))
	}

	switch {
	case token == html.EndTagToken:
		s.close(name)
	case token == html.SelfClosingTagToken || s.html && isOneOf(name, "input", "meta", "br", "hr", "img", "link"):
	case !s.html || e.place != parent.place || len(s.open) > 1:
		s.open = append(s.open, e)
	}
	return name
}

// isField reports whether an element's name speaks of its content. In HTML that
// is <address>, or a tag of the sender's own.
func (s *markupScanner) isField(name []byte) bool {
	if !s.html {
		return true
	}
	m := s.meaning(localName(name))
	return m.Kind != kind.None || m.choice != 0 || m.Role.Has(field.Name|field.Person)
}

// label returns the place of an element that has the attribute key="text".
func (s *markupScanner) label(at place, key, text []byte) place {
	names := isOneOf(key, "name", "key")
	if at.kind != kind.None || at.mode&kept != 0 ||
		!names && !isOneOf(key, "type") && (!s.html || !isOneOf(key, "id", "class", "itemprop", "autocomplete")) {
		return at
	}
	switch m := s.meaning(text); {
	case m.labels() != kind.None && (names || s.html):
		at.kind, at.mode = m.labels(), at.mode|direct
	case m.labels() != kind.None: // <id type="ssn">, but not the elements below <notice type="email">
		at.hint, at.role = m.labels(), at.role&^field.Holder
	case isOneOf(text, "name"):
		at.role = at.role&^field.Thing | field.Name
	case m.Role.Has(field.Holder) && m.choice != keep && (names || !s.html): // class="card" is layout
		at.hint, at.role = m.Kind, at.role|field.Holder
	}
	return at
}

// attributePlace takes the element's place before any label as own: a label
// speaks of the element's content and value, and not of itself.
func (s *markupScanner) attributePlace(e element, own place, name []byte) place {
	switch local := localName(name); {
	case isOneOf(local, "value", "content"):
		return e.place
	case bytes.HasPrefix(name, []byte("xmlns")):
		return place{mode: readable | leaf, role: field.Version}
	case s.html && !bytes.HasPrefix(name, []byte("data-")):
		return place{mode: own.mode & kept}
	default:
		return s.member(s.d, own, e.children, local)
	}
}

// close ends the nearest open element called name, and any left open inside it.
// It looks only so far, or stray end tags would each cost the whole depth.
func (s *markupScanner) close(name []byte) {
	const reach = 32
	for i := len(s.open) - 1; i > 0 && i >= len(s.open)-reach; i-- {
		if bytes.EqualFold(s.open[i].name, name) {
			s.open = s.open[:i]
			return
		}
	}
}

// readAttributes finds those of a tag from i on. The tokenizer gives their text,
// but not where it stands.
func readAttributes(tag []byte, i int) []attribute {
	var all []attribute
	for {
		for i < len(tag) && (isSpace(tag[i]) || tag[i] == '/') {
			i++
		}
		if i >= len(tag) {
			return all
		}
		a := attribute{nameStart: i, nameEnd: skipUntil(tag, i+1, space+"/=")}
		if i = skipSpace(tag, a.nameEnd); i < len(tag) && tag[i] == '=' {
			if i = skipSpace(tag, i+1); i < len(tag) && (tag[i] == '"' || tag[i] == '\'') {
				a.start, a.end = i+1, until(tag, i+1, len(tag), tag[i])
			} else {
				a.start, a.end = i, skipUntil(tag, i, space)
			}
			i = a.end + 1
		}
		all = append(all, a)
	}
}

func skipUntil(text []byte, i int, stops string) int {
	for i < len(text) && strings.IndexByte(stops, text[i]) < 0 {
		i++
	}
	return i
}

// localName drops a namespace's prefix.
func localName(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

func isOneOf(name []byte, names ...string) bool {
	for _, n := range names {
		if len(n) == len(name) && strings.EqualFold(n, string(name)) {
			return true
		}
	}
	return false
}

// isMarkup reports whether text begins with a tag, and not with <a@b.example>
// or <https://…>.
func isMarkup(text []byte) bool {
	text = text[skipSpace(text, 0):]
	if len(text) < 3 || text[0] != '<' {
		return false
	}
	if text[1] == '?' || text[1] == '!' {
		return true
	}
	i := 1
	for i < len(text) && (isNameByte(text[i]) || text[i] == ':') {
		i++
	}
	return ascii.IsLetter(text[1]) && i < len(text) && text[i-1] != ':' && strings.IndexByte(space+"/>", text[i]) >= 0
}

func sniffsAsHTML(text []byte) bool {
	return strings.HasPrefix(http.DetectContentType(text), "text/html")
}
