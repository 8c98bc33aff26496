// Package ordering tells whether a request asks for its answer in an order. Where one does, another
// order is a bug, and no rule that would hide it may be suggested.
package ordering

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
)

// An Answer says whether a request asks for an order.
type Answer uint8

// The answers.
const (
	No      Answer = iota
	Unknown        // it is GraphQL, and its document is hidden or stored on the server
	Yes
)

// maxForm bounds a body that is copied to undo its escapes. A longer one is read as it is.
const maxForm = 64 << 10

// Asked reads a request's path and query, and its body in any text format. They may be redacted.
// It goes by words and not by syntax, so that it also finds them in GraphQL, SQL and nested JSON.
func Asked(target string, body []byte) Answer {
	path, query, _ := strings.Cut(target, "?")
	if text := bytes.TrimLeft(body, " \t\r\n"); len(text) > 0 && len(text) <= maxForm && ascii.IsLetter(text[0]) { // it may be a form
		body = unescape(body)
	}
	parameters := unescape([]byte(query))
	switch {
	case hasOrder([]byte(path), true), hasOrder(parameters, false), hasOrder(body, false):
		return Yes
	case bytes.Contains(parameters, []byte("persistedQuery")), bytes.Contains(body, []byte(`"persistedQuery"`)):
		return Unknown
	case hasDocument(parameters), hasDocument(body):
	case strings.HasSuffix(strings.ToLower(strings.TrimRight(path, "/")), "/graphql"), bytes.Contains(body, []byte(`"operationName"`)), bytes.Contains(body, []byte(`"query"`)) && bytes.Contains(body, []byte(`"variables"`)):
		return Unknown
	}
	return No
}

// hasDocument reports whether text has a GraphQL selection, which is a brace before a name.
func hasDocument(text []byte) bool {
	for {
		_, after, found := bytes.Cut(text, []byte("{"))
		text = bytes.TrimLeft(after, " \t\r\n\\")
		if !found || len(text) > 0 && (ascii.IsLetter(text[0]) || text[0] == '_' || text[0] == '.') {
			return found
		}
	}
}

// unescape undoes the escapes of a form, and leaves a bad one as it is.
func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, "%+") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '+' {
			b = ' '
		} else if b == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(string(text[i+1:i+3]), 16, 8); err == nil {
				b, i = byte(n), i+2
			}
		}
		plain = append(plain, b)
	}
	return plain
}
