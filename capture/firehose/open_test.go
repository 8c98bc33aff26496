package firehose

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/darkfork/darkfork/capture/firehose/internal/spool"
)

func TestASpoolThatCannotBeOpenedIsTriedAgain(t *testing.T) {
	// Each of these blocks the spool, and returns what clears the way.
	file := func(name string) func(*fixture) func() error {
		return func(f *fixture) func() error {
			path := filepath.Join(f.dir, name)
			f.must(os.MkdirAll(filepath.Dir(path), 0o700))
			f.must(os.WriteFile(path, nil, 0o600))
			return func() error { return os.Remove(path) }
		}
	}
	for why, block := range map[string]func(*fixture) func() error{
		"not a directory":      file(""),
		"a spool of version 2": file("_spool.v2"),
		"is a directory": func(f *fixture) func() error {
			mend := file("_spool.v1/stray")(f)
			return func() error { return errors.Join(mend(), os.Remove(filepath.Join(f.dir, "_spool.v1"))) }
		},
		"locked by another": func(f *fixture) func() error {
			old := spool.New(f.dir, defaultSpoolSize)
			f.must(old.Append(spoolChunks(f.lines(5, 100))))
			f.must(old.PutTally(f.lines(1, 100)))
			return old.Close
		},
	} {
		t.Run(why, func(t *testing.T) {
			withFixture(t, faults{}, func(f *fixture) {
				mend := block(f)
				_, err := Open(f.Context(), f.options(Options{Batch: true}))
				f.wantError(err, why)

				const tally = `{"dropped":1}` + "\n"
				s := f.open(Options{})
				f.wantError(s.Write(f.Context(), []byte("{}\n")), why)
				f.wantError(s.WriteTally(f.Context(), []byte(tally)), why)
				time.Sleep(time.Minute)
				if f.Delivered() != tally || s.counters.dropped.Load() != 1 {
					f.Errorf("without a spool, it shipped %q and dropped %d", f.Delivered(), s.counters.dropped.Load())
				}

				f.must(mend())
				f.must(s.Write(f.Context(), f.lines(3, 100)))
				f.must(s.Close(f.Context()))
				f.wantDelivered(0)
			})
		})
	}
}

func TestAStopWithNoSpoolDoesNotAdviseAFlush(t *testing.T) {
	withFixture(t, faults{Down: true}, func(f *fixture) {
		f.must(os.WriteFile(f.dir, nil, 0o600))
		s := f.open(Options{})
		f.wantError(s.WriteTally(f.Context(), f.lines(1, 100)), "not a directory")
		err := f.closeWithin(s, 5*time.Second)
		f.wantError(err, nameUnreachable)
		if said := err.Error() + f.logged(); strings.Contains(said, "darkfork flush") {
			f.Error(said)
		}
	})
}

func TestRecordsWaitInTheSpoolForAWSSettingsAndCredentials(t *testing.T) {
	const troubleLasts = 2 * time.Minute
	for name, c := range map[string]struct {
		loadErr             error // until the trouble is over
		loadTakes, keysTake time.Duration
	}{
		"the settings fail": {loadErr: errors.New("no such profile")},
		"the settings hang": {loadTakes: troubleLasts},
		"credentials always take longer than a call may": {keysTake: 7 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, faults{}, func(f *fixture) {
				began := time.Now()
				var loading atomic.Int32
				s := f.open(Options{AWS: func(ctx context.Context) (aws.Config, error) {
					defer loading.Add(-1)
					if loading.Add(1) > 1 {
						f.Error("loads pile up")
					}
					time.Sleep(c.loadTakes - time.Since(began))
					config, err := f.Config(ctx)
					keys := config.Credentials
					config.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
						time.Sleep(c.keysTake)
						return keys.Retrieve(ctx)
					}))
					if time.Since(began) < troubleLasts {
						err = errors.Join(err, c.loadErr)
					}
					return config, err
				}})
				if waited := time.Since(began); waited > 0 {
					f.Errorf("Open waited for %s", waited)
				}
				f.must(s.Write(f.Context(), f.lines(10, 100)))
				time.Sleep(troubleLasts + 10*time.Second)
				f.wantDelivered(0)
				if log := f.logged(); !strings.Contains(log, nameNoCredentials) || !strings.Contains(log, "takes records again") {
					f.Errorf("the log is:\n%s", log)
				}
			})
		})
	}
}
