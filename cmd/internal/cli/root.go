package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/strictyaml"
)

// Root adds the shared flags and error handling to a program's root command, and adds commands to
// it. Help lists them in the order given.
func Root(root *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root.Version, root.SilenceUsage, root.SilenceErrors = Version(), true, true
	root.Args, root.RunE = KnownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	ConfigFlag(root.PersistentFlags())
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(commands...)
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Example = "  source <(" + root.Name() + " completion bash)"
			cmd.Args, cmd.RunE = KnownCommand, root.RunE
		}
	}
	return root
}

// ConfigFlag registers --config.
func ConfigFlag(flags *pflag.FlagSet) {
	flags.String("config", "", "read settings from this YAML `file`, local or s3:// (default the text of DARKFORK_CONFIG_YAML)")
}

// KeyFlag registers --redact-key-file.
func KeyFlag(flags *pflag.FlagSet, c *config.Config) {
	flags.StringVar(&c.Redact.KeyFile, config.KeyFileFlag, "",
		"read the redaction key from this `file` (default DARKFORK_REDACT_KEY, or a key made once in your config folder)")
}

// CompleteWith registers choices as the shell completions of a flag's value.
func CompleteWith(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// Version returns this build's module version, or a placeholder for a development build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.1.0-dev"
}

// KnownCommand is the Args check of a command that takes only subcommands. It rejects any argument,
// and suggests the nearest subcommand.
func KnownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown command %q: %s", args[0], strictyaml.Suggest(args[0], names))
}

// AtMost returns an Args check that rejects more than n arguments.
func AtMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("unexpected argument %q: the usage is %s", args[n], cmd.UseLine())
		}
		return nil
	}
}

// formatError returns err on one line. The libraries name a setting by its config key, which is
// replaced by the flag if the user gave the flag.
func formatError(cmd *cobra.Command, err error) string {
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if key, rest, _ := strings.Cut(text, ": "); cmd.Flags().Changed(strings.ReplaceAll(key, "_", "-")) {
		return "--" + strings.ReplaceAll(key, "_", "-") + ": " + rest
	}
	return text
}

// flagError rewrites a flag parsing error so that it says how to fix the mistake.
func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %s", invalid.GetFlag().Name, config.InvalidValue(invalid.GetFlag(), invalid.GetValue()))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if args := cmd.Flags().Args(); len(args) > 0 && cmd.HasSubCommands() {
			return KnownCommand(cmd, args)
		}
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		typed := "--" + unknown.GetSpecifiedName()
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			typed = "-" + short
		}
		return fmt.Errorf("unknown flag %s: %s", typed, strictyaml.Suggest(typed, names))
	}
	return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
}
