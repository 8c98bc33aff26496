package parity

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/expression"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// isRevalidation reports whether production answered 304, and the test path served the request too.
// The validator was production's, so it explains a whole answer, but no error.
func (a *answers) isRevalidation() bool {
	return a.prod.Status == http.StatusNotModified && a.test.Error == "" && (a.test.Status == http.StatusNotModified || a.test.outcome.class == succeeded)
}

// nearlyAsSlow is the share of a test leg's time that production must have taken for that leg's timeout
// to prove nothing.
const nearlyAsSlow = 0.8

// uncomparedReason returns why a pair cannot be compared, or "" if it can.
func (a *answers) uncomparedReason() string {
	switch prod, test := a.prod, a.test; {
	case test.Error == capture.SameAsProd: // first, since it decides the run's verdict
		return "test " + string(test.Error)
	case prod.Error != "":
		return "prod " + failureName(prod.Error)
	case prod.outcome.class == failed:
		return "prod " + prod.outcome.label
	case test.Error != "" && test.Error != capture.Timeout && test.Error != capture.Broken:
		return "test " + failureName(test.Error)
	case test.Error == capture.Timeout && test.MS > 0 && prod.MS >= nearlyAsSlow*test.MS:
		return "test timeout, prod as slow"
	case !test.outcome.served() && test.outcome.equal(prod.outcome):
		return "both " + prod.outcome.label
	case !test.outcome.served() && a.intendedBy != nil:
		return "test " + test.outcome.label
	}
	return ""
}

// bothRefuse reports whether both legs answered 401, or both 403.
func (a *answers) bothRefuse() bool {
	return a.prod.Error+a.test.Error == "" && a.prod.Status == a.test.Status && a.prod.outcome.protocol == "" &&
		(a.prod.Status == http.StatusUnauthorized || a.prod.Status == http.StatusForbidden)
}

// refusalsDiffer reports whether two refusals differ in the headers that a client acts on. That they agree
// proves nothing, but that they differ does.
func (c *comparer) refusalsDiffer(a *answers, rules []*rule) bool {
	if !a.bothRefuse() {
		return false
	}
	c.markHeaderRules(a, rules)
	named := len(c.pair.Headers)
	o := c.walker.Compare(c.headerParts(a, rules)...)
	c.pair.Headers = c.pair.Headers[:named]
	return o.Over
}

// failureName maps all unknown failures to one name, so that the number of reasons is
// bounded whatever a lake holds.
func failureName(f capture.Failure) string {
	switch f {
	case capture.Timeout, capture.Broken, capture.Unreachable, capture.BreakerOpen, capture.Shed, capture.TooLarge, capture.Canceled,
		capture.UnknownSession, capture.ForgottenID, capture.NotModified, capture.Behind, capture.StoreDown:
		return string(f)
	}
	return "unknown error"
}

// stateFailures are the test leg's failures that come from following ids and sessions, and are no fault
// in its answers. A dark canary keeps 300 bytes of a warning.
var stateFailures = []struct {
	failure     capture.Failure
	why, advice string
}{
	{capture.UnknownSession, "the session began before the fork did, at a login that was not forked, or was forgotten",
		"have the client log in again through the fork with --reads-only=false; several sidecars need minted_store; --suggest finds tokens that need mints"},
	{capture.ForgottenID, "the id of something on the test path was forgotten, or a missed write has left a wrong one", "raise max_minted or minted_ttl, or restore the test path's data"},
	{capture.NotModified, "the test path answered 304 for its own ETag, while production gave an unchanged body a new one", "have production's hosts agree on their ETags"},
	{capture.Behind, "the test path is too slow to keep a client's order", "speed it up or raise test_timeout"},
	{capture.StoreDown, "the store of ids and sessions did not answer in time", "check the server that minted_store names"},
}

// stateWarnings say in plain words why pairs have one of the stateFailures, and what to do.
func stateWarnings(r run) (warnings []string) {
	for _, f := range stateFailures {
		if n := r.Uncompared["test "+string(f.failure)]; n > 0 {
			warnings = append(warnings, fmt.Sprintf("%s not compared (%s), since %s: %s", phrase.Count(n, "pair"), f.failure, f.why, f.advice))
		}
	}
	return warnings
}

// stateNote returns what to add to a client's reason, if a route's uncompared pairs mostly have one of the stateFailures.
func (r run) stateNote(route string) string {
	if row := r.Routes.Rows[score.RouteName(route)]; row != nil {
		if reason := mostCommon(row.Uncompared); adviceFor(reason) != "" {
			return " (there mostly " + reason + ": " + adviceFor(reason) + ")"
		}
	}
	return ""
}

// adviceFor returns what to do about a reason for uncompared pairs, or "" if it is none of the stateFailures.
func adviceFor(reason string) string {
	for _, f := range stateFailures {
		if reason == "test "+string(f.failure) {
			return f.advice
		}
	}
	return ""
}

// A ruling is what the uncompared_if rules say of a pair.
type ruling struct {
	excludedBy *rule // the first that is true
	unknown    *rule // the first that needs a hidden value
	failed     bool  // the expression of one failed
}

func (c *comparer) evalConditions(r *capture.Record, conditions []*rule) (found ruling) {
	if len(conditions) == 0 {
		return found
	}
	env := newPairEnv(r)
	for _, rule := range conditions {
		c.pair.Matched = append(c.pair.Matched, rule.ID)
		yes, err := rule.uncomparedIf.Eval(env)
		switch hidden, isHidden := errors.AsType[*expression.HiddenError](err); {
		case isHidden:
			note := delta.HiddenNote(rule.ID, hidden.Text)
			note.ByName, note.Name = true, strings.Clone(env.fieldWith(hidden.Text, rule.uncomparedIf))
			c.pair.Notes = append(c.pair.Notes, note)
			found.unknown = cmp.Or(found.unknown, rule)
		case err != nil:
			c.pair.Notes = append(c.pair.Notes, delta.Note{Rule: rule.ID, Trouble: delta.ExprFailed})
			found.failed = true
		case yes:
			return ruling{excludedBy: rule}
		}
	}
	return found
}

// exclude makes the current pair uncompared by a rule.
func (c *comparer) exclude(by *rule, reason string) *score.Pair {
	c.pair.Applied, c.pair.Uncompared = append(c.pair.Applied, by.ID), reason
	return &c.pair
}
