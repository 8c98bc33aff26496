package parity

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/expression"
)

// A Rule suppresses a false alarm. Route, Path or both say where it applies, and one or more
// of the other fields say what it does.
type Rule struct {
	// Route limits the rule to one route, such as "GET /clients/{id}". The names of
	// placeholders do not matter, and "POST /graphql" covers "POST /graphql GetUser".
	Route string `yaml:"route"`

	// Path is a JSONPath pattern. The rule covers the values that it matches, and everything
	// nested in them. Empty means the whole body, or with Ignore the whole pair.
	// "header:NAME" is a response header, and "header:set-cookie.NAME" one cookie.
	// "write:SERVICE ROUTE FIELD" is a field of a write that a tap played back; any of the three may be left out.
	// "read:" is the same for an id in a read.
	Path string `yaml:"path"`

	// Ignore leaves the value out of the comparison.
	Ignore bool `yaml:"ignore"`

	// Key matches the elements of an array by these fields.
	Key []string `yaml:"key"`

	// Unordered matches the elements of an array in any order. Repeats count.
	Unordered bool `yaml:"unordered"`

	// Numeric compares a number as a quantity, even if it is in a string or looks like an
	// id.
	Numeric bool `yaml:"numeric"`

	// Exact gives any difference a delta of 1.
	Exact bool `yaml:"exact"`

	// Tolerance is a decimal. Numbers that are at most this far apart are equal.
	Tolerance string `yaml:"tolerance"`

	// Within, unless nil, makes times that are at most this far apart equal.
	// Zero asks for the same instant, however it is written.
	Within *time.Duration `yaml:"within"`

	// Optional makes null and missing equal.
	Optional bool `yaml:"optional"`

	// Map says that the keys of the object at Path are data, so that differences under all
	// of them count as one cause. It changes no verdict.
	Map bool `yaml:"map"`

	// TestPath is where the test path has what production has at Path. Each [*] in one stands
	// for one in the other. Causes and other rules name production's place.
	TestPath string `yaml:"test_path" json:",omitempty"`

	// AllowAdded allows fields that only the test path has. It allows no further element of an
	// array.
	AllowAdded bool `yaml:"allow_added" json:",omitempty"`

	// Status maps an outcome of production's to the one that the test path may have in its
	// place, as "200" to "201" or "NOT_FOUND" to "OK". The bodies are still compared.
	Status map[string]string `yaml:"status" json:",omitempty"`

	// Equal is an expression over the values prod and test that says whether
	// they agree, in the language of github.com/expr-lang/expr. If it
	// needs a hidden value, they differ.
	Equal string `yaml:"equal"`

	// UncomparedIf is an expression over a pair's request and its legs prod and test. If it
	// is true, the pair counts as uncompared. It takes no Path. If it needs a hidden value, a
	// pair that agrees is uncompared, and one that differs fails.
	UncomparedIf string `yaml:"uncompared_if"`

	// Cause is the id of a known cause, Accept the reason why it fails nobody, and Until the day
	// in UTC on which it counts again, as in 2027-03-01. They make a rule of their own.
	Cause  string `yaml:"cause" json:",omitempty"`
	Accept string `yaml:"accept" json:",omitempty"`
	Until  string `yaml:"until" json:",omitempty"`
}

// Validate returns what is wrong with r, in one line that says how to fix it.
func (r Rule) Validate() error {
	_, err := r.compile()
	return err
}

