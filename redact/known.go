package redact

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/redact/internal/valueset"
)

// A confidence is the reason why a value was classified as personal. A known value is
// replaced in the keys, paths and texts of the whole record. So the weaker the reason, the
// more personal the value itself must look to become a known value.
type confidence uint8

const (
	byGuess    confidence = iota // it could be a name, or its field only mentions the kind
	byAncestor                   // it is somewhere below a personal field
	byOwnField                   // its own field, parent, label or siblings say that it is personal
)

// minSecretLen is the least of a secret that is searched for. A shorter one is only a setting, as in
// theme=Dark.
const minSecretLen = 8

// addKnownValue records a personal value, so that its other occurrences in the record are
// replaced too.
func (st *redactState) addKnownValue(k kind.Kind, text []byte, c confidence) {
	if c == byGuess && (k != kind.Name || !isProperName(text)) || c == byAncestor && looksLikeIdentifier(text) {
		return
	}
	if looksLikeIdentifier(text) && len(text) <= maxNameLen && st.inVocabulary(text) || isHeading(k, text) {
		return // a placeholder, as in "name": "name"
	}
	if len(text) > 3 && (k != kind.Secret || len(text) >= minSecretLen) {
		st.shareKind(k, domainText, text)
	}
	switch k {
	case kind.IP, kind.File, kind.Opaque: // found by shape, or not text
	case kind.Secret:
		// Add the whole value, the value without a leading scheme, and the value without a
		// trailing comment.
		first, rest, _ := bytes.Cut(text, []byte(" "))
		for _, secret := range [...][]byte{text, rest, first} {
			if len(secret) >= minSecretLen {
				st.knownValues.Add(secret, k, false)
			}
		}
	case kind.Name:
		st.addKnownName(text, c)
	case kind.Address:
		for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
			line = bytes.TrimSpace(line)
			st.addIfDistinctive(k, line)
			if bytes.Count(line, []byte(" ")) >= 2 && ascii.IsDigit(line[0]) { // 12 Quay, for 12 Quay Street
				st.addIfDistinctive(k, line[:bytes.LastIndexByte(line, ' ')])
			}
		}
		fallthrough
	default:
		st.addIfDistinctive(k, text)
	}
}

// looksLikeIdentifier reports whether text looks like an enum value or a generated id: off,
// us_wire, cus_9sX.
func looksLikeIdentifier(text []byte) bool {
	if text[0] < 'a' || text[0] > 'z' || bytes.IndexByte(text, ' ') >= 0 {
		return false
	}
	return bytes.ContainsAny(text, "_/") || countDigits(text) == 0 && classOfText(text)&nonASCII == 0
}

func (st *redactState) inVocabulary(text []byte) bool {
	return st.classifyField(text).Role.Has(field.InVocabulary)
}

// isHeading reports whether text names its own kind, as in <th class="last_name">Last name</th>.
func isHeading(k kind.Kind, text []byte) bool {
	if !isOneOf(text[bytes.LastIndexByte(text, ' ')+1:], "name", "address", "number") {
		return false
	}
	f := field.Classify(strings.ReplaceAll(string(text), " ", "_"))
	return f.Kind == k && f.Role.Has(field.InVocabulary)
}

// addKnownName adds a name both whole and word by word, to catch "Dear Mara". If the name
// is only a guess, its words are added only if it is as short as most people's names, and
// they match case-sensitively. That way a fund called Global Growth does not hide the path
// segment /growth.
func (st *redactState) addKnownName(name []byte, c confidence) {
	const maxGuessedWords = 3
	words := 0
	anyInVocabulary := false
	valueset.Words(name, func(word []byte) {
		words++
		anyInVocabulary = anyInVocabulary || c == byGuess && st.inVocabulary(word)
	})
	if words > 1 {
		st.knownValues.Add(name, kind.Name, false)
		if bytes.ContainsAny(name, "_/@") || c == byGuess && (anyInVocabulary || words > maxGuessedWords) {
			return
		}
	}
	valueset.Words(name, func(word []byte) {
		n := utf8.RuneCount(word)
		first, _ := utf8.DecodeRune(word)
		// Add Li, but not an initial or the "de" of de Gaulle.
		if n > 2 && countDigits(word) < n && !isStopWord(word) || n == 2 && unicode.IsUpper(first) && !isStopWord(word) {
			st.knownValues.Add(word, kind.Name, c == byGuess || n == 2 || st.inVocabulary(word))
		}
	})
}

// addIfDistinctive adds a value unless it is too short or too common to identify anyone,
// like a two-letter state code or a house number.
func (st *redactState) addIfDistinctive(k kind.Kind, text []byte) {
	if (len(text) > 3 || len(text) == 3 && countDigits(text) == 0) && !isStopWord(text) {
		st.knownValues.Add(text, k, len(text) == 3)
	}
}

// isStopWord reports whether a word in a personal field says nothing about the person: a
// title, a particle, a label or a placeholder.
func isStopWord(word []byte) bool {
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

// addQuotable adds a value that is hidden by default, and that a readable text may quote.
func (st *redactState) addQuotable(k kind.Kind, text []byte) {
	st.addIfDistinctive(k, text)
	if len(text) > 0 {
		st.addKnownValue(kind.Name, text, byGuess)
	}
}

// addQuotables adds the hidden values of a request's URL or body, which errors often quote.
func (st *redactState) addQuotables(d *document) {
	for i := range d.slots {
		if s := &d.slots[i]; isQuotable(s.value()) {
			st.addQuotable(s.tokenKind, d.decode(s.start, s.end, s.codec))
		}
	}
}
