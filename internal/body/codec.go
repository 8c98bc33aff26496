package body

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// A Codec is the way a format escapes a value. Values are decoded before they are redacted or
// compared, so that \u0040, %40 and &#64; all equal @.
type Codec uint8

// The codecs. Up to PlainJSON, a value is its own text.
const (
	Verbatim   Codec = iota
	PlainJSON        // the contents of a JSON string with no escapes
	JSONString       // the contents of a JSON string with escapes
	JSONNumber       // becomes a string if it is replaced
	RawJSON          // a whole JSON value
	PathPart
	QueryPart
	Entities     // text in XML or HTML
	Flowed       // Entities, where a run of white space is one space
	Pieces       // Entities, with comments and CDATA sections among them
	FlowedPieces // the same of Flowed
	TagName      // the name of an element or attribute, in which a token is spelled _kind_digits_
	QuotedCell   // the contents of a CSV cell in quotes
	Cut          // what is left of a tag that never ends
)

// IsPercentEncoded reports whether c is that of a URL or a form.
func (c Codec) IsPercentEncoded() bool { return c == PathPart || c == QueryPart }

// HasEscapes reports whether decoding may change raw.
func (c Codec) HasEscapes(raw []byte) bool {
	switch c {
	case JSONString, Pieces, FlowedPieces:
		return true
	case PathPart:
		return bytes.IndexByte(raw, '%') >= 0
	case QueryPart:
		return bytes.ContainsAny(raw, "%+")
	case Entities:
		return bytes.ContainsAny(raw, "&\r")
	case Flowed:
		return bytes.ContainsAny(raw, "&\t\r\n") || bytes.Contains(raw, []byte("  "))
	case QuotedCell:
		return bytes.ContainsAny(raw, "\"\r")
	}
	return false
}

// Decode appends the text of raw, which has escapes, to dst.
func (c Codec) Decode(dst, raw []byte) []byte {
	switch c {
	case JSONString:
		return unescapeJSON(dst, raw)
	case Entities:
		if bytes.IndexByte(raw, '=') >= 0 {
			raw = queryField.ReplaceAll(raw, []byte("&amp;$1"))
		}
		return append(dst, html.UnescapeString(strings.ReplaceAll(string(raw), "\r\n", "\n"))...)
	case Flowed:
		text := Entities.Decode(dst, raw)
		return appendCollapsed(text[:len(dst)], text[len(dst):])
	case Pieces:
		return appendPieces(dst, raw)
	case FlowedPieces:
		text := appendPieces(dst, raw)
		return appendCollapsed(text[:len(dst)], text[len(dst):])
	case QuotedCell:
		return append(dst, cellEscapes.Replace(string(raw))...)
	}
	// net/url rejects the whole value for one stray %, which servers accept.
	for i := 0; i < len(raw); i++ {
		b := raw[i]
		if b == '+' && c == QueryPart {
			b = ' '
		} else if b == '%' && i+2 < len(raw) && skipOver(raw[:i+3], i+1, "0123456789abcdefABCDEF") == i+3 {
			b = byte(hexValue(raw[i+1 : i+3]))
			i += 2
		}
		dst = append(dst, b)
	}
	return dst
}

// markup matches a CDATA section, a comment, or any other tag that may stand within a text.
var markup = regexp.MustCompile(`(?s)<!\[CDATA\[(.*?)(?:\]\]>|$)|<!--.*?(?:-->|$)|<[/!?][^>]*>?`)

func appendPieces(dst, raw []byte) []byte {
	for {
		match := markup.FindSubmatchIndex(raw)
		if match == nil {
			return Entities.Decode(dst, raw)
		}
		dst = Entities.Decode(dst, raw[:match[0]])
		if match[2] >= 0 {
			dst = append(dst, raw[match[2]:match[3]]...)
		}
		raw = raw[match[1]:]
	}
}

// queryField matches what is no entity, although it starts like one: ?a=1&copy=2.
var queryField = regexp.MustCompile(`&(\w+=)`)

var (
	cellEscapes = strings.NewReplacer(`""`, `"`, "\r\n", "\n")
	tokenInTag  = strings.NewReplacer("[", "_", ":", "_", "]", "_")
)

// appendCollapsed appends the words of text to dst, with one space between them. text may lie
// right after dst in the same array.
func appendCollapsed(dst, text []byte) []byte {
	for i := skipOver(text, 0, space); i < len(text); {
		end := skipUntil(text, i, space)
		dst = append(dst, text[i:end]...)
		i = skipOver(text, end, space)
		if i < len(text) {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// unescapeJSON appends the decoded contents of a valid JSON string to dst. An unpaired
// surrogate becomes invalid UTF-8. A library would replace it with U+FFFD, and so make two
// different strings equal.
func unescapeJSON(dst, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return append(dst, raw...)
		}
		dst = append(dst, raw[:i]...)
		raw = raw[i+1:]
		if raw[0] != 'u' {
			dst = append(dst, "\"\\/\b\f\n\r\t"[strings.IndexByte(jsonscan.Escapes, raw[0])])
			raw = raw[1:]
			continue
		}
		r := hexValue(raw[1:5])
		raw = raw[5:]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(raw, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexValue(raw[2:6])); pair != utf8.RuneError {
				r = pair
				raw = raw[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
}

func hexValue(digits []byte) rune {
	var r rune
	for _, b := range digits {
		r = r<<4 | rune(b&0xf+9*(b>>6))
	}
	return r
}

// Encode appends text to dst, escaped. The text must be valid UTF-8. The characters of a
// token are never escaped, except in a TagName.
func (c Codec) Encode(dst, text []byte) []byte {
	switch c {
	case JSONNumber:
		return append(append(append(dst, '"'), text...), '"')
	case PlainJSON, JSONString:
		return jsonscan.AppendEscaped(dst, text)
	case Entities, Flowed, Pieces, FlowedPieces:
		return append(dst, html.EscapeString(string(text))...)
	case TagName:
		return append(dst, tokenInTag.Replace(string(text))...)
	case PathPart:
		return escapePercent(dst, text, "-._~[]:@!$'()*,;=+&")
	case QueryPart:
		return escapePercent(dst, text, "-._~[]:@!$'()*,/")
	case QuotedCell:
		return append(dst, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
	}
	return append(dst, text...)
}

func escapePercent(dst, text []byte, safe string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range text {
		if 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || strings.IndexByte(safe, b) >= 0 {
			dst = append(dst, b)
		} else {
			dst = append(dst, '%', digits[b>>4], digits[b&0xf])
		}
	}
	return dst
}
