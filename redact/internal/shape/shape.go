// Package shape detects personal values in free text by their format alone. It looks at each
// byte a limited number of times, so its time is linear in the length of the text.
package shape

import (
	"bytes"
	"net/netip"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// A Context is what a text's field implies about the numbers in it. It rules out some matches.
type Context struct {
	Version    bool // four dotted numbers are a version
	Identifier bool // a number is an id, unless it has a card issuer's prefix
}

// TriggerBytes are the bytes of which nearly every shape has at least one. Most texts have none,
// and need not be searched unless HasTriggerWord says so.
const TriggerBytes = "0123456789@:"

// HasTriggerWord reports whether a text with none of TriggerBytes may still hold a bearer token,
// a PEM block or a password in a connection string.
func HasTriggerWord(text []byte) bool {
	return len(text) >= len("pwd=a,b;") && (bytes.Contains(text, []byte("earer ")) || bytes.Contains(text, []byte("EARER ")) ||
		bytes.Contains(text, []byte("BEGIN ")) || bytes.IndexByte(text, '=') >= 0)
}

const minBearerLen = 6

// Find appends the personal spans of text to found, with those of FindBlocks. They may overlap.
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
				next = i + len(uuidLayout)
			} else {
				span = findAtWord(text, i, next, c)
			}
		case b == '+' || b == '(':
			span = findNumber(text, i, c)
		case b == ':' && byteAt(text, i+1) == ':' && !isAlnum(byteAt(text, i-1)):
			span = findIPv6(text, i)
		case b == '@':
			span = findEmail(text, i, i+1)
		case b == '%' && byteAt(text, i+1) == '4' && byteAt(text, i+2) == '0':
			span = findEmail(text, i, i+3)
		}
		if span.Kind != kind.None {
			found = append(found, span)
		}
		i = max(next, span.End)
	}
	return findBlocks(found, text, true)
}

// findAtWord tries the shapes that can start with the word text[start:end]. Like the other
// finders, it may return a span with no kind, which the caller skips.
func findAtWord(text []byte, start, end int, c Context) kind.Span {
	if end-start <= 4 && byteAt(text, end) == ':' {
		if span := findIPv6(text, start); span.Kind != kind.None {
			return span
		}
	}
	switch w := text[start:end]; {
	case ascii.IsDigit(w[0]):
		return findNumber(text, start, c)
	case len(w) < 4:
	case ascii.IsDigit(w[2]) && ascii.IsDigit(w[3]) && !ascii.IsDigit(w[1]):
		return findIBAN(text, start)
	case startsJWT(w):
		return findJWT(text, start)
	case len(w) == 6 && w[0]|0x20 == 'b' && bytes.EqualFold(w, []byte("bearer")):
		return findBearer(text, end)
	case ascii.IsDigit(w[len(w)-1]): // card4111…, tel202…
		var buffer [16]byte
		letters := bytes.TrimRight(w, "0123456789")
		if len(letters) <= len(buffer) {
			switch keywords[string(appendLower(buffer[:0], letters))] {
			case phoneKeyword, cardKeyword, ssnKeyword:
				return findNumber(text, start+len(letters), c)
			}
		}
	}
	return kind.Span{}
}

