package redact

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// notAPerson matches file names, identifiers, and the names of firms and funds.
var notAPerson = regexp.MustCompile(`[_/%]|\.(?:[a-z]{2,3}|[a-z]{3}x|json|html|jpeg|mp[34])$|(?i: (?:fund|etf|inc|ltd|llc|plc|gmbh|corp)\.?$)`)

// classifyName decides whether the value of a name field is a person's name or a thing's:
// first by the parent field, then by the sibling fields. With no evidence either way it
// assumes a person's, unless the text cannot be one.
func (st *redactState) classifyName(g group, text []byte) (kind.Kind, confidence) {
	switch {
	case g.owner.Has(field.Person), g.siblings.Has(field.HumanSibling) && !g.siblings.Has(field.ThingSibling):
		return kind.Name, byOwnField
	case g.owner.Has(field.Thing) && (!g.owner.Has(field.ThingOrPerson) || g.siblings.Has(field.Value)):
		return kind.None, byGuess
	case g.siblings.Has(field.PersonSibling):
		return kind.Name, byOwnField
	case g.siblings.Has(field.ThingSibling), len(text) > maxNameLen, notAPerson.Match(text), st.inVocabulary(text):
		return kind.None, byGuess
	}
	return kind.Name, byGuess
}

// isPersonName reports whether text, the direct value of a field such as owner, is a name
// rather than an id or an enum value.
func isPersonName(role field.Role, text []byte) bool {
	several := bytes.ContainsRune(text, ' ')
	if role.Has(field.PersonOrSetting) {
		return several && isProperName(text)
	}
	return isProperName(text) || several && isWords(text)
}

// isProperName reports whether text is a few words of letters, the first and
// the last of which do not begin in lower case.
func isProperName(text []byte) bool {
	first, _ := utf8.DecodeRune(text)
	last, _ := utf8.DecodeRune(text[bytes.LastIndexByte(text, ' ')+1:])
	return !unicode.IsLower(first) && !unicode.IsLower(last) && isWords(text)
}

// isWords reports whether text is up to six words of letters, with the punctuation that names have.
func isWords(text []byte) bool {
	return len(text) <= maxNameLen && bytes.Count(text, []byte(" ")) <= 5 && bytes.ContainsFunc(text, unicode.IsLetter) && !bytes.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !bytes.ContainsRune([]byte(" .,-'’"), r)
	})
}
