package parity_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
)

var afterFriday = time.Date(2026, 12, 25, 10, 1, 0, 0, time.UTC)

// A liveLake is a folder and a Live that follows it. It needs a synctest bubble.
type liveLake struct {
	*parity.Live
	t       testingT
	dir     string
	lake    *lake.Lake
	options parity.Options
	stop    func()
}

func followLake(t testingT, dir string, o parity.Options) *liveLake {
	l, err := lake.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	live, err := parity.Follow(l, o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go live.Run(ctx)
	synctest.Wait()
	return &liveLake{live, t, dir, l, o, func() { cancel(); synctest.Wait() }}
}

// add appends lines to a file, and lets a second pass.
func (l *liveLake) add(name string, lines ...[]string) {
	file, err := os.OpenFile(filepath.Join(l.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(strings.Join(slices.Concat(lines...), "\n") + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		l.t.Fatal(err)
	}
	l.pass(time.Second)
}

func (l *liveLake) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// sameAsRun fails unless the Live answers a query as Run does. It returns nil if both fail.
func (l *liveLake) sameAsRun(q parity.Query) *parity.Result {
	l.t.Helper()
	o := l.options
	o.Run, o.Client, o.Cause, o.Pair = q.Run, q.Client, q.Cause, q.Pair
	want, wantErr := parity.Run(context.Background(), l.lake, o)
	got, err := l.Result(context.Background(), q)
	if (err == nil) != (wantErr == nil) || err != nil && err.Error() != wantErr.Error() {
		l.t.Fatal(q, "gave the error", err, "and Run gave", wantErr)
	}
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		l.t.Fatal(q, diff)
	}
	return got
}

// growingLakes draws pairs of two runs, with calls, played-back writes, repeats and damage, in any order.
func growingLakes(t *rapid.T) []string {
	all := []string{"damaged", tally(friday, `"process":"p","seen":9,"recorded":9,"final":true`)}
	if rapid.Bool().Draw(t, "playback") {
		all = append(all, lakesOfWrites(3).Draw(t, "writes")...)
	}
	for range 6 {
		p := bodies(`{"cash":100.0,"name":"x"}`, rapid.SampledFrom([]string{`{"cash":100.0,"name":"x"}`, `{"cash":101.0,"name":"x"}`, `{"cash":200.0}`}).Draw(t, "test"))
		p.client, p.time = rapid.SampledFrom([]string{"a", "b", "d"}).Draw(t, "client"), rapid.SampledFrom([]string{friday, friday, lastWeek}).Draw(t, "time")
		made := p.withWrites(write{playback: "kept", read: true}, write{read: true, answer: rapid.SampledFrom([]string{okLeg, differentLeg}).Draw(t, "price")})
		made[1] = strings.Replace(made[1], `"playback":"kept",`, "", 1)
		all = append(all, made...)
	}
	all = append(all, all[len(all)-3])
	return rapid.Permutation(all).Draw(t, "order")
}

func TestALiveResultIsWhatRunGivesAsTheLakeGrows(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		all, dir := growingLakes(rt), t.TempDir()
		rapid.SyncTest(rt, func(t *rapid.T) {
			l := followLake(t, dir, parity.Options{Now: afterFriday})
			defer l.stop()
			var r *parity.Result
			for part := range slices.Chunk(all, len(all)/3+1) {
				l.add("a", part)
				r = l.sameAsRun(parity.Query{})
			}
			l.sameAsRun(parity.Query{Run: "2026-W51"})
			if one := l.sameAsRun(parity.Query{Client: "a"}); one != nil && len(one.Client.Pairs) > 0 {
				l.sameAsRun(parity.Query{Pair: one.Client.Pairs[0].ID})
			}
			for _, c := range r.Causes {
				if !strings.HasPrefix(c.Path, "write:") { // Run keeps only the pairs that are marked as writes
					l.sameAsRun(parity.Query{Cause: c.ID})
					break
				}
			}
		})
	})
}

func TestATrialIsWhatRunGivesWithTheRule(t *testing.T) {
	tried := []string{
		"{path: $.cash, tolerance: 200}", "{path: $.cash, exact: true}", "{path: $.name, ignore: true}", "{route: GET /x, ignore: true}",
	}
	seeded.Check(t, func(rt *rapid.T) {
		all, dir := growingLakes(rt), t.TempDir()
		rapid.SyncTest(rt, func(t *rapid.T) {
			l := followLake(t, dir, parity.Options{Now: afterFriday})
			defer l.stop()
			l.add("a", all[:5])
			l.add("a", all[5:])
			o := options(t, "rules: ["+rapid.SampledFrom(tried).Draw(t, "rule")+"]")
			o.Now = afterFriday
			trial, err := l.Try(context.Background(), "", o.Rules)
			want, wantErr := parity.Run(context.Background(), l.lake, o)
			if err != nil || wantErr != nil {
				t.Fatal(err, wantErr)
			}
			if got := (parity.TrialVerdict{Verdict: want.Verdict, Reason: want.Reason, PassRate: want.PassRate, Clients: want.Clients}); got != trial.After {
				t.Fatal("the trial said", trial.After, "and the rule gave", got)
			}
			turned := []parity.Turn{}
			for _, was := range l.sameAsRun(parity.Query{}).Results { // which the trial has not changed
				if now := want.Results[slices.IndexFunc(want.Results, func(c parity.ClientResult) bool { return c.Client == was.Client })]; now.Verdict != was.Verdict {
					turned = append(turned, parity.Turn{Client: was.Client, From: was.Verdict, To: now.Verdict})
				}
			}
			byClient := cmpopts.SortSlices(func(a, b parity.Turn) bool { return a.Client < b.Client })
			if diff := gocmp.Diff(turned, trial.Turned, byClient); diff != "" || trial.Passes+trial.Fails+trial.Inconclusive != len(turned) {
				t.Fatal(diff, trial)
			}
		})
	})
}

