package payload

import (
	"strconv"
	"strings"
)

// MaxExponent is the largest exponent, positive or negative, of a number that is written
// out in full or used in arithmetic. Without a limit, a few bytes could cost any amount of
// memory.
const MaxExponent = 400

// CanonicalNumber returns the canonical form of a valid JSON number, which all equal
// numbers share: 1e2 and 100.0 give 100, and -0.0 gives 0. If that would take more than
// MaxExponent zeros, it returns the digits and an exponent, as in 15e499.
func CanonicalNumber(number string) string {
	mantissa, exponent := number, 0
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		n, err := strconv.ParseInt(number[e+1:], 10, 32)
		if err != nil && strings.Trim(number[:e], "-0.") != "" {
			return number // an exponent too large for an int32 stays as it was written
		}
		mantissa, exponent = number[:e], int(n)
	}
	sign := ""
	if mantissa[0] == '-' {
		sign, mantissa = "-", mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)

	switch point := len(digits) + exponent; {
	case digits == "":
		return "0"
	case exponent > MaxExponent || point < -MaxExponent:
		return sign + digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		return sign + digits + strings.Repeat("0", exponent)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits
	}
}
