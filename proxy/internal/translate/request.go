package translate

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
)

// protocolHeaders start the names of headers that hold no minted value.
var protocolHeaders = []string{
	"Accept", "Access-Control-", "Cache-Control", "Content-Encoding", "Content-Length", "Content-Security-", "Content-Type", "Date", "Etag", "Expires",
	"Forwarded", "Host", "If-Modified-Since", "Last-Modified", "Origin", "Sec-", "Server", "Set-Cookie", "Trace", "User-Agent", "Vary", "Via", "X-Forwarded-",
}

// Identify says whose the request is, and gives its body. If ToTest may have to wait, it returns about how many
// bytes that takes meanwhile, and else 0.
func (x *Translation) Identify(client, name string, write bool, body []byte) (waitSize int) {
	if client == x.ID { // each request is a client of its own
		client = ""
	}
	x.client, x.name, x.write, x.body = client, name, write, body
	x.toTest = table{direction: toTest, client: client}
	x.progress.reach(identified)
	x.translator.order.moveToIndex(x)
	if x.earlier = x.translator.order.before(x); len(x.earlier) == 0 && x.translator.shared == nil {
		return 0
	}
	const goroutine, pointer = 16 << 10, 8
	return goroutine + pointer*cap(x.earlier) + 2*len(body) // the last is for its keys
}

// ToTest waits for the legs that must come first, and returns the request as the test path is to get
// it, or else why it cannot be sent. changed says that it is not the client's.
func (x *Translation) ToTest(ctx context.Context) (r capture.Request, changed bool, failure capture.Failure) {
	r = x.Head
	r.Body = x.body
	defer func() {
		x.body, x.sentHeader = nil, r.Header
		x.toTest.memory, x.toTest.fetched = nil, true // it keeps only what the leg was sent with
	}()
	t := x.translator
	failure = x.awaitEarlier(ctx)
	x.progress.reach(waited)
	if failure != "" || !t.hasAny.Load() {
		return r, false, failure
	}
	if failure := x.toTest.fill(ctx, t, x.noteKeys); failure != "" || x.toTest.isEmpty() {
		return r, false, failure
	}
	var out capture.Request
	if !x.work(len(x.body), func(m alloc.Meter) { out = x.replaceInRequest(m) }) {
		return r, false, capture.Shed
	}
	if x.forgot {
		return r, false, capture.ForgottenID
	}
	if x.replaced {
		t.replaced.Add(1)
	}
	return out, x.replaced, ""
}

// noteKeys finds the keys of the values that the request may carry. Only the first call counts.
func (x *Translation) noteKeys() {
	if !x.hasKeys && !x.work(len(x.body), func(m alloc.Meter) { x.replaceInRequest(m) }) {
		x.toTest.full = true
	}
	x.hasKeys = true
}

func storeFailure(ctx context.Context) capture.Failure {
	if ctx.Err() != nil {
		return capture.Canceled
	}
	return capture.StoreDown
}

// replaceInRequest is one reading of the request: see table.
func (x *Translation) replaceInRequest(meter alloc.Meter) capture.Request {
	out, s := x.Head, x.newReader()
	out.Body = x.body
	s.find, s.short = x.findForTest, s.short || !x.toTest.fetched // a leg that is still under way may learn the first short value
	m := x.message(meter, x.Head.Header, x.body, false)
	if x.write {
		s.find = x.findTarget
	}
	out.URL = s.url(x.Head.URL)
	s.find = x.findForTest
	header := replaceInHeader(x.Head.Header, func(name, line string) string {
		switch name {
		case "Cookie":
			return x.replaceCookies(line, s)
		case "If-Match", "If-None-Match", "If-Range":
			return x.replaceETags(line)
		case "Authorization":
			text := line[strings.LastIndexByte(line, ' ')+1:]
			return line[:len(line)-len(text)] + s.text(text, accessTokens, nil)
		}
		return s.header(name, line)
	})
	if header != nil {
		out.Header = header
	}

	t := tree{names: s.names, subject: s.subject, key: s.key}
	t.subject.kinds = x.operandsOf(m.Body, s.names).or(s.subject.kinds)
	t.leaf = func(p *place, old edit.Value) (edit.Value, bool) {
		v, ok := s.whole(old.Text, p.value)
		if !ok {
			text := s.parts(old.Text, p.value, p.list)
			return edit.Value{Text: text}, text != old.Text
		}
		if old.Type != v.from { // the client has changed the type, so the service takes that one
			v.to = edit.Untyped
		}
		return edit.Value{Text: v.text, Type: v.to}, v.text != old.Text || v.to != edit.Untyped && v.to != old.Type
	}
	body := t.edit(m)
	if body != nil {
		out.Body, out.Header = body, maps.Clone(out.Header)
		for _, name := range [...]string{"Content-Encoding", "Content-Md5", "Content-Digest", "Digest"} {
			delete(out.Header, name)
		}
	}
	x.replaced = body != nil || header != nil || out.URL != x.Head.URL
	return out
}

// findForTest notes what the answer will need to know of the ids that it finds.
func (x *Translation) findForTest(kind, text string) value {
	v := x.toTest.find(kind, text)
	x.forgot = x.forgot || v.class == forgotten
	if v.class == mintedID {
		x.list(text, v.text)
		if kind != "" && len(x.used) < maxListed {
			x.used = append(x.used, usedID{kind, strings.Clone(text), v.text})
		}
	}
	return v
}

// findTarget is findForTest for the URL of a write. If the test path has given an unknown id to something
// else, as after a write that it missed, the write would change that.
func (x *Translation) findTarget(kind, text string) value {
	v := x.findForTest(kind, text)
	if back := (table{direction: toProd, client: x.client}); v.class == absent && kind != "" && x.toTest.findBy(back.keys(kind, text)).class == mintedID {
		x.forgot = true
	}
	return v
}

// replaceInHeader returns h with f's result for each line, or nil if none has changed. A value that cannot
// stand in a header is not put there.
func replaceInHeader(h http.Header, f func(name, line string) string) (out http.Header) {
	for name, lines := range h {
		if slices.ContainsFunc(protocolHeaders, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		for i, line := range lines {
			if replacement := f(name, line); replacement != line && httpguts.ValidHeaderFieldValue(replacement) {
				if out == nil {
					out = h.Clone()
				}
				out[name][i] = replacement
			}
		}
	}
	return out
}

// header replaces the values in one line of a header.
func (s *scanner) header(name, line string) string {
	n := s.names.of(strings.TrimPrefix(name, "X-"))
	k := n.value
	switch {
	case n.isID || name == "Location": // which may be relative
		k = s.subject.kinds
	case n.isCursor():
		k = k.or(s.subject.cursors())
	}
	return s.text(line, k, k)
}

// key replaces a key that is an id.
func (s *scanner) key(text string, k kinds) (string, bool) {
	v, ok := s.whole(text, k)
	return v.text, ok && v.text != text
}