func TestALiveLakeIsReadAgainWhenItLosesRecords(t *testing.T) {
	failing := lines(pair{test: differentLeg})
	for name, change := range map[string]func(file string) error{
		"deleted": os.Remove,
		"emptied": func(file string) error { return os.Truncate(file, 0) },
		"rewritten": func(file string) error {
			return os.WriteFile(file, []byte(strings.Join(pair{}.repeat(3), "\n")), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := followLake(t, t.TempDir(), parity.Options{Now: afterFriday})
				defer l.stop()
				l.add("a", failing)
				l.add("b", pair{}.clients(2))
				checkEqual(t, parity.Fail, l.sameAsRun(parity.Query{}).Verdict)
				if err := change(filepath.Join(l.dir, "a")); err != nil {
					t.Fatal(err)
				}
				l.pass(time.Second)
				checkEqual(t, parity.Pass, l.sameAsRun(parity.Query{}).Verdict)
			})
		})
	}
}

func TestALiveLakeThatCannotBeReadHasNoVerdict(t *testing.T) {
	for name, spoil := range map[string]func(file string) error{
		"a dangling link": func(file string) error { return os.Symlink("nowhere", file) },
		"a newer record":  func(file string) error { return os.WriteFile(file, []byte(`{"v":2,"kind":"pair"}`+"\n"), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := followLake(t, t.TempDir(), parity.Options{Now: afterFriday})
				defer l.stop()
				l.add("a", pair{}.clients(2))
				l.sameAsRun(parity.Query{})
				file := filepath.Join(l.dir, "b")
				if err := spoil(file); err != nil {
					t.Fatal(err)
				}
				l.pass(time.Second)
				if l.sameAsRun(parity.Query{}) != nil || l.Status().Error == "" {
					t.Fatal("a verdict, or no error:", l.Status())
				}
				if err := os.Remove(file); err != nil {
					t.Fatal(err)
				}
				l.pass(5 * time.Second)
				checkEqual(t, parity.Pass, l.sameAsRun(parity.Query{}).Verdict)
				checkEqual(t, "", l.Status().Error)
			})
		})
	}
}

func TestAnAcceptEndsWhileALakeIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := lines(pair{test: differentLeg})
		o := options(t, "rules: [{cause: '"+run(t, parity.Options{}, failing).Causes[0].ID+"', accept: known, until: 2000-01-02}]")
		time.Sleep(24*time.Hour - 5*time.Second) // a bubble's clock starts on the first of January
		l := followLake(t, t.TempDir(), o)
		defer l.stop()
		l.add("a", failing)
		checkEqual(t, parity.Pass, l.sameAsRun(parity.Query{}).Verdict)
		l.pass(5 * time.Second)
		checkEqual(t, parity.Fail, l.sameAsRun(parity.Query{}).Verdict)
	})
}

func TestALiveQueryForWhatIsNotThereSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := followLake(t, t.TempDir(), parity.Options{Now: afterFriday})
		defer l.stop()
		l.add("a", lines(pair{}, pair{id: "replayed", test: differentLeg, more: `,"source":"replay","run":"2026-W52"`}))
		for q, want := range map[parity.Query]error{
			{}:                               parity.ErrInvalid,
			{Run: "other"}:                   parity.ErrNotFound,
			{Run: "live", Client: "nobody"}:  parity.ErrNotFound,
			{Run: "live", Cause: "00000000"}: parity.ErrNotFound,
			{Run: "live", Cause: "$.cash"}:   parity.ErrInvalid,
			{Pair: "none"}:                   parity.ErrNotFound,
			{Pair: "replayed", Client: "a"}:  parity.ErrInvalid,
			{Pair: "replayed"}:               nil,
		} {
			l.sameAsRun(q)
			if _, err := l.Result(t.Context(), q); !errors.Is(err, want) {
				t.Errorf("%v: got %v, want %v", q, err, want)
			}
		}
	})
}

func TestALiveVerdictNeedsNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", filepath.Join(dir, "none"))
	synctest.Test(t, func(t *testing.T) {
		l := followLake(t, dir, parity.Options{Now: afterFriday})
		defer l.stop()
		l.add("a", lines(pair{id: "first", test: differentLeg}), incompressiblePairs(10<<20))
		checkEqual(t, parity.Fail, l.sameAsRun(parity.Query{}).Verdict)
		if _, err := l.Result(t.Context(), parity.Query{Pair: "first"}); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
			t.Error(err)
		}
	})
}
