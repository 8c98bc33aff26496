package score

import (
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

const (
	// maxSample bounds the bytes that are kept of each value of a difference.
	maxSample = 160

	// sharedStart is how much of what two long values share is shown before they part.
	sharedStart = 12
)

// ValuesOf copies two values, or the stretch of each where long ones part.
func ValuesOf(prod, test *delta.Node) Values {
	clipped, from := max(len(prod.Text), len(test.Text)) > maxSample, 0
	if clipped {
		from = partingPoint(prod.Text, test.Text)
	}
	return Values{Prod: sample(prod, from), Test: sample(test, from), Clipped: clipped}
}

// partingPoint returns the start of a character shortly before a and b differ.
func partingPoint(a, b string) int {
	from := max(payload.CommonPrefix(a, b)-sharedStart, 0)
	for from > 0 && !utf8.RuneStart(a[from]) {
		from--
	}
	return from
}

// sample returns n as valid JSON: as it was spelled if it is short, and
// otherwise as a string of the part that starts at from.
func sample(n *delta.Node, from int) string {
	if n.Type == delta.Absent {
		return ""
	}
	if n.Type != delta.String && len(n.Text) <= maxSample {
		return strings.Clone(strings.ToValidUTF8(n.Text, "\ufffd"))
	}
	text := payload.Truncate(n.Text[from:], maxSample)
	if from > 0 {
		text = "…" + text
	}
	return phrase.Quote(text)
}
