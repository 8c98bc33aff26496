// Package review lists, by field, what stays readable in redacted bodies, and why. It reads what
// would be stored, and so does not depend on what the redactor meant to do.
package review

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

const (
	maxRows    = 100_000 // fields and names together
	maxExample = 48      // bytes
)

// A List sums up redacted bodies. It depends neither on their order nor on the key.
type List struct {
	options  redact.Options
	settings []setting
	bodies   map[string]int      // by format
	fields   map[string]*summary // by folded path
	names    map[name]string     // the least path at which each stands
	full     bool
}

// A summary sums up the values at one folded path.
type summary struct {
	readable, hidden int
	examples         map[reason]string // the longest value for each reason
	kinds            map[string]bool   // of the tokens
}

// A name is readable text that is not a value, and could still be data.
type name struct{ what, text string }

// New returns an empty List for bodies that are redacted under o, which must be valid.
func New(o redact.Options) *List {
	return &List{options: o, settings: settingsOf(o), bodies: map[string]int{}, fields: map[string]*summary{}, names: map[name]string{}}
}

// Add adds the body of a message that has been redacted.
func (l *List) Add(m redact.Message) error {
	format := m.Format
	switch {
	case m.Form == redact.Empty:
		format = "empty"
	case m.Form == redact.Digest:
		format = "digest"
	case m.Form == redact.JSON:
		format = body.JSON.Name
		l.addJSON(l.root(), m.Body)
	case strings.HasPrefix(strings.ToLower(m.Header.Get("Content-Type")), "multipart/"):
		format = "multipart"
		l.addMultipart(string(m.Body))
	default:
		l.addTree(body.Named(m.Format), m.Body)
	}
	l.bodies[format]++
	if l.full {
		return fmt.Errorf("the input has over %d fields and keys, which is too many to review: give a smaller sample", maxRows)
	}
	return nil
}

func (l *List) hasRoom() bool {
	l.full = l.full || len(l.fields)+len(l.names) >= maxRows
	return !l.full
}

// token matches a token and its kind, also as it is spelled in the name of a tag.
var token = regexp.MustCompile(`\[([a-z]+):[0-9a-f]{16}\]|_([a-z]+)_[0-9a-f]{16}_`)

// isHidden reports whether text has tokens, and no letter or digit beside them.
func isHidden(text string) bool {
	rest := token.ReplaceAllString(text, "")
	return len(rest) < len(text) && !strings.ContainsFunc(rest, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r > unicode.MaxLatin1 })
}

// withoutDigits leaves only the kind of each token, since its digits depend on the key.
func withoutDigits(text string) string { return token.ReplaceAllString(text, "[$1$2]") }

// addValue adds the text or the number at p.
func (l *List) addValue(p place, text string, syntax leaf.Syntax) {
	if !isHidden(text) {
		class := leaf.Of(p.name, []byte(token.ReplaceAllString(text, "x")), syntax) // a descriptor may have lost a word
		l.addReadable(p, reasonOf(class, text), quote(withoutDigits(text), syntax))
		return
	}
	f := l.fieldAt(p)
	f.hidden++
	for _, m := range token.FindAllStringSubmatch(text, -1) {
		f.kinds[m[1]+m[2]] = true
	}
}

// addReadable adds a value that is readable for the reason why, unless a setting covers p: any value
// there would be readable.
func (l *List) addReadable(p place, why reason, example string) {
	f := l.fieldAt(p)
	f.readable++
	why = cmp.Or(p.openedBy, why)
	if best := f.examples[why]; len(example) > len(best) || len(example) == len(best) && example < best {
		f.examples[why] = example
	}
}

func (l *List) fieldAt(p place) *summary {
	f := l.fields[p.path]
	if f == nil {
		f = &summary{examples: map[reason]string{}, kinds: map[string]bool{}}
		if l.hasRoom() {
			l.fields[p.path] = f
		}
	}
	return f
}

// addName adds a key, an id or the like that stands at p, unless it is hidden.
func (l *List) addName(p place, what, text string) {
	if text == "" || isHidden(text) {
		return
	}
	n := name{what, payload.Truncate(withoutDigits(text), leaf.MaxKeyLen)}
	if path, known := l.names[n]; known && p.path < path || !known && l.hasRoom() {
		l.names[n] = p.path
	}
}
