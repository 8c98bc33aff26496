package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/config"
)

// Root completes a program's root command, and gives it its commands in order.
func Root(root *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root.Version, root.SilenceUsage, root.SilenceErrors = Version(), true, true
	root.Args, root.RunE = KnownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	root.PersistentFlags().String("config", "", "read settings from this YAML `file` (default the text of DARKFORK_CONFIG_YAML)")
	root.SetFlagErrorFunc(explainFlag)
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

// KeyFlag is for the commands that redact.
func KeyFlag(flags *pflag.FlagSet, c *config.Config) {
	flags.StringVar(&c.Redact.KeyFile, config.KeyFileFlag, "",
		"read the redaction key from this `file` (default DARKFORK_REDACT_KEY, or a key made once in your config folder)")
}

// CompleteWith gives a shell the values of a flag.
func CompleteWith(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "0.1.0-dev"
}

// KnownCommand refuses an argument where a command belongs.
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
	return fmt.Errorf("unknown command %q: %s", args[0], config.Suggest(args[0], names))
}

// AtMost refuses more than n arguments.
func AtMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("unexpected argument %q: the usage is %s", args[n], cmd.UseLine())
		}
		return nil
	}
}

// explain is err on one line. The packages name a setting by its key, which
// becomes its flag if that is how it was given.
func explain(cmd *cobra.Command, err error) string {
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if key, rest, _ := strings.Cut(text, ": "); cmd.Flags().Changed(strings.ReplaceAll(key, "_", "-")) {
		return "--" + strings.ReplaceAll(key, "_", "-") + ": " + rest
	}
	return text
}

// explainFlag puts the fix beside a wrong flag.
func explainFlag(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %s", invalid.GetFlag().Name, config.Expected(invalid.GetFlag(), invalid.GetValue()))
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
		return fmt.Errorf("unknown flag %s: %s", typed, config.Suggest(typed, names))
	}
	return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
}
