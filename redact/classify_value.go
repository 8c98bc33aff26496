package redact

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"slices"
	"unicode"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// mayBePersonal reports whether any case of classifyText can apply. For most texts none
// does, which saves the call.
func (st *redactState) mayBePersonal(s *slot, text []byte) bool {
	const relevant = field.Key | field.Person | field.Name | field.StandalonePart | labelled
	return s.kind|s.hint != kind.None || s.role&relevant != 0 || st.isClientID(text)
}

// classifyText returns the token kind if the whole text is personal, and adds the text to
// the known values. The first case that applies decides.
func (st *redactState) classifyText(d *document, vc valueContext, text []byte) kind.Kind {
	k, c := kind.None, byOwnField
	switch {
	case st.isClientValue(vc, text):
		return kind.Client
	case vc.mode&kept != 0:
		return kind.None
	case vc.kind != kind.None:
		k = vc.kind
		if vc.mode&ownKind == 0 {
			c = byAncestor
		}
	case vc.hint != kind.None && matchesHint(vc, text):
		k = vc.hint
		c = byGuess
		if vc.role.Has(field.Container) {
			c = byAncestor
		}
	case vc.role.Has(field.Key) && looksLikeKey(text):
		k = kind.Secret
	case vc.role.Has(field.Person) && isPersonName(vc.role, text):
		k, c = kind.Name, byGuess
	case vc.role.Has(field.StandalonePart) && (isProperName(text) || d.groups[vc.group].owner.Has(field.Person) && isWords(text)):
		k, c = kind.Name, byGuess
	case vc.role.Has(field.Name):
		k, c = st.classifyName(d.groups[vc.group], text)
		st.shareKind(k, domainText, text)
	case vc.role.Has(labelled):
		k, c = d.groups[vc.group].labelledTextKind(text)
		st.shareKind(k, domainText, text)
	}
	if k != kind.None {
		st.addKnownValue(k, text, c)
	}
	return k
}

// minDistinctDigits is the fewest digits of a number that is unlikely to equal a client id
// by chance.
const minDistinctDigits = 6

func (st *redactState) isClientID(text []byte) bool {
	return len(text) > 0 && bytes.Equal(text, st.client)
}

// isClientValue reports whether the whole text is a client id in this context. A short
// number does not count where a quantity, a status or a version is expected, as in
// Content-Length: 42.
func (st *redactState) isClientValue(vc valueContext, text []byte) bool {
	if !st.isClientID(text) {
		return false
	}
	return !vc.role.Has(field.Measure|field.Detail|field.Version) || len(text) >= minDistinctDigits || countDigits(text) < len(text)
}

// matchesHint reports whether text looks like the kind that its field hints at. A field
// "account" may hold the account number 12345678, or an ordinary id such as acct_1Abc.
func matchesHint(vc valueContext, text []byte) bool {
	digits := countDigits(text)
	minDigits := 4
	switch {
	case vc.mode&(isKey|pathSegment) != 0: // phones: {"2025550143": …} and /token/f3a9…, but not /password/reset
		if digits < 4 && !looksLikeKey(text) {
			return false
		}
		if vc.hint != kind.Account && vc.hint != kind.Card {
			return true
		}
		minDigits = 6
	case !vc.role.Has(field.Container): // a field that mentions the kind; email_sent_on and phone_bill do not match
		return vc.hint == kind.Birth || !dateOrAmount.Match(text)
	case vc.hint == kind.Secret, vc.hint == kind.ID && vc.role.Has(field.Value):
		return true
	}
	return digits >= minDigits && isNumberOfKind(vc.hint, text)
}

