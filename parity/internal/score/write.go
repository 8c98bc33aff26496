package score

import (
	"cmp"
	"slices"
	"strings"
)

// MaxMissedRoutes limits the routes whose missed writes are kept for one client.
const MaxMissedRoutes = 8

// A MissedWrite is a write that production did, or may have done, and the test path did not.
type MissedWrite struct {
	Route, ID, Reason string
	Time              int64 // in Unix milliseconds
	Unsure            bool  // production's answer is not known
}

// Compare puts the earlier write first.
func (w MissedWrite) Compare(other MissedWrite) int {
	return cmp.Or(cmp.Compare(w.Time, other.Time), strings.Compare(w.ID, other.ID), strings.Compare(w.Route, other.Route))
}

// Precedes reports whether w came before the first pair in which its client had a cause. Within
// one millisecond the ids decide, since a proxy makes them in ascending order.
func (w MissedWrite) Precedes(cc *ClientCause) bool {
	return w.Time < cc.First || w.Time == cc.First && cc.Example != nil && w.ID < cc.Example.ID
}

// MissedWrites holds a client's first missed write on each route, for the first MaxMissedRoutes.
type MissedWrites struct {
	First []MissedWrite // the earliest first
}

func (c *Client) addMissed(w MissedWrite) {
	if c.Missed == nil {
		c.Missed = new(MissedWrites)
	}
	kept := &c.Missed.First
	if i := slices.IndexFunc(*kept, func(k MissedWrite) bool { return k.Route == w.Route }); i >= 0 {
		if (*kept)[i].Compare(w) <= 0 {
			return
		}
		*kept = slices.Delete(*kept, i, i+1)
	}
	w.ID = strings.Clone(w.ID)
	insertBounded(kept, MaxMissedRoutes, w, MissedWrite.Compare)
}

// MissedWrites returns the client's first missed write on each route, the earliest first.
func (c *Client) MissedWrites() []MissedWrite {
	if c.Missed == nil {
		return nil
	}
	return c.Missed.First
}
