package parity

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
)

// A Trait is what most of a cause's clients share, and most of the passing ones do not.
type Trait struct {
	Text string `json:"text"` // the Sentence, with backticks around names and values

	In    string `json:"in"`              // answer, which is production's; request; or list
	Route string `json:"route,omitempty"` // set if it is not the cause's
	// Field is a path as in Cause, status, query:NAME, header:NAME, path:NAME or the name of a column.
	Field string `json:"field"`
	// Test is one of: is, is not, is present, is absent, is null, is not null, is empty, is not empty,
	// is over, is under, is longer than, is shorter than.
	Test string `json:"test"`
	// Values has those of which the field is one, or the one that it is not, or the bound.
	Values []string `json:"values,omitempty"`

	// FailingSeen counts the clients with the cause that were looked at, and Failing those of them that have
	// the trait. PassingSeen and Passing count the same for the passing clients that used the cause's route.
	Failing     int `json:"failing"`
	FailingSeen int `json:"failing_seen"`
	Passing     int `json:"passing"`
	PassingSeen int `json:"passing_seen"`
	// Sampled says that only some of the clients were looked at, or only a part of their pairs.
	Sampled bool `json:"sampled,omitempty"`
}

// Sentence gives the trait with its counts, and no full stop. All that comes from a payload or a list passes through code.
func (t Trait) Sentence(code func(string) string) string {
	subject := code(t.Field)
	switch {
	case t.In == inRequest, t.In == inColumn:
		subject = "the " + t.In + "'s " + subject
	case t.Field == statusField:
		subject = "production's status"
	}
	if t.Route != "" {
		subject += " on " + code(t.Route)
	}
	text := fmt.Sprintf("%s %s for %s of %s, and %s of %s passing", subject, t.predicate(code),
		phrase.Number(t.Failing), phrase.Count(t.FailingSeen, "failing client"), phrase.Number(t.Passing), phrase.Number(t.PassingSeen))
	if t.Sampled {
		text += ", in a sample"
	}
	return text
}

func (t Trait) predicate(code func(string) string) string {
	if strings.Trim(t.Test, "abcdefghijklmnopqrstuvwxyz ") != "" { // a Trait may have been read from JSON
		t.Test = code(t.Test)
	}
	if len(t.Values) == 0 {
		return t.Test
	}
	switch t.Test {
	case "is under", "is over":
		return t.Test + " " + withCommas(t.Values[0], code)
	case "is longer than", "is shorter than":
		n, _ := strconv.Atoi(t.Values[0])
		return t.Test + " " + phrase.Count(n, "element")
	}
	text := t.Test + " " + code(t.Values[0])
	for i, v := range t.Values[1:] {
		if i == len(t.Values)-2 {
			text += " or " + code(v)
		} else {
			text += ", " + code(v)
		}
	}
	return text
}

// withCommas writes 1000.5 as 1,000.5. What is not a plain decimal passes through code.
func withCommas(number string, code func(string) string) string {
	if strings.Trim(number, "-.0123456789") != "" {
		return code(number)
	}
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}
