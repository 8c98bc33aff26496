package shape

import (
	"bytes"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/redact/internal/ascii"
)

// A phone number has at most 15 digits (ITU E.164), here with room for the
// prefix that dials abroad.
const fewestDigits, mostDigits = 7, 17

// phone returns how many groups make a phone number, or 0. The less its shape
// says, the more the words around it must.
func (r *run) phone(c Context) int {
	if n := r.northAmerican(); n > 0 {
		return n
	}
	n := r.n
	for n > 0 && (r.digits(n) > mostDigits || !r.endsAfter(n) || r.groups[n-1].bracketed) {
		n--
	}
	total := r.digits(n)
	if total < fewestDigits || r.isAmount(n) {
		return 0
	}
	if r.plus && total >= 8 || r.hasAreaCode(n) {
		return n
	}
	if c.Version {
		return 0
	}
	switch cue := r.cue(n); {
	case cue == phoneCue:
		return n
	case cue == weakCue && !r.beginsStreet(n):
		return n
	case cue == noCue && n == r.n && !r.prefixed() && !c.Naming && (r.hasTrunk() || r.isGrouped() || r.fillsLine()):
		return n
	}
	return 0
}

// northAmerican matches 202-555-0143, after a 1 or 001 or neither.
func (r *run) northAmerican() int {
	i := 0
	if first := string(r.bytes(0)); first == "1" || first == "001" {
		i = 1
	}
	if !r.sized(i, 3, 3, 4) || r.plus && i == 0 || !r.endsAfter(i+3) || r.prefixed() && r.cue(i+3) != phoneCue {
		return 0
	}
	return i + 3
}

