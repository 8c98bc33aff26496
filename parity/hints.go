package parity

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// The kinds of suggestion that a new API's shape gets.
const (
	movedKind  = "moved"
	statusKind = "status"
	addedKind  = "new field"
)

// addHints adds to the current pair the rules about a new shape that would remove its findings,
// and what speaks against a rule about order.
func (c *comparer) addHints(a *answers) {
	c.addOrderHint()
	findings := c.outcome.Findings
	if i := slices.IndexFunc(findings, func(f delta.Finding) bool { return bytes.HasPrefix(f.Folded, []byte(headerLabel)) }); i >= 0 {
		findings = findings[:i] // the body's come first
	}
	hint := func(finding int, h score.Hint, telling bool) {
		h.Place = *c.pair.Findings[finding].Place
		c.pair.Hints = append(c.pair.Hints, score.PairHint{Hint: h, Telling: telling})
	}
	if !c.pair.Over || len(findings) == 0 {
		return
	}
	if first := &findings[0]; first.Class == delta.Over && (first.Kind == delta.Status || first.Kind == delta.NoAnswer) {
		if prod, test := a.prod.outcome.status, a.test.outcome.status; first.Kind == delta.Status && mayBeIntended(a.prod.outcome, a.test.outcome) {
			hint(0, score.Hint{Rule: statusKind, Value: fmt.Sprintf("%d: %d", prod, test)}, true)
		}
		return
	}

	moves := c.moveFinder.Find(c.parts[0], findings)
	for _, m := range moves {
		hint(m.Lost, score.Hint{Rule: movedKind, RulePath: m.Path, Value: m.TestPath}, m.Telling)
	}
	for i := range findings {
		f := &findings[i]
		// What may be a lost field under another name is not offered as a new one.
		mayBeLost := slices.ContainsFunc(findings, func(g delta.Finding) bool {
			return g.Class == delta.Over && g.Kind == delta.Missing && g.Field && (f.Test.Type == g.Prod.Type || f.Test.Type == delta.Object || g.Prod.Type == delta.Object)
		})
		// What is added to a page is not passed over, as a program would, but shown.
		if f.Class == delta.Over && f.Kind == delta.Added && f.Field && !mayBeLost && len(moves) == 0 && c.parts[0].Format != (delta.Page{}) {
			hint(i, score.Hint{Rule: addedKind, RulePath: string(f.Folded)}, f.Test.Type != delta.Null)
		}
	}
}

// mayBeIntended reports whether two outcomes are both successes, or both redirects.
func mayBeIntended(prod, test outcome) bool {
	isRedirect := func(o outcome) bool { return o.status/100 == 3 && o.status != http.StatusNotModified }
	return prod.class == succeeded && test.class == succeeded || isRedirect(prod) && isRedirect(test)
}

// proposeShape returns the rule that a hint stands for, if enough of the run's pairs support it.
func proposeShape(r run, h score.Hint, support *score.Support) (p proposal, ok bool) {
	field, route := r.Fields[delta.Over].Rows[score.FieldKey{Place: h.Place}], r.Routes.Rows[score.RouteName(h.Route)]
	if field == nil || route == nil || support.Telling == 0 || !isRulePath(h.Route, h.Path) {
		return p, false
	}
	p = proposal{Suggestion{Kind: h.Rule, Pairs: support.Pairs, Example: exampleOf(field)}, h.Route, h.RulePath, ""}
	// A route's errors have another shape than its successes.
	usual := 2*support.Pairs > cmp.Or(min(route.Succeeded, route.Compared), route.Compared)
	var evidence string
	switch h.Rule {
	case movedKind:
		undecided := r.Hints.Rows[score.Hint{Place: h.Place, Rule: h.Rule, RulePath: h.RulePath}]
		decided := field.Pairs
		if undecided != nil {
			decided -= undecided.Pairs
		}
		ok = h.Value != "" && 10*support.Pairs >= 9*decided
		p.action, evidence = fmt.Sprintf("test_path: %q", h.Value), "the test path has the same values at "+h.Value
	case statusKind:
		prod, test, _ := strings.Cut(h.Value, ": ")
		ok = usual
		p.action, evidence = "status: {"+h.Value+"}", "the test path answers "+test+" for "+prod
	case addedKind:
		ok = usual && !strings.HasSuffix(h.Path, "[*]") && !endsIn(h.Path, "error", "errors", "exception", "fault", "stacktrace")
		p.action, evidence = "allow_added: true", "only the test path has the field"
	}
	p.Evidence = inPairs(support.Pairs, route.Compared) + evidence
	return p, ok
}
