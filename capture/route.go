package capture

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
)

// maxRoutePart bounds the text that a request can put into a route's name.
const maxRoutePart = 200

// routeName is the template, or else the method and the redacted path with its
// variable segments folded; then the name, if there is one.
func routeName(template, name, method, target string) string {
	route := template
	if route == "" {
		path, _, _ := strings.Cut(target, "?")
		segments := strings.Split(path, "/")
		for i, segment := range segments {
			segment, _, _ = strings.Cut(segment, ";") // parameters, such as a session id
			if segments[i] = segment; variable(segment) {
				segments[i] = "{id}"
			}
		}
		route = payload.Truncate(method+" "+strings.Join(segments, "/"), maxRoutePart)
	}
	if name != "" {
		route += " " + payload.Truncate(name, maxRoutePart)
	}
	return route
}

// variable tells an id (42, 42.json, 9fceb02, a UUID, cus_9s6XKzkNRiz8i3, a token,
// a placeholder) from a word that happens to hold a digit (v2, oauth2, sha256).
func variable(segment string) bool {
	if payload.HasToken(segment) || strings.Contains(segment, "{") {
		return true
	}
	if plain, err := url.PathUnescape(segment); err == nil {
		segment = plain
	}
	segment, _, _ = strings.Cut(segment, ".")
	var digits, letters, capitals, hex int
	for _, r := range segment {
		switch {
		case unicode.IsDigit(r):
			digits++
		case unicode.IsLetter(r):
			letters++
			if unicode.IsUpper(r) {
				capitals++
			}
			if unicode.Is(unicode.ASCII_Hex_Digit, r) {
				hex++
			}
		}
	}
	numeric := digits >= 4 || digits > letters
	hash := len(segment) >= 7 && digits > 0 && hex == letters
	random := len(segment) >= 16 && (digits >= 3 || capitals*3 >= letters && (digits > 0 || letters > capitals))
	return numeric || hash || random
}