// isAmount matches 1234567.89, $1234567 and 1 234 567,89.
func (r *run) isAmount(n int) bool {
	last := r.groups[n-1]
	if at(r.text, r.start-1) == '$' || at(r.text, last.end) == '%' {
		return true
	}
	if at(r.text, last.end) == ',' && last.size() == 3 && ascii.IsDigit(at(r.text, last.end+1)) {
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
func (r *run) hasAreaCode(n int) bool {
	for i, g := range r.groups[:min(n, 2)] {
		if g.bracketed && (g.size() < 4 || r.bytes(i)[0] == '0') {
			return r.digits(n) >= 8
		}
	}
	return false
}

// hasTrunk matches a national number with its leading 0, as in 0470 12 34 56.
// A zip code or a house number before another number has a shorter second half.
func (r *run) hasTrunk() bool {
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

// fillsLine matches a number in groups on a line of its own under one that ends
// an address or a name, as in a signature.
func (r *run) fillsLine() bool {
	next := at(r.text, r.groups[r.n-1].end)
	if r.n < 2 || r.groups[1].separator != ' ' || r.digits(r.n) > 11 || at(r.text, r.start-1) != '\n' || next != 0 && next != '\r' && next != '\n' {
		return false
	}
	above := bytes.TrimRight(r.text[max(0, r.start-64):r.start], "\r\n")
	return slices.ContainsFunc(above[bytes.LastIndexByte(above, '\n')+1:], isCueByte)
}

// isGrouped matches a number laid out to be read aloud, as in 601 234 567 and
// 91-234-56-78, but not a count in thousands, a row of figures or an id in fours.
func (r *run) isGrouped() bool {
	total := r.digits(r.n)
	if r.n < 3 || total < 8 || total > 11 {
		return false
	}
	threes, pairs := true, true
	for i, g := range r.groups[:r.n] {
		if g.size() < 2 || g.size() > 4 || g.separator == '/' {
			return false
		}
		threes, pairs = threes && (i == 0 || g.size() == 3), pairs && g.size() == 2
	}
	switch {
	case threes:
		return r.n == 3 && total == 9 && r.groups[1].separator != '.' && !r.beforeWord(r.n)
	case pairs:
		return r.groups[1].separator != ' '
	}
	return r.groups[0].size() < 4 // one that begins with a year is a reference
}

func (r *run) beforeWord(n int) bool {
	end := r.groups[n-1].end
	next := at(r.text, end+1)
	return at(r.text, end) == ' ' && (ascii.IsLetter(next) || next >= 0x80)
}

// beginsStreet matches the numbers of 3747 3911 Fourth Avenue.
func (r *run) beginsStreet(n int) bool {
	next := r.text[r.groups[n-1].end:]
	return n == 2 && r.groups[1].separator == ' ' && r.beforeWord(n) && (next[1] < 'a' && ascii.IsLetter(at(next, 2)) || next[1] >= 0x80)
}

// extension returns the length of an x123 or ext. 123 at the start of text.
func extension(text []byte) int {
	i := 0
	if at(text, i) == ' ' {
		i++
	}
	switch {
	case at(text, i)|0x20 == 'x':
		i++
	case len(text) > i+3 && bytes.EqualFold(text[i:i+3], []byte("ext")):
		if i += 3; at(text, i) == '.' {
			i++
		}
		if at(text, i) == ' ' {
			i++
		}
	default:
		return 0
	}
	start := i
	for i-start < 6 && ascii.IsDigit(at(text, i)) {
		i++
	}
	if i == start || isAlnum(at(text, i)) {
		return 0
	}
	return i
}

// A cue is what a word says of the numeral near it.
type cue uint8

const (
	noCue cue = iota
	phoneCue
	weakCue // speaks of phones, but also of other things with numbers
	cardCue
	ssnCue
	otherCue // an order, an amount, a licence
)

var cues = func() map[string]cue {
	table := map[string]cue{}
	for c, list := range map[cue]string{
		phoneCue: `phone phones phoned telephone tel ph mobile mob cell cellphone fax desk landline hotline helpline
			call calls called calling callback dial dialed ring sms whatsapp voicemail telefon telefono telefone
			téléphone teléfono tél tlf handy celular móvil`,
		weakCue: `contact contacted reach reached reachable text texted texts message messages answer answering registered
			office home work direct`,
		cardCue: `card cards cc visa mastercard amex maestro credit debit`,
		ssnCue:  `ssn ss social security tin itin taxpayer`,
		otherCue: `order invoice ref reference id account license licence passport tracking serial zip postal postcode dl amount total
			balance price version isbn ticket code policy sku took`,
	} {
		for word := range strings.FieldsSeq(list) {
			table[word] = c
		}
	}
	return table
}()

// cue returns what the nearest telling word before the run says, or the label
// right after its first n groups, as in "555 0143 (mobile)".
func (r *run) cue(n int) cue {
	const words, reach = 6, 64
	var buffer [16]byte
	end := r.groups[n-1].end
	for gap := 0; gap < 2 && strings.IndexByte(" -(", at(r.text, end)) >= 0; gap++ {
		end++
	}
	stop := end
	for stop-end < len(buffer) && ascii.IsLetter(at(r.text, stop)) {
		stop++
	}
	switch string(lower(buffer[:0], r.text[end:stop])) {
	case "phone", "tel", "mobile", "cell", "fax", "office", "home", "work":
		return phoneCue
	}

	from := max(0, r.start-reach)
	before := r.text[from:r.start]
	afterNumber, linked := false, true
	for range words {
		end := len(before)
		for end > 0 && !isCueByte(before[end-1]) {
			end--
		}
		start := end
		for start > 0 && isCueByte(before[start-1]) {
			start--
		}
		word := lower(buffer[:0], before[start:min(end, start+len(buffer))])
		c := cues[string(word)]
		if c == weakCue && bytes.ContainsAny(r.text[from+end:r.start], "0123456789") {
			return noCue // it spoke of that number: "the office at 12 Quay Street, 1234-567"
		}
		if c == otherCue && !linked {
			return noCue // it does not name the number: "send the code to 020 7946 0958"
		}
		if c != noCue || len(word) == 0 {
			return c
		}
		switch string(word) {
		case "to", "on", "at", "via":
			linked = false
		case "my", "his", "her", "your", "our", "their", "this", "new":
			if afterNumber { // with nothing between, "my number" is a phone's
				return weakCue
			}
		}
		before, afterNumber = before[:start], string(word) == "number"
	}
	return noCue
}

func isCueByte(b byte) bool { return ascii.IsLetter(b) || b >= 0x80 }

func lower(dst, word []byte) []byte {
	for _, b := range word {
		if ascii.IsLetter(b) {
			b |= 0x20
		}
		dst = append(dst, b)
	}
	return dst
}
