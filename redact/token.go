package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"hash/maphash"
	"unicode"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/kind"
)

const tokenBytes, digestBytes = 8, 16

const maxTokenLen = len("[account:]") + 2*tokenBytes

// The domain is the first byte of the HMAC's input. It keeps the text "1", the number 1, a
// body, the key's fingerprint and a derived key from ever having the same digits.
const (
	domainText    = 's'
	domainNumber  = 'n'
	domainBody    = 'b'
	domainKey     = 'k'
	domainDerived = 'd'
)

// A signer computes HMAC-SHA256 under one key, without allocating.
type signer struct {
	mac    hash.Hash
	buffer [sha256.Size]byte
	// recent has the digits of short values, by their hash. Most values recur, on another leg or
	// in the next record.
	recent [256]struct {
		domain, size byte
		value        [54]byte
		digits       [tokenBytes]byte
	}
}

func newSigner(key []byte) *signer { return &signer{mac: hmac.New(sha256.New, key)} }

// sum returns the HMAC of domain and value. The result is valid until the next call.
func (s *signer) sum(domain byte, value []byte) []byte {
	s.mac.Reset()
	s.buffer[0] = domain
	s.mac.Write(s.buffer[:1])
	s.mac.Write(value)
	return s.mac.Sum(s.buffer[:0])
}

// digits returns the start of sum, which is what a token has.
func (s *signer) digits(domain byte, value []byte) []byte {
	if len(value) > len(s.recent[0].value) {
		return s.sum(domain, value)[:tokenBytes]
	}
	e := &s.recent[byte(maphash.Bytes(seed, value))]
	if e.domain != domain || string(e.value[:e.size]) != string(value) {
		e.domain, e.size = domain, byte(copy(e.value[:], value))
		copy(e.digits[:], s.sum(domain, value))
	}
	return e.digits[:]
}

// AppendToken appends the token of bytes that cannot be searched for personal values, such as a
// binary field. Its kind is opaque.
func (r *Redactor) AppendToken(dst, value []byte) []byte {
	st := r.states.Get().(*redactState)
	defer r.states.Put(st)
	return st.appendToken(dst, kind.Opaque, value)
}

// appendToken appends the token of a decoded text.
func (st *redactState) appendToken(dst []byte, k kind.Kind, text []byte) []byte {
	return st.remember(st.appendSigned(dst, k, domainText, st.normalized(k, text)), k, text, false)
}

// normalized leaves a value that is hidden by default as it is. Otherwise hiding it would make two
// values agree that differ when they are readable.
func (s *settings) normalized(k kind.Kind, text []byte) []byte {
	if k.IsShape() && !s.strict {
		return text
	}
	return s.normalize.apply(k, text)
}

func (st *redactState) appendSigned(dst []byte, k kind.Kind, domain byte, value []byte) []byte {
	if st.counts != nil {
		st.counts[k.String()]++
	}
	dst = alloc.Grow(&st.memory, dst, maxTokenLen)
	dst = append(append(append(dst, '['), k.String()...), ':')
	return append(hex.AppendEncode(dst, st.signer.digits(domain, value)), ']')
}

func (st *redactState) digest(body []byte) []byte {
	return hex.AppendEncode(nil, st.signer.sum(domainBody, body)[:digestBytes])
}

// A normalization is a set of differences that tokens ignore.
type normalization uint8

const (
	ignoreCase normalization = 1 << iota
	ignoreSpaces
	digitsOnly
)

var normalizations = map[string]normalization{"case": ignoreCase, "spaces": ignoreSpaces, "digits": digitsOnly}

func (n normalization) apply(k kind.Kind, text []byte) []byte {
	if n == 0 {
		return text
	}
	switch k {
	case kind.Client, kind.Secret, kind.File, kind.Opaque:
		return text // any difference in these is significant
	case kind.Phone, kind.Card, kind.SSN, kind.ID, kind.Account:
		// Dropping letters would make the passports AB123 and CD123 equal.
		if n&digitsOnly != 0 && countDigits(text) > 0 && !bytes.ContainsFunc(text, unicode.IsLetter) {
			return bytes.Join(bytes.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), nil)
		}
	}
	if n&ignoreSpaces != 0 {
		text = bytes.Join(bytes.Fields(text), []byte(" "))
	}
	if n&ignoreCase != 0 {
		text = bytes.ToLower(bytes.ToUpper(text)) // so that a final ς equals σ
	}
	return text
}
