package redact

import (
	"bytes"
	"unicode"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// isOpen reports whether a value stays readable, but for what is found to be personal. Only such a
// value is searched for nested documents.
func (st *redactState) isOpen(d *document, m mode) bool {
	return m&(kept|open) != 0 || d.level > 0 || st.allReadable
}

// classifyLeaf is the default: it hides s unless its class is readable or a setting opens it. s has a
// token kind already if its field says that it is personal.
func (st *redactState) classifyLeaf(d *document, s *slot, text []byte) {
	if s.mode&isKey != 0 {
		if s.tokenKind == kind.None && s.mode&isData != 0 && !st.isOpen(d, s.mode) && !isToken(text) {
			s.tokenKind = kindOf(s, text)
		}
		return
	}
	if s.mode&fixed != 0 {
		return
	}
	s.leaf = leaf.Of(s.name, text, s.syntax())
	switch {
	case s.leaf == leaf.Literal && s.tokenKind != kind.Client && leaf.IsNoValue(text):
		s.tokenKind = kind.None // or a control leg would excuse it as one more secret or name
	case s.tokenKind == kind.Client && s.leaf == leaf.Quantity && s.syntax() == leaf.Untyped && len(text) < minDistinctDigits:
		s.leaf = leaf.Whole // it may only happen to equal the id
	case st.guessesClients && s.mode&(namesClient|kept) == namesClient && s.leaf != leaf.Literal && s.tokenKind != kind.Client:
		s.leaf, s.tokenKind = leaf.Personal, kind.Client
		for _, domain := range [...]byte{domainText, domainNumber} {
			st.shareKind(kind.Client, domain, text)
		}
		st.addIfDistinctive(kind.Client, text)
	case s.tokenKind != kind.None:
		s.leaf = leaf.Personal
	case s.mode&kept != 0:
	case isToken(text):
		s.leaf = leaf.Literal
	case s.leaf == leaf.Personal && countDigits(text[:min(len(text), len("-180."))]) < len("-180."):
		s.tokenKind = kind.Address // a coordinate
	case s.leaf == leaf.Personal:
		s.tokenKind = kind.Card
	case s.mode&closed != 0:
		s.leaf, s.tokenKind = leaf.Other, kindOf(s, text)
	case st.isOpen(d, s.mode):
	case !s.leaf.IsReadable(), st.strict && s.leaf != leaf.Quantity && s.leaf != leaf.Literal && s.syntax() != leaf.Number:
		s.tokenKind = kindOf(s, text)
		if !s.tokenKind.IsShape() {
			s.leaf = leaf.Personal
		}
	}
}

// isToken reports whether an earlier step has hidden text, as that for protobuf does with bytes.
func isToken(text []byte) bool {
	if len(text) == 0 || text[0] != '[' || len(text) > maxTokenLen {
		return false
	}
	_, ok := payload.ParseToken(string(text))
	return ok
}

// kindOf returns the kind of a hidden value that no field says is personal.
func kindOf(s *slot, text []byte) kind.Kind {
	syntax := s.syntax()
	if syntax == leaf.Number {
		return kind.Number
	}
	if s.class&shapeTrigger != 0 {
		if k := shape.Whole(text, shape.Context{Version: s.role.Has(field.Version), Identifier: s.role.Has(field.Identifier | field.Measure)}); k != kind.None {
			return k
		}
		switch {
		case syntax == leaf.Untyped && leaf.IsNumber(text):
			return kind.Number
		case countDigits(text) == len(text), leaf.IsNumber(bytes.TrimPrefix(text, []byte("+"))):
			return kind.Digits
		case leaf.IsDate(text):
			return kind.Date
		}
	}
	switch {
	case s.class&structural != 0 && urlStart(text, 0, bytes.IndexAny(text, ":/{[<=")) == 0 && urlEnd(text, 0) == len(text):
		return kind.URL
	case s.class&splitsWords != 0:
		return kind.Text
	}
	return kind.Word
}

// finalKind returns a slot's token kind. Call it after the whole record has been read. text is what
// the token would be made from.
func (st *redactState) finalKind(s *slot, domain byte, text []byte) kind.Kind {
	k := s.tokenKind
	if s.mode&(kept|fixed) != 0 {
		return k
	}
	if len(st.sharedKinds) > 0 && takesSharedKind(s, text) {
		k = kind.Preferred(k, st.sharedKinds[valueHash(domain, text)])
	}
	switch {
	case k == kind.None && st.legs.hides(s.place, text) && (s.mode&isKey == 0 || s.mode&mayBeData != 0):
		return kindOf(s, text)
	case s.leaf == leaf.Whole && (k.IsShape() || k == s.tokenKind) && st.legs.needs(s.place, text):
		return kind.None
	}
	return k
}

// takesSharedKind reports whether s gets the kind of an equal personal value. A short descriptor in
// one case does not: an account called USD leaves the currency USD readable.
func takesSharedKind(s *slot, text []byte) bool {
	const long = 9
	if s.leaf == leaf.Descriptor {
		return len(text) >= long || unicode.IsUpper(rune(text[0])) && bytes.ContainsFunc(text, unicode.IsLower)
	}
	return s.tokenKind.IsShape() || s.role.Has(field.Name|labelled) && s.leaf != leaf.Quantity
}
