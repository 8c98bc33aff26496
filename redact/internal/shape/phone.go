package shape

import (
	"bytes"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
)

// A phone number has at most 15 digits (ITU E.164). The limit here leaves room for an
// international dialling prefix.
const minPhoneDigits, maxPhoneDigits = 7, 17

// phoneGroups returns how many groups form a phone number, or 0. The less distinctive the
// format, the stronger the keyword nearby must be.
func (r *digitRun) phoneGroups(c Context) int {
	if n := r.northAmericanGroups(); n > 0 {
		return n
	}
	n := r.n
	for n > 0 && (r.digits(n) > maxPhoneDigits || !r.canEndAfter(n) || r.groups[n-1].bracketed) {
		n--
	}
	total := r.digits(n)
	if total < minPhoneDigits || r.isAmount(n) {
		return 0
	}
	if r.plus && total >= 8 || r.hasAreaCode(n) {
		return n
	}
	if c.Version {
		return 0
	}
	switch k := r.nearestKeyword(n); {
	case k == phoneKeyword:
		return n
	case k == weakPhoneKeyword && !r.startsStreetAddress(n):
		return n
	case k == noKeyword && n == r.n && !r.hasIDPrefix() && !c.Identifier && (r.hasTrunkPrefix() || r.hasPhoneGrouping() || r.fillsLine()):
		return n
	}
	return 0
}

// northAmericanGroups matches 202-555-0143, with an optional leading 1 or 001. It returns
// the number of groups, or 0.
func (r *digitRun) northAmericanGroups() int {
	i := 0
	if first := string(r.bytes(0)); first == "1" || first == "001" {
		i = 1
	}
	if !r.hasSizes(i, 3, 3, 4) || r.plus && i == 0 || !r.canEndAfter(i+3) || r.hasIDPrefix() && r.nearestKeyword(i+3) != phoneKeyword {
		return 0
	}
	return i + 3
}

// isAmount matches 1234567.89, $1234567 and 1 234 567,89.
func (r *digitRun) isAmount(n int) bool {
	last := r.groups[n-1]
	if byteAt(r.text, r.start-1) == '$' || byteAt(r.text, last.end) == '%' {
		return true
	}
	if byteAt(r.text, last.end) == ',' && last.size() == 3 && ascii.IsDigit(byteAt(r.text, last.end+1)) {
		return true
	}
	if last.separator != '.' || n > 2 && r.groups[n-2].separator == '.' {
		return false
	}
	// Domain registries write phones as +1.2025550143.
	return !r.plus || n != 2 || r.groups[0].size() > 3 || last.size() < 9 || last.size() > 10 || r.value(0) == 0
}

// hasAreaCode matches (02) 5550 1234 and 8 (495) 123-45-67, but not a year in
// brackets before a range of pages.
func (r *digitRun) hasAreaCode(n int) bool {
	for i, g := range r.groups[:min(n, 2)] {
		if g.bracketed && (g.size() < 4 || r.bytes(i)[0] == '0') {
			return r.digits(n) >= 8
		}
	}
	return false
}

// hasTrunkPrefix matches a national number with its leading 0, as in 0470 12 34 56. A zip
// code or a house number followed by another number has a shorter second half.
func (r *digitRun) hasTrunkPrefix() bool {
	total := r.digits(r.n)
	if r.bytes(0)[0] != '0' || r.groups[0].size() < 2 || total < 9 {
		return false
	}
	if r.n == 1 { // only in a sentence: alone, it is as likely a padded id
		return r.bytes(0)[1] != '0' && (total == 10 || total == 11) && r.start > 0 && isSpace(r.text[r.start-1])
	}
	if bytes.HasPrefix(r.bytes(0), []byte("00")) {
		return r.groups[0].size() <= 5 && r.value(0) != 0 && total >= 11
	}
	return total <= 12 && (r.groups[0].size() <= 5 || r.groups[0].size() == 6 && r.n == 4) && (r.n > 2 || r.groups[1].size() >= 6)
}

// fillsLine matches a grouped number alone on its line, below a line with letters such as
// an address or a name, as in an email signature.
func (r *digitRun) fillsLine() bool {
	next := byteAt(r.text, r.groups[r.n-1].end)
	if r.n < 2 || r.groups[1].separator != ' ' || r.digits(r.n) > 11 || byteAt(r.text, r.start-1) != '\n' || next != 0 && next != '\r' && next != '\n' {
		return false
	}
	above := bytes.TrimRight(r.text[max(0, r.start-64):r.start], "\r\n")
	return slices.ContainsFunc(above[bytes.LastIndexByte(above, '\n')+1:], isLetterByte)
}

// hasPhoneGrouping matches a number grouped as phone numbers are, as in 601 234 567 and
// 91-234-56-78. It excludes a count with thousands separators, a row of figures and an id
// in groups of four.
func (r *digitRun) hasPhoneGrouping() bool {
	total := r.digits(r.n)
	if r.n < 3 || total < 8 || total > 11 {
		return false
	}
	threes, pairs := true, true
	for i, g := range r.groups[:r.n] {
		if g.size() < 2 || g.size() > 4 || g.separator == '/' {
			return false
		}
		threes = threes && (i == 0 || g.size() == 3)
		pairs = pairs && g.size() == 2
	}
	switch {
	case threes:
		return r.n == 3 && total == 9 && r.groups[1].separator != '.' && !r.beforeWord(r.n)
	case pairs:
		return r.groups[1].separator != ' '
	}
	return r.groups[0].size() < 4 // one that begins with a year is a reference
}

