// Package alike describes how two hidden values of a played-back call differ, so that the scorer can tell
// "Order 121" and "Order 9001" from two texts that have nothing in common. It names no part of either.
package alike

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/internal/ascii"
)

// Values is an element of a call record's "alike".
type Values struct {
	// Prod and Test are the values as they are stored: tokens, or readable.
	Prod string `json:"prod"`
	Test string `json:"test"`
	How  How    `json:"how"`
	// Parts has an element for each part in which the values differ. That lists the [Hash], in hex, of each
	// way to take the part for an id.
	Parts [][]string `json:"parts,omitempty"`
	// Short says that a part has at most three digits on both sides, and so may as well be a count.
	Short bool `json:"short,omitempty"`
}

// A How says in what two values differ.
type How string

// The values of How.
const (
	Equal   How = "equal" // in nothing, but each call is redacted by itself
	Clock   How = "clock" // both are the time of the call
	InParts How = "parts" // in Parts alone
	NoID    How = "no_id" // in what does not change the answer to a read: a signature, a nonce, a spelling
)

// Hash stands for an id, given the digits of production's token and of the test path's.
func Hash(prod, test string) uint64 { return xxhash.Sum64String(prod + test) }

var whoseHeader = regexp.MustCompile(`(?i)(^|[-_])(account|tenant|customer|user|merchant|org|organi[sz]ation|on-behalf-of)([-_]?id)?$`)

// SaysWhose reports whether a header of that name says whom a call is for, as X-Tenant-Id and Stripe-Account do.
// Most others differ between any two programs.
func SaysWhose(header string) bool { return whoseHeader.MatchString(header) }

const maxText, maxParts, maxEnds = 4096, 8, 3

// wordSyntaxes split a text into the words that may be ids. One id may have a hyphen, and one word two ids.
var wordSyntaxes = []*regexp.Regexp{regexp.MustCompile(`[\w-]+`), regexp.MustCompile(`[[:alnum:]]+`)}

// IDs returns the ways in which two texts differ only in words that could be ids. digits returns those of an id's token.
func IDs(prod, test string, digits func(id string) string) (ways []Values) {
	if max(len(prod), len(test)) > maxText {
		return nil
	}
	for _, syntax := range wordSyntaxes {
		if !slices.Equal(syntax.Split(prod, -1), syntax.Split(test, -1)) {
			continue
		}
		way := Values{How: InParts}
		testWords := syntax.FindAllString(test, -1)
		for i, word := range syntax.FindAllString(prod, -1) {
			if i >= len(testWords) || word == testWords[i] || len(way.Parts) > maxParts {
				continue
			}
			var hashes []string
			for _, id := range extents(word, testWords[i]) {
				hashes = append(hashes, fmt.Sprintf("%016x", Hash(digits(id[0]), digits(id[1]))))
				way.Short = way.Short || isShort(id[0]) && isShort(id[1])
			}
			way.Parts = append(way.Parts, hashes)
		}
		if n := len(way.Parts); n > 0 && n <= maxParts && (len(ways) == 0 || n > len(ways[0].Parts)) {
			ways = append(ways, way)
		}
	}
	return ways
}

// extents returns the parts of two words that may be an id: the whole words, and those without what both have
// before or after it, as in order-121-paid or INV121.
func extents(prod, test string) (all [][2]string) {
	shorter := min(len(prod), len(test))
	starts, ends := []int{0}, []int{0}
	for i := 1; i < shorter && prod[i-1] == test[i-1]; i++ {
		if before := prod[i-1]; isJoiner(before) || !ascii.IsDigit(before) && ascii.IsDigit(prod[i]) && ascii.IsDigit(test[i]) {
			starts = append(starts, i)
		}
	}
	for n := 1; n < shorter && prod[len(prod)-n] == test[len(test)-n]; n++ {
		if isJoiner(prod[len(prod)-n]) {
			ends = append(ends, n)
		}
	}
	for _, start := range starts[max(len(starts)-maxEnds, 0):] {
		for _, end := range ends[max(len(ends)-maxEnds, 0):] {
			if start+end < shorter {
				all = append(all, [2]string{prod[start : len(prod)-end], test[start : len(test)-end]})
			}
		}
	}
	if whole := [2]string{prod, test}; !slices.Contains(all, whole) {
		all = append(all, whole)
	}
	return all
}

func isJoiner(b byte) bool { return b == '-' || b == '_' }

func isShort(id string) bool {
	return len(id) <= 3 && !slices.ContainsFunc([]byte(id), func(b byte) bool { return !ascii.IsDigit(b) })
}
