// Package ownlink respells the links that a leg makes to itself as production spells its own, so that
// the two get the same token. It changes nothing of production's.
package ownlink

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An Address is all that a service may call itself.
type Address struct {
	scheme string
	base   string // the path before each request's
	hosts  []host
	shared int // how many of the first hosts are those that the client asked for
	// isPublic says that the client asked for another host than the service's own, and not on loopback.
	// isTold says that the service got that Host.
	isPublic, isTold bool
}

// A host has a name in lower case. Its port is empty for 80 and 443.
type host struct{ name, port string }

// NewAddress returns the Address of the service at serviceURL. given is the Host that it got in place of
// the client's, if any, and asked are the hosts that the client asked for.
func NewAddress(serviceURL, given string, asked ...string) Address {
	var a Address
	for _, text := range asked {
		a.add(text)
	}
	a.shared = len(a.hosts)
	a.add(given)
	u, err := url.Parse(serviceURL)
	if err != nil {
		return a
	}
	a.scheme, a.base = u.Scheme, strings.TrimRight(u.EscapedPath(), "/")
	a.isPublic = a.shared > 0 && a.hosts[0] != parseHost(u.Host) && !slices.Contains(loopback, a.hosts[0].name)
	a.isTold = given == ""
	a.add(u.Host)
	if own := parseHost(u.Host); own.port != "" && slices.Contains(loopback, own.name) {
		for _, name := range loopback {
			a.add(name + ":" + own.port)
		}
	}
	return a
}

// loopback are the names that a service on this machine may have for itself.
var loopback = []string{"127.0.0.1", "localhost", "[::1]", "0.0.0.0"}

// add refuses what is no host, since a client may send anything.
func (a *Address) add(text string) {
	const maxNameLen = 253
	h := parseHost(text)
	valid := !strings.ContainsFunc(h.name, func(r rune) bool { return r > '~' || !isNameByte(byte(r)) && r != '.' })
	if inner, ok := strings.CutPrefix(h.name, "["); ok {
		ip, err := netip.ParseAddr(strings.TrimSuffix(inner, "]"))
		valid = err == nil && ip.Zone() == ""
	}
	if valid && h.name != "" && len(h.name) <= maxNameLen && len(h.port) <= len("65535") && strings.Trim(h.port, "0123456789") == "" && !a.has(h) {
		a.hosts = append(a.hosts, h)
	}
}

func (a *Address) has(h host) bool { return slices.Contains(a.hosts, h) }

func (a *Address) isShared(h host) bool { return slices.Contains(a.hosts[:a.shared], h) }

func parseHost(text string) host {
	text = strings.ToLower(strings.TrimSpace(text))
	if i := strings.LastIndexByte(text, ':'); i > strings.LastIndexByte(text, ']') {
		return host{text[:i], plainPort(text[i+1:])}
	}
	return host{name: text}
}

func plainPort(port string) string {
	if port == "80" || port == "443" {
		return ""
	}
	return port
}

// rebase returns a path of a's as it is below other's base path. ok is false if it is not below a's.
func (a *Address) rebase(path string, other *Address) (rebased string, ok bool) {
	rest, ok := strings.CutPrefix(path, a.base)
	if !ok || a.base == other.base || rest != "" && rest[0] != '/' {
		return path, false
	}
	return other.base + rest, true
}

// labelsAbove returns how many labels of one of a's hosts stand before domain, or -1 if it covers none.
func (a *Address) labelsAbove(domain string) int {
	for _, h := range a.hosts {
		if before, ok := strings.CutSuffix("."+h.name, "."+domain); ok {
			return strings.Count(before, ".")
		}
	}
	return -1
}
