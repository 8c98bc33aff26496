// Package firehose is the [capture.Sink] that ships records to Amazon Data Firehose. Records
// go to a spool on disk first, and are deleted from it only when Firehose has accepted them,
// so delivery is at least once and survives a restart.
package firehose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/firehose/internal/spool"
	"github.com/darkfork/darkfork/internal/awsconfig"
)

const defaultSpoolSize = 1 << 30

// Options configure the Sink. Stream and Spool are required.
type Options struct {
	// Stream is the name of a Direct PUT stream.
	Stream string
	// Spool is the folder where records wait to be shipped. Only one process at a time can use
	// it.
	Spool string
	// SpoolSize is the spool's size limit in bytes. Zero means 1 GiB.
	SpoolSize int64
	// Batch is for a job that should wait or fail instead of dropping records. Write then
	// blocks while the spool is full. Write, Flush and Close fail once AWS has rejected the
	// stream or the credentials, or once they have waited for GiveUpAfter with nothing
	// accepted. Without Batch, Write fails at once on a full spool, and shipping retries
	// forever.
	Batch bool
	// GiveUpAfter is how long a Batch waits with nothing accepted. Zero means a minute. Until
	// the stream has accepted something, the wait is at most a minute, as the endpoint may be
	// wrong.
	GiveUpAfter time.Duration
	// AWS loads the AWS settings. It is called when they are first needed, and again whenever the
	// credentials are missing or rejected. Nil means the standard variables, files and roles.
	AWS func(context.Context) (aws.Config, error)
	// Logger receives the errors that keep records in the spool. Nil means slog.Default.
	Logger *slog.Logger
	// Meter receives the metrics. They stay registered after Close, so that the last export
	// shows what is left in the spool. Nil means no metrics.
	Meter metric.Meter
}

var streamName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// Open returns the Sink, or an error that names a mistake in the settings. ctx applies only to
// Open itself; call Close to stop the Sink.
//
// Nothing that may mend by itself makes Open fail or wait. The spool is created and locked at
// the first write, and what an earlier process left in it is then shipped. While it cannot be
// opened, each write fails and tries again, and tallies are shipped from memory.
//
// A Batch instead opens the spool and loads the AWS settings at once, and fails if it cannot.
func Open(ctx context.Context, o Options) (capture.Sink, error) {
	s, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// validate checks o and fills in its defaults.
func (o *Options) validate() error {
	switch {
	case !streamName.MatchString(o.Stream):
		return fmt.Errorf("firehose: %q is not a stream's name: give the name alone, of up to 64 letters, digits, dots, dashes and underscores", o.Stream)
	case o.Spool == "":
		return errors.New("spool: it is empty: give a folder such as ./spool")
	case o.SpoolSize < 0:
		return errors.New("spool_size: it is negative: give a size such as 1GiB")
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.SpoolSize = cmp.Or(o.SpoolSize, defaultSpoolSize)
	o.GiveUpAfter = cmp.Or(o.GiveUpAfter, defaultGiveUpAfter)
	return nil
}

func open(ctx context.Context, o Options) (*sink, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if o.AWS == nil {
		if err := awsconfig.CheckRegion(ctx); err != nil {
			return nil, err
		}
		o.AWS = awsconfig.Load
	}
	from, to := spool.New(o.Spool, o.SpoolSize), &stream{name: o.Stream, load: o.AWS}
	if o.Batch {
		if _, err := to.connect(ctx); err != nil {
			return nil, err
		}
		if err := from.Open(); err != nil {
			return nil, fmt.Errorf("spool: %w", err)
		}
	}
	s := &sink{shipper: newShipper(from, to, o), dir: o.Spool, giveUpAfter: o.GiveUpAfter}
	if err := s.registerMetrics(o.Meter); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	s.start()
	return s, nil
}

// Drain ships the spool that a process left behind, as a Batch does, and returns how many
// records Firehose accepted. It fails if there is no spool.
func Drain(ctx context.Context, o Options) (records int64, err error) {
	if err := spool.Check(o.Spool); err != nil {
		return 0, fmt.Errorf("spool: %w", err)
	}
	o.Batch = true
	s, err := open(ctx, o)
	if err != nil {
		return 0, err
	}
	err = s.Close(ctx)
	return s.counters.shipped.Load(), err
}
