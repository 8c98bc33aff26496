package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/cli"
	"github.com/darkfork/darkfork/cmd/internal/config"
)

// An app holds the state that all commands share. Its config is loaded before a command runs.
type app struct {
	config        config.Config
	logger        *slog.Logger
	onCommandLine map[string]bool // by flag name; pflag's Changed is also true for a flag set by its variable
}

func newRoot() *cobra.Command {
	a := &app{logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	return cli.Root(&cobra.Command{
		Use:   "darkfork",
		Short: "Find out whom a new version of a service would hurt, before they see it",
		Long: `darkfork sends each request to production and to a test path, answers from
production alone, stores the pair with personal data redacted, and scores
each client.

A flag beats its DARKFORK_* variable (--test-timeout is DARKFORK_TEST_TIMEOUT),
which beats the --config file.`,
		Example: `  darkfork demo
  darkfork proxy --prod http://127.0.0.1:8000 --test http://127.0.0.1:8001
  darkfork parity ./lake`,
		PersistentPreRunE: a.load,
	},
		a.demoCommand(),
		a.proxyCommand(),
		a.replayCommand(),
		a.tapCommand(),
		a.parityCommand(),
		a.serveCommand(),
		a.canaryCommand(),
		a.flushCommand(),
		a.redactCommand(),
		a.stepsCommand(),
		a.healthCommand(),
	)
}

func (a *app) load(cmd *cobra.Command, _ []string) error {
	a.noteCommandLine(cmd)
	return a.config.Load(cmd.Context(), cmd.Flags())
}

func (a *app) noteCommandLine(cmd *cobra.Command) {
	a.onCommandLine = map[string]bool{}
	cmd.Flags().Visit(func(f *pflag.Flag) { a.onCommandLine[f.Name] = true })
}

// loadsItsOwnConfig replaces the root's PersistentPreRun, for a command that uses only some keys.
func (a *app) loadsItsOwnConfig(cmd *cobra.Command, _ []string) error {
	a.noteCommandLine(cmd)
	return config.SetFlagsFromEnv(cmd.Flags())
}

// baggageFlag registers --baggage, for the commands that fork.
func (a *app) baggageFlag(f *pflag.FlagSet) {
	f.BoolVar(&a.config.Baggage, "baggage", false, "also name each leg's pair in its W3C baggage, for services that pass only that on")
}

// keepForwardedForFlag registers --keep-forwarded-for, for the commands that stand before a service.
func keepForwardedForFlag(f *pflag.FlagSet, keep *bool) {
	f.BoolVar(keep, "keep-forwarded-for", false, "pass X-Forwarded-For on unchanged, as behind a load balancer that has set it")
}

// openAPIFlag registers --openapi. use says what the command does with the document.
func (a *app) openAPIFlag(f *pflag.FlagSet, use string) {
	f.StringVar(&a.config.OpenAPI, "openapi", "", use+" this OpenAPI `file`: YAML or JSON; local or s3://")
}

func protoFlag(f *pflag.FlagSet, paths *[]string) {
	f.StringSliceVar(paths, "proto", nil, "the `path` of a .proto file, a folder of them or a descriptor set; may be repeated (default the service's reflection)")
}

// clientListFlags registers the flags of the commands that read a client list.
func (a *app) clientListFlags(f *pflag.FlagSet) {
	c := &a.config
	f.StringVar(&c.Clients, "clients", "", "the `file` of clients: CSV or TSV with a header, JSON lines, or .txt; local or s3://")
	f.StringVar(&c.ClientColumn, "client-column", "", "the `name` of the list's column of ids (default the first)")
	f.StringVar(&c.ClientSeparator, "client-separator", "", "the `character` between the list's cells (default what its header shows)")
}

// allFlagNames returns the flag names of every command.
func allFlagNames(root *cobra.Command) []string {
	names := []string{"config"}
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, config.VariableStem(f)) })
		names = append(names, allFlagNames(cmd)...)
	}
	return names
}
