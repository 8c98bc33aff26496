package translate

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// These keep sessions in step through a request that the test path did not get.

const (
	// maxForgetting bounds the calls of WriteNotForked that are under way, and forgetTimeout the wait of each.
	maxForgetting = 256
	forgetTimeout = 10 * time.Second
)

// WriteNotForked says that a write goes to production alone. It may be a login that keeps its cookie, which
// the test path's anonymous session would then no longer stand for. So from then on the test path
// gets production's cookie, and either shares its sessions or shows that it does not. It never blocks.
func (t *Translator) WriteNotForked(head capture.Request, client string) {
	if head.Header["Cookie"] == nil || !t.mayHaveLearned() {
		return
	}
	select {
	case t.forgetting <- struct{}{}:
	default:
		return
	}
	x := &Translation{client: client, write: true}
	x.Begin(t, Request{Head: head, Arrived: time.Now(), Ordered: true, Timeout: forgetTimeout})
	go func() {
		defer func() { <-t.forgetting }()
		ctx := context.Background()
		if !x.fetchCookies(ctx, client) {
			return
		}
		l := x.newLesson()
		for _, s := range x.sentSessions() {
			if s.class == anonymous || s.class == doubtful {
				l.learnSessions([]session{s.untranslated()})
			}
		}
		_ = x.store(ctx, l) // a store that is down says so itself
	}()
}

// mayHaveLearned reports whether the store has a value, or a leg under way may add one.
func (t *Translator) mayHaveLearned() bool { return t.hasAny.Load() || !t.order.isEmpty() }

// mayRenew reports whether production may have given a known session a new value, in a pair that lacks the test leg.
func (x *Translation) mayRenew(p *capture.Pair) bool {
	return x.prodCookies != nil && x.Head.Header["Cookie"] != nil && x.translator.mayHaveLearned() && p.Test.Failure != capture.SameAsProd
}

// carrySessions has each new value stand for what the old one did. Some services renew a session with every answer,
// and one missed leg would otherwise end it.
func (x *Translation) carrySessions(ctx context.Context, p *capture.Pair) {
	if !x.fetchCookies(ctx, cmp.Or(x.client, p.Client)) {
		return
	}
	l, set := &lesson{toTest: x.toTest, toProd: table{direction: toProd}}, setCookies(x.prodCookies)
	for _, s := range x.sentSessions() {
		if value, _ := set.get(s.name); value != "" && value != s.value {
			s.value, s.changed = value, true
			if x.Head.Method != http.MethodGet && s.isFollowed() { // it may have been a login
				s.class = doubtful
			}
			l.learnSessions([]session{s})
		}
	}
	_ = x.store(ctx, l) // a store that is down says so itself
}

// fetchCookies waits for the legs that may change the entries of the request's cookies, and looks those up.
func (x *Translation) fetchCookies(ctx context.Context, client string) (ok bool) {
	note := func() {
		x.toTest, x.hasKeys = table{direction: toTest, client: client}, true
		x.sentSessions()
	}
	note()
	x.earlier = x.translator.order.before(x)
	x.awaitEarlier(ctx) // after a failure, what is there is still the best guess
	return x.retry(ctx, func() error {
		note()
		return x.toTest.fetch(ctx, x.translator.store)
	}) == nil
}
