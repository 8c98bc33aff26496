package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/parity"
)

func (a *app) stepsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "steps",
		Short: "Do parity's work in steps, for an engine such as Spark to spread out",
		Long: `Scores a lake that outgrows one machine; deploy/spark joins the steps up.

  plan → read → shuffle → score → shuffle → combine → merge

Each step writes lines of three fields with tabs between them. A shuffle sends
the lines that share a first field to one machine, and sorts each machine's by
the second. The first line of plan must head the input of every later step.
Give plan and merge the same arguments, and use one build for all steps.`,
		Example: `  darkfork steps plan ./lake > files && head -n 1 files > plan
  darkfork steps read < files | LC_ALL=C sort -k2,2 > records
  cat plan records | darkfork steps score > scores
  cat plan scores | darkfork steps merge ./lake`,
		Args: cli.KnownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.withParityFlags(&cobra.Command{Use: "plan LAKE", Short: "Check parity's settings, and list the lake's files"},
		func(ctx context.Context, l *lake.Lake, o parity.Options) (*parity.Result, error) {
			if a.config.Clients == "-" && o.Clients != nil {
				return nil, errors.New("--clients: standard input carries the steps' lines: name a file")
			}
			return nil, parity.Plan(ctx, l, o, os.Stdout)
		}))
	for _, step := range [][2]string{
		{"read", "Read some of the files, and key each record by its pair"},
		{"score", "Score some of the pairs, and key the scores by client"},
		{"combine", "Add up the scores that share a key"},
	} {
		cmd.AddCommand(&cobra.Command{
			Use: step[0], Short: step[1], Args: cli.AtMost(0),
			PersistentPreRun: func(*cobra.Command, []string) {}, // the plan holds all settings
			RunE: func(cmd *cobra.Command, _ []string) error {
				return parity.Step(cmd.Context(), step[0], os.Stdin, os.Stdout)
			},
		})
	}
	cmd.AddCommand(a.withParityFlags(&cobra.Command{Use: "merge LAKE", Short: "Judge all the scores, and report as parity does"},
		func(ctx context.Context, _ *lake.Lake, o parity.Options) (*parity.Result, error) {
			return parity.Merge(ctx, os.Stdin, o)
		}))
	return cmd
}
