// Package kind names the sorts of personal value, for the finders and the
// tokens alike.
package kind

// A Kind is the word in a token. Where two kinds claim one value the lower one
// wins, so the result never depends on which was met first.
type Kind uint8

// The kinds, in order of rank.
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

// First returns the higher-ranking of two kinds, either of which may be None.
func First(a, b Kind) Kind {
	if a == None || b != None && b < a {
		return b
	}
	return a
}

// A Span is the bytes [Start, End) of a text, found to be personal.
type Span struct {
	Start, End int
	Kind       Kind
}
