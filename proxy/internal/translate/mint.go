package translate

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/payload"
)

// maxMints bounds what is learned from one answer.
const maxMints = 4096

// A mint is a value that one answer has made up.
type mint struct {
	// slot says why it counts as minted. The values of one slot in the two answers belong together, in order.
	slot string
	edit.Value
	kinds kinds
	class class // mintedID or token

	leaf   int    // its number among the body's leaves, or -1
	header string // the header that it is all of, if any
}

// locationSlot is that of the id in a Location's path.
const locationSlot = "Location"

// The slots of the id of a 201, the best first. An answer's ids are those of the best slot that it has.
const (
	idSlot        = "id"
	namedIDSlot   = "named id"   // orderId, at /orders
	wrappedIDSlot = "wrapped id" // {"user": {"id": 7}}, at a route such as /signup that is no collection
)

var (
	antiForgeryField = regexp.MustCompile(`(?i)[cx]srf(?:.*(?:token|key))?_?$|^_token$|authenticity.?token|verification.?token|anti.?forgery|^form.?(?:token|key)$|^_wpnonce$`)
	loginPath        = regexp.MustCompile(`(?i)log.?[io]n|sign.?[io]n|auth(?:$|[^o]|ori[sz])|\bsso\b|session|token`)
	tokenName        = regexp.MustCompile(`s[sh](?:_t|T)oken`)
	selfWords        = payload.WordSet("self href url uri link location")
)

func isHTML(h http.Header) bool { return strings.Contains(h.Get("Content-Type"), "html") }

func (n *name) isToken() bool {
	return len(n.words) == 2 && n.words[1] == "token" && (n.words[0] == "access" || n.words[0] == "refresh")
}

func (n *name) isAntiForgery() bool { return antiForgeryField.MatchString(n.text) }

// mayMint reports whether an answer with this head may have a value that the client's next request needs.
func (x *Translation) mayMint(status int, h http.Header) bool {
	return status == http.StatusCreated || len(x.Rules) > 0 || x.Head.Method != http.MethodGet || h["Set-Cookie"] != nil || isHTML(h) || isTokenPath(x.Head.URL)
}

// isTokenPath is a quick guess at whether a GET asks for a token.
func isTokenPath(target string) bool {
	return strings.Contains(target, "oken") || strings.Contains(target, "auth") || strings.Contains(target, "login") || strings.Contains(target, "session")
}

// mentionsToken is a quick test that a body fails if it has no token and no anti-forgery field.
func mentionsToken(data []byte, h http.Header) bool {
	if !isHTML(h) {
		// The first search starts with a rare letter, which makes it fast.
		return bytes.Contains(data, []byte("ken")) && tokenName.Match(data)
	}
	marks := []string{"ken", "KEN", "srf", "SRF", "orgery", "form_key", "_wpnonce"}
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(data, []byte(mark)) })
}

// mintsOf returns what an answer has minted, but for its cookies and its ETag. m is its body. created says
// that it has made something.
func (x *Translation) mintsOf(leg *capture.Leg, m edit.Message, created bool) []mint {
	r := x.newReader()
	var mints []mint
	if created || slices.ContainsFunc(x.Rules, func(r Rule) bool { return r.header == "Location" }) {
		mints = locationMints(leg.Header.Get("Location"), x.Head.URL, r.names)
	}
	for _, rule := range x.Rules {
		if rule.header == "Link" {
			mints = append(mints, cursorMints("Link", strings.Join(leg.Header["Link"], ","), r)...)
		} else if text := leg.Header.Get(rule.header); rule.header != "Location" && isMintable(text) {
			n := r.names.of(strings.TrimPrefix(rule.header, "X-"))
			mints = append(mints, mint{slot: rule.header, Value: edit.Value{Text: text}, kinds: declaredKinds(n, n.value, r.subject), class: mintedID, leaf: -1, header: rule.header})
		}
	}
	if !created && len(x.Rules) == 0 && !mentionsToken(m.Body, m.Header) && m.Call.Service == "" {
		return mints
	}

	t := &tree{names: r.names, subject: r.subject, rules: x.Rules}
	var links []string
	t.leaf = func(p *place, v edit.Value) (edit.Value, bool) {
		found := mint{kinds: p.value.first(), class: mintedID, leaf: t.leaves}
		switch rule := t.ruleAt(p); {
		case rule >= 0:
			found.slot, found.kinds = strconv.Itoa(rule), declaredKinds(p.name, p.value, r.subject)
			if len(mints) < maxMints {
				mints = append(mints, cursorMints(found.slot, v.Text, r)...)
			}
		case p.isField && p.name.isAntiForgery(), !t.isHTML && !p.inArray && p.name.isToken():
			found.slot, found.class = strings.Join(p.name.words, " "), token
		case created && !t.isHTML:
			found.slot = t.idSlotAt(p)
			if p.depth <= 2 && len(p.name.words) == 1 && selfWords[p.name.words[0]] && len(links) < 8 {
				links = append(links, strings.Clone(v.Text))
			}
		}
		if found.slot != "" && isMintable(v.Text) && len(mints) < maxMints {
			found.Value = edit.Value{Text: strings.Clone(v.Text), Type: v.Type}
			mints = append(mints, found)
		}
		return edit.Value{}, false
	}
	t.edit(m)
	return withBestIDs(mints, links, r.names)
}

