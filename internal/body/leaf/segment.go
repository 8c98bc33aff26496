package leaf

import (
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// IsPlainWord reports whether a segment of a URL's path may be a part of a route's name: orders,
// line-items, v2, app.js.
func IsPlainWord(segment string) bool {
	if len(segment) <= MaxKeyLen && strings.Trim(segment, "abcdefghijklmnopqrstuvwxyz-_") == "" {
		return true // most are, and need not be split into words
	}
	if len(segment) > MaxKeyLen || LooksGenerated(segment) || strings.ContainsFunc(segment, func(r rune) bool { return r > unicode.MaxASCII || r == '[' || isNotInIdentifier(r) }) {
		return false
	}
	return styleOf(segment, field.Words(segment)) != Data
}

// NamesSomeone reports whether a segment, whose Key is k, is likely a person or an account, given the
// Key of the segment before it: /users/eleni and /statements/Dunmore, but not /users/me or /api/Widgets.
func NamesSomeone(previous, k Key, segment string) bool {
	return previous.leadsToPerson && !notPeople[strings.ToLower(segment)] || previous.Strict && k.Style == Capitalized
}

func leadsToPerson(key string, f field.Field) bool {
	switch strings.ToLower(key) {
	case "u", "search", "handle", "handles":
		return true
	case "billing", "shipping":
		return false
	}
	return f.Role.Has(field.Person|field.Name) || f.AlwaysPersonal() || f.Kind == kind.Account || f.Kind == kind.Card
}

// notPeople are the words that often stand where a person would.
var notPeople = set(`me self my current all new add edit create update delete change remove list count search lookup find query
	batch bulk import export login logout signin signout signup sign_in sign_out sign_up sign-in sign-out sign-up register verify confirm
	reset forgot refresh revoke validate settings preferences profile password summary overview details info status history
	balance balances portfolio holdings orders transactions statements invoices accounts users graphql v1 v2 v3`)
