package leaf

import (
	"bytes"
	"strconv"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/payload"
)

// A number is the parts of a decimal.
type number struct {
	whole, fraction []byte
	negative        bool
	decimal         bool // it is written with a point or an exponent
}

// IsNumber reports whether untyped text counts as a number: 12 and 1.5e3 do, and 007 does not. Nor
// does 12e3, which may be a hex id.
func IsNumber(text []byte) bool {
	return new(number).parse(text, Untyped)
}

// parse sets n to text, and reports whether that is a number.
func (n *number) parse(text []byte, syntax Syntax) bool {
	rest := text
	if len(rest) > 0 && rest[0] == '-' {
		n.negative, rest = true, rest[1:]
	}
	n.whole, rest = cutDigits(rest)
	if len(n.whole) == 0 || n.whole[0] == '0' && len(n.whole) > 1 {
		return false
	}
	if len(rest) > 1 && rest[0] == '.' && ascii.IsDigit(rest[1]) {
		n.fraction, rest = cutDigits(rest[1:])
		n.decimal = true
	}
	if len(rest) == 0 {
		return true
	}
	if syntax == String || syntax == Untyped && !n.decimal || !isExponent(rest) {
		return false
	}
	// 8.0200112349876e13 is as much an account's number as it is when written out.
	if plain := []byte(payload.CanonicalNumber(string(text))); !bytes.ContainsAny(plain, "eE") {
		*n = number{}
		n.parse(plain, Number)
	}
	n.decimal = true
	return true
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && ascii.IsDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func isExponent(text []byte) bool {
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return false
	}
	if text[1] == '+' || text[1] == '-' {
		text = text[1:]
	}
	digits, rest := cutDigits(text[1:])
	return len(digits) > 0 && len(rest) == 0
}

func (n *number) isInteger() bool { return len(bytes.TrimLeft(n.fraction, "0")) == 0 }

// hasFraction is false of 612345678.0, which is a long id that has passed through a float. Money has
// two decimals or more.
func (n *number) hasFraction() bool {
	const minID, maxID = 9, 20 // digits
	return n.decimal && (len(n.whole) < minID || len(n.whole) > maxID || len(n.fraction) > 1 || !n.isInteger())
}

// isSmall also holds for the error codes of JSON-RPC, such as -32602.
func (n *number) isSmall() bool {
	const maxDigits = 4
	return (len(n.whole) <= maxDigits || n.negative && len(n.whole) == maxDigits+1) && len(n.fraction) <= maxDigits
}

func (n *number) isCard() bool {
	const minDigits = 14 // a shorter one is rarely a card's, and may be a firm's worth
	return len(n.whole) >= minDigits && len(n.whole) <= 19 && n.isInteger() && HasIssuerPrefix(n.whole) && PassesLuhn(n.whole)
}

func (n *number) isCoordinate() bool { return len(n.whole) <= 3 && len(n.fraction) >= 4 }

// The first two digits of the last Unix time: in 2103 if its name says that it is one, and
// otherwise in 2039.
const lastNamedEpoch, lastEpoch = "41", "21"

// isEpoch reports whether n could be a Unix time from 2001 on, in seconds, milliseconds,
// microseconds or nanoseconds.
func (n *number) isEpoch(last string) bool {
	return len(n.whole) >= 10 && len(n.whole) <= 19 && len(n.whole)%3 == 1 && !n.negative && string(n.whole[:2]) <= last
}

func (n *number) isMidnight() bool {
	seconds, _ := strconv.Atoi(string(n.whole[:10])) // n is an epoch time
	return seconds%(24*60*60) == 0 && len(bytes.TrimLeft(n.whole[10:], "0")) == 0 && n.isInteger()
}

// isDate matches 20260131.
func (n *number) isDate() bool {
	if len(n.whole) != len("20260131") || len(n.fraction) > 1 || !n.isInteger() {
		return false
	}
	century, month, day := string(n.whole[:2]), string(n.whole[4:6]), string(n.whole[6:])
	return (century == "19" || century == "20") && "01" <= month && month <= "12" && "01" <= day && day <= "31"
}

// PassesLuhn reports whether digits end in the check digit that a card number has.
func PassesLuhn(digits []byte) bool {
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// HasIssuerPrefix reports whether a card network uses this prefix with this length.
func HasIssuerPrefix(digits []byte) bool {
	switch n := len(digits); digits[0] {
	case '0':
		return bytes.HasPrefix(digits, []byte("0604"))
	case '1':
		return n == 15 && bytes.HasPrefix(digits, []byte("1800"))
	case '2':
		return (n == 15 || n == 16) && digits[1] != '0'
	case '3':
		return n >= 14
	case '4':
		return n == 13 || n == 16 || n == 19
	case '5', '6':
		return true
	}
	return false
}