// actions returns the sorted config keys of the actions that r sets.
func (r Rule) actions() []string {
	var names []string
	for name, set := range map[string]bool{
		"ignore": r.Ignore, "key": r.Key != nil, "unordered": r.Unordered, "numeric": r.Numeric,
		"exact": r.Exact, "tolerance": r.Tolerance != "", "within": r.Within != nil,
		"optional": r.Optional, "map": r.Map, "equal": r.Equal != "", "uncompared_if": r.UncomparedIf != "",
		"test_path": r.TestPath != "", "allow_added": r.AllowAdded, "status": len(r.Status) > 0,
	} {
		if set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// A rule is a Rule that is ready to apply.
type rule struct {
	delta.Rule
	source         Rule
	summary        string // as in "tolerance on $.cash"
	route          string // without the names of placeholders
	ignoresPair    bool
	uncomparedIf   *expression.Condition
	statuses       []statusChange
	statusOnly     bool
	header, cookie string       // what a header: path names
	write          *writeTarget // what a write: path names
	until          time.Time    // of an accept rule
}

// compileRules gives each rule its index as its ID.
func compileRules(given []Rule) ([]*rule, error) {
	var rules []*rule
	for i, r := range given {
		compiled, err := r.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		compiled.ID = i
		rules = append(rules, compiled)
	}
	return rules, nil
}

func (r Rule) compile() (*rule, error) {
	if r.Cause+r.Accept+r.Until != "" {
		return r.compileAccept()
	}
	actions := r.actions()
	statusOnly := slices.Equal(actions, []string{"status"})
	switch {
	case len(actions) == 0:
		return nil, errors.New("the rule does nothing: add one of ignore, key, unordered, numeric, exact, tolerance, within, optional, map, equal, test_path, allow_added, status, uncompared_if or accept")
	case r.UncomparedIf != "" && (r.Path != "" || len(actions) > 1):
		return nil, errors.New("uncompared_if judges a whole pair: give it a rule of its own, with a route at most")
	case statusOnly && r.Path != "" && r.Path != "$":
		return nil, errors.New("status judges a whole answer: take out the path")
	case r.TestPath != "" && r.Path == "":
		return nil, errors.New("test_path needs production's place beside it: add a path, which is $ for the whole body")
	case r.UncomparedIf == "" && !statusOnly && r.Path == "" && r.Route == "":
		return nil, errors.New("the rule does not say where it applies: add a path, such as $.meta.requestId, or a route")
	case r.Ignore && len(actions) > 1:
		return nil, fmt.Errorf("what is ignored is not compared: keep only one of %s", strings.Join(actions, ", "))
	case strings.HasPrefix(r.Route, "/"):
		return nil, fmt.Errorf("route %q has no method: write it as in \"GET %s\"", r.Route, r.Route)
	case r.Key != nil && (len(r.Key) == 0 || slices.Contains(r.Key, "")):
		return nil, errors.New("key is empty: name the field that tells the elements apart, as in key: symbol")
	case slices.ContainsFunc(r.Key, func(field string) bool { return strings.HasPrefix(field, "$.") }):
		return nil, errors.New("key takes the name of a field of the elements, not a path: write it as in key: symbol")
	case r.Within != nil && *r.Within < 0:
		return nil, fmt.Errorf("within %s is negative: write it as in 5s, which holds both ways", r.Within)
	}

	c := &rule{
		Rule: delta.Rule{
			Ignore: r.Ignore, Key: r.Key, Unordered: r.Unordered, Numeric: r.Numeric,
			Exact: r.Exact, Within: r.Within, Optional: r.Optional, Map: r.Map, AllowAdded: r.AllowAdded,
		},
		source:      r,
		summary:     strings.Join(actions, ", ") + " on " + cmp.Or(strings.TrimSpace(r.Route+" "+r.Path), "every route"),
		route:       normalizeRoute(r.Route),
		ignoresPair: r.Ignore && r.Path == "",
		statusOnly:  statusOnly,
	}
	var err error
	switch {
	case strings.HasPrefix(r.Path, headerLabel):
		err = c.compileHeader()
	case callLabel(r.Path) != "":
		err = c.compileWrite()
	default:
		c.Path, err = payload.ParsePath(cmp.Or(r.Path, "$"))
	}
	if err != nil {
		return nil, err
	}
	if r.TestPath != "" {
		testPath, err := payload.ParsePath(r.TestPath)
		if err != nil {
			return nil, fmt.Errorf("test_path: %w", err)
		}
		if c.Move, err = delta.NewMove(c.Path, testPath); err != nil {
			return nil, err
		}
	}
	if c.statuses, err = compileStatus(r.Status); err != nil {
		return nil, err
	}
	if r.Tolerance != "" {
		number, ok := delta.Decimal(r.Tolerance)
		if !ok || number[0] == '-' {
			return nil, fmt.Errorf("tolerance %q is not an amount: write an absolute difference, as in 0.01", r.Tolerance)
		}
		c.Tolerance, _ = new(big.Rat).SetString(number) // Decimal has checked it
	}
	if r.Equal != "" {
		c.Equal, err = delta.CompileEqual(r.Equal)
		if err != nil {
			return nil, badExpression("equal", err, "upper(prod) == upper(test)")
		}
	}
	if r.UncomparedIf != "" {
		c.uncomparedIf, err = expression.Compile(r.UncomparedIf, &pairEnv{})
		if err != nil {
			return nil, badExpression("uncompared_if", err, "prod.json?.stale == true")
		}
	}
	return c, nil
}

func badExpression(field string, err error, example string) error {
	problem, _, _ := strings.Cut(err.Error(), "\n") // the other lines quote the expression and point at the error
	return fmt.Errorf("%s: %s: write a condition, as in '%s'", field, problem, example)
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// normalizeRoute removes the names of placeholders and extra spaces, and puts the method in
// upper case, so that all spellings of a route are equal.
func normalizeRoute(route string) string {
	words := strings.Fields(placeholder.ReplaceAllString(route, "{}"))
	if len(words) > 0 {
		words[0] = strings.ToUpper(words[0])
	}
	return strings.Join(words, " ")
}

func (r *rule) covers(normalized string) bool {
	return r.route == "" || normalized == r.route || strings.HasPrefix(normalized, r.route+" ")
}

func (r *rule) ignoresBodies() bool {
	return r.Ignore && r.route == "" && r.write == nil && r.Path.At(payload.Root)
}
