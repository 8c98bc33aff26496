package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/table"
)

// A compareFunc does the work of a command that ends in a verdict.
type compareFunc func(ctx context.Context, args []string, o table.Options) (*parity.Tables, error)

const minMemory = 256_000_000

// commandOptions holds the options that a command's flags set.
type commandOptions struct {
	table.Options
	config *config.Config
}

// addSharedFlags adds the flags that all commands but demo have.
func (opts *commandOptions) addSharedFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.Var((*config.Size)(&opts.Memory), "memory", "keep DuckDB to this much memory by spilling to disk, as in 2GB (default 80% of the machine's)")
	f.StringVar(&opts.TempDir, "temp-dir", "", "keep temporary files in this `folder` (default the system's)")
	addRevealFlag(cmd, &opts.Reveal)
	cli.KeyFlag(f, opts.config)
}

func addRevealFlag(cmd *cobra.Command, reveal *bool) {
	cmd.Flags().BoolVar(reveal, "reveal", false, "show the real values in place of their tokens, which makes the output personal data")
}

// run fills in the remaining options from the config and the environment, and calls work with them. It shows the
// progress, and cancels work on a signal.
func (opts *commandOptions) run(ctx context.Context, work func(context.Context, table.Options) error) (err error) {
	if opts.Memory != 0 && opts.Memory < minMemory {
		return errors.New("memory: give at least 256MB")
	}
	o, p := opts.Options, newProgress()
	defer p.End()
	if !o.Reveal { // it needs no key
		o.Redactor, err = opts.config.Redactor(p.Logger)
		if err != nil {
			return err
		}
	}
	if p.Terminal {
		o.Terminal = p.Logger
	}
	o.ProdPassword, o.TestPassword = os.Getenv(config.ProdPassword), os.Getenv(config.TestPassword)
	o.SparkToken = os.Getenv(config.SparkToken)
	o.Progress, o.Logger = p.update, p.Logger
	o.AsOf = loadJoin
	ctx, stop := untilSignal(ctx)
	defer stop()
	return work(ctx, o)
}

// withVerdict makes cmd run work, write its reports and exit by its verdict. It adds the flags for that.
func withVerdict(cmd *cobra.Command, opts *commandOptions, work compareFunc) *cobra.Command {
	var outputs cli.Outputs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := outputs.Check(); err != nil {
			return err
		}
		var result *parity.Tables
		err := opts.run(cmd.Context(), func(ctx context.Context, o table.Options) (err error) {
			result, err = work(ctx, args, o)
			return err
		})
		if err != nil {
			return err
		}
		if err := checkOutputPaths(result, outputs); err != nil {
			return err
		}
		if err := errors.Join(cli.Write(outputs, report.WriteTables, result), tableErrors(result)); err != nil {
			return err
		}
		return cli.ExitFor(result.Verdict)
	}
	f := cmd.Flags()
	f.StringVar(&opts.Sample, "sample", "", "compare only this `share` of the keys, the same ones on both sides: a partial run")
	f.StringVar(&opts.Rows, "rows", "", "write every differing row, redacted as the report is, to this `file`: .csv, or else JSON lines")
	opts.addSharedFlags(cmd)
	outputs.Flags(cmd)
	return cmd
}

// loadYAML reads a YAML file. noun is what errors call the file.
func loadYAML[T any](noun, file string) (loaded T, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return loaded, fmt.Errorf("cannot read the %s: %w", noun, err)
	}
	err = strictyaml.Decode(file, text, &loaded)
	return loaded, err
}

// checkOutputPaths returns an error if a report would overwrite one of the compared tables.
func checkOutputPaths(result *parity.Tables, outputs cli.Outputs) error {
	for _, output := range outputs.Files {
		_, file, _ := strings.Cut(output, "=")
		for _, t := range result.Tables {
			if files.Same(file, t.Prod.Location) || files.Same(file, t.Test.Location) {
				return fmt.Errorf("output: %s is a table to compare: name another file", file)
			}
		}
	}
	return nil
}

// untilSignal returns a context that a signal cancels, so that an interrupted run can remove its temporary files
// and stop its jobs.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	return signal.NotifyContext(ctx, cli.StopSignals()...)
}

// tableErrors joins the errors of the tables that could not be read, so that the command exits with 2 after it has
// reported the others.
func tableErrors(result *parity.Tables) error {
	var errs []string
	for _, t := range result.Tables {
		if t.Error != "" {
			errs = append(errs, fmt.Sprintf("table %s: %s", t.Name, t.Error))
		}
	}
	if errs == nil {
		return nil
	}
	return errors.New(strings.Join(errs, "; "))
}

// exactArgs requires exactly n arguments.
func exactArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < n:
			return fmt.Errorf("an argument is missing: the usage is %s", cmd.UseLine())
		case len(args) > n: // the argument is not shown, because it may be a URL with a password
			return fmt.Errorf("there are too many arguments: the usage is %s; put a glob in quotes", cmd.UseLine())
		}
		return nil
	}
}
