package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/darkfork/internal/canarytext"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity/canary"
)

func (a *app) canaryRunCommand() *cobra.Command {
	var announcement canary.Announcement
	var maxWait time.Duration
	cmd := &cobra.Command{
		Use:   "run --tenant NAME --version VERSION",
		Short: "Announce a version, and wait for its verdict",
		Long: `Announces a version to the orchestrator, and waits for the verdict. A version that
was announced before gets that experiment's verdict, unless --attempt is raised.

Exits with 0 for pass, 1 for fail, 3 for inconclusive, and 2 if it got no verdict.`,
		Example: `  darkfork canary run --tenant catalog --version 2026-12-25.3
  darkfork canary run --tenant catalog --version 42 --baseline-version 41 --attempt 2`,
		Args: cli.AtMost(0),
	}
	f := cmd.Flags()
	f.StringVar(&announcement.Tenant, "tenant", "", "the tenant's `name` in the orchestrator's config")
	f.StringVar(&announcement.Version, "version", "", "the `version` that the canary cluster serves")
	f.StringVar(&announcement.BaselineVersion, "baseline-version", "", "the `version` that the baseline must serve (default any other)")
	f.IntVar(&announcement.Attempt, "attempt", 1, "raise this to judge a version anew")
	f.DurationVar(&maxWait, "max-wait", 3*time.Hour, "give up waiting after this long; the experiment goes on")
	return a.withClient(cmd, true, func(ctx context.Context, client canary.Client, _ []string, out canaryOutput) error {
		switch {
		case announcement.Tenant == "" || announcement.Version == "":
			return errors.New("run needs both --tenant and --version, as in --tenant catalog --version 42")
		case maxWait <= 0:
			return errors.New("--max-wait must be above zero, as in 30m")
		}
		e, err := client.Announce(ctx, announcement)
		if err != nil {
			return err
		}
		if e.State == canary.Ended {
			a.logger.Info("this version was judged before: raise --attempt to judge it anew", "experiment", e.ID)
		} else if e, err = a.awaitVerdict(ctx, client, e.ID, maxWait); err != nil {
			return err
		}
		if err := out.write(e, e); err != nil {
			return err
		}
		return cli.ExitFor(e.Verdict)
	})
}

// awaitVerdict waits for an experiment to end. It logs each change of state, and otherwise the
// progress every 30 s.
func (a *app) awaitVerdict(ctx context.Context, client canary.Client, id string, maxWait time.Duration) (canary.Experiment, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errors.New("--max-wait has passed"))
	defer cancel()
	var last canary.Experiment
	var logged time.Time
	e, err := client.Wait(ctx, id, func(e canary.Experiment) {
		if e.State == last.State && e.Reason == last.Reason && time.Since(logged) < 30*time.Second {
			return
		}
		last = e
		logged = time.Now()
		if e.Reason != "" {
			a.logger.Info(string(e.State), "experiment", id, "why", e.Reason)
		} else {
			a.logger.Info(string(e.State), "experiment", id, "seconds", int(e.Seconds), "of", e.WindowSeconds)
		}
	})
	if err != nil {
		return e, fmt.Errorf("no verdict on the experiment %s: %w", id, err)
	}
	return e, nil
}

func (a *app) canaryStatusCommand() *cobra.Command {
	var tenant string
	var limit int
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show the newest experiments, or one, with their numbers",
		Example: `  darkfork canary status
  darkfork canary status --tenant catalog --limit 1 --format json`,
		Args: cli.AtMost(1),
	}
	cmd.Flags().StringVar(&tenant, "tenant", "", "show only the experiments of the tenant of this `name`")
	cmd.Flags().IntVar(&limit, "limit", 10, "show up to this many, of the newest 1,000")
	return a.withClient(cmd, false, func(ctx context.Context, client canary.Client, args []string, out canaryOutput) error {
		if len(args) == 1 {
			e, err := client.Get(ctx, args[0])
			if err != nil {
				return err
			}
			return out.write(e, e)
		}
		all, err := client.List(ctx, tenant, limit)
		if err != nil {
			return err
		}
		return out.write(map[string]any{"experiments": all}, all...)
	})
}

func (a *app) canaryAbortCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "abort ID",
		Short:   "End an experiment now, as inconclusive",
		Example: "  darkfork canary abort 01KDB3Z5T8W0QF6N2R7XJ4M9VC",
		Args:    cli.AtMost(1),
	}
	return a.withClient(cmd, true, func(ctx context.Context, client canary.Client, args []string, out canaryOutput) error {
		if len(args) == 0 || args[0] == "" {
			return errors.New("abort needs an experiment's id, which darkfork canary status shows")
		}
		e, err := client.Abort(ctx, args[0])
		if err != nil {
			return err
		}
		return out.write(e, e)
	})
}

// withClient adds the flags of a command that calls the orchestrator, and a RunE that passes run
// a configured client.
func (a *app) withClient(cmd *cobra.Command, needsToken bool, run func(context.Context, canary.Client, []string, canaryOutput) error) *cobra.Command {
	var client canary.Client
	var tokenFile, format string
	f := cmd.Flags()
	f.SortFlags = false
	f.StringSliceVar(&client.URLs, "orchestrator", nil, "the `URLs` of the orchestrators, of which any may lead (default http://"+defaultOrchestrator+")")
	if needsToken {
		f.StringVar(&tokenFile, "token-file", "", "read the tenant's token from this `file` (default DARKFORK_ADMIN_TOKEN)")
	}
	f.StringVar(&format, "format", "text", "the `format` of standard output: text or json")
	cli.CompleteWith(cmd, "format", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if format != "text" && format != "json" {
			return fmt.Errorf("unknown --format %q: use text or json", format)
		}
		if len(client.URLs) == 0 {
			client.URLs = a.config.Canary.URLs()
		}
		if needsToken {
			client.Token, err = a.publisherToken(tokenFile)
			if err != nil {
				return err
			}
		}
		return run(cmd.Context(), client, args, canaryOutput(format))
	}
	return cmd
}

// publisherToken returns the token in file, or the admin token if no file is given.
func (a *app) publisherToken(file string) (string, error) {
	token, err := config.ReadTokenFile(file)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	if token == "" {
		token, err = a.config.AdminToken()
		if token == "" && err == nil {
			err = errors.New("this needs a token: set DARKFORK_ADMIN_TOKEN, or give the tenant's with --token-file")
		}
	}
	return token, err
}

// A canaryOutput is the value of --format: text or json.
type canaryOutput string

func (o canaryOutput) write(asJSON any, asText ...canary.Experiment) error {
	if o == "text" {
		return canarytext.Write(os.Stdout, asText)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(asJSON)
}
