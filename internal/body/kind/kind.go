// Package kind lists the kinds of token: those of personal values, and the shapes of all others.
package kind

import "slices"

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
	File   // an uploaded file
	Opaque // what could not be decoded

	// The shapes of values that are not known to be personal.
	UUID
	URL
	Date
	Number // a JSON number
	Digits
	Word
	Text
)

var names = [...]string{
	Client: "client", Email: "email", Card: "card", IBAN: "iban", SSN: "ssn", Phone: "phone", IP: "ip",
	ID: "id", Account: "account", Birth: "birth", Name: "name", Address: "address", Secret: "secret",
	Custom: "custom", File: "file", Opaque: "opaque",
	UUID: "uuid", URL: "url", Date: "date", Number: "number", Digits: "digits", Word: "word", Text: "text",
}

// Named returns the kind that a token calls name, or None.
func Named(name string) Kind { return Kind(max(slices.Index(names[:], name), 0)) }

// IsShape reports whether k says only how a value looks. Such a value is hidden because nothing
// says that it is harmless.
func (k Kind) IsShape() bool { return k >= UUID }

// HoldsNumbers reports whether a token of kind k is usually that of a number, or of its string.
func (k Kind) HoldsNumbers() bool {
	return slices.Contains([]Kind{Number, Digits, Client, Account, ID, Card, SSN, Phone}, k)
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
