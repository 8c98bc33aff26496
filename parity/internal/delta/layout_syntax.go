package delta

import (
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/jsonscan"
	"github.com/darkfork/darkfork/internal/payload"
)

// A syntax is how rows spell a tree. Each value has a row of its own, so that it can be marked alone.
type syntax uint8

const (
	jsonSyntax syntax = iota // also of tables, whose rows are objects; it has no commas
	lineSyntax
	tagSyntax
	formSyntax
)

func syntaxOf(f *body.Format) syntax {
	switch {
	case f == body.Form:
		return formSyntax
	case f.Shape == body.Lines:
		return lineSyntax
	case f.Shape == body.Elements || f.Shape == body.Page:
		return tagSyntax
	}
	return jsonSyntax
}

func (s syntax) isMarkup() bool { return s == tagSyntax || s == formSyntax }

// around returns what stands before and after a scalar.
func (s syntax) around(name string, isMember bool) (before, after string) {
	switch {
	case !isMember || s == tagSyntax && name == body.TextName:
		return "", ""
	case s == formSyntax:
		return name + "=", ""
	case s == tagSyntax && strings.HasPrefix(name, body.AttributePrefix):
		return name + `="`, `"`
	case s == tagSyntax:
		return "<" + name + ">", "</" + name + ">"
	}
	return `"` + string(jsonscan.AppendEscaped(nil, name)) + `": `, ""
}

// brackets returns the first and the last row of a container, which are empty if it has none.
func (s syntax) brackets(name string, isMember bool, kind Type) (open, end string) {
	before, after := s.around(name, isMember)
	switch {
	case s != jsonSyntax:
		return before, after
	case kind == Array:
		return before + "[", "]"
	}
	return before + "{", "}"
}

// The most bytes of a value in a row, within a Layout's limit and past it.
const (
	longValue  = 20_000
	shortValue = 400
)

// clip shortens two values to size, from shortly before the place where they part.
func clip(a, b string, size int) (_, _ string, cut bool) {
	if max(len(a), len(b)) <= size {
		return a, b, false
	}
	from := 0
	if a != b {
		from = max(payload.CommonPrefix(a, b)-shortValue/4, 0)
	}
	if from == 0 {
		return payload.Truncate(a, size), payload.Truncate(b, size), true
	}
	for from > 0 && !utf8.RuneStart(a[from]) {
		from--
	}
	return "…" + payload.Truncate(a[from:], size), "…" + payload.Truncate(b[from:], size), true
}
