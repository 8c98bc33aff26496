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
	"github.com/darkfork/darkfork/cmd/darkfork/internal/retention"
	"github.com/darkfork/darkfork/cmd/internal/cli"
)

const (
	defaultLake  = "./lake"
	defaultSpool = "./spool"
	// Records are spooled in batches of about 256 KiB, and a batch must fit whole.
	minSpoolSize = 512 << 10
)

// sinkFlags registers the flags of the commands that store pairs.
func (a *app) sinkFlags(f *pflag.FlagSet) { a.sinkFlagsFor(f, "pairs", &a.config.Spool, defaultSpool) }

func (a *app) sinkFlagsFor(f *pflag.FlagSet, records string, spool *string, spoolDefault string) {
	c := &a.config
	f.StringVar(&c.Lake, "lake", defaultLake, "store "+records+" in this `folder`")
	f.Var(&c.Retention, "retention", "delete the local lake's hours once they are this old, as in 30d (default never)")
	f.StringVar(&c.Firehose, "firehose", "", "ship "+records+" to this Firehose `stream`, in place of --lake")
	f.StringVar(spool, "spool", spoolDefault, "the `folder` where records wait for Firehose")
	f.Var(&c.SpoolSize, "spool-size", "the most that may wait in the spool (default 1GiB)")
	cli.KeyFlag(f, &a.config)
}

// sinkOptions holds the sink settings that depend on the command and not on the config.
type sinkOptions struct {
	// batch makes the command fail if the spool cannot be opened, a generated key cannot be kept or
	// the stream cannot be written, and makes writes wait while the spool is full.
	batch       bool
	calls       bool          // the command records calls, not pairs
	giveUpAfter time.Duration // how long a batch waits for Firehose; zero for the default
	meter       metric.Meter  // nil for no metrics
}

// recorderOptions loads the redaction key and opens the sink, which the Recorder will close.
func (a *app) recorderOptions(ctx context.Context, sink sinkOptions) (o capture.Options, err error) {
	c := &a.config
	o = capture.Options{Run: c.Run, OfCalls: sink.calls, MaxBody: int(c.MaxBody), Logger: a.logger}
	if err := a.checkSink(); err != nil {
		return o, err
	}
	var keepKey func() error
	if sink.batch {
		o.Redactor, err = c.Redactor(a.logger)
	} else {
		o.Redactor, keepKey, err = c.SidecarRedactor(a.logger)
	}
	if err != nil {
		return o, err
	}
	if a.usesFirehose() {
		o.Sink, err = firehose.Open(ctx, a.firehoseOptions(sink))
	} else {
		o.Sink = a.folderSink()
	}
	if keepKey != nil {
		a.logger.Error("cannot store records until the redaction key is kept: requests are still served", "error", keepKey())
		o.Sink = &unkeptKeySink{Sink: o.Sink, keepKey: keepKey}
	}
	return o, err
}

// An unkeptKeySink refuses records until their redaction key has been kept. Tallies hold no tokens,
// so they go through, and the lake counts the drops.
type unkeptKeySink struct {
	capture.Sink
	keepKey func() error // nil once it has succeeded
}

func (s *unkeptKeySink) Write(ctx context.Context, lines []byte) error {
	if s.keepKey != nil {
		if err := s.keepKey(); err != nil {
			return err
		}
		s.keepKey = nil
	}
	return s.Sink.Write(ctx, lines)
}

func (a *app) folderSink() capture.Sink {
	if keep := time.Duration(a.config.Retention); keep > 0 {
		return retention.Folder(a.config.Lake, keep, a.logger)
	}
	return capture.Folder(a.config.Lake)
}

// usesFirehose reports whether records go to Firehose. A config file may name both a stream and a
// lake, the lake being for parity to read. So a lake wins only if it is set at a higher precedence
// than the stream.
func (a *app) usesFirehose() bool {
	c := &a.config
	lakeByVariable := os.Getenv("DARKFORK_LAKE") != "" && os.Getenv("DARKFORK_FIREHOSE") == "" && isFolder(c.Lake)
	return c.Firehose != "" && (a.onCommandLine["firehose"] || !a.onCommandLine["lake"] && !lakeByVariable)
}

func isFolder(lake string) bool { return lake != "" && !strings.Contains(lake, "://") }

func (a *app) checkSink() error {
	c := &a.config
	if a.usesFirehose() {
		switch err := c.RequireKey(); {
		case a.onCommandLine["lake"]:
			return errors.New("--lake and --firehose are two places for the same pairs: give one")
		case a.onCommandLine["retention"]:
			return errors.New("--retention is for a local lake: with Firehose, give the bucket a lifecycle rule")
		case c.SpoolSize != 0 && c.SpoolSize < minSpoolSize:
			return errors.New("spool_size: under 512KiB, a busy moment's records would never fit: give a size such as 1GiB")
		case err != nil:
			return fmt.Errorf("firehose: %w", err)
		}
		return nil
	}
	switch {
	case a.onCommandLine["firehose"] && !a.onCommandLine["lake"]: // likely an unset shell variable
		return errors.New("--firehose is empty: give a stream's name, or --lake for a local folder")
	case a.onCommandLine["spool"] || a.onCommandLine["spool-size"]:
		return errors.New("--spool and --spool-size are for Firehose: give --firehose STREAM, or leave them out")
	case c.Retention > 0 && time.Duration(c.Retention) < time.Hour:
		return errors.New("retention: the lake is kept by the hour, and m means minutes: give an age such as 12h or 30d")
	case !isFolder(c.Lake):
		return fmt.Errorf("lake: %q is not a folder on this machine: give one such as %s, or reach S3 with --firehose STREAM", c.Lake, defaultLake)
	}
	return nil
}

func (a *app) firehoseOptions(sink sinkOptions) firehose.Options {
	c := &a.config
	return firehose.Options{
		Stream: c.Firehose, Spool: c.Spool, SpoolSize: int64(c.SpoolSize), Batch: sink.batch, GiveUpAfter: sink.giveUpAfter,
		Logger: a.logger, Meter: sink.meter,
	}
}

// destination returns where the pairs go, for logging.
func (a *app) destination() string {
	if a.usesFirehose() {
		return "firehose:" + a.config.Firehose
	}
	return a.config.Lake
}
