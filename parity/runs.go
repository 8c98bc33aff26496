package parity

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	live   = "live"
	replay = "replay"

	// maxListedRuns bounds the runs of each source that an error lists.
	maxListedRuns = 10
)

// A run is one that can be judged: it has pairs, or has dropped some.
type run struct {
	score.RunID
	*score.Run
	dropped int
	last    time.Time
}

// runsOf returns the runs of a lake, oldest first.
func runsOf(total *score.Score) []run {
	var runs []run
	drops, named := total.Drops(), map[string]bool{}
	for id, r := range total.Runs {
		if len(r.Clients) > 0 { // or else it is only what a repeated id claimed
			runs, named[id.Name] = append(runs, run{RunID: id, Run: r, last: r.Last}), true
		}
	}
	for name, d := range drops {
		if !named[name] {
			runs = append(runs, run{RunID: score.RunID{Name: name, Source: live}, Run: new(score.Run), last: d.Last})
		}
	}
	for i := range runs {
		if d := drops[runs[i].Name]; d != nil {
			runs[i].dropped = d.Count
		}
	}
	slices.SortFunc(runs, func(a, b run) int {
		return cmp.Or(a.last.Compare(b.last), strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
	})
	return runs
}

// choose returns the run that want means, or an empty one if there are no runs.
func choose(runs []run, want string) (run, error) {
	if len(runs) == 0 {
		return run{Run: new(score.Run)}, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(runs), func(r run) bool {
		if want == live || want == replay {
			return r.Source != want
		}
		return want != "" && r.Name != want
	})
	if len(fitting) == 0 {
		return run{}, fmt.Errorf("--run %q matches no run; the lake holds %s", want, listRuns(runs))
	}
	newest := fitting[len(fitting)-1]
	if slices.ContainsFunc(fitting, func(r run) bool { return r.Source != newest.Source }) {
		return run{}, fmt.Errorf("the lake holds both live and replayed runs: choose with --run live, --run replay or --run NAME, of %s", listRuns(fitting))
	}
	return newest, nil
}

// listRuns names runs by source, newest first. Names are quoted, as a lake can hold anything.
func listRuns(runs []run) string {
	names := map[string][]string{}
	for _, r := range slices.Backward(runs) {
		names[r.Source] = append(names[r.Source], strconv.Quote(payload.Clip(r.Name, 100)))
	}
	var lists []string
	for _, source := range []string{live, replay} {
		list := names[source]
		if older := len(list) - maxListedRuns; older > 0 {
			list = append(list[:maxListedRuns], fmt.Sprintf("and %d older", older))
		}
		if len(list) > 0 {
			lists = append(lists, source+": "+strings.Join(list, ", "))
		}
	}
	return strings.Join(lists, "; ")
}
