package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/strictyaml"
)

// A Scope says which keys a command uses, and which of those can change while it runs. Every key
// that it uses and does not list as live needs a restart. The zero Scope uses all keys.
//
// A key is written with its sections, as in prod.tls.ca. In the lists, a section stands for all
// of its keys.
type Scope struct {
	unused []string // top-level keys
	only   []string // unless nil, the only top-level keys that are used
	live   []string

	// port is the section of the traffic port's TLS files, and answering is that of the leg
	// whose answers the clients get. See held.
	port, answering string
}

// The scopes of the commands that a mistake in another command's section must not stop.
var (
	ProxyScope = Scope{
		unused: []string{"tap", "replay", "parity", "serve", "canary", "clients", "client_column", "client_separator"},
		live: []string{
			"share", "routes", "reads_only", "client_from", "baggage", "keep_forwarded_for", "test", "control", "test_timeout",
			"breaker", "live_canary", "redact", "tls", "prod.tls.ca", "prod.tls.cert", "prod.tls.key",
		},
		port: "tls", answering: "prod",
	}
	TapScope = Scope{
		unused: []string{
			"replay", "parity", "serve", "canary", "clients", "client_column", "client_separator",
			"prod", "test", "control", "listen", "admin", "tls", "routes", "openapi", "proto", "client_from", "reads_only", "baggage", "keep_forwarded_for",
			"share", "test_timeout", "max_legs", "breaker", "live_canary", "spool", "run", "admin_token_file",
			"minted_store", "minted_ttl", "max_minted",
		},
		live: []string{
			"tap.routes", "tap.client_from", "tap.keep_forwarded_for", "tap.playback_wait", "tap.forward_reads",
			"redact", "tap.tls", "tap.to.tls.ca", "tap.to.tls.cert", "tap.to.tls.key",
		},
		port: "tap.tls", answering: "tap.to",
	}
	HealthScope = Scope{only: []string{"admin"}}
)

// uses reports whether the command uses key.
func (s Scope) uses(key string) bool {
	return !within(key, s.unused...) && (s.only == nil || within(key, s.only...))
}

// within reports whether key is one of sections, or is in one.
func within(key string, sections ...string) bool {
	return slices.ContainsFunc(sections, func(section string) bool { return key == section || strings.HasPrefix(key, section+".") })
}

// Changed returns the keys in use whose values differ between a and b.
func (s Scope) Changed(a, b *Config) (keys []string) {
	others := s.settings(b)
	for i, setting := range s.settings(a) {
		if !reflect.DeepEqual(setting.value.Interface(), others[i].value.Interface()) {
			keys = append(keys, setting.key)
		}
	}
	return keys
}

// Files returns the paths of the certificates and secrets in use that c names, by their keys.
func (s Scope) Files(c *Config) map[string]string {
	paths := map[string]string{}
	for _, setting := range s.settings(c) {
		if setting.isFile && setting.value.String() != "" {
			paths[setting.key] = setting.value.String()
		}
	}
	return paths
}

// Live reports whether key, or the file that it names, can change while the command runs.
func (s Scope) Live(key string) bool {
	// With another key, every client would get another token in the middle of a run.
	return within(key, s.live...) && key != "redact.key_file"
}

// Merge returns running with the values of next for the keys that can change, and the keys whose
// change needs a restart.
func (s Scope) Merge(running, next *Config) (merged *Config, restart []string) {
	merged = new(*running)
	changed, from := s.Changed(running, next), s.settings(next)
	held := s.held(running, next, changed)
	for i, setting := range s.settings(merged) {
		switch {
		case !slices.Contains(changed, setting.key):
		case s.Live(setting.key) && !within(setting.key, held...):
			setting.value.Set(from[i].value)
		default:
			restart = append(restart, setting.key)
		}
	}
	return merged, restart
}

// held returns the sections whose live keys go with a change that needs a restart.
func (s Scope) held(running, next *Config, changed []string) (sections []string) {
	if hasTLS := func(c *Config) bool { return s.Files(c)[s.port+".cert"] != "" }; hasTLS(running) != hasTLS(next) {
		sections = append(sections, s.port)
	}
	// The CA of another service would cut the clients off from the one that is still in use.
	if slices.Contains(changed, s.answering+".url") || slices.Contains(changed, s.answering+".tls.server_name") {
		sections = append(sections, s.answering)
	}
	// An edit that swaps the legs would leave both leading to production.
	if slices.Contains(changed, "prod.url") {
		sections = append(sections, "test", "control")
	}
	return sections
}

// A setting is one key of a Config, and the field that holds it. A list or a map is one setting.
type setting struct {
	key    string
	value  reflect.Value
	isFile bool
}

// settings returns the settings of c that are in use, always in the same order.
func (s Scope) settings(c *Config) []setting {
	return slices.DeleteFunc(settingsOf("", reflect.ValueOf(c).Elem()), func(setting setting) bool { return !s.uses(setting.key) })
}

func settingsOf(prefix string, section reflect.Value) (all []setting) {
	for _, field := range reflect.VisibleFields(section.Type()) {
		key := strictyaml.Key(field)
		if key == "" {
			continue
		}
		value := section.FieldByIndex(field.Index)
		if value.Kind() == reflect.Struct && len(strictyaml.Keys(field.Type)) > 0 {
			all = append(all, settingsOf(prefix+key+".", value)...)
		} else {
			all = append(all, setting{prefix + key, value, field.Tag.Get("config") == "file"})
		}
	}
	return all
}
