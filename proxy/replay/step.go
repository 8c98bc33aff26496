package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/proxy/replay/internal/extract"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// A Step is a request that is made for each client. Its Request, Headers and Body
// may hold {{client}}, {{column}}, {{env.NAME}}, and what an earlier step extracts.
type Step struct {
	// Request is a method and a path, as in "GET /clients/{{client}}/accounts".
	Request string            `yaml:"request" json:"request"`
	Headers map[string]string `yaml:"headers" json:"headers,omitempty"`
	Body    string            `yaml:"body" json:"body,omitempty"`

	// Extract names values of production's answer: each is a JSONPath such as
	// $.accounts[*].id, header:NAME or cookie:NAME.
	Extract map[string]string `yaml:"extract" json:"extract,omitempty"`
	// ForEach repeats the step for each value of an extracted name, at most
	// MaxRepeats times for a client. Zero means 100.
	ForEach    string `yaml:"for_each" json:"for_each,omitempty"`
	MaxRepeats int    `yaml:"max_repeats" json:"max_repeats,omitempty"`

	// ProdOnly sends the request to production alone, with no record. What it
	// extracts is taken for a secret.
	ProdOnly bool `yaml:"prod_only" json:"prod_only,omitempty"`
}

// Validate reports what is wrong with the step by itself.
func (s Step) Validate() error {
	_, err := s.compile(nil)
	return err
}

type step struct {
	Step
	index    int
	template *template.Request
	route    string
	extracts []extraction
	needs    []string // the extracted names that it uses
}

type extraction struct {
	name string
	from extract.Source
}

func (s Step) compile(shared map[string]string) (c step, err error) {
	if s.MaxRepeats < 0 || s.MaxRepeats > 0 && s.ForEach == "" {
		return c, errors.New("max_repeats caps for_each: give it a for_each, and a number above zero")
	}
	c.Step, c.MaxRepeats = s, cmp.Or(s.MaxRepeats, 100)
	if c.template, err = template.Parse(s.Request, s.Body, shared, s.Headers); err != nil {
		return c, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Extract)) {
		if name == "client" || name == "" || strings.HasPrefix(name, "env.") {
			return c, fmt.Errorf("extract: the name %q is taken: choose another", name)
		}
		from, err := extract.Parse(s.Extract[name])
		if err != nil {
			return c, fmt.Errorf("extract: %s: %w", name, err)
		}
		c.extracts = append(c.extracts, extraction{name, from})
	}
	return c, nil
}

// compileSteps also returns the names that must be columns of the list.
func (r *replay) compileSteps() (steps []step, columns []string, err error) {
	extractedBy := map[string]int{}
	for i, s := range r.Steps {
		for name := range s.Extract {
			if _, taken := extractedBy[name]; taken {
				return nil, nil, fmt.Errorf("step %d: an earlier step extracts %s too: rename one", i+1, name)
			}
			extractedBy[name] = i
		}
	}
	for i, s := range r.Steps {
		c, err := s.compile(r.Headers)
		if c.index = i; err == nil {
			err = r.resolve(&c, extractedBy, &columns)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("step %d: %w", i+1, err)
		}
		steps = append(steps, c)
	}
	if !slices.ContainsFunc(steps, func(s step) bool { return !s.ProdOnly }) {
		return nil, nil, errors.New("every step is prod_only, so nothing would be compared: add one that is not")
	}
	return steps, columns, nil
}

// resolve finds out where each of a step's placeholders gets its value.
func (r *replay) resolve(s *step, extractedBy map[string]int, columns *[]string) error {
	if by, known := extractedBy[s.ForEach]; s.ForEach != "" && (!known || by >= s.index) {
		return fmt.Errorf("for_each: no earlier step extracts %q: name one that does, without braces", s.ForEach)
	}
	for _, name := range s.template.Names() {
		isVariable, err := r.secrets.load(name)
		switch by, extracted := extractedBy[name]; {
		case err != nil:
			return fmt.Errorf("{{%s}} %w", name, err)
		case extracted && by >= s.index:
			return fmt.Errorf("{{%s}} is used before step %d has extracted it: reorder the steps, or set this header to '' here", name, by+1)
		case extracted:
			s.needs = append(s.needs, name)
		case !isVariable && name != "client" && !slices.Contains(*columns, name):
			*columns = append(*columns, name)
		}
	}
	_, err := s.template.Fill(r.secrets.trial)
	return err
}
