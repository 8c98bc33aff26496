package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A treeScanner is the body.Visitor that adds a slot for each value.
//
// A node's name is a field name, except in HTML. There elements are mostly layout, and the
// field name comes from an attribute: <input name="ssn">, <td class="address">.
type treeScanner struct {
	*redactState
	d      *document
	offset int // of the walked text in d.source
	format *body.Format
	open   []element // the root first
	// lastText is the index of the slot that ends the open element's text so far, or -1.
	lastText int
	heading  int // how many slots a table's header has, until its first row
}

type element struct {
	context  valueContext
	children int32 // the group of its children, as an index into document.groups; 0 until needed
	elements int   // how many children it has so far
	byLines  bool  // it is a script or a style
}

// scanTree adds the slots of source[start:end], read as f. After an error it has added none.
func (st *redactState) scanTree(d *document, f *body.Format, start, end int, vc valueContext) error {
	firstSlot := len(d.slots)
	err := f.Walk(d.source[start:end], &treeScanner{redactState: st, d: d, offset: start, format: f, open: []element{{context: vc}}, lastText: -1})
	if err != nil {
		d.slots = d.slots[:firstSlot]
	}
	return err
}

func (s *treeScanner) Open(n *body.Node) {
	s.lastText = -1
	if s.heading > 0 {
		s.checkHeading()
	}
	parent := &s.open[len(s.open)-1]
	e := element{context: s.childContext(parent, n.Name), byLines: n.Spacing == body.TrimLines}
	parent.elements++
	if n.String {
		e.context.mode |= isString
	}
	s.addTagName(n.Key)
	own := e.context
	for _, a := range n.Attrs {
		e.context = s.applyLabel(e.context, body.LocalName(s.nameOf(a)), s.textAt(a.Span))
	}
	for _, a := range n.Attrs {
		s.addTagName(a.Key)
		if len(a.Text) > 0 { // checked="checked" has none
			s.addAttribute(&e, own, a)
		}
	}
	s.open = append(s.open, e)
}

func (s *treeScanner) childContext(parent *element, name []byte) valueContext {
	if name == nil {
		return s.rowContext(parent.context, parent.elements)
	}
	name = body.LocalName(name)
	fc := s.classifyField(name)
	vc := parent.context
	// In HTML, only <address> and custom tags describe their content.
	if !s.format.Layout || fc.Kind != kind.None || fc.override > named || fc.Role.Has(field.Name|field.Person) {
		vc = s.memberContextFor(s.d, parent.context, s.childrenOf(parent), name, fc)
	}
	switch {
	case s.format.Layout:
		vc.name, vc.place = 0, fc.place
		if isOneOf(name, "td", "th") {
			vc.place += uint32(parent.elements)
		}
	case s.format.Shape != body.Rows:
		vc.name = parent.context.name.Wrapped(fc.Key)
	}
	return vc
}

func (s *treeScanner) Text(v body.Value) {
	e := &s.open[len(s.open)-1]
	switch start, end := s.offset+v.Start, s.offset+v.End; {
	case v.Codec == body.RawJSON: // the walk has checked it
		scanner := jsonScanner{redactState: s.redactState, d: s.d, source: s.d.source[:end], i: start}
		scanner.value(e.context)
	case v.Codec == body.Cut:
		s.d.addOpaque(start, end)
	case e.byLines && !s.isOpen(s.d, e.context.mode):
		for from, to := range body.TextLines(s.d.source[start:end]) {
			s.d.addTrimmed(start+from, start+to, v.Codec, e.context)
		}
	case s.lastText >= 0 && !s.isOpen(s.d, e.context.mode):
		s.extendText(start, end, v.Codec)
	default:
		before := len(s.d.slots)
		s.d.addTrimmed(start, end, v.Codec, e.context)
		if len(s.d.slots) > before {
			s.lastText = before
		}
	}
}

