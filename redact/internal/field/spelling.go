package field

import (
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

// abbreviations are those of mainframe columns and ISO 20022. They hold only in
// a compound: adr alone is as likely a depositary receipt.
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

// spellOut returns the words of a name as the vocabulary has them, so that
// CUST_NM and CUSTNAME are both a customer's name.
func spellOut(name string) []string {
	var words []string
	for _, word := range payload.Words(name) {
		words = append(words, split(word)...)
	}
	for i, word := range words {
		// A first num begins a count, and a first no is a denial.
		if long, ok := abbreviations[word]; ok && len(words) > 1 && (i > 0 || long != "number") {
			words[i] = long
		}
	}
	return words
}

// split parts two known words that were written as one.
func split(word string) []string {
	const longest = 24
	known := func(w string) bool { return abbreviations[w] != "" || !unknown(w) }
	if len(word) <= longest && !known(word) {
		for i := 2; i <= len(word)-2; i++ {
			if known(word[:i]) && known(word[i:]) {
				return []string{word[:i], word[i:]}
			}
		}
	}
	return []string{word}
}
