package translate

import (
	"bytes"
	"context"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// restore puts production's values into the test path's answer.
func (a *answer) restore(ctx context.Context, l *lesson) capture.Failure {
	prod, test := &a.pair.Prod, &a.pair.Test
	if !a.translator.hasAny.Load() {
		return ""
	}
	// An answer that equals production's has none of the test path's unique values. But its short ones may mean other things.
	a.readsEqual = len(a.used) > 0 || a.Ordered && a.translator.hasShort.Load()
	readsBody := a.readsEqual || len(a.matches) > 0 || !bytes.Equal(prod.Body, test.Body)
	size := 0
	if readsBody {
		size = len(test.Body)
	}
	note := func() { a.table.full = !a.work(size, func(m alloc.Meter) { a.replace(m, readsBody) }) || a.table.full }
	if failure := a.table.fill(ctx, a.translator, note); failure != "" {
		return failure
	}
	for _, e := range l.entries { // another pair may have minted the same short value since
		if strings.HasPrefix(e.Key, string(toProd)) {
			a.table.set(e.Key, decode(e.Value))
		}
	}
	if a.table.isEmpty() && len(a.used)+len(a.matches) == 0 {
		return ""
	}
	var out capture.Leg
	switch ok := a.work(size+min(size, len(prod.Body)), func(m alloc.Meter) { out = a.replace(m, readsBody) }); {
	case !ok:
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
	a.subject.kinds = s.names.of(a.name).thing.or(s.subject.kinds)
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
		if !isMinted && text != old.Text && p.isGuess() && a.isInProd(strconv.Itoa(t.leaves)+"\x00"+old.Text) {
			return old, false // "order": 2 on both paths may be a place in a list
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
	if !a.readsEqual && slices.Contains(a.pair.Prod.Header[name], line) {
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
// subject is there too, after its kind and a NUL, and a value whose kind is a guess after its number.
func (a *answer) isInProd(text string) bool {
	if a.prodLeaves == nil {
		prod, hashes := &a.pair.Prod, map[uint64]bool{}
		for _, lines := range prod.Header {
			for _, line := range lines {
				hashes[maphash.String(seed, line)] = true
			}
		}
		t := &tree{names: names{}, subject: a.subject}
		t.leaf = func(p *place, v edit.Value) (edit.Value, bool) {
			if p.isGuess() {
				hashes[maphash.String(seed, strconv.Itoa(t.leaves)+"\x00"+v.Text)] = true
			}
			for _, kind := range p.value {
				if slices.Contains(a.subject.kinds, kind) {
					hashes[maphash.String(seed, kind+"\x00"+v.Text)] = true
				}
			}
			if strings.ContainsAny(v.Text, space+"/?=:") {
				hashes[maphash.String(seed, v.Text)] = true
			}
			return edit.Value{}, false
		}
		t.edit(a.message(a.meter, prod.Header, prod.Body, true))
		a.prodLeaves = hashes
	}
	return a.prodLeaves[maphash.String(seed, text)]
}

// find is that of the table, and also knows the ids that the request named.
func (a *answer) find(kind, text string) value {
	v := a.table.find(kind, text)
	a.forgot = a.forgot || v.class == forgotten
	if v.class == mintedID && a.write { // a list of many would make a read's record much larger
		a.list(v.text, text)
	}
	if v.class != absent {
		return v
	}
	// On the test path, production's id is another thing's. Left as it is, it would seem right.
	if forward := (table{direction: toTest, client: a.client}); kind != "" && a.Ordered {
		if own := a.table.findBy(forward.keys(kind, text)[:1]); own.class == mintedID {
			return own
		}
	}
	if !a.table.fetched {
		return v
	}
	for _, id := range a.used {
		switch {
		case id.kind == kind && id.prod == text: // another client has made it
			return value{class: mintedID, text: id.test}
		case id.test == text && slices.Contains(a.subject.kinds, kind) && a.isInProd(kind+"\x00"+id.prod) && !a.isInProd(kind+"\x00"+text):
			// /orders/121/pay may answer with the order, although the path says that its id is a payment's.
			return value{class: mintedID, text: id.prod}
		}
	}
	return v
}
