package parity

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// bodyPart compares two bodies leaf by leaf if they have one format, and otherwise as a whole.
func bodyPart(prod, test, control *capture.RecordLeg) delta.Part {
	whole := delta.Part{Prod: bodyNode(prod), Test: bodyNode(test)}
	if prod.JSON != "" && test.JSON != "" {
		whole.Format, whole.Control = delta.JSON{}, delta.JSON{}.Root(control.JSON)
		whole.Numbered = prod.Format == body.Protobuf
		return whole
	}
	p, t := readTrees(prod, test)
	switch {
	case p.format != nil && p.format == t.format:
		part := delta.Part{Format: delta.FormatOf(p.format.Shape), Prod: p.root, Test: t.root}
		if t.root.Raw != p.root.Raw && !sameBody(prod, control) {
			if c := readTree(control, prod).beside(p); c.format == p.format {
				part.Control = c.root
			}
		}
		return part
	case whole.Prod.Type == delta.Absent && whole.Test.Type == delta.Absent:
	case whole.Test.Type == delta.Absent:
		whole.Kind = delta.Missing
	case whole.Prod.Type == delta.Absent:
		whole.Kind = delta.Added
	case (prod.Text == "") != (test.Text == "") || (prod.Digest == "") != (test.Digest == ""):
		whole.Kind = delta.Retyped
	case prod.Format != test.Format && prod.Format != "" && test.Format != "": // which says more than their tokens
		return delta.Part{Kind: delta.Retyped, Prod: textNode(prod.Format), Test: textNode(test.Format)}
	case whole.Prod.Text != whole.Test.Text, prod.Size != test.Size && prod.Size != 0 && test.Size != 0:
		whole.Kind = delta.Value
	}
	return whole
}

func bodyNode(l *capture.RecordLeg) delta.Node {
	return delta.JSON{}.Root(cmp.Or(l.JSON, l.Text, l.Digest))
}

func sameBody(a, b *capture.RecordLeg) bool {
	return a.JSON == b.JSON && a.Text == b.Text && a.Format == b.Format
}

// A tree is a body that has been read by its fields.
type tree struct {
	format *body.Format // nil if there is no body, or it can only be compared as a whole
	root   delta.Node
}

// readTrees reads two bodies in the shapes in which they are compared.
func readTrees(prod, test *capture.RecordLeg) (p, t tree) {
	p = readTree(prod, prod)
	t = p
	if !sameBody(prod, test) {
		t = readTree(test, prod)
	}
	return p.beside(t), t.beside(p)
}

// readTree reads a leg's body as the format that its record names. If that names none, the format
// is detected with production's Content-Type.
func readTree(l, prod *capture.RecordLeg) tree {
	switch {
	case l.JSON != "":
		return tree{body.JSON, delta.JSON{}.Root(l.JSON)}
	case l.Text == "":
		return tree{}
	}
	var t tree
	read := func(f *body.Format, text []byte) error {
		raw, err := f.Tree(text)
		if err == nil {
			t = tree{f, delta.JSON{}.Root(raw)}
		}
		return err
	}
	text := []byte(gjson.Parse(l.Text).Str)
	if l.Format == "" {
		contentType, _ := headerOf(prod, "content-type")
		body.Detect(contentType, text, read)
	} else if f := body.Named(l.Format); f != nil {
		_ = read(f, text) // a token in the place of a tag leaves only the whole text to compare
	}
	return t
}

// beside returns t in the shape in which it is compared with other.
func (t tree) beside(other tree) tree {
	switch {
	case t.format == body.JSON && other.format == body.JSONLines: // a list of one line looks like plain JSON
		return tree{body.JSONLines, delta.JSON{}.Root("[" + t.root.Raw + "]")}
	case t.format != nil && t.format.Shape == body.Rows && body.HasNoRows(t.root.Raw) && !body.HasNoRows(other.root.Raw):
		return tree{t.format, delta.JSON{}.Root("[]")}
	}
	return t
}

// queryPart compares the queries of three URLs as forms.
func queryPart(prod, test, control string) delta.Part {
	root := func(query string) delta.Node {
		raw, err := body.Form.Tree([]byte(query))
		if err != nil {
			return textNode(query)
		}
		return delta.JSON{}.Root(raw)
	}
	return delta.Part{Format: delta.Markup{}, Label: queryLabel, Prod: root(prod), Test: root(test), Control: root(control)}
}
