package capture

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxRoutePart limits the length of each part of a route name that comes from a request.
const maxRoutePart = 200

// routeName returns the template or, if there is none, the method and the redacted path with
// ids replaced by {id}. It appends name if that is not empty.
func routeName(template, name, method, target string) string {
	route := template
	if route == "" {
		path, _, _ := strings.Cut(target, "?")
		segments := strings.Split(path, "/")
		for i, segment := range segments {
			segment, _, _ = strings.Cut(segment, ";") // parameters, such as a session id
			segments[i] = segment
			if looksLikeID(segment) {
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

// RouteOf returns the route that p's record would have. It is redacted, so it may be logged. It
// waits while a large pair is being redacted.
func (r *Recorder) RouteOf(p *Pair) string {
	route := cmp.Or(p.Route, undeclaredRoute)
	r.budget.Do(bodybuf.Large, func(m alloc.Meter) { route = r.encoder.Load().metered(m).prepare(p).route })
	return route
}

// looksLikeID distinguishes an id (42, 42.json, 9fceb02, a UUID, cus_9s6XKzkNRiz8i3, a token,
// a placeholder) from a word that happens to contain a digit (v2, oauth2, sha256).
func looksLikeID(segment string) bool {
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
