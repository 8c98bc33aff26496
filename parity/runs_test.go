package parity_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity"
)

func day(n int) time.Time { return time.Date(2026, 12, n, 10, 0, 0, 0, time.UTC) }

func dayText(n int) string { return day(n).Format(time.RFC3339) }

func TestChoosesARun(t *testing.T) {
	weeks := lines(pair{time: friday}, pair{time: lastWeek})
	replays := lines(pair{time: dayText(20), more: `,"source":"replay","run":"z"`}, pair{time: dayText(21), more: `,"source":"replay","run":"b"`})
	both := slices.Concat(replays, weeks)
	for _, c := range []struct {
		why     string
		options parity.Options
		lines   []string
		want    string // the run, or the end of the error
	}{
		{"the newest", parity.Options{}, weeks, "2026-W52"},
		{"by time, not by name", parity.Options{}, replays, "b"},
		{"by name", parity.Options{Run: "2026-W51"}, both, "2026-W51"},
		{"live", parity.Options{Run: "live"}, both, "2026-W52"},
		{"replay", parity.Options{Run: "replay"}, both, "b"},
		{"both sources", parity.Options{}, both, `--run NAME, of live: "2026-W52", "2026-W51"; replay: "b", "z"`},
		{"both in one week", parity.Options{}, lines(good, pair{more: `,"source":"replay"`}), `of live: "2026-W52"; replay: "2026-W52"`},
		{"an unknown run", parity.Options{Run: "x"}, weeks, `--run "x" matches no run; the lake holds live: "2026-W52", "2026-W51"`},
		{"an absent source", parity.Options{Run: "replay"}, weeks, `matches no run; the lake holds live: "2026-W52", "2026-W51"`},
		{"until is left out", parity.Options{Until: day(25)}, weeks, "2026-W51"},
		{"since is not", parity.Options{Since: day(25)}, both, "2026-W52"},
		{"an idle week is no run", parity.Options{}, append(lines(pair{time: lastWeek}),
			tally(lastWeek, `"process":"p","dropped":5`), tally(friday, `"process":"p","dropped":5,"final":true`)), "2026-W51"},
		{"a week of drops is one", parity.Options{}, append(lines(pair{time: lastWeek}), tally(friday, `"process":"p","dropped":5`)), "2026-W52"},
		{"a repeated id makes none", parity.Options{}, lines(pair{id: "1", time: lastWeek}, pair{id: "1"}), "2026-W51"},
	} {
		t.Run(c.why, func(t *testing.T) {
			r, err := tryRun(c.options, c.lines)
			if wantError := strings.Contains(c.want, `"`); wantError != (err != nil) || wantError && !strings.HasSuffix(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			} else if !wantError && r.Run != c.want {
				t.Errorf("got run %q, want %s", r.Run, c.want)
			}
		})
	}
}

func TestTrendHoldsTheRunsOfOneSource(t *testing.T) {
	r := run(t, parity.Options{Run: "live"}, lines(good, pair{time: lastWeek}, pair{time: lastWeek, client: "b", test: differentLeg}, pair{more: `,"source":"replay"`}))
	want := []parity.TrendPoint{{Run: "2026-W51", PassRate: 0.5, Clients: 2}, {Run: "2026-W52", PassRate: 1, Clients: 1, Since: "2026-W51"}}
	if diff := cmp.Diff(want, r.Trend, cmpopts.IgnoreFields(parity.TrendPoint{}, "Last", "Fail")); diff != "" {
		t.Error(diff)
	}
}

func TestDropsAreTheGrowthOfRunningTotals(t *testing.T) {
	p := []string{
		tally(dayText(18), `"process":"p","dropped":100`), tally(dayText(22), `"process":"p","dropped":103`),
		tally(dayText(24), `"process":"p","dropped":110`), tally(dayText(26), `"process":"p","dropped":130,"final":true`),
	}
	for _, c := range []struct {
		why     string
		options parity.Options
		tallies []string
		want    int
	}{
		{"in the week", parity.Options{}, p, 30},
		{"in the week before", parity.Options{Run: "2026-W51"}, p, 100},
		{"in a window", parity.Options{Since: day(23), Until: day(26)}, p, 7},
		{"of each process", parity.Options{}, append(p[:4:4], tally(dayText(23), `"process":"q","dropped":4`)), 34},
		{"of a named run", parity.Options{Run: "r"}, append(p[:4:4], tally(dayText(23), `"process":"q","run":"r","dropped":4`)), 4},
		{"with no process", parity.Options{}, []string{tally(dayText(23), `"dropped":5`), tally(dayText(22), `"dropped":2`), tally(dayText(18), `"dropped":1`)}, 4},
		{"where a total falls", parity.Options{}, []string{tally(dayText(22), `"seen":50,"dropped":2`), tally(dayText(23), `"seen":9,"dropped":5`)}, 7},
		{"after a final tally", parity.Options{}, []string{tally(dayText(22), `"dropped":2,"final":true`), tally(dayText(22), `"dropped":5,"final":true`)}, 7},
	} {
		t.Run(c.why, func(t *testing.T) {
			if r := run(t, c.options, lines(good), c.tallies, c.tallies); r.Pairs.Dropped != c.want || r.Verdict != inconclusive || r.Pairs.Duplicate != 0 {
				t.Errorf("got %s with %+v, want %d dropped", r.Verdict, r.Pairs, c.want)
			}
		})
	}
}

func TestDamageCountsAgainstTheRunsInItsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"old":   pair{time: lastWeek}.line() + "\nx\n",
		"new":   good.line() + strings.Repeat("\nx", 1000) + "\n",
		"stray": "x\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	l, err := lake.Open(".")
	if err != nil {
		t.Fatal(err)
	}
	r, err := parity.Run(t.Context(), l, parity.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if r.Pairs.Unreadable != 1001 || len(r.Damage) != 21 || r.Damage[19].Line != 21 || r.Damage[20].File != "stray" {
		t.Errorf("got %d unreadable: %v", r.Pairs.Unreadable, r.Damage)
	}
	if diff := cmp.Diff([]string{"not counted: 1 unreadable line in files that hold only other runs"}, r.Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestAProcessWithNoFinalTallyIsShown(t *testing.T) {
	running := tally(friday, `"process":"p"`)
	for _, c := range []struct {
		why     string
		tallies []string
		shown   bool
	}{
		{"it is running, or has crashed", []string{running}, true},
		{"it stopped cleanly", []string{running, tally(friday, `"process":"p","final":true`)}, false},
		{"it crashed in another run", []string{tally(lastWeek, `"process":"p"`)}, false},
		{"it lived on into the next run", []string{running, tally("2026-12-30T10:00:00Z", `"process":"p"`)}, false},
	} {
		result := run(t, parity.Options{}, lines(pair{}), c.tallies)
		if shown := strings.Contains(strings.Join(result.Warnings, "\n"), "no final tally from 1 sidecar"); shown != c.shown {
			t.Errorf("%s: the warnings are %q", c.why, result.Warnings)
		}
	}
}
