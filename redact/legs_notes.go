package redact

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// This file fills in what an Exchange says about its hidden values: Differences and Words.

const (
	maxDifferences, maxBytesCompared = 200, 64 << 10
	// Of the values that differ at one place, how many of production's get a Difference, and how many
	// of the test path's are searched for one that is like it.
	maxPerPlace, maxSearched = 16, 64

	maxWords = 1 << 16 // in all of Exchange.Words; a text that it lacks is never excused
)

// differingHidden returns the indexes of at most limit values that differ and will be tokens.
func (st *redactState) differingHidden(s side, limit int) (found []int) {
	for i := 0; i < len(s.values) && len(found) < limit; i++ {
		if v := &s.values[i]; v.flags&(differs|needed|keyValue) == differs && (v.tokenKind != kind.None || st.legs.hides(v.place, s.text(i))) {
			found = append(found, i)
		}
	}
	return found
}

// digitsOf returns the digits of the i-th value's token.
func (st *redactState) digitsOf(s side, i int) string {
	domain, text := s.signedValue(i)
	if domain == domainText {
		text = st.normalized(kind.Preferred(kind.Preferred(s.values[i].tokenKind, kind.Text), st.sharedKinds[valueHash(domain, text)]), text)
	}
	return hex.EncodeToString(st.signer.digits(domain, text))
}

// otherForms returns the Also of a Difference for the i-th value.
func (st *redactState) otherForms(s side, i int) string {
	digits := func(domain byte, text []byte) string { return hex.EncodeToString(st.signer.digits(domain, text)) }
	domain, _ := s.signedValue(i)
	text := s.text(i)
	isWhole := countDigits(text) == len(text) && leaf.IsNumber(text)
	switch k := s.values[i].tokenKind; {
	case isWhole && domain == domainNumber:
		return digits(domainText, text)
	case isWhole:
		return digits(domainNumber, canonicalNumber(text))
	case k == kind.Secret && len(text) <= maxCompared:
		return digits(domainText, append([]byte("Bearer "), text...)) + " " + digits(domainText, append([]byte("Token "), text...))
	}
	return ""
}

// noteDifferences pairs each of production's values with the test path's in its position, or with
// another that differs from it only slightly, as after a change of order.
func (st *redactState) noteDifferences(prod, test side) {
	x := st.legs.exchange
	if st.legs.bytesLeft < 0 || len(x.Differences)-st.legs.retypedNoted == maxDifferences {
		return
	}
	candidates := st.differingHidden(test, maxSearched)
	if len(candidates) == 0 {
		return
	}
	// note adds a Difference unless the two are unlike and that is not wanted. It reports whether they are alike.
	note := func(i, j int, evenUnlike bool) bool {
		a, b := prod.text(i), test.text(j)
		st.legs.bytesLeft -= min(len(a)+len(b), 2*maxCompared)
		if st.legs.bytesLeft < 0 || len(x.Differences)-st.legs.retypedNoted == maxDifferences {
			return true
		}
		how := HowDiffer(a, b)
		if how == Encoding && !bytes.Equal(a, b) && st.holdsNumbers(prod, i) && st.holdsNumbers(test, j) {
			how = Other // between two such kinds, a numeric rule takes Encoding for a number and its string
		}
		if how == Other && !evenUnlike {
			return false
		}
		d := Difference{Prod: st.digitsOf(prod, i), Test: st.digitsOf(test, j), How: how}
		if how == Other {
			d.Also = st.otherForms(prod, i)
		}
		if d.Prod != d.Test && !slices.Contains(x.Differences, d) {
			x.Differences = append(x.Differences, d)
		}
		return how != Other
	}
	for _, i := range st.differingHidden(prod, maxPerPlace) {
		partner := slices.Index(candidates, i)
		if len(candidates) == 1 { // a null or an empty text before it has no position
			partner = 0
		}
		if partner >= 0 && note(i, candidates[partner], true) {
			continue
		}
		first := firstLetter(prod.text(i)) // few slight differences change it, so it rules out most pairs
		for _, j := range candidates {
			if j != i && firstLetter(test.text(j)) == first && note(i, j, false) {
				break
			}
		}
	}
}

func (st *redactState) holdsNumbers(s side, i int) bool {
	return kind.Preferred(s.values[i].tokenKind, st.sharedKinds[valueHash(s.signedValue(i))]).HoldsNumbers()
}

func firstLetter(text []byte) rune {
	r, _ := utf8.DecodeRune(text)
	return unicode.ToLower(r)
}

// noteWords adds the texts of a place at which the control leg varies. A single word needs no entry
// unless it stands beside a longer text.
func (st *redactState) noteWords(prod, other side) {
	const varies, variesInWords = 1, 2
	c, place := &st.legs, uint64(prod.values[0].place)
	isText := func(v value) bool {
		return v.flags&(differs|hasWords) == differs|hasWords && v.tokenKind != kind.None
	}
	hasText := slices.ContainsFunc(prod.values, isText) || slices.ContainsFunc(other.values, isText)
	if other.leg == controlLeg && prod.byWords {
		mark(&st.memory, &c.varying, place, varies)
	}
	if hasText && c.varying[place] != 0 {
		mark(&st.memory, &c.varying, place, variesInWords)
	}
	if c.varying[place]&variesInWords == 0 {
		return
	}
	if c.words == nil {
		c.words, c.exchange.Words, c.wordsLeft = map[string]int{}, map[string]string{}, maxWords
	}
	for _, s := range [...]side{prod, other} {
		for i, v := range s.values {
			if v.flags&differs != 0 && v.class > leaf.Quantity { // readable words could not be compared with numbered ones
				mark(&st.memory, &c.hidden, textHash(s.text(i)), 1)
			}
		}
		for _, i := range st.differingHidden(s, c.wordsLeft) {
			if digits := st.digitsOf(s, i); c.exchange.Words[digits] == "" {
				st.addWords(digits, s.text(i))
			}
		}
	}
}

func (st *redactState) addWords(digits string, text []byte) {
	c := &st.legs
	st.memory.addResult(len(text) + 2*mapEntrySize)
	words := body.Words(string(text), c.wordsLeft+1)
	if len(words) > c.wordsLeft {
		c.wordsLeft = 0
		return
	}
	c.wordsLeft -= len(words)
	var numbers []byte
	for _, word := range words {
		if c.words[word] == 0 {
			st.memory.Add(mapEntrySize)
			c.words[word] = len(c.words) + 1
		}
		numbers = strconv.AppendInt(append(numbers, ' '), int64(c.words[word]), 10)
	}
	if len(numbers) > 0 {
		c.exchange.Words[digits] = string(numbers[1:])
	}
}
