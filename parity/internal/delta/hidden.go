package delta

import (
	"slices"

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
	case k == kind.Secret, k == kind.UUID, k == kind.URL, k == kind.Word, k == kind.Text:
		// Such a kind is seldom a number or a time, so a rule on a container does not count.
		return s.withinHere || slices.ContainsFunc(s.cursors, func(c cursor) bool { return c.rule.Numeric && c.rule.Path.At(c.at) })
	case k == kind.Digits:
		return s.numeric != nil
	case k == kind.Date:
		return s.within != nil
	}
	return s.numeric != nil || s.tolerance != nil || s.within != nil
}

// compareUnderHiddenKey scores the current node as a difference if its key is hidden, and may be
// one that the path of a rule names, and that rule could fail it. It reports whether it did.
func (w *Walker) compareUnderHiddenKey(prod, test *Node) bool {
	depth := len(w.path) - 1
	if depth < 0 || len(w.levels[depth].scope.cursors) == 0 || w.pass == controlPass ||
		min(prod.Type, test.Type) == Absent || !payload.HasToken(w.path[depth].name) {
		return false
	}
	parent := &w.levels[depth].scope
	for _, c := range parent.cursors {
		r := c.rule
		mayFail := r.Equal != nil || prod.Raw != test.Raw && (r.Exact || r.Tolerance != nil || r.Within != nil)
		for i, step := range r.Path.Steps() {
			if mayFail && c.at&(1<<i) != 0 && w.mayBeHiddenKey(step, parent.key) {
				w.noteHidden(r, w.path[depth].name)
				w.addDifference(fullDelta, w.threshold.exceededBy(fullDelta), max(w.countLeaves(prod).all, 1), Value, prod, test)
				return true
			}
		}
	}
	return false
}

// mayBeHiddenKey reports whether a step names a key that is stored as a token below parent.
func (w *Walker) mayBeHiddenKey(step payload.Step, parent string) bool {
	if step.Name == "" || payload.HasToken(step.Name) {
		return false
	}
	switch above := w.describeKey(payload.Truncate(parent, maxPath)); w.describeKey(step.Name).Style {
	case leaf.Capitalized:
		return (above.Strict || above.People) && !step.Deep
	case leaf.Unknown:
		return above.People && !step.Deep
	case leaf.Data:
		return true
	}
	return false
}
