package fork

import (
	"context"

	"github.com/darkfork/darkfork/internal/bodybuf"
)

// An Admission says what becomes of a request for which the Group has no room.
type Admission interface {
	// admit runs before any leg is sent.
	admit(ctx context.Context, t *ticket, account *bodybuf.Account) error
}

// Shed never delays a request. If there is no room when its shadow legs are due, they are shed.
type Shed struct{}

func (Shed) admit(context.Context, *ticket, *bodybuf.Account) error { return nil }

// Wait holds a request back until there is room for its legs, or its context ends. Its bytes are
// counted but never refused: the caller bounds them by how many requests it makes at once.
type Wait struct{}

func (Wait) admit(ctx context.Context, t *ticket, account *bodybuf.Account) error {
	account.Overdraw = true
	if err := t.group.slots.Acquire(ctx, int64(t.legs)); err != nil {
		return err
	}
	t.hold()
	return nil
}

// A ticket is one request's claim on room for its shadow legs.
type ticket struct {
	group *Group
	legs  int
	held  bool
}

// tryAcquire reports whether the legs may be sent. Unless the room is held already, it takes it if
// it is free now.
func (t *ticket) tryAcquire() bool {
	switch g := t.group; {
	case t.held:
	case !g.budget.HasRoom():
	case !g.slots.TryAcquire(int64(t.legs)):
		g.legsLog.Warn("shedding test legs: max_legs is reached, most likely because the test path is slow")
	default:
		t.hold()
	}
	return t.held
}

func (t *ticket) hold() {
	t.held = true
	t.group.legs.Add(int64(t.legs))
}

// yield gives up the room for one leg, of a ticket that is held.
func (t *ticket) yield() {
	t.legs--
	t.group.legs.Add(-1)
	t.group.slots.Release(1)
}

// resume undoes yield, if the room is free now.
func (t *ticket) resume() bool {
	if !t.group.slots.TryAcquire(1) {
		return false
	}
	t.legs++
	t.group.legs.Add(1)
	return true
}

func (t *ticket) release() {
	if t.held {
		t.held = false
		t.group.legs.Add(-int64(t.legs))
		t.group.slots.Release(int64(t.legs))
	}
}
