package report

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/parity"
)

// writeSuggestions writes a config file and nothing else, so that it can be saved as one.
func writeSuggestions(w io.Writer, r *parity.Result) error {
	var s screen
	mints, rules := splitSuggestions(r)
	if len(mints) > 0 {
		s.comment("", mintsAdvice)
		s.lines = append(s.lines, "routes:")
		s.suggested("  ", mints)
		s.paragraph()
	}
	if len(rules) > 0 || len(mints) == 0 {
		s.suggestedRules(r, rules)
	}
	s.suggestedReadable(r)
	s.paragraph()
	for _, warning := range r.Warnings {
		s.comment("", "Warning: "+inert(warning))
	}
	note := noteFor(r, slices.Values(mapSlice(r.Suggestions, func(s parity.Suggestion) parity.Difference { return s.Example })))
	for _, line := range note.lines() {
		s.lines = append(s.lines, "# "+line)
	}
	return s.writeTo(w)
}

const indent = "    "

const mintsAdvice = "Values that each path makes up, and that clients send back. These go in the routes of proxy or replay, and take effect on new traffic. " +
	"If a route is declared already, add the mints to its entry."

func splitSuggestions(r *parity.Result) (mints, rules []parity.Suggestion) {
	isMints := func(s parity.Suggestion) bool { return s.Under == parity.UnderRoutes }
	return filter(r.Suggestions, isMints), filter(r.Suggestions, func(s parity.Suggestion) bool { return !isMints(s) })
}

func (s *screen) suggestedRules(r *parity.Result, rules []parity.Suggestion) {
	if len(rules) == 0 {
		s.comment("", "There is no rule to suggest: no difference looks like a false alarm.")
		return
	}
	s.comment("", "Rules that run "+inert(r.Run)+" suggests. Each hides differences: keep only those that you agree with.")
	s.lines = append(s.lines, "parity:", "  rules:")
	s.suggested(indent, rules)
}

func (s *screen) suggested(indent string, all []parity.Suggestion) {
	for i, suggestion := range all {
		if i > 0 {
			s.paragraph()
		}
		s.comment(indent, suggestionEvidence(suggestion))
		s.comment(indent, "example: "+difference(suggestion.Example))
		s.lines = append(s.lines, indent+"- "+inertYAML(suggestion.Rule))
	}
}

func (s *screen) suggestedReadable(r *parity.Result) {
	if r.Readable == nil {
		return
	}
	s.paragraph()
	s.comment("", readableAdvice)
	s.lines = append(s.lines, "redact:", "  readable:")
	for _, f := range r.Readable.Fields {
		s.comment(indent, readableEvidence(f))
		s.lines = append(s.lines, indent+"- "+strconv.Quote(f.Path))
	}
}

func (s *screen) comment(indent, text string) {
	var wrapped screen
	prefix := indent + "# "
	wrapped.wrap(prefix, text)
	for _, line := range wrapped.lines {
		s.lines = append(s.lines, prefix+line[len(prefix):])
	}
}

// inertYAML is inert for double-quoted YAML, which has no surrogate pairs.
func inertYAML(rule string) string {
	var b strings.Builder
	for _, r := range rule {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
