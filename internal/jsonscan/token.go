// Package jsonscan validates JSON and finds where its values end, in one pass. The
// libraries need one pass to validate and another for each level of nesting, which would
// take most of the time of both redaction and scoring.
package jsonscan

import "strings"

// Escapes are the characters other than u that may follow a backslash.
const Escapes = `"\/bfnrt`

// Number reads the number at text[i]. If it is invalid, end is the offset of the error.
func Number[T string | []byte](text T, i int) (end int, ok bool) {
	if byteAt(text, i) == '-' {
		i++
	}
	ok = byteAt(text, i) == '0'
	if ok {
		i++
	} else {
		i, ok = digits(text, i)
	}
	if ok && byteAt(text, i) == '.' {
		i, ok = digits(text, i+1)
	}
	if ok && byteAt(text, i)|0x20 == 'e' {
		i++
		if byteAt(text, i) == '+' || byteAt(text, i) == '-' {
			i++
		}
		i, ok = digits(text, i)
	}
	return i, ok
}

func digits[T string | []byte](text T, start int) (end int, ok bool) {
	end = start
	for uint(end) < uint(len(text)) && text[end]-'0' < 10 {
		end++
	}
	return end, end > start
}

// byteAt returns text[i], or 0 if i is out of range. A 0 byte is never valid JSON.
func byteAt[T string | []byte](text T, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// Word reads the literal word (true, false or null) at text[i]. If it is merely truncated,
// end is len(text).
func Word[T string | []byte](text T, i int, word string) (end int, ok bool) {
	n := min(len(word), len(text)-i)
	if string(text[i:i+n]) != word[:n] {
		return i, false
	}
	return i + n, n == len(word)
}

// EscapeSize returns the length of the escape sequence at the start of text, or 0 if there
// is no valid one. For a truncated sequence it returns len(text).
func EscapeSize[T string | []byte](text T) int {
	switch {
	case text[0] != '\\':
		return 0
	case len(text) == 1 || strings.IndexByte(Escapes, text[1]) >= 0:
		return min(2, len(text))
	case text[1] != 'u':
		return 0
	}
	size := min(6, len(text))
	for i := 2; i < size; i++ {
		if b := text[i]; b-'0' > 9 && (b|0x20)-'a' > 5 {
			return 0
		}
	}
	return size
}

// IsSpace reports whether b is JSON white space.
func IsSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\t' || b == '\r') }
