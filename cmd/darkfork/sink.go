package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/firehose"
	"github.com/darkfork/darkfork/cmd/internal/cli"
)

const (
	defaultLake  = "./lake"
	defaultSpool = "./spool"
	// Records are spooled about 256 KiB at a time, all or none.
	minSpoolSize = 512 << 10
)

// sinkFlags are for the commands that store pairs.
func (a *app) sinkFlags(f *pflag.FlagSet) { a.sinkFlagsFor(f, "pairs", &a.config.Spool, defaultSpool) }

func (a *app) sinkFlagsFor(f *pflag.FlagSet, records string, spool *string, usualSpool string) {
	c := &a.config
	f.StringVar(&c.Lake, "lake", defaultLake, "store "+records+" in this `folder`")
	f.Var(&c.Retention, "retention", "delete the local lake's hours once they are this old, as in 30d (default never)")
	f.StringVar(&c.Firehose, "firehose", "", "ship "+records+" to this Firehose `stream`, in place of --lake")
	f.StringVar(spool, "spool", usualSpool, "the `folder` where records wait for Firehose")
	f.Var(&c.SpoolSize, "spool-size", "the most that may wait in the spool (default 1GiB)")
	cli.KeyFlag(f, &a.config)
}

// A sinkUse is what a command asks of its sink.
type sinkUse struct {
	// batch makes a full spool wait, and a stream that cannot be written an error.
	batch       bool
	calls       bool          // it records calls, and no pairs
	giveUpAfter time.Duration // of a batch; zero for the default
	meter       metric.Meter  // nil for no metrics
}

// recorderOptions opens the sink, which the Recorder will close, and loads the key.
func (a *app) recorderOptions(ctx context.Context, use sinkUse) (o capture.Options, err error) {
	c := &a.config
	o = capture.Options{Run: c.Run, OfCalls: use.calls, MaxBody: int(c.MaxBody), Logger: a.logger}
	if err := a.checkSink(); err != nil {
		return o, err
	}
	if o.Redactor, err = c.Redactor(a.logger); err != nil {
		return o, err
	}
	if a.ships() {
		o.Sink, err = firehose.Open(ctx, a.firehoseOptions(use))
	} else {
		o.Sink = a.folder()
	}
	return o, err
}

// ships reports whether pairs go to Firehose. A lake beats a stream only from a
// higher layer of the settings, since a file may name both: its lake is for parity.
func (a *app) ships() bool {
	c := &a.config
	lakeByVariable := os.Getenv("DARKFORK_LAKE") != "" && os.Getenv("DARKFORK_FIREHOSE") == "" && isFolder(c.Lake)
	return c.Firehose != "" && (a.typed["firehose"] || !a.typed["lake"] && !lakeByVariable)
}

func isFolder(lake string) bool { return lake != "" && !strings.Contains(lake, "://") }

func (a *app) checkSink() error {
	c := &a.config
	if a.ships() {
		switch err := c.RequireKey(); {
		case a.typed["lake"]:
			return errors.New("--lake and --firehose are two places for the same pairs: give one")
		case a.typed["retention"]:
			return errors.New("--retention is for a local lake: with Firehose, give the bucket a lifecycle rule")
		case c.SpoolSize != 0 && c.SpoolSize < minSpoolSize:
			return errors.New("spool_size: under 512KiB, a busy moment's records would never fit: give a size such as 1GiB")
		case err != nil:
			return fmt.Errorf("firehose: %w", err)
		}
		return nil
	}
	switch {
	case a.typed["firehose"] && !a.typed["lake"]: // as from a variable of the shell's that is not set
		return errors.New("--firehose is empty: give a stream's name, or --lake for a local folder")
	case a.typed["spool"] || a.typed["spool-size"]:
		return errors.New("--spool and --spool-size are for Firehose: give --firehose STREAM, or leave them out")
	case c.Retention > 0 && time.Duration(c.Retention) < time.Hour:
		return errors.New("retention: the lake is kept by the hour, and m means minutes: give an age such as 12h or 30d")
	case !isFolder(c.Lake):
		return fmt.Errorf("lake: %q is not a folder on this machine: give one such as %s, or reach S3 with --firehose STREAM", c.Lake, defaultLake)
	}
	return nil
}

func (a *app) firehoseOptions(use sinkUse) firehose.Options {
	c := &a.config
	return firehose.Options{
		Stream: c.Firehose, Spool: c.Spool, SpoolSize: int64(c.SpoolSize), Batch: use.batch, GiveUpAfter: use.giveUpAfter,
		Logger: a.logger, Meter: use.meter,
	}
}

// destination names where the pairs go, for a log.
func (a *app) destination() string {
	if a.ships() {
		return "firehose:" + a.config.Firehose
	}
	return a.config.Lake
}
