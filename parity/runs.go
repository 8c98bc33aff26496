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

	// maxListedRuns bounds the runs of each source that an error lists.
	maxListedRuns = 10
)

var (
	errNoSuchRun    = errors.New("matches no run")
	errNoSuchClient = errors.New("no such client")
)

// A run is one that can be judged: it has pairs or manifests, or its tallies tell
// of pairs.
type run struct {
	score.RunID
	*score.Run
	tallied score.Coverage // empty if it has manifests, which know better: a resumed replay makes up for its drops
	last    time.Time
	cut     bool // Since or Until leaves a part of it out

	maxFailing *big.Rat
}

// runsOf returns the runs of a lake, oldest first.
func (s *settings) runsOf(total *score.Score) []run {
	var runs []run
	coverage, named := total.Coverage(), map[string]bool{}
	for id, scored := range total.Runs {
		r := run{RunID: id, Run: scored, last: scored.Last, maxFailing: s.maxFailing}
		if len(r.Clients) == 0 && !r.planned() { // it is only what a repeated id claimed
			continue
		}
		for _, p := range r.Plans {
			if p.Last.After(r.last) {
				r.last = p.Last
			}
		}
		if c := coverage[id.Name]; c != nil && !r.planned() {
			r.tallied = *c
		}
		runs, named[id.Name] = append(runs, r), true
	}
	for name, c := range coverage {
		if !named[name] && c.Dropped+c.Due > 0 {
			runs = append(runs, run{RunID: score.RunID{Name: name, Source: c.Source}, Run: new(score.Run), tallied: *c, last: c.Last})
		}
	}
	year, week := s.Since.Add(-1).UTC().ISOWeek() // its earlier hours may not have been read
	for i, r := range runs {
		runs[i].cut = total.Outside[r.Name] > 0 || !s.Since.IsZero() && r.Name == fmt.Sprintf("%04d-W%02d", year, week)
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
		return run{}, fmt.Errorf("--run %q %w; the lake holds %s", want, errNoSuchRun, listRuns(runs))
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
