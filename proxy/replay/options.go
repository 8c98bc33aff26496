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

// Options configure a replay. It needs Run; Clients and Steps, or From; and Proxy's
// legs and Recording, or Via and Proxy's AdminToken.
type Options struct {
	// Run names the run. The same name goes on with it.
	Run string `yaml:"-"`

	// Clients is the location of the client list: a path or s3://bucket/key.
	// ClientColumn holds its ids, and ClientSeparator parts its cells. Empty means
	// the first column, and the separator that the header has.
	Clients         string `yaml:"-"`
	ClientColumn    string `yaml:"-"`
	ClientSeparator string `yaml:"-"`
	// Steps are the requests for each client, in order.
	Steps []Step `yaml:"steps"`

	// From is the location of recorded traffic, to replay in place of a list. Of a
	// recording with several hosts, only the requests to Hosts are replayed. Only
	// reads are, unless Writes is set.
	From   string   `yaml:"-"`
	Hosts  []string `yaml:"hosts"`
	Writes bool     `yaml:"-"`

	// Headers are templates that go with every request. An empty one is removed.
	Headers map[string]string `yaml:"headers"`
	// OAuth2, unless nil, gives a token to each request that Headers or its Step
	// give no Authorization.
	OAuth2 *OAuth2 `yaml:"oauth2"`

	// Shard, from 1 to Shards, is this process's part of the clients. Zero means all.
	Shard  int `yaml:"-"`
	Shards int `yaml:"-"`
	// Sample, unless zero, is how many clients all shards together replay. They
	// include one with each value of the column Stratify.
	Sample   int    `yaml:"sample"`
	Stratify string `yaml:"stratify"`
	// Only is the id or token of the one client to replay. Shard, Sample and State
	// then do not apply.
	Only string `yaml:"-"`

	// Concurrency is how many clients are under way at once. Zero means 8.
	Concurrency int `yaml:"concurrency"`
	// Rate is the most requests a second that production gets. Zero means any number.
	Rate float64 `yaml:"rate"`
	// Window is the hours in which clients are begun, as "22:00-06:00", in Timezone.
	Window   string `yaml:"window"`
	Timezone string `yaml:"timezone"`
	// ProdTimeout is how long production's leg may take. Zero means 30 s.
	ProdTimeout time.Duration `yaml:"prod_timeout"`
	// GiveUpAfter is how long a service that is down is waited for. Zero means 10 min.
	GiveUpAfter time.Duration `yaml:"give_up_after"`

	// State is the folder, local or in S3, that keeps how far the run has come.
	// Without one, a run always starts over.
	State string `yaml:"state"`

	// Proxy configures the fork, but for its Recorder, which Run makes from
	// Recording. Run closes Recording's Sink.
	Proxy     proxy.Options   `yaml:"-"`
	Recording capture.Options `yaml:"-"`
	// Via is the URL of a sidecar that forks and records in this process's place.
	Via string `yaml:"via"`

	// DryRun, unless nil, gets the first requests as text, and nothing is sent.
	DryRun io.Writer `yaml:"-"`
	// Progress, unless nil, is called four times a second while the run works.
	Progress func(Summary) `yaml:"-"`
	// Logger hears of clients by line, never by id. Nil means slog.Default.
	Logger *slog.Logger `yaml:"-"`
}

const (
	maxShards      = 10_000 // as in a manifest
	maxConcurrency = 1024
)

// complete checks the options that stand alone, and fills in the defaults.
func (o *Options) complete() error {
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
	o.Recording.Run, o.Recording.Source = o.Run, capture.Replay
	o.Recording.MaxBody = cmp.Or(o.Recording.MaxBody, payload.DefaultMaxBody)
	if o.From == "" {
		o.Proxy.ClientFrom = "" // the list says whose a request is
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
	case o.Via != "" && o.Proxy.AdminToken == "":
		return errors.New("via: the sidecar takes a replay only with its admin token: set DARKFORK_ADMIN_TOKEN")
	case o.Via == "" && (o.Recording.Sink == nil || o.Recording.Redactor == nil):
		return errors.New("a replay needs Recording's Sink and Redactor, or Via")
	}
	return nil
}
