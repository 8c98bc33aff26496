package parity

import (
	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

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
	case !test.outcome.served() && test.outcome.equal(prod.outcome):
		return "both " + prod.outcome.label
	case !test.outcome.served() && a.intendedBy != nil:
		return "test " + test.outcome.label
	}
	return ""
}

// failureName maps all unknown failures to one name, so that the number of reasons is
// bounded whatever a lake holds.
func failureName(f capture.Failure) string {
	switch f {
	case capture.Timeout, capture.Broken, capture.Unreachable, capture.BreakerOpen, capture.Shed, capture.TooLarge, capture.Canceled:
		return string(f)
	}
	return "unknown error"
}

// evalConditions returns the name of the first uncompared_if rule that is true for the pair,
// if any, and whether the expression of an earlier one failed.
func (c *comparer) evalConditions(r *capture.Record, conditions []*rule) (reason string, exprFailed bool) {
	if len(conditions) == 0 {
		return "", false
	}
	env := newPairEnv(r)
	for _, rule := range conditions {
		c.pair.Matched = append(c.pair.Matched, rule.ID)
		if rule.uncomparedIf.readsToken(env) {
			c.addNote(rule.ID, delta.SawToken)
		}
		switch yes, ok := delta.Eval(rule.uncomparedIf.program, env); {
		case !ok:
			c.addNote(rule.ID, delta.ExprFailed)
			exprFailed = true
		case yes:
			c.pair.Applied = append(c.pair.Applied, rule.ID)
			return rule.name(), exprFailed
		}
	}
	return "", exprFailed
}

func (c *comparer) addNote(rule int, trouble delta.Trouble) {
	c.pair.Notes = append(c.pair.Notes, delta.Note{Rule: rule, Trouble: trouble})
}
