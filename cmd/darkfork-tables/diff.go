package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/table"
)

func diffCommand(c *config.Config) *cobra.Command {
	var t table.Table
	var stream table.Stream
	cmd := &cobra.Command{
		Use:   "diff PROD TEST --key a,b",
		Short: "Compare two tables, row by row",
		Long: `Matches rows by key. The delta is 1 - matching keys / distinct keys.

PROD and TEST are each Parquet, CSV or JSON lines, as a file, a folder or a glob,
local or under s3://, or else postgres://user@host/database/schema.table. Their
passwords are DARKFORK_PROD_PASSWORD and DARKFORK_TEST_PASSWORD, or PGPASSWORD.
asof:FILE is the result of a point-in-time join.`,
		Example: `  darkfork-tables diff old/orders.csv new/orders.parquet --key id
  darkfork-tables diff postgres://qa@db/shop/public.orders s3://lake/orders --key id --exclude loaded_at
  darkfork-tables diff 'old/*.csv' new --key day,shop --tolerance total=0.01 --rows differing.csv
  darkfork-tables diff old/clicks new/clicks --key id --event-time at --write-time written_at --start 2h`,
		Args: exactArgs(2),
	}
	f := cmd.Flags()
	f.StringSliceVar(&t.Key, "key", nil, "the `columns` that identify a row")
	f.StringSliceVar(&t.Exclude, "exclude", nil, "`columns` not to compare")
	f.StringVar(&t.Threshold, "threshold", "0%", "the table fails if its delta is over this `share`")
	f.StringToStringVar(&t.Tolerance, "tolerance", nil, "let a column differ by an amount, a share of prod's value or a time, as `COLUMN=0.01`, =0.1% or =5s")
	f.StringToStringVar(&t.Types, "types", nil, "compare a column as `COLUMN=text`, number, boolean, instant, time, uuid, binary or json")
	f.StringVar(&t.Where, "where", "", "compare only the rows that this `filter` keeps, as in 'region == \"EU\" and total > 0'")
	f.StringVar(&t.Name, "name", "", "the table's `name` in reports (default from PROD)")
	f.StringVar(&t.Separator, "separator", "", "the `character` between CSV cells (default what each header shows)")
	f.StringSliceVar(&t.Nulls, "nulls", nil, "`marks` that stand for null in CSV, such as NULL or \\N, besides an empty cell")
	f.StringVar(&t.Escape, "escape", "", "the `character` \\, if CSV has a quote within a cell as \\\" (default \"\")")
	f.DurationVar(&t.Timeout, "timeout", 0, "give each check this long (default 30m)")
	f.StringVar(&stream.EventTime, "event-time", "", "compare one window of two streams, by the event time in this `column`")
	f.StringVar(&stream.WriteTime, "write-time", "", "the `column` that says when a stream's row was written")
	f.StringVar(&stream.Start, "start", "", "the `time` at which the window starts, or how long ago, as in 2h (default prod's first event)")
	f.DurationVar(&stream.Window, "window", 0, "the window's length (default 30m)")
	f.DurationVar(&stream.Grace, "grace", 0, "the time from the soft cutoff to the hard one (default 15m)")
	buildTable := func(args []string) (table.Table, error) {
		for _, name := range []string{"timeout", "window", "grace"} {
			if d, _ := f.GetDuration(name); d == 0 && f.Changed(name) {
				return t, fmt.Errorf("%s: it must be above zero: raise it, or leave it out for the default", name)
			}
		}
		t.Prod, t.Test = args[0], args[1]
		if stream != (table.Stream{}) {
			t.Stream = &stream
		}
		return t, nil
	}
	opts := &commandOptions{config: c}
	withVerdict(cmd, opts, func(ctx context.Context, args []string, o table.Options) (*parity.Tables, error) {
		t, err := buildTable(args)
		if err != nil {
			return nil, err
		}
		return table.Diff(ctx, t, o)
	})
	return withPlanFlags(cmd, opts, buildTable)
}
