package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/darkfork/darkfork/parity"
)

func TestCoverageSumsTheSidecars(t *testing.T) {
	r := run(t, parity.Options{}, good.repeat(13), []string{
		tally(dayText(18), `"process":"p","seen":100,"not_forked":10,"recorded":89,"dropped":1`),
		tally(friday, `"process":"p","seen":115,"not_forked":13,"recorded":99,"dropped":3,"final":true`),
		tally(dayText(24), `"process":"q","seen":503,"recorded":503,"other_runs":500`),
	})
	want := &parity.Coverage{
		Seen: 18, NotForked: 3, Dropped: 2, Recorded: 13, Found: 13,
		Sidecars: 2, Unclosed: 1, UnclosedSidecars: []parity.Sidecar{{Process: "q", Last: day(24)}},
	}
	if diff := cmp.Diff(want, r.Coverage); diff != "" || r.Pairs.Missing != 0 {
		t.Errorf("%d missing\n%s", r.Pairs.Missing, diff)
	}
	if r := run(t, parity.Options{}, lines(good)); r.Coverage != nil || r.Replay != nil {
		t.Errorf("with no tallies: %+v %+v", r.Coverage, r.Replay)
	}
}

func TestTalliedPairsMustBeFound(t *testing.T) {
	const monday = "2026-12-21T00:"
	recorded := func(at string, n int, started string) string {
		return tally(at, fmt.Sprintf(`"process":"p","started":%q,"seen":%d,"recorded":%[2]d`, started, n))
	}
	for _, c := range []struct {
		why     string
		options parity.Options
		others  []string
		missing int
	}{
		{"all are there", parity.Options{}, []string{recorded(friday, 10, dayText(24))}, 0},
		{"the tallies lag", parity.Options{}, []string{recorded(friday, 4, dayText(24))}, 0},
		{"some never arrived", parity.Options{}, []string{recorded(friday, 25, dayText(24))}, 15},
		{"an unreadable one is not also missing", parity.Options{}, []string{recorded(friday, 25, dayText(24)), "{"}, 14},
		{"last week's are not this week's", parity.Options{}, []string{recorded(lastWeek, 500, dayText(1)), recorded(dayText(22), 500, dayText(1)), recorded(friday, 510, dayText(1))}, 0},
		{"nor are Sunday's that were tallied on Monday", parity.Options{},
			[]string{recorded(lastWeek, 500, dayText(1)), recorded(monday+"00:09Z", 700, dayText(1)), recorded(monday+"01:00Z", 900, dayText(1)), recorded(friday, 910, dayText(1))}, 0},
		{"a process that crosses into the week is still checked", parity.Options{},
			[]string{recorded(lastWeek, 500, dayText(1)), recorded(monday+"01:00Z", 900, dayText(1)), recorded(friday, 930, dayText(1))}, 20},
		{"earlier weeks were deleted", parity.Options{}, []string{recorded(monday+"25:00Z", 900, dayText(1)), recorded(friday, 910, dayText(1))}, 0},
		{"and so were this week's first days", parity.Options{}, []string{recorded(dayText(23), 900, dayText(1)), recorded(friday, 910, dayText(1))}, 900},
		{"only those days were", parity.Options{}, []string{recorded(lastWeek, 500, dayText(1)), recorded(dayText(23), 900, dayText(1)), recorded(friday, 910, dayText(1))}, 400},
		{"hours of this run were deleted", parity.Options{}, []string{recorded(dayText(23), 900, dayText(22)), recorded(friday, 910, dayText(22))}, 900},
		{"and --since leaves them out", parity.Options{Since: day(23).Add(-time.Hour)}, []string{recorded(dayText(23), 900, dayText(22)), recorded(friday, 910, dayText(22))}, 0},
		{"--until leaves out later ones", parity.Options{Until: day(26)}, []string{recorded(friday, 10, dayText(24)), recorded(dayText(27), 99, dayText(24))}, 0},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := run(t, c.options, good.repeat(10), c.others)
			told := slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "did not reach the lake") })
			if lost := c.missing > 0; r.Pairs.Missing != c.missing || lost != (r.Verdict == inconclusive) || lost != told {
				t.Errorf("got %s with %d missing, want %d: %q", r.Verdict, r.Pairs.Missing, c.missing, r.Warnings)
			}
		})
	}
}

func TestAWeekWhosePairsAllWentMissingIsJudged(t *testing.T) {
	r := run(t, parity.Options{}, lines(pair{time: lastWeek}), []string{tally(friday, `"process":"q","seen":7,"recorded":7,"final":true`)})
	if r.Run != "2026-W52" || r.Verdict != inconclusive || r.Reason != "the run has no pairs, and 7 missing records" {
		t.Errorf("%s is %s: %s", r.Run, r.Verdict, r.Reason)
	}
}

func TestDropsOfUnknownAgeCountAgainstTheRun(t *testing.T) {
	for first, dropped := range map[string]int{"2026-12-21T00:20:00Z": 40, "2026-12-21T00:00:09Z": 0} {
		r := run(t, parity.Options{}, lines(good), []string{tally(first, `"process":"p","started":"`+dayText(1)+`","seen":90,"recorded":50,"dropped":40`)})
		if r.Pairs.Dropped != dropped || r.Coverage.Seen != dropped || (r.Verdict == inconclusive) != (dropped > 0) {
			t.Errorf("with a first tally at %s: got %s with %+v", first, r.Verdict, r.Coverage)
		}
	}
}
