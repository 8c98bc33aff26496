// Package shell formats commands for a user to paste into a shell.
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// safeWord matches a word that needs no quotes. A leading = does need them, since zsh expands it.
var safeWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command joins words into a command line, quoted for a POSIX shell. It is one line of printable text.
// No such line can give a word a NUL, or a line feed at its end: the shell drops those.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !safeWord.MatchString(word) {
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// Quote is Command for one word, which it quotes even if it need not.
func Quote(word string) string {
	if !Printable(word) {
		return `"$(` + Printf(word) + `)"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Printable reports whether a terminal shows all of text as it is, on one line.
func Printable(text string) bool { return !strings.ContainsFunc(text, needsEscape) }

func needsEscape(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }

// Printf returns one line of printable text: a command that writes the bytes of text.
func Printf(text string) string {
	var format strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\n':
			format.WriteString(`\n`)
		case r == '\r':
			format.WriteString(`\r`)
		case r == '%' || r == '\\':
			format.WriteString(text[i:i+1] + text[i:i+1])
		case needsEscape(r) || r == '\'' || r == '!' || r == '-' && i == 0: // a history's ! works inside "$(…)"
			for _, b := range []byte(text[i : i+size]) {
				fmt.Fprintf(&format, `\%03o`, b)
			}
		default:
			format.WriteRune(r)
		}
		i += size
	}
	return "printf '" + format.String() + "'"
}

// Variable returns the word that stands for a variable, and stops the command with "set NAME to what" if
// that is unset. Neither argument may come from a payload.
func Variable(name, what string) string {
	return `"${` + name + `:?set ` + name + ` to ` + what + `}"`
}

var variable = regexp.MustCompile(`^"\$\{[A-Z_]+:\?[\w ,]*\}"$`)

// CommandWithVariables is Command for words of which some may be results of Variable.
func CommandWithVariables(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !variable.MatchString(word) {
			quoted[i] = Command(word)
		}
	}
	return strings.Join(quoted, " ")
}
