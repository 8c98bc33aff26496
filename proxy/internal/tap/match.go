package tap

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/body/rpc"
)

const (
	// maxWaiters bounds the calls that wait at once.
	maxWaiters = 1024
	// maxSwaps bounds the ids that one leg of a pair is known to spell differently.
	maxSwaps = 256
)

// A query asks for the answer to one call.
type query struct {
	pair, leg  string
	request    *request
	wait       time.Duration
	mayForward bool // with no match, it goes to the dependency
}

// settle is how long production must have been quiet before a call that is only alike is taken for
// the match. By default it is 750 ms, which is within most callers' timeouts.
func (q *query) settle() time.Duration { return q.wait * 3 / 20 }

// A match is the call of production whose answer is to be played.
type match struct {
	*keptCall
	swaps []swap   // its own, and those of the pair's earlier calls
	ids   []string // production's values that the caller has other ids for
}

// A legState is what one leg has been played of a pair. Production never takes its lock.
type legState struct {
	mu      sync.Mutex
	taken   map[*keptCall]bool
	known   map[[2]string]swap // by the two spellings. It is replaced, never changed
	waiters []*waiter          // in the order they came
	// vain holds, for each kind of wait, when the first such wait since production's last move began.
	// Later ones count from then, so that the waits of a leg do not add up.
	vain [waitKinds]time.Time
}

// The kinds of wait for a call that production has not made.
const (
	forRepeat = iota
	forRetry
	forReadThatMayPass
	forAny
	waitKinds
)

// A waiter is one call in search of its match.
type waiter struct {
	query
	comparer
	player *Player
	pair   *pair
	state  *legState

	candidates []candidate // one for each of production's calls
	knownSwaps int         // how many they were compared with
	claim      *candidate  // the best one that nobody has taken; guarded by state.mu
}

// A candidate is one of production's calls, as compared with a waiter's.
type candidate struct {
	call     *keptCall
	result   *result // nil while it is under way
	onRoute  bool    // it has the waiter's route
	fits     bool    // it may be the match
	distance distance
	places   uint64
}

// find waits for the match of a call, or says why there is none. It outlasts a caller that hangs up,
// since the record must still say whether production made the call.
//
// Of production's calls on the same route, the match is the nearest, and among equals the first that
// has not been played. For a read, only those count that ask for the same thing, and if all of them
// have been played, the last is played again. An equal call is taken as soon as it has ended. Any
// other is taken once production has been quiet for a while, since a better one may be yet to come.
func (p *Player) find(q query) (match, *refusal) {
	defer p.waiters.Add(-1)
	if p.waiters.Add(1) > maxWaiters {
		return match{}, busy
	}
	w := &waiter{query: q, comparer: comparer{q.request, map[string]traits{}}, player: p, pair: p.store.open(q.pair)}
	w.state = &w.pair.legs[0]
	if q.leg == controlLeg {
		w.state = &w.pair.legs[1]
	}
	w.enter()
	defer w.leave()
	for {
		v := p.store.look(w.pair)
		if v.gone {
			return match{}, v.gap
		}
		w.compareAll(v.calls)
		best, why, until := w.decide(v)
		switch {
		case best != nil:
			return w.matchOf(best), nil
		case why != nil:
			return match{}, why
		}
		select {
		case <-v.changed:
		case <-time.After(time.Until(until)):
		}
	}
}

func (w *waiter) enter() {
	w.state.mu.Lock()
	defer w.state.mu.Unlock()
	w.state.waiters = append(w.state.waiters, w)
}

func (w *waiter) leave() {
	w.state.mu.Lock()
	w.state.waiters = slices.DeleteFunc(w.state.waiters, func(other *waiter) bool { return other == w })
	w.state.mu.Unlock()
	w.player.store.wake(w.pair)
}

