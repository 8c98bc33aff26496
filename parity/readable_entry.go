package parity

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// An entryKey is all that the entry of redact.readable for a difference depends on.
type entryKey struct {
	place  *score.Place
	format *body.Format
}

// readableEntry returns the entry of redact.readable that would show the values of one of the
// current pair's findings. It returns "" if none is hidden, or if no entry should or could.
func (c *comparer) readableEntry(finding int) string {
	f, place := &c.outcome.Findings[finding], c.pair.Findings[finding].Place
	if !mayBeOpened(f) {
		return ""
	}
	key := entryKey{place, body.JSON}
	if c.record.Prod.JSON == "" {
		key.format = body.Named(c.record.Prod.Format)
	}
	entry, known := c.entries[key]
	if !known {
		// With a test_path rule, the test path's value may be at a path that the finding does not name.
		if !slices.ContainsFunc(c.rulesFor(place.Route).body, func(r *delta.Rule) bool { return r.Move != nil }) {
			entry = entryFor(place.Path, key.format)
		}
		if len(c.entries) == maxCacheEntries {
			clear(c.entries)
		}
		c.entries[key] = entry
	}
	return entry
}

// mayBeOpened reports whether a value of a finding is hidden, and none is known to be personal.
func mayBeOpened(f *delta.Finding) bool {
	prod, prodHidden := payload.ParseToken(f.Prod.Text)
	test, testHidden := payload.ParseToken(f.Test.Text)
	return (prodHidden || testHidden) && (!prodHidden || isShape(prod)) && (!testHidden || isShape(test))
}

func isShape(t payload.Token) bool { return kind.Named(t.Kind).IsShape() }

// selectorName matches the id, name or class in a step of a path into a page.
var selectorName = regexp.MustCompile(`^[\w-]+(?:[#.](.+)|\[name=(.+)\])$`)

// entryFor turns a cause's path into an entry of redact.readable, or "" if there is none for that
// field alone.
func entryFor(folded string, format *body.Format) string {
	if name, ok := strings.CutPrefix(folded, headerLabel); ok && !strings.HasPrefix(folded, cookieLabel) {
		return nameEntry(name)
	}
	path, err := payload.ParsePath(folded)
	steps := path.Steps()
	switch {
	case err != nil || len(steps) == 0 || strings.Contains(folded, "…"):
		return ""
	case strings.HasPrefix(steps[0].Name, "grpc-"): // a trailer
		return nameEntry(steps[len(steps)-1].Name)
	case format == nil:
		return ""
	case format.Shape == body.Page:
		if m := selectorName.FindStringSubmatch(steps[len(steps)-1].Name); m != nil {
			return nameEntry(m[1] + m[2])
		}
		return ""
	}
	entry := []byte("$")
	for _, s := range steps {
		if s.Wildcard {
			entry = append(entry, anyElement...)
		} else {
			entry = appendMember(entry, format, s.Name)
		}
	}
	if !mayOffer(string(entry)) {
		return ""
	}
	return string(entry)
}

func nameEntry(name string) string {
	if field.Fold(name) == "" || !mayOffer(string(payload.AppendKey([]byte("$"), name))) {
		return ""
	}
	return strings.ReplaceAll(name, ".", "_") // a config takes a name with a dot for a mistyped path
}

// The steps of an entry that have no name.
const (
	anyElement = "[*]"
	dataKey    = ".*"
)

// tokenDigits finds a token in a key, however the format spells it there.
var tokenDigits = regexp.MustCompile(`[:_][0-9a-f]{16}\b|_[0-9a-f]{16}_`)

// appendMember appends to path the steps by which the redactor reaches a member of a body's tree.
func appendMember(path []byte, format *body.Format, name string) []byte {
	switch {
	case len(name) > maxName || len(name) > 16 && tokenDigits.MatchString(name):
		return append(path, dataKey...)
	case format == body.Form || format == body.Multipart: // user[roles][0]
		for step := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '[' || r == ']' }) {
			if step != name && strings.Trim(step, "0123456789") == "" {
				path = append(path, anyElement...)
			} else {
				path = payload.AppendKey(path, step)
			}
		}
		return path
	case format.Shape == body.Elements:
		bare, isAttribute := strings.CutPrefix(name, body.AttributePrefix)
		name = string(body.LocalName([]byte(bare)))
		if name == body.TextName || isAttribute && (strings.EqualFold(name, "value") || strings.EqualFold(name, "content")) {
			return path // these are the element's own value
		}
	}
	return payload.AppendKey(path, name)
}

// sensitiveWords name what many people share, and is personal all the same.
var sensitiveWords = strings.Fields(`religion religious ethnicity ethnic race citizenship marital orientation pronoun pronouns salutation
	diagnosis diagnoses disease disability allergy allergies medication medications blood political occupation employer`)

// mayOffer reports whether a report may propose a path for redact.readable: it names a field, can be
// pasted, and has no name that suggests a person or a personal value.
func mayOffer(entry string) bool {
	path, err := payload.ParsePath(entry)
	if err != nil || len(entry) > maxName || !utf8.ValidString(entry) || strings.Contains(entry, dataKey) || path.LastName() == "" {
		return false
	}
	var parent, last field.Field
	for _, s := range path.Steps() {
		if s.Name == "" {
			continue
		}
		parent, last = last, field.Classify(s.Name)
		if last.Kind != kind.None && !last.Role.Has(field.Container) || last.Role.Has(field.HumanSibling) ||
			slices.ContainsFunc(payload.Words(s.Name), func(word string) bool { return slices.Contains(sensitiveWords, word) }) {
			return false
		}
	}
	// Many clients share an advisor, so advisor.handle is ruled out. customer.plan is not.
	ofPerson := parent.Role.Has(field.Person) && !last.Role.Has(field.Thing)
	return last.Kind == kind.None && !last.Role.Has(field.Person|field.PersonSibling) && !ofPerson
}

var (
	// thingWords name what a service offers or does, beside those of field.Thing.
	thingWords = strings.Fields(`item line order invoice payment transaction trade catalog catalogue sku variant colour color size
		material unit channel department warehouse state stage phase step level priority reason`)
	// labelWords name the text of whatever holds them.
	labelWords = strings.Fields(`name title label description text display code slug`)
)

// namesAThing reports whether a path is known to be about a thing, such as a product. Sex, creed and
// diagnosis have few values too, and no list has their names in every language.
func namesAThing(entry string) bool {
	path, _ := payload.ParsePath(entry) // mayOffer has checked it
	for _, s := range slices.Backward(path.Steps()) {
		words := payload.Words(s.Name)
		for len(words) > 0 && slices.Contains(labelWords, words[len(words)-1]) {
			words = words[:len(words)-1]
		}
		if len(words) == 0 {
			continue
		}
		last := words[len(words)-1]
		isThing := field.Classify(last).Role.Has(field.Thing) || slices.Contains(thingWords, strings.TrimSuffix(last, "s"))
		return isThing && last != "country" && last != "language" && last != "region"
	}
	return slices.Contains([]string{"title", "label", "description"}, path.LastName())
}
