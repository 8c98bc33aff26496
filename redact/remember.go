package redact

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/echo"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A certainty says how a value came to be thought personal. Its echoes reach
// into keys, paths and every text of the record, so the weaker the reason, the
// more the value itself must look personal before it is remembered.
type certainty uint8

const (
	guessed certainty = iota // it could be a name, or its field only mentions the kind
	below                    // it lies somewhere below a personal field
	named                    // its own field is personal
)

// remember has the echoes of a personal value replaced too.
func (p *pass) remember(k kind.Kind, text []byte, c certainty) {
	if c == guessed && (k != kind.Name || !isProperName(text)) || c == below && isSymbol(text) {
		return
	}
	if isSymbol(text) && len(text) <= longestName && p.isCommon(text) {
		return // a placeholder, as in "name": "name"
	}
	switch k {
	case kind.IP, kind.File, kind.Opaque: // found by shape, or not text
	case kind.Secret:
		// Whole, less a scheme before it, and less a remark after it. A short one
		// is a setting: theme=Dark.
		first, rest, _ := bytes.Cut(text, []byte(" "))
		for _, secret := range [...][]byte{text, rest, first} {
			if len(secret) >= 8 {
				p.echoes.Add(secret, k, false)
			}
		}
	case kind.Name:
		p.rememberName(text, c)
	case kind.Address:
		for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
			line = bytes.TrimSpace(line)
			p.rememberDistinct(k, line)
			if bytes.Count(line, []byte(" ")) >= 2 && ascii.IsDigit(line[0]) { // 12 Quay, for 12 Quay Street
				p.rememberDistinct(k, line[:bytes.LastIndexByte(line, ' ')])
			}
		}
		fallthrough
	default:
		p.rememberDistinct(k, text)
	}
}

// isSymbol reports whether text is a program's word: off, us_wire, cus_9sX.
func isSymbol(text []byte) bool {
	if text[0] < 'a' || text[0] > 'z' || bytes.IndexByte(text, ' ') >= 0 {
		return false
	}
	return bytes.ContainsAny(text, "_/") || countDigits(text) == 0 && classes(text)&nonASCII == 0
}

func (p *pass) isCommon(text []byte) bool { return p.meaning(text).Role.Has(field.Common) }

// rememberName holds a name whole, and word by word for "Dear Mara". The words
// of a guess are held only as they are spelled, so that a fund called Global
// Growth does not take the segment /growth with it, and only if it is as short
// as most people's names.
func (p *pass) rememberName(name []byte, c certainty) {
	const mostWordsGuessed = 3
	words, anyCommon := 0, false
	echo.Words(name, func(word []byte) {
		words++
		anyCommon = anyCommon || c == guessed && p.isCommon(word)
	})
	if words > 1 {
		p.echoes.Add(name, kind.Name, false)
		if bytes.ContainsAny(name, "_/@") || c == guessed && (anyCommon || words > mostWordsGuessed) {
			return
		}
	}
	echo.Words(name, func(word []byte) {
		n := utf8.RuneCount(word)
		first, _ := utf8.DecodeRune(word)
		// Li, but not the de of de Gaulle, nor an initial.
		if n > 2 && countDigits(word) < n && !isFiller(word) || n == 2 && unicode.IsUpper(first) && !isFiller(word) {
			p.echoes.Add(word, kind.Name, c == guessed || n == 2 || p.isCommon(word))
		}
	})
}

// rememberDistinct holds a value unless it is too slight to be anyone's, as a
// state's two letters and a house's number are.
func (p *pass) rememberDistinct(k kind.Kind, text []byte) {
	if (len(text) > 3 || len(text) == 3 && countDigits(text) == 0) && !isFiller(text) {
		p.echoes.Add(text, k, len(text) == 3)
	}
}

// isFiller reports whether a word found in a personal field says nothing of the
// person: a title, a particle, a label or a placeholder.
func isFiller(word []byte) bool {
	var buffer [8]byte
	if len(word) > len(buffer) {
		return false
	}
	for i, b := range word {
		buffer[i] = b | 0x20
	}
	switch string(buffer[:len(word)]) {
	case "mr", "mrs", "ms", "dr", "jr", "sr", "van", "von", "der", "den", "del", "the", "and", "my",
		"home", "work", "mobile", "other", "primary", "none", "null", "unknown", "true", "false", "n/a":
		return true
	}
	return false
}
