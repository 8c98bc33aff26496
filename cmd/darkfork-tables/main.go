// Darkfork-tables judges a new pipeline's tables against the reference ones. It is a separate program from
// darkfork because it embeds DuckDB. Run "darkfork-tables help" for its commands.
package main

import (
	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
)

func main() { cli.Main(newRoot()) }

func newRoot() *cobra.Command {
	c := new(config.Config)
	return cli.Root(&cobra.Command{
		Use:   "darkfork-tables",
		Short: "Prove that migrated tables hold the same data",
		Long: `darkfork-tables matches the rows of a new pipeline's tables (test) with those of
the reference ones (prod), and says what differs. It hides each value that is not
known to be harmless, unless --reveal is given.

It exits with 0 for pass, 1 for fail, 3 for inconclusive, and 2 if it cannot
compare. A flag beats its DARKFORK_* variable. Of the --config file, it uses
what stands under redact.`,
		Example: `  darkfork-tables demo
  darkfork-tables diff old/orders.csv new/orders.parquet --key id`,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return c.Load(cmd.Context(), cmd.Flags()) },
	}, demoCommand(), diffCommand(c), suiteCommand(c), jobsCommand(c), asofCommand(c))
}
