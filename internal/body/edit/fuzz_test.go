package edit_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/edit"
)

// An outline lists the names and the leaves of a body, and replaces each leaf if it has a replacement.
type outline struct {
	replacement string
	events      []string
	depth       int
}

func (o *outline) Open(s edit.Step) (string, bool) {
	o.depth++
	o.events = append(o.events, "open "+s.Name)
	return "", false
}

func (o *outline) Close() {
	o.depth--
	o.events = append(o.events, "close")
}

func (o *outline) Leaf(v edit.Value) (edit.Value, bool) {
	o.events = append(o.events, leafEvent(v.Text))
	return edit.Value{Text: o.replacement}, o.replacement != ""
}

func leafEvent(text string) string { return "leaf " + strings.Join(strings.Fields(text), " ") }

func formatOf(contentType string, data []byte) *body.Format {
	return body.Decode(contentType, data, func(f *body.Format, text []byte) error {
		_, err := f.Tree(text)
		return err
	})
}

// FuzzBody checks that no replacement breaks out of its place.
func FuzzBody(f *testing.F) {
	for i, w := range writers {
		f.Add(uint8(i), w.write([]string{"a", "7", "é", "b c"}), `"'<]]>,&`)
	}
	f.Fuzz(func(t *testing.T, index uint8, text, replacement string) {
		contentType := writers[int(index)%len(writers)].contentType
		before, after := outline{replacement: "x" + replacement + "x"}, outline{}
		edited := edit.Body(answer("", contentType, text), &before)
		if before.depth != 0 {
			t.Fatalf("%d nodes are left open", before.depth)
		}
		if edited == nil {
			return
		}
		edit.Body(answer("", contentType, string(edited)), &after)
		if contentType == everything { // with no schema, a replacement may look like a message
			if len(after.events) == 0 {
				t.Fatalf("%q cannot be read", edited)
			}
			return
		}
		// Where the format or the charset is a guess, other values may change the guess.
		was := formatOf(contentType, []byte(text))
		if was.Shape == body.Lines && was != formatOf(contentType, edited) || was == body.HTML && !utf8.ValidString(text) {
			return
		}
		isExpected := func(old, event string) bool {
			return event == old || strings.HasPrefix(old, "leaf") && event == leafEvent(before.replacement)
		}
		if !slices.EqualFunc(before.events, after.events, isExpected) {
			t.Fatalf("%q has %q, and had %q", edited, after.events, before.events)
		}
	})
}
