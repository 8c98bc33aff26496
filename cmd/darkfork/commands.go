package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/files"
)

// setCommands gives a.config.Parity what its reports need to print commands that run as pasted. It must
// come before --by replaces the config's columns.
func (a *app) setCommands(flags *pflag.FlagSet, lake string) {
	c := &a.config
	if lake == "-" {
		lake = redirectedFile()
	}
	c.Parity.Command, c.Parity.Legs = a.parityWords(flags, lake), c.ReportedLegs()
	c.Parity.ReplayFlags = a.showFlags(flags, c.Parity.Command)
}

// redirectedFile returns the file that standard input was redirected from, or "".
func redirectedFile() string {
	path, _ := filepath.EvalSymlinks("/dev/stdin") // an error leaves it empty, and Stat then fails
	file, fileErr := os.Stat(path)
	input, inputErr := os.Stdin.Stat()
	if fileErr != nil || inputErr != nil || !os.SameFile(file, input) {
		return ""
	}
	return path
}

// parityWords returns the command that judges a lake by the flags, variables and config in force.
func (a *app) parityWords(flags *pflag.FlagSet, lake string) []string {
	c, file := &a.config, config.Location(flags)
	if config.IsInline(file) { // it may hold a leg's credentials
		file = ""
	}
	var given []string
	flags.Visit(func(f *pflag.Flag) { given = append(given, f.Name) })
	words := c.Parity.CommandLine(lake, file, given...)
	if c.OpenAPI != "" && !config.IsIrregular(c.OpenAPI) {
		words = append(words, "--openapi", files.Absolute(c.OpenAPI))
	}
	if len(c.Parity.By) > 0 && slices.Contains(words, files.Absolute(file)) {
		words = append(words, "--by=") // or the command would need the client list and the key
	}
	return words
}

// showFlags returns the flags with which replay --show asks both paths again, and judges as the words of
// parity do. It returns nil unless the config file is that of a replay, and one that sends no writes.
func (a *app) showFlags(flags *pflag.FlagSet, parityWords []string) []string {
	c, file := &a.config, files.Absolute(config.Location(flags))
	hasInput := c.Replay.From != "" || c.Clients != "" && len(c.Replay.Steps) > 0
	if !slices.Contains(parityWords, file) || c.Prod.URL == "" || c.Test.URL == "" || !hasInput || c.Replay.Writes || c.Clients == "-" || c.Replay.From == "-" {
		return nil
	}
	words := []string{"--config", file}
	for i, word := range parityWords {
		if word == "--threshold" || word == "--score" || word == "--max-failing-pairs" {
			words = append(words, parityWords[i:i+2]...)
		}
	}
	for _, name := range []string{"client-column", "client-separator"} {
		if flags.Changed(name) {
			words = append(words, "--"+name, flags.Lookup(name).Value.String())
		}
	}
	paths := a.replayPaths()
	for _, name := range []string{"from", "clients", "openapi", "proto", config.KeyFileFlag} {
		if len(paths[name]) > 0 && (name != "clients" || c.Replay.From == "") && !config.IsIrregular(paths[name][0]) {
			for _, path := range paths[name] {
				words = append(words, "--"+name, files.Absolute(path))
			}
		}
	}
	return words
}

// replayPaths returns the files and folders that are in force for a replay, by their flags.
func (a *app) replayPaths() map[string][]string {
	c := &a.config
	paths := map[string][]string{"proto": c.Proto}
	for name, path := range map[string]string{
		"from": c.Replay.From, "clients": c.Clients, "openapi": c.OpenAPI, config.KeyFileFlag: c.Redact.KeyFile,
		"lake": c.Lake, "spool": c.Spool, "state": c.Replay.State,
	} {
		if path != "" {
			paths[name] = []string{path}
		}
	}
	return paths
}

// replayAgain returns this process's command line as it must be in any working directory. In another lake,
// the replay would find no state and start over.
func (a *app) replayAgain(flags *pflag.FlagSet) []string {
	c, paths := &a.config, a.replayPaths()
	if file := config.Location(flags); file != "" {
		paths["config"] = []string{file}
	}
	// Some flags are errors where they would do nothing.
	if c.Replay.Via != "" || a.usesFirehose() {
		delete(paths, "lake")
	}
	if !a.usesFirehose() {
		delete(paths, "spool")
	}
	if c.Replay.From != "" && !a.onCommandLine["clients"] {
		delete(paths, "clients")
	}

	words := []string{os.Args[0], "replay"}
	if strings.ContainsRune(words[0], os.PathSeparator) {
		words[0] = files.Absolute(words[0])
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		for _, path := range paths[name] {
			if absolute := files.Absolute(path); absolute != path || a.onCommandLine[name] || len(paths[name]) > 1 {
				words = append(words, "--"+name, absolute)
			}
		}
	}
	for args := os.Args[1:]; len(args) > 0; args = args[1:] {
		name, _, hasValue := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		f := flags.Lookup(name)
		if f == nil { // the word replay
			continue
		}
		n := 1
		if !hasValue && f.NoOptDefVal == "" {
			n = 2
		}
		if len(paths[name]) == 0 {
			words = append(words, args[:n]...)
		}
		args = args[n-1:]
	}
	return words
}
