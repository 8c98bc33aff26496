package translate

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
)

// dropRepeats leaves an id as a difference if one path has repeated it and the other has not:
//
//   - the test path gives the id that it gave last, although nothing was written to that kind of thing since;
//   - production answers a repeated Idempotency-Key with what it had made, and the test path with something new.
func (a *answer) dropRepeats(ctx context.Context, l *lesson) error {
	t := table{direction: toTest}
	lastKeys := func(kind string) []string { return t.keys("", "last "+kind) }
	if a.pair.Prod.Status != http.StatusCreated {
		if a.write && a.translator.hasAny.Load() { // it may have deleted the last, whose id is then free
			for _, kind := range subjectOf(a.Head.URL, names{}).kinds {
				l.put(lastKeys(kind), value{class: token})
			}
		}
		return nil
	}
	idempotencyKey := cmp.Or(a.Head.Header.Get("Idempotency-Key"), a.Head.Header.Get("X-Idempotency-Key"))
	keysOf := func(m match) (last, repeated []string) {
		if idempotencyKey != "" {
			repeated = t.keys("", "Idempotency-Key "+idempotencyKey+" "+m.prod.Text)
		}
		if m.prod.slot == idSlot || m.prod.slot == locationSlot {
			last = lastKeys(strings.Join(m.prod.kinds.first(), ""))
		}
		return last, repeated
	}
	for _, m := range a.matches {
		last, repeated := keysOf(m)
		t.findBy(last)
		t.findBy(repeated)
	}
	err := t.fetch(ctx, a.translator.store)
	a.matches = slices.DeleteFunc(a.matches, func(m match) bool {
		last, repeated := keysOf(m)
		given := pathOf(a.Head.URL) + " " + a.client + " " + m.test.Text + "\n"
		if prod, ok := strings.CutPrefix(t.findBy(last).text, given); ok && prod != m.prod.Text {
			return true
		}
		if before := t.findBy(repeated); before.class != absent && before.text != m.test.Text {
			return true
		}
		l.put(last, value{class: token, text: given + m.prod.Text})
		l.put(repeated, value{class: token, text: m.test.Text})
		return false
	})
	return err
}
