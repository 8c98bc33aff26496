package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/internal/strictyaml"
)

func decoded(t *testing.T, text string) *Config {
	t.Helper()
	var c Config
	if err := strictyaml.Decode("the test", []byte(text), &c); err != nil {
		t.Fatal(err)
	}
	return &c
}

func TestWhichChangesNeedARestart(t *testing.T) {
	const tls = "tls: {cert: a, key: a}"
	for _, c := range []struct {
		scope                        Scope
		running, next, live, restart string
	}{
		{ProxyScope, "share: 5%", "reads_only: false\ntest: {url: b, max_age: 1s}\nbreaker: {failures: 2}", "test.url test.max_age reads_only share breaker.failures", ""},
		{ProxyScope, "prod: a", "prod: {url: b, headers: {A: b}}\nshare: 0%\nlisten: b\nmax_legs: 5", "share", "prod.url prod.headers listen max_legs"},
		{ProxyScope, "", "redact: {strict: true, key_file: b}\nadmin_token_file: b", "redact.strict", "admin_token_file redact.key_file"},
		{ProxyScope, "prod: a", "prod: {url: a, tls: {ca: b}}", "prod.tls.ca", ""},
		{ProxyScope, "prod: a", "prod: {url: b, tls: {ca: b}}", "", "prod.url prod.tls.ca"}, // b's CA would not verify a
		{ProxyScope, "prod: a\ntest: b", "prod: b\ntest: a\nshare: 0%", "share", "prod.url test.url"},
		{ProxyScope, tls, "tls: {cert: b, key: a, client_ca: b}", "tls.cert tls.client_ca", ""},
		{ProxyScope, tls, "", "", "tls.cert tls.key"},
		{ProxyScope, "", tls, "", "tls.cert tls.key"},
		{ProxyScope, "", "parity: {threshold: 1%}\ntap: {to: b}\nclients: b", "", ""},
		{TapScope, "", "tap: {to: b, client_from: route, " + tls + "}\nshare: 0%\nlake: b", "tap.client_from", "lake tap.to.url tap.tls.cert tap.tls.key"},
	} {
		running := decoded(t, c.running)
		merged, restart := c.scope.Merge(running, decoded(t, c.next))
		if live := c.scope.Changed(running, merged); strings.Join(live, " ") != c.live || strings.Join(restart, " ") != c.restart {
			t.Errorf("from %q to %q: %q changed and %q need a restart, want %q and %q", c.running, c.next, live, restart, c.live, c.restart)
		}
	}
}

// A key that is added to Config is held to this without a word here.
func TestEveryKeyInUseIsAppliedOrNamed(t *testing.T) {
	for _, scope := range []Scope{ProxyScope, TapScope} {
		for i, s := range scope.settings(new(Config)) {
			var running, next Config
			switch v := scope.settings(&next)[i].value; v.Kind() {
			case reflect.String:
				v.SetString("a")
			case reflect.Bool:
				v.SetBool(true)
			case reflect.Pointer:
				v.Set(reflect.New(v.Type().Elem()))
			case reflect.Slice:
				v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			case reflect.Map:
				v.Set(reflect.MakeMap(v.Type()))
			default:
				v.Set(reflect.ValueOf(1).Convert(v.Type()))
			}
			merged, restart := scope.Merge(&running, &next)
			if got := append(scope.Changed(&running, merged), restart...); !slices.Equal(got, []string{s.key}) {
				t.Errorf("a change of %s shows as %q", s.key, got)
			}
		}
		all := Scope{}.settings(new(Config))
		for _, listed := range slices.Concat(scope.unused, scope.live, []string{scope.port, scope.answering}) {
			if !slices.ContainsFunc(all, func(s setting) bool { return within(s.key, listed) }) {
				t.Errorf("%s is listed, but is no key", listed)
			}
		}
	}
}

func TestAMistakeMattersOnlyToTheCommandsThatUseItsKey(t *testing.T) {
	for _, c := range []struct {
		scope              Scope
		text, ignored, err string
	}{
		{ProxyScope, "parity: {treshold: 1%}\ntap: [a]", `[f: line 2: unknown key "treshold": did you mean threshold? f: line 3: tap takes keys`, "<nil>"},
		{ProxyScope, "replay: {concurrency: many}", "[f: line 2: concurrency", "<nil>"},
		{ProxyScope, "tap: {to: &leg {url: a}}\ntest: *leg", "[]", "<nil>"},
		{ProxyScope, "tap: {to: &leg {uri: a}}\ntest: *leg", "[]", `f: line 2: unknown key "uri"`},
		{ProxyScope, "shares: 0%", "[]", `f: line 2: unknown key "shares": did you mean share?`},
		{TapScope, "routes: [{match: a}]", "[f: line 2: route", "<nil>"},
		{TapScope, "tap: {routes: [{match: a}]}", "[]", "f: line 2: route"},
		{HealthScope, "max_body: lots", "[f: line 2: max_body", "<nil>"},
		{Scope{}, "tap: [a]", "[]", "f: line 2: tap takes keys"},
	} {
		var got Config
		ignored, err := got.Apply(File{"f", []byte("admin: here\n" + c.text)}, new(pflag.FlagSet), c.scope)
		if !strings.HasPrefix(fmt.Sprint(ignored), c.ignored) || !strings.HasPrefix(fmt.Sprint(err), c.err) {
			t.Errorf("%q: ignored %v and failed with %v, want %s and %s", c.text, ignored, err, c.ignored, c.err)
		}
		if err == nil && c.scope.uses("admin") && got.Admin != "here" {
			t.Errorf("%q: the rest of the file is lost", c.text)
		}
	}
}
