package translate

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// retryDelay is the pause before what was learned is offered again to a store that is down.
const retryDelay = 250 * time.Millisecond

// Paired takes the pair, and reports whether ToProd has anything to do for it. It is quick, unlike ToProd.
func (x *Translation) Paired(p *capture.Pair) bool {
	prod, test := &p.Prod, &p.Test
	x.noteServed(test)
	switch {
	case x.claim != nil || x.replaced:
		return true
	case prod.Failure != "" || test.Failure != "":
		return false
	case x.mints || test.Status != prod.Status || test.Header["Set-Cookie"] != nil || etagsDiffer(p) || len(x.toTest.values) > 0:
		return true
	case x.translator.hasAny.Load() || test.Header["Location"] != nil || test.Trailer != nil:
		return true
	}
	return !bytes.Equal(prod.Body, test.Body) && (prod.Header["Content-Encoding"] != nil || mentionsToken(prod.Body, prod.Header) || mayBeRefusal(p))
}

// ToProd learns what p has minted, and puts production's values into its test leg. If that leg proves
// nothing, it becomes a failure that says why.
func (x *Translation) ToProd(ctx context.Context, p *capture.Pair) {
	defer x.releaseShared(ctx)
	if p.Prod.Failure == "" && p.Test.Failure == "" {
		if failure := x.toProd(ctx, p); failure != "" {
			p.Test = capture.Leg{Failure: failure, Duration: p.Test.Duration}
		}
	}
	p.Minted = x.minted
}

