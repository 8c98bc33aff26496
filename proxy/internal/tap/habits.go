package tap

import "sync"

const (
	// usualAfter is how many matches in a row must differ in the same places, on a route that production
	// may call more than once in a pair.
	usualAfter = 16
	// maxHabits bounds the routes that are followed. Past it, all are forgotten.
	maxHabits = 4096
)

// habits follows the places in which each route's matches differ. Where the paths always differ, as
// in the id of an order, no better match will come, and waiting for one would slow every pair.
type habits struct {
	mu      sync.Mutex
	byRoute map[uint64]streak
}

type streak struct {
	places  uint64
	length  int
	repeats bool // production has called the route more than once in some pair
}

// note adds a match that differs in places, which is zero for an equal one.
func (h *habits) note(route, places uint64, repeats bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.byRoute[route]
	if s.repeats = s.repeats || repeats; places == 0 && !s.repeats {
		return
	}
	if h.byRoute == nil || len(h.byRoute) >= maxHabits {
		h.byRoute = map[uint64]streak{}
	}
	if s.places != places {
		s.places, s.length = places, 0
	}
	s.length++
	h.byRoute[route] = s
}

func (h *habits) isUsual(route, places uint64, repeats bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.byRoute[route]
	return s.places == places && (s.length >= usualAfter || !s.repeats && !repeats)
}
