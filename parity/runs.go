package parity

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	live   = capture.Live
	replay = capture.Replay

	// maxListedRuns limits how many runs of each source an error message lists.
	maxListedRuns = 10
)

var (
	errNoSuchRun    = errors.New("matches no run")
	errNoSuchClient = errors.New("no such client")
)

// A run is a run that can be judged: it has pairs or manifests, or its tallies report pairs.
type run struct {
	score.RunID
	*score.Run
	tallied   score.Coverage // empty if the run has manifests, which are more exact: a resumed replay resends what it dropped
	last      time.Time
	truncated bool // the window excludes a part of it

	maxFailing *big.Rat // the share of a client's pairs that may be over the threshold
}

// runsOf returns the runs of a lake, oldest first.
func runsOf(total *score.Score, w window, maxFailing *big.Rat) []run {
	var runs []run
	coverage := total.Coverage()
	named := map[string]bool{}
	for id, scored := range total.Runs {
		r := run{RunID: id, Run: scored, last: scored.Last, maxFailing: maxFailing}
		if len(r.Clients) == 0 && !r.hasManifests() { // only a duplicate record names this run
			continue
		}
		for _, p := range r.Plans {
			if p.Last.After(r.last) {
				r.last = p.Last
			}
		}
		if c := coverage[id.Name]; c != nil && !r.hasManifests() {
			r.tallied = *c
		}
		runs = append(runs, r)
		named[id.Name] = true
	}
	for name, c := range coverage {
		if !named[name] && c.Dropped+c.Due > 0 {
			runs = append(runs, run{RunID: score.RunID{Name: name, Source: c.Source}, Run: new(score.Run), tallied: *c, last: c.Last, maxFailing: maxFailing})
		}
	}
	for i, r := range runs {
		runs[i].truncated = total.Outside[r.Name] > 0 || w.cutsWeek(r.Name)
	}
	slices.SortFunc(runs, func(a, b run) int {
		return cmp.Or(a.last.Compare(b.last), strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
	})
	return runs
}

// chooseRun returns the run that want selects, as Options.Run describes, or an empty run if
// there are none.
func chooseRun(runs []run, want string) (run, error) {
	if len(runs) == 0 {
		return run{Run: new(score.Run)}, nil
	}
	matching := slices.DeleteFunc(slices.Clone(runs), func(r run) bool {
		if want == live || want == replay {
			return r.Source != want
		}
		return want != "" && r.Name != want
	})
	if len(matching) == 0 {
		return run{}, fmt.Errorf("--run %q %w; the lake holds %s", want, errNoSuchRun, listRuns(runs))
	}
	newest := matching[len(matching)-1]
	if slices.ContainsFunc(matching, func(r run) bool { return r.Source != newest.Source }) {
		return run{}, fmt.Errorf("the lake holds both live and replayed runs: choose with --run live, --run replay or --run NAME, of %s", listRuns(matching))
	}
	return newest, nil
}

// listRuns lists runs by source, newest first. Names are quoted, because a lake is untrusted
// input.
func listRuns(runs []run) string {
	names := map[string][]string{}
	for _, r := range slices.Backward(runs) {
		names[r.Source] = append(names[r.Source], strconv.Quote(payload.Truncate(r.Name, 100)))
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
