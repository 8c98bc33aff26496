package translate

import "strings"

const (
	space = " \t\r\n"
	// maxShort is the most bytes of a value that is known by its kind.
	maxShort = 256
)

// isUnique reports whether a value is unlikely to stand for two things, so that it needs no kind.
// ORD-121 is, and 121 and f1be are not.
func isUnique(text string) bool {
	if len(text) < 6 || len(text) > maxValue {
		return false
	}
	var digits, capitals, small int
	for i := range len(text) {
		switch b := text[i]; {
		case '0' <= b && b <= '9':
			digits++
		case 'A' <= b && b <= 'Z':
			capitals++
		case 'a' <= b && b <= 'z':
			small++
		case b <= ' ':
			return false
		}
	}
	switch letters := capitals + small; {
	case letters == 0:
		return len(strings.TrimLeft(text, "0")) >= 16
	case digits > 0:
		return len(text) >= 8 || !isHex(text)
	default:
		return len(text) >= 20 || len(text) >= 10 && capitals >= 3 && small > 0
	}
}

// isRandom is a stricter isUnique for cookies and ETags, which may also hold what the paths must agree
// on, such as who is logged in.
func isRandom(text string) bool {
	return len(text) >= 16 && isUnique(text) && !strings.Contains(text, "@")
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

func isLetters(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' })
}
