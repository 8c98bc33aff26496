package ownlink

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/alloc"
)

// Legs are the addresses of production and of one other leg.
type Legs struct{ Prod, Other Address }

// maxIndexed bounds the places by which production's links are known. A link to any other is
// spelled as production's first.
const maxIndexed = 2048

// A place is where a link leads. With no host, it is that path on any of production's.
type place struct {
	host host
	path string
	bare bool // the link is not in a URL
}

// An index has the links that production makes to itself.
type index struct {
	links   map[place]link
	first   *link // that is in a URL
	rebased bool  // it is below production's base path
	// namesOther says that production links to the other leg, which may then mean no more by it.
	namesOther bool
}

func (legs *Legs) index(prod []byte) index {
	x := index{links: map[place]link{}}
	for l := range legs.Prod.links(prod) {
		path, bare := l.plainPath(prod), l.slash == ""
		if x.first == nil && !bare {
			x.first = new(l)
			_, x.rebased = legs.Prod.rebase(path, &legs.Other)
		}
		for _, at := range [...]place{{l.host, path, bare}, {host{}, path, bare}} {
			// Of two hosts, it is production's private one that another leg spells otherwise.
			if old, known := x.links[at]; !known && len(x.links) < maxIndexed || known && legs.Prod.isShared(old.host) && !legs.Prod.isShared(l.host) {
				x.links[at] = l
			}
		}
	}
	for l := range legs.Other.links(prod) {
		x.namesOther = x.namesOther || !legs.Prod.has(l.host)
	}
	return x
}

// partner returns the link of production's that l stands for. rebase says that the two paths start with
// their legs' base paths.
func (x *index) partner(legs *Legs, l *link, path string) (partner link, rebase, ok bool) {
	bare := l.slash == ""
	rebased, isBelowBase := legs.Other.rebase(path, &legs.Prod)
	for i, at := range [...]place{{l.host, path, bare}, {host{}, path, bare}, {l.host, rebased, bare}, {host{}, rebased, bare}} {
		if p, ok := x.links[at]; ok {
			return p, i > 1, true
		}
	}
	if bare || x.first == nil || x.namesOther {
		return partner, false, false
	}
	return *x.first, isBelowBase && x.rebased, true
}

// ignoresHost reports whether the other leg names its private address h, although it got a public Host.
// Clients could not follow such a link.
func (legs *Legs) ignoresHost(h host) bool {
	return legs.Prod.isPublic && legs.Other.isTold && !legs.Other.isShared(h)
}

// mayDiffer is false for most texts: the legs are reached alike, and name only the host that the client did.
func (legs *Legs) mayDiffer(prod, text []byte) bool {
	names := func(a *Address, text []byte) bool {
		return slices.ContainsFunc(a.hosts[a.shared:], func(h host) bool { return bytes.Contains(text, []byte(h.name)) })
	}
	return legs.Prod.scheme != legs.Other.scheme || legs.Prod.base != legs.Other.base ||
		names(&legs.Other, text) || names(&legs.Prod, prod)
}

// Text returns the other leg's text with each link to itself spelled as in prod, the same part of
// production's answer. It keeps the link's escapes. It returns text itself if nothing changes, and else new
// bytes, which it tells m of.
func (legs *Legs) Text(m alloc.Meter, prod, text []byte) []byte {
	if !legs.mayDiffer(prod, text) {
		return text
	}
	var x index
	var out, spelling []byte
	done := 0
	for l := range legs.Other.links(text) {
		if x.links == nil {
			x = legs.index(prod)
		}
		partner, rebase, ok := x.partner(legs, &l, l.plainPath(text))
		// Both legs were told of the client's hosts, so the choice between those is the service's.
		if !ok || l.start < done || legs.Prod.isShared(partner.host) && l.host != partner.host && (legs.Other.isShared(l.host) || legs.ignoresHost(l.host)) {
			continue
		}
		end := l.path
		spelling = legs.appendOrigin(spelling[:0], text, &l, &partner)
		if base := strings.ReplaceAll(legs.Other.base, "/", l.slash); rebase && bytes.HasPrefix(text[end:], []byte(base)) {
			spelling, end = append(spelling, strings.ReplaceAll(legs.Prod.base, "/", l.slash)...), end+len(base)
		}
		if len(out) > len(prod)+len(text) { // it can no longer equal production's
			break
		}
		if !bytes.Equal(spelling, text[l.start:end]) {
			out = alloc.Grow(m, out, len(text)-done+len(spelling))
			out, done = append(alloc.Append(out, text[done:l.start]), spelling...), end
		}
	}
	if out == nil {
		return text
	}
	return alloc.Append(alloc.Grow(m, out, len(text)-done), text[done:])
}

// appendOrigin appends l's scheme and host, as partner has them. The scheme changes only if each is the one
// that its leg is reached by. Otherwise one service ignores X-Forwarded-Proto, say, which its clients would notice.
func (legs *Legs) appendOrigin(dst, text []byte, l, partner *link) []byte {
	scheme := l.scheme
	if scheme == legs.Other.scheme && partner.scheme == legs.Prod.scheme {
		scheme = partner.scheme
	}
	dst = append(append(append(dst, scheme...), text[l.start+len(l.scheme):l.name]...), partner.host.name...)
	if partner.port != "" {
		dst = append(append(dst, cmp.Or(l.colon, partner.colon)...), partner.port...)
	}
	return dst
}