func (r *digitRun) beforeWord(n int) bool {
	end := r.groups[n-1].end
	next := byteAt(r.text, end+1)
	return byteAt(r.text, end) == ' ' && (ascii.IsLetter(next) || next >= 0x80)
}

// startsStreetAddress matches the numbers of 3747 3911 Fourth Avenue.
func (r *digitRun) startsStreetAddress(n int) bool {
	next := r.text[r.groups[n-1].end:]
	return n == 2 && r.groups[1].separator == ' ' && r.beforeWord(n) && (next[1] < 'a' && ascii.IsLetter(byteAt(next, 2)) || next[1] >= 0x80)
}

// extensionLen returns the length of an x123 or ext. 123 at the start of text.
func extensionLen(text []byte) int {
	i := 0
	if byteAt(text, i) == ' ' {
		i++
	}
	switch {
	case byteAt(text, i)|0x20 == 'x':
		i++
	case len(text) > i+3 && bytes.EqualFold(text[i:i+3], []byte("ext")):
		i += 3
		if byteAt(text, i) == '.' {
			i++
		}
		if byteAt(text, i) == ' ' {
			i++
		}
	default:
		return 0
	}
	start := i
	for i-start < 6 && ascii.IsDigit(byteAt(text, i)) {
		i++
	}
	if i == start || isAlnum(byteAt(text, i)) {
		return 0
	}
	return i
}

// A keyword is what a word implies about a number near it.
type keyword uint8

const (
	noKeyword keyword = iota
	phoneKeyword
	weakPhoneKeyword // used with phone numbers, but also with other numbers
	cardKeyword
	ssnKeyword
	otherKeyword // an order, an amount, a licence
)

var keywords = func() map[string]keyword {
	table := map[string]keyword{}
	for k, list := range map[keyword]string{
		phoneKeyword: `phone phones phoned telephone tel ph mobile mob cell cellphone fax desk landline hotline helpline
			call calls called calling callback dial dialed ring sms whatsapp voicemail telefon telefono telefone
			téléphone teléfono tél tlf handy celular móvil`,
		weakPhoneKeyword: `contact contacted reach reached reachable text texted texts message messages answer answering registered
			office home work direct`,
		cardKeyword: `card cards cc visa mastercard amex maestro credit debit`,
		ssnKeyword:  `ssn ss social security tin itin taxpayer`,
		otherKeyword: `order invoice ref reference id account license licence passport tracking serial zip postal postcode dl amount total
			balance price version isbn ticket code policy sku took`,
	} {
		for word := range strings.FieldsSeq(list) {
			table[word] = k
		}
	}
	return table
}()

// nearestKeyword returns the keyword right after the first n groups, as in
// "555 0143 (mobile)", or else the nearest one before them.
func (r *digitRun) nearestKeyword(n int) keyword {
	const maxWords, maxDistance = 6, 64
	var buffer [16]byte
	end := r.groups[n-1].end
	for gap := 0; gap < 2 && strings.IndexByte(" -(", byteAt(r.text, end)) >= 0; gap++ {
		end++
	}
	stop := end
	for stop-end < len(buffer) && ascii.IsLetter(byteAt(r.text, stop)) {
		stop++
	}
	switch string(appendLower(buffer[:0], r.text[end:stop])) {
	case "phone", "tel", "mobile", "cell", "fax", "office", "home", "work":
		return phoneKeyword
	}

	from := max(0, r.start-maxDistance)
	before := r.text[from:r.start]
	afterNumber := false
	linked := true
	for range maxWords {
		end := len(before)
		for end > 0 && !isLetterByte(before[end-1]) {
			end--
		}
		start := end
		for start > 0 && isLetterByte(before[start-1]) {
			start--
		}
		word := appendLower(buffer[:0], before[start:min(end, start+len(buffer))])
		k := keywords[string(word)]
		if k == weakPhoneKeyword && bytes.ContainsAny(r.text[from+end:r.start], "0123456789") {
			return noKeyword // it refers to an earlier number: "the office at 12 Quay Street, 1234-567"
		}
		if k == otherKeyword && !linked {
			return noKeyword // it does not describe the number: "send the code to 020 7946 0958"
		}
		if k != noKeyword || len(word) == 0 {
			return k
		}
		switch string(word) {
		case "to", "on", "at", "via":
			linked = false
		case "my", "his", "her", "your", "our", "their", "this", "new":
			if afterNumber { // "my number", with no word between, means a phone number
				return weakPhoneKeyword
			}
		}
		before = before[:start]
		afterNumber = string(word) == "number"
	}
	return noKeyword
}

func isLetterByte(b byte) bool { return ascii.IsLetter(b) || b >= 0x80 }

func appendLower(dst, word []byte) []byte {
	for _, b := range word {
		if ascii.IsLetter(b) {
			b |= 0x20
		}
		dst = append(dst, b)
	}
	return dst
}
