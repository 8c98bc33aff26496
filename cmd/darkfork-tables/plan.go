package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/parity/table"
)

// A planned thing can show its plan.
type planned interface {
	Explain(context.Context, io.Writer, table.View, table.Options) error
}

// planFlags gives cmd its choice of engine, and the flags that show the plan in place of its
// work. If one of those is given, what load returns is explained.
func planFlags[P planned](cmd *cobra.Command, s *setup, load func(args []string) (P, error)) *cobra.Command {
	var v table.View
	var tree bool
	f := cmd.Flags()
	f.StringVar(&s.Engine, "engine", "duckdb", "run on Spark Connect at this `URL`, as in sc://HOST:15002")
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
		return s.explain(cmd.Context(), p, v)
	}
	return cmd
}

// explain prints once the progress bar is gone.
func (s *setup) explain(ctx context.Context, p planned, v table.View) error {
	var text bytes.Buffer
	err := s.run(ctx, func(ctx context.Context, o table.Options) error { return p.Explain(ctx, &text, v, o) })
	if err == nil {
		_, err = text.WriteTo(os.Stdout)
	}
	return err
}
