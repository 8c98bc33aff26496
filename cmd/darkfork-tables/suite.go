package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

func suiteCommand(c *config.Config) *cobra.Command {
	opts := &commandOptions{config: c}
	cmd := &cobra.Command{
		Use:   "suite FILE",
		Short: "Compare all the tables that a suite file lists",
		Long: `Judges each table of a suite, with its own key, tolerances and threshold. One that
cannot be read, or runs out of time, does not stop the others. A suite looks like:

  prod: postgres://qa@db/shop/old.{{table}}
  test: s3://lake/new/{{table}}
  tables:
    - {name: orders, key: id, tolerance: {total: 0.01}}
    - {name: visits, key: [day, shop], exclude: loaded_at, threshold: 0.1%}`,
		Example: `  darkfork-tables suite shop.yaml --output html=report.html
  darkfork-tables suite shop.yaml --only orders --sample 1%`,
		Args: exactArgs(1),
	}
	cmd.Flags().StringSliceVar(&opts.Only, "only", nil, "compare only the tables of these `names`: a partial run")
	return withPlanFlags(withVerdict(cmd, opts, fromSuiteFile(table.Run)), opts, loadSuite)
}

func jobsCommand(c *config.Config) *cobra.Command {
	opts := &commandOptions{config: c}
	cmd := &cobra.Command{
		Use:   "jobs FILE",
		Short: "Run two versions of a pipeline's jobs, and compare what they write",
		Long: `Runs the prod and the test command of each job of a suite, on the same input and
into empty folders, compares their tables, and cleans up. A suite looks like:

  jobs:
    - name: sessions
      input: samples/clicks
      prod: old/sessions "$DARKFORK_JOB_INPUT" "$DARKFORK_JOB_OUTPUT"
      test: new/sessions "$DARKFORK_JOB_INPUT" "$DARKFORK_JOB_OUTPUT"
      tables: [{key: session_id}]
      tags: [windowed, kafka]
      log_errors: ERROR`,
		Example: `  darkfork-tables jobs pipeline.yaml --output junit=results.xml
  darkfork-tables jobs pipeline.yaml --budget 10`,
		Args: exactArgs(1),
	}
	f := cmd.Flags()
	f.StringSliceVar(&opts.Only, "only", nil, "run only the jobs of these `names`: a partial run")
	f.IntVar(&opts.Budget, "budget", 0, "run only the `N` jobs that cover the most combinations of tags: a partial run")
	f.BoolVar(&opts.Keep, "keep", false, "keep the output and logs, not redacted, of a job that does not pass")
	return withVerdict(cmd, opts, fromSuiteFile(table.RunJobs))
}

func fromSuiteFile(run func(context.Context, table.Suite, table.Options) (*parity.Tables, error)) compareFunc {
	return func(ctx context.Context, args []string, o table.Options) (*parity.Tables, error) {
		suite, err := loadSuite(args)
		if err != nil {
			return nil, err
		}
		return run(ctx, suite, o)
	}
}

func loadSuite(args []string) (table.Suite, error) { return loadYAML[table.Suite]("suite", args[0]) }
