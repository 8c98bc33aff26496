package redact

import (
	"bytes"
	"slices"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// maxRetyped bounds the Differences between a number and its string. They have a bound of their own,
// since a numeric rule needs one for each id in a list.
const maxRetyped = 2000

// noteRetyped adds a Difference for each hidden value at a place that is a number on one leg, and its
// string on the other, in any order. If only one of the two is hidden, it hides the other too.
func (st *redactState) noteRetyped(prod, test side) {
	isNumber := func(v value) bool { return v.flags&differs != 0 && v.codec == body.JSONNumber }
	isString := func(v value) bool {
		return v.flags&(differs|untypedValue|keyValue|hasWords) == differs && v.codec != body.JSONNumber
	}
	c := &st.legs
	for _, sides := range [...][2]side{{prod, test}, {test, prod}} {
		numbers, texts := sides[0], sides[1]
		if !slices.ContainsFunc(numbers.values, isNumber) || !slices.ContainsFunc(texts.values, isString) {
			continue
		}
		byText := map[uint64]int{}
		for i := 0; i < len(numbers.values) && len(byText) < maxRetyped; i++ {
			if isNumber(numbers.values[i]) {
				byText[textHash(numbers.text(i))] = i
			}
		}
		st.memory.Add(len(byText) * mapEntrySize)
		for j, v := range texts.values {
			hash := textHash(texts.text(j))
			i, found := byText[hash]
			if !found || !isString(v) || v.tokenKind == kind.None && numbers.values[i].tokenKind == kind.None || !bytes.Equal(numbers.text(i), texts.text(j)) {
				continue
			}
			if numbers.values[i].class == leaf.Literal || v.class == leaf.Literal { // a setting keeps it readable
				continue
			}
			mark(&st.memory, &c.hidden, hash+uint64(v.place), 1)
			if c.retyped[hash]&(1<<numbers.leg) != 0 || c.retypedNoted == maxRetyped {
				continue
			}
			mark(&st.memory, &c.retyped, hash, 1<<numbers.leg)
			c.retypedNoted++
			d := Difference{Prod: st.digitsOf(numbers, i), Test: st.digitsOf(texts, j), How: Encoding}
			if numbers.leg == testLeg {
				d.Prod, d.Test = d.Test, d.Prod
			}
			st.memory.addResult(2 * mapEntrySize)
			c.exchange.Differences = append(c.exchange.Differences, d)
		}
		st.memory.Add(-len(byText) * mapEntrySize)
	}
}
