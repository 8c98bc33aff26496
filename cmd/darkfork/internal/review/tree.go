package review

import (
	"bytes"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// addTree adds a body of any format but JSON and multipart. It takes the walk, and not the tree
// that the scorer gets, since comments and namespaces are stored too.
func (l *List) addTree(f *body.Format, text []byte) {
	if f.Shape == body.Lines {
		f = body.Text
	}
	if f.Walk(text, &visitor{List: l, format: f, text: text, open: []node{{place: l.root()}}}) != nil {
		l.addTree(body.Text, text) // a token broke its syntax, and the rest is stored all the same
	}
}

type visitor struct {
	*List
	format *body.Format
	text   []byte
	open   []node // the root first
}

type node struct {
	place
	children int
	cells    map[string]int // in a page: how many td and th it has so far
	steps    []string       // in a page: those of its path
	byLines  bool
	isEmpty  bool
}

func (v *visitor) Open(n *body.Node) {
	parent := &v.open[len(v.open)-1]
	child := node{byLines: n.Spacing == body.TrimLines, isEmpty: !v.format.Layout && len(n.Attrs) == 0 && !n.Null}
	switch name := string(n.Name); {
	case n.Name == nil:
		child.place = v.row(parent.place, parent.children)
	case v.format == body.Form:
		child.place = v.formField(parent.place, name)
	case v.format.Shape == body.Rows:
		child.place = v.member(parent.place, strings.TrimSpace(name), false)
	case v.format.Layout:
		child.place = v.layoutMember(parent.place, name)
		child.name = 0
	default:
		child.place = v.member(parent.place, name, token.MatchString(name))
		child.name = parent.name.Wrapped(leaf.ParseKey(name))
	}
	if v.format.Shape == body.Page {
		child.path, child.steps = pagePath(parent, n)
	}
	parent.children++
	parent.isEmpty = false
	for _, a := range n.Attrs {
		if slices.Contains(labels, string(a.Name)) {
			for label := range bytes.FieldsSeq(a.Text) {
				child.place = v.labelled(child.place, string(label), readableRank)
			}
		}
	}
	for _, a := range n.Attrs {
		v.addAttribute(child.place, a)
	}
	v.open = append(v.open, child)
}

// labels are the attributes by whose value an entry of readable may name an element.
var labels = []string{"name", "key", "type", "id", "class", "itemprop", "autocomplete"}

func (v *visitor) addAttribute(element place, a body.Attr) {
	written, text := v.textOf(a.Key), v.textOf(a.Span)
	name := string(body.LocalName([]byte(written)))
	if written == "" || v.format.Shape == body.Page {
		name = string(a.Name)
	}
	switch isPage := v.format.Shape == body.Page; {
	case a.Span == body.Span{} && !isPage: // the text only implies it
	case strings.HasPrefix(written, "xmlns"):
		v.addName(element, "namespace", text)
	case v.format.Layout && name == "class":
		for class := range strings.FieldsSeq(text) {
			v.addName(element, name, class)
		}
	case v.format.Layout && (name == "id" || name == "name"):
		v.addName(element, name, text)
	case isPage:
		p := v.layoutMember(element, name)
		p.path = string(payload.AppendKey([]byte(element.path), body.AttributePrefix+withoutDigits(name)))
		v.addValue(p, text, leaf.Untyped)
	case strings.EqualFold(name, "value"), strings.EqualFold(name, "content"): // a setting names it by its element
		element.name = element.name.Member(leaf.ParseKey(name))
		v.addValue(element, text, leaf.Untyped)
	default:
		v.addValue(v.member(element, name, token.MatchString(name)), text, leaf.Untyped)
	}
}

func (v *visitor) Text(value body.Value) {
	n := &v.open[len(v.open)-1]
	switch text := strings.TrimSpace(v.textOf(value.Span)); {
	case text == "":
		return
	case value.Codec == body.RawJSON:
		v.addJSON(n.place, value.Text)
	case n.byLines:
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			v.addValue(n.place, strings.TrimSpace(line), leaf.Untyped)
		}
	default:
		v.addValue(n.place, text, leaf.Untyped)
	}
	n.isEmpty = false
}

func (v *visitor) Close() {
	if n := v.open[len(v.open)-1]; n.isEmpty {
		v.addReadable(n.place, empty, `""`)
	}
	v.open = v.open[:len(v.open)-1]
}

func (v *visitor) Aside(span body.Span, isName bool) {
	switch p, text := v.open[0].place, strings.TrimSpace(v.textOf(span)); {
	case text == "":
	case !isName:
		p.path = "(comments)"
		v.addValue(p, text, leaf.Untyped)
	case v.format.Shape == body.Rows: // a column that no row reaches
		v.member(v.row(p, 0), text, false)
	}
}

// textOf returns what is stored at span. The walk's own text may have more, such as a namespace
// in place of its prefix.
func (v *visitor) textOf(span body.Span) string {
	raw := v.text[span.Start:span.End]
	if span.Codec.HasEscapes(raw) {
		raw = span.Codec.Decode(nil, raw)
	}
	return string(raw)
}
