package parity

import (
	"cmp"
	"mime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// bodyPart compares two bodies leaf by leaf if both are JSON, XML or forms, and otherwise as
// a whole.
func bodyPart(prod, test, control *capture.RecordLeg) delta.Part {
	p := delta.Part{Prod: bodyNode(prod), Test: bodyNode(test)}
	if prod.JSON != "" && test.JSON != "" {
		p.Format, p.Control = delta.JSON{}, delta.JSON{}.Root(control.JSON)
		return p
	}
	if prod.Text != "" && test.Text != "" {
		if structured, ok := markupPart(readerOf(prod, p.Prod.Text), p.Prod.Text, p.Test.Text, gjson.Parse(control.Text).Str); ok {
			return structured
		}
	}
	switch {
	case p.Prod.Type == delta.Absent && p.Test.Type == delta.Absent:
	case p.Test.Type == delta.Absent:
		p.Kind = delta.Missing
	case p.Prod.Type == delta.Absent:
		p.Kind = delta.Added
	case (prod.Text == "") != (test.Text == "") || (prod.Digest == "") != (test.Digest == ""):
		p.Kind = delta.Retyped
	case p.Prod.Text != p.Test.Text, prod.Size != test.Size && prod.Size != 0 && test.Size != 0:
		p.Kind = delta.Value
	}
	return p
}

func bodyNode(l *capture.RecordLeg) delta.Node {
	return delta.JSON{}.Root(cmp.Or(l.JSON, l.Text, l.Digest))
}

// A markupReader parses XML or a form, and reports whether it could.
type markupReader func(text string) (delta.Node, bool)

// readerOf returns nil for text that is neither XML nor a form. Legacy services send XML
// under any content type, so all text that starts with "<" is tried, except text/html.
func readerOf(l *capture.RecordLeg, text string) markupReader {
	contentType, _ := headerOf(l, "content-type")
	switch media, _, _ := mime.ParseMediaType(contentType); {
	case media != "text/html" && strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<"):
		return delta.ReadXML
	case media == "application/x-www-form-urlencoded":
		return delta.ReadForm
	}
	return nil
}

// markupPart parses the bodies with read, and reports whether both production's and the test
// path's could be parsed.
func markupPart(read markupReader, prod, test, control string) (p delta.Part, ok bool) {
	if read == nil {
		return p, false
	}
	p.Format = delta.Markup{}
	p.Prod, ok = read(prod)
	if !ok || test == prod {
		p.Test = p.Prod
		return p, ok
	}
	p.Test, ok = read(test)
	if ok && control != "" && control != prod {
		if root, ok := read(control); ok {
			p.Control = root
		}
	}
	return p, ok
}
