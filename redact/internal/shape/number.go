package shape

import (
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A digitRun is groups of digits with single separators between them, as in
// +44 (0)20 7946 0958. Cards, SSNs, IPv4 addresses and phone numbers all have this form.
type digitRun struct {
	text   []byte
	start  int
	plus   bool
	n      int
	groups [10]digitGroup
}

type digitGroup struct {
	start, end int
	separator  byte // the one before the group: a space, '-', '.', '/', or 0 next to a bracket
	bracketed  bool
}

func (g digitGroup) size() int { return g.end - g.start }

// findNumber tries the shapes that consist of digits, at text[start].
func findNumber(text []byte, start int, c Context) kind.Span {
	r := digitRun{text: text, start: start}
	r.read(separatorAt)
	if r.n == 0 {
		return kind.Span{}
	}
	before := byteAt(text, start-1)
	continues := ascii.IsDigit(byteAt(text, start-2)) && ascii.IsDigit(text[start])
	if continues && before == '.' || r.plus && ascii.IsDigit(before) {
		return kind.Span{} // a fraction, a sum or a time zone
	}
	if !c.Version && r.isIPv4() {
		return r.span(4, kind.IP)
	}
	r.trim()
	if r.n == 0 {
		return kind.Span{}
	}
	if r.isDate() {
		return r.span(3, kind.None)
	}
	if n := r.cardGroups(c); n > 0 {
		return r.span(n, kind.Card)
	}
	if r.hasSizes(0, 4) && byteAt(text, r.groups[r.n-1].end) >= utf8.RuneSelf {
		wide := digitRun{text: text, start: start}
		wide.read(anySeparatorAt)
		wide.trim()
		if n := wide.cardGroups(c); n > 0 {
			return wide.span(n, kind.Card)
		}
	}
	if continues && (before == '-' || before == '/' || before == ':') {
		return kind.Span{} // the middle of a longer id
	}
	if n := r.ssnGroups(); n > 0 {
		return r.span(n, kind.SSN)
	}
	if n := r.phoneGroups(c); n > 0 {
		span := r.span(n, kind.Phone)
		span.End += extensionLen(text[span.End:])
		return span
	}
	return kind.Span{}
}

func (r *digitRun) read(separatorAt func([]byte) (byte, int)) {
	i := r.start
	r.plus = r.text[i] == '+'
	if r.plus {
		i++
		if byteAt(r.text, i) == ' ' {
			i++
		}
	}
	var separator byte
	for r.n < len(r.groups) {
		g := digitGroup{separator: separator, bracketed: byteAt(r.text, i) == '('}
		if g.bracketed {
			i++
			if r.n == 0 && byteAt(r.text, i) == '+' {
				r.plus = true
				i++
			}
		}
		g.start = i
		for ascii.IsDigit(byteAt(r.text, i)) {
			i++
		}
		g.end = i
		if g.size() == 0 || g.bracketed && (byteAt(r.text, i) != ')' || g.size() > 5) {
			return
		}
		if g.bracketed {
			i++
		}
		r.groups[r.n] = g
		r.n++
		var size int
		separator, size = separatorAt(r.text[i:])
		if separator == '/' && r.n > 2 {
			return // only an area code ends in a slash
		}
		i += size
	}
}

func separatorAt(text []byte) (separator byte, size int) {
	r, size := utf8.DecodeRune(text)
	switch r {
	case ' ', '\u00a0', '\u2009', '\u202f':
		return ' ', size
	case '-', '\u2010', '\u2011', '\u2012', '\u2013':
		return '-', size
	case '.', '/':
		return byte(r), size
	}
	return 0, 0
}

// anySeparatorAt is separatorAt with every space and dash of Unicode, its invisible characters and
// its raised dots. It is for values with a checksum, which rules out most chance matches.
func anySeparatorAt(text []byte) (separator byte, size int) {
	switch r, size := utf8.DecodeRune(text); {
	case unicode.In(r, unicode.Zs, unicode.Cf), r == '·', r == '•', r == '・':
		return ' ', size
	case unicode.Is(unicode.Pd, r), r == '\u2212':
		return '-', size
	}
	return separatorAt(text)
}

// trim drops the last group if it belongs to the text that follows: 24h, 10:30, (2).
func (r *digitRun) trim() {
	last := r.groups[r.n-1]
	next := byteAt(r.text, last.end)
	if last.bracketed || ascii.IsLetter(next) && extensionLen(r.text[last.end:]) == 0 ||
		next == ':' && last.size() <= 2 && ascii.IsDigit(byteAt(r.text, last.end+1)) {
		r.n--
	}
}

func (r *digitRun) span(n int, k kind.Kind) kind.Span {
	return kind.Span{Start: r.start, End: r.groups[n-1].end, Kind: k}
}

func (r *digitRun) bytes(i int) []byte { return r.text[r.groups[i].start:r.groups[i].end] }

// value returns the i-th group as a number. It overflows on a long group.
func (r *digitRun) value(i int) int {
	v := 0
	for _, b := range r.bytes(i) {
		v = v*10 + int(b-'0')
	}
	return v
}

// digits returns the number of digits in the first n groups.
func (r *digitRun) digits(n int) int {
	total := 0
	for _, g := range r.groups[:n] {
		total += g.size()
	}
	return total
}

// hasSizes reports whether the groups from the i-th on have these sizes.
func (r *digitRun) hasSizes(i int, sizes ...int) bool {
	for j, size := range sizes {
		if i+j >= r.n || r.groups[i+j].size() != size {
			return false
		}
	}
	return true
}

// isUniform reports whether the first n groups have no plus sign, no brackets, and the same
// separator throughout.
func (r *digitRun) isUniform(n int) bool {
	for i, g := range r.groups[:n] {
		if g.bracketed || i > 1 && g.separator != r.groups[1].separator {
			return false
		}
	}
	return !r.plus
}

// canEndAfter reports whether a value can end after n groups. It cannot if a dash or a dot
// joins more digits to it.
func (r *digitRun) canEndAfter(n int) bool { return n == r.n || r.groups[n].separator == ' ' }

// hasIDPrefix reports whether the digits are the end of an id, as in ORD-123 or #123.
func (r *digitRun) hasIDPrefix() bool {
	before := byteAt(r.text, r.start-1)
	return before == '#' || (before == '-' || before == '_') && ascii.IsLetter(byteAt(r.text, r.start-2))
}

func (r *digitRun) isIPv4() bool {
	if r.n < 4 || !r.isUniform(4) || r.groups[1].separator != '.' || r.n > 4 && r.groups[4].separator == '.' {
		return false
	}
	for i := range 4 {
		if r.groups[i].size() > 3 || r.value(i) > 255 {
			return false
		}
	}
	return !ascii.IsLetter(byteAt(r.text, r.groups[3].end))
}

func (r *digitRun) isDate() bool {
	if r.n < 3 || !r.isUniform(3) || r.groups[1].separator == ' ' && r.n > 3 || r.groups[1].size() > 2 {
		return false
	}
	year := func(i int) bool { return r.groups[i].size() == 4 && r.value(i) >= 1900 && r.value(i) < 2200 }
	day := func(i int) bool { return r.groups[i].size() <= 2 && r.value(i) <= 31 }
	return day(1) && (year(0) && day(2) || day(0) && year(2))
}

const minCardDigits, maxCardDigits = 12, 19

// cardGroups returns how many groups form a card number, or 0.
func (r *digitRun) cardGroups(c Context) int {
	for n := min(r.n, 5); n > 0; n-- {
		total := r.digits(n)
		if total < minCardDigits || total > maxCardDigits || !r.isUniform(n) || n < r.n && r.groups[n].separator == '.' {
			continue
		}
		if n > 1 && (n < 3 || !r.hasSizes(0, 4) || r.groups[1].size() < 4) {
			continue
		}
		var buffer [maxCardDigits]byte
		digits := buffer[:0]
		for i := range n {
			digits = append(digits, r.bytes(i)...)
		}
		if !leaf.PassesLuhn(digits) {
			continue
		}
		// One number in ten passes the Luhn check. So one that is likely an id or a time
		// also needs an issuer's prefix, or a word for a card nearby.
		likelyID := c.Identifier || r.hasIDPrefix() || n == 1 && looksLikeTime(digits)
		if !likelyID || leaf.HasIssuerPrefix(digits) || r.nearestKeyword(n) == cardKeyword {
			return n
		}
	}
	return 0
}

// looksLikeTime reports whether digits start like an epoch time, a compact date or a
// zero-padded serial number.
func looksLikeTime(digits []byte) bool {
	epoch := digits[0] == '1' && len(digits)%3 == 1 // in milli-, micro- or nanoseconds
	return epoch || digits[0] == '1' && digits[1] == '9' && len(digits) == 14 || (digits[0] == '2' || digits[0] == '0') && digits[1] == '0'
}

// ssnGroups returns how many groups form a US social security number, or 0.
func (r *digitRun) ssnGroups() int {
	switch {
	case r.hasSizes(0, 3, 2, 4) && r.isUniform(3) && r.canEndAfter(3):
		return 3
	case r.hasSizes(0, 9) && r.isUniform(1) && r.canEndAfter(1) && r.nearestKeyword(1) == ssnKeyword:
		return 1
	}
	return 0
}
