package translate

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
)

// dropRepeats leaves a value as a difference if one path has repeated it and the other has not:
//
//   - the test path gives the id that it gave last, although nothing was written to that kind of thing since;
//   - the test path gives a client the token that it gave another;
//   - production answers a repeated Idempotency-Key with what it had made, and the test path with something new.
func (a *answer) dropRepeats(ctx context.Context, l *lesson) error {
	t := table{direction: toTest}
	lastKeys := func(kind string) []string { return t.keys("", "last "+kind) }
	created := a.pair.Prod.Status == http.StatusCreated
	if !created && a.write && a.translator.hasAny.Load() { // it may have deleted the last, whose id is then free
		for _, kind := range subjectOf(a.Head.URL, names{}).kinds {
			l.put(lastKeys(kind), value{class: token})
		}
	}
	idempotencyKey := cmp.Or(a.Head.Header.Get("Idempotency-Key"), a.Head.Header.Get("X-Idempotency-Key"))
	keysOf := func(m match) (last, repeated []string) {
		if created && idempotencyKey != "" && m.prod.class == mintedID {
			repeated = t.keys("", "Idempotency-Key "+idempotencyKey+" "+m.prod.Text)
		}
		if created && (m.prod.slot == idSlot || m.prod.slot == locationSlot) {
			last = lastKeys(strings.Join(m.prod.kinds.first(), ""))
		} else if m.prod.class == token && a.client != "" {
			last = lastKeys(m.prod.slot)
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
		now := lastMint{pathOf(a.Head.URL), a.client, m.prod.Text, m.test.Text}
		if now.repeats(decodeLastMint(t.findBy(last).text), m.prod.class) {
			return true
		}
		if before := t.findBy(repeated); before.class != absent && before.text != m.test.Text {
			return true
		}
		l.put(last, value{class: token, text: now.encode()})
		l.put(repeated, value{class: token, text: m.test.Text})
		return false
	})
	return err
}

// A lastMint is the value of a kind that was minted last.
type lastMint struct{ path, client, prod, test string }

func (m lastMint) encode() string {
	return strings.Join([]string{m.path, m.client, m.prod, m.test}, "\x00")
}

func decodeLastMint(text string) lastMint {
	if parts := strings.SplitN(text, "\x00", 4); len(parts) == 4 {
		return lastMint{parts[0], parts[1], parts[2], parts[3]}
	}
	return lastMint{}
}

// repeats reports whether the test path has wrongly given the same value again. A client may get one token
// twice, and two clients that each count for themselves may get one id.
func (m lastMint) repeats(was lastMint, c class) bool {
	mustDiffer := m.client == was.client
	if c == token {
		mustDiffer = m.client != was.client
	}
	return mustDiffer && m.path == was.path && m.prod != was.prod && m.test == was.test
}
