package phrase

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Inert writes out as \uXXXX each character that does not show as itself:
// control codes, direction marks, zero widths and odd spaces. Inside a JSON
// string that means the same as the character did.
func Inert(text string) string {
	hidden := func(r rune) bool { return !unicode.IsPrint(r) }
	if text = strings.ToValidUTF8(text, "\ufffd"); !strings.ContainsFunc(text, hidden) {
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

// FormulaSigns start what a spreadsheet runs. They also serve as a class in a pattern.
const FormulaSigns = "=+@＝＋－＠-"

var (
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?([eE][+-]?\d+)?$`)
	// Where the comma is the decimal mark, a spreadsheet starts a cell at each semicolon.
	innerFormula = regexp.MustCompile(`;([ "]*[` + FormulaSigns + `])`)
)

// Cell puts an apostrophe before what a spreadsheet would run.
func Cell(text string) string {
	if text = Inert(text); strings.Contains(text, ";") {
		text = innerFormula.ReplaceAllString(text, ";'$1")
	}
	if strings.IndexAny(strings.TrimLeft(text, " "), FormulaSigns) == 0 && !negativeNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

// Quote writes text as a JSON string.
func Quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a Builder always takes it
	return strings.TrimSuffix(quoted.String(), "\n")
}
