package payload

import (
	"strings"
	"unicode"
)

// Words splits a key into its lower-case words, whatever its style: accountId, account_id,
// ACCOUNT-ID and AccountID2 all give account and id. Digits only separate words. It
// allocates, so callers on a hot path cache their result per key.
func Words(key string) []string {
	var words []string
	for part := range strings.FieldsFuncSeq(key, func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters, start := []rune(part), 0
		for i := 1; i <= len(letters); i++ {
			if i == len(letters) || startsWord(letters, i) {
				words = append(words, strings.ToLower(string(letters[start:i])))
				start = i
			}
		}
	}
	return words
}

func startsWord(letters []rune, i int) bool {
	if !unicode.IsUpper(letters[i]) {
		return false
	}
	if !unicode.IsUpper(letters[i-1]) {
		return true
	}
	// A run of capitals ends before its last one (HTTPStatus), unless all that
	// follows is a plural s (orderIDs).
	rest := letters[i+1:]
	if len(rest) == 0 || !unicode.IsLower(rest[0]) {
		return false
	}
	return rest[0] != 's' || len(rest) > 1 && unicode.IsLower(rest[1])
}

// WordSet returns the set of the words in list, which white space separates.
func WordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
