package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSubmitWaitsWhereRecordWouldDrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memorySink{stall: make(chan struct{})}
		r := newRecorder(t, Options{Sink: &s})
		const sent = 3 * maxQueuedPairs
		done := make(chan error)
		go func() {
			var err error
			for range sent {
				err = errors.Join(err, r.Submit(t.Context(), newPair(okLeg("1"), okLeg("2"))))
			}
			done <- errors.Join(err, r.Flush(t.Context()))
		}()
		time.Sleep(time.Hour)
		if held := r.Tally(); held.Seen >= sent || held.Dropped > 0 {
			t.Errorf("while the sink stalls: %+v", held)
		}
		close(s.stall)
		if err := <-done; err != nil || len(s.records(t, "pair")) != sent {
			t.Errorf("Flush gave %v, with %d pairs stored", err, len(s.records(t, "pair")))
		}
		closeRecorder(t, r)
		if err := r.Submit(t.Context(), newPair(okLeg("1"), okLeg("2"))); err == nil || r.Tally().Seen != sent {
			t.Errorf("after Close: %v, %+v", err, r.Tally())
		}
	})
}

func TestNoFlushSucceedsAfterADrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := errors.New("no space left on device")
		s := memorySink{err: full}
		r := newRecorder(t, Options{Sink: &s})
		defer closeRecorder(t, r)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if err := r.Submit(t.Context(), newPair(okLeg("1"), okLeg("2"))); err != nil {
			t.Fatal(err)
		}
		_ = r.Flush(ended) // it returns before the pair is written or dropped
		first := r.Flush(t.Context())
		s.fail(nil)
		if second := r.Flush(t.Context()); !errors.Is(first, full) || !errors.Is(second, full) {
			t.Errorf("got %v, then %v", first, second)
		}
	})
}

func TestTalliesTellOfPairsInOtherRuns(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s, Run: "own"})
	for _, named := range [][2]string{{"", ""}, {"own", ""}, {"other", ""}, {"own", Replay}} {
		p := newPair(okLeg("1"), okLeg("2"))
		p.Run, p.Source = named[0], named[1]
		r.Record(p)
	}
	closeRecorder(t, r)
	tallies := s.records(t, "tally")
	if got := tallies[len(tallies)-1].Get("[recorded,other_runs]").Raw; got != "[4,2]" {
		t.Errorf("got %s", got)
	}
}

func TestAnIdleRecorderStillTallies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s memorySink
		r := newRecorder(t, Options{Sink: &s})
		defer closeRecorder(t, r)
		time.Sleep(time.Hour + time.Minute)
		if n := len(s.records(t, "tally")); n != 3 {
			t.Errorf("%d tallies in an hour, want one at the start and one each half hour", n)
		}
	})
}

func TestAManifestReadsBackWithTokens(t *testing.T) {
	var s memorySink
	r := newRecorder(t, Options{Sink: &s})
	m := Manifest{Plan: "p", Shard: 1, Shards: 2, Clients: 3, Due: []string{"C10042"}, Done: []Replayed{{Client: "C10042", Pairs: 2}}}
	err := r.WriteManifest(t.Context(), "weekly", m)
	closeRecorder(t, r)
	record, parseErr := ParseRecord(s.records(t, "manifest")[0].Raw)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	want := strings.ReplaceAll(fmt.Sprint(m), "C10042", r.encoder.Load().redactor.Client("C10042"))
	if got := fmt.Sprint(*record.Manifest); got != want || record.Run != "weekly" || m.Due[0] != "C10042" {
		t.Errorf("got %s of run %s, and the caller's is now %v", got, record.Run, m)
	}
	if r.WriteManifest(t.Context(), "weekly", m) == nil || len(s.records(t, "manifest")) != 1 {
		t.Error("a closed recorder took a manifest")
	}
}

func TestAManifestOutOfRangeIsUnreadable(t *testing.T) {
	for _, members := range []string{`"shard":3,"shards":2`, `"shard":1,"shards":10001`, `"shard":1,"shards":1,"clients":-1`, `"shard":"1"`,
		`"shard":1,"shards":1,"done":[{"client":"a","pairs":9223372036854775807}]`} {
		if _, err := ParseRecord(`{"v":1,"kind":"manifest","id":"m","time":"2026-12-25T10:00:00Z",` + members + `}`); err == nil {
			t.Errorf("%s was read", members)
		}
	}
}
