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
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
	"github.com/darkfork/darkfork/parity/table"
)

// A judge is the work of one command.
type judge func(ctx context.Context, args []string, o table.Options) (*parity.Tables, error)

const leastMemory = 256_000_000

// A setup is the options that a command's flags give.
type setup struct {
	table.Options
	config *config.Config
}

// flags gives cmd those that all commands share.
func (s *setup) flags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.Var((*config.Size)(&s.Memory), "memory", "keep DuckDB to this much memory by spilling to disk, as in 2GB (default 80% of the machine's)")
	f.StringVar(&s.TempDir, "temp-dir", "", "keep temporary files in this `folder` (default the system's)")
	cli.KeyFlag(f, s.config)
}

// run completes the options for work, and shows its progress.
func (s *setup) run(ctx context.Context, work func(context.Context, table.Options) error) (err error) {
	if s.Memory != 0 && s.Memory < leastMemory {
		return errors.New("memory: give at least 256MB")
	}
	o, p := s.Options, newProgress()
	defer p.End()
	o.Redactor, err = s.config.Redactor(p.Logger)
	if err != nil {
		return err
	}
	o.ProdPassword, o.TestPassword = os.Getenv(config.ProdPassword), os.Getenv(config.TestPassword)
	o.SparkToken = os.Getenv(config.SparkToken)
	o.Progress, o.Logger = p.update, p.Logger
	o.AsOf = loadJoin
	ctx, stop := untilSignal(ctx)
	defer stop()
	return work(ctx, o)
}

// judging gives cmd the flags of a verdict, and has it report what work returns.
func judging(cmd *cobra.Command, s *setup, work judge) *cobra.Command {
	var outputs cli.Outputs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := outputs.Check(); err != nil {
			return err
		}
		var result *parity.Tables
		err := s.run(cmd.Context(), func(ctx context.Context, o table.Options) (err error) {
			result, err = work(ctx, args, o)
			return err
		})
		if err != nil {
			return err
		}
		if err := spare(result, outputs); err != nil {
			return err
		}
		if err := errors.Join(cli.Write(outputs, report.WriteTables, result), unjudged(result)); err != nil {
			return err
		}
		return cli.ExitFor(result.Verdict)
	}
	f := cmd.Flags()
	f.StringVar(&s.Sample, "sample", "", "compare only this `share` of the keys, the same ones on both sides: a partial run")
	f.StringVar(&s.Rows, "rows", "", "write every differing row, redacted, to this `file`: .csv, or else JSON lines")
	s.flags(cmd)
	outputs.Flags(cmd)
	return cmd
}

// load reads a YAML file, which errors call a noun.
func load[T any](noun, file string) (loaded T, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return loaded, fmt.Errorf("cannot read the %s: %w", noun, err)
	}
	err = config.Decode(file, text, &loaded)
	return loaded, err
}

// spare keeps a report from replacing a table.
func spare(result *parity.Tables, outputs cli.Outputs) error {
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

// untilSignal lets a run that is stopped remove its temporary files and end its jobs.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// unjudged makes a table that could not be read exit 2, once the others have been reported.
func unjudged(result *parity.Tables) error {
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

// arguments refuses any other number than that of the names in the command's usage.
func arguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < n:
			return fmt.Errorf("an argument is missing: the usage is %s", cmd.UseLine())
		case len(args) > n: // not quoted, since it may be a URL with a password
			return fmt.Errorf("there are too many arguments: the usage is %s; put a glob in quotes", cmd.UseLine())
		}
		return nil
	}
}
