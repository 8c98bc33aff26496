// Package shape finds personal values in free text by their look alone. It
// makes one pass, and looks a bounded distance from any byte, so its time is
// linear in the text.
package shape

import (
	"bytes"
	"net/netip"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A Context is what the field of a text says against a match.
type Context struct {
	Version bool // four dotted numbers are a version
	Naming  bool // a numeral is an id, unless it begins as an issuer's cards do
}

// Marks are the bytes of which every shape has one, but for a bearer token made
// of letters. Most texts have none, and need not be searched.
const Marks = "0123456789@:"

// MentionsBearer reports whether text may hold a bearer token.
func MentionsBearer(text []byte) bool {
	return len(text) > len("bearer")+shortestBearer && (bytes.Contains(text, []byte("earer ")) || bytes.Contains(text, []byte("EARER ")))
}

const shortestBearer = 6

// Find appends the personal spans of text to found. They may overlap.
func Find(found []kind.Span, text []byte, c Context) []kind.Span {
	for i := 0; i < len(text); {
		var span kind.Span
		next := i + 1
		switch b := text[i]; {
		case isAlnum(b):
			for next < len(text) && isAlnum(text[next]) {
				next++
			}
			if isUUID(text[i:]) {
				next = i + len(uuid)
			} else {
				span = word(text, i, next, c)
			}
		case b == '+' || b == '(':
			span = number(text, i, c)
		case b == ':' && at(text, i+1) == ':' && !isAlnum(at(text, i-1)):
			span = ipv6(text, i)
		case b == '@':
			span = email(text, i, i+1)
		case b == '%' && at(text, i+1) == '4' && at(text, i+2) == '0':
			span = email(text, i, i+3)
		}
		if span.Kind != kind.None {
			found = append(found, span)
		}
		i = max(next, span.End)
	}
	return found
}

// word tries the shapes that can begin with the word text[start:end]. Like the
// other finders, it may return a span with no kind, which is to be passed over.
func word(text []byte, start, end int, c Context) kind.Span {
	if end-start <= 4 && at(text, end) == ':' {
		if span := ipv6(text, start); span.Kind != kind.None {
			return span
		}
	}
	switch w := text[start:end]; {
	case ascii.IsDigit(w[0]):
		return number(text, start, c)
	case len(w) < 4:
	case ascii.IsDigit(w[2]) && ascii.IsDigit(w[3]) && !ascii.IsDigit(w[1]):
		return iban(text, start)
	case startsJWT(w):
		return jwt(text, start)
	case len(w) == 6 && w[0]|0x20 == 'b' && bytes.EqualFold(w, []byte("bearer")):
		return bearer(text, end)
	case ascii.IsDigit(w[len(w)-1]): // card4111…, tel202…
		var buffer [16]byte
		letters := bytes.TrimRight(w, "0123456789")
		if len(letters) <= len(buffer) {
			switch cues[string(lower(buffer[:0], letters))] {
			case phoneCue, cardCue, ssnCue:
				return number(text, start+len(letters), c)
			}
		}
	}
	return kind.Span{}
}

// email grows an address outwards from its at sign, text[sign:domain].
func email(text []byte, sign, domain int) kind.Span {
	const longest = 255 // of either half
	end, dot := 0, 0
	for i := domain; i < len(text) && i-domain < longest; {
		r, size := utf8.DecodeRune(text[i:])
		if r == '.' && i > domain {
			dot = i
		} else if r != '-' && r != '_' && !isWordRune(r) {
			break
		}
		if i += size; dot > 0 && i-dot > 2 && !ascii.IsDigit(text[dot+1]) && isWordRune(r) {
			end = i
		}
	}
	start := sign
	for i := sign; end > 0 && i > 0 && sign-i < longest; {
		r, size := utf8.DecodeLastRune(text[:i])
		i -= size
		if isWordRune(r) || r == '_' {
			start = i
		} else if !bytes.ContainsRune([]byte(".+-'%"), r) {
			break
		}
	}
	if start == sign {
		return kind.Span{}
	}
	return kind.Span{Start: start, End: end, Kind: kind.Email}
}

func ipv6(text []byte, start int) kind.Span {
	const longest = 46
	end, colons, digits := start, 0, 0
	for ; end < len(text) && end-start < longest; end++ {
		if b := text[end]; b == ':' {
			colons++
		} else if ascii.IsDigit(b) {
			digits++
		} else if !ascii.IsHex(b) && b != '.' {
			break
		}
	}
	run := bytes.TrimRight(text[start:end], ".")
	// Without a digit, a short one is more likely a scope in source code: a::b.
	if colons < 2 || colons > 9 || digits == 0 && colons < 4 || colons < 6 && !bytes.Contains(run, []byte("::")) {
		return kind.Span{}
	}
	// The second try leaves out a port, or the colon of an error message.
	for _, n := range [...]int{len(run), bytes.LastIndexByte(run, ':')} {
		if _, err := netip.ParseAddr(string(run[:n])); err == nil && !isAlnum(at(text, start+n)) {
			return kind.Span{Start: start, End: start + n, Kind: kind.IP}
		}
	}
	return kind.Span{}
}

// iban takes the longest run of groups from start whose checksum holds.
func iban(text []byte, start int) kind.Span {
	const shortest, longest = 15, 34
	var span kind.Span
	remainder, length, digits, hex := 0, 4, 2, ascii.IsHex(text[start]) && ascii.IsHex(text[start+1])
	for i := start + 4; length < longest; i++ {
		if b := at(text, i); b == ' ' || b == '-' {
			i++
		}
		b := at(text, i)
		if !isAlnum(b) {
			break
		}
		remainder, length, hex = mod97(remainder, b), length+1, hex && ascii.IsHex(b)
		if ascii.IsDigit(b) {
			digits++
		}
		// No IBAN is 32 hex digits, and one such id in 97 would pass for one.
		if length < shortest || digits < 8 || isAlnum(at(text, i+1)) || hex && length == 32 {
			continue
		}
		check := remainder
		for _, b := range text[start : start+4] {
			check = mod97(check, b)
		}
		if check == 1 {
			span = kind.Span{Start: start, End: i + 1, Kind: kind.IBAN}
		}
	}
	return span
}

func mod97(remainder int, b byte) int {
	if ascii.IsDigit(b) {
		return (remainder*10 + int(b-'0')) % 97
	}
	return (remainder*100 + int((b|0x20)-'a') + 10) % 97
}

// startsJWT reports whether text begins as a JSON object does in base64.
func startsJWT(text []byte) bool {
	return len(text) > 2 && text[0] == 'e' && text[1] == 'y' && (text[2] == 'J' || text[2] == 'A')
}

func jwt(text []byte, start int) kind.Span {
	end, dots := start, 0
	for ; end < len(text); end++ {
		b := text[end]
		if dots == 0 && (b == '-' || b == '_') && startsJWT(text[end+1:]) {
			break // Find tries that word next; reading on from each would take quadratic time
		}
		if b == '.' && (dots == 1 || isBase64(at(text, end+1)) || at(text, end+1) == '.') {
			dots++
		} else if !isBase64(b) {
			break
		}
	}
	if dots == 0 || end-start < 20 {
		return kind.Span{}
	}
	return kind.Span{Start: start, End: end, Kind: kind.Secret}
}

// bearer takes the credential after the word, but not "bearer bonds" or
// Bearer realm="api".
func bearer(text []byte, after int) kind.Span {
	if at(text, after) != ' ' {
		return kind.Span{}
	}
	start := after + 1
	end, word := start, true
	for ; end < len(text) && (isBase64(text[end]) || bytes.IndexByte([]byte(".~+/="), text[end]) >= 0); end++ {
		b := text[end]
		word = word && ('a' <= b && b <= 'z' || end == start && ascii.IsLetter(b) || b == '.' && !isAlnum(at(text, end+1)))
	}
	for end > start && text[end-1] == '.' {
		end--
	}
	if end-start < shortestBearer || word && end-start < 16 || text[end-1] == '=' && at(text, end) == '"' {
		return kind.Span{}
	}
	return kind.Span{Start: start, End: end, Kind: kind.Secret}
}

// IsTimestamp reports whether text is a date and a time as RFC 3339 writes them,
// and nothing else. Find would find nothing in it.
func IsTimestamp(text []byte) bool {
	rest, ok := cutLayout(text, "0000-00-00T00:00:00")
	if !ok {
		return false
	}
	if at(rest, 0) == '.' {
		rest = bytes.TrimLeft(rest[1:], "0123456789")
	}
	if sign := at(rest, 0); sign == '+' || sign == '-' {
		rest, ok = cutLayout(rest[1:], "00:00")
		return ok && len(rest) == 0
	}
	return len(rest) == 0 || string(rest) == "Z"
}

// cutLayout cuts a prefix in which each 0 of layout stands for any digit.
func cutLayout(text []byte, layout string) (rest []byte, ok bool) {
	if len(text) < len(layout) {
		return nil, false
	}
	for i, b := range text[:len(layout)] {
		if b != layout[i] && (layout[i] != '0' || !ascii.IsDigit(b)) {
			return nil, false
		}
	}
	return text[len(layout):], true
}

const uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

// isUUID reports whether text begins with one. Its groups are often all digits,
// and would pass for cards and phones.
func isUUID(text []byte) bool {
	if len(text) < len(uuid) || text[8] != '-' {
		return false
	}
	for i, b := range text[:len(uuid)] {
		if uuid[i] == '-' && b != '-' || uuid[i] == 'x' && !ascii.IsHex(b) {
			return false
		}
	}
	return true
}

// at returns text[i], or 0 outside the text.
func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func isSpace(b byte) bool  { return b == ' ' || b == '\n' }
func isAlnum(b byte) bool  { return ascii.IsLetter(b) || ascii.IsDigit(b) }
func isBase64(b byte) bool { return isAlnum(b) || b == '-' || b == '_' }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
