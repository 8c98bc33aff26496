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
	// Request is a method and a path, as in "GET /clients/{{client}}/accounts". With the
	// method GRPC, the path names a gRPC method, and the body is its message as JSON.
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

	// ProdOnly sends the request only to production, and does not record it. The values
	// that it extracts are treated as secrets.
	ProdOnly bool `yaml:"prod_only" json:"prod_only,omitempty"`
}

// Validate reports the errors that can be found without the other steps or the list.
func (s Step) Validate() error {
	_, err := s.compile(nil)
	return err
}

// A compiledStep is a Step with its templates and extractions parsed.
type compiledStep struct {
	Step
	index    int
	template *template.Request
	grpc     *grpcStep // nil unless it is a gRPC step
	route    string
	extracts []extraction
	needs    []string // the extracted names that it uses
}

type extraction struct {
	name   string
	source extract.Source
}

func (s Step) compile(shared map[string]string) (c compiledStep, err error) {
	if s.MaxRepeats < 0 || s.MaxRepeats > 0 && s.ForEach == "" {
		return c, errors.New("max_repeats caps for_each: give it a for_each, and a number above zero")
	}
	c.Step = s
	c.MaxRepeats = cmp.Or(s.MaxRepeats, 100)
	if err := c.parseTemplate(shared); err != nil {
		return c, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Extract)) {
		if name == "client" || name == "" || strings.HasPrefix(name, "env.") {
			return c, fmt.Errorf("extract: the name %q is taken: choose another", name)
		}
		source, err := extract.Parse(s.Extract[name])
		if err != nil {
			return c, fmt.Errorf("extract: %s: %w", name, err)
		}
		c.extracts = append(c.extracts, extraction{name, source})
	}
	return c, nil
}

// compileSteps compiles all steps. It also returns the placeholder names that must be
// columns of the list.
func (r *replay) compileSteps() (steps []compiledStep, columns []string, err error) {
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
		c.index = i
		if err == nil {
			err = r.resolve(&c, extractedBy, &columns)
		}
		if err == nil && c.grpc != nil {
			err = r.findMethod(c.grpc)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("step %d: %w", i+1, err)
		}
		steps = append(steps, c)
	}
	if !slices.ContainsFunc(steps, func(s compiledStep) bool { return !s.ProdOnly }) {
		return nil, nil, errors.New("every step is prod_only, so nothing would be compared: add one that is not")
	}
	return steps, columns, nil
}

// resolve sorts a step's placeholders into variables, extracted values and columns, and
// checks that its template can be filled.
func (r *replay) resolve(s *compiledStep, extractedBy map[string]int, columns *[]string) error {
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
	_, err := s.template.Fill(r.secrets.lookupOrDummy)
	return err
}
