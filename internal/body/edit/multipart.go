package edit

import (
	"bytes"
	"mime"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/body"
)

// A part is where the values of its headers and its content stand. mime/multipart does not say that.
type part struct {
	disposition, contentType, encoding, length body.Span
	content                                    body.Span
}

// editParts shows each field of a multipart body as a member. Files are left out.
func (e *editor) editParts(contentType string) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	delimiter := []byte("--" + parameters["boundary"])
	if parameters["boundary"] == "" || !e.eachPart(delimiter, func(part) {}) {
		return
	}
	counts := map[string]int{} // at most one for each part
	e.eachPart(delimiter, func(p part) {
		name, isField := e.fieldName(p)
		if !isField {
			return
		}
		contentType, content := string(e.bytesOf(p.contentType)), e.bytesOf(p.content)
		text, ok := body.ToUTF8(contentType, content)
		if !ok {
			return
		}
		e.Open(Step{Name: name, Index: counts[name]})
		counts[name]++
		field := editor{Visitor: e.Visitor, names: e.names, text: text}
		field.editField(contentType)
		e.Close()

		edited := field.resultIn(contentType, content)
		if edited == nil || bytes.Count(edited, delimiter) > bytes.Count(content, delimiter) {
			return
		}
		if p.length.End > 0 {
			e.replace(p.length.Start, p.length.End, strconv.AppendInt(nil, int64(len(edited)), 10))
		}
		e.replace(p.content.Start, p.content.End, edited)
	})
}

// editField shows a field's text, or its tree if that is JSON.
func (e *editor) editField(contentType string) {
	start := e.skipSpace(0)
	mayBeJSON := start < len(e.text) && (e.text[start] == '{' || e.text[start] == '[') || strings.Contains(contentType, "json")
	if mayBeJSON && body.JSON.Walk(e.text, dryRun{}) == nil {
		e.editJSON(0)
	} else if text, ok := e.show(e.text, Untyped); ok && isText(text) {
		e.replace(0, len(e.text), []byte(text))
	}
}

// fieldName returns the name of a part, and false if it is a file or is encoded.
func (e *editor) fieldName(p part) (name string, isField bool) {
	switch strings.ToLower(string(e.bytesOf(p.encoding))) {
	case "", "7bit", "8bit", "binary":
	default:
		return "", false
	}
	disposition := string(e.bytesOf(p.disposition))
	_, parameters, err := mime.ParseMediaType(disposition)
	_, isFile := parameters["filename"]
	return parameters["name"], (err == nil || disposition == "") && !isFile && body.IsTextual(string(e.bytesOf(p.contentType)))
}

func (e *editor) bytesOf(s body.Span) []byte { return e.text[s.Start:s.End] }

// eachPart calls each for the parts in turn, and reports whether the body is whole.
func (e *editor) eachPart(delimiter []byte, each func(part)) bool {
	_, next, isLast := e.findDelimiter(delimiter, 0)
	for next >= 0 && !isLast {
		start := next
		var end int
		end, next, isLast = e.findDelimiter(delimiter, start)
		if next >= 0 {
			each(e.partAt(start, end))
		}
	}
	return next >= 0
}

// findDelimiter finds the first line from text[from] on that delimits parts. The part before it ends
// at end, and the one after it starts at next, which is negative if there is no such line.
func (e *editor) findDelimiter(delimiter []byte, from int) (end, next int, isLast bool) {
	for i := from; ; {
		found := bytes.Index(e.text[i:], delimiter)
		if found < 0 {
			return 0, -1, false
		}
		start := i + found
		i = start + len(delimiter)
		if start > 0 && e.text[start-1] != '\n' {
			continue
		}
		rest, _, more := bytes.Cut(e.text[i:], []byte("\n"))
		padding, isLast := bytes.CutPrefix(rest, []byte("--"))
		if isBlank(padding) && (isLast || more) {
			before := bytes.TrimSuffix(bytes.TrimSuffix(e.text[from:start], []byte("\n")), []byte("\r"))
			return from + len(before), i + len(rest) + 1, isLast
		}
	}
}

func (e *editor) partAt(start, end int) (p part) {
	at := start
	for line := range bytes.Lines(e.text[start:end]) {
		at += len(line)
		if isBlank(line) {
			break
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		span := e.trimRight(e.trimLeft(body.Span{Start: at - len(value), End: at}))
		switch name := view(name); {
		case strings.EqualFold(name, "Content-Disposition"):
			p.disposition = span
		case strings.EqualFold(name, "Content-Type"):
			p.contentType = span
		case strings.EqualFold(name, "Content-Transfer-Encoding"):
			p.encoding = span
		case strings.EqualFold(name, "Content-Length"):
			p.length = span
		}
	}
	p.content = body.Span{Start: at, End: end}
	return p
}
