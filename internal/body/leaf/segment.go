package leaf

import (
	"slices"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// IsPlainWord reports whether a segment of a URL's path may be a part of a route's name: orders,
// line-items, v2, app.js.
func IsPlainWord(segment string) bool {
	if len(segment) <= MaxKeyLen && strings.Trim(segment, "abcdefghijklmnopqrstuvwxyz-_") == "" {
		return true // most are, and need not be split into words
	}
	if len(segment) > MaxKeyLen || LooksGenerated(segment) || isShortHex(segment) || strings.ContainsFunc(segment, func(r rune) bool { return r > unicode.MaxASCII || r == '[' || isNotInIdentifier(r) }) {
		return false
	}
	return styleOf(segment, field.Words(segment)) != Data && !isSlugWithName(segment)
}

// isShortHex matches ids such as 5bf8, and not ec2 or b2b.
func isShortHex(text string) bool {
	return len(text) >= 4 && countDigits(text) > 0 && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// isSlugWithName matches Eleni-Papadakis-invoice and comment-by-Dunmore.
func isSlugWithName(text string) bool {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' })
	return len(parts) > 1 && slices.ContainsFunc(parts, func(part string) bool {
		return part != strings.ToUpper(part) && styleOf(part, field.Words(part)) == Capitalized
	})
}

// holdsLogin reports whether a word for people is followed by an unknown one, as in author-epapadakis.
func holdsLogin(words []string) bool {
	for i := 1; i < len(words); i++ {
		if isUnknown(words[i]) && slices.Contains([]string{"author", "user", "member", "customer", "owner", "profile"}, words[i-1]) {
			return true
		}
	}
	return false
}

// NamesSomeone reports whether a segment, whose Key is k, is likely a person or an account, given the
// Key of the segment before it: /users/eleni, but not /users/me or /account/ChangePassword.
func NamesSomeone(previous, k Key, segment string) bool {
	isAction := notPeople[strings.ToLower(segment)] || k.Plain && k.isPhrase || strings.HasPrefix(segment, "_") || strings.HasPrefix(segment, "$")
	return previous.leadsToPerson && !isAction || previous.isSearch && k.Style == Capitalized
}

// After returns the Key of a segment that follows previous. In /users/lookup/eleni, lookup stands for users.
func (k Key) After(previous Key) Key {
	k.leadsToPerson = k.leadsToPerson || previous.leadsToPerson && k.isSearch
	return k
}

func leadsToPerson(key string, f field.Field) bool {
	switch strings.ToLower(key) {
	case "u", "handle", "handles":
		return true
	case "billing", "shipping", "geo":
		return false
	}
	return f.Role.Has(field.Person|field.Name) || f.Kind != kind.None && !slices.Contains([]kind.Kind{kind.Secret, kind.Email, kind.IP, kind.Phone}, f.Kind) && !f.Role.Has(field.Mention)
}

var (
	searches = payload.WordSet(`search lookup find details edit delete`)
	// notPeople are the words that often stand where a person would.
	notPeople = payload.WordSet(`me self my current all new add edit create update delete change remove list count search lookup find query
		batch bulk import export login logout signin signout signup sign_in sign_out sign_up sign-in sign-out sign-up register verify confirm
		reset forgot refresh revoke validate settings preferences profile password security billing notifications summary overview
		details info status history balance balances portfolio holdings orders cart checkout transactions statements invoices
		payments emails addresses accounts users groups roles repos graphql v1 v2 v3`)
)
