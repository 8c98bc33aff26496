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

func (r *rig) closeWithin(s *sink, d time.Duration) error {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	defer cancel()
	return s.Close(ctx)
}

func TestAFullSpoolDropsRecordsAndKeepsTheNewestTally(t *testing.T) {
	for _, by := range []string{"itself", "its close", "the next process"} {
		t.Run("shipped by "+by, func(t *testing.T) {
			inBubble(t, faults{Down: true}, func(r *rig) {
				s := r.open(Options{SpoolSize: 1000})
				r.ok(s.Write(r.Context(), r.lines(10, 100)))
				for i := range 600 {
					if err := s.Write(r.Context(), []byte("{}\n")); !errors.Is(err, spool.ErrFull) {
						r.Fatal(err)
					}
					r.ok(s.WriteTally(r.Context(), fmt.Appendf(nil, `{"dropped":%d}`+"\n", i+1)))
					time.Sleep(100 * time.Millisecond)
				}
				if len(r.spooled()) != 1000 || s.counts.dropped.Load() != 600 || s.spool.Age() != time.Minute {
					r.Errorf("the spool has %d bytes, %s old", len(r.spooled()), s.spool.Age())
				}
				switch by {
				case "itself":
					r.Set(faults{})
					time.Sleep(10 * time.Second)
				case "its close":
					r.Set(faults{})
					r.ok(s.Close(r.Context()))
				default:
					r.fails(r.closeWithin(s, time.Second), "1000 B")
					r.Set(faults{})
					r.ok(r.open(Options{SpoolSize: 1000}).Close(r.Context()))
				}
				_ = s.Close(r.Context())
				r.ok(r.open(Options{}).Close(r.Context())) // which finds nothing more
				got := r.Delivered()
				if r.arrived(0); strings.Count(got, `{"dropped":600}`) != 1 || strings.Count(got, "dropped") > 2 {
					r.Errorf("got:\n%s", got)
				}
			})
		})
	}
}

func TestATallyGoesAheadOfThePairsThatItCounts(t *testing.T) {
	inBubble(t, faults{Quota: 300_000, WholeCalls: true}, func(r *rig) {
		s := r.open(Options{})
		r.ok(s.Write(r.Context(), r.lines(5000, 4000)))
		time.Sleep(time.Second) // in which every worker takes on more than it can ship in time
		r.ok(s.WriteTally(r.Context(), []byte(`{"recorded":5000}`+"\n")))
		if r.fails(r.closeWithin(s, 20*time.Second), "stay in the spool"); !strings.Contains(r.Delivered(), `{"recorded":5000}`) {
			r.Error("the lake cannot tell that it lacks pairs")
		}
	})
}

func TestABatchGoesOnWithCredentialsThatWereReplaced(t *testing.T) {
	inBubble(t, faults{Key: "new"}, func(r *rig) {
		key := "old"
		s := r.open(Options{Batch: true, AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := r.Config(ctx)
			c.Credentials, key = firehosetest.Key(key), "new"
			return c, err
		}})
		r.ok(s.Write(r.Context(), r.lines(10, 100)))
		r.ok(s.Close(r.Context()))
		r.arrived(0)
	})
}

func TestABatchWaitsForRoom(t *testing.T) {
	inBubble(t, faults{Latency: 4 * time.Second}, func(r *rig) {
		s := r.open(Options{Batch: true, SpoolSize: 1000})
		for range 50 { // for longer than maxStall, but with progress
			r.ok(s.Write(r.Context(), r.lines(6, 100)))
			r.ok(s.WriteTally(r.Context(), []byte(`"`+strings.Repeat("t", 500)+"\"\n")))
		}
		r.ok(s.Flush(r.Context()))
		r.arrived(0)
		r.fails(s.Write(r.Context(), r.lines(11, 100)), "raise spool_size")
	})
}

