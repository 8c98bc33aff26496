// Package firehose is the [capture.Sink] that ships records to Amazon Data
// Firehose. They go to a spool on disk first, and leave it only when Firehose has
// taken them, so delivery is at least once and survives a restart.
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
	// Spool is the folder where records wait. One process at a time can have it.
	Spool string
	// SpoolSize is the most bytes that may wait. Zero means 1 GiB.
	SpoolSize int64
	// Batch is for a job that would rather wait or fail than drop records. Write
	// then waits for room. Write, Flush and Close fail once AWS has refused the
	// stream or the credentials, or has taken nothing for GiveUpAfter of their wait.
	// Without Batch, a full spool fails Write at once and shipping never gives up.
	Batch bool
	// GiveUpAfter bounds a Batch's wait. Zero means a minute, which is also the most
	// while the stream has never taken anything, as its endpoint may be wrong.
	GiveUpAfter time.Duration
	// AWS loads the settings: at the start, and again after AWS has refused their
	// credentials. Nil means the standard variables, files and roles.
	AWS func(context.Context) (aws.Config, error)
	// Logger hears of what keeps records in the spool. Nil means slog.Default.
	Logger *slog.Logger
	// Meter gets the metrics, also after Close, so that its last export says what
	// was left behind. Nil means none.
	Meter metric.Meter
}

var streamName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// Open locks the spool, which it makes if need be, and starts to ship what is in
// it. It does not wait for AWS. ctx bounds only the opening; Close ends the Sink.
func Open(ctx context.Context, o Options) (capture.Sink, error) {
	s, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func open(ctx context.Context, o Options) (*sink, error) {
	switch {
	case !streamName.MatchString(o.Stream):
		return nil, fmt.Errorf("firehose: %q is not a stream's name: give the name alone, of up to 64 letters, digits, dots, dashes and underscores", o.Stream)
	case o.Spool == "":
		return nil, errors.New("spool: it is empty: give a folder such as ./spool")
	case o.SpoolSize < 0:
		return nil, errors.New("spool_size: it is negative: give a size such as 1GiB")
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.AWS == nil {
		o.AWS = awsconfig.Load
	}
	to := &stream{name: o.Stream, load: o.AWS}
	if _, err := to.connect(ctx); err != nil {
		return nil, err
	}
	from, err := spool.Open(o.Spool, cmp.Or(o.SpoolSize, defaultSpoolSize))
	if err != nil {
		return nil, fmt.Errorf("spool: %w", err)
	}
	s := &sink{shipper: newShipper(from, to, o), dir: o.Spool, giveUpAfter: cmp.Or(o.GiveUpAfter, maxStall)}
	if err := s.observe(o.Meter); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	s.start()
	return s, nil
}

// Drain ships the spool that a process left behind, as a Batch does, and returns
// how many records Firehose took. It makes no spool where there is none.
func Drain(ctx context.Context, o Options) (records int64, err error) {
	if err := spool.Find(o.Spool); err != nil {
		return 0, fmt.Errorf("spool: %w", err)
	}
	o.Batch = true
	s, err := open(ctx, o)
	if err != nil {
		return 0, err
	}
	err = s.Close(ctx)
	return s.counts.shipped.Load(), err
}
