package delta

import "cmp"

// compareLeftovers scores what the rearranged body left out, at and below a place: what had to
// give way to a moved value, and the content of omitted wrappers. All of it counts as added. It
// also credits each move. leftOut says that the place itself was left out.
func (w *Walker) compareLeftovers(t *rearrangement, place *branch, leftOut bool) {
	for b := place; b != nil; b = b.replacement {
		w.compareBranch(t, b, leftOut || b.omitted || b.replacement != nil)
		for _, extra := range b.extras {
			w.compareBranch(t, extra, true)
		}
	}
}

func (w *Walker) compareBranch(t *rearrangement, b *branch, leftOut bool) {
	if b.Type == Absent || b.created && len(b.children) == 0 && b.replacement != nil {
		return
	}
	if b.movedBy != nil {
		w.hidingRule = b.movedBy
		w.addFinding(Hidden, Moved, 1, cmp.Or(b.prod, absent), &b.Node)
		w.hidingRule = nil
	}
	if leftOut && !b.isWrapper() {
		value := b.Node
		if b.expanded {
			alone := *b
			alone.replacement = nil
			value = t.node(&alone, absent, true)
		}
		if b.Implicit {
			value.Type, value.Implicit, value.Name, value.Text = Array, true, b.Name, value.Raw
		}
		w.compare(absent, &value)
		leftOut = false
	}
	if len(b.children) == 0 {
		return
	}

	l := w.level()
	l.prod, l.test, l.mapChecked, l.prodNames = l.prod[:0], l.test[:0], false, map[string]bool{}
	var places []*branch
	for _, place := range b.children {
		now := place.current()
		if now.Type == Absent {
			continue
		}
		places = append(places, place)
		l.test = append(l.test, now.Node)
		l.test[len(l.test)-1].Name = place.Name
		// A field that is still at its old place is no new one, unless it only repeats the value.
		if place != now && place.Type != Absent && place.Raw != now.Raw || len(now.extras) > 0 {
			l.prodNames[place.Name] = true
		}
	}
	for i, place := range places {
		w.enter(stepTo(&b.Node, l.test, i))
		w.compareLeftovers(t, place, leftOut)
		w.leave()
	}
}
