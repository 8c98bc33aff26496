package redact

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/payload"
)

const minKeyLen = 16 // bytes

// Options are the settings of a Redactor. Only Key is required.
type Options struct {
	// Key is the HMAC key of the tokens. It must have at least 16 bytes.
	Key []byte `yaml:"-"`
	// Fields are additional field names whose values are personal. Case and separators are
	// ignored. Descriptors below them, such as a status, stay readable.
	Fields []string `yaml:"fields"`
	// Paths are JSONPath patterns. Everything at or below a match is personal.
	Paths []string `yaml:"paths"`
	// Patterns are regular expressions whose matches in any text are personal.
	Patterns []string `yaml:"patterns"`
	// Readable holds field names, and paths that start with $. Values at or below one stay readable,
	// but for what is found to be personal there. "$" covers URLs and headers too.
	Readable []string `yaml:"readable"`
	// Keep holds field names, and paths that start with $. Everything at or below one is
	// stored unchanged, except for the client's id and for Fields and Paths further down.
	Keep []string `yaml:"keep"`
	// Names are keys and words of paths that are known not to be data, as those that rules name are.
	// They stay readable. Their values are hidden as any others.
	Names []string `yaml:"-"`
	// Normalize lists the differences that tokens ignore: "case", "spaces", or "digits" for
	// the punctuation of a phone, card or id number. It applies to values of the personal kinds,
	// but never to secrets or to the client's id.
	Normalize []string `yaml:"normalize"`
	// Strict also hides descriptors, times and the words of paths that no route declares. Only
	// quantities stay, and what Readable and Keep cover.
	Strict bool `yaml:"strict"`
	// Originals, unless nil, is given each value that is replaced.
	Originals *Originals `yaml:"-"`
}

// settings are validated and compiled Options. They are read-only.
type settings struct {
	key       []byte
	fields    map[string]override // by folded name
	paths     []userPath
	patterns  []*regexp.Regexp
	normalize normalization
	strict    bool
	originals *Originals
	// Whether Readable has any entry, and whether it has "$".
	someReadable, allReadable bool
}

// An override is the user's setting for a field or path; 0 means none. Where several apply,
// the highest wins, so keep beats the others.
type override uint8

const (
	named override = iota + 1 // the key is no data, and that is all
	readable
	redactField
	redactAll
	keep
)

type userPath struct {
	payload.Path
	override override
}

func (o Options) compile() (settings, error) {
	s := settings{key: bytes.Clone(o.Key), fields: map[string]override{}, strict: o.Strict, originals: o.Originals}
	if len(o.Key) < minKeyLen {
		return s, fmt.Errorf("the redaction key has %d bytes and needs %d or more: make one with `openssl rand -hex 32`", len(o.Key), minKeyLen)
	}
	for _, name := range o.Fields {
		if strings.HasPrefix(name, "$.") || strings.HasPrefix(name, "$[") {
			return s, fmt.Errorf("redact.fields: %q is a path: move it to redact.paths", name)
		}
		if err := s.addField(name, redactField); err != nil {
			return s, fmt.Errorf("redact.fields: %w", err)
		}
	}
	for _, path := range o.Paths {
		if err := s.addPath(path, redactAll); err != nil {
			return s, fmt.Errorf("redact.paths: %w", err)
		}
	}
	for _, entry := range o.Readable {
		s.someReadable = true
		if entry == "$" {
			s.allReadable = true
		} else if err := s.addFieldOrPath(entry, readable); err != nil {
			return s, fmt.Errorf("redact.readable: %w", err)
		}
	}
	for _, entry := range o.Keep {
		if err := s.addFieldOrPath(entry, keep); err != nil {
			return s, fmt.Errorf("redact.keep: %w", err)
		}
	}
	for _, name := range o.Names {
		s.addName(name)
	}
	for _, pattern := range o.Patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return s, fmt.Errorf("redact.patterns: %q must be a regular expression in RE2 syntax: %s", pattern, strings.ReplaceAll(err.Error(), "\n", `\n`))
		}
		if re.MatchString("") {
			return s, fmt.Errorf("redact.patterns: %q matches empty text: make it require a character, with + in place of *", pattern)
		}
		s.patterns = append(s.patterns, re)
	}
	for _, name := range o.Normalize {
		n, ok := normalizations[name]
		if !ok {
			return s, fmt.Errorf("redact.normalize: %q is unknown: use case, spaces or digits", name)
		}
		s.normalize |= n
	}
	return s, nil
}

func (s *settings) addFieldOrPath(entry string, o override) error {
	if strings.HasPrefix(entry, "$") {
		return s.addPath(entry, o)
	}
	return s.addField(entry, o)
}

func (s *settings) addField(name string, o override) error {
	folded := field.Fold(name)
	if folded == "" {
		return fmt.Errorf("%q is not a field's name: write one such as member_ref", name)
	}
	if s.fields[folded] == redactField && o != redactField {
		return fmt.Errorf("%q is in redact.fields too: remove it from one of them", name)
	}
	s.fields[folded] = o
	return nil
}

func (s *settings) addPath(text string, o override) error {
	path, err := payload.ParsePath(text)
	if err != nil {
		return err
	}
	s.paths = append(s.paths, userPath{path, o})
	s.addName(path.LastName())
	// A cause writes an attribute and an element's text so, where the redactor knows only fields.
	if bare := markupSteps.Replace(text); bare != text {
		return s.addPath(bare, o)
	}
	return nil
}

var markupSteps = strings.NewReplacer("['@", "['", "['#text']", "")

func (s *settings) addName(name string) {
	if folded := field.Fold(name); folded != "" {
		s.fields[folded] = max(s.fields[folded], named)
	}
}
