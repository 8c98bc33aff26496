package translate

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/header"
)

// etagKeys returns where an ETag is stored. It holds for its path, and a random one also for any other that has none of its own.
func etagKeys(t *table, tag, target string) []string {
	keys := t.keys("", "ETag "+tag+" of "+pathOf(target))
	if isRandom(tag) {
		keys = append(keys, t.keys("", "ETag "+tag)...)
	}
	return keys
}

// opaqueTag returns an ETag without its quotes and its mark of weakness.
func opaqueTag(etag string) string {
	return strings.Trim(strings.TrimPrefix(strings.TrimSpace(etag), "W/"), `"`)
}

func etagsDiffer(p *capture.Pair) bool {
	prod, test := p.Prod.Header["Etag"], p.Test.Header["Etag"]
	return prod != nil && test != nil && prod[0] != test[0] && isCurrent(&p.Prod) && isCurrent(&p.Test)
}

// learnETag needs no way back: the header is compared only if the user asks for that.
func (l *lesson) learnETag(p *capture.Pair) {
	prod, test := opaqueTag(p.Prod.Header.Get("Etag")), p.Test.Header.Get("Etag")
	target := p.Request.URL
	if location := p.Prod.Header.Get("Location"); p.Prod.Status == http.StatusCreated && location != "" {
		target = header.Resolve(location, target).Path
	}
	l.put(etagKeys(&l.toTest, prod, target), value{class: token, text: bodyHash(&p.Prod) + " " + test})
	l.values++
	if bytes.Contains(p.Prod.Body, []byte(prod)) {
		l.addRandom(prod, opaqueTag(test))
	}
}

// isCurrent reports whether a leg's ETag is that of the thing that was asked for.
func isCurrent(leg *capture.Leg) bool {
	return leg.Status/100 == 2 || leg.Status == http.StatusNotModified
}

// bodyHash is kept with an ETag. It is empty if the answer has no body.
func bodyHash(leg *capture.Leg) string {
	if len(leg.Body) == 0 {
		return ""
	}
	return strconv.FormatUint(xxhash.Sum64(leg.Body), 36)
}

func (x *Translation) replaceETags(line string) string {
	t := &x.toTest
	return replaceFields(line, ", ", func(etag string, _ byte) string {
		v := t.findBy(etagKeys(t, opaqueTag(etag), x.Head.URL))
		if v.class != token {
			return etag
		}
		x.taggedBody, etag, _ = strings.Cut(v.text, " ")
		x.hasTag = true
		return etag
	})
}

// isRightlyNotModified reports whether the test path has answered 304 to its own ETag, and production has sent a
// body that is not known to have changed. Its tag may be another host's, or an older release's.
func (x *Translation) isRightlyNotModified(p *capture.Pair) bool {
	return x.hasTag && p.Test.Status == http.StatusNotModified && p.Prod.Status/100 == 2 && (x.taggedBody == "" || x.taggedBody == bodyHash(&p.Prod))
}

// refusesUnknownTag reports whether the test path alone has turned away an ETag that it never gave.
func (x *Translation) refusesUnknownTag(p *capture.Pair) bool {
	tag := opaqueTag(x.Head.Header.Get("If-Match"))
	return p.Test.Status == http.StatusPreconditionFailed && p.Prod.Status != p.Test.Status && tag != "" && tag != "*" && !x.hasTag && !x.translator.facts.has(served, tag)
}
