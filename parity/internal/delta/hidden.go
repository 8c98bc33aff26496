package delta

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// mayAgreeByRule reports whether n is a token whose value a numeric, tolerance or within rule could
// find close to another.
func (s *scope) mayAgreeByRule(n *Node) bool {
	t, ok := payload.ParseToken(n.Text)
	switch k := kind.Named(t.Kind); {
	case !ok:
		return false
	case slices.Contains([]kind.Kind{kind.Secret, kind.IP, kind.Email, kind.Name, kind.UUID, kind.URL, kind.Word, kind.Text}, k):
		// Such a kind is seldom a number or a time, so a rule on a container does not count.
		return s.withinHere || slices.ContainsFunc(s.cursors, func(c cursor) bool { return (c.rule.Numeric || c.rule.Tolerance != nil) && c.rule.Path.At(c.at) })
	case k == kind.Digits:
		return s.numeric != nil
	case k == kind.Date:
		return s.within != nil
	}
	// Hidden numbers are ids, and so differ by 1 or more.
	return s.numeric != nil || s.within != nil || s.tolerance != nil && (!payload.IsHiddenNumber(n.Text) || s.tolerance.Tolerance.Cmp(big.NewRat(1, 1)) >= 0)
}

// compareUnderHiddenKey scores the current node as a difference if its key or selector is hidden, and
// may be one that a rule names, and that rule could fail it. It reports whether it did.
func (w *Walker) compareUnderHiddenKey(prod, test *Node) bool {
	depth := len(w.path) - 1
	if depth < 0 || w.pass == controlPass || min(prod.Type, test.Type) == Absent {
		return false
	}
	r := w.ruleOfHiddenKey(&w.levels[depth].scope, w.path[depth], prod, test)
	if r != nil {
		w.noteHidden(r, w.path[depth].name)
		w.addDifference(fullDelta, w.threshold.exceededBy(fullDelta), max(w.countLeaves(prod).all, 1), Value, prod, test)
	}
	return r != nil
}

func (w *Walker) ruleOfHiddenKey(parent *scope, to step, prod, test *Node) *Rule {
	if len(parent.cursors) == 0 && parent.keyed == nil {
		return nil
	}
	isKey, isLabel := payload.HasToken(to.name), to.implicit && w.format == (Page{}) && hasHiddenLabel(prod)
	if !isKey && !isLabel {
		return nil
	}
	mayBeThis := func(name string) bool { return w.mayBeHiddenKey(name, parent.key) }
	if r := parent.keyed; r != nil && isKey && prod.Raw != test.Raw && slices.ContainsFunc(r.Key, mayBeThis) &&
		!slices.ContainsFunc(w.levels[len(w.path)-1].prod, func(member Node) bool { return slices.Contains(r.Key, member.Name) }) {
		return r
	}
	for _, c := range parent.cursors {
		r := c.rule
		mayFail := r.Equal != nil || prod.Raw != test.Raw && (r.Exact || r.Tolerance != nil || r.Within != nil)
		for i, step := range r.Path.Steps() {
			label := payload.SelectorLabel(step.Name)
			if mayFail && (isKey && c.at&(1<<i) != 0 && mayBeThis(step.Name) ||
				isLabel && c.above&(1<<i) != 0 && label != "" && strings.HasPrefix(step.Name, parent.key) && mayBeThis(label)) {
				return r
			}
		}
	}
	return nil
}

var hiddenLabel = regexp.MustCompile(`^\{(?:"@[^"]*":"[^"]*",)*"@(?:id|name|class)":"\[[a-z]+:`)

func hasHiddenLabel(element *Node) bool { return hiddenLabel.MatchString(element.Raw) }

// mayBeHiddenKey reports whether the redactor may store a key as a token below parent. In a table and
// a page it goes by more than the key.
func (w *Walker) mayBeHiddenKey(name, parent string) bool {
	if name == "" || payload.HasToken(name) {
		return false
	}
	k, above := w.describeKey(name), w.describeKey(payload.Truncate(parent, maxPath))
	switch {
	case w.format == (Cells{}) || w.format == (Page{}):
		return !k.Plain
	case k.Style == leaf.Capitalized:
		return above.Strict || above.People
	case k.Style == leaf.Unknown:
		return above.People
	}
	return k.Style == leaf.Data
}
