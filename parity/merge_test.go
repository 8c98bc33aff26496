package parity

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// drawBatch draws a batch from a few values, so that clients, runs and worst pairs often
// collide.
func drawBatch(t *rapid.T, id int) lake.Batch {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "") }
	body := func() string {
		text := pick(`{"n":`, `{"n":`, `{"m":`) + pick("100", "101", "110", `"[name:0123456789abcdef]"`)
		for i, group := 0, upTo(3); group > 0 && i < 30; i++ {
			text += fmt.Sprintf(`,"k%d_%d":1`, group, i)
		}
		return text + "}"
	}
	r := capture.Record{
		Kind: "pair", ID: fmt.Sprint(id), Time: time.Unix(int64(1e9+upTo(3)), 0), Source: live, Run: pick("r", "s"),
		Client: pick("a", "b", capture.Unidentified), Route: fmt.Sprint("GET /", upTo(50)), Key: pick("", "k1", "k2"),
		Prod: capture.RecordLeg{Status: 200, JSON: body()},
		Test: capture.RecordLeg{Status: 200, JSON: body(), Error: capture.Failure(pick("", "", "shed", "timeout"))},
	}
	r.Write = upTo(1) == 1
	r.Request = fmt.Sprintf(`{"url":"/x/[word:%016d]"}`, upTo(20))
	if upTo(2) == 0 {
		r.Route = "POST /quotes"
		r.Prod.JSON, r.Test.JSON = fmt.Sprintf(`{"token":"[word:%016d]"}`, upTo(20)), fmt.Sprintf(`{"token":"[word:%016d]"}`, upTo(200))
	}
	if upTo(100) == 57 {
		r.Test.Error = capture.SameAsProd
	}
	r.Prod.MS, r.Test.MS = float64(upTo(3)), float64(upTo(3000))
	if upTo(2) == 0 {
		r.Control = &capture.RecordLeg{Status: 200, JSON: body()}
	}
	if upTo(3) == 0 {
		r.Source, r.Run = replay, "m"
	}
	b := lake.Batch{File: pick("x", "y")}
	switch upTo(10) {
	case 10:
		r.Kind, r.Source, r.Run = "manifest", replay, "m"
		r.Manifest = &capture.Manifest{
			Plan: pick("p", "q"), Shard: 1 + upTo(1), Shards: 2, Clients: upTo(5), Final: upTo(1) == 1, Due: []string{pick("a", "c")},
			Done:  []capture.Replayed{{Client: pick("a", "b"), Pairs: upTo(3), Problem: pick("", "x", "y")}},
			Steps: []capture.PlannedStep{{Step: 1 + upTo(1), Route: pick("GET /1", "GET /a")}}, Ran: []int{upTo(2)}, Entries: 200, Unread: upTo(3),
			Unforked: []capture.RouteCount{{Route: pick("POST /a", "GET /1"), Reason: capture.SkipWrite, Requests: int64(upTo(3))}},
		}
		b.Records = append(b.Records, r)
	case 7:
		b.Repeats = append(b.Repeats, r)
	case 8:
		for line := range 8 {
			b.Damage = append(b.Damage, lake.Damage{File: b.File, Line: 8*id + line})
		}
	case 9:
		r.Kind, r.Process, r.Tally.Dropped, r.Final = "tally", pick("", "p", "q"), int64(upTo(5)), upTo(1) == 1
		r.Tally.Recorded, r.OtherRuns = int64(upTo(200)), int64(upTo(2))
		r.Tally.Seen, r.Busy = int64(upTo(400)), upTo(1) == 1
		r.Unforked = []capture.RouteCount{{Route: pick("POST /a", "GET /1"), Reason: capture.SkipReason(pick("write", "stream")), Requests: int64(upTo(3))}}
		fallthrough
	default:
		b.Records = append(b.Records, r)
	}
	for i := range upTo(3) { // a pair's calls must be in the same score as the pair
		made, err := capture.ParseRecord(fmt.Sprintf(`{"v":1,"kind":"call","id":"%d-%d","time":"2026-12-25T10:00:00Z","pair":"%[1]d","leg":%[3]q,"service":"s",`+
			`"route":"GET /","request":{"url":"/"},"response":{"status":200,"json":%s}}`, id, i, pick("prod", "test", "control"), pick("1", "2")))
		if err != nil {
			t.Fatal(err)
		}
		b.Records = append(b.Records, made)
	}
	return b
}

func TestScoresMergeInAnyOrder(t *testing.T) {
	cfg, err := Options{Suggest: true, Rules: []Rule{{Path: "$.n", Tolerance: "0.5"}, {Route: "GET /0", Ignore: true}}}.validate()
	if err != nil {
		t.Fatal(err)
	}
	seeded.Check(t, func(t *rapid.T) {
		cfg.judge.run = rapid.SampledFrom([]string{live, replay}).Draw(t, "source")
		batches := make([]lake.Batch, rapid.SampledFrom([]int{3, 20, 150}).Draw(t, "batches"))
		whole := &shardedScore{scorer: cfg.scorer}
		for i := range batches {
			batches[i] = drawBatch(t, i)
			whole.add(batches[i])
		}

		parts := []*shardedScore{{scorer: cfg.scorer}, {scorer: cfg.scorer}, {scorer: cfg.scorer}}
		for _, b := range rapid.Permutation(batches).Draw(t, "order") {
			parts[rapid.IntRange(0, len(parts)-1).Draw(t, "part")].add(b)
		}
		var total score.Score
		for _, part := range parts {
			var wire bytes.Buffer
			var received score.Score
			if err := errors.Join(gob.NewEncoder(&wire).Encode(mergeAll(part.finish())), gob.NewDecoder(&wire).Decode(&received)); err != nil {
				t.Fatal(err)
			}
			total.Merge(&received)
		}

		want, wantErr := cfg.judge.result(context.Background(), mergeAll(whole.finish()), new(history))
		got, gotErr := cfg.judge.result(context.Background(), &total, new(history))
		if !errors.Is(gotErr, errors.Unwrap(wantErr)) || !reflect.DeepEqual(want, got) {
			t.Fatal(wantErr, gotErr, cmp.Diff(want, got))
		}
	})
}
