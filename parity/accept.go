package parity

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// An Accepted is a known cause, which a rule has taken out of the verdict.
type Accepted struct {
	Rule   int    `json:"rule"` // from 1
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
	Until  string `json:"until"`

	Clients int `json:"clients"`
	// Field is nil if no pair has the cause.
	Field *Field `json:"field,omitempty"`
}

var causeSyntax = regexp.MustCompile(`^[0-9a-f]{8}$`)

// compileAccept checks a rule that has any of cause, accept and until.
func (r Rule) compileAccept() (*rule, error) {
	until, err := time.Parse(time.DateOnly, r.Until)
	switch {
	case r.Route != "" || r.Path != "" || len(r.actions()) > 0:
		return nil, errors.New("a cause has its own route and path: give cause, accept and until a rule of their own")
	case !causeSyntax.MatchString(r.Cause):
		return nil, fmt.Errorf("cause %q is not a cause's id: copy its eight characters from a report, as in cause: 218aee41", r.Cause)
	case strings.TrimSpace(r.Accept) == "":
		return nil, errors.New("the rule does not say why its cause is accepted: add a reason, as in accept: 'fees round per lot'")
	case err != nil:
		return nil, fmt.Errorf("until %q is not a date: give the day on which the cause counts again, as in until: 2027-03-01", r.Until)
	}
	return &rule{source: r, summary: "accept of " + r.Cause, until: until}, nil
}

// acceptedAt returns the IDs of the accept rules that have not ended, by their causes.
func acceptedAt(now time.Time, rules []*rule) map[string]int {
	accepted := map[string]int{}
	for _, r := range rules {
		if r.source.Cause != "" && now.Before(r.until) {
			accepted[r.source.Cause] = r.ID
		}
	}
	return accepted
}

// inForce is false of an accept rule that has ended, or whose cause a later rule accepts.
func (how *comparison) inForce(r *rule) bool {
	id, accepted := how.accepted[r.source.Cause]
	return r.source.Cause == "" || accepted && id == r.ID
}

// accept takes the accepted causes out of the current pair's outcome.
func (c *comparer) accept(o *delta.Outcome) {
	if !o.Over || len(c.comparison.accepted) == 0 {
		return
	}
	o.Excuse(func(f *delta.Finding) (int, bool) {
		rule, accepted := c.comparison.accepted[causeID(*c.internPlace(f.Folded, f))]
		if accepted {
			c.pair.Accepted = append(c.pair.Accepted, rule)
		}
		return rule, accepted
	})
}

func (c *ClientResult) addAccepted(ids []int, rules []*rule) {
	var reasons []string
	for _, id := range ids {
		r := rules[id].source
		c.Accepted = append(c.Accepted, r.Cause)
		reasons = append(reasons, r.Cause+" ("+payload.Truncate(r.Accept, maxProblem)+")")
	}
	c.Reason = cmp.Or(c.Reason, "accepted: "+strings.Join(reasons, ", "))
}

// acceptedCauses takes the fields of accept rules out of effects, so that a report lists them once.
func acceptedCauses(r run, how *comparison, effects []RuleEffect) []Accepted {
	all := []Accepted{}
	for _, rule := range how.rules {
		if rule.source.Cause == "" || !how.inForce(rule) {
			continue
		}
		a := Accepted{Rule: rule.ID + 1, Cause: rule.source.Cause, Reason: rule.source.Accept, Until: rule.source.Until}
		for _, c := range r.Clients {
			if slices.Contains(c.Accepted, rule.ID) {
				a.Clients++
			}
		}
		if e := &effects[rule.ID]; len(e.Hid) > 0 {
			a.Field, e.Hid = &e.Hid[0], []Field{}
		}
		all = append(all, a)
	}
	return all
}

func acceptWarnings(result *Result, how *comparison) (warnings []string) {
	for _, r := range how.rules {
		if _, accepted := how.accepted[r.source.Cause]; r.source.Cause != "" && !accepted {
			warnings = append(warnings, fmt.Sprintf("rule %d accepted the cause %s (%s). It ended on %s, so its cause counts again: fix the cause, or give a later date",
				r.ID+1, r.source.Cause, payload.Truncate(r.source.Accept, maxProblem), r.source.Until))
		}
	}
	for _, a := range result.Accepted {
		if a.Clients == 0 && result.Pairs.Compared > 0 && how.originals == nil {
			warnings = append(warnings, fmt.Sprintf("no client has the accepted cause %s: remove rule %d, or check the id", a.Cause, a.Rule))
		}
		if f := a.Field; f != nil && f.Kind == string(delta.Status) && f.Example.Prod[0] == '2' && f.Example.Test[0] == '2' {
			warnings = append(warnings, fmt.Sprintf("the bodies of the pairs with the accepted cause %s are not compared: to have that, replace rule %d with {route: %q, status: {%s: %s}}",
				a.Cause, a.Rule, f.Route, f.Example.Prod, f.Example.Test))
		}
	}
	return warnings
}
