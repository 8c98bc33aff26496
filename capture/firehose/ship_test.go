package firehose

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/firehosetest"
	"github.com/darkfork/darkfork/internal/part"
	"github.com/darkfork/darkfork/internal/seeded"
)

func TestPacksAndHalvesKeepEveryLineWhole(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var lines []byte
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 900, packSize / 2, packSize - 1, packSize, packSize + 1}), 1, 8).Draw(t, "sizes") {
			lines = append(append(lines, make([]byte, size-1)...), '\n')
		}
		var joined []byte
		for pack := range packs(lines) {
			count, halves := bytes.Count(pack, lineEnd), halve(pack)
			if len(pack) > packSize && count > 1 || len(halves) != min(count, 2) {
				t.Fatalf("a pack of %d bytes has %d lines, and %d halves", len(pack), count, len(halves))
			}
			for _, half := range halves {
				if joined = append(joined, half...); !bytes.HasSuffix(half, lineEnd) {
					t.Fatal("a line is split")
				}
			}
		}
		if !bytes.Equal(joined, lines) {
			t.Fatal("the packs are not the lines")
		}
	})
}

func TestOnlyALineOverTheLimitTravelsInParts(t *testing.T) {
	inBubble(t, faults{Records: 0.3}, func(r *rig) {
		s := r.open(Options{})
		fits, over := r.lines(1, maxPack), `{"id":"big","pad":"`+strings.Repeat("x", maxPack-21)+"\"}\n"
		r.ok(s.Write(r.Context(), slices.Concat(r.lines(3, 100), fits, []byte(over), r.lines(3, 100))))
		r.ok(s.Close(r.Context()))
		r.arrived(0)
		pieces := make([]string, 10)
		for line := range strings.Lines(r.Delivered()) {
			if p, err := part.Parse(line); err == nil {
				pieces[p.Index] = p.Data
			}
		}
		if len(over) != maxPack+1 || strings.Join(pieces, "")+"\n" != over {
			r.Error("the parts do not make the line")
		}
	})
}

func TestOnlyFailedRecordsAreSentAgain(t *testing.T) {
	inBubble(t, faults{Records: 0.3, Throttled: 0.2}, func(r *rig) {
		s := r.open(Options{})
		r.ok(s.Write(r.Context(), r.lines(2000, 3000)))
		r.ok(s.Flush(r.Context()))
		r.arrived(0)
		if r.Stats().Failed == 0 || r.spooled() != "" || s.spool.Size() != 0 {
			r.Errorf("after %+v, the spool has %d bytes", r.Stats(), s.spool.Size())
		}
	})
}

func TestLittleOfTheBillIsWasted(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond int
		most      float64
	}{"a trickle": {2, 0.25}, "light traffic": {20, 0.1}, "heavy traffic": {200, 0.02}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, faults{}, func(r *rig) {
				s := r.open(Options{})
				for i := range 15 * c.perSecond {
					r.ok(s.Write(r.Context(), r.lines(1, 1500+i%700)))
					time.Sleep(time.Second / time.Duration(c.perSecond))
				}
				time.Sleep(5 * time.Second)
				r.arrived(0)
				if stats := r.Stats(); float64(stats.Billed-stats.Bytes) > c.most*float64(stats.Billed) {
					r.Errorf("%+v", stats)
				}
			})
		})
	}
}

func TestFlushAndCloseDoNotLinger(t *testing.T) {
	inBubble(t, faults{}, func(r *rig) {
		s, began := r.open(Options{}), time.Now()
		for _, end := range []func(context.Context) error{s.Flush, s.Close} {
			r.ok(s.Write(r.Context(), r.lines(1, 100)))
			r.ok(end(r.Context()))
			r.arrived(0)
		}
		r.ok(r.open(Options{}).Close(r.Context()))
		if r.fails(s.Write(r.Context(), []byte("{}\n")), "closed"); time.Since(began) > 0 {
			r.Errorf("they took %s", time.Since(began))
		}
	})
}

// The clock here is the bubble's, so these are bounds on waiting, not on speed.
func TestItKeepsUpWithWhatTheStreamAllows(t *testing.T) {
	for name, c := range map[string]struct {
		faults          faults
		megabytes, size int
		within          time.Duration
	}{
		"far away":                        {faults{Latency: 200 * time.Millisecond}, 24, 4000, 1200 * time.Millisecond},
		"faults at random":                {faults{Records: 0.3, Throttled: 0.2, Hung: 0.1, Latency: 50 * time.Millisecond}, 20, 4000, 2 * time.Minute},
		"a quota that fails records":      {faults{Quota: 1 << 20}, 12, 4000, 16 * time.Second},
		"a quota that fails calls":        {faults{Quota: 1 << 20, WholeCalls: true}, 12, 4000, 16 * time.Second},
		"a quota, and the largest record": {faults{Quota: 1 << 20, WholeCalls: true}, 5, maxPack, 16 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, c.faults, func(r *rig) {
				s, began := r.open(Options{Batch: true}), time.Now()
				r.ok(s.Write(r.Context(), r.lines(c.megabytes*1_000_000/c.size, c.size)))
				r.ok(s.Close(r.Context()))
				if r.arrived(r.Stats().Hung * 400); time.Since(began) > c.within {
					r.Errorf("it took %s: %+v", time.Since(began), r.Stats())
				}
			})
		})
	}
}

