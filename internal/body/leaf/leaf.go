// Package leaf says what each value of a body is. The redactor stores a value by its Class, and
// the scorer compares it by the same Class, so whatever a comparison needs is readable.
package leaf

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/ascii"
)

// A Class says how a value is compared and stored.
type Class uint8

// The classes. Only a Quantity has a relative delta: all others are equal or not.
const (
	Other    Class = iota // hidden
	Personal              // hidden: under a personal name, a card number, a coordinate
	ID                    // hidden: a number that names something
	Whole                 // hidden: a long whole number with no telling name. Beside a Quantity it is one too

	Literal    // true, false, a word that programs print for no value, or text with no letter or digit
	Quantity   // an amount or a count
	Instant    // a time that is not just a date
	Descriptor // one short word or small number under a name such as status
)

// IsReadable reports whether a value of this class is stored as it came.
func (c Class) IsReadable() bool { return c >= Literal }

// AreQuantities reports whether two values get a relative delta.
func AreQuantities(a, b Class) bool {
	return a == Quantity && (b == Quantity || b == Whole) || a == Whole && b == Quantity
}

// AreNear reports whether a Whole stays readable beside a Quantity, given their sizes. Further
// apart, they fail under any usual threshold.
func AreNear(a, b float64) bool { return a <= 2*b && b <= 2*a }

// A Syntax is what a format says about the type of a value.
type Syntax uint8

// The syntaxes.
const (
	String  Syntax = iota // it is a string, as in JSON
	Number                // it is a valid JSON number
	Untyped               // it is a number if it looks like one, as in XML, CSV and forms
)

// Of returns the class of a value. The first case that fits decides.
func Of(name Name, text []byte, syntax Syntax) Class {
	if name&personal != 0 && len(text) > 0 && !IsNoValue(text) {
		return Personal
	}
	if syntax == Number && name&^quantity == 0 && isShortDecimal(text) {
		return Quantity // as most numbers are, which is worth a shortcut
	}
	var n number
	if !n.parse(text, syntax) {
		return ofText(name, text)
	}
	switch {
	case n.isCard(), name&place != 0 && n.isCoordinate():
		return Personal
	case name&quantity != 0:
		return Quantity
	case name&timed != 0 && n.isEpoch(lastNamedEpoch) && !n.isMidnight():
		return Instant
	case name&(descriptor|id) == descriptor && n.isSmall():
		return Descriptor
	case name&(id|descriptor) != 0, n.isEpoch(lastEpoch), n.isDate():
		return ID
	case n.hasFraction():
		return Quantity
	case syntax == String:
		return Other
	case len(n.whole) <= 3:
		return Quantity
	}
	return Whole
}

// isShortDecimal reports whether a JSON number has a point after at most seven characters.
func isShortDecimal(number []byte) bool {
	point := 0
	for i, b := range number {
		if b == '.' {
			point = i
		} else if b > '9' {
			return false
		}
	}
	return 0 < point && point < len("20260131")
}

func ofText(name Name, text []byte) Class {
	switch {
	case name&descriptor != 0 && isShortWord(text):
		return Descriptor
	case isInstant(text):
		return Instant
	case isLiteral(text):
		return Literal
	}
	return Other
}

// IsNoValue reports whether text is what a program prints for a value that it lacks, and can be nobody's name.
func IsNoValue[T string | []byte](text T) bool {
	switch string(text) {
	case "undefined", "NaN", "<nil>", "[object Object]":
		return true
	}
	return false
}

func isLiteral(text []byte) bool {
	const maxSigns = 8
	switch string(text) {
	case "", "true", "false", "null", "None", "NULL":
		return true
	}
	return IsNoValue(text) || len(text) <= maxSigns && !ascii.IsLetter(text[0]) && len(bytes.Trim(text, " \t\r\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\u00a0–—·•›»…€£¥")) == 0
}

// isShortWord matches ACTIVE, invoice.paid, soap:Server, EUR/USD and v1.2.3, and nothing that has
// room for an id or a key.
func isShortWord(text []byte) bool {
	const maxLen, maxDigits, maxNumbers = 64, 4, 4
	if colon := bytes.IndexByte(text, ':'); 0 < colon && colon <= len("ns100") && len(bytes.Trim(text[:colon], "abcdefghijklmnopqrstuvwxyz0123456789")) == 0 {
		text = text[colon+1:] // a prefix of XML, which programs number as they go
	}
	var letters, digits, run, humps, dots, slashes int
	for i, b := range text {
		switch {
		case '0' <= b && b <= '9':
			digits++
			run++
			if run > maxDigits {
				return false
			}
			continue
		case 'a' <= b && b <= 'z':
			letters++
		case 'A' <= b && b <= 'Z':
			letters++
			if i > 0 && text[i-1] >= 'a' {
				humps++
			}
		case b == '.':
			dots++
		case b == '/':
			slashes++
		case b == '_' || b == '-' || b == ':':
		default:
			return false
		}
		run = 0
	}
	isVersion := dots > 0 && dots < maxNumbers && digits <= 2*maxDigits-1 && letters <= len("snapshot")
	isPath := slashes > 1 || slashes == 1 && (dots > 0 || text[0] == '/')
	isRandom := humps > 1 && digits > 0 || 4*(humps-1) > letters
	return len(text) <= maxLen && letters+digits > 0 && (digits <= maxDigits || isVersion) && !isRandom && !isPath
}
