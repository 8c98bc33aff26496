package payload

import "unicode/utf8"

// Clip cuts text to at most size bytes, between characters, and marks the cut.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size] + "…"
}
