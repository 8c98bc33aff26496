package ownlink

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/header"
)

// Resolve returns h with the URLs of Location and Link in one spelling, and each path from the root, since
// what is hidden of a segment depends on those before it. target is the request's path and query. It never
// modifies h.
func Resolve(h http.Header, target string) http.Header {
	return mapLines(h, func(name, line string) string {
		return mapURLs(name, line, func(reference string) string { return header.Resolve(reference, target).String() })
	})
}

// Header is Text for the other leg's headers, which it never modifies. Both legs' have been resolved.
func (legs *Legs) Header(prod, h http.Header) http.Header {
	return mapLines(h, func(name, line string) string {
		lines := prod[name]
		switch {
		case len(lines) == 0 || slices.Contains(lines, line):
			return line
		case name == "Set-Cookie":
			return legs.cookie(lines, line)
		case name == "Location" || name == "Link":
			local := legs.localURLs(name, lines)
			line = mapURLs(name, line, func(reference string) string { return legs.asRelativeAs(local, reference) })
		}
		return string(legs.Text(alloc.Unmetered, []byte(strings.Join(lines, "\n")), []byte(line)))
	})
}

func (a *Address) isLocal(u header.URL) bool { return u.IsRelative() || a.has(parseHost(u.Host)) }

// localURLs returns up to maxURLs of those in production's lines that lead to production.
func (legs *Legs) localURLs(name string, lines []string) (local []header.URL) {
	const maxURLs = 64
	for _, line := range lines[:min(len(lines), maxURLs)] {
		mapURLs(name, line, func(reference string) string {
			if u := header.Resolve(reference, "/"); legs.Prod.isLocal(u) && len(local) < maxURLs {
				local = append(local, u)
			}
			return reference
		})
	}
	return local
}

// asRelativeAs makes a reference to the other leg relative or absolute, as the nearest of production's is. If
// both are absolute, it is left to Text.
func (legs *Legs) asRelativeAs(local []header.URL, reference string) string {
	u := header.Resolve(reference, "/")
	if len(local) == 0 || !legs.Other.isLocal(u) {
		return reference
	}
	path, _ := legs.Other.rebase(u.Path, &legs.Prod)
	partner := local[max(slices.IndexFunc(local, func(p header.URL) bool { return p.Path == u.Path || p.Path == path }), 0)]
	if !u.IsRelative() && (!partner.IsRelative() || legs.ignoresHost(parseHost(u.Host))) {
		return reference
	}
	if _, isBelowBase := legs.Prod.rebase(partner.Path, &legs.Other); isBelowBase && partner.Path != u.Path {
		u.Path = path
	}
	u.Scheme, u.Host = partner.Scheme, partner.Host
	return u.String()
}

// cookie gives a cookie the Domain of production's, if each is its leg's host or as far above it.
func (legs *Legs) cookie(prod []string, line string) string {
	const maxCookies = 64
	name, at := domainOf(line)
	above := legs.Other.labelsAbove(strings.ToLower(at.In(line)))
	for i := 0; i < min(len(prod), maxCookies) && above >= 0; i++ {
		if prodName, domain := domainOf(prod[i]); prodName == name && legs.Prod.labelsAbove(strings.ToLower(domain.In(prod[i]))) == above {
			return line[:at.Start] + domain.In(prod[i]) + line[at.End:]
		}
	}
	return line
}

// domainOf returns a cookie's name, and its Domain without a leading dot.
func domainOf(line string) (cookie string, domain header.Span) {
	cookie, _, _ = strings.Cut(line, "=")
	for s := range header.Split(line, header.All(line), ';') {
		if name, value := header.Parameter(line, s); s.Start > 0 && strings.EqualFold(name.In(line), "domain") {
			domain = header.Span{Start: value.End - len(strings.TrimPrefix(value.In(line), ".")), End: value.End}
		}
	}
	return cookie, domain
}

// mapLines returns h, or a copy if f changes a line.
func mapLines(h http.Header, f func(name, line string) string) http.Header {
	var out http.Header
	for name, lines := range h {
		var changed []string
		for i, line := range lines {
			mapped := f(name, line)
			if mapped == line {
				continue
			}
			if out == nil {
				out = maps.Clone(h)
			}
			if changed == nil {
				changed = slices.Clone(lines)
			}
			changed[i], out[name] = mapped, changed
		}
	}
	if out == nil {
		return h
	}
	return out
}

// mapURLs replaces each URL in a line of Location or Link.
func mapURLs(name, line string, f func(reference string) string) string {
	if name == "Location" {
		return f(line)
	}
	if name != "Link" {
		return line
	}
	var b strings.Builder
	done := 0
	for s := range header.Split(line, header.All(line), ',') {
		if target, _, ok := header.Link(line, s); ok && b.Len() < len(line)+maxGrowth {
			b.WriteString(line[done:target.Start])
			b.WriteString(f(target.In(line)))
			done = target.End
		}
	}
	return b.String() + line[done:]
}

// maxGrowth bounds what a line gains from a long request's path, but for one URL. The rest then stays as it is.
const maxGrowth = 16 << 10
