package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/cmd/internal/config"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/proxy/replay"
)

// replaySummary returns the text printed when a replay ends, including the command to run next.
func (a *app) replaySummary(cmd *cobra.Command, o replay.Options, s *replay.Summary, took time.Duration) string {
	var b strings.Builder
	name := "Run " + o.Run
	unit := "client"
	if o.Shards > 1 && o.Only == "" {
		name += fmt.Sprintf(", shard %d/%d,", o.Shard, o.Shards)
	}
	total := countOf(s.Total, unit)
	if o.From != "" {
		unit = "request"
		total = countOf(s.Total, unit) + " of " + countOf(s.Clients, "client")
	}
	switch {
	case s.AlreadyFinished:
		fmt.Fprintf(&b, "%s had finished already, so nothing was sent. To replay again, give a new --run.\n", name)
	case s.Finished:
		fmt.Fprintf(&b, "%s replayed %s in %s.\n", name, total, took)
	default:
		fmt.Fprintf(&b, "%s stopped after %s of %s.\n", name, humanize.Comma(int64(s.Done)), total)
	}

	row := func(n int, what string) {
		if n > 0 && !s.AlreadyFinished {
			fmt.Fprintf(&b, "%11s  %s\n", humanize.Comma(int64(n)), what)
		}
	}
	row(s.Earlier, english.PluralWord(s.Earlier, unit, "")+" done before this start")
	row(s.Pairs, english.PluralWord(s.Pairs, "pair", ""))
	row(s.Failed, "of them not comparable: a service failed")
	row(s.Refused, "of them with a 4xx from production")
	row(s.Retries, english.PluralWord(s.Retries, "retry", "retries"))
	row(s.Unknown, "inconclusive: cut short around a write, which may have reached production and is not sent again")
	for _, cause := range slices.Sorted(maps.Keys(s.Problems)) {
		row(s.Problems[cause], "incomplete: "+cause)
	}
	for _, cause := range slices.Sorted(maps.Keys(s.Skipped)) {
		row(s.Skipped[cause], "skipped: "+cause)
	}

	switch {
	case s.Finished:
		fmt.Fprintf(&b, "\n%s\n", a.parityHint(cmd, o))
	case o.State == "" || o.Only != "":
		b.WriteString("\nThe run has no --state, so it can only start over.\n")
	case a.onCommandLine["header"] || config.IsInline(config.Location(cmd.Flags())): // either may hold a credential, so the command line is not printed
		fmt.Fprintf(&b, "\nTo go on, give the same command with %s.\n", shell.Command("--run", o.Run))
	default:
		again := a.replayAgain(cmd.Flags())
		if a.config.Run == "" {
			again = append(again, "--run", o.Run)
		}
		fmt.Fprintf(&b, "\nTo go on:\n  %s\n", shell.Command(again...))
	}
	return b.String()
}

// parityHint returns the parity command that scores the run, with a line to introduce it.
func (a *app) parityHint(cmd *cobra.Command, o replay.Options) string {
	c := &a.config
	lead := "To score it"
	if o.Shards > 1 && o.Only == "" {
		lead += ", once every shard has finished"
	}
	lake, wait, unknown := c.Lake, "", ""
	switch {
	case o.Via != "":
		// The sidecar may still be storing the last pairs.
		wait = "1m"
		if !isFolder(lake) || a.usesFirehose() {
			wait = "20m"
		}
		if lake == defaultLake && !cmd.Flags().Changed("lake") {
			unknown, lead = "the lake of the sidecar", lead+", with the sidecar's lake for LAKE"
		}
	case a.usesFirehose():
		wait = "20m"
		if isFolder(lake) {
			unknown, lead = "the place in S3", lead+", with the s3://BUCKET/PREFIX that the stream delivers to for LAKE"
		}
	}
	words := append(a.parityWords(cmd.Flags(), lake), "--run", o.Run)
	if unknown != "" {
		words[2] = shell.Variable("LAKE", unknown)
	}
	if wait != "" {
		words = append(words, "--wait", wait)
	}
	return lead + ":\n  " + shell.CommandWithVariables(words...)
}

func countOf(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
