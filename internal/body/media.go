package body

import (
	"bytes"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

var byteOrderMark = []byte("\ufeff")

// mediaType returns a Content-Type in lower case, without its parameters.
func mediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// IsTextual reports whether a body of this type can be read as text. A PDF can be valid UTF-8,
// and still encode values in ways that the redactor does not see.
func IsTextual(contentType string) bool {
	media := mediaType(contentType)
	endings := []string{"json", "xml", "csv", "yaml", "javascript", "graphql", "urlencoded", "jwt"}
	return !strings.Contains(media, "/") || strings.HasPrefix(media, "text/") || isJSONLinesType(media) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(media, ending) })
}

var xmlEncoding = regexp.MustCompile(`^<\?xml[^>]{0,64}\sencoding=["']([\w.-]+)`)

// ToUTF8 converts data from the charset that it or contentType declares. It reports whether data
// is valid text in that charset.
func ToUTF8(contentType string, data []byte) (text []byte, ok bool) {
	text = data
	if e, _ := charsetOf(contentType, data); e != nil {
		var err error
		// A replacement character would make two different bodies equal.
		if text, err = e.NewDecoder().Bytes(data); err != nil || bytes.ContainsRune(text, utf8.RuneError) {
			return nil, false
		}
	}
	return bytes.TrimPrefix(text, byteOrderMark), utf8.Valid(text) && !slices.ContainsFunc(text, isBinary)
}

// FromUTF8 returns edited in the charset of data, and with its byte order mark. text is data as it
// was decoded. It returns nil if the charset cannot hold edited, or if other bytes would change.
func FromUTF8(contentType string, data, text, edited []byte) []byte {
	if e, name := charsetOf(contentType, data); e != nil && (isASCII(text) || !bytes.HasSuffix(data, text)) {
		e, err := htmlindex.Get(name) // package charset's own encoder writes entities for what it lacks
		if err != nil {
			return nil
		}
		if text, err = e.NewEncoder().Bytes(text); err != nil {
			return nil
		}
		if edited, err = e.NewEncoder().Bytes(edited); err != nil {
			return nil
		}
	}
	switch mark, ok := bytes.CutSuffix(data, text); {
	case !ok:
		return nil
	case len(mark) > 0:
		return slices.Concat(mark, edited)
	}
	return edited
}

// charsetOf returns the charset from which data is converted, or nil if it is read as UTF-8.
func charsetOf(contentType string, data []byte) (e encoding.Encoding, name string) {
	media, parameters, _ := mime.ParseMediaType(contentType) // what does not parse names no charset
	label := parameters["charset"]
	if match := xmlEncoding.FindSubmatch(data); label == "" && match != nil {
		label = string(match[1])
	}
	e, name, declared := charset.DetermineEncoding(data, "text/plain; charset="+label)
	// With no declared charset, only HTML is converted: from the charset of its meta tag,
	// or from the browsers' default.
	if name != "utf-8" && (declared || media == "text/html" && !utf8.Valid(data)) {
		return e, name
	}
	return nil, ""
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

// isBinary reports whether b is a control character that text does not hold.
func isBinary(b byte) bool {
	return b < ' ' && b != '\t' && b != '\n' && b != '\r' && b != '\f' && b != 0x1b
}