func TestWhatAWSRefusesIsNamedAndStaysInTheSpool(t *testing.T) {
	for _, name := range []string{"ResourceNotFoundException", "AccessDeniedException", "ExpiredTokenException", noCredentials} {
		options := func(r *rig, batch bool) Options {
			return Options{Batch: batch, AWS: func(ctx context.Context) (aws.Config, error) {
				c, err := r.Config(ctx)
				if name == noCredentials {
					c.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
						return aws.Credentials{}, errors.New("no role")
					})
				}
				return c, err
			}}
		}
		t.Run(name+" fails a batch at once", func(t *testing.T) {
			inBubble(t, faults{Code: name}, func(r *rig) {
				s, began := r.open(options(r, true)), time.Now()
				r.ok(s.Write(r.Context(), r.lines(10, 100)))
				r.fails(s.Flush(r.Context()), name)
				r.fails(s.Write(r.Context(), []byte("{}\n")), name)
				r.fails(s.Close(r.Context()), name, "1000 B", "darkfork flush --spool ")
				if time.Since(began) > 0 || len(r.spooled()) != 1000 || r.logged() != "" {
					r.Errorf("after %s the spool has %d bytes, and the log:\n%s", time.Since(began), len(r.spooled()), r.logged())
				}
			})
		})
		t.Run(name+" does not hold up a stop", func(t *testing.T) {
			inBubble(t, faults{Code: name}, func(r *rig) {
				s := r.open(options(r, false))
				r.ok(s.WriteTally(r.Context(), r.lines(1, 100)))
				if log := r.logged(); !strings.Contains(log, name) || !strings.Contains(log, "level=ERROR") {
					r.Errorf("the log at start is %q", r.logged())
				}
				time.Sleep(time.Minute)
				r.ok(s.Write(r.Context(), r.lines(9, 100)))
				began := time.Now()
				if r.fails(s.Close(r.Context()), name, "1000 B"); time.Since(began) > 2*breakerCooldown {
					r.Errorf("it took %s", time.Since(began))
				}
				r.Set(faults{})
				if n, err := Drain(r.Context(), r.options(Options{})); n != 10 || err != nil {
					r.Errorf("Drain gave %d, %v", n, err)
				}
				r.arrived(0)
			})
		})
	}
}

func TestAnOutageFailsABatchAfterAMinute(t *testing.T) {
	inBubble(t, faults{Down: true}, func(r *rig) {
		s := r.open(Options{Batch: true, SpoolSize: 1000})
		time.Sleep(time.Hour) // in which it has nothing to send
		began := time.Now()
		r.ok(s.Write(r.Context(), r.lines(10, 100)))
		r.fails(s.Write(r.Context(), r.lines(1, 100)), "taken nothing for 60 s", unreachable)
		if r.fails(s.Close(r.Context()), "taken nothing", "1000 B"); time.Since(began) != maxStall {
			r.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestABatchWaitsLongerOnlyForAStreamThatHasWorked(t *testing.T) {
	for worked, says := range map[bool]string{false: "for 60 s", true: "for 600 s"} {
		t.Run(says, func(t *testing.T) {
			inBubble(t, faults{}, func(r *rig) {
				s := r.open(Options{Batch: true, GiveUpAfter: 10 * time.Minute})
				if worked {
					r.ok(s.Write(r.Context(), r.lines(1, 100)))
					r.ok(s.Flush(r.Context()))
				}
				r.Set(faults{Down: true})
				r.ok(s.Write(r.Context(), r.lines(1, 100)))
				r.fails(s.Flush(r.Context()), "taken nothing "+says)
			})
		})
	}
}

func TestARestartSendsOnlyWhatWasLeft(t *testing.T) {
	inBubble(t, faults{Quota: 1 << 20}, func(r *rig) {
		r.dir = filepath.Join(r.dir, "it's here")
		s := r.open(Options{})
		r.ok(s.Write(r.Context(), r.lines(1500, 4000)))
		r.fails(r.closeWithin(s, 2*time.Second), `it'\''s here' --firehose pairs`)
		if r.Stats().Records == 0 || !strings.Contains(r.logged(), "still shipping") {
			r.Errorf("%+v\n%s", r.Stats(), r.logged())
		}
		r.ok(r.open(Options{}).Close(r.Context()))
		r.arrived(0)
	})
}

// The golden spool has a whole segment, one that a power cut left with a hole and
// a torn end, and a tally in the slot.
func TestASpoolOfVersion1IsShipped(t *testing.T) {
	inBubble(t, faults{}, func(r *rig) {
		r.ok(os.CopyFS(r.dir, os.DirFS("testdata/spool-v1")))
		s := r.open(Options{})
		r.ok(s.Write(r.Context(), r.lines(1, 100)))
		r.ok(s.Close(r.Context()))
		r.arrived(0)
		want, err := os.ReadFile("testdata/shipped-v1.ndjson")
		r.ok(err)
		got := r.Delivered()
		for line := range strings.Lines(string(want)) {
			if !strings.Contains("\n"+got, "\n"+line) {
				r.Errorf("it did not ship %s", line)
			}
		}
		if len(got) != len(want)+100 || s.counts.damaged.Load() != 2 || !strings.Contains(r.logged(), "torn") {
			r.Errorf("it shipped:\n%s\nand logged:\n%s", got, r.logged())
		}
	})
}

func TestASegmentThatIsDeletedLeavesATrace(t *testing.T) {
	inBubble(t, faults{}, func(r *rig) {
		s := r.open(Options{Batch: true})
		r.ok(s.Write(r.Context(), r.lines(3, 100)))
		r.ok(os.Remove(r.segments()[0]))
		if r.fails(s.Flush(r.Context()), "deleted"); r.Delivered() != `{"damaged":"300 bytes of a spool were torn or lost"}`+"\n" {
			r.Errorf("it shipped %q", r.Delivered())
		}
	})
}
