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

// A markupScanner adds the slots of XML or HTML. The HTML tokenizer is used for both,
// because it never fails and never expands an entity.
//
// In XML, an element's name is a field name. In HTML, elements are mostly layout, and the
// field name comes from an attribute: <input name="ssn">, <td class="address">.
type markupScanner struct {
	*redactState
	d    *document
	html bool
	open []element // the root, then at most payload.MaxDepth
}

type element struct {
	name     []byte
	context  valueContext
	children int32 // the group of its children, as an index into document.groups
}

// An attribute holds the offsets of an attribute's name and value in the source. If it has
// no value, start equals end.
type attribute struct{ nameStart, nameEnd, start, end int }

func (st *redactState) scanMarkup(d *document, start, end int, vc valueContext, isHTML bool) {
	s := markupScanner{redactState: st, d: d, html: isHTML, open: []element{{context: vc, children: d.newGroup(vc)}}}
	firstSlot := len(d.slots)
	tokens := html.NewTokenizer(bytes.NewReader(d.source[start:end]))
	tokens.AllowCDATA(!isHTML)
	script := false
	for from := start; from < end; {
		token := tokens.Next()
		to := from + len(tokens.Raw())
		inside := s.open[len(s.open)-1].context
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
			d.addTrimmed(inner, max(inner, from+len(bytes.TrimRight(raw, "->?"))), verbatim, valueContext{})
		default:
			name := s.tag(token, from, to)
			if len(s.open) > payload.MaxDepth {
				d.slots = d.slots[:firstSlot]
				d.addOpaque(start, end)
				return
			}
			// Only script and style elements hold raw text, without tags or entities.
			script = isHTML && token == html.StartTagToken && isOneOf(name, "script", "style")
			if !script {
				tokens.NextIsNotRawText()
			}
		}
		from = to
	}
}

// tag adds the slots of the tag at source[start:end], opens or closes its
// element, and returns its name.
func (s *markupScanner) tag(token html.TokenType, start, end int) []byte {
	source := s.d.source[:end-1] // without the closing >
	start++
	if token == html.EndTagToken {
		start++
	}
	nameEnd := skipUntil(source, start, space+"/")
	name := source[start:nameEnd]
	s.d.add(start, nameEnd, verbatim, valueContext{}.forKey())
	attributes := readAttributes(source, nameEnd)

	parent := s.open[len(s.open)-1]
	e := element{name: name, context: parent.context}
	if token != html.EndTagToken && s.isField(name) {
		e.context = s.memberContext(s.d, parent.context, parent.children, localName(name))
	}
	own := e.context
	for _, a := range attributes {
		e.context = s.applyLabel(e.context, localName(source[a.nameStart:a.nameEnd]), source[a.start:a.end])
	}
	e.children = s.d.newGroup(e.context)
	for _, a := range attributes {
		s.d.add(a.nameStart, a.nameEnd, verbatim, valueContext{}.forKey())
		s.d.add(a.start, a.end, markupText, s.attributeContext(e, own, source[a.nameStart:a.nameEnd]))
	}

	switch {
	case token == html.EndTagToken:
		s.close(name)
	case token == html.SelfClosingTagToken || s.html && isOneOf(name, "input", "meta", "br", "hr", "img", "link"):
	case !s.html || e.context != parent.context || len(s.open) > 1:
		s.open = append(s.open, e)
	}
	return name
}

// isField reports whether an element's name describes its content. In HTML, only <address>
// and custom tags do.
func (s *markupScanner) isField(name []byte) bool {
	if !s.html {
		return true
	}
	fc := s.classifyField(localName(name))
	return fc.Kind != kind.None || fc.override != 0 || fc.Role.Has(field.Name|field.Person)
}

// applyLabel returns an element's context, updated for its attribute key="text".
func (s *markupScanner) applyLabel(vc valueContext, key, text []byte) valueContext {
	names := isOneOf(key, "name", "key")
	if vc.kind != kind.None || vc.mode&kept != 0 ||
		!names && !isOneOf(key, "type") && (!s.html || !isOneOf(key, "id", "class", "itemprop", "autocomplete")) {
		return vc
	}
	switch fc := s.classifyField(text); {
	case fc.labelKind() != kind.None && (names || s.html):
		vc.kind = fc.labelKind()
		vc.mode |= ownKind
	case fc.labelKind() != kind.None: // applies to <id type="ssn">, but not to the children of <notice type="email">
		vc.hint = fc.labelKind()
		vc.role &^= field.Container
	case isOneOf(text, "name"):
		vc.role = vc.role&^field.Thing | field.Name
	case fc.Role.Has(field.Container) && fc.override != keep && (names || !s.html): // class="card" is layout
		vc.hint = fc.Kind
		vc.role |= field.Container
	}
	return vc
}

// attributeContext returns the context of an attribute's value. own is the element's
// context before applyLabel: a label describes the element's content and its value
// attribute, but not the label itself.
func (s *markupScanner) attributeContext(e element, own valueContext, name []byte) valueContext {
	switch local := localName(name); {
	case isOneOf(local, "value", "content"):
		return e.context
	case bytes.HasPrefix(name, []byte("xmlns")):
		return valueContext{mode: strictExempt | leaf, role: field.Version}
	case s.html && !bytes.HasPrefix(name, []byte("data-")):
		return valueContext{mode: own.mode & kept}
	default:
		return s.memberContext(s.d, own, e.children, local)
	}
}

// close closes the innermost open element called name, and any still open inside it. The
// search is limited, so that each stray end tag does not cost a scan of the whole stack.
func (s *markupScanner) close(name []byte) {
	const maxSearch = 32
	for i := len(s.open) - 1; i > 0 && i >= len(s.open)-maxSearch; i-- {
		if bytes.EqualFold(s.open[i].name, name) {
			s.open = s.open[:i]
			return
		}
	}
}

// readAttributes returns the attributes of a tag from offset i on. The tokenizer returns
// their text, but not their offsets.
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
		i = skipSpace(tag, a.nameEnd)
		if i < len(tag) && tag[i] == '=' {
			i = skipSpace(tag, i+1)
			if i < len(tag) && (tag[i] == '"' || tag[i] == '\'') {
				a.start, a.end = i+1, indexOrEnd(tag, i+1, len(tag), tag[i])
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

// localName removes a namespace prefix.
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