// A link shares its bytes a second among the calls on it.
type link struct {
	speed *rate.Limiter
	to    aws.HTTPClient
}

func (l link) Do(r *http.Request) (*http.Response, error) {
	for range r.ContentLength / 10_000 {
		if err := l.speed.WaitN(context.WithoutCancel(r.Context()), 10_000); err != nil || r.Context().Err() != nil {
			return nil, errors.Join(err, r.Context().Err())
		}
	}
	return l.to.Do(r)
}

func TestASlowLinkCarriesEvenTheLargestRecord(t *testing.T) {
	inBubble(t, faults{}, func(r *rig) {
		s, began := r.open(Options{Batch: true, AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := r.Config(ctx)
			c.HTTPClient = link{rate.NewLimiter(100_000, 10_000), r.Fake}
			return c, err
		}}), time.Now()
		r.ok(s.Write(r.Context(), append(r.lines(1, maxPack), r.lines(1250, 4000)...)))
		r.ok(s.Close(r.Context()))
		if r.arrived(0); time.Since(began) > 2*time.Minute { // the base64 alone takes 80 s
			r.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestAnOutageOpensTheBreakerAndLosesNothing(t *testing.T) {
	for name, outage := range map[string]faults{"cut": {Down: true}, "hung": {Hung: 1}, "unavailable": {Throttled: 1}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, outage, func(r *rig) {
				s := r.open(Options{})
				for range 120 {
					r.ok(s.Write(r.Context(), r.lines(10, 500)))
					time.Sleep(time.Second)
				}
				if calls := r.Stats().Calls; calls > 120/3+2*breakerFailures || s.breaker.State() == gobreaker.StateClosed {
					r.Errorf("%d calls in two minutes, and the breaker is %s", calls, s.breaker.State())
				}
				r.Set(faults{})
				time.Sleep(25 * time.Second)
				r.arrived(10 * r.written * int(outage.Hung))
				if !strings.Contains(r.logged(), "takes records again") {
					r.Error(r.logged())
				}
			})
		})
	}
}

func TestRecordsThatAreRefusedForGoodWedgeNothing(t *testing.T) {
	for name, whole := range map[string]bool{"each by name": false, "with their whole call": true} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, faults{Poison: "poison", WholeCalls: whole}, func(r *rig) {
				const poison, count = `{"poison":true}` + "\n", 2 * workers
				s := r.open(Options{})
				for range count {
					r.ok(s.Write(r.Context(), slices.Concat(r.lines(20, 100), []byte(poison), r.lines(20, 100))))
					s.spool.Hurry()
				}
				time.Sleep(time.Minute)
				r.arrived(0)
				if r.spooled() != strings.Repeat(poison, count) || !strings.Contains(r.logged(), "keeps refusing") {
					r.Errorf("the spool has %d bytes, and the log:\n%s", len(r.spooled()), r.logged())
				}
				r.Set(faults{})
				r.ok(s.Close(r.Context()))
				if got := strings.Count(r.Delivered(), poison); got != count {
					r.Errorf("%d of the refused lines arrived in the end", got)
				}
			})
		})
	}
}

func TestCredentialsThatAreFixedAreReadAgain(t *testing.T) {
	inBubble(t, faults{Key: "new"}, func(r *rig) {
		fixedAt := time.Now().Add(time.Minute)
		s := r.open(Options{AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := r.Config(ctx)
			if time.Now().After(fixedAt) {
				c.Credentials = firehosetest.Key("new")
			}
			return c, err
		}})
		r.ok(s.Write(r.Context(), r.lines(10, 100)))
		time.Sleep(time.Minute + 10*time.Second)
		if r.arrived(0); !strings.Contains(r.logged(), "UnrecognizedClientException") {
			r.Error(r.logged())
		}
	})
}

// An everyOther lets every second call hang, and notes the longest time that one had.
type everyOther struct {
	to      aws.HTTPClient
	calls   int
	longest time.Duration
}

func (e *everyOther) Do(r *http.Request) (*http.Response, error) {
	if e.calls++; e.calls%2 == 0 {
		return e.to.Do(r)
	}
	began := time.Now()
	<-r.Context().Done()
	e.longest = max(e.longest, time.Since(began))
	return nil, r.Context().Err()
}

func TestCallsThatHangAmongQuickOnesGetNoMoreTime(t *testing.T) {
	inBubble(t, faults{}, func(r *rig) {
		client := &everyOther{to: r.Fake}
		s := r.open(Options{AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := r.Config(ctx)
			c.HTTPClient = client
			return c, err
		}})
		r.ok(s.Write(r.Context(), r.lines(300, 4000))) // one segment, so one call at a time
		r.ok(s.Close(r.Context()))
		if r.arrived(0); client.calls < 4 || client.longest != leastDeadline {
			r.Errorf("of %d calls, one hung for %s", client.calls, client.longest)
		}
	})
}
