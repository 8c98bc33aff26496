package shape

import (
	"bytes"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A run is groups of digits with single separators between them, as in
// +44 (0)20 7946 0958. Cards, SSNs, IPv4 addresses and phones are all runs.
type run struct {
	text   []byte
	start  int
	plus   bool
	n      int
	groups [10]group
}

type group struct {
	start, end int
	separator  byte // what stands before it: a space, '-', '.', '/', or 0 beside a bracket
	bracketed  bool
}

func (g group) size() int { return g.end - g.start }

// number tries the shapes made of digits at text[start].
func number(text []byte, start int, c Context) kind.Span {
	r := run{text: text, start: start}
	if r.read(); r.n == 0 {
		return kind.Span{}
	}
	before := at(text, start-1)
	continues := ascii.IsDigit(at(text, start-2)) && ascii.IsDigit(text[start])
	if continues && before == '.' || r.plus && ascii.IsDigit(before) {
		return kind.Span{} // a fraction, a sum or a time zone
	}
	if !c.Version && r.isIPv4() {
		return r.span(4, kind.IP)
	}
	if r.trim(); r.n == 0 {
		return kind.Span{}
	}
	if r.isDate() {
		return r.span(3, kind.None)
	}
	if n := r.card(c); n > 0 {
		return r.span(n, kind.Card)
	}
	if continues && (before == '-' || before == '/' || before == ':') {
		return kind.Span{} // the middle of a longer id
	}
	if n := r.ssn(); n > 0 {
		return r.span(n, kind.SSN)
	}
	if n := r.phone(c); n > 0 {
		span := r.span(n, kind.Phone)
		span.End += extension(text[span.End:])
		return span
	}
	return kind.Span{}
}

func (r *run) read() {
	i := r.start
	if r.plus = r.text[i] == '+'; r.plus {
		if i++; at(r.text, i) == ' ' {
			i++
		}
	}
	var separator byte
	for r.n < len(r.groups) {
		g := group{separator: separator, bracketed: at(r.text, i) == '('}
		if g.bracketed {
			if i++; r.n == 0 && at(r.text, i) == '+' {
				r.plus, i = true, i+1
			}
		}
		for g.start = i; ascii.IsDigit(at(r.text, i)); {
			i++
		}
		if g.end = i; g.size() == 0 || g.bracketed && (at(r.text, i) != ')' || g.size() > 5) {
			return
		}
		if g.bracketed {
			i++
		}
		r.groups[r.n], r.n = g, r.n+1
		var size int
		if separator, size = separatorAt(r.text[i:]); separator == '/' && r.n > 2 {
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

// trim drops a last group that belongs to what follows: 24h, 10:30, (2).
func (r *run) trim() {
	last := r.groups[r.n-1]
	next := at(r.text, last.end)
	if last.bracketed || ascii.IsLetter(next) && extension(r.text[last.end:]) == 0 ||
		next == ':' && last.size() <= 2 && ascii.IsDigit(at(r.text, last.end+1)) {
		r.n--
	}
}

func (r *run) span(n int, k kind.Kind) kind.Span {
	return kind.Span{Start: r.start, End: r.groups[n-1].end, Kind: k}
}

func (r *run) bytes(i int) []byte { return r.text[r.groups[i].start:r.groups[i].end] }

// value returns a group as a number. It is meant for short ones.
func (r *run) value(i int) int {
	v := 0
	for _, b := range r.bytes(i) {
		v = v*10 + int(b-'0')
	}
	return v
}

// digits counts those of the first n groups.
func (r *run) digits(n int) int {
	total := 0
	for _, g := range r.groups[:n] {
		total += g.size()
	}
	return total
}

// sized reports whether the groups from the i-th on have these sizes.
func (r *run) sized(i int, sizes ...int) bool {
	for j, size := range sizes {
		if i+j >= r.n || r.groups[i+j].size() != size {
			return false
		}
	}
	return true
}

// even reports whether the first n groups are bare, with one separator throughout.
func (r *run) even(n int) bool {
	for i, g := range r.groups[:n] {
		if g.bracketed || i > 1 && g.separator != r.groups[1].separator {
			return false
		}
	}
	return !r.plus
}

// endsAfter reports whether a value can end with its n-th group, which it
// cannot where a dash or a point ties more digits to it.
func (r *run) endsAfter(n int) bool { return n == r.n || r.groups[n].separator == ' ' }

// prefixed reports whether the run is the tail of an id, as in ORD-123 or #123.
func (r *run) prefixed() bool {
	before := at(r.text, r.start-1)
	return before == '#' || (before == '-' || before == '_') && ascii.IsLetter(at(r.text, r.start-2))
}

func (r *run) isIPv4() bool {
	if r.n < 4 || !r.even(4) || r.groups[1].separator != '.' || r.n > 4 && r.groups[4].separator == '.' {
		return false
	}
	for i := range 4 {
		if r.groups[i].size() > 3 || r.value(i) > 255 {
			return false
		}
	}
	return !ascii.IsLetter(at(r.text, r.groups[3].end))
}

func (r *run) isDate() bool {
	if r.n < 3 || !r.even(3) || r.groups[1].separator == ' ' && r.n > 3 || r.groups[1].size() > 2 {
		return false
	}
	year := func(i int) bool { return r.groups[i].size() == 4 && r.value(i) >= 1900 && r.value(i) < 2200 }
	day := func(i int) bool { return r.groups[i].size() <= 2 && r.value(i) <= 31 }
	return day(1) && (year(0) && day(2) || day(0) && year(2))
}

// card returns how many groups make a card number, or 0.
func (r *run) card(c Context) int {
	for n := min(r.n, 5); n > 0; n-- {
		total := r.digits(n)
		if total < 12 || total > 19 || !r.even(n) || n < r.n && r.groups[n].separator == '.' {
			continue
		}
		if n > 1 && (n < 3 || !r.sized(0, 4) || r.groups[1].size() < 4) {
			continue
		}
		var buffer [19]byte
		digits := buffer[:0]
		for i := range n {
			digits = append(digits, r.bytes(i)...)
		}
		if !luhn(digits) {
			continue
		}
		// One numeral in ten passes Luhn's check, so where there is reason to
		// think it an id or a time, it must also look issued or be called a card.
		doubted := c.Naming || r.prefixed() || n == 1 && looksLikeTime(digits)
		if !doubted || issued(digits) || r.cue(n) == cardCue {
			return n
		}
	}
	return 0
}

func luhn(digits []byte) bool {
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// looksLikeTime reports whether digits begin as epoch times, compact dates and
// padded serial numbers do.
func looksLikeTime(digits []byte) bool {
	epoch := digits[0] == '1' && len(digits)%3 == 1 // in milli-, micro- or nanoseconds
	return epoch || digits[0] == '1' && digits[1] == '9' && len(digits) == 14 || (digits[0] == '2' || digits[0] == '0') && digits[1] == '0'
}

// issued reports whether a card network uses this first digit with this length.
func issued(digits []byte) bool {
	switch n := len(digits); digits[0] {
	case '0':
		return bytes.HasPrefix(digits, []byte("0604"))
	case '1':
		return n == 15 && bytes.HasPrefix(digits, []byte("1800"))
	case '2':
		return (n == 15 || n == 16) && digits[1] != '0'
	case '3':
		return n >= 14
	case '4':
		return n == 13 || n == 16 || n == 19
	case '5', '6':
		return true
	}
	return false
}

// ssn returns how many groups make a US social security number, or 0.
func (r *run) ssn() int {
	switch {
	case r.sized(0, 3, 2, 4) && r.even(3) && r.endsAfter(3):
		return 3
	case r.sized(0, 9) && r.even(1) && r.endsAfter(1) && r.cue(1) == ssnCue:
		return 1
	}
	return 0
}
