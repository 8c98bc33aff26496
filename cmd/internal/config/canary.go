package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/canary"
	"github.com/darkfork/darkfork/proxy"
)

// Canary is the config section of darkfork canary.
type Canary struct {
	Listen  string            `yaml:"listen"`
	TLS     ServerTLS         `yaml:"tls"`
	Store   string            `yaml:"store"`
	Lease   time.Duration     `yaml:"lease"`
	Tenants map[string]Tenant `yaml:"tenants"`

	// Orchestrators are the URLs that canary run, status and abort call.
	Orchestrators []string `yaml:"orchestrators"`
}

// URLs returns Orchestrators or, if there are none, the URL of the Listen address.
func (c Canary) URLs() []string {
	if len(c.Orchestrators) > 0 {
		return c.Orchestrators
	}
	u := url.URL{Scheme: "http", Host: c.Listen}
	if strings.HasPrefix(u.Host, ":") {
		u.Host = "localhost" + u.Host
	}
	if c.TLS != (ServerTLS{}) {
		u.Scheme = "https"
	}
	return []string{u.String()}
}

// A Tenant is a canary.Tenant plus the file that holds its token.
type Tenant struct {
	canary.Tenant `yaml:",inline"`
	TokenFile     string `yaml:"token_file"`
}

// Validate extends canary.Tenant.Validate. It also rejects settings that would be ignored, or that
// only the proxies would reject.
func (t Tenant) Validate() error {
	if p := t.Parity; p.MinClients != 0 || p.History != "" || p.By != nil {
		return errors.New("a tenant's parity has no history, by or min_clients: set min_clients on the tenant itself")
	}
	for _, s := range t.Live.Successes {
		if err := (proxy.Route{Match: s.Match}).Validate(); err != nil {
			return fmt.Errorf("live.successes: %w", err)
		}
	}
	return t.Tenant.Validate()
}

// Tenants returns the tenants with their tokens loaded. A tenant's parity settings override the
// top-level ones, and its rules and headers add to them.
func (c *Config) Tenants() (map[string]canary.Tenant, error) {
	tenants := map[string]canary.Tenant{}
	for name, t := range c.Canary.Tenants {
		own, all := &t.Parity, c.Parity
		own.Threshold = cmp.Or(own.Threshold, all.Threshold)
		own.Score = cmp.Or(own.Score, all.Score)
		own.MinPassRate = cmp.Or(own.MinPassRate, all.MinPassRate)
		own.MaxMissing = cmp.Or(own.MaxMissing, all.MaxMissing)
		own.MaxFailingPairs = cmp.Or(own.MaxFailingPairs, all.MaxFailingPairs)
		own.Rules = slices.Concat(all.Rules, own.Rules)
		own.Headers = slices.Concat(all.Headers, own.Headers)
		var err error
		t.Token, err = ReadTokenFile(t.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("tenant %q: token_file: %w", name, err)
		}
		tenants[name] = t.Tenant
	}
	return tenants, nil
}
