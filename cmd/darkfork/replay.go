package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/proxy/replay"
)

func (a *app) replayCommand() *cobra.Command {
	var flags config.ReplayFlags
	var dryRun, show bool
	cmd := &cobra.Command{
		Use:   "replay --prod URL --test URL (--clients FILE --request 'GET /path/{{client}}' | --from FILE)",
		Short: "Fork requests for every client of a list, or recorded traffic",
		Long: `Sends requests for each client of a list, or those of a HAR, a GoReplay file or
an access log, to production and to the test path, and stores the pairs with a
manifest, so that parity gives every client a verdict.

A request may hold {{client}}, {{column}} and {{env.NAME}}. Steps that use an
earlier answer, and OAuth2, are set in the config.

After a stop or a kill, the same command with the run's --run goes on. Writes
need --writes, and reach production at most once in a run: a client whose write
a kill interrupts is inconclusive. Exits with 0 when it came to the end,
whatever it found, and otherwise with 2.

--only with --show asks both paths for one client, prints the differences with
their real values, and stores nothing. It exits as parity --client does.`,
		Example: `  darkfork replay --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001 \
    --clients clients.csv --request 'GET /clients/{{client}}/portfolio'
  darkfork replay --config darkfork.yaml --sample 1000 --stratify segment --dry-run
  darkfork replay --config darkfork.yaml --run week-52 --shard 2/8 --rate 50 --state s3://bucket/state
  darkfork replay --config darkfork.yaml --from access.log.gz --client-from query:cid
  darkfork replay --config darkfork.yaml --only C10042 --show`,
		Args: cli.AtMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runReplay(cmd, flags, dryRun, show) },
	}
	c, o, f := &a.config, &a.config.Replay, cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Prod.URL, "prod", "", "production's `URL`")
	f.StringVar(&c.Test.URL, "test", "", "the new version's `URL`")
	f.StringVar(&c.Control.URL, "control", "", "the `URL` of a second instance of production's code, which gets reads only")
	f.StringVar(&o.Via, "via", "", "go through the sidecar at this `URL`, with DARKFORK_ADMIN_TOKEN, in place of --prod, --test and a sink")
	a.clientListFlags(f)
	f.StringArrayVar(&flags.Requests, "request", nil, "a `request` for each client: a method, a path and any body; may be repeated")
	f.StringArrayVar(&flags.Headers, "header", nil, "a `header` for every request, as in 'Authorization: Bearer {{env.TOKEN}}'; may be repeated")
	f.StringVar(&o.From, "from", "", "replay the traffic in this `file`: HAR, GoReplay or an access log; local or s3://")
	f.StringSliceVar(&flags.Hosts, "host", nil, "with --from, replay only what was sent to this `host`; may be repeated")
	f.BoolVar(&o.Writes, "writes", false, "send writes too, of steps or of --from; they reach production")
	f.StringVar(&c.ClientFrom, "client-from", "header:X-Client-Id",
		"with --from, the `source` of a client's id: header:NAME, query:NAME, cookie:NAME, body:PATH, jwt:CLAIM, route or request")
	a.openAPIFlag(f, "name requests by the operations of")
	protoFlag(f, &c.Proto)
	a.baggageFlag(f)
	a.sinkFlags(f)
	f.StringVar(&c.Run, "run", "", "the run's `name`; give it again to go on (default replay- and the time)")
	f.StringVar(&o.State, "state", "", "keep the run's position in this `folder`, local or s3:// (default _state in the lake or the spool)")
	f.Var(&flags.Shard, "shard", "replay one part of the clients, as in 2/8; needs --run")
	f.IntVar(&o.Sample, "sample", 0, "replay only this many clients, the same ones every time")
	f.StringVar(&o.Stratify, "stratify", "", "make the sample cover every value of this `column`")
	f.StringVar(&o.Only, "only", "", "replay only the `client` with this id or token")
	f.BoolVar(&show, "show", false, "with --only, print the differences with their real values, and store nothing")
	f.StringVar(&c.Parity.Threshold, "threshold", "5%", "with --show, as for parity: the client fails if its delta is over this `share`")
	f.StringVar(&c.Parity.Score, "score", "worst", "with --show, as for parity: a pair's delta is its `worst` leaf's, or the mean of all")
	f.StringVar(&c.Parity.MaxFailingPairs, "max-failing-pairs", "0%", "with --show, as for parity: forgive up to this `share` of the pairs")
	f.BoolVar(&dryRun, "dry-run", false, "print the first requests, and send nothing")
	f.IntVar(&o.Concurrency, "concurrency", 8, "how many clients are under way at once")
	f.Float64Var(&o.Rate, "rate", 0, "send production at most this `number` of requests a second (default no limit)")
	f.StringVar(&o.Window, "window", "", "begin clients only within these `hours`, as in 22:00-06:00")
	f.StringVar(&o.Timezone, "timezone", "", "the window's `zone`, as in America/New_York, UTC or Local")
	f.DurationVar(&o.ProdTimeout, "prod-timeout", 30*time.Second, "give up on production's leg after this long")
	f.DurationVar(&c.TestTimeout, "test-timeout", 10*time.Second, "give up on the test leg this long after production's answer")
	f.DurationVar(&o.GiveUpAfter, "give-up-after", 10*time.Minute, "stop when production, the test path or Firehose has been down for this long")
	f.Var(&c.MaxBody, "max-body", "compare bodies up to this size, decoded (default 4MiB)")
	return cmd
}

