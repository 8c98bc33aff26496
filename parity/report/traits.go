package report

import (
	"html/template"

	"github.com/darkfork/darkfork/parity"
)

// traitText gives a trait as plain text, with backticks around its names and values.
func traitText(t parity.Trait) string {
	return t.Sentence(func(text string) string { return "`" + safeText(text) + "`" })
}

func traitMarkdown(t parity.Trait) string {
	return t.Sentence(func(text string) string { return code(safeText(text)) })
}

func traitHTML(t parity.Trait) template.HTML {
	return template.HTML(t.Sentence(func(text string) string { return "<code>" + template.HTMLEscapeString(safeText(text)) + "</code>" }))
}

// traits shows up to limit traits of each cause.
func (s *screen) traits(causes []parity.Cause, limit int) {
	for _, n := range notesOn(causes, func(c parity.Cause) []string {
		return endWithPart(mapSlice(first(c.Traits, limit), traitText), len(c.Traits), "trait")
	}) {
		s.wrap(gutter+inert(n.ids[0])+": ", n.text)
	}
}

func traitBullets(causes []parity.Cause) []string {
	notes := notesOn(causes, func(c parity.Cause) []string { return mapSlice(c.Traits, traitMarkdown) })
	return mapSlice(notes, func(n causeNote) string { return "- **Trait of " + n.label() + ":** " + n.text })
}

// traitLines has the traits of each cause as plain text, by the cause's id.
type traitLines map[string][]string

func traitLinesOf(r *parity.Result) traitLines {
	lines := traitLines{}
	for _, c := range r.Causes {
		lines[c.ID] = mapSlice(c.Traits, func(t parity.Trait) string { return "trait of " + inert(c.ID) + ": " + traitText(t) })
	}
	return lines
}

// ofClient returns the best trait of each of a client's first causes.
func (l traitLines) ofClient(c parity.ClientResult) (lines []string) {
	total := 0
	for _, id := range c.Causes {
		lines, total = append(lines, first(l[id], 1)...), total+len(l[id])
	}
	return endWithPart(first(lines, textRows), total, "trait")
}
