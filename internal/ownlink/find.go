package ownlink

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
)

// How a slash and a colon are spelled: plainly, in JSON, in a URL and in markup. Case does not count.
// The longest that fits must come first.
var (
	slashes = []string{`\\\/`, `\/`, "/", "%2F", "%252F", `\u002F`, "&#x2F;", "&#47;"}
	colons  = []string{":", "%3A", "%253A", `\u003A`, "&#x3A;", "&#58;"}
)

// A link is a place in a text that names one of an Address's hosts.
type link struct {
	host               host
	start, name, path  int    // where its scheme, its host and its path start
	scheme             string // http or https; empty for any other, which stays as it is
	port, slash, colon string // as they are spelled; slash is empty for a host that is not in a URL
}

// links yields the links to a's hosts, in order.
func (a *Address) links(text []byte) iter.Seq[link] {
	return func(yield func(link) bool) {
		next := make([]int, len(a.hosts)) // where each host's name is next
		find := func(i, from int) {
			next[i] = len(text)
			if n := bytes.Index(text[from:], []byte(a.hosts[i].name)); n >= 0 {
				next[i] = from + n
			}
		}
		for i := range next {
			find(i, 0)
		}
		for done := 0; len(next) > 0; {
			at := slices.Min(next)
			if at == len(text) {
				return
			}
			i := slices.Index(next, at)
			if l, ok := readLink(text, at, a.hosts[i]); ok && l.start >= done {
				done = l.path
				if !yield(l) {
					return
				}
			}
			find(i, at+len(a.hosts[i].name))
		}
	}
}

// readLink reads the link around h's name at text[at:]. ok is false if the name is a part of another, has
// another port, or may be an ordinary word: outside a URL it needs a dot or a port.
func readLink(text []byte, at int, h host) (l link, ok bool) {
	l = link{host: h, start: at, name: at, path: at + len(h.name)}
	if colon := prefixIn(text[l.path:], colons); colon != "" {
		port := text[l.path+len(colon):]
		if n := len(port) - len(bytes.TrimLeft(port, "0123456789")); n > 0 {
			l.port, l.colon, l.path = string(port[:n]), colon, l.path+len(colon)+n
		}
	}
	after := bytes.TrimPrefix(text[l.path:], []byte("."))
	if plainPort(l.port) != h.port || len(after) > 0 && (isNameByte(after[0]) || after[0] == '@') {
		return l, false
	}
	before := text[:at]
	slash := suffixIn(before, slashes)
	if slash == "" || suffixIn(before[:at-len(slash)], slashes) == "" {
		isWhole := at == 0 || slash == "" && !isNameByte(before[at-1]) && before[at-1] != '.' && before[at-1] != '@'
		return l, isWhole && (l.port != "" || strings.Contains(h.name, "."))
	}
	l.slash = slash
	before = before[:max(at-2*len(slash), 0)]
	if colon := suffixIn(before, colons); colon != "" {
		l.colon, before = colon, before[:len(before)-len(colon)]
		l.scheme = suffixIn(before, []string{"http", "https"})
		if l.scheme != "" {
			l.start = len(before) - len(l.scheme)
		}
	}
	return l, true
}

// maxPathLen is how much of its path tells a link from others.
const maxPathLen = 256

// plainPath returns the start of l's path, with plain slashes.
func (l *link) plainPath(text []byte) string {
	path := make([]byte, 0, maxPathLen)
	for rest := text[l.path:]; l.slash != "" && len(rest) > 0 && len(path) < maxPathLen; {
		switch {
		case isNameByte(rest[0]) || rest[0] == '.' && len(path) > 0:
			path, rest = append(path, rest[0]), rest[1:]
		case prefixIn(rest, slashes) != "":
			path, rest = append(path, '/'), rest[len(prefixIn(rest, slashes)):]
		default:
			return string(path)
		}
	}
	return string(path)
}

func isNameByte(b byte) bool { return ascii.IsLetter(b) || ascii.IsDigit(b) || b == '-' || b == '_' }

// prefixIn returns the start of text if it is one of spellings, and otherwise "".
func prefixIn(text []byte, spellings []string) string {
	for _, s := range spellings {
		if len(text) >= len(s) && strings.EqualFold(string(text[:len(s)]), s) {
			return string(text[:len(s)])
		}
	}
	return ""
}

// suffixIn is prefixIn for the end of text.
func suffixIn(text []byte, spellings []string) string {
	for _, s := range spellings {
		if from := len(text) - len(s); from >= 0 && strings.EqualFold(string(text[from:]), s) {
			return string(text[from:])
		}
	}
	return ""
}
