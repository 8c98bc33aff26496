// Package field classifies a field name: it says what the name implies about its value. The
// name may be a JSON key, a parameter, a header, a cookie or an XML element, in any case
// and with any separators.
package field

import (
	"slices"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Field is the classification of a field name.
type Field struct {
	// Kind is the kind of the value and of everything below it, unless Role has Container or Mention.
	Kind kind.Kind
	Role Role
}

// A Role is a set of flags that describe a field name.
type Role uint32

// The flags of a Role.
const (
	Container       Role = 1 << iota // an account, card or session: its number is of Kind, the rest of it is not
	Mention                          // only mentions Kind (email_subject): its strings are of Kind, its numbers are not
	Detail                           // a status, amount or the like, which is not personal even below a personal field
	Measure                          // an amount, count or time, where a short number is not an id
	Version                          // where 120.0.0.0 is not an IP address
	Identifier                       // a number here is an id, not a quantity
	Person                           // a person, so a name below it is a person's
	PersonOrSetting                  // a Person whose value may be an enum value or a program: "shipping": "Express"
	ThingOrPerson                    // a Thing that may also hold a person's fields, like attributes in JSON:API
	Thing                            // a thing, so a name below it is not a person's
	PersonSibling                    // suggests that a sibling name is a person's
	HumanSibling                     // a PersonSibling that no company or shop has
	ThingSibling                     // suggests that a sibling name is a thing's
	Name                             // a name, of a person or of a thing
	NamePart                         // first, family: personal below a Name
	StandalonePart                   // a NamePart that may also appear without a Name above it
	Number                           // below a Container, has the Container's Kind
	Label                            // its value may be the field name of a sibling Value
	Value                            // classified by a sibling Label, or by a Container above it
	Key                              // key, code: secret if the value looks generated
	Plural                           // a Container whose numeric value is a count: input_tokens
	InVocabulary                     // made only of this package's words, so the name itself is not personal data
)

// Has reports whether r has any of the flags.
func (r Role) Has(flags Role) bool { return r&flags != 0 }

// AlwaysPersonal reports whether the values at and below the field are personal whatever
// they look like.
func (f Field) AlwaysPersonal() bool { return f.Kind != kind.None && !f.Role.Has(Container|Mention) }

const separators = "_-. "

// Fold returns a name in lower case, without separators.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Classify returns what a name implies. English puts the head of a compound last, so the
// last words decide: billing_address is an address, and address_count is a count. It
// allocates, so callers cache the result.
func Classify(name string) Field {
	words := Words(name)
	if len(words) == 0 {
		return Field{}
	}
	f := personalField(words)
	last := words[len(words)-1]
	switch Fold(name) {
	case "line1", "line2", "line3": // without the digit, "line" is too general
		f.Kind = kind.Address
	case "shipto", "billto":
		last = Fold(name)
	}
	if f == (Field{kind.Secret, Container}) && isPlural(last) {
		f.Role |= Plural
	}
	if f.Kind == kind.None {
		f.Role |= roleOf(last)
		if len(words) > 1 {
			f.Role &^= NamePart | StandalonePart | Number | Label | Value | Key // these apply only to a name of one word
			f.Role |= compoundRole(words)
		}
		if i := lastNonQualifier(words); i >= 0 && roleOf(words[i]).Has(Name) {
			f.Role |= Name
			if i > 0 {
				label := f.Role & Label
				f = ownedNameField(roleOf(words[i-1]))
				f.Role |= label
			}
		}
	}
	if f.Kind == kind.None && !f.Role.Has(Detail|Measure|Name) && !metadataSuffixes[last] {
		if k := mentionedKind(words); k != kind.None {
			f = Field{k, Mention}
		}
	}
	if f.AlwaysPersonal() && f.Kind != kind.Secret && f.Kind != kind.IP {
		f.Role |= PersonSibling
	}
	if f.AlwaysPersonal() && (f.Kind == kind.Birth || f.Kind == kind.SSN) {
		f.Role |= HumanSibling
	}
	if identifierWords[last] || roles[last].Has(Person) { // not the plural: "users": 42 is a count
		f.Role |= Identifier
	}
	if !strings.ContainsFunc(name, isNonWordRune) && !slices.ContainsFunc(payload.Words(name), isUnknown) {
		f.Role |= InVocabulary
	}
	return f
}

// personalField looks for a personal phrase at the end of words, ignoring trailing
// qualifiers (phone_home, password_hash).
func personalField(words []string) Field {
	if len(words) > 1 && (countPrefixes[words[0]] || roleOf(words[0]).Has(Number) && words[1] == "of" || slices.Contains(words[1:], "per")) {
		return Field{Role: Measure}
	}
	for numbered := false; len(words) > 0; words = words[:len(words)-1] {
		last := words[len(words)-1]
		if f, ok := matchEnding(words); ok {
			if numbered && f.Kind != kind.Secret {
				f.Role = 0 // card_number is the number itself, not a Container
			}
			return f
		}
		switch {
		case last == "number" && len(words) > 1 && !isPlural(words[len(words)-2]): // cards_number is a count
			numbered = true
		case dateWords[last] && mentionedKind(words) == kind.Birth, qualifiers[last]:
		default:
			return Field{}
		}
	}
	return Field{}
}

// lastNonQualifier returns the index of the last word that is not a qualifier, or -1.
func lastNonQualifier(words []string) int {
	i := len(words) - 1
	for i >= 0 && qualifiers[words[i]] {
		i--
	}
	return i
}

func isPlural(word string) bool {
	return strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss")
}

// matchEnding looks up the longest personal phrase that words end with.
func matchEnding(words []string) (Field, bool) {
	for i := max(0, len(words)-maxPhraseWords); i < len(words); i++ {
		if f, ok := lookUp(phrases, strings.Join(words[i:], "")); ok {
			return f, true
		}
	}
	// A name with no separators at all (CUSTOMEREMAIL) is one word, so try its suffixes. A
	// short suffix must follow a known word, or capacity would match city.
	last := words[len(words)-1]
	for i := 1; i < len(last); i++ {
		head, tail := last[:i], last[i:]
		f, ok := lookUp(phrases, tail)
		if ok && (len(tail) > 5 || !isUnknown(head) || tail == "email") {
			return f, true
		}
	}
	return Field{}, false
}

// compoundRole returns the flags that a name gets from the words before its last.
func compoundRole(words []string) Role {
	switch before, last := words[len(words)-2], words[len(words)-1]; {
	case slices.ContainsFunc(words, func(w string) bool { return w == "amount" || w == "currency" }):
		return Detail | Measure
	case (last == "at" || last == "on" || dateWords[last]) && (strings.HasSuffix(before, "ed") || before == "sent" || before == "expires"):
		return Detail | Measure
	case pairPrefixes[before] && roleOf(last).Has(Label|Value):
		return roleOf(last) & (Label | Value)
	case last == "key" && !lookupKeyPrefixes[before] && !roleOf(before).Has(Thing):
		return Key
	case last == "agent" && before == "user":
		return Version
	case last == "by": // created_by, but not sort_by
		if strings.HasSuffix(before, "ed") {
			return Person
		}
	case last == "details" || last == "info" || last == "data":
		return roleOf(before) & (Person | Thing | ThingOrPerson)
	}
	return 0
}

// ownedNameField classifies a name field by the word before it, as in fund_name.
func ownedNameField(owner Role) Field {
	switch {
	case owner.Has(Person):
		return Field{Kind: kind.Name}
	case owner.Has(Thing):
		return Field{}
	}
	return Field{Role: Name}
}

func mentionedKind(words []string) kind.Kind {
	for _, w := range words {
		if k := mentions[w]; k != kind.None {
			return k
		}
	}
	return kind.None
}

func roleOf(word string) Role {
	r, _ := lookUp(roles, word)
	return r
}

func isNonWordRune(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(separators, r) }

// IsKnown reports whether a word in lower case, or its singular, is in the vocabulary.
func IsKnown(word string) bool { return !isUnknown(word) }

func isUnknown(word string) bool {
	_, isPhrase := lookUp(phrases, word)
	return !isPhrase && roleOf(word) == 0 && !qualifiers[word] && !metadataSuffixes[word] && !countPrefixes[word] && !neutralWords[word]
}

// lookUp finds a word or its plural.
func lookUp[T any](table map[string]T, word string) (T, bool) {
	found, ok := table[word]
	for _, plural := range [...]struct{ ending, singular string }{{"s", ""}, {"es", ""}, {"ies", "y"}} {
		if stem, cut := strings.CutSuffix(word, plural.ending); cut && !ok {
			found, ok = table[stem+plural.singular]
		}
	}
	return found, ok
}
