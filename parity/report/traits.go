package report

import (
	"cmp"
	"html/template"

	"github.com/darkfork/darkfork/parity"
)

// traitText gives a trait as plain text, with backticks around its names and values.
func traitText(t parity.Trait) string {
	return t.Sentence(func(text string) string { return "`" + safeText(text) + "`" })
}

func traitHTML(t parity.Trait) template.HTML {
	return template.HTML(t.Sentence(func(text string) string { return "<code>" + template.HTMLEscapeString(safeText(text)) + "</code>" }))
}

// traits shows up to limit traits of each cause.
func (s *screen) traits(causes []parity.Cause, limit int) {
	said := map[[2]string]bool{} // the causes of a bug mostly share theirs
	for _, c := range causes {
		for _, text := range endWithPart(mapSlice(first(c.Traits, limit), traitText), len(c.Traits), "trait") {
			key := [2]string{cmp.Or(c.Bug, c.ID), text}
			if said[key] {
				continue
			}
			said[key] = true
			s.wrap(gutter+inert(c.ID)+": ", text)
		}
	}
}

func traitBullets(causes []parity.Cause) (bullets []string) {
	for _, c := range causes {
		for _, t := range c.Traits {
			bullets = append(bullets, "- **Trait of "+code(safeText(c.ID))+":** "+t.Sentence(func(text string) string { return code(safeText(text)) }))
		}
	}
	return bullets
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
