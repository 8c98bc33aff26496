package redact

import (
	"bytes"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/redact/internal/ascii"
)

// A codec is the way a format escapes a value. Values are decoded before they are
// classified and hashed, so that \u0040, %40 and &#64; all equal @.
type codec uint8

const (
	verbatim   codec = iota
	plainJSON        // the contents of a JSON string with no escapes
	jsonString       // the contents of a JSON string with escapes
	jsonNumber       // becomes a string if it is replaced
	pathPart
	queryPart
	markupText
)

func (c codec) isPercentEncoded() bool { return c == pathPart || c == queryPart }

// hasEscapes reports whether decoding may change raw.
func (c codec) hasEscapes(raw []byte) bool {
	switch c {
	case jsonString:
		return true
	case pathPart:
		return bytes.IndexByte(raw, '%') >= 0
	case queryPart:
		return bytes.ContainsAny(raw, "%+")
	case markupText:
		return bytes.IndexByte(raw, '&') >= 0
	}
	return false
}

func (c codec) decode(dst, raw []byte) []byte {
	switch c {
	case jsonString:
		return unescapeJSON(dst, raw)
	case markupText:
		return append(dst, html.UnescapeString(string(raw))...)
	}
	// net/url rejects the whole value for one stray %, which servers accept.
	for i := 0; i < len(raw); i++ {
		b := raw[i]
		if b == '+' && c == queryPart {
			b = ' '
		} else if b == '%' && i+2 < len(raw) && ascii.IsHex(raw[i+1]) && ascii.IsHex(raw[i+2]) {
			b = byte(hexValue(raw[i+1 : i+3]))
			i += 2
		}
		dst = append(dst, b)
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

// encode appends text to dst, escaped. The text must be valid UTF-8. The characters of a
// token are never escaped.
func (c codec) encode(dst, text []byte) []byte {
	switch c {
	case jsonNumber:
		return append(append(append(dst, '"'), text...), '"')
	case plainJSON, jsonString:
		return escapeJSON(dst, text)
	case markupText:
		return append(dst, html.EscapeString(string(text))...)
	case pathPart:
		return escapePercent(dst, text, "-._~[]:@!$'()*,;=+&")
	case queryPart:
		return escapePercent(dst, text, "-._~[]:@!$'()*,/")
	}
	return append(dst, text...)
}

func escapeJSON(dst, text []byte) []byte {
	for {
		i, _ := skipPlain(text, 0)
		dst = append(dst, text[:i]...)
		if i == len(text) {
			return dst
		}
		if j := strings.IndexByte("\"\\\n\r\t", text[i]); j >= 0 {
			dst = append(dst, '\\', `"\nrt`[j])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
		text = text[i+1:]
	}
}

func escapePercent(dst, text []byte, safe string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range text {
		if ascii.IsLetter(b) || ascii.IsDigit(b) || strings.IndexByte(safe, b) >= 0 {
			dst = append(dst, b)
		} else {
			dst = append(dst, '%', digits[b>>4], digits[b&0xf])
		}
	}
	return dst
}
