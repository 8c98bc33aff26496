package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity/table"
)

func asofCommand(c *config.Config) *cobra.Command {
	opts := &commandOptions{config: c}
	var out string
	cmd := &cobra.Command{
		Use:   "asof FILE",
		Short: "Give each event the values that could have been known at its time",
		Long: `Joins history tables to events, and never reads the future. FILE looks like:

  events: {from: served.csv, time: at}
  histories:
    - name: credit
      from: s3://lake/credit
      key: customer
      time: changed_at
      schedule: 1d
      delay: 2h
      ttl: 30d
      aggregates: [{function: max, column: limit, window: 90d}]

Without --out, it shows the first rows, redacted. To hold the result against the
values that were really served, give diff the location asof:FILE.`,
		Example: `  darkfork-tables asof features.yaml --out features.parquet
  darkfork-tables diff asof:features.yaml served.csv --key request`,
		Args: exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a, err := loadJoin(args[0])
			if err != nil {
				return err
			}
			if out == "" {
				return opts.explain(cmd.Context(), a, table.View{Subtree: 1})
			}
			var joined *table.Joined
			err = opts.run(cmd.Context(), func(ctx context.Context, o table.Options) (err error) {
				if joined, err = table.Join(ctx, a, out, o); err == nil {
					for _, warning := range joined.Warnings {
						o.Logger.Warn(warning)
					}
				}
				return err
			})
			if err != nil {
				return err
			}
			return printJoined(joined, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the result, not redacted, to this `file`: .parquet, .csv or .jsonl")
	opts.addSharedFlags(cmd)
	return withPlanFlags(cmd, opts, func(args []string) (table.AsOf, error) { return loadJoin(args[0]) })
}

func loadJoin(file string) (table.AsOf, error) { return loadYAML[table.AsOf]("join", file) }

func printJoined(j *table.Joined, out string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Wrote %s %s to %s. Rows with a value:\n", humanize.Comma(int64(j.Rows)), english.PluralWord(j.Rows, "row", ""), out)
	for _, c := range j.Columns {
		quoted := strconv.Quote(c.Name)
		fmt.Fprintf(w, "  %s\t%s\n", quoted[1:len(quoted)-1], humanize.Comma(int64(c.Filled)))
	}
	return w.Flush()
}
