package redact

import (
	"bytes"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/darkfork/darkfork/internal/payload"
)

// How says in what way two hidden values differ. It is all that a record tells of them.
type How string

// The ways, in the order in which they are tried.
const (
	Spaces   How = "spaces"   // only in white space
	Case     How = "case"     // only in upper and lower case
	Encoding How = "encoding" // only in escapes, charset or accents, or as a number and its text
	Cut      How = "cut"      // one is the start of the other
	Other    How = "other"
)

// A Difference says how two hidden values differ that production and the test path have at one place.
type Difference struct {
	Prod, Test string // the digits of their tokens
	How        How
	// Also has the digits, separated by spaces, of the other forms in which a client may send production's value
	// back: a whole number as a JSON number or as text, and a secret after Bearer or Token.
	Also string
}

// maxCompared is the length past which two texts are compared only from near where they part.
const maxCompared = 4 << 10

// HowDiffer returns how two values differ. Equal texts are taken for a number and its text.
func HowDiffer(a, b []byte) How {
	const context = 16 // so that an escape is not cut in two
	from := max(payload.CommonPrefix(a, b)-context, 0)
	for from > 0 && a[from] >= 0x80 {
		from--
	}
	switch x, y := string(a[from:]), string(b[from:]); {
	case x == y:
		return Encoding
	case max(len(x), len(y)) > maxCompared:
	case withoutSpaces(x) == withoutSpaces(y):
		return Spaces
	case strings.EqualFold(strings.ReplaceAll(x, "ß", "ss"), strings.ReplaceAll(y, "ß", "ss")):
		return Case
	case isMisencoded(x, y) || isMisencoded(y, x):
		return Encoding
	}
	if isCut(a, b) || isCut(b, a) {
		return Cut
	}
	return Other
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// isMisencoded reports whether bad is what an escape too many, or the wrong charset, makes of good.
func isMisencoded(good, bad string) bool {
	if classOfText([]byte(good+bad))&nonASCII == 0 && !strings.ContainsAny(bad, "%+&") {
		return false
	}
	unescaped, _ := url.QueryUnescape(bad) // "" if it is not escaped
	latin, _ := charmap.Windows1252.NewDecoder().String(good)
	var latin1 []rune
	for _, b := range []byte(good) {
		latin1 = append(latin1, rune(b))
	}
	replaced := func(by rune) string {
		return strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return by
			}
			return r
		}, good)
	}
	return good == unescaped || good == html.UnescapeString(bad) || withoutAccents(good) == withoutAccents(bad) ||
		slices.Contains([]string{latin, string(latin1), replaced('?'), replaced(unicode.ReplacementChar)}, bad)
}

func withoutAccents(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

// isCut reports whether short is the start of long. It may end in dots, or in half a character.
func isCut(short, long []byte) bool {
	short = bytes.TrimRight(short, ".…\ufffd")
	return len(short) > 0 && len(short) < len(long) && bytes.HasPrefix(long, short)
}
