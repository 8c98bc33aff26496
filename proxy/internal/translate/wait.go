package translate

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A request can depend only on those that production had begun to answer when it arrived. So it waits for
// no others, and the test path gets as many at once as production did. Of those, it waits for
//
//   - any that has minted a value which it carries;
//   - its client's writes, and if it is a write, its client's reads too.
//
// A client that sends many requests at once would fall ever further behind, since each waits for the slowest
// before it. So once such a client lags, a request waits only for those that are surely before it.

const (
	// strangerWait bounds the wait to learn whether another client's answer has a value that is needed.
	strangerWait = time.Second
	// maxLag is how far a client with requests side by side may fall behind for the sake of its order.
	maxLag = time.Second
)

// awaitEarlier waits for the legs that x must follow.
func (x *Translation) awaitEarlier(ctx context.Context) capture.Failure {
	earlier := x.earlier
	x.earlier = nil // or each would keep all before it alive
	if len(earlier) == 0 && x.translator.shared == nil {
		return ""
	}
	if !x.progress.has(waited | testEnded) {
		defer func() { x.progress.turn = time.Now() }()
	}
	now := time.Now()
	w := wait{deadline: now.Add(x.Timeout), lagging: now.Add(min(maxLag, x.Timeout/2)), parallel: x.isParallel(earlier)}
	w.backlog = w.deadline
	if !x.write { // it gives up sooner, which lets the writes catch up
		w.backlog = now.Add(x.Timeout / 4 * 3)
	}
	for _, other := range earlier {
		if !x.follow(ctx, other, w) {
			return waitFailure(ctx)
		}
	}
	if x.translator.shared != nil {
		return x.awaitShared(ctx, w)
	}
	return ""
}

// A wait has the limits of one request's wait for earlier legs.
type wait struct {
	deadline time.Time
	backlog  time.Time // the deadline while an earlier leg is itself still waiting
	lagging  time.Time // from then on, a parallel client's request passes those that are not surely before it
	parallel bool
}

// isParallel reports whether a write of x's client has overlapped with another of its requests at production.
func (x *Translation) isParallel(earlier []*Translation) bool {
	var last *Translation
	for _, other := range earlier {
		if !x.sharesClient(other) {
			continue
		}
		if last != nil && other.answersBefore < last.progress.rank && (other.write || last.write) {
			return true
		}
		last = other
	}
	return false
}

func (x *Translation) sharesClient(other *Translation) bool {
	return other.progress.has(identified) && slices.ContainsFunc(other.senders(), func(key string) bool { return slices.Contains(x.senders(), key) })
}

// surelyFollows reports whether x came after other on one connection, or is for the same single thing.
func (x *Translation) surelyFollows(other *Translation) bool {
	path := pathOf(x.Head.URL)
	return x.Peer == other.Peer && x.Peer != "" && !x.Multiplexed || path == pathOf(other.Head.URL) && !subjectOf(path, names{}).isCollection
}

func waitFailure(ctx context.Context) capture.Failure {
	if ctx.Err() != nil {
		return capture.Canceled
	}
	return capture.Behind
}

// follow waits for other, if x must. It reports whether that was over in time.
func (x *Translation) follow(ctx context.Context, other *Translation, w wait) bool {
	p, deadline := &other.progress, w.deadline
	soon := p.answered.Add(strangerWait)
	isOwn := p.await(ctx, identified|testEnded, soon) && x.sharesClient(other)
	if isOwn && (x.write || other.write) && (!w.parallel || x.surelyFollows(other) || p.wasSentBy(ctx, w.lagging)) {
		return p.await(ctx, waited|testEnded, w.backlog) && p.await(ctx, testEnded, deadline) && (p.isDownload(ctx) || p.await(ctx, ended, deadline))
	}
	carries := func(key string) bool {
		x.noteKeys()
		_, noted := x.toTest.values[key]
		return noted
	}
	if !other.mints {
		return true
	}
	if p.isDownload(ctx) { // a browser uses a page's cookies before it has all of the page
		if slices.ContainsFunc(setCookies(other.prodCookies), func(c cookie) bool { return carries(cookieKeys(&table{direction: toTest}, c)[0]) }) {
			p.await(ctx, ended, w.backlog)
		}
		return true
	}
	if isOwn {
		soon = deadline
	}
	if !p.await(ctx, announced|ended, soon) {
		return !isOwn
	}
	return p.has(ended) || !slices.ContainsFunc(other.announced, carries) || p.await(ctx, ended, deadline)
}

// senders returns the keys by which two requests are of one client. Without an id, that is a credential
// that they share, and with none of those, an address.
func (x *Translation) senders() []string {
	x.progress.mu.Lock()
	defer x.progress.mu.Unlock()
	return x.sendersLocked()
}

func (x *Translation) sendersLocked() []string {
	if x.progress.senders != nil {
		return x.progress.senders
	}
	if x.client != "" {
		x.progress.senders = []string{"client " + x.client}
		return x.progress.senders
	}
	h := x.Head.Header
	all := slices.Concat(h["Authorization"], h["X-Api-Key"], h["Api-Key"], h["X-Auth-Token"])
	for _, c := range parseCookies(h["Cookie"]...) {
		if isRandom(c.value) || isSessionName(c.name) {
			all = append(all, c.String())
		}
	}
	if len(all) == 0 {
		peer, _, _ := net.SplitHostPort(x.Peer)
		if forwarded, _, _ := strings.Cut(h.Get("X-Forwarded-For"), ","); forwarded != "" {
			peer = forwarded
		}
		all = []string{"address " + peer}
	}
	x.progress.senders = all
	return all
}