// extendText makes one value of texts that only comments or the bounds of CDATA sections part. The
// scorer reads them as one, so they must give the token that the text would in one piece.
func (s *treeScanner) extendText(start, end int, c body.Codec) {
	source := s.d.source
	if skipSpace(source[:end], start) == end {
		return
	}
	s.d.slots = s.d.slots[:s.lastText+1]
	text := &s.d.slots[s.lastText]
	if text.codec == body.Verbatim {
		text.start = bytes.LastIndex(source[:text.start], []byte("<![CDATA["))
	}
	if c == body.Verbatim {
		text.end = min(end+len("]]>"), len(source))
	} else {
		text.end = len(bytes.TrimRight(source[:end], space))
	}
	text.codec = body.Pieces
	if c == body.Flowed {
		text.codec = body.FlowedPieces
	}
}

func (s *treeScanner) Close() { s.open, s.lastText = s.open[:len(s.open)-1], -1 }

func (s *treeScanner) Aside(span body.Span, isName bool) {
	switch root := s.open[0].context; {
	case !isName:
		s.d.addTrimmed(s.offset+span.Start, s.offset+span.End, span.Codec, valueContext{mode: root.mode & open})
	case s.format.Shape == body.Rows:
		root.mode |= strictKeys
		s.d.addTrimmed(span.Start, span.End, span.Codec, root.forKey(s.classifyField(bytes.TrimSpace(s.d.decode(span.Start, span.End, span.Codec)))))
		s.heading = len(s.d.slots)
	default:
		s.addTagName(span)
	}
}

// checkHeading hides a table's first row if it is data after all: if it has a number, a date or an
// address, or if few of its cells have a known word and they are not written as identifiers.
func (s *treeScanner) checkHeading() {
	cells := s.d.slots[:s.heading]
	s.heading = 0
	hasValue, allLower, known := false, len(cells) > 1, 0
	for _, c := range cells {
		text := s.d.source[c.start:c.end]
		hasValue = hasValue || leaf.IsNumber(text) || c.mode&isData != 0 && bytes.ContainsAny(text, "0123456789@")
		allLower = allLower && c.mode&isData == 0 && 'a' <= text[0] && text[0] <= 'z'
		if s.classifyField(text).Style == leaf.Known {
			known++
		}
	}
	for i := range cells {
		fc := s.classifyField(s.d.source[cells[i].start:cells[i].end])
		if !fc.Plain && fc.override == 0 && (hasValue || !allLower && 2*known < len(cells) && fc.Style != leaf.Known) {
			cells[i].mode |= isData
		}
	}
}

// addTagName adds the name of an element or attribute. Its context is always the same, since an end
// tag must get what its start tag got.
func (s *treeScanner) addTagName(span body.Span) {
	written := bytes.TrimRight(s.textAt(span), space)
	name := body.LocalName(written)
	if fc := s.classifyField(name); !fc.Plain {
		end := s.offset + span.Start + len(written)
		var parent valueContext
		if s.format.Shape == body.Page { // <Eleni Papadakis> is text that was not escaped
			parent.mode = strictKeys
		}
		vc := parent.forKey(fc)
		vc.mode &^= mayBeData
		s.d.add(end-len(name), end, body.TagName, vc)
	}
}

func (s *treeScanner) add(span body.Span, vc valueContext) {
	s.d.add(s.offset+span.Start, s.offset+span.End, span.Codec, vc)
}

func (s *treeScanner) textAt(span body.Span) []byte {
	return s.d.source[s.offset+span.Start : s.offset+span.End]
}

// nameOf returns an attribute's name with any prefix that it is written with.
func (s *treeScanner) nameOf(a body.Attr) []byte {
	if a.Key == (body.Span{}) {
		return a.Name
	}
	return s.textAt(a.Key)
}

func (s *treeScanner) childrenOf(e *element) int32 {
	if e.children == 0 {
		e.children = s.d.newGroup(e.context)
	}
	return e.children
}

