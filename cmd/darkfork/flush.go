package main

import (
	"errors"
	"fmt"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/darkfork/darkfork/capture/firehose"
	"github.com/darkfork/darkfork/cmd/internal/cli"
)

func (a *app) flushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flush --spool DIR --firehose STREAM",
		Short: "Ship a spool that a proxy or a replay left behind",
		Long: `Sends what is in the spool to Firehose, and exits with 0 once all of it has
been taken. It exits with 2 if AWS refuses the stream or the credentials, or
takes nothing for a minute; what is left stays in the spool.

The records are redacted already, so it needs no key.`,
		Example: `  darkfork flush --spool /var/lib/darkfork/spool --firehose pairs`,
		Args:    cli.AtMost(0),
		RunE:    a.runFlush,
	}
	c, f := &a.config, cmd.Flags()
	f.StringVar(&c.Spool, "spool", defaultSpool, "the spool's `folder`")
	f.StringVar(&c.Firehose, "firehose", "", "the Firehose `stream` to ship to")
	return cmd
}

func (a *app) runFlush(cmd *cobra.Command, _ []string) error {
	if a.config.Firehose == "" {
		return errors.New("flush needs --firehose, with the name of the stream to ship to")
	}
	ctx, restore := signal.NotifyContext(cmd.Context(), cli.StopSignals()...)
	defer restore()
	records, err := firehose.Drain(ctx, a.firehoseOptions(sinkOptions{}))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The spool is empty. Records shipped to %s: %d\n", a.config.Firehose, records)
	return err
}
