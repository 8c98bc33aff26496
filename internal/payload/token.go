package payload

import (
	"regexp"
	"strings"
)

var token = regexp.MustCompile(`\[[\w-]+:[0-9a-f]{16}\]`)

// HasToken reports whether text contains a redaction token.
func HasToken(text string) bool { return strings.Contains(text, "[") && token.MatchString(text) }

// A shell treats a token's brackets as a glob, so users may leave them out.
var typedClient = regexp.MustCompile(`^(?:\[?client:)?([0-9a-f]{16})\]?$`)

// ClientToken parses a client token that a user typed, with or without its brackets and
// kind. It returns the full token, and whether typed is one.
func ClientToken(typed string) (string, bool) {
	m := typedClient.FindStringSubmatch(typed)
	if m == nil {
		return "", false
	}
	return "[client:" + m[1] + "]", true
}

// Tokens returns the redaction tokens in text, in order.
func Tokens(text string) []string { return token.FindAllString(text, -1) }
