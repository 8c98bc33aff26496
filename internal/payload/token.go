package payload

import (
	"regexp"
	"strings"
)

var token = regexp.MustCompile(`\[[\w-]+:[0-9a-f]{16}\]`)

var tokenKind = regexp.MustCompile(`\[[a-z]+(:[0-9a-f]{16}\])`)

// HasToken reports whether text contains a redaction token.
func HasToken(text string) bool { return strings.Contains(text, "[") && token.MatchString(text) }

// A Token is a redaction token, [Kind:Digits]. Two stand for the same value if their Digits are equal.
type Token struct{ Kind, Digits string }

// ParseToken reports whether all of text is one token, and returns it.
func ParseToken(text string) (Token, bool) {
	colon := len(text) - len(":0123456789abcdef]")
	if colon < 2 || text[0] != '[' || text[colon] != ':' || text[len(text)-1] != ']' {
		return Token{}, false
	}
	t := Token{text[1:colon], text[colon+1 : len(text)-1]}
	if strings.Trim(t.Kind, "abcdefghijklmnopqrstuvwxyz") != "" || strings.Trim(t.Digits, "0123456789abcdef") != "" {
		return Token{}, false
	}
	return t, true
}

// WithoutKinds returns text with only the digits of its tokens, which is what they compare by.
func WithoutKinds(text string) string { return tokenKind.ReplaceAllString(text, "[$1") }

// IsHiddenNumber reports whether text is the token of a number that is not known to be personal.
func IsHiddenNumber[T string | []byte](text T) bool {
	const prefix = "[number:"
	return len(text) == len(prefix+"0123456789abcdef]") && string(text[:len(prefix)]) == prefix
}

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

// SplitAtTokens returns the text before, between and after the redaction tokens in text.
func SplitAtTokens(text string) []string { return token.Split(text, -1) }
