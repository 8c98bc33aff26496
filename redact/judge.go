package redact

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// needsJudging is false for most texts: those that no case of judge applies to.
func (p *pass) needsJudging(s *slot, text []byte) bool {
	const telling = field.Key | field.Person | field.Name | field.NameHalf | field.Value
	return s.kind|s.hint != kind.None || s.role&telling != 0 || p.strict || len(text) == len(p.client)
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
	case at.role.Has(field.Person) && isProperName(text) && bytes.ContainsRune(text, ' '):
		k, c = kind.Name, guessed
	case at.role.Has(field.NameHalf) && isProperName(text):
		k, c = kind.Name, guessed
	case at.role.Has(field.Name):
		k, c = p.judgeName(d.groups[at.group], text)
		p.agree(k, text)
	case at.role.Has(field.Value):
		k = d.groups[at.group].label
		p.agree(k, text)
	}
	if k != kind.None {
		p.remember(k, text, c)
	} else if p.strict && at.mode&readable == 0 {
		return kind.Text
	}
	return k
}

// isClient reports whether text is the client's id, whole. A short numeral is
// not taken for it where a quantity is expected: Content-Length: 42.
func (p *pass) isClient(at place, text []byte) bool {
	const shortNumeral = 6
	if !bytes.Equal(text, p.client) || len(text) == 0 {
		return false
	}
	return !at.role.Has(field.Measure) || len(text) >= shortNumeral || countDigits(text) < len(text)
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
	case !at.role.Has(field.Holder), at.hint == kind.Secret, at.hint == kind.ID && at.role.Has(field.Value):
		return true
	}
	return digits >= fewest && !bytes.ContainsFunc(text, func(r rune) bool {
		return r == '_' || r == '.' && at.hint != kind.Phone || r != 'x' && unicode.IsLower(r) // x masks digits
	})
}

// looksGenerated reports whether text could be an API key or a one-time code.
func looksGenerated(text []byte) bool {
	return len(text) >= 16 && countDigits(text) >= 2 && !bytes.ContainsAny(text, " :")
}

var (
	// notAPerson matches file names, identifiers, and the names of firms and funds.
	notAPerson = regexp.MustCompile(`[_/%]|\.(?:[a-z]{2,3}|[a-z]{3}x|json|html|jpeg|mp[34])$|(?i: (?:fund|etf|inc|ltd|llc|plc|gmbh|corp)\.?$)`)
	seed       = maphash.MakeSeed()
)

// judgeName tells a person's name from a thing's: by what it stands under, then
// by what stands beside it. With no sign either way it is taken for a person's,
// unless it cannot be one.
func (p *pass) judgeName(g group, text []byte) (kind.Kind, certainty) {
	switch {
	case g.owner.Has(field.Person):
		return kind.Name, named
	case g.owner.Has(field.Thing):
		return kind.None, guessed
	case g.siblings.Has(field.PersonSign):
		return kind.Name, named
	case g.siblings.Has(field.ThingSign), len(text) > longestName, notAPerson.Match(text), p.isCommon(text):
		return kind.None, guessed
	}
	return kind.Name, guessed
}

// isProperName reports whether text is a few words of letters, the first and
// the last of which do not begin in lower case.
func isProperName(text []byte) bool {
	if len(text) > longestName || bytes.Count(text, []byte(" ")) > 5 {
		return false
	}
	first, _ := utf8.DecodeRune(text)
	last, _ := utf8.DecodeRune(text[bytes.LastIndexByte(text, ' ')+1:])
	return !unicode.IsLower(first) && !unicode.IsLower(last) && !bytes.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !bytes.ContainsRune([]byte(" .,-'’"), r)
	})
}

// readLabels finds the groups that spell a field as two members, as in
// {"name": "ssn", "value": "…"}.
func (p *pass) readLabels(d *document) {
	for i := range d.slots {
		s := &d.slots[i]
		if !s.role.Has(field.Label) || s.codec == jsonNumber {
			continue
		}
		if g := &d.groups[s.group]; g.siblings.Has(field.Value) {
			g.label = kind.First(g.label, p.meaning(d.decode(s.start, s.end, s.codec)).labels())
		}
	}
}

func (p *pass) agree(k kind.Kind, text []byte) {
	if k != kind.None {
		hash := maphash.Bytes(seed, text)
		p.agreed[hash] = kind.First(p.agreed[hash], k)
	}
}

// finalVerdict is a slot's verdict, once the whole record has been read.
func (p *pass) finalVerdict(s *slot, text []byte) kind.Kind {
	if !s.role.Has(field.Name|field.Value) || len(p.agreed) == 0 || s.mode&kept != 0 {
		return s.verdict
	}
	return kind.First(s.verdict, p.agreed[maphash.Bytes(seed, text)])
}

// wantsNumber reports whether a JSON number here could be personal. Most are
// not, and get no slot.
func (p *pass) wantsNumber(at place) bool {
	return at.kind != kind.None || at.role.Has(field.Holder) || at.role.Has(field.Naming) && len(p.client) > 0 || at.depth == 0
}

func (p *pass) settleNumber(d *document, s *slot) {
	value := plain(d.source[s.start:s.end])
	switch {
	case bytes.Equal(value, p.client):
		s.verdict = kind.Client
		return
	case s.mode&kept != 0:
	case s.kind != kind.None:
		s.verdict = s.kind
	case s.role.Has(field.Holder) && !s.role.Has(field.Value|field.Plural) && isSerial(s.hint, value):
		s.verdict = s.hint
	case s.depth == 0: // a body that is a bare numeral is as likely text as JSON
		if p.spans = shape.Find(p.spans[:0], value, shape.Context{Naming: true}); len(p.spans) > 0 {
			s.verdict = p.spans[0].Kind
		}
	}
	if s.verdict != kind.None {
		p.remember(s.verdict, value, named)
	}
}

// isSerial reports whether a number under a field such as account or token is
// too long a whole number to be a quantity.
func isSerial(k kind.Kind, number []byte) bool {
	return countDigits(number) == len(number) && (len(number) >= 8 || k == kind.Secret && len(number) >= 4)
}

// plain returns the spelling that all spellings of a JSON number share.
func plain(number []byte) []byte {
	if countDigits(number) == len(number) && len(number) <= payload.MaxExponent {
		return number
	}
	return []byte(payload.Plain(string(number)))
}
