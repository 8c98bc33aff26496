package redact

import (
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// readBody parses m's body, and sets its Form and Format. It returns nil unless the form is JSON
// or Text.
func (st *redactState) readBody(m *Message) *document {
	m.Form, m.Format = Digest, ""
	if len(m.Body) == 0 {
		m.Form = Empty
	}
	if len(m.Body) == 0 || m.Opaque {
		return nil
	}
	d := st.openDocument(nil)
	contentType := m.Header.Get("Content-Type")
	format := body.Decode(contentType, m.Body, func(f *body.Format, text []byte) error {
		d.source, d.slots, d.groups = text, d.slots[:0], d.groups[:1]
		return st.scanBody(d, f, contentType)
	})
	switch {
	case format == body.JSON:
		m.Form = JSON
	case format == nil, len(d.slots) == 1 && d.slots[0].kind == kind.Opaque && d.slots[0].start == skipSpace(d.source, 0):
		return nil
	default:
		m.Form, m.Format = Text, format.Name
	}
	return d
}

// scanBody adds the slots of d, read as f. Most formats are walked as a tree. These are not: JSON,
// for speed; a form, whose names may be paths; and plain text.
func (st *redactState) scanBody(d *document, f *body.Format, contentType string) error {
	switch f {
	case body.JSON:
		return st.scanJSON(d)
	case body.Multipart:
		return st.scanMultipart(d, contentType)
	case body.Form:
		st.scanForm(d, 0, len(d.source), st.rootContext(), "")
	default:
		return st.scanTextBody(d, f)
	}
	return nil
}

func (st *redactState) scanTextBody(d *document, f *body.Format) error {
	root := st.rootContext()
	d.byWords = f.Shape == body.Lines || f.Shape == body.Rows || f.Shape == body.Page
	switch {
	case f.Shape == body.Lines && !st.isOpen(d, root.mode): // it is compared by its lines, so each is one value
		for start, end := range body.TextLines(d.source) {
			d.addTrimmed(start, end, body.Verbatim, root)
		}
	case f == body.Text:
		st.scanAny(d, 0, len(d.source), root)
	default:
		return st.scanTree(d, f, 0, len(d.source), root)
	}
	return nil
}

func (st *redactState) scanJSON(d *document) error {
	if st.base != nil && st.scanAgainstBase(d, st.base) {
		return nil
	}
	s := jsonScanner{redactState: st, d: d, source: d.source}
	d.isJSON = s.value(st.rootContext()) && s.peek() == 0 && s.i == len(d.source)
	switch {
	case s.tooDeep:
		return body.ErrOpaque
	case !d.isJSON:
		return body.ErrSyntax
	}
	return nil
}