var dateOrAmount = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]{5,24})?|-?\d{1,9}\.\d\d)$`)

// isNumberOfKind reports whether text is formatted like a number of kind k, rather than
// like an amount or a generated id.
func isNumberOfKind(k kind.Kind, text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool {
		return r == '_' || r == '.' && k != kind.Phone || r != 'x' && unicode.IsLower(r) // x masks digits
	})
}

// looksLikeKey reports whether text could be an API key or a one-time code.
func looksLikeKey(text []byte) bool {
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

// valueHash hashes a value within its domain. That keeps texts and numbers apart: a PIN of
// "100" must not cause the quantity 100 to be redacted.
func valueHash(domain byte, value []byte) uint64 { return maphash.Bytes(seed, value) ^ uint64(domain) }

// mapEntrySize is what an entry of a map by hashes takes, with its share of free cells.
const mapEntrySize = 40

// shareKind records the kind of a personal value, so that finalKind gives an equal value the same
// kind wherever it stands.
func (st *redactState) shareKind(k kind.Kind, domain byte, text []byte) {
	if k != kind.None {
		hash := valueHash(domain, text)
		known := st.sharedKinds[hash]
		if known == kind.None {
			st.memory.Add(mapEntrySize)
		}
		st.sharedKinds[hash] = kind.Preferred(known, k)
	}
}

// numberNeedsSlot is false of a short number in a large body, if it stays whatever the other legs
// hold. A body can have millions.
func (st *redactState) numberNeedsSlot(d *document, vc valueContext, number []byte) bool {
	const many = 10_000
	return len(number) > 2 || len(d.slots) < many || !leaf.Of(vc.name, number, leaf.Number).IsReadable() || st.numberMayBePersonal(vc, number)
}

func (st *redactState) numberMayBePersonal(vc valueContext, number []byte) bool {
	return vc.kind != kind.None || vc.role.Has(field.Container) || vc.role.Has(field.Identifier) && len(st.client) > 0 || vc.depth == 0 ||
		vc.role.Has(labelled) && mayBeSerial(number) || st.isLongClientID(vc, number)
}

// isLongClientID reports whether a JSON number is a client id that is too long to match by
// chance. It is false in a field that holds an amount.
func (st *redactState) isLongClientID(vc valueContext, number []byte) bool {
	id := st.client
	return !vc.role.Has(field.Measure) && len(id) >= minDistinctDigits && ascii.IsDigit(id[0]) &&
		(bytes.HasPrefix(number, id) || slices.ContainsFunc(number, ascii.IsLetter)) && bytes.Equal(canonicalNumber(number), id)
}

// mayBeSerial is a cheap check that rules out most amounts before they are canonicalized.
func mayBeSerial(number []byte) bool {
	whole := 0
	for whole < len(number) && ascii.IsDigit(number[whole]) {
		whole++
	}
	return whole >= minSerialDigits || slices.ContainsFunc(number[whole:], ascii.IsLetter)
}

// classifyNumber sets the token kind of a slot that holds a JSON number.
func (st *redactState) classifyNumber(d *document, s *slot) {
	number := d.source[s.start:s.end]
	if st.numberMayBePersonal(s.valueContext, number) {
		st.findPersonalNumber(d, s, canonicalNumber(number))
	}
	s.leaf = leaf.Of(s.name, number, leaf.Number)
	if s.leaf != leaf.Quantity || s.tokenKind != kind.None || st.guessesClients { // most are done by now
		st.classifyLeaf(d, s, number)
	}
}

func (st *redactState) findPersonalNumber(d *document, s *slot, value []byte) {
	switch {
	case (s.kind != kind.None || s.role.Has(field.Identifier|field.Container) || s.depth == 0) && st.isClientValue(s.valueContext, value), st.isLongClientID(s.valueContext, value):
		s.tokenKind = kind.Client
		return
	case s.mode&kept != 0:
	case s.kind != kind.None:
		s.tokenKind = s.kind
	case s.role.Has(field.Container) && !s.role.Has(field.Value|field.Plural) && isSerial(s.hint, value):
		s.tokenKind = s.hint
	case s.role.Has(labelled):
		s.tokenKind = d.groups[s.group].labelledNumberKind(value)
		st.shareKind(s.tokenKind, domainNumber, value)
	case s.depth == 0: // a body that is only a number is as likely plain text as JSON
		st.spans = shape.Find(st.spans[:0], value, shape.Context{Identifier: true})
		if len(st.spans) > 0 {
			s.tokenKind = st.spans[0].Kind
		}
	}
	if s.tokenKind != kind.None {
		st.addKnownValue(s.tokenKind, value, byOwnField)
	}
}

const minSerialDigits = 7

// isSerial reports whether a number in a field such as account or token is an integer too
// long to be a quantity.
func isSerial(k kind.Kind, number []byte) bool {
	return countDigits(number) == len(number) && (len(number) >= minSerialDigits || k == kind.Secret && len(number) >= 4)
}

// canonicalNumber is payload.CanonicalNumber with a fast path for plain decimals.
func canonicalNumber(number []byte) []byte {
	switch others := len(number) - countDigits(number); {
	case len(number) > payload.MaxExponent:
	case others == 0:
		return number
	case others == 1 && bytes.IndexByte(number, '.') > 0:
		return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
	}
	return []byte(payload.CanonicalNumber(string(number)))
}
