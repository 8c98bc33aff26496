package tap

import "sync"

const (
	// usualAfter is how many matches in a row must differ in the same places.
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
	places uint64
	length int
}

func (h *habits) note(route, places uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if places == 0 {
		delete(h.byRoute, route)
		return
	}
	if h.byRoute == nil || len(h.byRoute) >= maxHabits {
		h.byRoute = map[uint64]streak{}
	}
	s := h.byRoute[route]
	if s.places != places {
		s = streak{places: places}
	}
	s.length++
	h.byRoute[route] = s
}

func (h *habits) isUsual(route, places uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.byRoute[route]
	return s.places == places && s.length >= usualAfter
}
