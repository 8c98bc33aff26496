package delta

import (
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	textName        = "#text" // the member that holds an element's text, if it also has attributes or children
	attributePrefix = "@"

	schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"
	soapEnvelope   = "http://www.w3.org/2003/05/soap-envelope"
)

// isGenericName reports whether a name says nothing about its value. That is true of an
// element's text, and of the elements that serializers wrap around each value of a list, as
// in <accountIds><long>.
func isGenericName(name string) bool {
	return name == textName || name == "long" || name == "int" || name == "string" || name == "item"
}

// Markup is the Format of XML and forms, after ReadXML or ReadForm has converted them to
// JSON. Neither says whether a name may repeat, so every member except an attribute is
// treated as an implicit array. Paths and rules may leave out its index.
type Markup struct{}

// Children implements Format.
func (Markup) Children(nodes []Node, parent *Node) []Node {
	from := len(nodes)
	if parent.Implicit && parent.Raw[0] != '[' {
		lone := JSON{}.Root(parent.Raw)
		lone.Offset = parent.Offset
		nodes = append(nodes, lone)
	} else {
		nodes = JSON{}.Children(nodes, parent)
	}
	for i := from; i < len(nodes); i++ {
		n := &nodes[i]
		n.Untyped = true
		if !parent.Implicit && !strings.HasPrefix(n.Name, attributePrefix) {
			n.Type, n.Implicit, n.Text = Array, true, n.Raw
		}
	}
	return nodes
}

// unwrap returns the element of an implicit array that has only one, and otherwise n.
func (w *Walker) unwrap(n *Node) *Node {
	if n.Implicit && n.Raw[0] != '[' {
		return &w.format.Children(nil, n)[0]
	}
	return n
}

// An element is an XML element, a form's field, or the root of a document or form.
type element struct {
	name     string
	text     []byte // the text after the last child
	children []*element
	null     bool
	literal  bool // xsi:type declares it a string
}

func (e *element) add(name, text string) *element {
	child := &element{name: name, text: []byte(text)}
	e.children = append(e.children, child)
	return child
}

// closeText moves the pending text into a child named #text, unless it is only white space.
func (e *element) closeText() {
	if strings.TrimSpace(string(e.text)) != "" {
		e.add(textName, string(e.text)).literal = e.literal
	}
	e.text = nil
}

// An exponent needs a fraction, or a hex id such as 1234e56 would be a quantity.
var numberSyntax = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+(?:[eE][+-]?\d+)?)?$`)

func (e *element) appendJSON(b []byte) []byte {
	if len(e.children) == 0 {
		switch trimmed := strings.TrimSpace(string(e.text)); {
		case e.null && trimmed == "":
			return append(b, "null"...)
		case !e.literal && numberSyntax.MatchString(trimmed):
			return append(b, trimmed...)
		case trimmed == "" && slices.Contains(e.text, '\n'):
			e.text = nil
		}
		return gjson.AppendJSONString(b, string(e.text))
	}
	e.closeText()
	named := make(map[string][]*element, len(e.children))
	for _, child := range e.children {
		named[child.name] = append(named[child.name], child)
	}
	separator := byte('{')
	for _, child := range e.children {
		group := named[child.name]
		if group[0] != child {
			continue
		}
		b = append(gjson.AppendJSONString(append(b, separator), child.name), ':')
		separator = ','
		if len(group) == 1 {
			b = child.appendJSON(b)
			continue
		}
		for i, member := range group {
			b = member.appendJSON(append(b, "[,"[min(i, 1)]))
		}
		b = append(b, ']')
	}
	return append(b, '}')
}

func (e *element) root() Node {
	if len(e.children) == 0 {
		return JSON{}.Root("{}")
	}
	return JSON{}.Root(string(e.appendJSON(nil)))
}

// ReadForm parses a URL-encoded form and returns its root. It reports whether it could.
func ReadForm(text string) (Node, bool) {
	var form element
	for field := range strings.SplitSeq(text, "&") {
		rawName, rawValue, _ := strings.Cut(field, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		// JSON would replace all invalid UTF-8 with U+FFFD, and so hide differences.
		if nameErr != nil || valueErr != nil || strings.ToValidUTF8(name+value, "") != name+value {
			return Node{}, false
		}
		if field != "" {
			form.add(name, value)
		}
	}
	return form.root(), true
}

// An openElement is an element whose end tag has not been read, with its namespace and the
// attributes that may declare prefixes.
type openElement struct {
	*element
	space    string
	declared []xml.Attr
}

// ReadXML parses an XML document, and reports whether it is well-formed. It returns an
// object whose only member is the root element.
func ReadXML(text string) (Node, bool) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	// A body is stored as UTF-8, whatever it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	open := []openElement{{element: new(element)}}
	for {
		token, err := decoder.Token()
		// Each element is two levels of the walk.
		if err != nil || 2*len(open) > payload.MaxDepth {
			document := open[0]
			document.closeText()
			return document.root(), errors.Is(err, io.EOF) && len(document.children) == 1 && document.children[0].name != textName
		}
		switch inside := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			inside.closeText()
			open = pushElement(open, token)
		case xml.CharData:
			inside.text = append(inside.text, token...)
		case xml.EndElement:
			if inside.name == "faultcode" || inside.name == "Value" && inside.space == soapEnvelope {
				inside.text = []byte(resolve(open, string(inside.text)))
			}
			open = open[:len(open)-1]
		}
	}
}

// pushElement adds the element that start opens to the stack. It drops namespace prefixes,
// which have no meaning. Where the namespace changes, it adds that as a leaf.
func pushElement(open []openElement, start xml.StartElement) []openElement {
	parent := open[len(open)-1]
	e := openElement{parent.add(start.Name.Local, ""), start.Name.Space, start.Attr}
	open = append(open, e)
	if e.space != parent.space {
		e.add(attributePrefix+"xmlns", e.space)
	}
	for _, a := range start.Attr {
		switch {
		case a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}:
		case a.Name == xml.Name{Space: schemaInstance, Local: "nil"}:
			e.null = a.Value == "true" || a.Value == "1"
		case a.Name == xml.Name{Space: schemaInstance, Local: "type"}:
			declared := resolve(open, a.Value)
			e.add(attributePrefix+"xsi:type", declared)
			e.literal = strings.HasSuffix(declared, "}string")
		default:
			e.add(attributePrefix+a.Name.Local, a.Value)
			if a.Name.Space != "" {
				e.add(attributePrefix+"xmlns:"+a.Name.Local, a.Name.Space)
			}
		}
	}
	if e.null && len(e.children) > 0 {
		e.add(attributePrefix+"xsi:nil", "true")
	}
	return open
}

// resolve replaces the prefix of a qualified name, such as soap:Server, with its namespace.
func resolve(open []openElement, name string) string {
	prefix, local, _ := strings.Cut(strings.TrimSpace(name), ":")
	for _, e := range slices.Backward(open) {
		// The limit keeps a tag with thousands of attributes from slowing down every lookup
		// below it.
		for _, a := range e.declared[:min(len(e.declared), 64)] {
			if a.Name == (xml.Name{Space: "xmlns", Local: prefix}) {
				return "{" + a.Value + "}" + local
			}
		}
	}
	return name
}
