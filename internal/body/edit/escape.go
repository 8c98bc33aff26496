package edit

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
)

// replaceValue replaces a form's value, a cell or a line.
func (t *treeEditor) replaceValue(s body.Span, text string) {
	raw := []byte(text)
	switch {
	case s.Codec == body.QueryPart:
		raw = []byte(url.QueryEscape(text))
	case !isText(text):
		return
	case s.Codec == body.QuotedCell:
		raw = body.QuotedCell.Encode(nil, raw)
	case t.format.Shape == body.Rows:
		if text == "" || strings.ContainsAny(text, "\"\r\n"+separators[t.format]) { // a blank line is no row
			raw = append(body.QuotedCell.Encode([]byte{'"'}, raw), '"')
		}
	case strings.ContainsAny(text, "\r\n"), t.format == body.LooseXML && !keepsSyntax(view(t.text[s.Start:s.End]), text):
		return
	}
	t.replace(s.Start, s.End, raw)
}

var separators = map[*body.Format]string{body.CSV: ",", body.SemicolonCSV: ";", body.TSV: "\t"}

func (t *treeEditor) replaceAttribute(s body.Span, text string) {
	if !isMarkupText(text) {
		return
	}
	raw := t.escapeMarkup(s, text, "\t\r\n")
	quote := t.text[s.Start-1]
	if quote != '"' && quote != '\'' && (text == "" || strings.ContainsAny(text, " \f=`") || strings.HasSuffix(text, "/")) {
		raw = slices.Concat([]byte{'"'}, raw, []byte{'"'})
	}
	t.replace(s.Start, s.End, raw)
}

// replaceText replaces the text of an element, and reports whether it could.
func (t *treeEditor) replaceText(s body.Span, text string) bool {
	switch {
	case s.Codec == body.Cut || !isMarkupText(text):
		return false
	case s.Codec != body.Verbatim:
		t.replace(s.Start, s.End, t.escapeMarkup(s, text, "\r"))
	case strings.Contains(text, "\r"), t.format == body.HTML && strings.Contains(text, ">"): // a browser may end CDATA there
		return false
	default:
		t.replace(s.Start, s.End, []byte(strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>")))
	}
	return true
}

// escapeMarkup escapes text for s, and also the white space that a parser would change there. Where
// s is ASCII it stays so, since the body's charset may lack a character.
func (t *treeEditor) escapeMarkup(s body.Span, text, changed string) []byte {
	const lastControl = 0x9f // HTML reads a reference up to this as windows-1252
	wasASCII := isASCII(view(t.text[s.Start:s.End]))
	raw := make([]byte, 0, len(text))
	for _, r := range html.EscapeString(text) {
		if wasASCII && r > lastControl || strings.ContainsRune(changed, r) {
			raw = fmt.Appendf(raw, "&#%d;", r)
		} else {
			raw = utf8.AppendRune(raw, r)
		}
	}
	return raw
}

// syntax matches what may start or end a string, a comment, a tag or a line in a script or in
// broken XML. Nothing says how those would be escaped in the middle of a line.
var syntax = regexp.MustCompile("(?i)</?(?:script|style)|<!--|-->|/\\*|\\*/|[\"'`\\\\<>&\r\n\u2028\u2029]")

// keepsSyntax reports whether text can stand for a line of code.
func keepsSyntax(line, text string) bool {
	return isText(text) && slices.Equal(syntax.FindAllString(line, -1), syntax.FindAllString(text, -1))
}

// isText reports whether a body that holds text would still be read as text.
func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune(space+"\f\x1b", r) })
}

func isMarkupText(text string) bool {
	return isText(text) && !strings.ContainsAny(text, "\f\x1b\ufffe\uffff")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
