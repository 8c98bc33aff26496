package redact

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"slices"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/ascii"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// needsJudging is false for most texts: those that no case of judge applies to.
func (p *pass) needsJudging(s *slot, text []byte) bool {
	const telling = field.Key | field.Person | field.Name | field.NameHalf | labelled
	return s.kind|s.hint != kind.None || s.role&telling != 0 || p.strict || p.isClientID(text)
}

// judge returns the kind of a text that is personal as a whole, and remembers
// it. The first case that applies decides.
func (p *pass) judge(d *document, at place, text []byte) kind.Kind {
	k, c := kind.None, named
	switch {
	case p.isClient(at, text):
		return kind.Client
	case at.mode&kept != 0:
		return kind.None
	case at.kind != kind.None:
		if k = at.kind; at.mode&direct == 0 {
			c = below
		}
	case at.hint != kind.None && fitsHint(at, text):
		if k, c = at.hint, guessed; at.role.Has(field.Holder) {
			c = below
		}
	case at.role.Has(field.Key) && looksGenerated(text):
		k = kind.Secret
	case at.role.Has(field.Person) && namesPerson(at.role, text):
		k, c = kind.Name, guessed
	case at.role.Has(field.NameHalf) && (isProperName(text) || d.groups[at.group].owner.Has(field.Person) && isWords(text)):
		k, c = kind.Name, guessed
	case at.role.Has(field.Name):
		k, c = p.judgeName(d.groups[at.group], text)
		p.agree(k, ofText, text)
	case at.role.Has(labelled):
		k, c = d.groups[at.group].ofText(text)
		p.agree(k, ofText, text)
	}
	if k != kind.None {
		p.remember(k, text, c)
	} else if p.strict && at.mode&readable == 0 {
		return kind.Text
	}
	return k
}

const shortNumeral = 6 // digits, which a short one has fewer of

func (p *pass) isClientID(text []byte) bool {
	return slices.ContainsFunc(p.clients, func(id []byte) bool { return bytes.Equal(text, id) })
}

// isClient reports whether text is the client's id, whole. A short numeral is
// not taken for it where a quantity, a status or a version is expected:
// Content-Length: 42.
func (p *pass) isClient(at place, text []byte) bool {
	if !p.isClientID(text) {
		return false
	}
	return !at.role.Has(field.Measure|field.Descriptor|field.Version) || len(text) >= shortNumeral || countDigits(text) < len(text)
}

// fitsHint reports whether text is what its field only suggests. "account" may
// hold 12345678, or an ordinary id such as acct_1Abc.
func fitsHint(at place, text []byte) bool {
	digits, fewest := countDigits(text), 4
	switch {
	case at.mode&(isName|segment) != 0: // phones: {"2025550143": …} and /token/f3a9…, but not /password/reset
		if digits < 4 && !looksGenerated(text) {
			return false
		}
		if at.hint != kind.Account && at.hint != kind.Card {
			return true
		}
		fewest = 6
	case !at.role.Has(field.Holder): // but not email_sent_on or phone_bill
		return at.hint == kind.Birth || !dateOrAmount.Match(text)
	case at.hint == kind.Secret, at.hint == kind.ID && at.role.Has(field.Value):
		return true
	}
	return digits >= fewest && isNumeral(at.hint, text)
}

