// Package shell writes commands for a user to paste.
package shell

import (
	"cmp"
	"regexp"
	"strings"
)

// A leading = is left out, since zsh expands it.
var plain = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command quotes words for a POSIX shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = cmp.Or(plain.FindString(word), "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}
