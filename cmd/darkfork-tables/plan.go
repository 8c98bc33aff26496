package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/table"
)

// An explainer can show its plan: a table, a suite or a join.
type explainer interface {
	Explain(context.Context, io.Writer, table.View, table.Options) error
}

// withPlanFlags adds --engine to cmd, and the flags that show the plan. If one of those is given, cmd explains
// what load returns instead of doing its work.
func withPlanFlags[P explainer](cmd *cobra.Command, opts *commandOptions, load func(args []string) (P, error)) *cobra.Command {
	var v table.View
	var tree bool
	f := cmd.Flags()
	f.StringVar(&opts.Engine, "engine", "duckdb", "run on Spark Connect at this `URL`, as in sc://HOST:15002")
	f.BoolVar(&tree, "explain", false, "print the plan as a numbered tree, and do no more")
	f.BoolVar(&v.Descriptions, "descriptions", false, "explain, and say what each node is for")
	f.BoolVar(&v.Columns, "columns", false, "explain, and list each node's columns")
	f.BoolVar(&v.SQL, "sql", false, "print the engine's SQL, and do no more")
	f.IntVar(&v.Subtree, "subtree", 0, "run only node `N` of the plan and show its rows, or with --sql print its SQL")
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tree = tree || v.Descriptions || v.Columns
		if !tree && !v.SQL && !f.Changed("subtree") {
			return work(cmd, args)
		}
		if f.Changed("subtree") && v.Subtree < 1 {
			return fmt.Errorf("subtree: give a number that --explain shows, from 1")
		}
		for _, other := range []string{"out", "output", "rows", "format", "sql", "subtree"} {
			if f.Changed(other) && (tree || other != "sql" && other != "subtree") {
				return fmt.Errorf("--%s does not go with this view of the plan: leave one of them out", other)
			}
		}
		p, err := load(args)
		if err != nil {
			return err
		}
		return opts.explain(cmd.Context(), p, v)
	}
	return cmd
}

// explain buffers the plan, and prints it once the progress bar is gone.
func (opts *commandOptions) explain(ctx context.Context, p explainer, v table.View) error {
	var text bytes.Buffer
	err := opts.run(ctx, func(ctx context.Context, o table.Options) error { return p.Explain(ctx, &text, v, o) })
	if err != nil {
		return err
	}
	switch showsRows := v.Subtree != 0 && !v.SQL; {
	case showsRows && opts.Reveal:
		text.WriteString("These are the real values, so this is personal data.\n")
	case showsRows && payload.HasToken(text.String()):
		text.WriteString("To see the hidden values, run this again with --reveal.\n")
	}
	_, err = text.WriteTo(os.Stdout)
	return err
}
