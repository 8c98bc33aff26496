package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
)

// Text returns the list. withHidden adds a row for each field that is hidden whole. The columns have
// fixed widths, so that a new row changes no other line.
func (l *List) Text(withHidden bool) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(phrase.Inert(fmt.Sprintf(format, args...)) + "\n") }
	var formats, readable, hidden []string
	for _, format := range slices.Sorted(maps.Keys(l.bodies)) {
		formats = append(formats, fmt.Sprint(l.bodies[format], " ", format))
	}
	for _, path := range slices.Sorted(maps.Keys(l.fields)) {
		if l.fields[path].readable > 0 {
			readable = append(readable, path)
		} else {
			hidden = append(hidden, path)
		}
	}
	line("Settings: %s", l.describeSettings())
	line("Bodies: %s", cmp.Or(strings.Join(formats, ", "), "none"))

	line("")
	line("Readable: %s", phrase.Count(len(readable), "field"))
	const row = "  %-40s  %6v  %-16s  %s"
	if len(readable) > 0 {
		line(row, "field", "values", "why", "example")
	}
	for _, path := range readable {
		f := l.fields[path]
		why, example := f.describe()
		line(row, path, f.readable, why, example)
	}

	line("")
	line("Hidden whole: %s", phrase.Count(len(hidden), "field"))
	if withHidden {
		for _, path := range hidden {
			f := l.fields[path]
			line("  %-40s  %6d  %s", path, f.hidden, strings.Join(slices.Sorted(maps.Keys(f.kinds)), ", "))
		}
	}

	if len(l.names) > 0 {
		line("")
		line("Readable names that could be data: %s", phrase.Number(len(l.names)))
	}
	for _, n := range slices.SortedFunc(maps.Keys(l.names), func(a, b name) int { return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.text, b.text)) }) {
		line("  %-40s  at %s", n.what+" "+phrase.Quote(n.text), l.names[n])
	}
	return b.String()
}

// describe returns the reasons of a readable field, the widest first, and an example of that one.
func (f *summary) describe() (why, example string) {
	reasons := slices.SortedFunc(maps.Keys(f.examples), func(a, b reason) int { return cmp.Or(b.rank-a.rank, cmp.Compare(a.text, b.text)) })
	var texts []string
	for _, r := range reasons {
		texts = append(texts, r.text)
	}
	example = f.examples[reasons[0]]
	if f.hidden > 0 {
		example += fmt.Sprintf("  (%d more hidden)", f.hidden)
	}
	return strings.Join(texts, ", "), example
}

// describeSettings returns the settings that are not at their defaults, as YAML.
func (l *List) describeSettings() string {
	var set []string
	add := func(key string, entries []string) {
		var quoted []string
		for _, entry := range entries {
			quoted = append(quoted, phrase.Quote(entry))
		}
		if len(entries) > 0 {
			set = append(set, key+": ["+strings.Join(quoted, ", ")+"]")
		}
	}
	o := l.options
	add("readable", o.Readable)
	add("keep", o.Keep)
	add("fields", o.Fields)
	add("paths", o.Paths)
	add("patterns", o.Patterns)
	add("normalize", o.Normalize)
	if o.Strict {
		set = append(set, "strict: true")
	}
	if len(set) == 0 {
		return "the defaults"
	}
	return "{" + strings.Join(set, ", ") + "}"
}

// quote returns a value as an example shows it.
func quote(text string, syntax leaf.Syntax) string {
	short := payload.Truncate(text, maxExample)
	if syntax == leaf.Number || syntax == leaf.Untyped && leaf.IsNumber([]byte(text)) {
		return short
	}
	return phrase.Quote(short)
}
