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

// Canary is what darkfork canary has of its own.
type Canary struct {
	Listen  string            `yaml:"listen"`
	TLS     ServerTLS         `yaml:"tls"`
	Store   string            `yaml:"store"`
	Lease   time.Duration     `yaml:"lease"`
	Tenants map[string]Tenant `yaml:"tenants"`

	// Orchestrators are whom its commands call.
	Orchestrators []string `yaml:"orchestrators"`
}

// URLs are the Orchestrators, or else the one that listens on this machine.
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

// A Tenant is the orchestrator's, with where its token is.
type Tenant struct {
	canary.Tenant `yaml:",inline"`
	TokenFile     string `yaml:"token_file"`
}

// Validate also refuses what would be passed over, or refused only by the proxies.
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

// Tenants loads their tokens, and lays each one's parity over the file's.
func (c *Config) Tenants() (map[string]canary.Tenant, error) {
	tenants := map[string]canary.Tenant{}
	for name, t := range c.Canary.Tenants {
		own, all := &t.Parity, c.Parity
		own.Threshold, own.Score = cmp.Or(own.Threshold, all.Threshold), cmp.Or(own.Score, all.Score)
		own.MinPassRate, own.MaxMissing = cmp.Or(own.MinPassRate, all.MinPassRate), cmp.Or(own.MaxMissing, all.MaxMissing)
		own.MaxFailingPairs = cmp.Or(own.MaxFailingPairs, all.MaxFailingPairs)
		own.Rules, own.Headers = slices.Concat(all.Rules, own.Rules), slices.Concat(all.Headers, own.Headers)
		var err error
		if t.Token, err = TokenIn(t.TokenFile); err != nil {
			return nil, fmt.Errorf("tenant %q: token_file: %w", name, err)
		}
		tenants[name] = t.Tenant
	}
	return tenants, nil
}
