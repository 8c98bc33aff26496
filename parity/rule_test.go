package parity_test

import (
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

func TestBadOptionsAreOneLineWithTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"threshold: 5":            "--threshold: \"5\" is ambiguous",
		"min_pass_rate: x":        "--min-pass-rate",
		"max_missing: 101%":       "--max-missing",
		"min_clients: -1":         "--min-clients",
		"score: median":           "use worst or mean",
		"rules: [{path: $.a}]":    "rule 1: the rule does nothing",
		"rules: [{ignore: true}]": "does not say where",
		"rules: [{path: $.a, ignore: true}, {path: a, ignore: true}]": "rule 2: path \"a\" must start with $",
		"rules: [{path: $.a, ignore: true, exact: true}]":             "keep only one of exact, ignore",
		"rules: [{route: /ping, ignore: true}]":                       `"GET /ping"`,
		"rules: [{path: $.a, key: []}]":                               "key is empty",
		"rules: [{path: $.a, key: [$.id]}]":                           "not a path",
		"rules: [{path: $.a, tolerance: 1%}]":                         "absolute difference",
		"rules: [{path: $.a, tolerance: -1}]":                         "absolute difference",
		"rules: [{path: $.a, tolerance: 1e999999999}]":                "absolute difference",
		"rules: [{path: $.a, within: -1s}]":                           "negative",
		"rules: [{path: $.a, equal: 'prod =='}]":                      "equal: unexpected token",
		"rules: [{path: $.a, equal: 'prd == test'}]":                  "unknown name prd",
		"rules: [{path: $.a, equal: '1 + 1'}]":                        "expected bool",
		"rules: [{uncompared_if: 'prod.jsn != nil'}]":                 "no field jsn",
		"rules: [{path: $.a, test_path: b}]":                          `test_path: path "b" must start with $`,
		"rules: [{path: $..a, test_path: $.b}]":                       "write out both paths",
		"rules: [{path: '$[*].a', test_path: $.b}]":                   "path has 1 of [*] and test_path 0",
		"rules: [{path: '$[1000]', test_path: $.b}]":                  "at most 999",
		"rules: [{route: GET /x, test_path: $.b}]":                    "add a path",
		"rules: [{path: $.a, status: {200: 201}}]":                    "take out the path",
		"rules: [{status: {200: 2xx}}]":                               `status "2xx" is not an outcome`,
		"rules: [{status: {5: OK}}]":                                  `status "5" is not an outcome`,
		"rules: [{path: $.a, uncompared_if: 'true'}]":                 "a rule of its own",
	} {
		if _, err := tryRun(options(t, text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := tryRun(parity.Options{Since: day(2), Until: day(1)}); err == nil {
		t.Error("a window that ends before it starts was taken")
	}
}

func TestRuleRoutes(t *testing.T) {
	for _, c := range []struct {
		rule, route string
		applies     bool
	}{
		{"GET /clients/{id}", "GET /clients/{client}", true},
		{"get  /a.do?cid={id}", "GET /a.do?cid={client}", true},
		{"POST /graphql", "POST /graphql GetUser", true},
		{"POST /graphql GetUser", "POST /graphql GetUser", true},
		{"POST /graphql GetUser", "POST /graphql GetUsers", false},
		{"POST /graphql GetUser", "POST /graphql", false},
		{"GET /clients", "GET /clients/{id}", false},
		{"GET /clients", "PUT /clients", false},
	} {
		rule := parity.Rule{Route: c.rule, Path: "$", Ignore: true}
		if err := rule.Validate(); err != nil {
			t.Fatal(err)
		}
		r := run(t, parity.Options{Rules: []parity.Rule{rule}}, lines(pair{route: c.route, test: differentLeg}))
		if (r.Verdict == pass) != c.applies {
			t.Errorf("a rule for %q on %q: got %s", c.rule, c.route, r.Verdict)
		}
	}
}
