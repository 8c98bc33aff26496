package pattern

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

const (
	// minForFewValues is how many differences make a constant of a field that has few values, as a flag has.
	minForFewValues = 10
	maxShownValue   = 40
)

// blanks proposes that the test path has no value.
func blanks([]*score.Example) []candidate {
	return []candidate{
		{kind: "empty", text: "always empty", probes: several, holds: func(e *score.Example) bool {
			return e.Emptied || e.Test == `""` || e.Test == "[]" || e.Test == "{}"
		}},
		{kind: "null", text: "always null", probes: several, holds: func(e *score.Example) bool { return e.Test == "null" }},
		{kind: "zero", text: "always 0", probes: several, holds: func(e *score.Example) bool {
			n, ok := numberIn(e.Test)
			return ok && n.value == 0 && !isOneNumber(e)
		}},
	}
}

// constants proposes that the test path has one value. Where production has one too, it might
// as well be a factor or an offset, which then cannot be told.
func constants(probes []*score.Example) (all []candidate) {
	for _, from := range proposers(probes) {
		if from.Test == "" || from.Prod == "" {
			continue
		}
		text := "always " + payload.Truncate(from.Test, maxShownValue)
		if payload.HasToken(from.Test) {
			text = "always the same hidden value"
		}
		holds := func(e *score.Example) bool { return e.Test == from.Test && !e.Clipped }
		all = append(all, candidate{kind: "constant", text: text, holds: holds, probes: several + 1, distinct: several})
	}
	return all
}

// spellings proposes that the two sides are one value, written in two ways. The last resort is a
// constant in place of few values.
func spellings(probes []*score.Example) []candidate {
	inQuotes := func(bare, quoted string) bool {
		a, aOK := numberIn(bare)
		b, bOK := numberIn(quoted)
		return aOK && bOK && !isString(bare) && isString(quoted) && a.equals(b)
	}
	differs := func(how redact.How) func(*score.Example) bool {
		return func(e *score.Example) bool { return howOf(e) == how }
	}
	all := []candidate{
		{kind: "string", text: "a number as a string", holds: func(e *score.Example) bool { return inQuotes(e.Prod, e.Test) }},
		{kind: "number", text: "a string as a number", holds: func(e *score.Example) bool { return inQuotes(e.Test, e.Prod) }},
		{kind: "spelling", text: "the same number in another spelling", holds: isOneNumber},
		{kind: "spelling", text: "the same time in another spelling", holds: (&clock{layouts: layouts}).isShiftedBy(0, 0)},
		{kind: string(redact.Case), text: "another case", holds: differs(redact.Case)},
		{kind: string(redact.Spaces), text: "other spaces", holds: differs(redact.Spaces)},
		{kind: string(redact.Encoding), text: "another encoding", holds: differs(redact.Encoding)},
		{kind: string(redact.Cut), text: "one side cut short", holds: differs(redact.Cut)},
	}
	for _, c := range constants(probes) {
		c.probes, c.distinct = minForFewValues, 1
		all = append(all, c)
	}
	return all
}

// howOf says of two readable texts what a record says of two hidden ones.
func howOf(e *score.Example) redact.How {
	if e.How != "" || e.Clipped || !isString(e.Prod) || !isString(e.Test) || e.Prod == `""` || e.Test == `""` || payload.HasToken(e.Prod) || payload.HasToken(e.Test) {
		return e.How
	}
	if _, _, ok := numbersOf(e); ok { // 12 is not 120 cut short
		return ""
	}
	return redact.HowDiffer([]byte(gjson.Parse(e.Prod).Str), []byte(gjson.Parse(e.Test).Str))
}

func isString(value string) bool { return strings.HasPrefix(value, `"`) }

func isOneNumber(e *score.Example) bool {
	prod, test, ok := numbersOf(e)
	return ok && prod.equals(test)
}
