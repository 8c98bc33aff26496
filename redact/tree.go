package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// A treeScanner is the body.Visitor that adds a slot for each value.
//
// A node's name is a field name, except in HTML. There elements are mostly layout, and the
// field name comes from an attribute: <input name="ssn">, <td class="address">.
type treeScanner struct {
	*redactState
	d      *document
	offset int // of the walked text in d.source
	layout bool
	open   []element // the root first
}

type element struct {
	context  valueContext
	children int32 // the group of its children, as an index into document.groups; 0 until needed
	elements int   // how many of its children have no name
}

// scanTree adds the slots of source[start:end], read as f. After an error it has added none.
func (st *redactState) scanTree(d *document, f *body.Format, start, end int, vc valueContext) error {
	firstSlot := len(d.slots)
	err := f.Walk(d.source[start:end], &treeScanner{redactState: st, d: d, offset: start, layout: f.Layout, open: []element{{context: vc}}})
	if err != nil {
		d.slots = d.slots[:firstSlot]
	}
	return err
}

func (s *treeScanner) Open(n *body.Node) {
	parent := &s.open[len(s.open)-1]
	e := element{context: parent.context}
	if n.Name == nil {
		e.context = s.rowContext(parent.context, parent.elements)
		parent.elements++
	} else if s.isField(n.Name) {
		e.context = s.memberContext(s.d, parent.context, s.childrenOf(parent), body.LocalName(n.Name))
	}
	s.add(n.Key, valueContext{}.forKey())
	own := e.context
	for _, a := range n.Attrs {
		e.context = s.applyLabel(e.context, body.LocalName(s.nameOf(a)), s.textAt(a.Span))
	}
	for _, a := range n.Attrs {
		s.add(a.Key, valueContext{}.forKey())
		s.add(a.Span, s.attributeContext(&e, own, s.nameOf(a)))
	}
	s.open = append(s.open, e)
}

func (s *treeScanner) Text(v body.Value) {
	vc := s.open[len(s.open)-1].context
	switch start, end := s.offset+v.Start, s.offset+v.End; v.Codec {
	case body.RawJSON: // the walk has checked it
		scanner := jsonScanner{redactState: s.redactState, d: s.d, source: s.d.source[:end], i: start}
		scanner.value(vc)
	case body.Cut:
		s.d.addOpaque(start, end)
	default:
		s.d.addTrimmed(start, end, v.Codec, vc)
	}
}

func (s *treeScanner) Close() { s.open = s.open[:len(s.open)-1] }

func (s *treeScanner) Aside(span body.Span, isName bool) {
	var vc valueContext
	if isName {
		vc = vc.forKey()
	}
	s.d.addTrimmed(s.offset+span.Start, s.offset+span.End, span.Codec, vc)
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

// isField reports whether an element's name describes its content. In HTML, only <address>
// and custom tags do.
func (s *treeScanner) isField(name []byte) bool {
	if !s.layout {
		return true
	}
	fc := s.classifyField(body.LocalName(name))
	return fc.Kind != kind.None || fc.override != 0 || fc.Role.Has(field.Name|field.Person)
}

// applyLabel returns an element's context, updated for its attribute key="text".
func (s *treeScanner) applyLabel(vc valueContext, key, text []byte) valueContext {
	names := isOneOf(key, "name", "key")
	if vc.kind != kind.None || vc.mode&kept != 0 ||
		!names && !isOneOf(key, "type") && (!s.layout || !isOneOf(key, "id", "class", "itemprop", "autocomplete")) {
		return vc
	}
	switch fc := s.classifyField(text); {
	case fc.labelKind() != kind.None && (names || s.layout):
		vc.kind = fc.labelKind()
		vc.mode |= ownKind
	case fc.labelKind() != kind.None: // applies to <id type="ssn">, but not to the children of <notice type="email">
		vc.hint = fc.labelKind()
		vc.role &^= field.Container
	case isOneOf(text, "name"):
		vc.role = vc.role&^field.Thing | field.Name
	case fc.Role.Has(field.Container) && fc.override != keep && (names || !s.layout): // class="card" is layout
		vc.hint = fc.Kind
		vc.role |= field.Container
	}
	return vc
}

// attributeContext returns the context of an attribute's value. own is the element's
// context before applyLabel: a label describes the element's content and its value
// attribute, but not the label itself.
func (s *treeScanner) attributeContext(e *element, own valueContext, name []byte) valueContext {
	switch local := body.LocalName(name); {
	case isOneOf(local, "value", "content"):
		return e.context
	case bytes.HasPrefix(name, []byte("xmlns")):
		return valueContext{mode: strictExempt | leaf, role: field.Version}
	case s.layout && !bytes.HasPrefix(name, []byte("data-")):
		return valueContext{mode: own.mode & kept}
	default:
		return s.memberContext(s.d, own, s.childrenOf(e), local)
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
