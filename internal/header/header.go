// Package header says what the response headers that matter to a client mean, so that two spellings of
// one meaning are equal. It reads a header as it was sent, or as it is stored, with tokens in it.
package header

import (
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Context is what a header's meaning depends on.
type Context struct {
	// URL is the request's path and query.
	URL string
	// Now is when the answer was made.
	Now time.Time
	// Created says that the answer is a 201, whose Location ends in an id that the service made up.
	Created bool
	// AnyHost leaves the hosts of URLs and cookies out, for an answer whose own address is not known. Such
	// a record may also have a cookie's attribute as one token, which then equals any.
	AnyHost bool
}

// A Meaning is the parts of a header that matter, in a fixed order. It is empty if the header says
// nothing.
type Meaning []Part

// A Part is one value of a header, such as a directive or a segment of a path.
type Part struct {
	Name   string // no other part of its Meaning has it
	Prefix string // what stands before Value in the header's plainest spelling
	Value  string

	isDuration bool
	seconds    int64
	isUnknown  bool // it is hidden in a way that depends on its spelling, so it equals any
}

// Read returns the meaning of a header's lines. name is in lower case. A header that IsKnown does not
// know means its text.
func Read(name string, lines []string, c *Context) Meaning {
	if len(lines) == 0 {
		return nil
	}
	if read := readerOf(name); read != nil {
		return read(lines, c)
	}
	return Meaning{{Value: strings.Join(lines, ", ")}}
}

// SetCookie is the one header that ReadCookies reads, and not Read.
const SetCookie = "set-cookie"

// IsKnown reports whether a header is compared by its meaning. name is in lower case.
func IsKnown(name string) bool { return name == SetCookie || readerOf(name) != nil }

// HasParts reports whether a header is stored in parts, of which some are hidden.
func HasParts(name string) bool {
	return name == "location" || name == "link" || name == "content-disposition" || name == "www-authenticate"
}

// ParsePath reads the path of a rule, header:NAME or header:set-cookie.NAME. It returns the header's name in lower
// case. ok is false for a path into a body.
func ParsePath(path string) (name, cookie string, ok bool) {
	name, ok = strings.CutPrefix(path, "header:")
	if first, rest, _ := strings.Cut(name, "."); ok && strings.EqualFold(first, SetCookie) {
		return SetCookie, rest, true
	}
	return strings.ToLower(name), "", ok
}

func readerOf(name string) func([]string, *Context) Meaning {
	switch name {
	case "content-type":
		return readContentType
	case "content-disposition":
		return readDisposition
	case "cache-control":
		return readCacheControl
	case "location":
		return readLocation
	case "link":
		return readLinks
	case "www-authenticate":
		return readSchemes
	case "allow", "access-control-allow-methods":
		return readMethods
	case "access-control-allow-origin":
		return readOrigin
	case "access-control-allow-credentials":
		return readCredentials
	}
	if strings.HasPrefix(name, "access-control-") {
		return readNames
	}
	return nil
}

// String returns the plainest spelling of m.
func (m Meaning) String() string {
	var b strings.Builder
	for _, p := range m {
		b.WriteString(p.Prefix)
		b.WriteString(p.Value)
	}
	return strings.TrimLeft(b.String(), ",; ")
}

// Equal reports whether two headers mean the same. apart is how far apart their answers were made.
func (m Meaning) Equal(other Meaning, apart time.Duration) bool {
	return slices.EqualFunc(m, other, func(p, q Part) bool { return p.Equal(q, apart) })
}

// Equal is like that of a Meaning. Two durations are equal if they differ by at most a fifth of the longer,
// or by what one that counts down loses between the two answers.
func (p Part) Equal(q Part, apart time.Duration) bool {
	const rounding = 2 // seconds: an HTTP date has no fraction
	switch {
	case p.Name != q.Name:
		return false
	case p.isUnknown || q.isUnknown:
		return true
	case p.isDuration && q.isDuration:
		least, most := min(p.seconds, q.seconds), max(p.seconds, q.seconds)
		return most-least <= max(most/5, rounding+int64(apart.Seconds()))
	}
	return p.Value == q.Value || withoutKinds(p.Value) == withoutKinds(q.Value)
}

// withoutKinds returns text as it compares: its tokens by their digits alone.
func withoutKinds(text string) string {
	if !strings.Contains(text, "[") {
		return text
	}
	return payload.WithoutKinds(text)
}

func isToken(text string) bool {
	_, ok := payload.ParseToken(text)
	return ok
}
