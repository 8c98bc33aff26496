package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/clients"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

func (a *app) parityCommand() *cobra.Command {
	return a.withParityFlags(&cobra.Command{
		Use:   "parity LAKE",
		Short: "Score a lake, and say which clients the new version would hurt",
		Long: `Compares production's answers with the test path's, and gives each client, and
the run, a verdict. LAKE is a folder, a file, s3://bucket/prefix, or - for
standard input. Without it, the config's lake is scored.

Exits with 0 for pass, 1 for fail, 3 for inconclusive, and 2 if it cannot score.`,
		Example: `  darkfork parity ./lake
  darkfork parity ./lake --config darkfork.yaml --since 24h --output html=report.html
  darkfork parity s3://bucket/pairs --run week-52 --wait 20m --clients clients.csv --reveal
  darkfork parity ./lake --history ./history --clients clients.csv --by segment
  darkfork parity ./lake --suggest > rules.yaml
  darkfork parity ./lake --client C10042 --format markdown > bug.md
  darkfork parity ./lake --cause 218aee41 --format markdown > bug.md
  darkfork parity ./lake --threshold 1% --format json | jq '.results[0]'`,
	}, parity.Run)
}

// withParityFlags gives cmd the flags of parity, and makes it run judge and report the result. A
// nil result is not reported.
func (a *app) withParityFlags(cmd *cobra.Command, judge func(context.Context, *lake.Lake, parity.Options) (*parity.Result, error)) *cobra.Command {
	var outputs cli.Outputs
	prepare := a.judgingFlags(cmd)
	cmd.Args = cli.AtMost(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer scoringGC.apply()()
		if err := outputs.Check(); err != nil {
			return err
		}
		for _, flag := range []string{"client", "cause", "pair"} { // an unset variable of the shell would give the run's verdict
			if a.onCommandLine[flag] && cmd.Flag(flag).Value.String() == "" {
				return fmt.Errorf("--%s is empty: give it an id from a report, or leave it out", flag)
			}
		}
		l, err := a.openLake(args)
		if err != nil {
			return err
		}
		if err := prepare(); err != nil {
			return err
		}
		a.config.Parity.KeepPairs = outputs.Has("html")
		result, err := judge(cmd.Context(), l, a.config.Parity)
		if err != nil || result == nil {
			return err
		}
		if err := cli.Write(outputs, report.Write, result); err != nil {
			return err
		}
		return cli.ExitFor(result.Verdict)
	}
	o, f := &a.config.Parity, cmd.Flags()
	f.DurationVar(&o.Wait, "wait", 0, "wait up to this long for records that are known to be on their way, as in 20m")
	f.BoolVar(&o.Suggest, "suggest", false, "print rules for what looks like noise, and fields that could be readable, with the evidence; they are not applied")
	f.StringVar(&o.Client, "client", "", "explain the one client with this `id` or token, and exit with its verdict")
	f.StringVar(&o.Cause, "cause", "", "explain the one cause with this `id`, and exit with 1 if it fails a client")
	f.StringVar(&o.Pair, "pair", "", "explain the one pair with this `id`, and exit with its verdict")
	outputs.Flags(cmd)
	return cmd
}

// judgingFlags gives cmd the flags that say how a lake is judged. Once they and the config are
// read, prepare completes a.config.Parity.
func (a *app) judgingFlags(cmd *cobra.Command) (prepare func() error) {
	var by []string
	o, f := &a.config.Parity, cmd.Flags()
	f.SortFlags = false
	f.StringVar(&a.config.Run, "run", "", "judge the run of this `name`, or the newest live or replay one (default the newest)")
	f.Var((*config.Time)(&o.Since), "since", "leave out pairs before this time: 2026-12-25, 2026-12-25T10:00:00Z, or how long ago, as in 36h or 7d")
	f.Var((*config.Time)(&o.Until), "until", "leave out pairs from this time on")
	f.StringVar(&o.Threshold, "threshold", "5%", "a client fails if its delta is over this `share`")
	f.StringVar(&o.MinPassRate, "min-pass-rate", "99%", "the `share` of clients that must pass")
	f.IntVar(&o.MinClients, "min-clients", 1, "a run with fewer clients cannot pass")
	f.StringVar(&o.MaxMissing, "max-missing", "1%", "a run cannot pass if over this `share` of its requests are unaccounted for, or never reached the test path")
	f.StringVar(&o.MaxFailingPairs, "max-failing-pairs", "0%", "forgive a client up to this `share` of its compared pairs over the threshold")
	f.Float64Var(&o.MaxSlowdown, "max-slowdown", 10, "a run fails if a route's median on the test path is over a second, and over this `factor` times production's")
	f.StringVar(&o.Score, "score", "worst", "a pair's delta is its `worst` leaf's, or the mean of all")
	f.StringVar(&o.History, "history", "", "keep a summary of each run in this `folder` or s3://bucket/prefix, and take the trend from it")
	a.openAPIFlag(f, "say which operations were compared, of")
	a.clientListFlags(f)
	f.StringArrayVar(&by, "by", nil, "show pass rates by this `column` of the client list; may be repeated")
	f.BoolVar(&o.Reveal, "reveal", false, "show the listed clients' real ids in place of their tokens; needs the redaction key")
	cli.KeyFlag(f, &a.config)
	cli.CompleteWith(cmd, "score", "worst", "mean")
	cli.CompleteWith(cmd, "run", "live", "replay")
	return func() error {
		o.Run, o.Logger = a.config.Run, a.logger
		a.setCommands(f, a.lakeLocation(f.Args()))
		if by != nil {
			o.By = slices.DeleteFunc(by, func(column string) bool { return column == "" }) // --by= is for none
		}
		if err := a.loadClientList(cmd); err != nil {
			return err
		}
		return a.config.LoadOpenAPI(cmd.Context())
	}
}