func (x *Translation) toProd(ctx context.Context, p *capture.Pair) capture.Failure {
	l, sessions := x.newLesson(), x.sessionsAfter(p)
	l.learnSessions(sessions)
	a := &answer{Translation: x, pair: p, table: table{direction: toProd, client: x.client}}
	unknown := x.hasUnknownSession(p, sessions)
	if !unknown && !a.match(l) {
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
	return a.translate(ctx, l)
}

// store goes on trying for the Timeout, since every later request of the client may need the lesson.
func (x *Translation) store(ctx context.Context, l *lesson) error {
	if len(l.entries) == 0 {
		return nil
	}
	t := x.translator
	t.hasAny.Store(true)
	if l.hasShort {
		t.hasShort.Store(true)
	}
	for deadline := time.Now().Add(x.Timeout); ; {
		err := t.store.Put(ctx, l.entries)
		if err == nil {
			t.learned.Add(int64(l.values))
		}
		if err == nil || time.Now().After(deadline) || !sleep(ctx, retryDelay) {
			return err
		}
	}
}

// An answer is the test path's, on its way back to production's values.
type answer struct {
	*Translation
	pair    *capture.Pair
	matches []match
	table   table

	subject    subject // of the request's path and its operation
	meter      alloc.Meter
	prodLeaves map[uint64]bool // the hashes of production's texts; nil until they are needed
}

// match finds what the two answers have minted, and adds their ETag to l. It reports whether there was room to read them.
func (a *answer) match(l *lesson) bool {
	prod, test := &a.pair.Prod, &a.pair.Test
	if prod.Status/100 != test.Status/100 || prod.Status >= http.StatusInternalServerError {
		return true
	}
	if etagsDiffer(a.pair) {
		l.learnETag(a.pair, bytes.Contains(prod.Body, []byte(opaqueTag(prod.Header.Get("Etag")))))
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

// dropRepeats leaves an id as a difference if the request was a repeat, which production answered with
// what it had made before, and the test path with something new.
func (a *answer) dropRepeats(ctx context.Context, l *lesson) error {
	key := cmp.Or(a.Head.Header.Get("Idempotency-Key"), a.Head.Header.Get("X-Idempotency-Key"))
	if key == "" || a.pair.Prod.Status != http.StatusCreated {
		return nil
	}
	t := table{direction: toTest}
	keysOf := func(m match) []string { return t.keys("", "Idempotency-Key "+key+" "+m.prod.Text) }
	for _, m := range a.matches {
		t.findBy(keysOf(m))
	}
	err := t.fetch(ctx, a.translator.store)
	a.matches = slices.DeleteFunc(a.matches, func(m match) bool {
		if before := t.findBy(keysOf(m)); before.class != absent {
			return before.text != m.test.Text
		}
		l.put(keysOf(m), value{class: token, text: m.test.Text})
		return false
	})
	return err
}

func (a *answer) translate(ctx context.Context, l *lesson) capture.Failure {
	prod, test := &a.pair.Prod, &a.pair.Test
	if !a.translator.hasAny.Load() {
		return ""
	}
	// An answer that equals production's has none of the test path's values. But it may wrongly have one of production's.
	readsBody := len(a.used) > 0 || len(a.matches) > 0 || !bytes.Equal(prod.Body, test.Body)
	size := 0
	if readsBody {
		size = len(test.Body)
	}
	if !a.work(size, func(m alloc.Meter) { a.replace(m, readsBody) }) {
		return capture.Shed
	}
	if a.table.fetch(ctx, a.translator.store) != nil {
		return storeFailure(ctx)
	}
	for _, e := range l.entries { // another pair may have minted the same short value since
		if strings.HasPrefix(e.Key, string(toProd)) {
			a.table.set(e.Key, decode(e.Value))
		}
	}
	if len(a.table.values)+len(a.used)+len(a.matches) == 0 {
		return ""
	}
	var out capture.Leg
	switch ok := a.work(size+min(size, len(prod.Body)), func(m alloc.Meter) { out = a.replace(m, readsBody) }); {
	case !ok || a.table.full:
		return capture.Shed
	case a.forgot:
		return capture.ForgottenID
	}
	*test = out
	return ""
}

// replace is one reading of the answer: see table.
func (a *answer) replace(meter alloc.Meter, readsBody bool) capture.Leg {
	out, s := a.pair.Test, a.newReader()
	s.find, a.meter, a.subject = a.find, meter, s.subject
	a.subject.kinds = s.names.of(a.name).thing.first().or(s.subject.kinds)
	if header := replaceInHeader(out.Header, func(name, line string) string { return a.header(s, name, line) }); header != nil {
		out.Header = header
	}
	if !readsBody {
		return out
	}
	minted := map[int]string{}
	for _, m := range a.matches {
		minted[m.test.leaf] = m.prod.Text
	}
	t := &tree{names: s.names, subject: a.subject, key: s.key}
	t.leaf = func(p *place, old edit.Value) (edit.Value, bool) {
		text, isMinted := minted[t.leaves]
		if !isMinted {
			text = a.text(s, old.Text, func() string { return s.text(old.Text, p.value, p.list) })
		}
		// The value keeps its type, so that a change of type is a difference.
		return edit.Value{Text: text, Type: old.Type}, text != old.Text && (old.Type != edit.Number || leaf.IsNumber([]byte(text)))
	}
	if body := t.edit(a.message(meter, out.Header, out.Body, true)); body != nil {
		out.Body, out.Inflated = body, true
	}
	return out
}

func (a *answer) header(s *scanner, name, line string) string {
	if i := slices.IndexFunc(a.matches, func(m match) bool { return m.test.header == name && m.test.Text == line }); i >= 0 {
		return a.matches[i].prod.Text
	}
	if len(a.used) == 0 && slices.Contains(a.pair.Prod.Header[name], line) {
		return line
	}
	return a.text(s, line, func() string { return s.header(name, line) })
}

// text returns what scan makes of a text. Where that rests on a guess, it is the one that production's
// answer bears out: "order 3" may name an order, and a URL can be escaped in two ways.
func (a *answer) text(s *scanner, old string, scan func() string) string {
	s.prose, s.bare = true, false
	boldest := scan()
	if boldest == old || !strings.ContainsAny(old, space+"/?=:") || a.isInProd(boldest) {
		return boldest
	}
	for _, prose := range [...]bool{true, false} {
		s.prose, s.bare = prose, true
		if text := scan(); a.isInProd(text) {
			return text
		}
	}
	s.bare = false
	return scan()
}

// isInProd reports whether production's answer has text as a value or a header. An id of the request's
// subject is there too, after its kind and a NUL.
func (a *answer) isInProd(text string) bool {
	if a.prodLeaves == nil {
		prod, hashes := &a.pair.Prod, map[uint64]bool{}
		for _, lines := range prod.Header {
			for _, line := range lines {
				hashes[maphash.String(seed, line)] = true
			}
		}
		t := tree{names: names{}, subject: a.subject, leaf: func(p *place, v edit.Value) (edit.Value, bool) {
			for _, kind := range p.value {
				if slices.Contains(a.subject.kinds, kind) {
					hashes[maphash.String(seed, kind+"\x00"+v.Text)] = true
				}
			}
			if strings.ContainsAny(v.Text, space+"/?=:") {
				hashes[maphash.String(seed, v.Text)] = true
			}
			return edit.Value{}, false
		}}
		t.edit(a.message(a.meter, prod.Header, prod.Body, true))
		a.prodLeaves = hashes
	}
	return a.prodLeaves[maphash.String(seed, text)]
}

// find is that of the table, and also knows the ids that the request named.
func (a *answer) find(kind, text string) value {
	v := a.table.find(kind, text)
	a.forgot = a.forgot || v.class == forgotten
	if v.class == mintedID {
		a.list(v.text, text)
	}
	if v.class != absent || !a.table.fetched {
		return v
	}
	for _, id := range a.used {
		switch {
		case id.kind == kind && id.prod == text:
			// On the test path, production's id is another thing's. Left as it is, it would seem right.
			return value{class: mintedID, text: id.test}
		case id.test == text && slices.Contains(a.subject.kinds, kind) && a.isInProd(kind+"\x00"+id.prod) && !a.isInProd(kind+"\x00"+text):
			// /orders/121/pay may answer with the order, although the path says that its id is a payment's.
			return value{class: mintedID, text: id.prod}
		}
	}
	return v
}
