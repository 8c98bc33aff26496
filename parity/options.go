package parity

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/redact"
)

// Options say which run to judge, and how. The zero value judges the newest run
// by the defaults. A share is written as 5% or as 0.05.
type Options struct {
	// Run is the name of a run, or "live" or "replay" for the newest run of that source.
	// Empty means the newest run, and is an error if the lake has both sources.
	Run string `yaml:"-"`

	// Since and Until, if set, exclude records before Since and at or after Until. The run
	// is chosen from the remaining records.
	Since time.Time `yaml:"-"`
	Until time.Time `yaml:"-"`

	// Threshold is the largest delta with which a client passes. Default 5%.
	Threshold string `yaml:"threshold"`

	// MinPassRate is the share of clients that must pass. Default 99%.
	MinPassRate string `yaml:"min_pass_rate"`

	// MaxMissing is how many dropped, missing and unreadable records a run can
	// pass with, as a share of its pairs. Default 1%.
	MaxMissing string `yaml:"max_missing"`

	// MaxFailingPairs is the share of a client's compared pairs that may be over the
	// threshold before the client fails. Default 0.
	MaxFailingPairs string `yaml:"max_failing_pairs"`

	// MaxSlowdown fails a run in which a route's median on the test path is over a second, and over
	// this many times production's. Default 10.
	MaxSlowdown float64 `yaml:"max_slowdown"`

	// MinClients is the fewest clients that a run can pass with. Default 1.
	MinClients int `yaml:"min_clients"`

	// Score says how to compute a pair's delta: from its "worst" leaf, which is the default,
	// or as the "mean" of all its leaves.
	Score string `yaml:"score"`

	Rules []Rule `yaml:"rules"`

	// Headers names the response headers to compare in addition to the body.
	Headers []string `yaml:"headers"`

	// Operations are the routes that the API has, such as "GET /pets/{id}". The Result says which of
	// them were compared. One that is served on several paths lists them: "GET /pets /v1/pets".
	Operations []string `yaml:"-"`

	// Now is the time by which a run is old, a sidecar silent, or an accept rule over. Zero means
	// the clock's.
	Now time.Time `yaml:"-"`

	// History, unless empty, is a folder or s3://bucket/prefix that keeps a summary
	// of each run. Run reads it for the trend, and adds the lake's runs to it.
	History string `yaml:"history"`

	// Suggest fills the Result's Suggestions and Readable. With a Redactor, it finds more mints.
	Suggest bool `yaml:"-"`

	// Client, unless empty, is the token of the one client to explain, or its id if
	// there is a Redactor.
	Client string `yaml:"-"`
	// Cause and Pair, unless empty, are the id of the one cause or the one pair to explain.
	Cause string `yaml:"-"`
	Pair  string `yaml:"-"`

	// KeepPairs fills the Result's Kept, from which the HTML report shows whole pairs. They wait in a
	// temporary file while the lake is read.
	KeepPairs bool `yaml:"-" json:"-"`

	// Command is the command line that judges the lake with these options, word by word, without
	// --run, --client, --cause, --pair and the outputs. Reports print commands that start with it. Nil
	// means the result of CommandLine, for the lake's location.
	Command []string `yaml:"-" json:"-"`
	// ReplayFlags, unless nil, are all that "darkfork replay --only ID --show" needs to ask both paths again.
	ReplayFlags []string `yaml:"-" json:"-"`
	// Legs are for the tickets of pairs whose records do not say where they went.
	Legs Legs `yaml:"-" json:"-"`

	// Wait is how long to keep re-reading the lake until the run has arrived, with all the
	// records that its manifests or tallies report.
	Wait time.Duration `yaml:"-"`
	// Logger logs what Run is waiting for. Nil means slog.Default.
	Logger *slog.Logger `yaml:"-" json:"-"`

	// Clients, unless nil, yields distinct real client ids, each with its values for the
	// columns that By and then Columns name. Traits are sought among both. The Result warns if some are not in the run, and with Reveal it
	// shows the ids instead of their tokens. Clients needs the Redactor that the run was
	// recorded with.
	Clients  iter.Seq2[string, []string] `yaml:"-" json:"-"`
	By       []string                    `yaml:"by"`
	Columns  []string                    `yaml:"-" json:"-"`
	Reveal   bool                        `yaml:"-"`
	Redactor *redact.Redactor            `yaml:"-" json:"-"`

	// Originals, unless nil, has the values that were redacted from the lake's records in this
	// process. The explanation of Client then shows them in place of their tokens.
	Originals *redact.Originals `yaml:"-" json:"-"`
}

