// Package ascii classifies single bytes, for scanners that cannot afford to decode a rune
// at each position.
package ascii

// IsDigit reports whether b is 0 to 9.
func IsDigit(b byte) bool { return b-'0' < 10 }

// IsLetter reports whether b is a to z, in either case.
func IsLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// IsHex reports whether b is a digit or a to f, in either case.
func IsHex(b byte) bool { return IsDigit(b) || (b|0x20)-'a' < 6 }
