package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy"
)

// Options configure a replay. Three things are required: the name (Run), an input
// (Clients and Steps, or From), and a fork (Proxy's legs and Recording, or Via and
// Proxy's AdminToken).
type Options struct {
	// Run is the name of the run. Using the same name again resumes it.
	Run string `yaml:"-"`

	// Clients is the location of the client list: a path or s3://bucket/key.
	// ClientColumn is the column with the ids; empty means the first. ClientSeparator
	// separates the cells; empty means that it is detected from the header line.
	Clients         string `yaml:"-"`
	ClientColumn    string `yaml:"-"`
	ClientSeparator string `yaml:"-"`
	// Steps are the requests for each client, in order.
	Steps []Step `yaml:"steps"`

	// From is the location of recorded traffic, to replay instead of a list. If the
	// recording has several hosts, Hosts names those whose requests are replayed.
	From  string   `yaml:"-"`
	Hosts []string `yaml:"hosts"`

	// Writes allows writes, which reach production too, each at most once in a run. They
	// are noted in State, which must be set. Without Writes, a step that is a write is an
	// error, and a recording's writes are skipped.
	Writes bool `yaml:"-"`

	// Headers are header templates for every request. An empty value removes the header.
	Headers map[string]string `yaml:"headers"`
	// OAuth2, if not nil, adds a bearer token to each request for which neither Headers
	// nor its Step sets or removes Authorization.
	OAuth2 *OAuth2 `yaml:"oauth2"`

	// Shard, from 1 to Shards, is this process's part of the clients. Zero means all.
	Shard  int `yaml:"-"`
	Shards int `yaml:"-"`
	// Sample, if not zero, is how many clients to replay, over all shards. The sample
	// has at least one client for each value of the column Stratify.
	Sample   int    `yaml:"sample"`
	Stratify string `yaml:"stratify"`
	// Only is the id or token of the one client to replay. Shard, Sample and State
	// then do not apply, so each Run sends that client's writes.
	Only string `yaml:"-"`

	// Concurrency is how many clients are replayed at once. Zero means 8.
	Concurrency int `yaml:"concurrency"`
	// Rate limits the requests a second to production. Zero means no limit.
	Rate float64 `yaml:"rate"`
	// Window is the hours in which a client may be started, such as "22:00-06:00", in
	// Timezone.
	Window   string `yaml:"window"`
	Timezone string `yaml:"timezone"`
	// ProdTimeout is how long production's leg may take. Zero means 30 s.
	ProdTimeout time.Duration `yaml:"prod_timeout"`
	// GiveUpAfter is how long to wait for a service that is down. Zero means 10 min.
	GiveUpAfter time.Duration `yaml:"give_up_after"`

	// State is the folder, local or in S3, in which the run's progress is saved. If it
	// is empty, a run always starts over.
	State string `yaml:"state"`

	// Proxy configures the fork. Its Recorder and ForkWrites are ignored: Run takes them
	// from Recording and Writes. Run closes Recording's Sink.
	Proxy     proxy.Options   `yaml:"-"`
	Recording capture.Options `yaml:"-"`
	// Via is the URL of a sidecar that forks and records instead of this process.
	Via string `yaml:"via"`

	// DryRun, if not nil, receives the first requests as text, and nothing is sent.
	DryRun io.Writer `yaml:"-"`
	// Progress, if not nil, is called four times a second while jobs are running.
	Progress func(Summary) `yaml:"-"`
	// Logger gets messages that name a client by its line in the input, never by its id.
	// Nil means slog.Default.
	Logger *slog.Logger `yaml:"-"`
}

const (
	maxShards      = 10_000 // the most that a manifest allows
	maxConcurrency = 1024
)

// validate fills in the defaults, and checks what can be checked without the input.
func (o *Options) validate() error {
	if o.Only != "" {
		o.Shard, o.Shards, o.Sample, o.Stratify, o.State = 0, 0, 0, "", ""
	}
	if o.Shard == 0 && o.Shards == 0 {
		o.Shard, o.Shards = 1, 1
	}
	o.Concurrency = cmp.Or(o.Concurrency, 8)
	o.ProdTimeout = cmp.Or(o.ProdTimeout, 30*time.Second)
	o.GiveUpAfter = cmp.Or(o.GiveUpAfter, 10*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Proxy.Logger, o.Recording.Logger = o.Logger, o.Logger
	o.Proxy.ForkWrites = o.Writes || o.DryRun != nil // a dry run shows the writes that it would need Writes for
	o.Recording.Run = o.Run
	o.Recording.Source = capture.Replay
	o.Recording.MaxBody = cmp.Or(o.Recording.MaxBody, payload.DefaultMaxBody)
	if o.From == "" {
		o.Proxy.ClientFrom = "" // the client comes from the list, not from the request
	}

	switch {
	case o.Run == "":
		return errors.New("run: a replay needs a name")
	case (o.Clients == "") == (o.From == ""):
		return errors.New("replay needs either --clients FILE with --request, or --from FILE")
	case o.From == "" && len(o.Steps) == 0:
		return errors.New("there is no request to send: give one, as in --request 'GET /clients/{{client}}/portfolio'")
	case o.From != "" && (len(o.Steps) > 0 || o.Stratify != ""):
		return errors.New("--from replays the file's own requests, and has no columns: leave out --request and --stratify")
	case o.Shard < 1 || o.Shard > o.Shards || o.Shards > maxShards:
		return fmt.Errorf("shard: there is no shard %d of %d: count from 1, as in 1/8, up to %d", o.Shard, o.Shards, maxShards)
	case o.Sample < 0:
		return errors.New("sample: it must be above zero, as in 1000")
	case o.Stratify != "" && o.Sample == 0:
		return errors.New("stratify: it says how to pick a sample: add --sample, as in --sample 1000")
	case o.Concurrency < 1 || o.Concurrency > maxConcurrency:
		return fmt.Errorf("concurrency: it must be from 1 to %d", maxConcurrency)
	case !(o.Rate >= 0) || math.IsInf(o.Rate, 0):
		return errors.New("rate: it must be a number of requests a second, as in 50")
	case o.ProdTimeout < 0:
		return errors.New("prod_timeout: it must be above zero, as in 30s")
	case o.GiveUpAfter < 0:
		return errors.New("give_up_after: it must be above zero, as in 10m")
	case o.DryRun != nil:
	case o.Writes && o.State == "" && o.Only == "":
		return errors.New("state: each write is noted there first, so that a restart cannot repeat it: set State to a folder that outlives this task, or to s3://bucket/prefix")
	case o.Via != "" && o.Proxy.AdminToken == "":
		return errors.New("via: the sidecar takes a replay only with its admin token: set DARKFORK_ADMIN_TOKEN")
	case o.Via == "" && (o.Recording.Sink == nil || o.Recording.Redactor == nil):
		return errors.New("a replay needs Recording's Sink and Redactor, or Via")
	}
	return nil
}
