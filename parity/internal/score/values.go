package score

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

const (
	// maxValueBytes limits how much is kept of each value of a difference.
	maxValueBytes = 160

	// contextBytes is how much of two long values is shown before their first difference.
	contextBytes = 12
)

// ValuesOf copies two values. If either is long, it copies the part of each around their
// first difference.
func ValuesOf(prod, test *delta.Node) Values {
	clipped := max(len(prod.Text), len(test.Text)) > maxValueBytes
	from := 0
	if clipped {
		from = excerptStart(prod.Text, test.Text)
	}
	return Values{Prod: excerpt(prod, from), Test: excerpt(test, from), Clipped: clipped}
}

// excerptStart returns the offset of a character shortly before the first difference between
// a and b.
func excerptStart(a, b string) int {
	from := max(payload.CommonPrefix(a, b)-contextBytes, 0)
	for from > 0 && !utf8.RuneStart(a[from]) {
		from--
	}
	return from
}

// excerpt returns n as valid JSON: unchanged if it is short, and otherwise as a string of
// the part that starts at from.
func excerpt(n *delta.Node, from int) string {
	if n.Type == delta.Absent {
		return ""
	}
	if n.Type != delta.String && len(n.Text) <= maxValueBytes {
		return strings.Clone(strings.ToValidUTF8(n.Text, "\ufffd"))
	}
	text := payload.Truncate(n.Text[from:], maxValueBytes)
	if from > 0 {
		text = "…" + text
	}
	if n.Type == delta.Array {
		text += elementsIn(n.Text, from, from+maxValueBytes)
	}
	return phrase.Quote(text)
}

// elementsIn says how many of a JSON array's elements have a part between two offsets, unless all do.
func elementsIn(array string, from, to int) string {
	var shown, all int
	if root := gjson.Parse(array); root.IsArray() {
		root.ForEach(func(_, element gjson.Result) bool {
			if all++; element.Index < to && element.Index+len(element.Raw) > from {
				shown++
			}
			return true
		})
	}
	if shown == all {
		return ""
	}
	return " (" + phrase.Part(shown, all, "element") + ")"
}
