package payload

import "unicode/utf8"

// Truncate cuts text to at most size bytes, at a character boundary, and appends "…" if it
// cut anything.
func Truncate(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size] + "…"
}
