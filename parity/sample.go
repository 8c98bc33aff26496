package parity

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// maxSample bounds the bytes that are kept of each value of a difference.
	maxSample = 160

	// lead is how much of what two long values share is shown before they part.
	lead = 12
)

// newExample copies the worst difference out of the bodies, which it must not keep alive.
func newExample(place *score.Cause, o *delta.Outcome) *score.Example {
	e := &score.Example{Place: place}
	e.Clipped = max(len(o.Prod.Text), len(o.Test.Text)) > maxSample
	from := 0
	if e.Clipped {
		from = partingPoint(o.Prod.Text, o.Test.Text)
	}
	e.Prod, e.Test = sample(&o.Prod, from), sample(&o.Test, from)
	return e
}

// partingPoint returns the start of a character shortly before a and b differ.
func partingPoint(a, b string) int {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	from := max(shared-lead, 0)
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
	text := payload.Clip(n.Text[from:], maxSample)
	if from > 0 {
		text = "…" + text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a Builder always takes it
	return strings.TrimSuffix(quoted.String(), "\n")
}