// findEmail extends an address in both directions from its at sign, text[sign:domain].
func findEmail(text []byte, sign, domain int) kind.Span {
	const maxLen = 255 // of either half
	end, dot := 0, 0
	for i := domain; i < len(text) && i-domain < maxLen; {
		r, size := utf8.DecodeRune(text[i:])
		if r == '.' && i > domain {
			dot = i
		} else if r != '-' && r != '_' && !isWordRune(r) {
			break
		}
		i += size
		if dot > 0 && i-dot > 2 && !ascii.IsDigit(text[dot+1]) && isWordRune(r) {
			end = i
		}
	}
	start := sign
	for i := sign; end > 0 && i > 0 && sign-i < maxLen; {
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

func findIPv6(text []byte, start int) kind.Span {
	const maxLen = 46
	end, colons, digits := start, 0, 0
	for ; end < len(text) && end-start < maxLen; end++ {
		if b := text[end]; b == ':' {
			colons++
		} else if ascii.IsDigit(b) {
			digits++
		} else if !ascii.IsHex(b) && b != '.' {
			break
		}
	}
	candidate := bytes.TrimRight(text[start:end], ".")
	// Without a digit, a short one is more likely a scope in source code: a::b.
	if colons < 2 || colons > 9 || digits == 0 && colons < 4 || colons < 6 && !bytes.Contains(candidate, []byte("::")) {
		return kind.Span{}
	}
	// The second try leaves out a port, or the colon of an error message.
	for _, n := range [...]int{len(candidate), bytes.LastIndexByte(candidate, ':')} {
		if _, err := netip.ParseAddr(string(candidate[:n])); err == nil && !isAlnum(byteAt(text, start+n)) {
			return kind.Span{Start: start, End: start + n, Kind: kind.IP}
		}
	}
	return kind.Span{}
}

// findIBAN returns the longest sequence of groups from start that has a valid checksum.
func findIBAN(text []byte, start int) kind.Span {
	const minLen, maxLen = 15, 34
	var span kind.Span
	remainder := 0
	length := 4
	digits := 2
	hex := ascii.IsHex(text[start]) && ascii.IsHex(text[start+1])
	plain := true // grouped by nothing but ASCII spaces and dashes
	for i := start + 4; length < maxLen; i++ {
		switch b := byteAt(text, i); {
		case b == ' ' || b == '-':
			i++
		case plain && span.Kind != kind.None: // any other separator comes after the IBAN
		case b == '.' && length%4 == 0:
			plain = false
			i++
		case b >= utf8.RuneSelf:
			plain = false
			_, size := anySeparatorAt(text[i:])
			i += size
		}
		b := byteAt(text, i)
		if !isAlnum(b) {
			break
		}
		remainder = mod97(remainder, b)
		length++
		hex = hex && ascii.IsHex(b)
		if ascii.IsDigit(b) {
			digits++
		}
		// No IBAN is 32 hex digits, and one such id in 97 would pass for one.
		if length < minLen || digits < 8 || isAlnum(byteAt(text, i+1)) || hex && length == 32 {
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

// startsJWT reports whether text starts like a base64-encoded JSON object.
func startsJWT(text []byte) bool {
	return len(text) > 2 && text[0] == 'e' && text[1] == 'y' && (text[2] == 'J' || text[2] == 'A')
}

func findJWT(text []byte, start int) kind.Span {
	end, dots := start, 0
	for ; end < len(text); end++ {
		b := text[end]
		if dots == 0 && (b == '-' || b == '_') && startsJWT(text[end+1:]) {
			break // Find tries that word next; scanning on from each would take quadratic time
		}
		if b == '.' && (dots == 1 || isBase64(byteAt(text, end+1)) || byteAt(text, end+1) == '.') {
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

// findBearer returns the credential after the word "bearer". It does not match "bearer
// bonds" or Bearer realm="api".
func findBearer(text []byte, after int) kind.Span {
	if byteAt(text, after) != ' ' {
		return kind.Span{}
	}
	start := after + 1
	end := start
	word := true
	for ; end < len(text) && (isBase64(text[end]) || bytes.IndexByte([]byte(".~+/="), text[end]) >= 0); end++ {
		b := text[end]
		word = word && ('a' <= b && b <= 'z' || end == start && ascii.IsLetter(b) || b == '.' && !isAlnum(byteAt(text, end+1)))
	}
	for end > start && text[end-1] == '.' {
		end--
	}
	if end-start < minBearerLen || word && end-start < 16 || text[end-1] == '=' && byteAt(text, end) == '"' {
		return kind.Span{}
	}
	return kind.Span{Start: start, End: end, Kind: kind.Secret}
}

const uuidLayout = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

// isUUID reports whether text starts with a UUID. Its groups are often all digits, and
// would be mistaken for cards and phone numbers.
func isUUID(text []byte) bool {
	if len(text) < len(uuidLayout) || text[8] != '-' {
		return false
	}
	for i, b := range text[:len(uuidLayout)] {
		if uuidLayout[i] == '-' && b != '-' || uuidLayout[i] == 'x' && !ascii.IsHex(b) {
			return false
		}
	}
	return true
}

// byteAt returns text[i], or 0 if i is out of range.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func isSpace(b byte) bool  { return b == ' ' || b == '\n' }
func isAlnum(b byte) bool  { return ascii.IsLetter(b) || ascii.IsDigit(b) }
func isBase64(b byte) bool { return isAlnum(b) || b == '-' || b == '_' }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
