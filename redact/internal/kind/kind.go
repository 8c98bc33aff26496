// Package kind lists the kinds of personal value. The finders and the tokens share them.
package kind

// A Kind is the word before the colon in a token. If two kinds apply to one value the lower
// one wins, so the result does not depend on which was found first.
type Kind uint8

// The kinds, in order of precedence.
const (
	None Kind = iota
	Client
	Email
	Card
	IBAN
	SSN
	Phone
	IP
	ID // national, tax and other ids of a person
	Account
	Birth
	Name
	Address
	Secret
	Custom // the user's fields, paths and patterns
	Text   // any other string, in strict mode
	File   // an uploaded file
	Opaque // what could not be decoded
)

var names = [...]string{
	Client: "client", Email: "email", Card: "card", IBAN: "iban", SSN: "ssn", Phone: "phone", IP: "ip",
	ID: "id", Account: "account", Birth: "birth", Name: "name", Address: "address", Secret: "secret",
	Custom: "custom", Text: "text", File: "file", Opaque: "opaque",
}

func (k Kind) String() string { return names[k] }

// Preferred returns the kind that takes precedence. Either may be None.
func Preferred(a, b Kind) Kind {
	if a == None || b != None && b < a {
		return b
	}
	return a
}

// A Span is the bytes [Start, End) of a text that hold a personal value.
type Span struct {
	Start, End int
	Kind       Kind
}
