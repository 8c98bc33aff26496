package body

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// A tagStack turns tags into nodes. For HTML, it opens and closes the elements whose tags may be
// left out: https://html.spec.whatwg.org/#optional-tags. It does not mend misnested tags as a
// browser does.
type tagStack struct {
	Visitor
	html    bool
	open    []openTag
	hasHead bool
	err     error
}

type openTag struct {
	name    []byte
	atom    atom.Atom // 0 outside HTML, and for a custom element
	spacing Spacing
	foreign bool // it is, or is in, an svg or math element, where XML's rules hold
	hasEnd  bool // it is a paragraph whose end tag is still to come
}

// maxSearch bounds how far up a tag looks for the element that it closes.
const maxSearch = 32

type atoms = []atom.Atom

var (
	voidTags = atoms{atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr}
	headTags = atoms{atom.Base, atom.Link, atom.Meta, atom.Noscript, atom.Script, atom.Style, atom.Template, atom.Title}
	// Each of these ends a paragraph.
	blockTags = atoms{
		atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Dd, atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Fieldset,
		atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header,
		atom.Hr, atom.Li, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Table, atom.Ul,
	}
	// A start tag closes nothing outside the nearest of these.
	scopeTags = atoms{atom.Table, atom.Ul, atom.Ol, atom.Menu, atom.Dl, atom.Select, atom.Template, atom.Button}
)

// closedBy returns the elements that a start tag ends.
func closedBy(tag atom.Atom) atoms {
	switch tag {
	case atom.Li:
		return atoms{atom.Li}
	case atom.Dt, atom.Dd:
		return atoms{atom.Dt, atom.Dd}
	case atom.Rt, atom.Rp:
		return atoms{atom.Rt, atom.Rp}
	case atom.Option:
		return atoms{atom.Option}
	case atom.Optgroup:
		return atoms{atom.Option, atom.Optgroup}
	case atom.Td, atom.Th:
		return atoms{atom.Td, atom.Th}
	case atom.Tr:
		return atoms{atom.Td, atom.Th, atom.Tr, atom.Caption, atom.Colgroup}
	case atom.Tbody, atom.Thead, atom.Tfoot, atom.Colgroup:
		return atoms{atom.Td, atom.Th, atom.Tr, atom.Caption, atom.Colgroup, atom.Tbody, atom.Thead, atom.Tfoot}
	}
	return nil
}

func (s *tagStack) top() openTag {
	switch {
	case len(s.open) > 0:
		return s.open[len(s.open)-1]
	case s.html:
		return openTag{spacing: CollapseSpace}
	}
	return openTag{}
}

// start opens n. rest is the text after its tag.
func (s *tagStack) start(n *Node, selfClosing bool, rest []byte) {
	var tag atom.Atom
	name := n.Name
	if s.html {
		tag = normalize(n)
		s.prepare(tag)
	} else {
		n.Name = LocalName(name)
	}
	s.push(n, name, tag)
	top := &s.open[len(s.open)-1]
	top.hasEnd = tag == atom.P && hasEndTag(rest, name)
	// A browser passes over the slash in <div/> and <script/>.
	if selfClosing && (tag == 0 || top.foreign) || slices.Contains(voidTags, tag) && !hasEndTag(rest, name) {
		s.closeFrom(len(s.open) - 1)
	}
}

// hasEndTag reports whether the next tag in text with this name is an end tag. Such an element
// stays open until then, even where a browser would close it, since its name or class may be all
// that marks its content as personal: <p class="address"><div>…</div></p>.
func hasEndTag(text, name []byte) bool {
	for found := true; found; {
		_, text, found = bytes.Cut(text, []byte("<"))
		tag, isEnd := bytes.CutPrefix(text, []byte("/"))
		if len(tag) > len(name) && bytes.EqualFold(tag[:len(name)], name) && strings.IndexByte(space+"/>", tag[len(name)]) >= 0 {
			return isEnd
		}
	}
	return false
}

// prepare closes and opens what must be, before tag starts. tag is 0 for text.
func (s *tagStack) prepare(tag atom.Atom) {
	if len(s.open) == 0 && tag != atom.Html {
		s.imply(atom.Html)
	}
	if len(s.open) == 1 && !s.hasHead && tag != atom.Head {
		s.imply(atom.Head)
	}
	if s.top().atom == atom.Head && !slices.Contains(headTags, tag) {
		s.closeFrom(len(s.open) - 1)
	}
	if len(s.open) == 1 && s.hasHead && tag != atom.Body {
		s.imply(atom.Body)
	}
	if top := s.top(); top.atom == atom.P && !top.hasEnd && slices.Contains(blockTags, tag) {
		s.closeFrom(len(s.open) - 1)
	}
	if ended := closedBy(tag); ended != nil {
		s.closeOpen(ended)
	}
	if tag == atom.Tr && s.top().atom == atom.Table {
		s.imply(atom.Tbody)
	}
}

func (s *tagStack) imply(tag atom.Atom) {
	name := []byte(tag.String())
	s.push(&Node{Name: name}, name, tag)
}

func (s *tagStack) push(n *Node, name []byte, tag atom.Atom) {
	if len(s.open) >= maxElementDepth {
		s.err = ErrOpaque
	}
	switch tag {
	case atom.Pre, atom.Textarea:
		n.Spacing = KeepSpace
	case atom.Script, atom.Style:
		n.Spacing = TrimLines
	default:
		n.Spacing = s.top().spacing
	}
	s.hasHead = s.hasHead || tag == atom.Head
	s.open = append(s.open, openTag{name: name, atom: tag, spacing: n.Spacing, foreign: s.top().foreign || tag == atom.Svg || tag == atom.Math})
	s.Open(n)
}

func (s *tagStack) text(v Value, isCDATA bool) {
	if s.html && len(s.open) <= 2 && s.top().atom != atom.Body {
		if isBlank(v.Text) {
			return
		}
		s.prepare(0)
	}
	if top := s.top(); isCDATA && s.html && !top.foreign && top.spacing == CollapseSpace { // a browser does not show it
		visitLeaf(s, &Node{Name: []byte("#cdata")}, v)
		return
	}
	s.Text(v)
}

// end handles the end tag of name, whose whole content is inner.
func (s *tagStack) end(name []byte, inner Span) {
	var tag atom.Atom
	if s.html {
		tag = atom.Lookup(lower(name))
	}
	if tag == 0 || len(name) < inner.End-inner.Start {
		s.Aside(inner, true)
	}
	if tag == atom.Body || tag == atom.Html { // what follows them still belongs to the body
		return
	}
	for i := len(s.open) - 1; i >= max(0, len(s.open)-maxSearch); i-- {
		if bytes.EqualFold(s.open[i].name, name) {
			s.closeFrom(i)
			return
		}
	}
}

// closeOpen closes the outermost of tags that is open in the current scope.
func (s *tagStack) closeOpen(tags atoms) {
	from := len(s.open)
	for i := from - 1; i >= max(0, len(s.open)-maxSearch) && !slices.Contains(scopeTags, s.open[i].atom); i-- {
		if slices.Contains(tags, s.open[i].atom) {
			from = i
		}
	}
	s.closeFrom(from)
}

func (s *tagStack) closeFrom(i int) {
	for range s.open[i:] {
		s.Close()
	}
	s.open = s.open[:i]
}
