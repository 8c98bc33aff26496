package server

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
)

// maxTrials is how many requests may try rules, or wait to. They run one at a time.
const maxTrials = 4

// A trial is the answer of /api/v1/try.
type trial struct {
	*parity.Trial
	// YAML is a config file with the rules that were tried, and no others.
	YAML string `json:"yaml"`
}

func (s *server) serveTry(w http.ResponseWriter, r *http.Request) error {
	if !isDeliberate(r) {
		return rest.Errorf(http.StatusForbidden, "a link cannot try a rule: use the page, or a program that sends any token as Authorization: Bearer TOKEN")
	}
	given, err := parameters(r, "run", "rule")
	if err != nil {
		return err
	}
	rules, err := parseRules(given.Get("rule"))
	if err != nil {
		return rest.Errorf(http.StatusBadRequest, "%s", strictyaml.InFile("rule", err))
	}
	if !s.trials.TryAcquire(1) {
		w.Header().Set("Retry-After", "5")
		return rest.Errorf(http.StatusTooManyRequests, "other rules are being tried: ask again in a moment")
	}
	defer s.trials.Release(1)
	tried, err := s.live.Try(r.Context(), given.Get("run"), rules)
	if err != nil {
		return err
	}
	answer := trial{tried, "parity:\n  rules:\n"}
	for _, rule := range rules {
		answer.YAML += "    - " + ruleYAML(rule) + "\n"
	}
	writeJSON(w, http.StatusOK, answer)
	return nil
}

// serveTryForPage gives a mistake in a rule the status 200, since a browser logs any other as a fault of the page.
func (s *server) serveTryForPage(w http.ResponseWriter, r *http.Request) error {
	err := s.serveTry(w, r)
	if err != nil && rest.Status(s.withStatus(err)) == http.StatusBadRequest {
		writeJSON(w, http.StatusOK, rest.StatusError{Message: err.Error()})
		return nil
	}
	return err
}

// isDeliberate reports whether r cannot be the doing of another site's page. Over plain HTTP a
// browser does not say who made a request, and adds the password by itself. But only the report's own
// page can add a header.
func isDeliberate(r *http.Request) bool {
	_, _, hasPassword := r.BasicAuth()
	return !isCrossSite(r) && (!hasPassword || r.Header.Get("Sec-Fetch-Site") != "" || r.Header.Get("X-Requested-With") != "")
}

// parseRules reads one rule, a list of them, or a config that has nothing else.
func parseRules(text string) ([]parity.Rule, error) {
	root, err := strictyaml.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	var file struct {
		Parity struct {
			Rules []parity.Rule `yaml:"rules"`
		} `yaml:"parity"`
	}
	under := func(key string, value *yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: yaml.MappingNode, Line: value.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, value}}
	}
	switch {
	case root == nil:
	case root.Kind == yaml.SequenceNode:
		err = strictyaml.DecodeNode(under("rules", root), &file.Parity)
	case len(root.Content) > 0 && root.Content[0].Value == "parity":
		err = strictyaml.DecodeNode(root, &file)
	default:
		err = strictyaml.DecodeNode(under("rules", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{root}}), &file.Parity)
	}
	if err == nil && len(file.Parity.Rules) == 0 {
		err = errors.New("there is none: give one as YAML, as in {path: $.total, tolerance: 0.01}")
	}
	return file.Parity.Rules, err
}

// ruleYAML writes a valid rule on one line. Go's quoting is valid YAML, and escapes what does not show.
func ruleYAML(rule parity.Rule) string {
	var entries []string
	for field, value := range reflect.ValueOf(rule).Fields() {
		if key := strictyaml.Key(field); key != "" && !value.IsZero() {
			entries = append(entries, key+": "+valueYAML(key, reflect.Indirect(value).Interface()))
		}
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func valueYAML(key string, value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		if key != "tolerance" && key != "until" {
			return strconv.Quote(value)
		}
	case []string:
		for _, element := range value {
			parts = append(parts, strconv.Quote(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]string:
		for _, from := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, fmt.Sprintf("%q: %q", from, value[from]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}