// A config is the validated Options, divided among the jobs that use them.
type config struct {
	options Options // with its defaults filled in, and Headers normalized
	scorer  scorer
	judge   judge
}

// validate checks o and fills in the defaults.
func (o Options) validate() (*config, error) {
	o.Score = cmp.Or(o.Score, "worst")
	switch {
	case o.Score != "worst" && o.Score != "mean":
		return nil, fmt.Errorf("--score: %q is not a way to score: use worst or mean", o.Score)
	case o.MinClients < 0:
		return nil, fmt.Errorf("--min-clients: %d is not a number of clients: use 1 or more", o.MinClients)
	case o.MaxSlowdown != 0 && !(o.MaxSlowdown >= 1 && o.MaxSlowdown <= math.MaxFloat64):
		return nil, fmt.Errorf("--max-slowdown: %g is not a factor: use 1 or more, as in 10", o.MaxSlowdown)
	case !o.Until.IsZero() && !o.Since.Before(o.Until):
		return nil, errors.New("--since must be earlier than --until")
	case o.Wait < 0:
		return nil, errors.New("--wait cannot be negative: give a time such as 20m")
	case o.Reveal && o.Clients == nil:
		return nil, errors.New("--reveal needs the real ids: give their list with --clients FILE")
	case len(o.By) > 0 && o.Clients == nil:
		return nil, errors.New("--by names a column of the client list: give that with --clients FILE")
	case o.Clients != nil && o.Redactor == nil:
		return nil, errors.New("a list of clients needs a Redactor")
	}
	asked, err := newQuery(o)
	if err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MinClients = max(o.MinClients, 1)
	o.MaxSlowdown = cmp.Or(o.MaxSlowdown, 10)

	threshold, err := share.Parse(cmp.Or(o.Threshold, "5%"))
	if err != nil {
		return nil, fmt.Errorf("--threshold: %w", err)
	}
	verdictLimits, err := parseLimits(o)
	if err != nil {
		return nil, err
	}
	o.Headers, err = headerNames(o.Headers)
	if err != nil {
		return nil, err
	}
	if err := files.Check(o.History); err != nil {
		return nil, fmt.Errorf("--history: %w", err)
	}
	rules, err := compileRules(o.Rules)
	if err != nil {
		return nil, err
	}

	now := time.Now
	if !o.Now.IsZero() {
		now = func() time.Time { return o.Now }
	}
	w := window{since: o.Since, until: o.Until}
	how := &comparison{threshold: threshold, score: o.Score, headers: o.Headers, rules: rules, accepted: acceptedAt(now(), rules), suggest: o.Suggest, originals: o.Originals, legs: o.Legs}
	keep := keepNone
	if o.Cause != "" || o.KeepPairs && asked.isEmpty() {
		keep = keepExamples
	}
	return &config{
		options: o,
		scorer:  scorer{window: w, comparison: how, explained: asked.names, pair: asked.pair, keep: keep},
		judge: judge{
			run: o.Run, window: w, comparison: how, limits: verdictLimits, query: asked, keepPairs: o.KeepPairs, operations: o.Operations, now: now,
			command: o.commandFor(""), replayWith: o.ReplayFlags,
			list: clientList{clients: o.Clients, columns: o.By, others: o.Columns, reveal: o.Reveal, redactor: o.Redactor},
		},
	}, nil
}

func parseLimits(o Options) (limits, error) {
	minPassRate, err := share.Parse(cmp.Or(o.MinPassRate, "99%"))
	if err != nil {
		return limits{}, fmt.Errorf("--min-pass-rate: %w", err)
	}
	maxMissing, err := share.Parse(cmp.Or(o.MaxMissing, "1%"))
	if err != nil {
		return limits{}, fmt.Errorf("--max-missing: %w", err)
	}
	maxFailing, err := share.Parse(cmp.Or(o.MaxFailingPairs, "0%"))
	if err != nil {
		return limits{}, fmt.Errorf("--max-failing-pairs: %w", err)
	}
	if toFloat(maxFailing) == 1 {
		return limits{}, errors.New("--max-failing-pairs: at 100% no client could fail: give a small share, such as 0.1%")
	}
	return limits{minPassRate: minPassRate, maxMissing: maxMissing, maxFailing: maxFailing, minClients: o.MinClients, maxSlowdown: o.MaxSlowdown}, nil
}

// headerNames checks the names, and returns them sorted, in lower case and without repeats.
func headerNames(given []string) (names []string, err error) {
	for _, name := range given {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("parity.headers: %q is not a header's name: list each by itself, as in [Content-Type, Cache-Control]", name)
		}
		names = append(names, strings.ToLower(name))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
