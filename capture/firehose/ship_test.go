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
		for pack := range splitPacks(lines) {
			count, halves := bytes.Count(pack, lineEnd), halve(pack)
			if len(pack) > packSize && count > 1 || len(halves) != min(count, 2) {
				t.Fatalf("a pack of %d bytes has %d lines, and %d halves", len(pack), count, len(halves))
			}
			for _, half := range halves {
				joined = append(joined, half...)
				if !bytes.HasSuffix(half, lineEnd) {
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
	withFixture(t, faults{Records: 0.3}, func(f *fixture) {
		s := f.open(Options{})
		fits, over := f.lines(1, maxPackBytes), `{"id":"big","pad":"`+strings.Repeat("x", maxPackBytes-21)+"\"}\n"
		f.must(s.Write(f.Context(), slices.Concat(f.lines(3, 100), fits, []byte(over), f.lines(3, 100))))
		f.must(s.Close(f.Context()))
		f.wantDelivered(0)
		pieces := make([]string, 10)
		for line := range strings.Lines(f.Delivered()) {
			if p, err := part.Parse(line); err == nil {
				pieces[p.Index] = p.Data
			}
		}
		if len(over) != maxPackBytes+1 || strings.Join(pieces, "")+"\n" != over {
			f.Error("the parts do not make the line")
		}
	})
}

func TestOnlyFailedRecordsAreSentAgain(t *testing.T) {
	withFixture(t, faults{Records: 0.3, Throttled: 0.2}, func(f *fixture) {
		s := f.open(Options{})
		f.must(s.Write(f.Context(), f.lines(2000, 3000)))
		f.must(s.Flush(f.Context()))
		f.wantDelivered(0)
		if f.Stats().Failed == 0 || f.spooled() != "" || s.spool.Size() != 0 {
			f.Errorf("after %+v, the spool has %d bytes", f.Stats(), s.spool.Size())
		}
	})
}

func TestLittleOfTheBillIsWasted(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond int
		maxWaste  float64
	}{"a trickle": {2, 0.25}, "light traffic": {20, 0.1}, "heavy traffic": {200, 0.02}} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, faults{}, func(f *fixture) {
				s := f.open(Options{})
				for i := range 15 * c.perSecond {
					f.must(s.Write(f.Context(), f.lines(1, 1500+i%700)))
					time.Sleep(time.Second / time.Duration(c.perSecond))
				}
				time.Sleep(5 * time.Second)
				f.wantDelivered(0)
				if stats := f.Stats(); float64(stats.Billed-stats.Bytes) > c.maxWaste*float64(stats.Billed) {
					f.Errorf("%+v", stats)
				}
			})
		})
	}
}

func TestFlushAndCloseDoNotLinger(t *testing.T) {
	withFixture(t, faults{}, func(f *fixture) {
		s := f.open(Options{})
		began := time.Now()
		for _, end := range []func(context.Context) error{s.Flush, s.Close} {
			f.must(s.Write(f.Context(), f.lines(1, 100)))
			f.must(end(f.Context()))
			f.wantDelivered(0)
		}
		f.must(f.open(Options{}).Close(f.Context()))
		f.wantError(s.Write(f.Context(), []byte("{}\n")), "closed")
		if time.Since(began) > 0 {
			f.Errorf("they took %s", time.Since(began))
		}
	})
}

// The clock is synctest's, so these limits are on time spent waiting, not on CPU speed.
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
		"a quota, and the largest record": {faults{Quota: 1 << 20, WholeCalls: true}, 5, maxPackBytes, 16 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, c.faults, func(f *fixture) {
				s := f.open(Options{Batch: true})
				began := time.Now()
				f.must(s.Write(f.Context(), f.lines(c.megabytes*1_000_000/c.size, c.size)))
				f.must(s.Close(f.Context()))
				f.wantDelivered(f.Stats().Hung * 400)
				if time.Since(began) > c.within {
					f.Errorf("it took %s: %+v", time.Since(began), f.Stats())
				}
			})
		})
	}
}

// A slowLink is an HTTP client whose calls share a limited bandwidth.
type slowLink struct {
	speed *rate.Limiter
	to    aws.HTTPClient
}

func (l slowLink) Do(r *http.Request) (*http.Response, error) {
	for range r.ContentLength / 10_000 {
		if err := l.speed.WaitN(context.WithoutCancel(r.Context()), 10_000); err != nil || r.Context().Err() != nil {
			return nil, errors.Join(err, r.Context().Err())
		}
	}
	return l.to.Do(r)
}