func (a *app) runReplay(cmd *cobra.Command, flags config.ReplayFlags, dryRun, show bool) error {
	progress := newProgress()
	a.logger = progress.Logger
	ctx, release := a.untilSignal(cmd.Context(), func() { a.logger.Info("stopping: the clients under way are finished and stored first") })
	defer release()

	if err := a.config.LoadOpenAPI(ctx); err != nil {
		return err
	}
	o, err := a.replayOptions(flags)
	if err != nil {
		return err
	}
	o.Progress = progress.update
	if show {
		return a.show(ctx, o, progress)
	}
	if dryRun {
		o.DryRun = os.Stdout
	}
	if err := a.addForkOptions(ctx, &o); err != nil {
		return err
	}
	summary, err := replay.Run(ctx, o)
	progress.End()
	if summary != nil {
		fmt.Print(a.replaySummary(cmd, o, summary, progress.elapsed()))
	}
	return err
}

// replayOptions merges the config and the flags, checks them, and names the run.
func (a *app) replayOptions(flags config.ReplayFlags) (replay.Options, error) {
	c, o := &a.config, a.config.Replay
	o.Run = c.Run
	o.Logger = a.logger
	o.Clients, o.ClientColumn, o.ClientSeparator = c.Clients, c.ClientColumn, c.ClientSeparator
	if o.From != "" { // recorded traffic ignores the config's client list and steps
		o.Steps = nil
		if !a.onCommandLine["clients"] {
			o.Clients = ""
		}
		if !a.onCommandLine["stratify"] {
			o.Stratify = ""
		}
	}
	if err := flags.Apply(&o); err != nil {
		return o, err
	}
	// An empty or zero value would be taken as "not set", which would hide a mistake such as an
	// unset shell variable.
	for flag, unset := range map[string]bool{
		"concurrency": o.Concurrency == 0, "sample": o.Sample == 0, "prod-timeout": o.ProdTimeout == 0, "give-up-after": o.GiveUpAfter == 0,
		"only": o.Only == "", "run": o.Run == "", "window": o.Window == "" && o.Timezone != "",
	} {
		if unset && a.onCommandLine[flag] {
			return o, fmt.Errorf("--%s is empty or zero: give it a value, or leave it out", flag)
		}
	}
	switch {
	case o.From == "" && a.onCommandLine["host"]:
		return o, errors.New("--host is for recorded traffic: give --from FILE, or leave it out")
	case o.Writes && c.ReadsOnly != nil && *c.ReadsOnly:
		return o, errors.New("--writes would fork writes, which reads_only: true forbids: leave out one of the two")
	case o.Via != "" && a.onCommandLine["baggage"]:
		return o, errors.New("--baggage does nothing with --via, where the sidecar forks: give it to the sidecar")
	case o.Shards > 1 && o.Run == "" && o.Only == "":
		return o, errors.New("--shard needs the same --run in every shard, or each would be a run of its own: add one, as in --run week-52")
	case o.Run == "":
		// The name has milliseconds, so that a script's second replay does not resume its first.
		o.Run = "replay-" + strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1)
	}
	return o, nil
}

// addForkOptions adds the proxy's and the recorder's options to o. It opens the sink, except with
// --via or --dry-run, which store nothing here.
func (a *app) addForkOptions(ctx context.Context, o *replay.Options) (err error) {
	c := &a.config
	if o.Via != "" || o.DryRun != nil {
		o.Proxy.Routes, o.Proxy.ClientFrom, o.Proxy.Proto = c.AllRoutes(), c.ClientFrom, c.Proto
		o.Recording.MaxBody = int(c.MaxBody)
		if o.Writes && o.DryRun == nil {
			a.keepStateInSpool(o)
		}
		if o.Only != "" {
			// --only with an id needs no key, and replay itself rejects a token without one.
			o.Recording.Redactor, _ = c.ExistingRedactor()
		}
		o.Proxy.AdminToken, err = c.AdminToken()
		return err
	}
	if c.Prod.URL == "" || c.Test.URL == "" {
		return errors.New("replay needs both --prod and --test, as in --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001, or --via")
	}
	o.Proxy, err = a.proxyOptions()
	if err != nil {
		return err
	}
	// The state is kept beside the records that it counts, so that they are deleted together.
	// Readers of the lake skip _state.
	if a.usesFirehose() {
		a.keepStateInSpool(o)
	}
	o.State = cmp.Or(o.State, filepath.Join(c.Lake, "_state"))
	o.Recording, err = a.recorderOptions(ctx, sinkOptions{batch: true, giveUpAfter: o.GiveUpAfter})
	return err
}

// keepStateInSpool gives a state to a run that has none, and whose records leave this machine.
func (a *app) keepStateInSpool(o *replay.Options) {
	if o.State != "" {
		return
	}
	o.State = filepath.Join(a.config.Spool, "_state")
	if o.Writes && o.Only == "" {
		a.logger.Warn("only this folder notes which writes were sent: if the run could be restarted without it, give --state s3://BUCKET/PREFIX", "state", o.State)
	}
}