// applyLabel returns an element's context, updated for its attribute key="text".
func (s *treeScanner) applyLabel(vc valueContext, key, text []byte) valueContext {
	names := isOneOf(key, "name", "key")
	if vc.kind != kind.None || vc.mode&kept != 0 ||
		!names && !isOneOf(key, "type") && (!s.format.Layout || !isOneOf(key, "id", "class", "itemprop", "autocomplete")) {
		return vc
	}
	for label := range bytes.FieldsSeq(text) {
		if s.someReadable && s.classifyField(label).override == readable {
			vc.mode |= open
		}
	}
	switch fc := s.classifyField(text); {
	case fc.labelKind() != kind.None && (names || s.format.Layout):
		vc.kind = fc.labelKind()
		vc.mode |= ownKind
	case fc.labelKind() != kind.None: // applies to <id type="ssn">, but not to the children of <notice type="email">
		vc.hint = fc.labelKind()
		vc.role &^= field.Container
	case isOneOf(text, "name"):
		vc.role = vc.role&^field.Thing | field.Name
	case fc.Role.Has(field.Container) && fc.override != keep && (names || !s.format.Layout): // class="card" is layout
		vc.hint = fc.Kind
		vc.role |= field.Container
	}
	return vc
}

// addAttribute adds an attribute's value. own is the element's context before applyLabel: a label
// describes the element's content and its value attribute, but not the label itself.
func (s *treeScanner) addAttribute(e *element, own valueContext, a body.Attr) {
	name := s.nameOf(a)
	local := body.LocalName(name)
	var vc valueContext
	switch isLayout := s.format.Layout && !bytes.HasPrefix(name, []byte("data-")); {
	case isOneOf(local, "value", "content"):
		vc = e.context
		vc.name = e.context.name.Member(s.classifyField(local).Key)
	case bytes.HasPrefix(name, []byte("xmlns")):
		vc = protocolContext
	case isLayout && isOneOf(local, "id", "name", "class") && !s.strict && !s.isOpen(s.d, own.mode):
		s.addSelector(a.Span, isOneOf(local, "class"))
		return
	case isLayout:
		fc := s.classifyField(local)
		vc.mode, vc.place = own.mode&(kept|open), fc.place
		if fc.Kind == kind.None {
			vc.name = vc.name.Member(fc.Key)
		}
	default:
		vc = s.memberContext(s.d, own, s.childrenOf(e), local)
	}
	if prefix, _, found := bytes.Cut(s.textAt(a.Span), []byte(":")); found && string(a.Name) == "xsi:type" && leaf.IsPlainWord(string(prefix)) {
		a.Start += len(prefix) + len(":") // the scorer resolves it, so it must not be part of a token
	}
	vc.mode &^= isString
	if s.format.Shape == body.Page && !bytes.Contains(a.Text, []byte(".")) {
		vc.mode |= isString
	}
	s.add(a.Span, vc)
}

// addSelector adds an id, a name or a list of classes as keys, since paths name an element by them.
func (s *treeScanner) addSelector(span body.Span, isList bool) {
	for start, end := s.offset+span.Start, s.offset+span.End; start < end; {
		stop := end
		if i := bytes.IndexAny(s.d.source[start:end], space); i >= 0 && isList {
			stop = start + i
		}
		fc := fieldClass{Key: leaf.Key{Style: leaf.Data}}
		if word := s.d.source[start:stop]; countDigits(word) <= 3 { // an id would only fill up the field cache
			fc = s.classifyField(word)
		}
		if !fc.Plain {
			s.d.add(start, stop, span.Codec, valueContext{mode: strictKeys}.forLabel(fc))
		}
		start = stop + 1
	}
}

func isOneOf(name []byte, names ...string) bool {
	for _, n := range names {
		if len(n) == len(name) && strings.EqualFold(n, string(name)) {
			return true
		}
	}
	return false
}
