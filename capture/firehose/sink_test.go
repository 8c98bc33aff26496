package firehose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/darkfork/darkfork/capture/firehose/internal/spool"
	"github.com/darkfork/darkfork/internal/firehosetest"
)

func (f *fixture) closeWithin(s *sink, d time.Duration) error {
	ctx, cancel := context.WithTimeout(f.Context(), d)
	defer cancel()
	return s.Close(ctx)
}

func TestAFullSpoolDropsRecordsAndKeepsTheNewestTally(t *testing.T) {
	for _, by := range []string{"itself", "its close", "the next process"} {
		t.Run("shipped by "+by, func(t *testing.T) {
			withFixture(t, faults{Down: true}, func(f *fixture) {
				s := f.open(Options{SpoolSize: 1000})
				f.must(s.Write(f.Context(), f.lines(10, 100)))
				for i := range 600 {
					if err := s.Write(f.Context(), []byte("{}\n")); !errors.Is(err, spool.ErrFull) {
						f.Fatal(err)
					}
					f.must(s.WriteTally(f.Context(), fmt.Appendf(nil, `{"dropped":%d}`+"\n", i+1)))
					time.Sleep(100 * time.Millisecond)
				}
				if len(f.spooled()) != 1000 || s.counters.dropped.Load() != 600 || s.spool.Age() != time.Minute {
					f.Errorf("the spool has %d bytes, %s old", len(f.spooled()), s.spool.Age())
				}
				switch by {
				case "itself":
					f.Set(faults{})
					time.Sleep(10 * time.Second)
				case "its close":
					f.Set(faults{})
					f.must(s.Close(f.Context()))
				default:
					f.wantError(f.closeWithin(s, time.Second), "1000 B")
					f.Set(faults{})
					f.must(f.open(Options{SpoolSize: 1000}).Close(f.Context()))
				}
				_ = s.Close(f.Context())
				f.must(f.open(Options{}).Close(f.Context())) // a new sink must find nothing more to ship
				got := f.Delivered()
				f.wantDelivered(0)
				if strings.Count(got, `{"dropped":600}`) != 1 || strings.Count(got, "dropped") > 2 {
					f.Errorf("got:\n%s", got)
				}
			})
		})
	}
}

func TestATallyGoesAheadOfThePairsThatItCounts(t *testing.T) {
	withFixture(t, faults{Quota: 300_000, WholeCalls: true}, func(f *fixture) {
		s := f.open(Options{})
		f.must(s.Write(f.Context(), f.lines(5000, 4000)))
		time.Sleep(time.Second) // every worker now holds more than it can ship before Close times out
		f.must(s.WriteTally(f.Context(), []byte(`{"recorded":5000}`+"\n")))
		f.wantError(f.closeWithin(s, 20*time.Second), "stay in the spool")
		if !strings.Contains(f.Delivered(), `{"recorded":5000}`) {
			f.Error("the lake cannot tell that it lacks pairs")
		}
	})
}

func TestABatchGoesOnWithCredentialsThatWereReplaced(t *testing.T) {
	withFixture(t, faults{Key: "new"}, func(f *fixture) {
		key := "old"
		s := f.open(Options{Batch: true, AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := f.Config(ctx)
			c.Credentials = firehosetest.Key(key)
			key = "new"
			return c, err
		}})
		f.must(s.Write(f.Context(), f.lines(10, 100)))
		f.must(s.Close(f.Context()))
		f.wantDelivered(0)
	})
}

func TestABatchWaitsForRoom(t *testing.T) {
	withFixture(t, faults{Latency: 4 * time.Second}, func(f *fixture) {
		s := f.open(Options{Batch: true, SpoolSize: 1000})
		for range 50 { // longer than defaultGiveUpAfter in all, but with progress
			f.must(s.Write(f.Context(), f.lines(6, 100)))
			f.must(s.WriteTally(f.Context(), []byte(`"`+strings.Repeat("t", 500)+"\"\n")))
		}
		f.must(s.Flush(f.Context()))
		f.wantDelivered(0)
		f.wantError(s.Write(f.Context(), f.lines(11, 100)), "raise spool_size")
	})
}

