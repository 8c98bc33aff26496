package redact

import (
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// This file fills in what an Exchange says about its hidden values: Differences and Words.

const (
	maxDifferences = 200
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

// noteDifferences pairs each of production's values with the test path's in its position, or with
// another that differs from it only slightly, as after a change of order.
func (st *redactState) noteDifferences(prod, test side) {
	x := st.legs.exchange
	if len(x.Differences) == maxDifferences {
		return
	}
	candidates := st.differingHidden(test, maxSearched)
	if len(candidates) == 0 {
		return
	}
	note := func(i, j int, how How) {
		if d := (Difference{st.digitsOf(prod, i), st.digitsOf(test, j), how}); d.Prod != d.Test && len(x.Differences) < maxDifferences && !slices.Contains(x.Differences, d) {
			x.Differences = append(x.Differences, d)
		}
	}
	for _, i := range st.differingHidden(prod, maxPerPlace) {
		how, text := Other, prod.text(i)
		if slices.Contains(candidates, i) {
			how = HowDiffer(text, test.text(i))
			note(i, i, how)
		} else if len(candidates) == 1 { // a null or an empty text before it has no position
			how = HowDiffer(text, test.text(candidates[0]))
			note(i, candidates[0], how)
		}
		for _, j := range candidates {
			// Few slight differences change the first letter, so it rules out most pairs.
			if other := test.text(j); how == Other && j != i && len(text) > 0 && len(other) > 0 && text[0]|0x20 == other[0]|0x20 {
				how = HowDiffer(text, other)
				if how != Other {
					note(i, j, how)
				}
			}
		}
	}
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
