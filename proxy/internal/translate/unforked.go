package translate

import (
	"context"
	"time"

	"github.com/darkfork/darkfork/capture"
)

const (
	// maxForgetting bounds the calls of WriteNotForked that are under way, and forgetTimeout the wait of each.
	maxForgetting = 256
	forgetTimeout = 10 * time.Second
)

// WriteNotForked says that a write goes to production alone. It may be a login that keeps its cookie, which
// the test path's anonymous session would then no longer stand for. So from then on the test path
// gets production's cookie, and either shares its sessions or shows that it does not. It never blocks.
func (t *Translator) WriteNotForked(head capture.Request, client string) {
	if head.Header["Cookie"] == nil || !t.hasAny.Load() && t.order.isEmpty() {
		return
	}
	select {
	case t.forgetting <- struct{}{}:
	default:
		return
	}
	x := &Translation{toTest: table{direction: toTest, client: client}, hasKeys: true}
	x.Begin(t, Request{Head: head, Arrived: time.Now(), Ordered: true, Timeout: forgetTimeout})
	go func() {
		defer func() { <-t.forgetting }()
		ctx := context.Background()
		x.sentSessions() // notes their keys
		x.earlier = t.order.before(x)
		if x.awaitEarlier(ctx) != "" || x.toTest.fetch(ctx, t.store) != nil {
			return
		}
		l := &lesson{toTest: x.toTest}
		for _, s := range x.sentSessions() {
			if s.class == anonymous || s.class == doubtful {
				l.learnSessions([]session{s.untranslated()})
			}
		}
		_ = x.store(ctx, l) // a store that is down says so itself
	}()
}
