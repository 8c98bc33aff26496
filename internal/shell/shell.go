// Package shell formats commands for a user to paste into a shell.
package shell

import (
	"cmp"
	"regexp"
	"strings"
)

// safeWord matches a word that needs no quotes. A leading = does need them, since zsh expands it.
var safeWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command joins words into a command line, quoted for a POSIX shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = cmp.Or(safeWord.FindString(word), "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}
