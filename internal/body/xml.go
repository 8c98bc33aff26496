package body

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// XML is an object whose only member is the root element. Old services send it under any type.
var XML = &Format{Name: "xml", Shape: Elements, walk: walkXML, accepts: func(_ string, text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, space), []byte("<"))
}}

// XHTML is a page that is well-formed XML, and does not claim to be HTML.
var XHTML = &Format{Name: "xhtml", Shape: Elements, Layout: true, walk: walkXML, accepts: func(media string, text []byte) bool {
	return media != "text/html" && HTML.accepts(media, text)
}}

const (
	schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"
	soapEnvelope   = "http://www.w3.org/2003/05/soap-envelope"
)

// maxNamespace bounds a namespace's bytes, which each element and attribute in it may repeat.
const maxNamespace = 512

// An xmlWalker leaves namespace prefixes out of the tree, since they have no meaning. Where the
// namespace changes, it adds that as an attribute.
type xmlWalker struct {
	text []byte
	open []xml.StartElement
	node Node
}

func walkXML(text []byte, v Visitor) error {
	w := xmlWalker{text: text}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The text is UTF-8 by now, whatever it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for roots, end := 0, 0; ; {
		if countAttributes(text[end:]) > maxAttributes { // before the decoder holds them all
			return ErrOpaque
		}
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && roots == 1 {
			return nil
		} else if err != nil {
			return ErrSyntax
		}
		start := end
		end = int(decoder.InputOffset())
		switch token := token.(type) {
		case xml.StartElement:
			if len(w.open) == 0 {
				roots++
			}
			if err := w.push(token, start, end); err != nil {
				return err
			}
			v.Open(&w.node)
		case xml.CharData:
			if len(w.open) > 0 {
				v.Text(Value{textValue(text, start, end).Span, w.content(token)})
			} else if !isBlank(text[start:end]) {
				return ErrSyntax
			}
		case xml.EndElement:
			w.open = w.open[:len(w.open)-1]
			v.Aside(innerSpan(text, start, end), true)
			v.Close()
		default:
			v.Aside(asideSpan(text, start, end), false)
		}
	}
}

// countAttributes returns the number of attributes in the start tag with which text begins, if any.
func countAttributes(text []byte) (n int) {
	if len(text) < 2 || text[0] != '<' || strings.IndexByte("!?/", text[1]) >= 0 {
		return 0
	}
	for i := skipUntil(text, 1, `>"'`); i < len(text) && text[i] != '>'; n++ {
		i = skipUntil(text, skipUntil(text, i+1, string(text[i:i+1]))+1, `>"'`)
	}
	return n
}

// push opens the element whose tag is at text[start:end], and sets w.node to it.
func (w *xmlWalker) push(e xml.StartElement, start, end int) error {
	n := &w.node
	if err := readTag(n, w.text, start, end); err != nil || len(w.open) == maxElementDepth {
		return ErrOpaque
	}
	if len(n.Attrs) != len(e.Attr) {
		return ErrSyntax
	}
	n.Name = n.Name[len(n.Name)-len(e.Name.Local):]
	inherited := ""
	if len(w.open) > 0 {
		inherited = w.open[len(w.open)-1].Name.Space
	}
	w.open = append(w.open, e)

	imply := func(name, text string) {
		n.Attrs = append(n.Attrs, Attr{Name: []byte(name), Value: Value{Text: []byte(text)}})
	}
	if e.Name.Space != inherited {
		imply("xmlns", e.Name.Space)
	}
	for i, a := range e.Attr {
		written := &n.Attrs[i]
		switch {
		case a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}:
			if len(a.Value) > maxNamespace {
				return ErrOpaque
			}
			written.Name = nil
		case a.Name == xml.Name{Space: schemaInstance, Local: "nil"}:
			written.Name, n.Null = nil, a.Value == "true" || a.Value == "1"
		case a.Name == xml.Name{Space: schemaInstance, Local: "type"}:
			written.Name, written.Text = []byte("xsi:type"), w.resolve([]byte(a.Value))
			n.String = bytes.HasSuffix(written.Text, []byte("}string"))
		default:
			written.Name, written.Text = []byte(a.Name.Local), []byte(a.Value)
			if a.Name.Space != "" {
				imply("xmlns:"+a.Name.Local, a.Name.Space)
			}
		}
	}
	if n.Null && slices.ContainsFunc(n.Attrs, func(a Attr) bool { return a.Name != nil }) {
		imply("xsi:nil", "true")
	}
	return nil
}

// content returns the open element's text. The code of a SOAP fault is a qualified name.
func (w *xmlWalker) content(text []byte) []byte {
	if name := w.open[len(w.open)-1].Name; name.Local == "faultcode" || name == (xml.Name{Space: soapEnvelope, Local: "Value"}) {
		return w.resolve(text)
	}
	return text
}

// resolve replaces the prefix of a qualified name, such as soap:Server, with its namespace.
func (w *xmlWalker) resolve(name []byte) []byte {
	prefix, local, _ := strings.Cut(strings.TrimSpace(string(name)), ":")
	const maxSearched = 64 // or a tag with thousands of attributes would slow down every lookup below it
	for _, e := range slices.Backward(w.open) {
		for _, a := range e.Attr[:min(len(e.Attr), maxSearched)] {
			if a.Name == (xml.Name{Space: "xmlns", Local: prefix}) {
				return []byte("{" + a.Value + "}" + local)
			}
		}
	}
	return name
}
