package tap

import (
	"container/list"
	"encoding/json"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

const (
	// keepFor is how long a pair outlasts its last call. By the proxy's defaults, a test leg may wait
	// 10 s for its turn and then run for 60.
	keepFor = 90 * time.Second
	// maxCalls bounds production's calls in one pair.
	maxCalls = 512
	// maxDropped bounds each of the two generations of ids of dropped pairs.
	maxDropped = 1 << 16
	// Estimates of the memory beside headers and bodies.
	pairOverhead, callOverhead = 512, 1024
)

// A store holds production's calls by pair, in at most a quarter of the budget. It drops the pair
// that was used longest ago. Production's calls take its lock, so nothing slow is done under it.
type store struct {
	budget *bodybuf.Budget
	seed   maphash.Seed

	mu     sync.Mutex
	pairs  map[string]*pair
	byUse  list.List // of *pair, oldest first
	size   int64
	timer  *time.Timer // for the next expiry; nil if none is set
	closed bool

	// A call of a pair that was dropped must not be taken for one that production never made.
	dropped      [2]map[uint64]struct{} // the newer generation first
	droppedSince time.Time              // when the newer one began
	knownSince   time.Time              // of a pair that began before this, calls may be missing
}

// A pair is what a store holds of one pair.
type pair struct {
	id string

	// The store's lock guards these.
	view
	element *list.Element // nil once it is dropped
	size    int64
	used    time.Time

	legs [2]legState // the test leg's and the control leg's
}

// A view is what production has done in a pair so far.
type view struct {
	calls   []*keptCall   // in the order they began
	active  time.Time     // when one last began or ended
	gap     *refusal      // why some may be missing, if so
	gone    bool          // the pair was dropped, so no more will come
	changed chan struct{} // closed at the next change; nil until someone asks
}

// A keptCall is one of production's calls.
type keptCall struct {
	pair     *pair
	decision route.Decision
	began    time.Time
	result   atomic.Pointer[result] // nil while it is under way

	describing sync.Mutex
	request    *request // nil until a call is compared with it
}

// A result is how a keptCall ended.
type result struct {
	body   []byte // the request's
	whole  bool   // body is all of it
	answer capture.Leg
	ended  time.Time
	lost   *refusal // why it cannot be played, if so
}

func newStore(budget *bodybuf.Budget) *store {
	now := time.Now()
	return &store{budget: budget, seed: maphash.MakeSeed(), pairs: map[string]*pair{}, droppedSince: now, knownSince: now}
}

// open returns the pair with that id, which is new if need be.
func (s *store) open(id string) *pair {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.use(id)
}

func (s *store) use(id string) *pair {
	p := s.pairs[id]
	switch {
	case p != nil:
		p.used = time.Now()
		s.byUse.MoveToBack(p.element)
		return p
	case s.closed:
		return &pair{view: view{gap: stopping, gone: true}}
	}
	p = &pair{id: id, used: time.Now(), view: view{gap: s.gapOf(id)}}
	s.pairs[id], p.element = p, s.byUse.PushBack(p)
	s.grow(p, pairOverhead+len(id))
	if s.timer == nil {
		s.timer = time.AfterFunc(keepFor, s.expire)
	}
	return p
}

// gapOf says why a pair that the store does not hold may have had calls.
func (s *store) gapOf(id string) *refusal {
	for _, generation := range s.dropped {
		if _, found := generation[maphash.String(s.seed, id)]; found {
			return forgotten
		}
	}
	// The proxy's ids say when their pair began. A replay's do not.
	if u, err := ulid.ParseStrict(id); err == nil && u.Time() < ulid.Timestamp(s.knownSince) {
		return beforeStart
	}
	return nil
}

// begin adds a call of production. It returns nil if the pair has too many.
func (s *store) begin(id string, d route.Decision) *keptCall {
	k := &keptCall{decision: d, began: time.Now()}
	size := callOverhead + len(d.Request.URL) + payload.HeaderSize(d.Request.Header)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.use(id)
	defer p.notify()
	if len(p.calls) == maxCalls {
		p.gap = tooManyCalls
		return nil
	}
	k.pair, p.calls, p.active = p, append(p.calls, k), k.began
	s.grow(p, size)
	return k
}

// end gives k its result. c is nil for a stream.
func (s *store) end(k *keptCall, c *capture.Call) {
	if k == nil {
		return
	}
	r := resultOf(c)
	a := &r.answer
	size := cap(r.body) + cap(a.Body) + payload.HeaderSize(a.Header) + payload.HeaderSize(a.Trailer)
	if int64(size) > s.limit()/2 { // it would drop most of the others
		r, size = &result{lost: answerLost}, 0
	}
	r.ended = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	p := k.pair
	if p.gone {
		return
	}
	k.result.Store(r)
	p.active = s.use(p.id).used
	p.notify()
	s.grow(p, size)
}

func resultOf(c *capture.Call) *result {
	if c == nil {
		return &result{lost: noStreams}
	}
	r := &result{body: c.Request.Body, whole: !isRequestCut(c) && c.RequestFailure == "", answer: c.Response}
	if failure := c.Response.Failure; c.RequestFailure != "" || failure == capture.TooLarge || failure == capture.Shed {
		r.answer, r.lost = capture.Leg{}, answerLost
	} else if c.ResponseCut && failure == "" {
		r.answer.Failure = capture.Canceled
	}
	return r
}

// playable returns the answer, or why it cannot be played.
func (r *result) playable() (capture.Leg, *refusal) {
	a := r.answer
	if a.Failure != capture.Canceled || a.Status == 0 {
		return a, r.lost
	}
	// Production hung up on its answer. It may have had all of it, as after a json.Decoder.
	if !json.Valid(a.Body) {
		return a, answerLost
	}
	a.Failure = ""
	return a, nil
}

func (s *store) limit() int64 { return s.budget.Max() / 4 }

// charge counts n more bytes for p.
func (s *store) charge(p *pair, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grow(p, n)
}

func (s *store) grow(p *pair, n int) {
	if p.gone {
		return
	}
	p.size += int64(n)
	s.size += int64(n)
	s.budget.Charge(int64(n))
	for s.size > s.limit() {
		s.drop(s.oldest(), forgotten)
	}
}

func (s *store) oldest() *pair { return s.byUse.Front().Value.(*pair) }

func (s *store) drop(p *pair, why *refusal) {
	delete(s.pairs, p.id)
	s.byUse.Remove(p.element)
	s.size -= p.size
	s.budget.Charge(-p.size)
	if len(p.calls) > 0 {
		s.noteDropped(p.id)
	}
	p.element, p.calls, p.gap, p.gone = nil, nil, why, true
	p.notify()
}

func (s *store) noteDropped(id string) {
	if s.dropped[0] == nil || len(s.dropped[0]) == maxDropped {
		if s.dropped[1] != nil {
			s.knownSince = s.droppedSince
		}
		s.dropped, s.droppedSince = [2]map[uint64]struct{}{{}, s.dropped[0]}, time.Now()
	}
	s.dropped[0][maphash.String(s.seed, id)] = struct{}{}
}

// expire drops the pairs that are due, and takes the lock anew for each.
func (s *store) expire() {
	for s.expireOne() {
	}
}

func (s *store) expireOne() (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byUse.Len() == 0 {
		s.timer = nil
		return false
	}
	if left := keepFor - time.Since(s.oldest().used); left > 0 {
		s.timer.Reset(max(left, time.Second))
		return false
	}
	s.drop(s.oldest(), forgotten)
	return true
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for s.byUse.Len() > 0 {
		s.drop(s.oldest(), stopping)
	}
	if s.timer != nil {
		s.timer.Stop()
	}
}

// look returns the view of p, whose changed is not nil.
func (s *store) look(p *pair) view {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.view
}

// wake has the calls that wait in p look again.
func (s *store) wake(p *pair) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.notify()
}

func (p *pair) notify() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}
