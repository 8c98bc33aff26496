package config

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/openapi"
	"github.com/darkfork/darkfork/proxy"
)

const maxOpenAPISize = 64 << 20

// LoadOpenAPI fills in Operations and Parity.Operations from the document that OpenAPI names, if any.
func (c *Config) LoadOpenAPI(ctx context.Context) error {
	if c.OpenAPI == "" {
		return nil
	}
	text, err := readFile(ctx, c.OpenAPI, maxOpenAPISize)
	if err != nil {
		return fmt.Errorf("--openapi: %w", err)
	}
	c.Operations, err = openapi.Parse(text)
	if err != nil {
		return fmt.Errorf("--openapi: %s: %w", c.OpenAPI, err)
	}
	slices.SortFunc(c.Operations, func(a, b openapi.Operation) int {
		return cmp.Or(strings.Compare(a.Paths[0], b.Paths[0]), strings.Compare(a.Method, b.Method))
	})
	c.Parity.Operations = nil
	for _, o := range c.Operations {
		c.Parity.Operations = append(c.Parity.Operations, o.String())
	}
	return nil
}

// AllRoutes returns Routes, and then a route for each of Operations. Those only name requests: a
// document has no say in what is a read, or in what is forked.
func (c *Config) AllRoutes() []proxy.Route {
	routes := slices.Clip(c.Routes)
	for _, match := range openapi.Routes(c.Operations) {
		routes = append(routes, proxy.Route{Match: match})
	}
	return routes
}
