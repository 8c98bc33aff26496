package report

import (
	"io"
	"regexp"
	"strings"
)

// documentSize leaves room under the 65,536 characters of a GitHub comment.
const documentSize = 60_000

// A document is Markdown, built of whole blocks until it is full.
type document struct {
	text strings.Builder
	full bool
}

func (d *document) block(lines ...string) {
	text := join("\n", lines...)
	if text == "" || d.full {
		return
	}
	if d.text.Len()+len(text) > documentSize {
		d.full = true
		text = "*The rest is left out for its size. The HTML and JSON reports have it.*"
	}
	d.text.WriteString(text + "\n\n")
}

func (d *document) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimSuffix(d.text.String(), "\n"))
	return err
}

// bullet is a list item, or nothing if there is no text.
func bullet(label, text string) string {
	if text == "" {
		return ""
	}
	return "- **" + label + ":** " + escapeProse(text)
}

// table shows t under a heading of the given level, if it has rows.
func (d *document) table(level string, t table) {
	if len(t.Rows) > 0 {
		d.block(level + " " + escapeProse(t.heading()) + "\n\n" + markdownTable(t))
	}
}

func markdownTable(t table) string {
	row := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{
		row(mapSlice(t.Columns, func(c column) string { return c.Name })),
		row(mapSlice(t.Columns, func(c column) string {
			if c.Style == numberStyle {
				return "--:"
			}
			return "---"
		})),
	}
	// A pipe ends a cell even in a code span, and renderers disagree on one that follows a backslash.
	pipes := strings.NewReplacer(`\|`, `\\u007c`, "|", `\|`)
	for _, cells := range t.Rows {
		marked := make([]string, len(cells))
		for i, text := range cells {
			if s := t.Columns[i].Style; s == numberStyle || s == proseStyle {
				marked[i] = pipes.Replace(escapeProse(text))
			} else {
				marked[i] = pipes.Replace(code(text))
			}
		}
		lines = append(lines, row(marked))
	}
	if t.Note != "" {
		lines = append(lines, "", "Note: "+escapeProse(t.Note))
	}
	if t.Config != "" {
		lines = append(lines, "", codeBlock("yaml", t.Config))
	}
	return strings.Join(lines, "\n")
}

func (d *document) hidden(n hiddenNote) {
	if n.Command != "" {
		d.block("**Hidden values.** " + n.Advice() + "\n\n" + codeBlock("sh", n.Command))
	}
	if n.Config != "" {
		d.block(configAdvice + "\n\n" + codeBlock("yaml", n.Config))
	}
}

// fence returns a run of at least the given number of backticks that does not occur in text.
func fence(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// code puts text in a code span. That is the only place where GitHub does not turn
// it into links and mentions: backslashes do not stop those.
func code(text string) string {
	text = inert(text)
	if text == "" {
		return ""
	}
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func codeBlock(language string, lines ...string) string {
	text := join("\n", mapSlice(lines, inert)...)
	ticks := fence(text, 3)
	return ticks + language + "\n" + text + "\n" + ticks
}

var plainWord = regexp.MustCompile(`^\(?(\pL+(['-]\pL+)*|\d[\d,]*(\.\d+)?%?|\dxx|\d{4}-(W\d\d|\d\d-\d\d)|\d\d(:\d\d)+|→)\)?[.,;:]?$`)

// proseWord matches a word, or a whole rule, which must be copied as one.
var proseWord = regexp.MustCompile(`\{[a-z_]+: .*\}[^\s\pZ]*|[^\s\pZ]+`)

// escapeProse is for a sentence that may quote a payload: whatever in it is not a plain
// word or number becomes code. It must not start a line, where a number can start a list.
func escapeProse(text string) string {
	return strings.Join(mapSlice(proseWord.FindAllString(cut(inert(text), 2*maxTextSize), -1), func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		core := strings.TrimRight(word, ",;:")
		if strings.HasSuffix(core, "].") { // a sentence ends with a token
			core = core[:len(core)-1]
		}
		if !strings.Contains(core, "(") {
			core = strings.TrimRight(core, ")")
		}
		if core == "" {
			return code(word)
		}
		return code(core) + word[len(core):]
	}), " ")
}