func isMintable(text string) bool {
	return text != "" && len(text) <= maxValue && !leaf.IsNoValue(text)
}

// idSlotAt returns the slot of a value in a 201, or "" if it is not the id of what was made.
func (t *tree) idSlotAt(p *place) string {
	switch n := p.name; {
	case !n.hasID || n.words[len(n.words)-1] != "id":
	case n.isID && p.depth == 0:
		return idSlot
	case !n.isID && p.depth == 1 && len(n.thing) > 0 && t.isSubject(n):
		return namedIDSlot
	case p.depth == 1 && !p.inArray && !t.subject.isCollection:
		return wrappedIDSlot
	}
	return ""
}

// withBestIDs keeps the ids of the best slot, and adds the kinds that the answer's links to them show.
func withBestIDs(mints []mint, links []string, names names) []mint {
	counts := map[string]int{}
	for _, m := range mints {
		counts[m.slot]++
	}
	var best string
	switch {
	case counts[idSlot] > 0:
		best = idSlot
	case counts[namedIDSlot] > 0:
		best = namedIDSlot
	case counts[wrappedIDSlot] == 1:
		best = wrappedIDSlot
	}
	mints = slices.DeleteFunc(mints, func(m mint) bool { return m.slot != best && (m.slot == namedIDSlot || m.slot == wrappedIDSlot) })
	for i := range mints {
		m := &mints[i]
		if m.slot != best {
			continue
		}
		m.slot = idSlot
		if i := slices.IndexFunc(links, func(link string) bool { return strings.HasSuffix(strings.TrimSuffix(link, "/"), "/"+m.Text) }); i >= 0 && len(links) == 1 {
			m.kinds = m.kinds.or(subjectOf(links[i], names).kinds.first())
		}
	}
	return mints
}

// declaredKinds returns the kinds of a value that a rule names, given those of its place.
func declaredKinds(n *name, own kinds, about subject) kinds {
	k := own.first()
	switch referent, isRef := n.referent(); {
	case n.isCursor():
		return k.or(about.cursors())
	case isRef && referent == nil, len(k) == 0:
		return k.or(about.kinds.first())
	default:
		return k.or(referent)
	}
}

var queryField = regexp.MustCompile(`[?&]([^=&#\s<>]+)=([^&#\s<>]+)`)

// cursorMints returns the cursors in the queries of a minted text, such as the link to a list's next page.
func cursorMints(slot, text string, r *scanner) (mints []mint) {
	for _, field := range queryField.FindAllStringSubmatch(text, 16) {
		n, value := r.names.of(field[1]), unescape(field[2], body.QueryPart)
		if (n.isCursor() || isRandom(value)) && isMintable(value) {
			mints = append(mints, mint{slot: slot + "?" + field[1], Value: edit.Value{Text: strings.Clone(value)}, kinds: r.subject.cursors(), class: mintedID, leaf: -1})
		}
	}
	return mints
}

// locationMints returns the last id in a Location's path that is not in the request's, and the ids in its query.
func locationMints(location, request string, names names) (mints []mint) {
	if location == "" {
		return nil
	}
	add := func(slot, text string, k kinds) {
		if isMintable(text) {
			mints = append(mints, mint{slot: slot, Value: edit.Value{Text: text}, kinds: k.first(), class: mintedID, leaf: -1})
		}
	}
	u := header.Resolve(location, request)
	asked := strings.TrimSuffix(pathOf(request), "/") + "/"
	var about subject
	path := ""
	for segment := range strings.SplitSeq(u.Path, "/") {
		isMember := path == asked && about.isCollection
		path += segment + "/"
		if segment != "" && (isMember || about.isID(segment)) && !strings.HasPrefix(asked, path) {
			mints = nil
			add(locationSlot, unescape(withoutExtension(segment), body.PathPart), about.kinds)
		}
		about = about.after(segment, names)
	}
	query, _, _ := strings.Cut(strings.TrimPrefix(u.Rest, "?"), "#")
	for field := range strings.SplitSeq(query, "&") {
		key, raw, _ := strings.Cut(field, "=")
		switch n, text := names.of(key), unescape(raw, body.QueryPart); {
		case strings.Contains(request, field):
		case n.isID:
			add("Location?"+key, text, about.kinds)
		case n.hasID && len(mints) == 0 || isRandom(text):
			add("Location?"+key, text, n.value)
		}
	}
	return mints
}
