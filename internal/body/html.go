package body

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// HTML is elements, attributes and text, with the tags that a page may leave out put back.
var HTML = &Format{
	Name: "html", Shape: Page, Layout: true,
	accepts: func(media string, text []byte) bool {
		return media == "text/html" || media == "application/xhtml+xml" || !strings.HasSuffix(media, "xml") && sniffsAsHTML(text)
	},
	walk: func(text []byte, v Visitor) error { return walkTags(text, &tagStack{Visitor: v, html: true}) },
}

// LooseXML is XML that is not well-formed. Its walk tells the redactor the names of values as far
// as it can, but it is compared by its lines.
var LooseXML = &Format{
	Name: "ill-formed xml", Shape: Lines,
	accepts: func(media string, text []byte) bool { return strings.HasSuffix(media, "xml") || startsWithTag(text) },
	walk:    func(text []byte, v Visitor) error { return walkTags(text, &tagStack{Visitor: v}) },
}

// Markup returns the format that reads the tags with which a value starts, or nil if it has none.
func Markup(text []byte) *Format {
	switch {
	case !startsWithTag(text):
		return nil
	case sniffsAsHTML(text):
		return HTML
	}
	return LooseXML
}

// startsWithTag is false of <a@b.example> and <https://…>.
func startsWithTag(text []byte) bool {
	text = text[skipOver(text, 0, space):]
	if len(text) < 3 || text[0] != '<' {
		return false
	}
	if text[1] == '?' || text[1] == '!' {
		return true
	}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	i := skipOver(text, 1, letters+"0123456789_-.:")
	return skipOver(text, 1, letters) > 1 && i < len(text) && text[i-1] != ':' && strings.IndexByte(space+"/>", text[i]) >= 0
}

func sniffsAsHTML(text []byte) bool {
	return strings.HasPrefix(http.DetectContentType(text), "text/html")
}

// walkTags uses the HTML tokenizer, which takes any text. html.Parse would not say where a value
// stands, and would hold the whole page in memory.
func walkTags(text []byte, s *tagStack) error {
	tokens := html.NewTokenizer(bytes.NewReader(text))
	tokens.AllowCDATA(true)
	var n Node
	for end := 0; end < len(text) && s.err == nil; {
		token := tokens.Next()
		start := end
		end += len(tokens.Raw())
		switch token {
		case html.ErrorToken: // the text ends inside a tag
			end = len(text)
			s.text(valueAt(text, start, end, Cut), false)
		case html.TextToken:
			s.text(s.textValue(text, start, end), bytes.HasPrefix(text[start:end], cdataStart))
		case html.StartTagToken, html.SelfClosingTagToken:
			if err := readTag(&n, text, start, end); err != nil {
				return err
			}
			s.start(&n, token == html.SelfClosingTagToken, text[end:])
			if a := s.top().atom; a != atom.Script && a != atom.Style && a != atom.Textarea && a != atom.Title {
				tokens.NextIsNotRawText()
			}
		case html.EndTagToken:
			inner := innerSpan(text, start, end)
			s.end(text[inner.Start:skipUntil(text[:inner.End], inner.Start, space+"/")], inner)
		default:
			s.Aside(asideSpan(text, start, end), false)
		}
	}
	s.closeFrom(0)
	return s.err
}

// textValue returns the text at text[start:end], as the open element escapes it.
func (s *tagStack) textValue(text []byte, start, end int) Value {
	switch top := s.top(); {
	case top.atom == atom.Script || top.atom == atom.Style:
		return valueAt(text, start, end, Verbatim)
	case top.spacing == CollapseSpace:
		v := textValue(text, start, end)
		if v.Codec == Entities {
			v.Codec = Flowed
		}
		return v
	}
	return textValue(text, start, end)
}

// normalize gives an HTML element's names and attributes one spelling, and returns its atom. The
// names that HTML itself defines are no data, so they lose their spans.
func normalize(n *Node) atom.Atom {
	n.Name = lower(n.Name)
	for i := range n.Attrs {
		a := &n.Attrs[i]
		a.Name = lower(a.Name)
		name := atom.Lookup(a.Name)
		if name != 0 {
			a.Key = Span{}
		}
		switch name {
		case atom.Class:
			a.Text = appendCollapsed(nil, a.Text)
		case atom.Checked, atom.Selected, atom.Disabled, atom.Readonly, atom.Required, atom.Multiple, atom.Autofocus, atom.Async, atom.Defer,
			atom.Hidden, atom.Open, atom.Novalidate:
			if bytes.EqualFold(a.Text, a.Name) { // checked="checked"
				a.Text = nil
			}
		}
	}
	a := atom.Lookup(n.Name)
	if a != 0 {
		n.Key = Span{}
	}
	return a
}

func lower(name []byte) []byte {
	if bytes.ContainsFunc(name, func(r rune) bool { return 'A' <= r && r <= 'Z' }) {
		return bytes.ToLower(name)
	}
	return name
}
