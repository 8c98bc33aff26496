package shape

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/body/kind"
)

// Whole returns the kind of a text that is one personal value, or one UUID, from end to end. It
// looks only at the start, so it is much faster than Find.
func Whole(text []byte, c Context) kind.Kind {
	const maxLen = 254 // of an email address
	var span kind.Span
	word := 0
	for word < min(len(text), maxLen) && isAlnum(text[word]) {
		word++
	}
	switch {
	case len(text) > maxLen && !startsJWT(text):
	case len(text) == len(uuidLayout) && isUUID(text):
		return kind.UUID
	case bytes.IndexByte(text, '@') > 0:
		sign := bytes.IndexByte(text, '@')
		span = findEmail(text, sign, sign+1)
	case word > 0:
		span = findAtWord(text, 0, word, c)
	case text[0] == '+' || text[0] == '(':
		span = findNumber(text, 0, c)
	case text[0] == ':':
		span = findIPv6(text, 0)
	}
	if span.Start == 0 && span.End == len(text) {
		return span.Kind
	}
	return kind.None
}
