// Package ascii classifies single bytes, for scanners that cannot afford to decode a rune
// at each position.
package ascii

// IsDigit reports whether b is 0 to 9.
func IsDigit(b byte) bool { return b-'0' < 10 }

// IsLetter reports whether b is a to z, in either case.
func IsLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// IsHex reports whether b is a digit or a to f, in either case.
func IsHex(b byte) bool { return IsDigit(b) || (b|0x20)-'a' < 6 }

// CutLayout removes a prefix that matches layout, in which each 0 matches any digit, and each
// a any letter.
func CutLayout(text []byte, layout string) (rest []byte, ok bool) {
	if len(text) < len(layout) {
		return nil, false
	}
	for i, b := range text[:len(layout)] {
		if b != layout[i] && (layout[i] != '0' || !IsDigit(b)) && (layout[i] != 'a' || !IsLetter(b)) {
			return nil, false
		}
	}
	return text[len(layout):], true
}
