package redact

import (
	"bytes"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/darkfork/darkfork/redact/internal/kind"
)

var byteOrderMark = []byte("\ufeff")

// readBody parses a body. The document is nil unless the form is JSON or Text.
func (st *redactState) readBody(m *Message) (*document, Form) {
	if len(m.Body) == 0 {
		return nil, Empty
	}
	if m.Opaque {
		return nil, Digest
	}
	d := st.openDocument(bytes.TrimPrefix(m.Body, byteOrderMark))
	if utf8.Valid(d.source) {
		if st.base != nil && st.scanAgainstBase(d, st.base) {
			st.base.isBase = true
			return d, JSON
		}
		if form := st.scanJSON(d); form != Text {
			if form == JSON && st.counts == nil { // incremental redaction would not count the tokens that it copies
				st.base = d
			}
			return d, form
		}
	}

	// A Content-Type that does not parse is treated as missing.
	contentType := m.Header.Get("Content-Type")
	media, parameters, _ := mime.ParseMediaType(contentType)
	if strings.HasPrefix(media, "multipart/") {
		if !st.scanMultipart(d, m.Body, parameters["boundary"]) {
			return nil, Digest
		}
		return d, Text
	}
	text, ok := decodeText(m.Body, media, parameters["charset"])
	if !ok {
		return nil, Digest
	}
	d.source = text
	if !bytes.Equal(text, m.Body) {
		if form := st.scanJSON(d); form != Text {
			return d, form
		}
	}
	switch vc := st.rootContext(); {
	case !isTextual(media):
		return nil, Digest
	case media == "text/html":
		st.scanMarkup(d, 0, len(text), vc, true)
	case strings.HasSuffix(media, "xml"):
		st.scanMarkup(d, 0, len(text), vc, media == "application/xhtml+xml")
	case media == "application/x-www-form-urlencoded" && isEncodedForm(text):
		st.scanForm(d, 0, len(text), vc, "")
	default:
		st.scanAny(d, 0, len(text), vc)
	}
	if len(d.slots) == 1 && d.slots[0].kind == kind.Opaque && d.slots[0].start == skipSpace(text, 0) {
		return nil, Digest
	}
	return d, Text
}

// scanJSON adds the slots of d if all of it is valid JSON. Otherwise it leaves d without
// slots, and returns Digest if the JSON is nested too deeply, or else Text.
func (st *redactState) scanJSON(d *document) Form {
	s := jsonScanner{redactState: st, d: d, source: d.source}
	if s.value(st.rootContext()) && s.peek() == 0 && s.i == len(d.source) {
		d.isJSON = true
		return JSON
	}
	d.slots = d.slots[:0]
	if s.tooDeep {
		return Digest
	}
	return Text
}

// isEncodedForm reports whether text really is a URL-encoded form. Many clients send that
// Content-Type by default, even with XML, truncated JSON or plain text.
func isEncodedForm(text []byte) bool {
	equals := bytes.IndexByte(text, '=')
	return equals >= 0 && !bytes.ContainsAny(text[:equals], space+`{<"`)
}

// isTextual reports whether a body of this media type can be read as text. A PDF or a
// protobuf can be valid UTF-8 and still encode values in ways that no finder sees.
func isTextual(media string) bool {
	if media == "" || strings.HasPrefix(media, "text/") {
		return true
	}
	for _, format := range [...]string{"json", "xml", "yaml", "javascript", "graphql", "urlencoded", "jwt"} {
		if strings.HasSuffix(media, format) {
			return true
		}
	}
	return false
}

var xmlEncoding = regexp.MustCompile(`^<\?xml[^>]{0,64}\sencoding=["']([\w.-]+)`)

// decodeText converts body to UTF-8 from the charset that the body or its header declares.
// It reports whether the body is valid text in that charset.
func decodeText(body []byte, media, label string) (text []byte, ok bool) {
	if match := xmlEncoding.FindSubmatch(body); label == "" && match != nil {
		label = string(match[1])
	}
	encoding, name, declared := charset.DetermineEncoding(body, "text/plain; charset="+label)
	text = body
	// With no declared charset, only HTML is converted: from the charset of its meta tag,
	// or from the browsers' default.
	if name != "utf-8" && (declared || media == "text/html" && !utf8.Valid(body)) {
		var err error
		// A replacement character would make two different bodies equal.
		if text, err = encoding.NewDecoder().Bytes(body); err != nil || bytes.ContainsRune(text, utf8.RuneError) {
			return nil, false
		}
	}
	return bytes.TrimPrefix(text, byteOrderMark), utf8.Valid(text) && classOfText(text)&control == 0
}
