package proxy

import (
	"maps"
	"slices"

	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// about lets an orchestrator refuse legs with which any version would pass.
func (p *Proxy) about() canaryapi.ProxyInfo {
	test, others := p.shadows[0], append([]*leg{p.prod}, p.shadows[1:]...)
	a := canaryapi.ProxyInfo{V: canaryapi.Version, Test: test.baseURL(), BreakerOpen: test.breaker.State() == gobreaker.StateOpen}
	// A moved request belongs to no pair, so it has no X-Darkfork-Leg for a router to go by.
	a.TestIsOther = slices.ContainsFunc(others, func(l *leg) bool {
		return l.address() == test.address() && l.basePath == test.basePath && maps.Equal(l.headers, test.headers)
	})
	if len(others) > 1 {
		a.Control = others[1].baseURL()
	}
	return a
}

func (l *leg) baseURL() string { return l.scheme + "://" + l.host + l.basePath }
