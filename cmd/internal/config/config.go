// Package config reads darkfork's settings from flags, environment variables and one YAML file, and
// loads the secrets that they point to.
package config

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/internal/openapi"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay"
	"github.com/darkfork/darkfork/redact"
)

// Config is the layout of the config file. Flags are bound to the same fields. A new key needs a
// restart until its Scope lists it as live, and one that names a file has the tag config:"file".
type Config struct {
	Prod    Leg `yaml:"prod"`
	Test    Leg `yaml:"test"`
	Control Leg `yaml:"control"`

	Listen        string        `yaml:"listen"`
	Admin         string        `yaml:"admin"`
	TLS           ServerTLS     `yaml:"tls"`
	HeaderTimeout time.Duration `yaml:"header_timeout"`
	IdleTimeout   time.Duration `yaml:"idle_timeout"`
	Drain         time.Duration `yaml:"drain"`
	StopTimeout   time.Duration `yaml:"stop_timeout"`

	Routes      []proxy.Route `yaml:"routes"`
	OpenAPI     string        `yaml:"openapi"`
	Proto       []string      `yaml:"proto"`
	ClientFrom  string        `yaml:"client_from"`
	ReadsOnly   *bool         `yaml:"reads_only"` // nil unless the user has set it
	Baggage     bool          `yaml:"baggage"`
	Share       string        `yaml:"share"`
	TestTimeout time.Duration `yaml:"test_timeout"`
	MaxBody     Size          `yaml:"max_body"`
	MaxLegs     int           `yaml:"max_legs"`
	MaxHeld     Size          `yaml:"max_held"`
	Breaker     Breaker       `yaml:"breaker"`

	KeepForwardedFor bool `yaml:"keep_forwarded_for"`

	MintedStore string `yaml:"minted_store"` // see MintedStoreURL
	MintedTTL   Age    `yaml:"minted_ttl"`
	MaxMinted   Size   `yaml:"max_minted"`

	LiveCanary proxy.LiveCanary `yaml:"live_canary"`

	Lake      string `yaml:"lake"`
	Retention Age    `yaml:"retention"`
	Firehose  string `yaml:"firehose"`
	Spool     string `yaml:"spool"`
	SpoolSize Size   `yaml:"spool_size"`

	Run            string `yaml:"run"`
	AdminTokenFile string `yaml:"admin_token_file" config:"file"`

	Clients         string `yaml:"clients"`
	ClientColumn    string `yaml:"client_column"`
	ClientSeparator string `yaml:"client_separator"`

	Redact Redact         `yaml:"redact"`
	Tap    Tap            `yaml:"tap"`
	Replay replay.Options `yaml:"replay"`
	Parity parity.Options `yaml:"parity"`
	Serve  Serve          `yaml:"serve"`
	Canary Canary         `yaml:"canary"`

	Operations []openapi.Operation `yaml:"-"` // see LoadOpenAPI
}

// ForksWrites reports whether the user has set reads_only to false.
func (c *Config) ForksWrites() bool { return c.ReadsOnly != nil && !*c.ReadsOnly }

// ReadsOnlyFlag registers --reads-only, which leaves ReadsOnly nil unless it is given.
func (c *Config) ReadsOnlyFlag(flags *pflag.FlagSet, usage string) {
	flags.VarPF(readsOnlyValue{c}, "reads-only", "", usage).NoOptDefVal = "true"
}

type readsOnlyValue struct{ config *Config }

func (v readsOnlyValue) Set(text string) error {
	on, err := strconv.ParseBool(text)
	v.config.ReadsOnly = &on
	return err
}

func (v readsOnlyValue) String() string { return strconv.FormatBool(!v.config.ForksWrites()) }
func (readsOnlyValue) Type() string     { return "bool" }

// Tap is the config section of darkfork tap. It repeats some top-level keys, because those describe
// the forked service and its proxy, which may run on the same machine.
type Tap struct {
	To         Leg           `yaml:"to"`
	Service    string        `yaml:"service"`
	Listen     string        `yaml:"listen"`
	Admin      string        `yaml:"admin"`
	TLS        ServerTLS     `yaml:"tls"`
	Routes     []proxy.Route `yaml:"routes"`
	ClientFrom string        `yaml:"client_from"`
	Proto      []string      `yaml:"proto"`
	Spool      string        `yaml:"spool"`

	KeepForwardedFor bool `yaml:"keep_forwarded_for"`

	Playback     string        `yaml:"playback"`
	PlaybackWait time.Duration `yaml:"playback_wait"`
	ForwardReads bool          `yaml:"forward_reads"`
}

// Breaker says when a leg's breaker opens, and for how long.
type Breaker struct {
	Failures int           `yaml:"failures"`
	Cooldown time.Duration `yaml:"cooldown"`
}

// Redact holds the redactor's options and the path of its key file.
type Redact struct {
	redact.Options `yaml:",inline"`
	KeyFile        string `yaml:"key_file" config:"file"`
}

// A Size is a number of bytes, written as 4MiB, 500KB or 1024.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return fmt.Errorf("%q is not a size: write one such as 4MiB", text)
	}
	*s = Size(n)
	return nil
}

// UnmarshalText reads a Size from the config file.
func (s *Size) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// String returns the exact value, in a form that Set accepts.
func (s *Size) String() string { return fmt.Sprint(int64(*s)) }

// Type implements pflag.Value.
func (*Size) Type() string { return "size" }
