package redact

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// notAPerson matches file names, identifiers, and the names of firms and funds.
var notAPerson = regexp.MustCompile(`[_/%]|\.(?:[a-z]{2,3}|[a-z]{3}x|json|html|jpeg|mp[34])$|(?i: (?:fund|etf|inc|ltd|llc|plc|gmbh|corp)\.?$)`)

// judgeName tells a person's name from a thing's: by what it stands under, then
// by what stands beside it. With no sign either way it is taken for a person's,
// unless it cannot be one.
func (p *pass) judgeName(g group, text []byte) (kind.Kind, certainty) {
	switch {
	case g.owner.Has(field.Person), g.siblings.Has(field.LifeSign) && !g.siblings.Has(field.ThingSign):
		return kind.Name, named
	case g.owner.Has(field.Thing) && (!g.owner.Has(field.Bag) || g.siblings.Has(field.Value)):
		return kind.None, guessed
	case g.siblings.Has(field.PersonSign):
		return kind.Name, named
	case g.siblings.Has(field.ThingSign), len(text) > longestName, notAPerson.Match(text), p.isCommon(text):
		return kind.None, guessed
	}
	return kind.Name, guessed
}

// namesPerson reports whether text, the own value of a field such as owner, is
// a name and not an id or a choice.
func namesPerson(role field.Role, text []byte) bool {
	several := bytes.ContainsRune(text, ' ')
	if role.Has(field.Setting) {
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

// isWords reports whether text is a few words of letters.
func isWords(text []byte) bool {
	return len(text) <= longestName && bytes.Count(text, []byte(" ")) <= 5 && bytes.ContainsFunc(text, unicode.IsLetter) && !bytes.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !bytes.ContainsRune([]byte(" .,-'’"), r)
	})
}
