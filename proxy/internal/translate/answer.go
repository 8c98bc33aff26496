package translate

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/pause"
)

// retryDelay is the pause before what was learned is offered again to a store that is down.
const retryDelay = 250 * time.Millisecond

// Paired takes the pair, and reports whether ToProd has anything to do for it. It is quick, unlike ToProd.
func (x *Translation) Paired(p *capture.Pair) bool {
	if x.hasWork(p) {
		return true
	}
	x.noteServed(p)
	return false
}

func (x *Translation) hasWork(p *capture.Pair) bool {
	prod, test := &p.Prod, &p.Test
	switch {
	case x.claim != nil || x.replaced:
		return true
	case prod.Failure != "" || test.Failure != "":
		return x.mayRenew(p)
	case x.mints || test.Status != prod.Status || test.Header["Set-Cookie"] != nil || etagsDiffer(p) || len(x.toTest.values) > 0:
		return true
	case x.translator.hasAny.Load() || x.translator.hasRefused.Load() || test.Header["Location"] != nil || test.Trailer != nil:
		return true
	}
	hasCredentials := x.Head.Header["Authorization"] != nil || x.Head.Header["Cookie"] != nil
	return !bytes.Equal(prod.Body, test.Body) && (prod.Header["Content-Encoding"] != nil || mentionsToken(prod.Body, prod.Header) || hasCredentials && refusesSession(p))
}

// ToProd learns what p has minted, and puts production's values into its test leg. If that leg proves
// nothing, it becomes a failure that says why.
func (x *Translation) ToProd(ctx context.Context, p *capture.Pair) {
	defer x.releaseShared(ctx)
	if p.Prod.Failure == "" && p.Test.Failure == "" {
		if failure := x.toProd(ctx, p); failure != "" {
			p.Test = capture.Leg{Failure: failure, Duration: p.Test.Duration}
		}
	} else if x.mayRenew(p) {
		x.carrySessions(ctx, p)
	}
	p.Minted = x.minted
}

func (x *Translation) toProd(ctx context.Context, p *capture.Pair) capture.Failure {
	l, sessions := x.newLesson(), x.sessionsAfter(p)
	l.learnSessions(sessions)
	a := &answer{Translation: x, pair: p, table: table{direction: toProd, client: x.client}}
	unknown := x.hasUnknownSession(p, sessions)
	if !unknown {
		x.noteServed(p)
	}
	if !a.match(l) { // even so: the form by which the client logs in again may be here
		return capture.Shed
	}
	if a.dropRepeats(ctx, l) != nil {
		return storeFailure(ctx)
	}
	for _, m := range a.matches {
		l.add(m)
		l.values++
		if m.prod.class == mintedID {
			a.list(m.prod.Text, m.test.Text)
		}
	}
	if x.store(ctx, l) != nil {
		return storeFailure(ctx)
	}
	if unknown {
		return capture.UnknownSession
	}
	if x.isRightlyNotModified(p) {
		return capture.NotModified
	}
	return a.restore(ctx, l)
}

// store goes on trying, since every later request of the client may need the lesson.
func (x *Translation) store(ctx context.Context, l *lesson) error {
	if len(l.entries) == 0 {
		return nil
	}
	t := x.translator
	t.hasAny.Store(true)
	if l.hasShort {
		t.hasShort.Store(true)
	}
	err := x.retry(ctx, func() error { return t.store.Put(ctx, l.entries) })
	if err == nil {
		t.learned.Add(int64(l.values))
	}
	return err
}

// retry calls the store until it answers, for up to the Timeout.
func (x *Translation) retry(ctx context.Context, call func() error) error {
	for deadline := time.Now().Add(x.Timeout); ; {
		if err := call(); err == nil || time.Now().After(deadline) || pause.For(ctx, retryDelay) != nil {
			return err
		}
	}
}

// An answer is the test path's, on its way back to production's values.
type answer struct {
	*Translation
	pair       *capture.Pair
	matches    []match
	table      table
	readsEqual bool // what equals production's is read too

	subject    subject // of the request's path and its operation
	meter      alloc.Meter
	prodLeaves map[uint64]bool // the hashes of production's texts; nil until they are needed
}

// match finds what the two answers have minted, and adds their ETag to l. It reports whether there was room to read them.
func (a *answer) match(l *lesson) bool {
	prod, test := &a.pair.Prod, &a.pair.Test
	if etagsDiffer(a.pair) {
		l.learnETag(a.pair)
	}
	if prod.Status/100 != test.Status/100 || prod.Status >= http.StatusInternalServerError {
		return true
	}
	created := prod.Status == http.StatusCreated || test.Status == http.StatusCreated
	isKnown := a.hasProdMints && created == (prod.Status == http.StatusCreated) || !a.mints && !created && bytes.Equal(prod.Body, test.Body)
	if !isKnown && !a.findProdMints(prod, created) {
		return false
	}
	if len(a.prodMints) == 0 {
		return true
	}
	return a.work(len(test.Body), func(m alloc.Meter) {
		a.matches = a.matchMints(a.prodMints, a.mintsOf(test, a.message(m, test.Header, test.Body, true), created), a.pair.Request.Body)
	})
}
