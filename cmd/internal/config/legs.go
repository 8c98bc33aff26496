package config

import (
	"cmp"
	"crypto/rand"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/redact"
)

// LegURL returns the URL of the leg called name, for a command that has no flag for it.
func LegURL(name string, leg Leg) string { return cmp.Or(os.Getenv(variableName(name)), leg.URL) }

var (
	tokenDigits  = regexp.MustCompile(`:[0-9a-f]{16}\]`)
	escapedToken = regexp.MustCompile(`%5B([a-z]+)(?::|%3A)([0-9a-f]{16})%5D`)
)

// ReportedLegs returns where the config sends each leg, as a record would have it: with no credentials. It
// needs no key, so the digits of what it hides are zeros.
func (c *Config) ReportedLegs() parity.Legs {
	redactor, _ := redact.New(redact.Options{Key: []byte(rand.Text())}) // the key is long enough
	hide := func(s redact.Sent) string {
		x := redact.Exchange{Sent: []redact.Sent{s}}
		redactor.Redact(&x)
		return tokenDigits.ReplaceAllLiteralString(x.Sent[0].Address+x.Sent[0].URL, ":0000000000000000]")
	}
	address := func(name string, leg Leg) string { return hide(redact.Sent{Address: LegURL(name, leg)}) }
	legs := parity.Legs{Prod: address("prod", c.Prod), Test: address("test", c.Test), Control: address("control", c.Control)}
	if !slices.ContainsFunc(c.Routes, func(r proxy.Route) bool { return r.TestURL != "" }) {
		return legs
	}

	routes := slices.Clone(c.Routes)
	for i, r := range routes {
		if path, query, ok := strings.Cut(r.TestURL, "?"); ok {
			fields := strings.Split(query, "&")
			for j, field := range fields {
				if !strings.Contains(field, "{") {
					fields[j] = strings.TrimPrefix(hide(redact.Sent{Message: redact.Message{URL: "/?" + field}}), "/?")
				}
			}
			routes[i].TestURL = path + "?" + strings.Join(fields, "&")
		}
	}
	if testTarget, err := proxy.TestTargets(routes); err == nil { // no proxy has run with routes that are wrong
		legs.TestTarget = func(method, target, client string) string {
			if client == capture.Unidentified {
				client = ""
			}
			return escapedToken.ReplaceAllString(testTarget(method, target, client), "[$1:$2]")
		}
	}
	return legs
}