func TestASlowLinkCarriesEvenTheLargestRecord(t *testing.T) {
	withFixture(t, faults{}, func(f *fixture) {
		s := f.open(Options{Batch: true, AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := f.Config(ctx)
			c.HTTPClient = slowLink{rate.NewLimiter(100_000, 10_000), f.Fake}
			return c, err
		}})
		began := time.Now()
		f.must(s.Write(f.Context(), append(f.lines(1, maxPackBytes), f.lines(1250, 4000)...)))
		f.must(s.Close(f.Context()))
		f.wantDelivered(0)
		if time.Since(began) > 2*time.Minute { // the base64 alone takes 80 s
			f.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestAnOutageOpensTheBreakerAndLosesNothing(t *testing.T) {
	for name, outage := range map[string]faults{"cut": {Down: true}, "hung": {Hung: 1}, "unavailable": {Throttled: 1}} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, outage, func(f *fixture) {
				s := f.open(Options{})
				for range 120 {
					f.must(s.Write(f.Context(), f.lines(10, 500)))
					time.Sleep(time.Second)
				}
				if calls := f.Stats().Calls; calls > 120/3+2*breakerFailures || s.breaker.State() == gobreaker.StateClosed {
					f.Errorf("%d calls in two minutes, and the breaker is %s", calls, s.breaker.State())
				}
				f.Set(faults{})
				time.Sleep(25 * time.Second)
				f.wantDelivered(10 * f.written * int(outage.Hung))
				if !strings.Contains(f.logged(), "takes records again") {
					f.Error(f.logged())
				}
			})
		})
	}
}

func TestRecordsThatAreRefusedForGoodWedgeNothing(t *testing.T) {
	for name, whole := range map[string]bool{"each by name": false, "with their whole call": true} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, faults{Poison: "poison", WholeCalls: whole}, func(f *fixture) {
				const poison, count = `{"poison":true}` + "\n", 2 * workers
				s := f.open(Options{})
				for range count {
					f.must(s.Write(f.Context(), slices.Concat(f.lines(20, 100), []byte(poison), f.lines(20, 100))))
					s.spool.Expedite()
				}
				time.Sleep(time.Minute)
				f.wantDelivered(0)
				if f.spooled() != strings.Repeat(poison, count) || !strings.Contains(f.logged(), "keeps refusing") {
					f.Errorf("the spool has %d bytes, and the log:\n%s", len(f.spooled()), f.logged())
				}
				f.Set(faults{})
				f.must(s.Close(f.Context()))
				if got := strings.Count(f.Delivered(), poison); got != count {
					f.Errorf("%d of the refused lines arrived in the end", got)
				}
			})
		})
	}
}

func TestCredentialsThatAreFixedAreReadAgain(t *testing.T) {
	withFixture(t, faults{Key: "new"}, func(f *fixture) {
		fixedAt := time.Now().Add(time.Minute)
		s := f.open(Options{AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := f.Config(ctx)
			if time.Now().After(fixedAt) {
				c.Credentials = firehosetest.Key("new")
			}
			return c, err
		}})
		f.must(s.Write(f.Context(), f.lines(10, 100)))
		time.Sleep(time.Minute + 10*time.Second)
		f.wantDelivered(0)
		if !strings.Contains(f.logged(), "UnrecognizedClientException") {
			f.Error(f.logged())
		}
	})
}

// A hangingClient makes every other call hang, and records the longest timeout among those.
type hangingClient struct {
	to      aws.HTTPClient
	calls   int
	longest time.Duration
}

func (e *hangingClient) Do(r *http.Request) (*http.Response, error) {
	e.calls++
	if e.calls%2 == 0 {
		return e.to.Do(r)
	}
	began := time.Now()
	<-r.Context().Done()
	e.longest = max(e.longest, time.Since(began))
	return nil, r.Context().Err()
}

func TestCallsThatHangAmongQuickOnesGetNoMoreTime(t *testing.T) {
	withFixture(t, faults{}, func(f *fixture) {
		client := &hangingClient{to: f.Fake}
		s := f.open(Options{AWS: func(ctx context.Context) (aws.Config, error) {
			c, err := f.Config(ctx)
			c.HTTPClient = client
			return c, err
		}})
		f.must(s.Write(f.Context(), f.lines(300, 4000))) // one segment, so one call at a time
		f.must(s.Close(f.Context()))
		f.wantDelivered(0)
		if client.calls < 4 || client.longest != minTimeout {
			f.Errorf("of %d calls, one hung for %s", client.calls, client.longest)
		}
	})
}
