package field

import (
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

// abbreviations are those used in mainframe columns and ISO 20022. They apply only in a
// name of several words: adr alone is as likely a depositary receipt.
var abbreviations = func() map[string]string {
	table := map[string]string{}
	for word, list := range map[string]string{
		"account": "acc acct", "address": "addr adr adrs", "birth": "brth", "code": "cd", "customer": "cust",
		"date": "dt", "email": "eml", "first": "frst fst", "government": "gov govt", "last": "lst", "line": "ln",
		"member": "mbr", "mobile": "mob", "name": "nm", "national": "nat natl", "number": "no num nbr nr nb",
		"password": "pw pswd", "patient": "pat", "phone": "phn phne", "post": "pst", "postal": "pstl",
		"private": "priv", "street": "strt", "text": "txt", "town": "twn",
	} {
		for short := range strings.FieldsSeq(list) {
			table[short] = word
		}
	}
	return table
}()

// Words splits a name into words and expands abbreviations, so that CUST_NM and
// CUSTNAME both give "customer" and "name".
func Words(name string) []string {
	var words []string
	for _, word := range payload.Words(name) {
		words = append(words, splitJoined(word)...)
	}
	for i, word := range words {
		// As the first word, num starts a count and no is a negation.
		if long, ok := abbreviations[word]; ok && len(words) > 1 && (i > 0 || long != "number") {
			words[i] = long
		}
	}
	return words
}

// splitJoined splits two known words that were written as one.
func splitJoined(word string) []string {
	const maxLen = 24
	known := func(w string) bool { return abbreviations[w] != "" || !isUnknown(w) }
	if len(word) <= maxLen && !known(word) {
		for i := 2; i <= len(word)-2; i++ {
			if known(word[:i]) && known(word[i:]) {
				return []string{word[:i], word[i:]}
			}
		}
	}
	return []string{word}
}
