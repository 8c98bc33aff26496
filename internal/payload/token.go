package payload

import (
	"regexp"
	"strings"
)

var token = regexp.MustCompile(`\[[\w-]+:[0-9a-f]{16}\]`)

// HasToken reports whether redaction has replaced text, or a part of it.
func HasToken(text string) bool { return strings.Contains(text, "[") && token.MatchString(text) }

// Tokens returns the redaction tokens in text, in order.
func Tokens(text string) []string { return token.FindAllString(text, -1) }
