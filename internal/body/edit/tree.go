package edit

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
)

// A treeEditor is the body.Visitor that passes a format's walk on to a Visitor.
type treeEditor struct {
	*editor
	format   *body.Format
	isMarkup bool

	open   []openNode // the root first
	opened int
	twins  map[twinKey]twinCount // at most one for each node of the body
	pieces []body.Span           // of the text since the last tag, which comments and CDATA may split
}

type openNode struct {
	id, elements int
	spacing      body.Spacing
}

// The members with one name are counted by their depth, and anew under each parent.
type (
	twinKey struct {
		depth int
		name  string
	}
	twinCount struct{ parent, count int }
)

// editTree shows a text that f has walked without an error.
func (e *editor) editTree(f *body.Format) {
	t := &treeEditor{editor: e, format: f, open: make([]openNode, 1, 16), twins: map[twinKey]twinCount{}}
	t.isMarkup = f == body.XML || f == body.XHTML || f == body.HTML
	if f.Shape == body.Lines { // as the scorer reads it
		f = body.Text
	}
	_ = f.Walk(e.text, t)
}

func (t *treeEditor) Open(n *body.Node) {
	t.flushText()
	t.editor.Open(t.stepTo(n))
	t.opened++
	t.open = append(t.open, openNode{id: t.opened, spacing: n.Spacing})
	for _, a := range n.Attrs {
		if a.Name == nil {
			continue
		}
		t.editor.Open(Step{Name: t.names.get(body.AttributePrefix, a.Name), Index: -1})
		if text, ok := t.show(a.Text, Untyped); ok && a.Start < a.End { // else the text only implies it
			t.replaceAttribute(a.Span, text)
		}
		t.editor.Close()
	}
}

func (t *treeEditor) stepTo(n *body.Node) Step {
	parent := &t.open[len(t.open)-1]
	if n.Name == nil {
		parent.elements++
		return Step{Index: parent.elements - 1}
	}
	step := Step{Name: t.names.get("", n.Name), Index: -1}
	if t.format.Shape == body.Rows {
		return step
	}
	key := twinKey{len(t.open), step.Name}
	step.Index = 0
	if twins := t.twins[key]; twins.parent == parent.id {
		step.Index = twins.count
	}
	t.twins[key] = twinCount{parent.id, step.Index + 1}

	if t.format.Shape == body.Page && len(n.Attrs) > 0 {
		step.Selector = payload.Selector(step.Name, view(attribute(n, "id")), view(attribute(n, "name")), view(attribute(n, "class")))
	}
	switch step.Name {
	case "input", "select", "textarea", "button", "meta":
		if t.format.Layout {
			step.Field = t.names.get("", attribute(n, "name"))
		}
	}
	return step
}

func attribute(n *body.Node, name string) []byte {
	for i := range n.Attrs {
		if string(n.Attrs[i].Name) == name {
			return n.Attrs[i].Text
		}
	}
	return nil
}

func (t *treeEditor) Text(v body.Value) {
	switch {
	case v.Codec == body.RawJSON:
		t.editJSON(v.Start)
	case !t.isMarkup:
		if text, ok := t.show(v.Text, Untyped); ok {
			t.replaceValue(v.Span, text)
		}
	case t.open[len(t.open)-1].spacing == body.TrimLines:
		t.editScript(v.Span)
	case len(t.pieces) > 0 || !isBlank(t.text[v.Start:v.End]):
		t.pieces = append(t.pieces, v.Span)
	}
}

func (t *treeEditor) Close() {
	t.flushText()
	t.open = t.open[:len(t.open)-1]
	t.editor.Close()
}

func (*treeEditor) Aside(body.Span, bool) {}

func (t *treeEditor) editScript(script body.Span) {
	for start, end := range body.TextLines(t.text[script.Start:script.End]) {
		line := t.trimRight(t.trimLeft(body.Span{Start: script.Start + start, End: script.Start + end}))
		old := t.text[line.Start:line.End]
		if text, ok := t.show(old, Untyped); ok && keepsSyntax(view(old), text) {
			t.replace(line.Start, line.End, []byte(text))
		}
	}
}

// flushText shows the pieces as one leaf. A replacement goes into the first, and empties the others.
func (t *treeEditor) flushText() {
	if len(t.pieces) == 0 {
		return
	}
	pieces := t.pieces
	t.pieces = t.pieces[:0]
	for last := pieces[len(pieces)-1]; isBlank(t.text[last.Start:last.End]); last = pieces[len(pieces)-1] {
		pieces = pieces[:len(pieces)-1]
	}
	pieces[0] = t.trimLeft(pieces[0])
	pieces[len(pieces)-1] = t.trimRight(pieces[len(pieces)-1])

	text, ok := t.show(t.join(pieces), Untyped)
	if ok && t.replaceText(pieces[0], text) {
		for _, piece := range pieces[1:] {
			t.replace(piece.Start, piece.End, nil)
		}
	}
}

// join returns the text of pieces, as the tree has it.
func (t *treeEditor) join(pieces []body.Span) (text []byte) {
	for _, piece := range pieces {
		switch raw := t.text[piece.Start:piece.End]; {
		case (piece.Codec == body.Entities || piece.Codec == body.Flowed) && body.Entities.HasEscapes(raw):
			text = body.Entities.Decode(text, raw)
		case len(pieces) == 1:
			text = raw
		default:
			text = append(text, raw...)
		}
	}
	if t.open[len(t.open)-1].spacing == body.CollapseSpace && (bytes.ContainsAny(text, "\t\r\n") || bytes.Contains(text, []byte("  "))) {
		return bytes.Join(bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(space, r) }), []byte(" "))
	}
	return text
}

func (e *editor) trimLeft(s body.Span) body.Span {
	s.Start = s.End - len(bytes.TrimLeft(e.text[s.Start:s.End], space))
	return s
}

func (e *editor) trimRight(s body.Span) body.Span {
	s.End = s.Start + len(bytes.TrimRight(e.text[s.Start:s.End], space))
	return s
}
