package proxy

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/internal/canaryapi"
)

// adminHandler stays ready whatever the test path and the disk do, since
// production ranks first.
func (p *Proxy) adminHandler(o ServeOptions) http.Handler {
	e := echo.New()
	reads := []string{http.MethodGet, http.MethodHead}
	e.Match(reads, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.Match(reads, "/readyz", func(c echo.Context) error {
		if p.draining.Load() {
			return c.String(http.StatusServiceUnavailable, "stopping\n")
		}
		return c.String(http.StatusOK, "ready\n")
	})
	if o.Metrics != nil {
		e.GET("/metrics", echo.WrapHandler(o.Metrics))
	}
	if p.calls != nil {
		return e
	}
	e.GET(canaryapi.InfoPath, func(c echo.Context) error { return c.JSON(http.StatusOK, p.info()) })
	if o.Scorer != nil {
		e.Any(canaryapi.Path(canaryapi.Dark, ":id"), echo.WrapHandler(o.Scorer))
	}
	e.Any(canaryapi.Path(canaryapi.Live, ":id"), echo.WrapHandler(p.splits))
	return e
}

// info lets an orchestrator refuse legs with which any version would pass.
func (p *Proxy) info() canaryapi.ProxyInfo {
	f := p.config.Load().fork
	info := canaryapi.ProxyInfo{V: canaryapi.Version, Test: f.Test.BaseURL(), BreakerOpen: f.Test.Breaker() == gobreaker.StateOpen}
	// A moved request belongs to no pair, so it has no X-Darkfork-Leg for a router to go by.
	info.TestIsOther = f.Test.SameAs(f.Prod) || f.Test.IsProd(false)
	if f.Control != nil {
		info.Control = f.Control.BaseURL()
		info.TestIsOther = info.TestIsOther || f.Test.SameAs(f.Control.Upstream)
	}
	return info
}