var dateOrAmount = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]{5,24})?|-?\d{1,9}\.\d\d)$`)

// isNumeral reports whether text is spelled as a number of kind k is, and not as
// an amount or a program's id.
func isNumeral(k kind.Kind, text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool {
		return r == '_' || r == '.' && k != kind.Phone || r != 'x' && unicode.IsLower(r) // x masks digits
	})
}

// looksGenerated reports whether text could be an API key or a one-time code.
func looksGenerated(text []byte) bool {
	if len(text) < 16 || bytes.ContainsAny(text, " :") {
		return false
	}
	capitals := 0
	for _, b := range text {
		if 'A' <= b && b <= 'Z' {
			capitals++
		}
	}
	// Too many capitals for camelCase, and too few for a CONSTANT.
	return countDigits(text) >= 2 || capitals > len(text)/4 && capitals < len(text)*3/4 && !bytes.Equal(text, bytes.ToUpper(text))
}

var seed = maphash.MakeSeed()

// hashOf keeps texts and numbers apart: a PIN of "100" must leave the quantity 100 be.
func hashOf(domain byte, value []byte) uint64 { return maphash.Bytes(seed, value) ^ uint64(domain) }

func (p *pass) agree(k kind.Kind, domain byte, text []byte) {
	if k != kind.None {
		hash := hashOf(domain, text)
		p.agreed[hash] = kind.First(p.agreed[hash], k)
	}
}

// finalVerdict is a slot's verdict, once the whole record has been read.
func (p *pass) finalVerdict(s *slot, domain byte, text []byte) kind.Kind {
	if !s.role.Has(field.Name|labelled) || len(p.agreed) == 0 || s.mode&kept != 0 {
		return s.verdict
	}
	return kind.First(s.verdict, p.agreed[hashOf(domain, text)])
}

// wantsNumber reports whether a JSON number here could be personal. Most are
// not, and get no slot.
func (p *pass) wantsNumber(at place, number []byte) bool {
	return at.kind != kind.None || at.role.Has(field.Holder) || at.role.Has(field.Naming) && len(p.clients) > 0 || at.depth == 0 ||
		at.role.Has(labelled) && mayBeSerial(number) || p.isLongClient(at, number)
}

// isLongClient reports whether a JSON number is the client's id, and too long to
// equal it by chance, unless it is an amount.
func (p *pass) isLongClient(at place, number []byte) bool {
	return !at.role.Has(field.Measure) && slices.ContainsFunc(p.clients, func(id []byte) bool {
		return len(id) >= shortNumeral && ascii.IsDigit(id[0]) &&
			(bytes.HasPrefix(number, id) || slices.ContainsFunc(number, ascii.IsLetter)) && bytes.Equal(plain(number), id)
	})
}

// mayBeSerial turns most amounts away before they are respelled.
func mayBeSerial(number []byte) bool {
	whole := 0
	for whole < len(number) && ascii.IsDigit(number[whole]) {
		whole++
	}
	return whole >= shortestSerial || slices.ContainsFunc(number[whole:], ascii.IsLetter)
}

func (p *pass) settleNumber(d *document, s *slot) {
	value := plain(d.source[s.start:s.end])
	switch {
	case (s.kind != kind.None || s.role.Has(field.Naming|field.Holder) || s.depth == 0) && p.isClient(s.place, value), p.isLongClient(s.place, value):
		s.verdict = kind.Client
		return
	case s.mode&kept != 0:
	case s.kind != kind.None:
		s.verdict = s.kind
	case s.role.Has(field.Holder) && !s.role.Has(field.Value|field.Plural) && isSerial(s.hint, value):
		s.verdict = s.hint
	case s.role.Has(labelled):
		s.verdict = d.groups[s.group].ofNumber(value)
		p.agree(s.verdict, ofNumber, value)
	case s.depth == 0: // a body that is a bare numeral is as likely text as JSON
		if p.spans = shape.Find(p.spans[:0], value, shape.Context{Naming: true}); len(p.spans) > 0 {
			s.verdict = p.spans[0].Kind
		}
	}
	if s.verdict != kind.None {
		p.remember(s.verdict, value, named)
	}
}

const shortestSerial = 7 // digits

// isSerial reports whether a number under a field such as account or token is
// too long a whole number to be a quantity.
func isSerial(k kind.Kind, number []byte) bool {
	return countDigits(number) == len(number) && (len(number) >= shortestSerial || k == kind.Secret && len(number) >= 4)
}

// plain returns the spelling that all spellings of a JSON number share.
func plain(number []byte) []byte {
	if countDigits(number) == len(number) && len(number) <= payload.MaxExponent {
		return number
	}
	return []byte(payload.CanonicalNumber(string(number)))
}
