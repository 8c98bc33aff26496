package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

const maxShownExpression = 160

// sentence says what r does, as in "rule 2 allows $.cash to differ by up to 0.01".
func (r *rule) sentence() string { return fmt.Sprintf("rule %d %s", r.ID+1, r.source.effect()) }

// name is how a warning refers to r. It leaves out an expression, which may quote a personal value,
// since a canary stores its warnings.
func (r *rule) name() string {
	shown := r.source
	if shown.Equal != "" {
		shown.Equal = "its expression holds"
	}
	if shown.UncomparedIf != "" {
		shown.UncomparedIf = "its expression holds"
	}
	return fmt.Sprintf("rule %d (%s)", r.ID+1, shown.effect())
}

// label is how an excuse and the reason of an uncompared pair name r. Programs group by it.
func (r *rule) label() string { return fmt.Sprintf("rule %d (%s)", r.ID+1, r.summary) }

// effect is the sentence of a rule without its subject.
func (r Rule) effect() string {
	switch {
	case r.Cause != "":
		return fmt.Sprintf("accepts the cause %s until %s: %s", r.Cause, r.Until, payload.Truncate(r.Accept, maxProblem))
	case r.Ignore && r.Path == "":
		return "ignores every pair of " + r.Route
	}
	place := r.Path
	if place == "" || place == "$" {
		place = "the body"
	}
	var clauses []string
	for _, action := range r.actions() {
		clauses = append(clauses, r.clause(action, place))
		if action != "status" {
			place = "it"
		}
	}
	text := strings.Join(clauses, ", and ")
	if r.Route != "" {
		text += ", on " + r.Route
	}
	return text
}

// clause says what one of the rule's actions does at a place.
func (r Rule) clause(action, place string) string {
	expression := payload.Truncate(strings.Join(strings.Fields(cmp.Or(r.Equal, r.UncomparedIf)), " "), maxShownExpression)
	switch action {
	case "ignore":
		return "ignores " + place
	case "key":
		return "matches the elements in " + place + " by " + strings.Join(r.Key, " and ")
	case "unordered":
		return "allows the elements in " + place + " to come in any order"
	case "numeric":
		return "compares " + place + " as a quantity"
	case "exact":
		return "counts any difference in " + place + " in full"
	case "tolerance":
		return "allows " + place + " to differ by up to " + r.Tolerance
	case "within":
		if *r.Within == 0 {
			return "allows " + place + " to spell the same instant in another way"
		}
		return "allows " + place + " to differ in time by up to " + r.Within.String()
	case "optional":
		return "takes null and missing as equal in " + place
	case "map":
		return "takes the keys of " + place + " as data"
	case "test_path":
		return "finds " + place + " at " + r.TestPath + " on the test path"
	case "allow_added":
		return "allows the test path to add fields to " + place
	case "equal":
		return "takes " + place + " as equal if " + expression
	case "uncompared_if":
		return "leaves a pair uncompared if " + expression
	case "status":
		var changes []string
		for _, from := range slices.Sorted(maps.Keys(r.Status)) {
			changes = append(changes, r.Status[from]+" where production answers "+from)
		}
		return "allows the test path to answer " + strings.Join(changes, ", or ")
	}
	return "applies " + action + " to " + place
}