func TestWhatAWSRefusesIsNamedAndStaysInTheSpool(t *testing.T) {
	for _, name := range []string{"ResourceNotFoundException", "AccessDeniedException", "ExpiredTokenException", nameNoCredentials} {
		options := func(f *fixture, batch bool) Options {
			return Options{Batch: batch, AWS: func(ctx context.Context) (aws.Config, error) {
				c, err := f.Config(ctx)
				if name == nameNoCredentials {
					c.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
						return aws.Credentials{}, errors.New("no role")
					})
				}
				return c, err
			}}
		}
		t.Run(name+" fails a batch at once", func(t *testing.T) {
			withFixture(t, faults{Code: name}, func(f *fixture) {
				s := f.open(options(f, true))
				began := time.Now()
				f.must(s.Write(f.Context(), f.lines(10, 100)))
				f.wantError(s.Flush(f.Context()), name)
				f.wantError(s.Write(f.Context(), []byte("{}\n")), name)
				f.wantError(s.Close(f.Context()), name, "1000 B", "darkfork flush --spool ")
				if time.Since(began) > 0 || len(f.spooled()) != 1000 || f.logged() != "" {
					f.Errorf("after %s the spool has %d bytes, and the log:\n%s", time.Since(began), len(f.spooled()), f.logged())
				}
			})
		})
		t.Run(name+" does not hold up a stop", func(t *testing.T) {
			withFixture(t, faults{Code: name}, func(f *fixture) {
				s := f.open(options(f, false))
				f.must(s.WriteTally(f.Context(), f.lines(1, 100)))
				if log := f.logged(); !strings.Contains(log, name) || !strings.Contains(log, "level=ERROR") {
					f.Errorf("the log at start is %q", f.logged())
				}
				time.Sleep(time.Minute)
				f.must(s.Write(f.Context(), f.lines(9, 100)))
				began := time.Now()
				f.wantError(s.Close(f.Context()), name, "1000 B")
				if time.Since(began) > 2*breakerCooldown {
					f.Errorf("it took %s", time.Since(began))
				}
				f.Set(faults{})
				if n, err := Drain(f.Context(), f.options(Options{})); n != 10 || err != nil {
					f.Errorf("Drain gave %d, %v", n, err)
				}
				f.wantDelivered(0)
			})
		})
	}
}

func TestAnOutageFailsABatchAfterAMinute(t *testing.T) {
	withFixture(t, faults{Down: true}, func(f *fixture) {
		s := f.open(Options{Batch: true, SpoolSize: 1000})
		time.Sleep(time.Hour) // idle time must not count as waiting
		began := time.Now()
		f.must(s.Write(f.Context(), f.lines(10, 100)))
		f.wantError(s.Write(f.Context(), f.lines(1, 100)), "taken nothing for 60 s", nameUnreachable)
		f.wantError(s.Close(f.Context()), "taken nothing", "1000 B")
		if time.Since(began) != defaultGiveUpAfter {
			f.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestABatchWaitsLongerOnlyForAStreamThatHasWorked(t *testing.T) {
	for worked, says := range map[bool]string{false: "for 60 s", true: "for 600 s"} {
		t.Run(says, func(t *testing.T) {
			withFixture(t, faults{}, func(f *fixture) {
				s := f.open(Options{Batch: true, GiveUpAfter: 10 * time.Minute})
				if worked {
					f.must(s.Write(f.Context(), f.lines(1, 100)))
					f.must(s.Flush(f.Context()))
				}
				f.Set(faults{Down: true})
				f.must(s.Write(f.Context(), f.lines(1, 100)))
				f.wantError(s.Flush(f.Context()), "taken nothing "+says)
			})
		})
	}
}

func TestARestartSendsOnlyWhatWasLeft(t *testing.T) {
	withFixture(t, faults{Quota: 1 << 20}, func(f *fixture) {
		f.dir = filepath.Join(f.dir, "it's here")
		s := f.open(Options{})
		f.must(s.Write(f.Context(), f.lines(1500, 4000)))
		f.wantError(f.closeWithin(s, 2*time.Second), `it'\''s here' --firehose pairs`)
		if f.Stats().Records == 0 || !strings.Contains(f.logged(), "still shipping") {
			f.Errorf("%+v\n%s", f.Stats(), f.logged())
		}
		f.must(f.open(Options{}).Close(f.Context()))
		f.wantDelivered(0)
	})
}

// The golden spool has an intact segment, a segment that a power cut left with a hole and a
// partial last line, and a tally in the tally file.
func TestASpoolOfVersion1IsShipped(t *testing.T) {
	withFixture(t, faults{}, func(f *fixture) {
		f.must(os.CopyFS(f.dir, os.DirFS("testdata/spool-v1")))
		s := f.open(Options{})
		f.must(s.Write(f.Context(), f.lines(1, 100)))
		f.must(s.Close(f.Context()))
		f.wantDelivered(0)
		want, err := os.ReadFile("testdata/shipped-v1.ndjson")
		f.must(err)
		got := f.Delivered()
		for line := range strings.Lines(string(want)) {
			if !strings.Contains("\n"+got, "\n"+line) {
				f.Errorf("it did not ship %s", line)
			}
		}
		if len(got) != len(want)+100 || s.counters.damaged.Load() != 2 || !strings.Contains(f.logged(), "torn") {
			f.Errorf("it shipped:\n%s\nand logged:\n%s", got, f.logged())
		}
	})
}

func TestASegmentThatIsDeletedLeavesATrace(t *testing.T) {
	withFixture(t, faults{}, func(f *fixture) {
		s := f.open(Options{Batch: true})
		f.must(s.Write(f.Context(), f.lines(3, 100)))
		f.must(os.Remove(f.segments()[0]))
		f.wantError(s.Flush(f.Context()), "deleted")
		if f.Delivered() != `{"damaged":"300 bytes of a spool were torn or lost"}`+"\n" {
			f.Errorf("it shipped %q", f.Delivered())
		}
	})
}
