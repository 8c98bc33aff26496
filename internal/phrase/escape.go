package phrase

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Inert escapes each unprintable character as \uXXXX: control codes, direction marks,
// zero-width characters and unusual spaces. Inside a JSON string, the escape means the same
// as the character.
func Inert(text string) string {
	hidden := func(r rune) bool { return !unicode.IsPrint(r) }
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if !hidden(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// FormulaSigns are the characters that start a spreadsheet formula. The hyphen comes last,
// so that the string also works in a regexp's character class.
const FormulaSigns = "=+@＝＋－＠-"

var (
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?([eE][+-]?\d+)?$`)
	// Where the comma is the decimal mark, a spreadsheet starts a cell at each semicolon.
	innerFormula = regexp.MustCompile(`;([ "]*[` + FormulaSigns + `])`)
)

// Cell escapes text for a CSV cell. It puts an apostrophe before anything that a spreadsheet
// would run as a formula.
func Cell(text string) string {
	text = Inert(text)
	if strings.Contains(text, ";") {
		text = innerFormula.ReplaceAllString(text, ";'$1")
	}
	if strings.IndexAny(strings.TrimLeft(text, " "), FormulaSigns) == 0 && !negativeNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

// Quote returns text as a JSON string, without HTML escaping.
func Quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // encoding a string into a Builder cannot fail
	return strings.TrimSuffix(quoted.String(), "\n")
}
