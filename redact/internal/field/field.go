// Package field decides what a name says of the value under it. The name may
// be a JSON key, a parameter, a header, a cookie or an XML element, in any case
// and with any separators.
package field

import (
	"slices"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A Field is all that a name says.
type Field struct {
	// Kind is what the value and all below it are, unless Role narrows that
	// with Holder or Loose.
	Kind kind.Kind
	Role Role
}

// A Role is a set of facts about a name.
type Role uint32

// The facts.
const (
	Holder     Role = 1 << iota // an account, card or session: its number is of Kind, the rest of it is not
	Loose                       // only mentions Kind (email_subject): its strings are of Kind, its numbers are not
	Descriptor                  // stays readable even below a personal field
	Measure                     // an amount, count or time, where a short numeral is nobody's id
	Version                     // where 120.0.0.0 is not an IP address
	Naming                      // a number here names something
	Person                      // stands for a person, so a name below it is a person's
	Setting                     // a Person whose value may be a choice or a program: "shipping": "Express"
	Bag                         // a Thing that may also hold anyone's fields, as attributes does in JSON:API
	Thing                       // stands for a thing, so a name below it is not
	PersonSign                  // found beside a person's name
	LifeSign                    // a PersonSign that no firm or shop has
	ThingSign                   // found beside a thing's name
	Name                        // a name, of a person or of a thing
	NamePart                    // first, family: personal below a Name
	NameHalf                    // a NamePart that may stand alone
	Number                      // of Kind below a Holder
	Label                       // its value may say what the Value beside it is
	Value                       // its meaning comes from a Label beside it or a Holder above it
	Key                         // key, code: secret if the value looks generated
	Plural                      // a Holder whose number is a count: input_tokens
	Common                      // made of this package's words alone, so the name itself is nobody's data
)

// Has reports whether r holds any of the facts.
func (r Role) Has(facts Role) bool { return r&facts != 0 }

// Certain reports whether all that lies below f is personal.
func (f Field) Certain() bool { return f.Kind != kind.None && !f.Role.Has(Holder|Loose) }

const separators = "_-. "

// Fold returns the spelling that all styles of a name share: in lower case,
// without separators.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Classify reads a name. English puts the head of a compound last, so the last
// words decide: billing_address is an address, and address_count is a count.
// It allocates, so callers cache the result.
func Classify(name string) Field {
	words := spellOut(name)
	if len(words) == 0 {
		return Field{}
	}
	f := personal(words)
	last := words[len(words)-1]
	switch Fold(name) {
	case "line1", "line2", "line3": // without its digit, a line could be anything's
		f.Kind = kind.Address
	case "shipto", "billto":
		last = Fold(name)
	}
	if f == (Field{kind.Secret, Holder}) && isPlural(last) {
		f.Role |= Plural
	}
	if f.Kind == kind.None {
		f.Role |= role(last)
		if len(words) > 1 {
			f.Role &^= NamePart | NameHalf | Number | Label | Value | Key // these hold only for the bare word
			f.Role |= compound(words)
		}
		if i := unqualified(words); i >= 0 && role(words[i]).Has(Name) {
			if f.Role |= Name; i > 0 {
				pairing := f.Role & Label
				f = owned(role(words[i-1]))
				f.Role |= pairing
			}
		}
	}
	if f.Kind == kind.None && !f.Role.Has(Descriptor|Measure|Name) && !aboutData[last] {
		if k := mentioned(words); k != kind.None {
			f = Field{k, Loose}
		}
	}
	if f.Certain() && f.Kind != kind.Secret && f.Kind != kind.IP {
		f.Role |= PersonSign
	}
	if f.Certain() && (f.Kind == kind.Birth || f.Kind == kind.SSN) {
		f.Role |= LifeSign
	}
	if payload.IsIdentifierKey(name) || roles[last].Has(Person) { // not the plural: "users": 42 is a count
		f.Role |= Naming
	}
	if !strings.ContainsFunc(name, isOdd) && !slices.ContainsFunc(payload.Words(name), unknown) {
		f.Role |= Common
	}
	return f
}

// personal looks for a personal phrase at the end of words, before any words
// that only qualify it (phone_home, password_hash).
func personal(words []string) Field {
	if len(words) > 1 && (counting[words[0]] || role(words[0]).Has(Number) && words[1] == "of" || slices.Contains(words[1:], "per")) {
		return Field{Role: Measure}
	}
	for numbered := false; len(words) > 0; words = words[:len(words)-1] {
		last := words[len(words)-1]
		if f, ok := ending(words); ok {
			if numbered && f.Kind != kind.Secret {
				f.Role = 0 // a card's number is what the card holds
			}
			return f
		}
		switch {
		case last == "number" && len(words) > 1 && !isPlural(words[len(words)-2]): // cards_number is a count
			numbered = true
		case calendar[last] && mentioned(words) == kind.Birth, qualifiers[last]:
		default:
			return Field{}
		}
	}
	return Field{}
}

// unqualified returns the index of the last word that is not a qualifier, or -1.
func unqualified(words []string) int {
	i := len(words) - 1
	for i >= 0 && qualifiers[words[i]] {
		i--
	}
	return i
}

func isPlural(word string) bool {
	return strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss")
}

func ending(words []string) (Field, bool) {
	for i := max(0, len(words)-longestPhrase); i < len(words); i++ {
		if f, ok := lookUp(phrases, strings.Join(words[i:], "")); ok {
			return f, true
		}
	}
	// A name with no separators at all (CUSTOMEREMAIL) is one word. Short
	// phrases are not looked for in it, or capacity would be a city.
	last := words[len(words)-1]
	for i := 1; i < len(last); i++ {
		head, tail := last[:i], last[i:]
		f, ok := lookUp(phrases, tail)
		if ok && (len(tail) > 5 || !unknown(head) || tail == "email") {
			return f, true
		}
	}
	return Field{}, false
}

// compound returns what the words before the last add to a name.
func compound(words []string) Role {
	switch before, last := words[len(words)-2], words[len(words)-1]; {
	case slices.ContainsFunc(words, func(w string) bool { return w == "amount" || w == "currency" }):
		return Descriptor | Measure
	case (last == "at" || last == "on" || calendar[last]) && (strings.HasSuffix(before, "ed") || before == "sent" || before == "expires"):
		return Descriptor | Measure
	case listing[before] && role(last).Has(Label|Value):
		return role(last) & (Label | Value)
	case last == "key" && !locating[before] && !role(before).Has(Thing):
		return Key
	case last == "agent" && before == "user":
		return Version
	case last == "by": // created_by, but not sort_by
		if strings.HasSuffix(before, "ed") {
			return Person
		}
	case last == "details" || last == "info" || last == "data":
		return role(before) & (Person | Thing | Bag)
	}
	return 0
}

// owned returns the field of a name that follows its owner, as in fund_name.
func owned(owner Role) Field {
	switch {
	case owner.Has(Person):
		return Field{Kind: kind.Name}
	case owner.Has(Thing):
		return Field{}
	}
	return Field{Role: Name}
}

func mentioned(words []string) kind.Kind {
	for _, w := range words {
		if k := mentions[w]; k != kind.None {
			return k
		}
	}
	return kind.None
}

func role(word string) Role {
	r, _ := lookUp(roles, word)
	return r
}

func isOdd(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(separators, r) }

func unknown(word string) bool {
	_, isPhrase := lookUp(phrases, word)
	return !isPhrase && role(word) == 0 && !qualifiers[word] && !aboutData[word] && !counting[word] && !everyday[word]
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
