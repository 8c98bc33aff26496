package parity_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/s3test"
	"github.com/darkfork/darkfork/parity"
)

func TestLiveQueriesAndTrialsGoOnWhileTheLakeGrowsAndIsReadAgain(t *testing.T) {
	dir, o := t.TempDir(), parity.Options{Now: afterFriday}
	put := func(name string, lines []string) {
		temporary := filepath.Join(t.TempDir(), name)
		if err := errors.Join(os.WriteFile(temporary, []byte(strings.Join(lines, "\n")+"\n"), 0o600), os.Rename(temporary, filepath.Join(dir, name))); err != nil {
			t.Fatal(err)
		}
	}
	all := slices.Concat(rapid.Custom(growingLakes).Example(1), lakesOfWrites(3).Example(1), lakesOfWrites(3).Example(2))
	put("first", lines(pair{id: "first", client: "a", test: differentLeg}))
	l, err := lake.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	live, err := parity.Follow(l, o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { live.Run(ctx) })

	rules := options(t, "rules: [{path: $.cash, ignore: true}]").Rules
	asks := []func() (any, error){func() (any, error) { return live.Try(ctx, "", rules) }, func() (any, error) { return live.Runs(ctx) }}
	for _, q := range []parity.Query{{}, {Run: "live"}, {Client: "a"}, {Pair: "first"}} {
		asks = append(asks, func() (any, error) { return live.Result(ctx, q) })
	}
	for _, ask := range asks {
		running.Go(func() {
			var last any
			var lastText []byte
			for ctx.Err() == nil {
				answer, err := ask()
				if now, _ := json.Marshal(last); last != nil && string(now) != string(lastText) {
					t.Errorf("an answer changed from %s to %s", lastText, now)
				}
				last = answer
				lastText, _ = json.Marshal(answer)
				if ctx.Err() == nil && (err != nil || strings.Contains(string(lastText), os.ErrClosed.Error())) {
					t.Errorf("%v: %s", err, lastText)
					return
				}
			}
		})
	}

	for i, part := range slices.Collect(slices.Chunk(all, len(all)/6+1)) {
		put(strconv.Itoa(i), part)
		put("rewritten", lines(pair{id: "again" + strconv.Itoa(i/2)}))
		want, err := parity.Run(ctx, l, o)
		if err != nil {
			t.Fatal(err)
		}
		wantText, _ := json.Marshal(want)
		for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			got, err := live.Result(ctx, parity.Query{})
			if text, _ := json.Marshal(got); string(text) == string(wantText) {
				break
			} else if err != nil || time.Now().After(giveUp) {
				t.Fatal(err, gocmp.Diff(want, got))
			}
		}
	}
}

func TestAnEarlierPassIsNotGivenWhileNewRecordsAreBeingRead(t *testing.T) {
	s3 := s3test.New(t, "lake")
	s3.Put("s3://lake/a", lines(pair{})[0])
	l, err := lake.Open("s3://lake")
	if err != nil {
		t.Fatal(err)
	}
	live, err := parity.Follow(l, parity.Options{Now: afterFriday})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { live.Run(ctx) })
	if r, err := live.Result(ctx, parity.Query{}); err != nil || r.Verdict != parity.Pass {
		t.Fatal(r, err)
	}

	// The object's first range comes, and its second never does.
	s3.Inject(func(c s3test.Call) s3test.Fault {
		return func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if c.Op == "GET" && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
				s3test.Hang(w, r, serve)
				return
			}
			serve(w, r)
		}
	})
	s3.Put("s3://lake/b", lines(pair{id: "failing", test: differentLeg})[0]+strings.Repeat("\n"+strings.Repeat(" ", 1<<10), 2<<10))
	for live.Status().Records < 2 {
		time.Sleep(10 * time.Millisecond)
	}
	impatient, giveUp := context.WithCancel(ctx)
	giveUp()
	if r, err := live.Result(impatient, parity.Query{}); err == nil {
		t.Error("it did not wait, and said", r.Verdict)
	}
}