func (a *app) lakeLocation(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return cmp.Or(os.Getenv("DARKFORK_LAKE"), a.config.Lake, defaultLake)
}

func (a *app) openLake(args []string) (*lake.Lake, error) {
	location := a.lakeLocation(args)
	if location == "-" {
		if a.config.Parity.Wait > 0 || a.config.Clients == "-" {
			return nil, errors.New("standard input can be read only once: with --wait or --clients -, name a folder or s3://bucket/prefix")
		}
		return lake.FromReader("standard input", os.Stdin), nil
	}
	if err := checkHistoryOutsideLake(location, a.config.Parity.History); err != nil {
		return nil, err
	}
	return lake.Open(location)
}

// checkHistoryOutsideLake rejects a history inside the lake, whose files the next run of parity
// would read as damaged records.
func checkHistoryOutsideLake(lake, history string) error {
	if history == "" {
		return nil
	}
	if !files.InS3(lake) && !files.InS3(history) {
		lake, _ = filepath.Abs(lake) // it fails only with no working directory, and then so does opening the lake
		history, _ = filepath.Abs(history)
	}
	slashed := func(place string) string { return strings.TrimSuffix(filepath.ToSlash(place), "/") + "/" }
	below, inside := strings.CutPrefix(slashed(history), slashed(lake))
	if inside && !strings.Contains("/"+below, "/_") && !strings.Contains("/"+below, "/.") {
		return errors.New("history: it lies in the lake, where every file is read as records: put it beside the lake, or in a folder whose name starts with _")
	}
	return nil
}

// loadClientList loads the client list and the redactor, if parity needs them. A list that only the
// config names may be meant for replay, so it is read only for --reveal or --by.
func (a *app) loadClientList(cmd *cobra.Command) error {
	c := &a.config
	listed := c.Clients != "" && (c.Parity.Reveal || len(c.Parity.By) > 0 || cmd.Flags().Changed("clients"))
	if token, isToken := payload.ClientToken(c.Parity.Client); !listed && isToken && token == c.Parity.Client {
		c.Parity.Redactor, _ = c.ExistingRedactor() // a command from a report must run where the key is not
		return nil
	}
	if !listed && c.Parity.Client == "" {
		if c.Parity.Suggest { // without a key, it only cannot follow a small number that is readable in one place
			c.Parity.Redactor, _ = c.ExistingRedactor()
		}
		return nil
	}
	var err error
	// --client with a token needs no key, and parity itself rejects an id without one. So a missing
	// key is an error only with a list, or if the user gave one that cannot be loaded.
	c.Parity.Redactor, err = c.ExistingRedactor()
	if err != nil && (listed || c.RequireKey() == nil) {
		return err
	}
	if !listed {
		return nil
	}
	list, err := clients.Read(cmd.Context(), c.Clients, clients.Options{Column: c.ClientColumn, Separator: c.ClientSeparator})
	if err != nil {
		return err
	}
	const maxTraitColumns = 64
	c.Parity.Columns = list.OtherColumns(c.Parity.By, maxTraitColumns)
	c.Parity.Clients, err = list.Values(slices.Concat(c.Parity.By, c.Parity.Columns))
	if err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	return nil
}