func (s *legState) knownSwaps() map[[2]string]swap {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

// compareAll brings the candidates up to date.
func (w *waiter) compareAll(calls []*keptCall) {
	known := w.state.knownSwaps()
	if len(known) != w.knownSwaps {
		w.candidates, w.knownSwaps = w.candidates[:0], len(known)
	}
	for i, k := range calls {
		result := k.result.Load()
		if i == len(w.candidates) {
			w.candidates = append(w.candidates, candidate{})
		} else if w.candidates[i].result == result {
			continue
		}
		c := candidate{call: k, result: result}
		if k.decision.Request.Method == w.request.method {
			if prod := w.player.requestOf(k, result); sameRoute(prod, w.request) {
				l := w.compare(prod, known)
				c.onRoute, c.fits, c.distance, c.places = true, !w.request.read || !l.distance.isOtherThing(), l.distance, l.places
			}
		}
		w.candidates[i] = c
	}
}

// decide returns the match, which it marks as taken, or why there is none, or else when to decide again.
func (w *waiter) decide(v view) (best *candidate, why *refusal, until time.Time) {
	s := w.state
	s.mu.Lock()
	defer s.mu.Unlock()
	best, underWay := w.choose()
	isRepeat := best != nil && s.taken[best.call]
	isEqual := best != nil && best.distance == distance{}
	w.setClaim(best, isRepeat)

	deadline := w.request.time.Add(w.wait)
	if until = w.readyAt(v, best, underWay, isRepeat); until.After(deadline) {
		until = deadline
	}
	switch {
	case time.Now().Before(until):
		return nil, nil, until
	case underWay && (isRepeat || !isEqual):
		return nil, late, until
	case best == nil && w.isProdBusy() && !w.mayForward: // its next call may be the match
		return nil, late, until
	case v.gap != nil && (isRepeat || !isEqual):
		return nil, v.gap, until
	case best == nil:
		return nil, noMatch, until
	case !isRepeat:
		w.player.habits.note(w.request.routeDigest(), best.places, w.prodRepeats())
	}
	if s.taken == nil {
		s.taken = map[*keptCall]bool{}
	}
	s.taken[best.call] = true
	return best, nil, until
}

// choose returns the best call that has ended, and whether one that is under way could be better.
func (w *waiter) choose() (best *candidate, underWay bool) {
	taken := w.state.taken
	for i := range w.candidates {
		c := &w.candidates[i]
		switch {
		case !c.fits || c.result == nil:
		case taken[c.call] && (!w.request.read || c.distance[inID] > 0), !taken[c.call] && w.isOutbid(c):
		case best == nil:
			best = c
		default:
			if order := c.distance.compare(best.distance); order < 0 || order == 0 && taken[best.call] {
				best = c
			}
		}
	}
	// The distance of a call that is under way counts only its head, and so can only grow.
	return best, slices.ContainsFunc(w.candidates, func(c candidate) bool {
		return c.fits && c.result == nil && (best == nil || c.distance.compare(best.distance) <= 0)
	})
}

// isOutbid reports whether another waiter wants c and is nearer to it, or as near and came first.
func (w *waiter) isOutbid(c *candidate) bool {
	earlier := true
	for _, other := range w.state.waiters {
		if other == w {
			earlier = false
		} else if other.claim != nil && other.claim.call == c.call {
			if order := other.claim.distance.compare(c.distance); order < 0 || order == 0 && earlier {
				return true
			}
		}
	}
	return false
}

func (w *waiter) setClaim(best *candidate, isRepeat bool) {
	old := w.claim
	if w.claim = nil; best != nil && !isRepeat {
		w.claim = new(*best)
	}
	if old != nil && (w.claim == nil || *old != *w.claim) {
		w.player.store.wake(w.pair) // whoever it has outbid
	}
}

// readyAt returns when the wait for a better match ends, unless production moves before.
func (w *waiter) readyAt(v view, best *candidate, underWay, isRepeat bool) time.Time {
	never := w.request.time.Add(w.wait)
	switch {
	case best != nil && !isRepeat && best.distance == distance{}:
		return time.Time{}
	case underWay:
		return never
	case best == nil && w.mayForward:
		return w.vainSince(v, forReadThatMayPass).Add(w.settle())
	case best != nil && !isRepeat && w.player.habits.isUsual(w.request.routeDigest(), best.places, w.prodRepeats()):
		return time.Time{}
	case w.isProdBusy():
		return never
	case best == nil:
		return w.vainSince(v, forAny).Add(w.wait)
	case isRepeat && best.result.isWorthRetrying():
		return w.vainSince(v, forRetry).Add(w.wait)
	case isRepeat:
		return w.vainSince(v, forRepeat).Add(w.settle())
	case best.distance[inQuantity] > 0: // if it is the match, the pair will most likely fail
		return v.active.Add(3 * w.settle())
	}
	return v.active.Add(w.settle())
}

// isProdBusy reports whether production has a call under way in the pair, on any route.
func (w *waiter) isProdBusy() bool {
	return slices.ContainsFunc(w.candidates, func(c candidate) bool { return c.result == nil })
}

// prodRepeats reports whether production has made more than one call on the route in this pair.
func (w *waiter) prodRepeats() bool {
	isOnRoute := func(c candidate) bool { return c.onRoute }
	return slices.ContainsFunc(w.candidates[slices.IndexFunc(w.candidates, isOnRoute)+1:], isOnRoute)
}

// vainSince returns since when the leg has waited in this way with no move by production.
func (w *waiter) vainSince(v view, kind int) time.Time {
	since := &w.state.vain[kind]
	if since.IsZero() || since.Before(v.active) {
		*since = time.Now()
	}
	return *since
}

func (r *result) isWorthRetrying() bool {
	a := r.answer
	status := rpc.HTTPStatus(a.Status, a.Header, a.Trailer)
	return a.Failure != "" || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// matchOf remembers the ids in which c differs, for the leg's later calls.
func (w *waiter) matchOf(c *candidate) match {
	l := w.compare(w.player.requestOf(c.call, c.result), w.state.knownSwaps())
	m := match{c.call, l.swaps, l.ids}
	s := w.state
	s.mu.Lock()
	defer s.mu.Unlock()
	known, added := map[[2]string]swap{}, 0
	maps.Copy(known, s.known)
	for _, swap := range m.swaps {
		if len(known) < maxSwaps && !swap.prod.isPerCall() {
			known[[2]string{swap.prod.Text, swap.test.Text}] = swap
			added += 256 + len(swap.test.Text)
		}
	}
	for _, earlier := range s.known {
		// A bare id names the subject of its own call, which may not be this one's.
		earlier.prod.last = false
		if !isBare(thingOf(earlier.prod.key, earlier.prod.parent)) || isLong(earlier.prod.Text) {
			m.swaps = append(m.swaps, earlier)
		}
	}
	s.known = known
	w.player.store.charge(w.pair, added)
	return m
}
