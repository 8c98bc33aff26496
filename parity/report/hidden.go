package report

import (
	"cmp"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/redact"
)

// tokenIn returns the token that one side of a difference is, if it is one.
func tokenIn(side []byte) (payload.Token, bool) {
	if len(side) < len(`"[]"`) || side[1] != '[' {
		return payload.Token{}, false
	}
	return payload.ParseToken(string(side[1 : len(side)-1]))
}

// howWords says how two hidden values differ. It returns "" if that is not known.
func howWords(how redact.How) string {
	switch how {
	case redact.Spaces:
		return "only in spaces"
	case redact.Case:
		return "only in case"
	case redact.Encoding:
		return "only in encoding"
	case redact.Cut:
		return "one is cut short"
	case redact.Other:
		return "another value"
	}
	return ""
}

// hiddenWords says what is known of a difference with a hidden side. It returns "" for any other.
func hiddenWords(v parity.Values) string {
	_, prod := tokenIn(v.Prod)
	_, test := tokenIn(v.Test)
	switch {
	case prod && test:
		return cmp.Or(howWords(v.How), "both hidden")
	case prod:
		return "prod is hidden"
	case test:
		return "test is hidden"
	}
	return ""
}

// hiddenRemark is hiddenWords for the end of a sentence.
func hiddenRemark(v parity.Values) string {
	switch words := hiddenWords(v); words {
	case "":
		return ""
	case howWords(v.How):
		return " (hidden difference: " + words + ")"
	default:
		return " (" + words + ")"
	}
}

// briefValue is value for where room is short. A token's digits tell a reader nothing.
func briefValue(side []byte) string {
	if t, ok := tokenIn(side); ok {
		return "[" + t.Kind + ":…]"
	}
	return value(side)
}
