package proxy

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/split"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// Options configure a Proxy. Prod, Test and Recorder are required.
type Options struct {
	// Prod answers the client. Test gets a copy of each request. Control, if it
	// has a URL, is a second instance of production's code, and gets reads only.
	Prod, Test, Control Upstream

	// Recorder receives the pairs, and its MaxBody bounds each body that is held.
	// The caller closes it, after the Proxy.
	Recorder *capture.Recorder

	// Routes name, exempt and redirect requests. The first that matches applies.
	Routes []Route
	// ClientFrom says where a request carries its client's id: header:NAME,
	// query:NAME, cookie:NAME, body:PATH, jwt:CLAIM, route or request. Empty means
	// header:X-Client-Id.
	ClientFrom string
	// ForkWrites sends writes to the test path too, which must then share no data with
	// production. Without it, only reads are forked: GET, HEAD, OPTIONS, GraphQL queries and the
	// routes marked Read.
	ForkWrites bool
	// Share is the share of clients that is forked, as "5%" or "0.05": the same
	// ones in every process. Empty means all.
	Share string

	// Proto names .proto files, folders of them, or descriptor sets. They give the fields of
	// protobuf bodies their names. For a service that they lack, production's reflection is asked.
	Proto []string

	// Baggage also names each forked leg in its W3C baggage, as darkfork.pair and
	// darkfork.leg, and drops a client's own darkfork.* members.
	Baggage bool
	// KeepForwardedFor passes X-Forwarded-For on unchanged. By default the peer's address
	// is appended, which behind a load balancer is one hop more than the service expects.
	KeepForwardedFor bool

	// TestTimeout is how long the test and control legs may outlast production's. They end six
	// times this after their start at the latest. Zero means 10 s.
	TestTimeout time.Duration
	// MaxLegs bounds the test and control legs in flight. Past it, legs are shed. Zero means 1,024.
	MaxLegs int
	// MaxHeld, unless zero, replaces that of the Recorder: the memory budget that the two share.
	MaxHeld int64
	// BreakerFailures in a row that say a leg's service is down stop its legs for
	// BreakerCooldown. Zero means 10 and 5 s.
	BreakerFailures int
	BreakerCooldown time.Duration

	// MintedStore is the URL of a Redis or Valkey server in which several proxies share the values
	// that each path makes up for itself, such as sessions and ids. They are encrypted under the
	// Recorder's redaction key, which the proxies must share too. Empty keeps them in memory.
	MintedStore string
	// MintedTTL is how long such a value is kept after its last use. Zero means 7 days.
	MintedTTL time.Duration
	// MaxMinted bounds the bytes of those that are kept in memory. Zero means 32 MiB, or a sixth of the
	// memory budget if that is less.
	MaxMinted int64

	// AdminToken lets a request that sends it as X-Darkfork-Token name its own
	// pair, client and run, and an orchestrator run experiments. Empty means that
	// nobody may.
	AdminToken string
	LiveCanary LiveCanary

	// Playback, unless nil, makes a tap keep production's answers for the test path. Only NewTap takes it.
	Playback *Playback

	// Logger is given nothing of a request or an answer but its redacted route. Nil means slog.Default.
	Logger *slog.Logger
	// Meter, unless nil, observes the Proxy and its Recorder.
	Meter metric.Meter
	// Tracer, unless nil, gets a span for each request and each leg, and a leg's
	// traceparent names its span. With nil, trace headers pass like any other.
	Tracer trace.Tracer
}

// An Upstream is the service at the end of a leg: its URL, and optionally Headers, TLS,
// HTTP1Only, IdleTimeout and MaxAge.
type Upstream = upstream.Options

// A Route says how to treat the requests that fit its Match, such as "GET /clients/{client}".
// Its other fields are TestURL, Read, GraphQL, NameBy and Fork.
type Route = route.Route

// LiveCanary lets an orchestrator that has the AdminToken give a few clients the answers of
// Test, as the canary, and as many those of Control, as the baseline. It is off unless Moves is
// set. It needs Control and Serve with an Admin listener, and rules out ForkWrites.
type LiveCanary = split.Options

func (o *Options) validate() error {
	if o.TestTimeout < 0 || o.MaxLegs < 0 || o.MaxHeld < 0 || o.BreakerFailures < 0 || o.BreakerCooldown < 0 {
		return errors.New("test_timeout, max_legs, max_held and the breaker's settings cannot be negative")
	}
	if o.MintedTTL < 0 || o.MaxMinted < 0 {
		return errors.New("minted_ttl and max_minted cannot be negative")
	}
	o.TestTimeout = cmp.Or(o.TestTimeout, 10*time.Second)
	o.MintedTTL = cmp.Or(o.MintedTTL, 7*24*time.Hour)
	return nil
}
